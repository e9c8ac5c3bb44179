"""Statistics of a raster within circles. Each cell counts by the exact share of it that the circle covers."""

import numpy as np
from numba import njit

from geoxai_app.inputs.buffers.circles import corners

ROUNDING = 1e-10  # a share of a cell, or of a circle within one cell, that is taken for none


def zonal_statistics(
    cells: np.ndarray, codes: np.ndarray, origins: np.ndarray, axes: np.ndarray, radius: int
) -> dict[str, np.ndarray]:
    """Each statistic for each circle, or NaN where it covers no value.

    `codes` are the raster's classes in rising order, or none. `origins` are the centres as column and row, and `axes`
    say how those change with a metre east and north.
    """
    [ring] = corners(np.zeros((1, 2)), radius)
    rings, reach = origins[:, None] + ring @ axes, (1 + ROUNDING) * np.hypot(*ring[0]) * np.linalg.norm(axes, axis=1)
    negligible = ROUNDING * np.minimum(np.pi * radius**2 * np.abs(np.linalg.det(axes)), 1)
    bounds = np.floor(np.hstack([origins - reach, origins + reach])).astype(np.int64)
    numbers, classes = np.full((len(rings), 4), np.nan), np.full((len(rings), 2), np.nan)
    _summarise(cells, codes, rings, bounds, negligible, numbers, classes)
    lowest, highest, total, area = numbers.T
    mean = np.clip(total / area, lowest, highest)  # rounding must not make equal values differ from site to site
    return {
        "min": lowest,
        "max": highest,
        "mean": mean,
        "sum": total,
        "cat_max": classes[:, 0],
        "cat_min": classes[:, 1],
    }


@njit(nogil=True, cache=True)
def _summarise(
    cells: np.ndarray,
    codes: np.ndarray,
    rings: np.ndarray,
    bounds: np.ndarray,
    negligible: np.ndarray,
    numbers: np.ndarray,
    classes: np.ndarray,
) -> None:
    """Fills each circle's row of `numbers` (lowest, highest, total, area) and of `classes` (commonest, rarest)."""
    class_areas, present = np.zeros(len(codes)), np.zeros(len(codes), np.int64)
    for circle in range(len(rings)):
        left, top, right, bottom = bounds[circle]
        steps = np.zeros(right - left + 2)
        lowest, highest, total, area, count = np.inf, -np.inf, 0.0, 0.0, 0
        for row in range(max(top, 0), min(bottom + 1, cells.shape[0])):
            _cross_row(rings[circle], row, left, steps)
            covered = 0.0
            for column in range(left, min(right + 1, cells.shape[1])):
                covered += steps[column - left]
                share = abs(covered)
                if column < 0 or share <= negligible[circle] or np.isnan(cells[row, column]):
                    continue
                value = cells[row, column]
                lowest, highest = min(lowest, value), max(highest, value)
                total, area = total + share * value, area + share
                if len(codes):
                    code = np.searchsorted(codes, value)
                    if class_areas[code] == 0:
                        present[count] = code
                        count += 1
                    class_areas[code] += share
        if area > 0:
            for k, number in enumerate((lowest, highest, total, area)):
                numbers[circle, k] = number
        if count:
            for k, code in enumerate(_commonest_and_rarest(present[:count], class_areas, negligible[circle])):
                classes[circle, k] = codes[code]
            for code in present[:count]:
                class_areas[code] = 0


@njit(nogil=True, cache=True)
def _cross_row(ring: np.ndarray, row: int, first_column: int, steps: np.ndarray) -> None:
    """Fills `steps`, whose running sum from `first_column` is the ring's signed area in each cell of the row.

    Each piece of an edge adds the strip to its right, so those of the two sides cancel outside the ring.
    """
    steps[:] = 0
    for k in range(len(ring)):
        y0, y1 = ring[k - 1, 1] - row, ring[k, 1] - row
        start, end = min(max(y0, 0.0), 1.0), min(max(y1, 0.0), 1.0)
        if start == end:
            continue
        x0, x1 = ring[k - 1, 0] - first_column, ring[k, 0] - first_column
        slope = (x1 - x0) / (y1 - y0)
        entry, leaving = x0 + slope * (start - y0), x0 + slope * (end - y0)
        left, right = min(entry, leaving), max(entry, leaving)
        for column in range(int(left), min(int(right), len(steps) - 2) + 1):
            first, last = max(left, column), min(right, column + 1)
            height = (end - start) * ((last - first) / (right - left) if right > left else 1.0)
            middle = (first + last) / 2 - column
            steps[column] += height * (1 - middle)
            steps[column + 1] += height * middle


@njit(nogil=True, cache=True)
def _commonest_and_rarest(present: np.ndarray, areas: np.ndarray, negligible: float) -> tuple[int, int]:
    """Of equal areas, the highest code is the commonest and the lowest the rarest, as in exactextract."""
    commonest = rarest = present[0]
    for code in present:
        more, less = areas[code] - areas[commonest], areas[rarest] - areas[code]
        if more > negligible or (more >= -negligible and code > commonest):
            commonest = code
        if less > negligible or (less >= -negligible and code < rarest):
            rarest = code
    return commonest, rarest
