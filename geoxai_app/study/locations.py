"""From coordinates or geometry in any CRS to what the map draws."""

from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import missing_codes, to_numbers
from geoxai_app.inputs.tables import read_table
from geoxai_app.sphere import coordinates_of
from geoxai_app.study.schema import Data

WGS84 = "EPSG:4326"
MAP_DETAIL = 1 / 4000  # of the layer's width: finer outlines only slow the map


def locate(table: pd.DataFrame, data: Data) -> geopandas.GeoSeries:
    """Each row's geometry in its own CRS, or None where it has no location."""
    if data.x and data.y:
        x, y = to_numbers(table[data.x], data.missing or ()), to_numbers(table[data.y], data.missing or ())
        known = x.notna() & y.notna() & ~x.isin(missing_codes(x)) & ~y.isin(missing_codes(y))
        # A failed geocode is often (0, 0).
        others = known & ((x != 0) | (y != 0))
        if not (x[others].min() <= 0 <= x[others].max() and y[others].min() <= 0 <= y[others].max()):
            known = others
        return checked_crs(geopandas.GeoSeries.from_xy(x, y, index=table.index).where(known), data.crs or WGS84)
    if isinstance(table, geopandas.GeoDataFrame):
        return checked_crs(table.geometry.make_valid(method="structure"), data.crs)
    raise GeoXAIError("Where are the rows? Name the two coordinate columns (x and y), or give a boundary file.")


def known_crs(stated: str | CRS) -> CRS:
    try:
        crs = CRS.from_user_input(stated)
    except CRSError as error:
        raise GeoXAIError(f"“{stated}” is not a known CRS. Write it like EPSG:25833.") from error
    if not (crs.is_geographic or crs.is_projected):
        raise GeoXAIError(f"{crs.name} does not place anything on the globe. Give a crs such as EPSG:25833.")
    return crs


def checked_crs(geometry: geopandas.GeoSeries, stated: str | None) -> geopandas.GeoSeries:
    if not stated and not geometry.crs:
        raise GeoXAIError("Which CRS is the layer in? It does not say. Give its crs as a code such as EPSG:25833.")
    crs = known_crs(stated or geometry.crs)
    west, south, east, north = geometry.bounds.agg({"minx": "min", "miny": "min", "maxx": "max", "maxy": "max"})
    if crs.is_geographic and (west < -180.001 or east > 360 or south < -90 or north > 90):
        raise GeoXAIError(
            f"Which CRS are the coordinates in? They are not longitude and latitude: x runs from {west:,.0f} to "
            f"{east:,.0f} and y from {south:,.0f} to {north:,.0f}. Give their crs as a code such as EPSG:25833, "
            "or swap x and y."
        )
    if crs.is_projected and max(-west, east) <= 360 and max(-south, north) <= 90:
        raise GeoXAIError(
            f"Are the coordinates degrees? They look so, but the crs is {crs.name}. Use EPSG:4326 if they are."
        )
    return geometry.set_crs(crs, allow_override=True)


def centres(geometry: geopandas.GeoSeries) -> pd.DataFrame:
    """Each geometry's centroid in degrees, and a number that rows at one location share."""
    x, y = coordinates_of(geometry.to_numpy(), geometry.crs.is_geographic).T
    points = geopandas.GeoSeries.from_xy(x, y, crs=geometry.crs).to_crs(WGS84)
    degrees = np.column_stack([points.x, points.y])
    if not np.isfinite(degrees).all():
        raise GeoXAIError(f"Some coordinates lie outside {geometry.crs.name}. Check the crs.")
    lon = np.where(degrees[:, 0] >= 180, degrees[:, 0] - 360, degrees[:, 0])
    place, _ = pd.factorize(lon + 1j * degrees[:, 1])
    return pd.DataFrame({"lon": lon, "lat": degrees[:, 1], "place": place}, index=geometry.index)


def drawn_shapes(geometry: geopandas.GeoSeries) -> list[dict[str, Any]] | None:
    """GeoJSON geometries for the map, or None if the sites are not all areas."""
    if not geometry.geom_type.str.endswith("Polygon").all():
        return None
    degrees = geometry.to_crs(WGS84)
    west, _, east, _ = degrees.total_bounds
    simple = degrees.simplify((east - west) * MAP_DETAIL).to_numpy()
    return [shape.__geo_interface__ for shape in shapely.transform(simple, lambda xy: xy.round(6))]


def read_outline(path: Path) -> geopandas.GeoSeries:
    layer = read_table(path)
    if not getattr(layer, "crs", None) or not layer.geometry.dropna().geom_type.str.endswith("Polygon").all():
        raise GeoXAIError(f"The outline {path.name} must hold polygons and state its CRS.")
    return layer.geometry.dropna()
