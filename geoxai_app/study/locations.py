"""From coordinates or geometry in any CRS to what the map draws."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.angles import read_axis
from geoxai_app.inputs.numbers import missing_codes
from geoxai_app.inputs.place_cells import read_place_cells
from geoxai_app.inputs.tables import read_table
from geoxai_app.sphere import coordinates_of, great_circle_km, unit_vectors
from geoxai_app.study.geometries import distinct
from geoxai_app.study.schema import Data

WGS84 = "EPSG:4326"
Columns = tuple[str | None, str | None]  # where x and y came from, for naming a mistyped one
FAR = 10  # times the distance from the middle within which nine rows in ten lie


class CrsNeeded(GeoXAIError):
    """Coordinates that are no degrees and have no CRS. They are kept, so that CRSs can be tried on them."""

    def __init__(self, message: str, geometry: geopandas.GeoSeries | None = None) -> None:
        super().__init__(message)
        xy = np.empty((0, 2)) if geometry is None else coordinates_of(geometry.to_numpy(), degrees=False)
        self.xy = xy[np.isfinite(xy).all(axis=1)]


def locate(table: pd.DataFrame, data: Data, usual: CRS | None = None) -> tuple[geopandas.GeoSeries, list[str]]:
    """Each row's geometry in its own CRS, or None where it has no location; and notes on how it was read.

    Coordinates with no stated CRS are in the `usual` one, unless they look like degrees and it is projected.
    """
    own = None
    if data.x and data.y:
        (x, x_notes), (y, y_notes) = (
            read_axis(table, column, axis, data.missing or ()) for axis, column in enumerate((data.x, data.y))
        )
        geometry, notes = _points(x, y), x_notes + y_notes
    elif data.location:
        geometry, notes = read_place_cells(table[data.location], data.x_first)
        geometry, own = _valid(geometry), geometry.attrs["crs"]
        if (points := geometry.geom_type == "Point").any():
            geometry[points] = _points(geometry[points].x, geometry[points].y)
    elif isinstance(table, geopandas.GeoDataFrame):
        geometry, notes = _valid(table.geometry), []
        if table.crs or not usual:
            return checked_crs(geometry, data.crs), notes
    else:
        raise GeoXAIError(
            "Where are the rows? Name the two coordinate columns (x and y) or one column of places (location), "
            "or give a boundary file."
        )
    if not usual or (usual.is_projected and _look_like_degrees(geometry).mean() > 0.5):
        usual = CRS(WGS84)
    columns = (data.x or data.location, data.y or data.location)
    return checked_crs(geometry, data.crs or own or usual, columns), notes


def _points(x: pd.Series, y: pd.Series) -> geopandas.GeoSeries:
    known = x.notna() & y.notna() & ~x.isin(missing_codes(x)) & ~y.isin(missing_codes(y))
    # A failed geocode is often (0, 0).
    others = known & ((x != 0) | (y != 0))
    if not (x[others].min() <= 0 <= x[others].max() and y[others].min() <= 0 <= y[others].max()):
        known = others
    of_row, xy = pd.factorize((x + 1j * y).where(known).to_numpy())
    return geopandas.GeoSeries(np.append(shapely.points(xy.real, xy.imag), np.full(1, None))[of_row], x.index)


def _valid(geometry: geopandas.GeoSeries) -> geopandas.GeoSeries:
    """Copies only those that need mending."""
    shapes = geometry.to_numpy(copy=True)
    faulty = ~shapely.is_valid(shapes)
    shapes[faulty] = shapely.make_valid(shapes[faulty], method="structure")
    return geopandas.GeoSeries(shapes, geometry.index, geometry.crs)


def _look_like_degrees(geometry: geopandas.GeoSeries) -> pd.Series:
    """For each row that has a location."""
    bounds = geometry.bounds.dropna()
    return (bounds.minx >= -180.001) & (bounds.maxx <= 360) & (bounds.miny >= -90) & (bounds.maxy <= 90)


def known_crs(stated: str | CRS) -> CRS:
    try:
        crs = CRS.from_user_input(stated)
    except CRSError as error:
        raise GeoXAIError(f"“{stated}” is not a known CRS. Write it like EPSG:25833.") from error
    if not (crs.is_geographic or crs.is_projected):
        raise GeoXAIError(f"{crs.name} does not place anything on the globe. Give a crs such as EPSG:25833.")
    return crs


def checked_crs(
    geometry: geopandas.GeoSeries, stated: str | CRS | None, columns: Columns = (None, None)
) -> geopandas.GeoSeries:
    if not stated and not geometry.crs:
        raise CrsNeeded(
            "Which CRS is the layer in? It does not say. Give its crs as a code such as EPSG:25833.", geometry
        )
    crs, in_range = known_crs(stated or geometry.crs), _look_like_degrees(geometry)
    if crs.is_geographic and not in_range.all():
        raise _not_degrees(geometry, in_range, columns)
    if crs.is_projected and len(in_range) and in_range.all():
        raise GeoXAIError(
            f"Are the coordinates degrees? They look so, but the crs is {crs.name}. Use EPSG:4326 if they are."
        )
    return geometry.set_crs(crs, allow_override=True)


def _not_degrees(geometry: geopandas.GeoSeries, in_range: pd.Series, columns: Columns) -> GeoXAIError:
    bounds = geometry.bounds.dropna()
    west, south, east, north = bounds.agg({"minx": "min", "miny": "min", "maxx": "max", "maxy": "max"})
    if in_range.mean() < 0.9 and max(-west, east) <= 90 and max(-south, north) <= 180:
        return GeoXAIError(f"Are x and y swapped? y runs from {south:g} to {north:g}, and a latitude ends at 90.")
    if in_range.mean() <= 0.5:
        return CrsNeeded(
            f"Which CRS are the coordinates in? They are not longitude and latitude: x runs from {west:,.0f} to "
            f"{east:,.0f} and y from {south:,.0f} to {north:,.0f}. Give their crs as a code such as EPSG:25833.",
            geometry,
        )
    row, *others = in_range.index[~in_range]
    x, y = (max(bounds.loc[row, ends], key=abs) for ends in (["minx", "maxx"], ["miny", "maxy"]))
    column, value, what = (columns[1], y, "latitude") if abs(y) > 90 else (columns[0], x, "longitude")
    where = f"Row {row} of “{column}”" if column else f"Row {row}"
    more = f" Check these rows too: {listed(others)}." if others else ""
    return GeoXAIError(f"{where} has {value:.10g}, which is no {what}. Correct it, or leave it empty.{more}")


def far_rows(geometry: geopandas.GeoSeries) -> list[str]:
    """A note on the few rows that lie far from all others, as one with a lost digit or sign does."""
    vectors = unit_vectors(*centres(geometry)[["lon", "lat"]].to_numpy().T)
    km = pd.Series(great_circle_km(np.linalg.norm(vectors - np.median(vectors, axis=0), axis=1)), geometry.index)
    far = km[km > max(FAR * km.quantile(0.9), 1)]
    if far.empty:
        return []
    rows = listed([f"{row} ({distance:,.0f} km)" for row, distance in far.items()])
    return [f"Check the coordinates of the rows that lie far from the others: {rows}."]


def centres(geometry: geopandas.GeoSeries) -> pd.DataFrame:
    """Each geometry's centroid in degrees, and a number that rows at one location share."""
    shapes, of_row = distinct(geometry)
    x, y = coordinates_of(shapes.to_numpy(), geometry.crs.is_geographic).T
    degrees = np.column_stack(Transformer.from_crs(geometry.crs, WGS84, always_xy=True).transform(x, y))[of_row]
    if len(outside := geometry.index[~np.isfinite(degrees).all(axis=1)]):
        raise GeoXAIError(f"These rows lie outside {geometry.crs.name}: {listed(outside)}. Check them, and the crs.")
    lon = np.where(degrees[:, 0] >= 180, degrees[:, 0] - 360, degrees[:, 0])
    place, _ = pd.factorize(lon + 1j * degrees[:, 1])
    return pd.DataFrame({"lon": lon, "lat": degrees[:, 1], "place": place}, index=geometry.index)


def read_outline(path: Path) -> geopandas.GeoSeries:
    layer = read_table(path)
    if not getattr(layer, "crs", None) or not layer.geometry.dropna().geom_type.str.endswith("Polygon").all():
        raise GeoXAIError(f"The outline {path.name} must hold polygons and state its CRS.")
    return layer.geometry.dropna()
