"""Recognising places that are the centres of a regular grid's cells."""

import numpy as np

from geoxai_app.inputs.rasters.grid import RasterGrid

FEWEST_CELLS = 16
SLACK = 0.05  # of a cell, for coordinates that were rounded
TOUCHING = 0.6  # of the cells, which must have a neighbour in their row and one in their column
MOST_EMPTY = 200  # cells of the grid for each place


def _axis(values: np.ndarray) -> tuple[float, float, np.ndarray] | None:
    """The first value, the step, and each value's number of steps; or None if they are not evenly spaced."""
    gaps = np.diff(distinct := np.unique(values))
    gaps = np.where(gaps > 1e-7 * np.ptp(distinct), gaps, 0)  # the rest is arithmetic's noise
    if not gaps.any():
        return None
    steps = np.concatenate([[0], np.rint(gaps / np.median(gaps[gaps > 0])).cumsum()])
    step, first = np.polyfit(steps, distinct, 1)
    is_even = np.abs(distinct - first - step * steps).max() <= SLACK * step
    return (first, step, steps[np.searchsorted(distinct, values)].astype(np.int64)) if is_even else None


def grid_through(x: np.ndarray, y: np.ndarray, crs: str) -> RasterGrid | None:
    """The grid with one cell for each point, if there is one along the CRS's axes. It may have gaps."""
    if len(x) < FEWEST_CELLS or not (across := _axis(x)) or not (down := _axis(-y)):
        return None
    (west, width, columns), (north, height, rows) = across, down
    transform = [width, 0, west - width / 2, 0, -height, height / 2 - north]
    grid = RasterGrid(crs, [float(term) for term in transform], int(columns.max()) + 1, int(rows.max()) + 1)
    if grid.size > MOST_EMPTY * len(x):
        return None
    stride = grid.width + 1  # so that the end of a row is no neighbour of the next one's start
    cells = rows * stride + columns
    touching = [np.isin(cells + step, cells) | np.isin(cells - step, cells) for step in (1, stride)]
    return grid if len(np.unique(cells)) == len(x) and np.all(touching, axis=0).mean() >= TOUCHING else None
