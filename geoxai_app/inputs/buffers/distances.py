"""The distance to a vector layer's nearest feature."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from geoxai_app.inputs.buffers.features import read_shapes
from geoxai_app.inputs.keys import BufferLayer


def distances(path: Path, layer: BufferLayer, points: np.ndarray, crs: CRS) -> np.ndarray:
    """In the CRS's metres, and 0 inside a polygon."""
    stat = path.stat()
    return _measure(path, layer.model_dump_json(), crs, stat.st_mtime_ns, stat.st_size)(shapely.points(points))


@lru_cache(maxsize=16)
def _measure(path: Path, keys: str, crs: CRS, *_unchanged: int) -> Callable[[np.ndarray], np.ndarray]:
    """Kept, as a raster asks again for each window and each click."""
    shapes = read_shapes(path, BufferLayer.model_validate_json(keys), crs)
    dimensions = shapely.get_dimensions(shapes)
    areas = shapes[dimensions == 2]
    # In segments, or each search would measure to every vertex of a long river.
    xy, line = shapely.get_coordinates(np.append(shapes[dimensions == 1], shapely.get_rings(areas)), return_index=True)
    first = np.flatnonzero(line[1:] == line[:-1])
    segments = shapely.linestrings(np.stack([xy[first], xy[first + 1]], axis=1)) if len(first) else shapes[:0]
    tree = shapely.STRtree(np.append(shapes[dimensions == 0], segments))

    def measure(points: np.ndarray) -> np.ndarray:
        metres = tree.query_nearest(points, return_distance=True, all_matches=False)[1]
        if len(areas):
            metres[shapely.STRtree(points).query(areas, "intersects")[1]] = 0
        return metres

    return measure
