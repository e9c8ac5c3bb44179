"""Statistics of points, lines or polygons, each counted by its length or area inside a circle."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from geoxai_app.inputs.buffers.circles import corners, lengths_within
from geoxai_app.inputs.buffers.features import read_features
from geoxai_app.inputs.keys import BufferLayer
from geoxai_app.threads import OnProgress, chunks, map_threads

CIRCLES_AT_ONCE = 128
SLIVER = 1e-6  # metres, or square metres: less is a touch, not an overlap
# Given circles' centres and the pieces near them, pair by pair: each piece's size within each radius.
Measure = Callable[[np.ndarray, np.ndarray, list[int]], list[np.ndarray]]


def vector_statistics(
    path: Path,
    layer: BufferLayer,
    centres: np.ndarray,
    crs: CRS,
    radii: list[int],
    on_progress: OnProgress,
    on_note: Callable[[str], None],
) -> dict[tuple[str, int], np.ndarray]:
    features = read_features(path, layer, crs, on_note)
    dimension, classes = features.dimension, features.classes
    pieces, shape_of_piece, measure = (_points, _segments, _areas)[dimension](features.shapes)
    values, densities = features.values[shape_of_piece], features.densities[shape_of_piece]
    tree = shapely.STRtree(pieces)
    # Ground that no polygon covers has the fill value. With no field, a polygon is 1 and other ground 0.
    ground = None if dimension < 2 else 0.0 if not layer.field else layer.fill
    if ground is not None and classes is not None:
        classes = np.array([*classes, layer.fill_class], object)
        ground = len(classes) - 1

    def summarise(part: slice) -> dict[tuple[str, int], np.ndarray]:
        here, summaries = centres[part], dict[tuple[str, int], np.ndarray]()
        circles, near = tree.query(shapely.box(*(here - 1.01 * radii[-1]).T, *(here + 1.01 * radii[-1]).T))
        for radius, sizes in zip(radii, measure(here[circles], near, radii), strict=True):
            inside = sizes > SLIVER
            overlaps = circles[inside], values[near[inside]], sizes[inside]
            if ground is not None:
                overlaps = _with_ground(*overlaps, len(here), np.pi * radius**2, float(ground))
            totalled = circles[inside], densities[near[inside]], sizes[inside]
            for name in layer.in_circles:
                summaries[name, radius] = _statistic(name, *(totalled if name == "sum" else overlaps), len(here))
        return summaries

    parts = map_threads(summarise, chunks(len(centres), CIRCLES_AT_ONCE), on_progress)
    summaries = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    if classes is None:
        return summaries
    return {
        key: np.array([*classes, None], object)[np.nan_to_num(codes, nan=-1).astype(int)]
        for key, codes in summaries.items()
    }


def _points(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, Measure]:
    xy = shapely.get_coordinates(shapes)

    def measure(centres: np.ndarray, near: np.ndarray, radii: list[int]) -> list[np.ndarray]:
        distances = np.hypot(*(xy[near] - centres).T)
        return [(distances <= radius).astype(float) for radius in radii]

    return shapes, np.arange(len(shapes)), measure


def _segments(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, Measure]:
    xy, line = shapely.get_coordinates(shapes, return_index=True)
    first = np.flatnonzero((line[1:] == line[:-1]) & (xy[1:] != xy[:-1]).any(axis=1))
    starts, ends = xy[first], xy[first + 1]

    def measure(centres: np.ndarray, near: np.ndarray, radii: list[int]) -> list[np.ndarray]:
        return lengths_within(starts[near] - centres, ends[near] - centres, radii)

    return shapely.linestrings(np.stack([starts, ends], axis=1)), line[first], measure


def _areas(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, Measure]:
    def measure(centres: np.ndarray, near: np.ndarray, radii: list[int]) -> list[np.ndarray]:
        distinct, circle = np.unique(centres, axis=0, return_inverse=True)
        pieces, sizes = shapes[near], []
        # From the largest circle inwards, each cutting what the last one left.
        for radius in reversed(radii):
            left = ~shapely.is_empty(pieces)
            pieces[left] = shapely.intersection(pieces[left], shapely.polygons(corners(distinct, radius))[circle[left]])
            sizes.append(shapely.area(pieces))
        return sizes[::-1]

    return shapes, np.arange(len(shapes)), measure


def _with_ground(
    circles: np.ndarray, values: np.ndarray, sizes: np.ndarray, count: int, area: float, ground: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bare = area - np.bincount(circles, sizes, count)
    some = np.flatnonzero(bare > 1e-6 * area)
    return np.append(circles, some), np.append(values, np.full(len(some), ground)), np.append(sizes, bare[some])


def _statistic(name: str, circles: np.ndarray, values: np.ndarray, sizes: np.ndarray, count: int) -> np.ndarray:
    """NaN for a circle that holds nothing. Of equally common classes, the first wins."""
    summaries, totals = np.full(count, np.nan), np.bincount(circles, sizes, count)
    if name in ("min", "max"):
        (np.fmin if name == "min" else np.fmax).at(summaries, circles, values)
        return summaries
    if name in ("sum", "mean"):
        return np.divide(
            np.bincount(circles, sizes * values, count), 1 if name == "sum" else totals, out=summaries, where=totals > 0
        )
    width = int(values.max(initial=0)) + 1
    by_class = np.bincount(circles * width + values.astype(int), sizes, count * width).reshape(count, width).round(6)
    chosen = by_class.argmax(axis=1) if name == "cat_max" else np.where(by_class > 0, by_class, np.inf).argmin(axis=1)
    return np.where(totals > 0, chosen, np.nan)
