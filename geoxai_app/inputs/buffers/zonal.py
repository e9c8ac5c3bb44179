"""exactextract on arrays: each cell counts by the share of it that a circle covers.

Worker processes import this, so it needs little else.
"""

from collections.abc import Iterator

import numpy as np
import shapely
from exactextract import Feature, FeatureSource, Operation, exact_extract
from exactextract.raster import NumPyRasterSource

from geoxai_app.inputs.buffers.circles import corners

OPERATIONS = {"cat_max": "majority", "cat_min": "minority"}


class _Circle(Feature):
    def __init__(self, wkb: bytes) -> None:
        super().__init__()
        self._wkb = wkb

    def geometry(self) -> bytes:
        return self._wkb

    def fields(self) -> list[str]:
        return []


class _Circles(FeatureSource):
    """exactextract reads a GeoDataFrame through GeoJSON, which takes ten times as long as the statistics."""

    def __init__(self, rings: np.ndarray) -> None:
        super().__init__()
        self._wkb = shapely.to_wkb(shapely.polygons(rings))

    def count(self) -> int:
        return len(self._wkb)

    def __iter__(self) -> Iterator[_Circle]:
        return map(_Circle, self._wkb)

    def srs_wkt(self) -> None:
        return None


def zonal_statistics(
    bands: list[np.ndarray], wanted: list[tuple[int, str]], origins: np.ndarray, axes: np.ndarray, radius: int
) -> np.ndarray:
    """Circles × `wanted` (a band and a statistic), or NaN where a circle covers no value.

    `origins` are the centres as column and row; `axes` say how those change with a metre east and north.
    """
    rings = origins[:, None] + corners(np.zeros((1, 2)), radius) @ axes
    rings[..., 1] = len(bands[0]) - rings[..., 1]  # rows count down, and y up
    sources = [NumPyRasterSource(band, name=f"band{k}") for k, band in enumerate(bands)]
    needed = [*wanted, *((band, "count") for band in range(len(bands)))]
    operations = [
        Operation(OPERATIONS.get(name, name), f"f{k}", sources[band]) for k, (band, name) in enumerate(needed)
    ]
    features = exact_extract(sources, _Circles(rings), operations)
    values = np.array([[feature["properties"][f"f{k}"] for k in range(len(needed))] for feature in features], float)
    covered = values[:, [len(wanted) + band for band, _ in wanted]] > 0
    return np.where(covered, values[:, : len(wanted)], np.nan)
