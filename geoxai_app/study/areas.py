"""Outlines as the maps draw them: in degrees, simplified, and held once however many rows share one."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
import pandas as pd

from geoxai_app.sphere import cut_at_180, unwrapped
from geoxai_app.study.geometries import distinct
from geoxai_app.threads import chunks, map_threads

if TYPE_CHECKING:
    import geopandas

MAP_DETAIL = 1 / 4000  # of the layer's width: finer outlines only slow the map
MOST_CORNERS = 1_500_000  # of all outlines together, beyond which they are simplified further
AREAS_AT_ONCE = 500


@dataclass(frozen=True)
class Areas:
    texts: pd.DataFrame  # one column, of GeoJSON
    of_row: np.ndarray

    @classmethod
    def of(cls, geometry: "geopandas.GeoSeries") -> "Areas | None":
        """None unless all are areas."""
        geometry, of_row = distinct(geometry)
        if not len(geometry) or not geometry.geom_type.str.endswith("Polygon").all():
            return None
        of_shape, texts = pd.factorize(_drawn(geometry))
        return cls(pd.DataFrame({"geojson": texts}), of_shape[of_row])

    def __len__(self) -> int:
        return len(self.of_row)

    def __add__(self, other: "Areas") -> "Areas":
        texts = pd.concat([self.texts, other.texts], ignore_index=True)
        return Areas(texts, np.append(self.of_row, len(self.texts) + other.of_row))

    @cached_property
    def geojson(self) -> list[str]:
        return self.texts["geojson"].tolist()

    def shape(self, number: int) -> dict[str, Any]:
        return orjson.loads(self.geojson[number])

    def polygons(self) -> np.ndarray:
        import shapely

        return shapely.from_geojson(self.geojson)


def _drawn(geometry: "geopandas.GeoSeries") -> np.ndarray:
    """A few at a time, as a detailed layer has no room for copies of itself."""
    import shapely

    parts = chunks(len(geometry), AREAS_AT_ONCE)
    west, _, east, _ = np.vstack([shapely.bounds(_in_degrees(geometry.iloc[part])) for part in parts]).T
    tolerance = np.ptp(unwrapped(np.concatenate([west, east]))) * MAP_DETAIL
    sample = _in_degrees(geometry.iloc[:: len(geometry) // AREAS_AT_ONCE + 1])
    for _ in range(8):
        if shapely.get_num_coordinates(shapely.simplify(sample, tolerance)).mean() * len(geometry) <= MOST_CORNERS:
            break
        tolerance *= 1.5

    def draw(part: slice) -> np.ndarray:
        shapes = _in_degrees(geometry.iloc[part])
        for row in np.flatnonzero(east[part] - west[part] > 180):
            shapes[row] = cut_at_180(shapes[row])
        return shapely.to_geojson(shapely.transform(shapely.simplify(shapes, tolerance), lambda xy: xy.round(6)))

    return np.concatenate(map_threads(draw, parts))


def _in_degrees(geometry: "geopandas.GeoSeries") -> np.ndarray:
    return geometry.to_crs(4326).to_numpy(copy=True)
