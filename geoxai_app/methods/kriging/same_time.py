"""Kriging a trend's residual from the other stations at the same time.

The residual is the region's mean at that time, plus a local part. That has an exponential covariance in distance, and a
linear one in the inputs, so that each time has slopes of its own, as altitude has under an inversion.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numba import njit
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from geoxai_app.methods.kriging.covariance import (
    NOBODY,
    POINTS_PER_TASK,
    distance,
    first_allowed,
    solve_in_place,
)
from geoxai_app.methods.kriging.systems import SAME_PLACE_KM
from geoxai_app.sphere import EARTH_KM
from geoxai_app.threads import chunks, map_threads

NEAREST = 24  # rows of the same time that a residual is kriged from
TUNING_ROWS = 1500
APART_KM = 4 * EARTH_KM  # between times, along a fourth axis: further than any two places are


def shares_times(times: np.ndarray, places: np.ndarray) -> bool:
    """Whether a typical row has two other places measured at its time."""
    return bool(pd.Series(places).groupby(times).transform("nunique").median() >= 3)


@dataclass(frozen=True)
class Rows:
    """Those to predict."""

    steps: np.ndarray  # each one's time, as a position among the training times
    positions: np.ndarray
    terms: np.ndarray  # the trend's, without its 1
    own: np.ndarray  # the place that each must do without, or NOBODY

    def part(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(self.steps[rows], self.positions[rows], self.terms[rows], self.own[rows])


@dataclass(frozen=True)
class SameTime:
    times: np.ndarray  # the distinct ones, in order
    steps: np.ndarray  # of the training rows, as are the next three
    places: np.ndarray
    positions: np.ndarray
    table: np.ndarray  # 1, the trend's terms and the standardised target
    prior_rows: float = 1.0  # a time's mean is shrunk as if it had so many more residuals of 0
    range_km: float = 1.0
    nugget: float = 1.0  # this and the next are shares of the local field's variance
    slope_variance: float = 0.0

    def steps_of(self, times: np.ndarray, own: np.ndarray) -> np.ndarray:
        """-1 where no other place has an observation at that time."""
        steps = np.minimum(np.searchsorted(self.times, times), len(self.times) - 1)
        has_others = self._sums(steps, own)[:, 0] > 0
        return np.where((self.times[steps] == times) & has_others, steps, -1)

    def tables(self, rows: Rows, neighbours: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The regional and the local weighted sums of the table. A trend's residual is linear in them."""
        sums = self._sums(rows.steps, rows.own)
        regional, local = sums / (sums[:, :1] + self.prior_rows), np.empty(sums.shape)

        def krige(part: slice) -> None:
            weights = self._weights(rows.part(part), None if neighbours is None else neighbours[part])
            local[part] = weights @ self.table - weights.sum(axis=1)[:, None] * regional[part]

        map_threads(krige, chunks(len(sums), POINTS_PER_TASK // 4))
        return regional, local

    def row_weights(self, row: Rows) -> np.ndarray:
        """For one row, the weights of both sums together."""
        weights, others = self._weights(row).toarray()[0], (self.steps == row.steps[0]) & (self.places != row.own[0])
        return weights + others * (1 - weights.sum()) / (others.sum() + self.prior_rows)

    def neighbours(self, rows: Rows) -> np.ndarray:
        count = min(NEAREST + int(self._by_visit[1][:, 0].max()), len(self.steps))
        points = np.column_stack([rows.positions, APART_KM * rows.steps])
        nearest = self._tree.query(points, range(1, count + 1), distance_upper_bound=0.75 * APART_KM)[1]
        allowed = (nearest < len(self.steps)) & (self.places.take(nearest, mode="clip") != rows.own[:, None])
        return first_allowed(nearest, allowed, NEAREST)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(np.column_stack([self.positions, APART_KM * self.steps]), balanced_tree=False)

    @cached_property
    def _by_step(self) -> np.ndarray:
        return _summed(self.table, self.steps)

    @cached_property
    def _by_visit(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of a time and a place that has rows, as one number, and the sum of those rows."""
        visits, visit_of_row = np.unique(self._visits(self.steps, self.places), return_inverse=True)
        return visits, _summed(self.table, visit_of_row)

    def _visits(self, steps: np.ndarray, places: np.ndarray) -> np.ndarray:
        return places.astype(np.int64) * len(self.times) + steps

    def _sums(self, steps: np.ndarray, own: np.ndarray) -> np.ndarray:
        (visits, sums), wanted = self._by_visit, self._visits(steps, own)
        at = np.minimum(np.searchsorted(visits, wanted), len(visits) - 1)
        return self._by_step[steps] - np.where((visits[at] == wanted)[:, None], sums[at], 0)

    def _weights(self, rows: Rows, neighbours: np.ndarray | None = None) -> csr_array:
        neighbours = self.neighbours(rows) if neighbours is None else neighbours
        weights, sums = np.zeros(neighbours.shape), self._by_step[rows.steps]
        _krige(
            self.positions, self.table, 3 / self.range_km, self.nugget, self.slope_variance,
            rows.positions, np.ascontiguousarray(rows.terms), sums[:, 1:-1] / sums[:, :1], neighbours, weights,
        )  # fmt: skip
        starts = np.arange(len(weights) + 1) * neighbours.shape[1]
        return csr_array((weights.ravel(), np.maximum(neighbours, 0).ravel(), starts), (len(weights), len(self.steps)))


def _summed(table: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ table


def fit_same_time(
    times: np.ndarray, places: np.ndarray, positions: np.ndarray, table: np.ndarray, trend: np.ndarray, seed: int
) -> SameTime:
    """The covariance is the one that best predicts a sample of rows from other places. `trend` has coefficients."""
    from scipy.optimize import minimize

    distinct, steps, sizes = np.unique(times, return_inverse=True, return_counts=True)
    to_residual = np.append(-trend, 1)
    residuals = table @ to_residual
    means = np.bincount(steps, residuals) / sizes
    within = np.sum((residuals - means[steps]) ** 2) / max(len(steps) - len(sizes), 1)
    between = max(np.average(means**2 - within / sizes, weights=sizes), 1e-3 * within, 1e-12)
    model = SameTime(distinct, steps, places, positions, table, max(float(within / between), 1e-9))

    sample = np.random.default_rng(seed).permutation(np.flatnonzero(sizes[steps] > 1))[:TUNING_ROWS]
    rows = Rows(steps, positions, table[:, 1:-1], places).part(sample)
    neighbours, extent = model.neighbours(rows), max(float(np.linalg.norm(np.ptp(positions, axis=0))), SAME_PLACE_KM)

    def covariance_at(point: np.ndarray) -> dict[str, float]:
        range_km, nugget, slopes = np.exp(point) * [extent, 1, 1 / (table.shape[1] - 2)]
        return {"range_km": float(range_km), "nugget": float(nugget), "slope_variance": float(slopes)}

    def squared_error(point: np.ndarray) -> float:
        trial = replace(model, **covariance_at(point))  # type: ignore[arg-type]
        vars(trial).update(_by_step=model._by_step, _by_visit=model._by_visit)  # they do not depend on it
        return float(np.mean((residuals[sample] - sum(trial.tables(rows, neighbours)) @ to_residual) ** 2))

    start = np.array([-0.5, -2.0, -2.0])
    options = {"initial_simplex": start + 1.5 * np.eye(4, 3, -1), "xatol": 0.4, "fatol": np.inf, "maxfev": 30}
    best = minimize(squared_error, start, method="Nelder-Mead", bounds=[(-8, 2), (-6, 6), (-10, 4)], options=options).x
    return replace(model, **covariance_at(best))  # type: ignore[arg-type]


@njit(nogil=True, cache=True, error_model="numpy")
def _krige(
    positions: np.ndarray,
    table: np.ndarray,
    decay: float,
    nugget: float,
    slope_variance: float,
    points: np.ndarray,
    terms: np.ndarray,
    usual_terms: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
) -> None:
    most, n_terms = neighbours.shape[1], terms.shape[1]
    among, departures = np.empty((most, most)), np.empty((most, n_terms))
    for point in range(len(points)):
        size = 0
        while size < most and neighbours[point, size] != NOBODY:
            row, alike = neighbours[point, size], 0.0
            for term in range(n_terms):
                departures[size, term] = table[row, term + 1] - usual_terms[point, term]
                alike += departures[size, term] * (terms[point, term] - usual_terms[point, term])
            weights[point, size] = np.exp(-decay * distance(positions, row, points, point)) + slope_variance * alike
            for other in range(size + 1):
                alike = 0.0
                for term in range(n_terms):
                    alike += departures[size, term] * departures[other, term]
                km = distance(positions, row, positions, neighbours[point, other])
                among[size, other] = np.exp(-decay * km) + slope_variance * alike
            among[size, size] += nugget
            size += 1
        solve_in_place(among, weights[point], size)
