"""Simple kriging of points from their neighbours. Each system is too small to vectorise, so a lane solves each.

A system is the lower triangle, row by row, of the covariances among the neighbours and then the point.
"""

import numpy as np
from numba import njit

from geoxai_app.methods.trees.lanes import LANES, load, repeated, store
from geoxai_app.methods.trees.primitives import step

SAME_PLACE_KM = 1e-6
NOBODY = -1  # pads a list of neighbours
BEYOND_REACH_KM = 1e12  # between those that pad it, which then get no weight
NEGLIGIBLE = 40.0  # an exponent


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})
def krige(
    positions: np.ndarray,
    nuggets: np.ndarray,
    sill: float,
    decay: float,
    shared: float,
    points: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Fills `weights` and `variances`. A point has the covariance `shared` too with a first neighbour that it is on."""
    size = neighbours.shape[1]
    near, system, spare = np.empty((size + 1, 3, LANES)), np.empty(_row(size + 1) * LANES), np.empty((size + 1, LANES))
    toward, diagonal = system[_row(size) * LANES :], np.zeros((size + 1, LANES))
    for first in range(0, len(points), LANES):
        for lane in range(LANES):
            point = min(first + lane, len(points) - 1)
            for k in range(size):
                place = neighbours[point, k]
                diagonal[k, lane] = nuggets[place]
                for axis in range(3):
                    near[k, axis, lane] = BEYOND_REACH_KM * (k + 1) if place == NOBODY else positions[place, axis]
            for axis in range(3):
                near[size, axis, lane] = points[point, axis]
        _square_distances(near, system)
        for lane in range(LANES):
            spare[0, lane] = shared if toward[lane] < SAME_PLACE_KM**2 else 0.0
        for k in range(len(system)):
            system[k] = sill * _decayed(decay * np.sqrt(system[k]))
        store(toward, 0, load(toward, 0) + load(spare, 0))
        _solve(system, diagonal, spare)
        for lane in range(min(LANES, len(points) - first)):
            variances[first + lane] = toward[size * LANES + lane]
            for k in range(size):
                weights[first + lane, k] = toward[k * LANES + lane]


@step
def _row(i: int) -> int:
    """Where a triangle's row starts."""
    return i * (i + 1) // 2


@step
def _square_distances(near: np.ndarray, system: np.ndarray) -> None:
    for i in range(len(near)):
        x, y, z = load(near, 3 * i), load(near, 3 * i + 1), load(near, 3 * i + 2)
        for j in range(i + 1):
            dx, dy, dz = x - load(near, 3 * j), y - load(near, 3 * j + 1), z - load(near, 3 * j + 2)
            store(system, _row(i) + j, dx * dx + dy * dy + dz * dz)


@step
def _decayed(x: float) -> float:
    """exp(-x) within 1e-14, in arithmetic that vectorises: Padé's fraction at x / 32, squared five times."""
    small = min(x, NEGLIGIBLE) / 32
    square = small * small
    even, odd = 1680 + square * (180 + square), small * (840 + 20 * square)
    value = (even - odd) / (even + odd)
    for _ in range(5):
        value *= value
    return value if x < NEGLIGIBLE else 0.0


@step
def _solve(system: np.ndarray, diagonal: np.ndarray, scaled: np.ndarray) -> None:
    """Factors it as L D Lᵀ, with `diagonal` added. Its last row ends as the weights, then the variance left over."""
    size = len(diagonal) - 1
    for i in range(size + 1):
        pivot = load(system, _row(i) + i) + load(diagonal, i)
        for j in range(i):
            known = repeated(0.0, system)
            for k in range(j):
                known += load(scaled, k) * load(system, _row(j) + k)
            rest = load(system, _row(i) + j) - known
            factor = rest / load(system, _row(j) + j)
            store(scaled, j, rest)  # the row of L D
            store(system, _row(i) + j, factor)
            pivot = pivot - rest * factor
        store(system, _row(i) + i, pivot)
    for i in range(size - 1, 0, -1):
        weight = load(system, _row(size) + i)
        for k in range(i):
            store(system, _row(size) + k, load(system, _row(size) + k) - weight * load(system, _row(i) + k))
