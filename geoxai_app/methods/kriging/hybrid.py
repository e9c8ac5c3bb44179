"""Forest + kriging: the plain mean of kriging and of extremely randomised trees that are given the coordinates."""

from dataclasses import dataclass, replace

import numpy as np

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.kriging.covariance import NOBODY, positions_of
from geoxai_app.methods.kriging.kriging import Kriging, fit_kriging
from geoxai_app.methods.kriging.variogram import Variogram, residual_variogram
from geoxai_app.methods.shap.forest_shap import forest_shap, measure_paths
from geoxai_app.methods.shap.geo_shapley import GeoShapley, forest_geo_shapley
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.indexed import grow_indexed, grown_rows
from geoxai_app.methods.trees.leaf_weights import LeafIndex, LeafMates
from geoxai_app.methods.trees.training import Training
from geoxai_app.threads import OnProgress, chunks, ignore, portion

EXACT = "exact GeoShapley"
DIRECTIONS = 8
SHARE_PER_SPLIT = 0.6
CELLS_PER_STEP = 2_000_000  # rows × trees


@dataclass(frozen=True)
class SiteWeights:
    """The training rows behind one prediction, which is `(alike + near) @ y[rows]`. Each kind sums to a half."""

    rows: np.ndarray
    alike: np.ndarray  # the forest's
    near: np.ndarray  # kriging's: large nearby, slight elsewhere through the trend, and sometimes negative


