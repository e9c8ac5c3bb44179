"""Positions on the globe. Straight-line order between unit vectors is great-circle order, anywhere."""

from typing import Any

import numpy as np

EARTH_KM = 6371.0088
KM_PER_DEGREE = np.pi * EARTH_KM / 180


def unit_vectors(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(lon), np.radians(lat)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def great_circle_km(chord: np.ndarray) -> np.ndarray:
    return 2 * EARTH_KM * np.arcsin(np.minimum(chord / 2, 1))


def unwrapped(lon: np.ndarray) -> np.ndarray:
    """Longitudes that run on past 180°, where that is the shorter way round."""
    eastward = lon % 360
    return eastward if np.ptp(eastward) < 180 < np.ptp(lon) else lon


def quadrants(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Each site's quarter of the study, about the median position."""
    lon = unwrapped(lon)
    return np.strings.add(
        np.where(lat > np.median(lat), "North", "South"), np.where(lon > np.median(lon), "-east", "-west")
    )


def coordinates_of(shapes: np.ndarray, degrees: bool) -> np.ndarray:
    """Each shape's centroid, or NaN. One cut at the 180th meridian is rejoined first, so that it holds its centroid."""
    import shapely

    west, _, east, _ = shapely.bounds(shapes).T
    cut, joined = degrees & (east - west > 180), shapes.copy()
    joined[cut] = shapely.transform(shapes[cut], lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]]))
    return shapely.bounds(shapely.centroid(joined))[:, :2]


def cut_at_180(area: Any) -> Any:
    """An area whose outline steps across the 180th meridian, as a piece on each side. Any other is as it was."""
    import shapely

    pieces = []
    for part in shapely.get_parts(area):
        steps = np.abs(np.diff(shapely.get_coordinates(part.exterior)[:, 0]))
        # A step of 360° runs along the map's edge, and an odd number of crossings goes round a pole.
        if not (crossings := np.sum((steps > 180) & (steps < 359.999))) or crossings % 2:
            pieces.append(part)
            continue
        whole = shapely.make_valid(shapely.transform(part, lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]])))
        west, east = (shapely.intersection(whole, shapely.box(start, -90, start + 180, 90)) for start in (0, 180))
        sides = shapely.get_parts([west, shapely.transform(east, lambda xy: xy - [360, 0])])
        pieces += [side for side in sides if side.area]
    return shapely.MultiPolygon(pieces)


def degrees(lon: float, lat: float) -> str:
    return f"{abs(lat):.3f}° {'NS'[int(lat < 0)]}, {abs(lon):.3f}° {'EW'[int(lon < 0)]}"
