"""An exponential covariance between places, and the small systems that krige a point from its neighbours.

Positions are in km from the Earth's centre. Distances are chords, which keep the covariance valid on a sphere.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from geoxai_app.methods.kriging.systems import NOBODY, krige
from geoxai_app.sphere import EARTH_KM, unit_vectors
from geoxai_app.threads import chunks, map_threads

EARLIER = 24  # places that each place is conditioned on, in the likelihood and the trend
POINTS_PER_TASK = 4096


def positions_of(coordinates: np.ndarray) -> np.ndarray:
    return EARTH_KM * unit_vectors(coordinates[:, 0], coordinates[:, 1])


@dataclass(frozen=True)
class Covariance:
    """A row's residual is a smooth field, plus something of its place's own, plus noise of its own."""

    partial_sill: float  # the field's variance
    range_km: float  # where its correlation has fallen to 5%
    place_variance: float
    row_variance: float

    def nuggets(self, sizes: np.ndarray) -> np.ndarray:
        """The variance of each place's mean about the field, given its number of rows."""
        return self.place_variance + self.row_variance / sizes

    def weights(
        self, positions: np.ndarray, sizes: np.ndarray, points: np.ndarray, neighbours: np.ndarray, is_new: bool
    ) -> tuple[csr_array, np.ndarray]:
        """Points × places: simple kriging's weights. Also the field's variance that they leave unexplained.

        A new row shares all but its own noise with a place that it lies on.
        """
        weights, variances = np.zeros(neighbours.shape), np.empty(len(points))
        shared, nuggets = self.place_variance if is_new else 0.0, self.nuggets(sizes)
        map_threads(
            lambda part: krige(
                positions, nuggets, self.partial_sill, 3 / self.range_km, shared,
                points[part], neighbours[part], weights[part], variances[part],
            ),
            chunks(len(points), POINTS_PER_TASK),
        )  # fmt: skip
        starts = np.arange(len(points) + 1) * neighbours.shape[1]
        return csr_array(
            (weights.ravel(), np.maximum(neighbours, 0).ravel(), starts), (len(points), len(sizes))
        ), variances

    def whitening(
        self, positions: np.ndarray, sizes: np.ndarray, places: np.ndarray, earlier: np.ndarray
    ) -> tuple[csr_array, float]:
        """Turns all places' means into independent errors of variance 1 at `places` (Vecchia 1988).

        Also gives the logarithm of their covariance's determinant.
        """
        weights, variances = self.weights(positions, sizes, positions[places], earlier, is_new=False)
        variances += self.nuggets(sizes[places])
        own = csr_array((np.ones(len(places)), places, np.arange(len(places) + 1)), weights.shape)
        errors = own - weights
        errors.data /= np.repeat(np.sqrt(variances), np.diff(errors.indptr))
        return errors, float(np.log(variances).sum())


def earlier_neighbours(positions: np.ndarray, seed: int) -> np.ndarray:
    """For each place, the nearest of those that come before it in a random order."""
    order = np.random.default_rng(seed).permutation(len(positions))
    neighbours, start = np.full((len(order), EARLIER), NOBODY, np.int32), 0
    while start < len(order):
        # At least two thirds of a tree's places come before any that it is asked about.
        stop = min(max(start * 3 // 2, 2 * EARLIER), len(order))
        tree, ranks = KDTree(positions[order[:stop]]), np.arange(start, stop)
        nearest = tree.query(positions[order[ranks]], range(1, min(2 * EARLIER, stop) + 1))[1]
        kept = first_allowed(nearest, nearest < ranks[:, None], EARLIER)
        neighbours[order[ranks], : kept.shape[1]] = np.where(kept == NOBODY, NOBODY, order[kept])
        start = stop
    return neighbours


def first_allowed(neighbours: np.ndarray, allowed: np.ndarray, most: int) -> np.ndarray:
    """Each row's first few allowed neighbours, then NOBODY."""
    slots = np.argsort(~allowed, axis=1, kind="stable")[:, :most]
    return np.take_along_axis(np.where(allowed, neighbours, NOBODY), slots, axis=1).astype(np.int32)


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract"})
def solve_in_place(matrix: np.ndarray, vector: np.ndarray, size: int) -> None:
    """By Cholesky's method, from the lower triangle of the first `size` rows. LAPACK's calls cost more at this size."""
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = rest * matrix[j, j] if j < i else 1 / np.sqrt(rest)  # the diagonal holds reciprocals
        rest = vector[i]
        for k in range(i):
            rest -= matrix[i, k] * vector[k]
        vector[i] = rest * matrix[i, i]
    for i in range(size - 1, -1, -1):
        solved = vector[i] = vector[i] * matrix[i, i]
        for k in range(i):
            vector[k] -= matrix[i, k] * solved


@njit(inline="always")
def distance(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    return np.sqrt((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2)