@dataclass(frozen=True)
class Hybrid:
    """The methods take rows of `X`, their `coordinates` (longitude and latitude) and their `training_row`.

    That is a row's position among the training rows, or -1. A training row is answered without its own place, by
    the trees that did not draw it and by kriging that leaves it out, whatever its X. None means that all are new.
    """

    forest: Forest  # its columns are X's, then the position along each direction
    directions: np.ndarray
    owners: np.ndarray  # of the forest's columns; the location is the last player
    paths: np.ndarray
    leaf_index: LeafIndex
    kriging: Kriging
    is_positive: np.ndarray | None = None  # for two classes, each training row's

    @property
    def of_probability(self) -> bool:
        return self.is_positive is not None

    def predict(self, X: np.ndarray, coordinates: np.ndarray, training_row: np.ndarray | None = None) -> np.ndarray:
        training_row = _positions(training_row, len(X))
        by_forest = np.empty(len(X))
        for part in chunks(len(X), CELLS_PER_STEP // self.forest.n_trees):
            leaves = self.forest.leaves(self.inputs(X[part], coordinates[part]))
            by_forest[part] = self.forest.average(leaves, self.usable(training_row[part]))
        return _mean(by_forest, self._kriged(X, coordinates, self.own_places(training_row)), self.of_probability)

    def explain(
        self,
        X: np.ndarray,
        coordinates: np.ndarray,
        training_row: np.ndarray | None = None,
        on_progress: OnProgress = ignore,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """SHAP values (rows × predictors), the location's, and base values. They add up to the predictions."""
        training_row = _positions(training_row, len(X))
        values, base = forest_shap(
            self.forest,
            self.inputs(X, coordinates),
            owners=self.owners,
            usable=self.usable(training_row),
            paths=self.paths,
            on_progress=on_progress,
        )
        trend, location, kriging_base = self._explain_kriging(X, coordinates, training_row)
        return (values[:, :-1] + trend) / 2, (values[:, -1] + location) / 2, (base + kriging_base) / 2

    def geo_shapley(
        self,
        X: np.ndarray,
        coordinates: np.ndarray,
        training_row: np.ndarray | None = None,
        on_progress: OnProgress = ignore,
    ) -> GeoShapley:
        """Exact. Kriging's trend is the same everywhere, so the interactions are the forest's."""
        training_row, inputs = _positions(training_row, len(X)), self.inputs(X, coordinates)
        trees = forest_geo_shapley(
            self.forest,
            inputs,
            self.owners,
            usable=self.usable(training_row),
            paths=self.paths,
            on_progress=on_progress,
        )
        trend, location, base = self._explain_kriging(X, coordinates, training_row)
        return replace(
            trees,
            base_values=(trees.base_values + base) / 2,
            primary=(trees.primary + trend) / 2,
            location=(trees.location + location) / 2,
            interaction=trees.interaction / 2,
            method=EXACT,
        )

    def site_weights(self, x: np.ndarray, coordinates: np.ndarray, training_row: int = -1) -> SiteWeights:
        """For one row."""
        x, coordinates, position = np.ravel(x), np.ravel(coordinates), np.ravel(training_row)
        mates = self.mates(x[None], coordinates[None], position)
        near = self._kriging_weights(x, coordinates, int(self.own_places(position)[0]))
        if self.is_positive is not None:
            near = _within_bounds(near, self.is_positive)
        alike, is_mate = np.zeros(len(near)), mates.rows[0] >= 0
        alike[mates.rows[0, is_mate]] = mates.weights[0, is_mate]
        rows = np.flatnonzero((alike != 0) | (near != 0))
        return SiteWeights(rows, alike[rows] / 2, near[rows] / 2)

    def mates(
        self, X: np.ndarray, coordinates: np.ndarray, training_row: np.ndarray | None = None, most: int | None = None
    ) -> LeafMates:
        """As `LeafIndex.mates` gives them. Their weights are within the forest, so twice those in the prediction."""
        training_row, leaves = _positions(training_row, len(X)), self.forest.leaves(self.inputs(X, coordinates))
        usable, own = self.usable(training_row), self.own_places(training_row)
        return self.leaf_index.mates(self.forest, leaves, usable, self.kriging.place_of_row, own, most)

    def variogram(self) -> Variogram:
        return residual_variogram(self.kriging)

    def inputs(self, X: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        """The forest's columns."""
        return with_location(X, coordinates, self.directions)

    def usable(self, training_row: np.ndarray) -> np.ndarray:
        """Rows × trees: True where the tree did not draw the row's place."""
        usable, is_training = np.ones((len(training_row), self.forest.n_trees), bool), training_row >= 0
        usable[is_training] = (self.forest.in_bag[:, training_row[is_training]] == 0).T
        return usable

    def own_places(self, training_row: np.ndarray) -> np.ndarray:
        return np.where(training_row >= 0, self.kriging.place_of_row[training_row], NOBODY)

    def _kriged(self, X: np.ndarray, coordinates: np.ndarray, own: np.ndarray) -> np.ndarray:
        return self.kriging.predict(X, coordinates, own)

    def _kriging_weights(self, x: np.ndarray, coordinates: np.ndarray, own: int) -> np.ndarray:
        return self.kriging.site_weights(x, coordinates, own)

    def _explain_kriging(
        self, X: np.ndarray, coordinates: np.ndarray, training_row: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        by_input, location, base = self.kriging.explain(X, coordinates, self.own_places(training_row))
        by_predictor = np.zeros((len(X), self.owners[-1]))
        np.add.at(by_predictor.T, self.owners[:-DIRECTIONS], by_input.T)
        if self.of_probability:  # what is cut off counts as the location's
            kriged = base + location + by_predictor.sum(axis=1)
            location = location + np.clip(kriged, 0, 1) - kriged
        return by_predictor, location, base


def fit_hybrid(training: Training, coordinates: np.ndarray, seed: int = 0, on_progress: OnProgress = ignore) -> Hybrid:
    """`training` gives the number of trees and the node size. `coordinates` are longitude and latitude in degrees."""
    rows = grown_rows(len(coordinates))
    table, directions = located(training.rows(rows), coordinates[rows])
    forest, leaf_index = grow_indexed(table, rows, training.places, seed, portion(on_progress, 0, 2))
    kriging = fit_kriging(training.X, training.y, coordinates, training.places, seed)
    on_progress(1.0)
    paths, is_positive = measure_paths(forest, table.owners), training.y == 1 if training.n_classes else None
    return Hybrid(forest, directions, table.owners, paths, leaf_index, kriging, is_positive)


def fit_and_predict(
    training: Training, coordinates: np.ndarray, X_new: np.ndarray, coordinates_new: np.ndarray, seed: int = 0
) -> np.ndarray:
    """What `fit_hybrid(...).predict(...)` gives for new rows, without what explanations need. For a fold."""
    table, directions = located(training, coordinates)
    by_forest = table.grow(seed).predict(with_location(X_new, coordinates_new, directions))
    kriging = fit_kriging(training.X, training.y, coordinates, training.places, seed)
    kriged = kriging.predict(X_new, coordinates_new, np.full(len(X_new), NOBODY))
    return _mean(by_forest, kriged, bool(training.n_classes))


def _mean(by_forest: np.ndarray, kriged: np.ndarray, of_probability: bool) -> np.ndarray:
    """Kriging can overshoot, so its half of a probability is held between 0 and 1."""
    return (by_forest + (np.clip(kriged, 0, 1) if of_probability else kriged)) / 2


def _within_bounds(weights: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Kriging's weights, with the negative ones shrunk just enough to leave neither class less than nothing."""
    for members in (is_positive, ~is_positive):
        if weights[members].sum() < 0:
            own = weights[members]
            weights = np.where(weights < 0, weights * own[own > 0].sum() / -own[own < 0].sum(), weights)
            return weights / weights.sum()
    return weights


def _positions(training_row: np.ndarray | None, count: int) -> np.ndarray:
    return np.full(count, -1) if training_row is None else np.asarray(training_row)


def located(training: Training, coordinates: np.ndarray) -> tuple[Training, np.ndarray]:
    """The forest's table, and the directions in it."""
    if not np.isfinite(coordinates).all():
        raise GeoXAIError("Forest + kriging needs a location for every training row.")
    directions = _directions(positions_of(coordinates))
    X = with_location(training.X, coordinates, directions)
    owners = np.append(training.owners, np.full(DIRECTIONS, training.n_predictors))
    return replace(training, X=X, owners=owners, share_per_split=SHARE_PER_SPLIT, random_cuts=True), directions


def with_location(X: np.ndarray, coordinates: np.ndarray, directions: np.ndarray) -> np.ndarray:
    # einsum sums each row alike, however many there are; a matrix product does not.
    along = np.einsum("ra,da->rd", positions_of(coordinates), directions)
    return np.hstack([X, along], dtype=np.float32)


def _directions(positions: np.ndarray) -> np.ndarray:
    """Unit vectors: bearings across the study, or directions through the globe if it reaches 60° from its centre."""
    centre, steps = positions.mean(axis=0), np.arange(DIRECTIONS)
    if (positions @ centre).min() > 0.5 * np.linalg.norm(centre) * np.linalg.norm(positions[0]):
        longitude, angles = np.arctan2(centre[1], centre[0]), np.pi * steps / DIRECTIONS
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        north = np.cross(centre / np.linalg.norm(centre), east)
        return np.outer(np.cos(angles), east) + np.outer(np.sin(angles), north)
    heights, angles = (steps + 0.5) / DIRECTIONS, np.pi * (3 - np.sqrt(5)) * steps  # a golden spiral on half the globe
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
