"""The CRSs that put projected coordinates in a country, for a user who knows only the country."""

import json
import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.aoi import AreaOfInterest
from pyproj.database import query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import ProjError

from geoxai_app.inputs.names import find_name, folded
from geoxai_app.settings import bundled
from geoxai_app.sphere import degrees
from geoxai_app.towns import near

MARGIN = 0.25  # degrees: the borders are coarse, and a CRS is used a little beyond its area
INSIDE = 0.9  # of the rows
SAME_PLACE = 0.02  # degrees; datums differ by less
CONTINENTAL = 70  # degrees of longitude
USUAL_DATUMS = ("WGS 84", "ETRS89", "NAD83 ", "SIRGAS 2000", "GDA2020", "CGCS2000")
OTHER_NAMES = {"usa": "United States of America", "us": "United States of America", "uk": "United Kingdom"}


@dataclass(frozen=True)
class CrsChoice:
    code: str
    name: str
    lon: float
    lat: float
    rival: bool  # a likelier CRS puts the rows in nearly the same place

    @property
    def where(self) -> str:
        return near(self.lon, self.lat)[0] or f"around {degrees(self.lon, self.lat)}"

    def __str__(self) -> str:
        return f"{self.code}, {self.name}: {self.where}"


@cache
def country_shapes() -> dict[str, shapely.Geometry]:
    features = json.loads((bundled("assets") / "basemap" / "countries_50m.geojson").read_bytes())["features"]
    return dict(sorted((f["properties"]["name"], shapely.geometry.shape(f["geometry"])) for f in features))


def crs_choices(country: str, xy: np.ndarray) -> list[CrsChoice]:
    """The likeliest for each place where the rows could be, and then their rivals."""
    names = list(country_shapes())
    begun = [name for name in names if folded(name).startswith(folded(country))]
    country = OTHER_NAMES.get(folded(country)) or (begun[0] if len(begun) == 1 else country)
    return _choices(find_name(names, country, "There is no country"), tuple(map(tuple, xy[:: len(xy) // 200 + 1])))


@lru_cache(maxsize=16)
def _choices(country: str, points: tuple[tuple[float, float], ...]) -> list[CrsChoice]:
    land = country_shapes()[country]
    around = land.simplify(0.05).buffer(MARGIN, quad_segs=2)
    shapely.prepare(around)
    xy, fitting = np.array(points), []
    for info in query_crs_info("EPSG", PJType.PROJECTED_CRS, AreaOfInterest(*land.bounds)):
        lon, lat = _in_degrees(CRS.from_epsg(info.code), xy)
        if shapely.contains_xy(around, lon, lat).mean() < INSIDE or not info.area_of_use:
            continue
        west, south, east, north = info.area_of_use.bounds
        width, middle = (east - west) % 360 or 360, (float(np.median(lon)), float(np.median(lat)))
        # A country often uses one zone throughout, so only the middle of the rows must be near the zone.
        if (middle[0] - west + MARGIN) % 360 <= width + 2 * MARGIN and south - MARGIN <= middle[1] <= north + MARGIN:
            on_land = round(shapely.contains_xy(land, lon, lat).mean(), 1)
            rank = (
                -on_land,
                width > CONTINENTAL,
                not info.name.startswith(USUAL_DATUMS),
                -width * (north - south),
                int(info.code),
            )
            fitting.append((rank, f"EPSG:{info.code}", info.name, middle))
    choices: list[CrsChoice] = []
    for _, code, name, middle in sorted(fitting):
        rival = any(math.dist(middle, (other.lon, other.lat)) < SAME_PLACE for other in choices)
        choices.append(CrsChoice(code, name, *middle, rival))
    return sorted(choices, key=lambda choice: choice.rival)


def _in_degrees(crs: Any, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On the CRS's own datum, which is near enough, and ten times as quick as a shift to WGS 84."""
    try:
        lon, lat = Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True).transform(*xy.T)
    except ProjError:  # some methods have no inverse
        lon = lat = np.full(len(xy), np.nan)
    unit, meridian = np.degrees(crs.geodetic_crs.axis_info[0].unit_conversion_factor), crs.prime_meridian
    return lon * unit + np.degrees(meridian.longitude * meridian.unit_conversion_factor), lat * unit
