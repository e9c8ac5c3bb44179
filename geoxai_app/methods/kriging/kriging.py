"""Kriging with a linear trend. A prediction is a weighted sum of the training observations.

The trend is fitted to all rows by generalised least squares. Its residuals are kriged from the nearest places, each
standing as the mean of its rows. A place is left out of both in closed form, under the same covariance.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from geoxai_app.methods.kriging.covariance import (
    NOBODY,
    POINTS_PER_TASK,
    Covariance,
    earlier_neighbours,
    first_allowed,
    positions_of,
    solve_in_place,
)
from geoxai_app.methods.kriging.likelihood import best_penalty, fit_between, split_nugget
from geoxai_app.methods.kriging.terms import Terms
from geoxai_app.threads import chunks, map_threads, one_blas_thread

NEAREST = 64  # places that a residual is kriged from


@dataclass(frozen=True)
class Kriging:
    """A table's columns are 1, the trend's terms and the standardised target, which the covariance also describes.

    In the methods, `own` is the place that each row must do without, or NOBODY.
    """

    terms: Terms
    centre: float  # of the target
    scale: float
    covariance: Covariance
    place_of_row: np.ndarray
    positions: np.ndarray  # of the places
    sizes: np.ndarray
    means: np.ndarray  # the table of places
    decorrelated: np.ndarray  # `means`, times the inverse of their covariance
    precisions: np.ndarray  # that inverse's diagonal
    repeated_rows: np.ndarray  # the rows that share a place, in the order of the places
    deviations: np.ndarray  # the table of those rows, less their places' means
    normal: np.ndarray  # the trend's normal equations; the last row is their right-hand side
    # The sparse matrix that whitens `means`, by columns.
    whitening_starts: np.ndarray
    whitening_rows: np.ndarray
    whitening_values: np.ndarray

    def predict(self, X: np.ndarray, coordinates: np.ndarray, own: np.ndarray) -> np.ndarray:
        coefficients = self.coefficients(own)
        trend = np.einsum("rt,rt->r", self.terms.of(X), coefficients)
        return self.centre + self.scale * (trend + self._residuals(coordinates, own, coefficients))

    def explain(
        self, X: np.ndarray, coordinates: np.ndarray, own: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each input's contribution, the location's, and the base value: the mean of the observations used."""
        contributions, intercept, base = self.explain_trend(X, own)
        return contributions, intercept + self.scale * self._residuals(coordinates, own, self.coefficients(own)), base

    def explain_trend(self, X: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each input's contribution, the intercept's departure from the base value, and that."""
        coefficients, left_out = self.coefficients(own), np.where(own == NOBODY, 0, self.sizes[own])
        base = -left_out * self.means[own, -1] / (len(self.place_of_row) - left_out)
        contributions = self.terms.slopes(coefficients) * self.terms.inputs(X)
        return self.scale * contributions, self.scale * (coefficients[:, 0] - base), self.centre + self.scale * base

    def site_weights(self, x: np.ndarray, coordinates: np.ndarray, own: int) -> np.ndarray:
        """For one row, each training row's weight. They sum to 1, and may be negative."""
        near = self._near(coordinates[None], np.array([own]))
        # What the neighbours' terms fall short of the row's is made up through the trend's coefficients.
        shortfall = self.terms.of(x[None])[0] - (near @ self.means)[0, :-1]
        return (near.toarray()[0] / self.sizes)[self.place_of_row] + self.trend_weights(shortfall, own)

    def trend_weights(self, terms: np.ndarray, own: int) -> np.ndarray:
        """Each training row's weight in the trend at these terms."""
        normal = self.normal.copy()
        if own != NOBODY:
            _leave_out(normal, own, *self._own_parts)
        direction = np.append(np.linalg.solve(normal[:-1, :-1], terms), 0)
        of_places = self.decorrelated @ direction
        if own != NOBODY:
            of_places -= self._precision_row(own) * of_places[own] / self.precisions[own]
        weights = (of_places / self.sizes)[self.place_of_row]
        weights[self.repeated_rows] += self.deviations @ direction / self.covariance.row_variance
        weights[self.place_of_row == own] = 0
        return weights

    def place_residuals(self) -> np.ndarray:
        """Each place's mean departure from the trend, in the target's unit."""
        return self.scale * (self.means @ np.append(-self.coefficients(np.array([NOBODY]))[0], 1))

    def _precision_row(self, place: int) -> np.ndarray:
        start, stop = self.whitening_starts[place : place + 2]
        column = np.zeros(len(self.sizes))
        column[self.whitening_rows[start:stop]] = self.whitening_values[start:stop]
        return self._whitening_transposed @ column

    @cached_property
    def _whitening_transposed(self) -> csr_array:
        return csr_array((self.whitening_values, self.whitening_rows, self.whitening_starts), (len(self.sizes),) * 2)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.positions, balanced_tree=False)

    @cached_property
    def _own_parts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
        """What `_leave_out` reads."""
        starts = np.append(0, np.cumsum(np.where(self.sizes > 1, self.sizes, 0)))
        return self.decorrelated, self.precisions, starts, self.deviations, self.covariance.row_variance

    def coefficients(self, own: np.ndarray) -> np.ndarray:
        places, place_of_row = np.unique(own.astype(np.int64), return_inverse=True)
        coefficients, own_parts = np.empty((len(places), len(self.normal) - 1)), self._own_parts
        map_threads(
            lambda part: _solve_without(self.normal, places[part], *own_parts, coefficients[part]),
            chunks(len(places), POINTS_PER_TASK),
        )
        return coefficients[place_of_row]

    def _near(self, coordinates: np.ndarray, own: np.ndarray) -> csr_array:
        points = positions_of(coordinates)
        nearest = self._tree.query(points, range(1, min(NEAREST + 1, len(self.sizes)) + 1))[1]
        neighbours = first_allowed(nearest, nearest != own[:, None], NEAREST)
        return self.covariance.weights(self.positions, self.sizes, points, neighbours, is_new=True)[0]

    def _residuals(self, coordinates: np.ndarray, own: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Each location is kriged once, as a station has many rows."""
        _, first, of_row = np.unique(
            np.column_stack([coordinates, own]), axis=0, return_index=True, return_inverse=True
        )
        residuals = np.empty(len(first))

        def krige(part: slice) -> None:
            rows = first[part]
            kriged = self._near(coordinates[rows], own[rows]) @ self.means
            residuals[part] = kriged[:, -1] - np.einsum("rt,rt->r", kriged[:, :-1], coefficients[rows])

        map_threads(krige, chunks(len(first), POINTS_PER_TASK // 4))
        return residuals[of_row]


def fit_kriging(
    X: np.ndarray,
    y: np.ndarray,
    coordinates: np.ndarray,
    places: np.ndarray,
    seed: int = 0,
    *,
    covariance: Covariance | None = None,
    penalty: float | None = None,
) -> Kriging:
    """X may hold NaN. The standardised target's covariance and the slopes' penalty are estimated unless given."""
    _, place_of_row, sizes = np.unique(places, return_inverse=True, return_counts=True)
    averaging = csr_array((1 / sizes[place_of_row], (place_of_row, np.arange(len(y)))))
    by_place = np.argsort(place_of_row, kind="stable")
    repeated_rows = by_place[sizes[place_of_row[by_place]] > 1]
    centre, scale = float(y.mean()), float(y.std()) or 1.0
    with one_blas_thread():
        terms = Terms.fit(X)
        table = np.column_stack([terms.of(X), (y - centre) / scale])
        positions, means = averaging @ positions_of(coordinates), averaging @ table
        deviations = table[repeated_rows] - means[place_of_row[repeated_rows]]
        deviations[np.abs(deviations) < 1e-12] = 0  # rounding must not pass for variation within a place
        within, earlier = deviations.T @ deviations, earlier_neighbours(positions, seed)
        count = float(len(y) - len(sizes))
        if covariance is None:
            covariance, count = split_nugget(fit_between(positions, means, earlier, seed), within, sizes)
        whitening = covariance.whitening(positions, sizes, np.arange(len(sizes)), earlier)[0].T.tocsr()
        errors = whitening.T @ means
        normal = errors.T @ errors + within / covariance.row_variance
        if penalty is None:
            variance = covariance.partial_sill + covariance.place_variance + covariance.row_variance
            penalty = best_penalty(normal * variance, len(sizes) + count)[0] / variance
    slopes = np.arange(1, len(normal) - 1)
    normal[slopes, slopes] += penalty
    return Kriging(
        terms=terms,
        centre=centre,
        scale=scale,
        covariance=covariance,
        place_of_row=place_of_row,
        positions=positions,
        sizes=sizes,
        means=means,
        decorrelated=whitening @ errors,
        precisions=whitening.power(2).sum(axis=1),
        repeated_rows=repeated_rows,
        deviations=deviations,
        normal=normal,
        whitening_starts=whitening.indptr,
        whitening_rows=whitening.indices,
        whitening_values=whitening.data,
    )


@njit(nogil=True, cache=True, error_model="numpy")
def _leave_out(
    normal: np.ndarray,
    place: int,
    decorrelated: np.ndarray,
    precisions: np.ndarray,
    starts: np.ndarray,
    deviations: np.ndarray,
    row_variance: float,
) -> None:
    """Takes a place's mean, and its rows' scatter about it, out of the normal equations."""
    for i in range(len(normal)):
        factor = decorrelated[place, i] / precisions[place]
        for j in range(len(normal)):
            normal[i, j] -= factor * decorrelated[place, j]
    for row in range(starts[place], starts[place + 1]):
        for i in range(len(normal)):
            factor = deviations[row, i] / row_variance
            for j in range(len(normal)):
                normal[i, j] -= factor * deviations[row, j]


@njit(nogil=True, cache=True)
def _solve_without(
    normal: np.ndarray,
    places: np.ndarray,
    decorrelated: np.ndarray,
    precisions: np.ndarray,
    starts: np.ndarray,
    deviations: np.ndarray,
    row_variance: float,
    coefficients: np.ndarray,
) -> None:
    size = len(normal) - 1
    for k in range(len(places)):
        equations = normal.copy()
        if places[k] != NOBODY:
            _leave_out(equations, places[k], decorrelated, precisions, starts, deviations, row_variance)
        for term in range(size):
            coefficients[k, term] = equations[size, term]
        solve_in_place(equations, coefficients[k], size)
