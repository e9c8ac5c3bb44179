"""The random forest. A training site is predicted and explained by the trees that did not draw its place."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from geoxai_app.methods.shap.forest_shap import forest_shap, measure_paths
from geoxai_app.methods.shap.geo_shapley import GeoShapley, forest_geo_shapley, location_last
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.indexed import MOST_GROWN_ROWS, grow_indexed, grown_rows
from geoxai_app.methods.trees.leaf_weights import LeafIndex, LeafMates
from geoxai_app.methods.trees.training import Training, most_draws
from geoxai_app.models.base import Fitted, Model, Predictor, register
from geoxai_app.models.data import SHARED_LEAVES, Closeness, Contributions, Influence, Neighbours, Observations, Places
from geoxai_app.models.located import padded
from geoxai_app.settings import MAX_CLASSES
from geoxai_app.steps import Results, Stage
from geoxai_app.study.schema import ForestSettings, Study
from geoxai_app.threads import OnProgress, ignore

ROWS_PER_NODE_SIZE = 2500


def columns_per_split(observations: Observations, settings: ForestSettings) -> int | None:
    """By default, as in scikit-learn: all of them for a number, and their square root for classes."""
    return settings.columns_per_split or (int(len(observations.owners) ** 0.5) if observations.n_classes else None)


def training_table(observations: Observations, settings: ForestSettings) -> Training:
    """By default trees stop at a few thousand leaves, so that a site is explained within a click."""
    share = min((columns_per_split(observations, settings) or np.inf) / len(observations.owners), 1.0)
    node_size = settings.min_node_size or max(1, min(len(observations), MOST_GROWN_ROWS) // ROWS_PER_NODE_SIZE)
    table = observations.X, observations.y, observations.owners, observations.places
    return Training(*table, settings.trees, share, node_size, n_classes=observations.n_classes)


def influence_of(mates: LeafMates, rows: np.ndarray) -> Influence:
    """Of the first row of `mates`. `rows` are the sites that the forest was grown on."""
    listed = mates.rows[0] >= 0
    return Influence.ranked(rows[mates.rows[0, listed]], mates.weights[0, listed], mates.shared[0, listed])


@dataclass(frozen=True)
class BareForest:
    forest: Forest

    @property
    def tuning(self) -> dict[str, float]:
        return {}

    def predict(self, places: Places) -> np.ndarray:
        return self.forest.predict(places.X)


@dataclass(frozen=True)
class ForestFit(Fitted):
    forest: Forest
    index: LeafIndex
    paths: np.ndarray

    @classmethod
    def grown(
        cls,
        observations: Observations,
        growing: ForestSettings,
        seed: int,
        on_progress: OnProgress,
        kept: np.ndarray | None = None,
    ) -> Self:
        rows = grown_rows(len(observations))
        table = training_table(observations, growing).rows(rows)
        forest, index = grow_indexed(table, rows, observations.places, seed, on_progress, kept)
        return cls(observations.without_inputs(), forest, index, measure_paths(forest, observations.owners))

    def of_class(self, outcome: int) -> Self:
        return replace(self, forest=self.forest.of_class(outcome).cut_back())

    def usable_trees(self, places: Places) -> np.ndarray:
        """A changed training site keeps its out-of-bag trees, so that only its values make the difference."""
        positions = self.training.position_of(places)
        return np.ascontiguousarray((self.forest.in_bag[:, positions] == 0).T | (positions < 0)[:, None])

    def predict(self, places: Places) -> np.ndarray:
        return self.forest.average(self.forest.leaves(places.X), self.usable_trees(places))

    def explain(self, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
        usable, owners = self.usable_trees(places), self.training.owners
        return Contributions(
            *forest_shap(self.forest, places.X, owners=owners, usable=usable, paths=self.paths, on_progress=on_progress)
        )

    def geo_shapley(self, places: Places, coordinates: list[int], on_progress: OnProgress = ignore) -> GeoShapley:
        players, usable = location_last(self.training.owners, coordinates), self.usable_trees(places)
        return padded(
            forest_geo_shapley(self.forest, places.X, players, usable=usable, on_progress=on_progress), coordinates
        )

    @property
    def most_located(self) -> int | None:
        return None

    def _mates(self, places: Places, most: int | None) -> LeafMates:
        leaves, own = self.forest.leaves(places.X), self.training.own_place(places)
        return self.index.mates(self.forest, leaves, self.usable_trees(places), self.training.places, own, most)

    def influence(self, place: Places) -> Influence:
        return influence_of(self._mates(place, None), self.training.rows)

    def neighbours(self, places: Places, count: int) -> Neighbours:
        mates = self._mates(places, count)
        return Neighbours(mates.rows, mates.shared)

    @property
    def closeness(self) -> Closeness:
        return SHARED_LEAVES

    def basis(self, place: Places) -> str:
        return f"{self.usable_trees(place).sum()} out-of-bag trees"


@register
@dataclass(frozen=True)
class ForestModel(Model):
    name, label, colour, fitted_type = "forest", "Forest", "#16806f", ForestFit
    rank, stage = 10, Stage.CLICK
    holds_out = exact = core = leading = True
    most_classes = MAX_CLASSES

    growing: ForestSettings
    seed: int

    @classmethod
    def for_study(cls, study: Study, effort: str, own: Any) -> Self:
        return cls(study.forest, study.seed)

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> ForestFit:
        return ForestFit.grown(observations, self.growing, self.seed, on_progress)

    def refit(self, observations: Observations) -> Predictor:
        return BareForest(training_table(observations.core, self.growing).grow(self.seed))

    def describe(self, results: Results, fitted: ForestFit) -> str:
        table, inputs = training_table(fitted.training, self.growing), len(fitted.training.owners)
        kind, tried = (
            "classification" if table.n_classes else "regression",
            columns_per_split(fitted.training, self.growing),
        )
        text = f"{table.n_trees} {kind} trees, trying {tried or 'all'} of the {inputs} "
        text += "inputs at each split"
        text += (
            f", and splitting no node of {table.min_node_size} draws or fewer. " if table.min_node_size > 1 else ". "
        )
        if most_draws(inputs) < min(len(fitted.training), MOST_GROWN_ROWS):
            text += f"Each draws {most_draws(inputs):,} rows, as the table is large. "
        return text + (
            f"A training {results.study.site_noun} is predicted and explained only by the trees that did not see it. "
            "Its SHAP values are exact and path-dependent. The leaf weights sum to 1, and weights times observed "
            f"{'classes give each probability' if table.n_classes else 'values give the prediction'}."
        )
