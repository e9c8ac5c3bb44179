"""Forest + kriging for rows at whose time other stations were measured.

Kriging borrows from those stations. The forest is given that as two more inputs: the region's departure from the
trend at that time, which is a player of its own, and the local one, which plays as the location.
"""

from dataclasses import dataclass, replace

import numpy as np

from geoxai_app.methods.kriging.covariance import NOBODY, positions_of
from geoxai_app.methods.kriging.hybrid import DIRECTIONS, Hybrid, located, with_location
from geoxai_app.methods.kriging.kriging import Kriging
from geoxai_app.methods.kriging.same_time import Rows, SameTime, fit_same_time
from geoxai_app.methods.shap.forest_shap import measure_paths
from geoxai_app.methods.trees.indexed import grow_indexed, grown_rows
from geoxai_app.methods.trees.training import Training

STEP, REGIONAL, LOCAL = -3, -2, -1  # the columns that borrowing adds to X


def _borrowing(
    kriging: Kriging, same_time: SameTime, X: np.ndarray, coordinates: np.ndarray, steps: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """X, then each row's step and its regional and local residuals, in the target's unit."""
    tables = same_time.tables(Rows(steps, positions_of(coordinates), kriging.terms.of(X)[:, 1:], own))
    to_residual = np.column_stack([-kriging.coefficients(own), np.ones(len(X))])
    residuals = (kriging.scale * np.einsum("rt,rt->r", table, to_residual) for table in tables)
    return np.column_stack([X, steps, *residuals])


@dataclass(frozen=True, kw_only=True)
class TimedHybrid(Hybrid):
    """Its X is what `borrowed` gives. The last of its predictors is the region at that time."""

    same_time: SameTime

    def borrowed(
        self, X: np.ndarray, coordinates: np.ndarray, times: np.ndarray, training_row: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which rows have other places measured at their time, and those rows of X with what they borrow."""
        own = self.own_places(training_row)
        steps = self.same_time.steps_of(times, own)
        if not (rows := steps >= 0).any():
            return rows, X[rows]
        return rows, _borrowing(self.kriging, self.same_time, X[rows], coordinates[rows], steps[rows], own[rows])

    def inputs(self, X: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        return with_location(np.delete(X, STEP, axis=1), coordinates, self.directions)

    def _kriged(self, X: np.ndarray, coordinates: np.ndarray, own: np.ndarray) -> np.ndarray:
        trend = np.einsum("rt,rt->r", self.kriging.terms.of(X[:, :STEP]), self.kriging.coefficients(own))
        return self.kriging.centre + self.kriging.scale * trend + X[:, REGIONAL] + X[:, LOCAL]

    def _kriging_weights(self, x: np.ndarray, coordinates: np.ndarray, own: int) -> np.ndarray:
        terms = self.kriging.terms.of(x[None, :STEP])
        row = Rows(x[[STEP]].astype(int), positions_of(coordinates[None]), terms[:, 1:], np.array([own]))
        weights = self.same_time.row_weights(row)
        return weights + self.kriging.trend_weights(terms[0] - weights @ self.same_time.table[:, :-1], own)

    def _explain_kriging(
        self, X: np.ndarray, coordinates: np.ndarray, training_row: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        by_input, intercept, base = self.kriging.explain_trend(X[:, :STEP], self.own_places(training_row))
        by_predictor = np.zeros((len(X), self.owners[-1]))
        np.add.at(by_predictor.T, self.owners[: -DIRECTIONS - 2], by_input.T)
        by_predictor[:, -1] = intercept + X[:, REGIONAL]
        return by_predictor, X[:, LOCAL], base


def _fit(
    training: Training, rows: np.ndarray, coordinates: np.ndarray, times: np.ndarray, kriging: Kriging, seed: int
) -> tuple[SameTime, Training, np.ndarray]:
    """The kriging within times, the forest's table of `rows`, and the directions in it."""
    own, nobody = kriging.place_of_row, np.array([NOBODY])
    table = np.column_stack([kriging.terms.of(training.X), (training.y - kriging.centre) / kriging.scale])
    trend = kriging.coefficients(nobody)[0]
    same_time = fit_same_time(times, own, positions_of(coordinates), table, trend, seed)
    training, coordinates, steps = training.rows(rows), coordinates[rows], same_time.steps[rows]
    X = _borrowing(kriging, same_time, training.X, coordinates, steps, own[rows])
    # One value for each time. Among the rows of one time, a mean without the row's own value would give that away.
    residuals, sizes = kriging.scale * (table @ np.append(-trend, 1)), np.bincount(same_time.steps)
    X[:, REGIONAL] = (np.bincount(same_time.steps, residuals) / (sizes + same_time.prior_rows))[steps]
    owners = np.append(training.owners, [training.n_predictors] * 2)
    forest_table, directions = located(replace(training, X=np.delete(X, STEP, axis=1), owners=owners), coordinates)
    forest_table.owners[-DIRECTIONS - 1] += 1
    return same_time, forest_table, directions


def fit_timed_hybrid(
    training: Training,
    coordinates: np.ndarray,
    times: np.ndarray,
    kriging: Kriging,
    seed: int = 0,
    grown: np.ndarray | None = None,
) -> TimedHybrid:
    """`kriging` is fitted to the same rows, and gives the trend. All are borrowed from; the trees see the `grown`."""
    rows = grown_rows(len(times)) if grown is None else grown
    same_time, table, directions = _fit(training, rows, coordinates, times, kriging, seed)
    forest, leaf_index = grow_indexed(table, rows, training.places, seed)
    paths = measure_paths(forest, table.owners)
    return TimedHybrid(forest, directions, table.owners, paths, leaf_index, kriging, same_time=same_time)
