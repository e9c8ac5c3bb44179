"""Where a study's model is going to be used, which decides how it must be tested."""

from dataclasses import dataclass

import numpy as np
import orjson

from geoxai_app.settings import bundled
from geoxai_app.sphere import unwrapped
from geoxai_app.study.areas import Areas
from geoxai_app.study.sites import Sites

LATTICE = 4000  # points laid over an area
FEWEST_POINTS = 30
GAPS_UP_TO = 0.2  # of the table: fewer unmeasured rows are gaps in the data, not the places of interest
ON_LAND = 0.8  # of the sites; with fewer, the study is of the sea or the coast, and no land mask is used
TILED = 0.5  # of the hull, covered by the sites' own polygons


@dataclass(frozen=True)
class Domain:
    kind: str  # "places", "test", "outline", "hull" or "sites"
    coordinates: np.ndarray | None  # None for "sites"


def domain_of(sites: Sites, n_observed_rows: int, shapes: Areas | None, outline: Areas | None) -> Domain:
    """The rows from `n_observed_rows` on are those of a second file or a grid."""
    import shapely

    unmeasured, test = sites.rows("unmeasured"), sites.rows("test")
    if len(sites) > n_observed_rows:
        return Domain("places", sites.coordinates[n_observed_rows:])
    if len(test) and not sites.shares_training_places("test"):
        return Domain("test", sites.coordinates[test])
    elsewhere = unmeasured[~np.isin(sites.places[unmeasured], sites.places[sites.training])]
    if len(elsewhere) > GAPS_UP_TO * len(sites):
        return Domain("places", sites.coordinates[elsewhere])

    training = sites.coordinates[sites.training[np.sort(np.unique(sites.places[sites.training], return_index=True)[1])]]
    if outline:
        kind, points = "outline", _lattice(outline.polygons())
    else:
        hull = shapely.linestrings(unwrapped(training[:, 0]), training[:, 1]).convex_hull
        kind, points = "hull", _over_land(_lattice(np.array([hull])), training)
    if len(points) < FEWEST_POINTS or (shapes and _within(shapes.polygons(), points).mean() >= TILED):
        return Domain("sites", None)
    return Domain(kind, points)


def _within(polygons: np.ndarray, points: np.ndarray) -> np.ndarray:
    import shapely

    inside = shapely.STRtree(shapely.points(points)).query(polygons, "intersects")[1]
    return np.isin(np.arange(len(points)), inside)


def _lattice(polygons: np.ndarray) -> np.ndarray:
    """Points within the polygons that each stand for the same area on the globe."""
    import shapely

    west, south, east, north = shapely.total_bounds(polygons)
    steps, (low, high) = np.arange(LATTICE) + 0.5, np.sin(np.radians([south, north]))
    lon = west + (east - west) * (steps * (5**0.5 - 1) / 2 % 1)  # Fibonacci's lattice is even in any rectangle
    points = np.column_stack([lon, np.degrees(np.arcsin(low + (high - low) * steps / LATTICE))])
    points = points[_within(polygons[shapely.area(polygons) > 0], points)]
    return np.column_stack([(points[:, 0] + 180) % 360 - 180, points[:, 1]])


def _over_land(points: np.ndarray, training: np.ndarray) -> np.ndarray:
    import shapely

    countries = orjson.loads((bundled("assets") / "basemap" / "countries_50m.geojson").read_bytes())["features"]
    land = shapely.from_geojson([orjson.dumps(country["geometry"]) for country in countries])
    return (
        points[_within(land, points)]
        if _within(land, training[:: len(training) // 1000 + 1]).mean() >= ON_LAND
        else points
    )
