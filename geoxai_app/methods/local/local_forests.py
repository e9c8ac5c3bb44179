"""Geographical random forests (Georganos and Kalogirou 2022): one small forest per place.

None is kept. Each is regrown from its seed when it is needed, so memory does not grow with trees × places.
A place's *held-out* forest leaves the place out of the draw. Its trees are distributed as the place's
out-of-bag trees are, but there are always enough of them, however isolated the place.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from geoxai_app.methods.local.branches import MOST_TRIED, follow_branches
from geoxai_app.methods.local.kernels import Kernel, Locations, Neighbourhoods
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.trees.draws import bootstrap, tree_seeds
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.grower import Tables
from geoxai_app.methods.trees.importance import impurity_importance
from geoxai_app.threads import OnProgress, chunks, ignore, map_threads, portion, spread

DRAWS_PER_TASK = 300_000  # forests × trees × places
DRAWS_PER_SEARCH_TASK = 2_000_000  # where no tree is kept


@dataclass(frozen=True)
class Survey:
    """For each training row, what its held-out forest says."""

    predicted: np.ndarray
    importance: np.ndarray  # by impurity, of each column
    values: np.ndarray | None  # its SHAP values
    base: np.ndarray | None


@dataclass(frozen=True)
class LocalForests:
    X: np.ndarray
    y: np.ndarray
    places: Locations
    kernel: Kernel
    n_trees: int = 500
    columns_per_split: int | None = None  # a third of them
    min_node_size: int = 5
    seed: int = 0
    threads: int | None = None
    n_classes: int = 0
    outcome: int | None = None  # of more than two classes, the only one to predict

    def __post_init__(self) -> None:
        self.places.check(self.kernel)

    @property
    def tried(self) -> int:
        return self.columns_per_split or max(self.X.shape[1] // 3, 1)

    def with_bandwidth(self, bandwidth: float) -> "LocalForests":
        return replace(self, kernel=replace(self.kernel, bandwidth=bandwidth))

    def _draw(self, centres: np.ndarray, held_out: bool) -> tuple[Neighbourhoods, np.ndarray, np.ndarray]:
        """These places' neighbourhoods, how often each tree draws each of their rows, and the trees' seeds."""
        around = self.places.around(self.kernel, self.places.points[centres])
        chances = around.weights.copy()
        if held_out:
            chances[:, 0] = 0
        seeds = tree_seeds(self.seed, self.n_trees, centres + 1)
        return around, bootstrap(seeds, chances, around.sizes, around.rank), seeds

    def grow(
        self, centres: np.ndarray, held_out: bool, toward: np.ndarray | None = None
    ) -> tuple[Forest, Neighbourhoods]:
        """The forests of these places, end to end."""
        around, in_bag, seeds = self._draw(centres, held_out)
        tables = Tables.sort(self.X[around.rows], self.y[around.rows])
        forests = tables.grow(in_bag, seeds, self.tried, self.min_node_size, toward, n_classes=self.n_classes)
        return forests if self.outcome is None else forests.of_class(self.outcome), around

    def empty_predictions(self, n_rows: int) -> np.ndarray:
        return np.empty((n_rows, self.n_classes) if self.n_classes > 2 and self.outcome is None else n_rows)

    def _batches(self, centres: np.ndarray, draws: int = DRAWS_PER_TASK) -> list[slice]:
        if not len(centres):
            return []
        width = self.places.sizes(self.kernel, self.places.points[centres]).max() * len(self.y) // len(self.places)
        return chunks(len(centres), max(1, draws // (self.n_trees * width)))

    def _predict_batch(self, held_out: bool, batch: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """One row needs only its own branch of each tree. For several of one centre, the whole forest is cheaper."""
        X, centres = batch
        if len(centres) < len(X):
            return self.grow(centres, held_out)[0].predict(X)
        return self.grow(centres, held_out, X)[0].predict_each(X, np.arange(len(X)), self.n_trees)

    def predict(
        self, X: np.ndarray, centres: np.ndarray, held_out: bool = False, on_progress: OnProgress = ignore
    ) -> np.ndarray:
        """Each row by the forest of its centre."""
        predicted, shared = self.empty_predictions(len(X)), np.bincount(centres)[centres] > 3
        alone = np.flatnonzero(~shared)
        tasks = [(alone[part], centres[alone[part]]) for part in self._batches(centres[alone])]
        tasks += [(rows, centres[rows[:1]]) for rows in rows_by_centre(centres, np.flatnonzero(shared))]
        batches = [(X[rows], own) for rows, own in tasks]
        outputs = spread(partial(self._predict_batch, held_out), batches, on_progress, self.threads)
        for values, (rows, _) in zip(outputs, tasks, strict=True):
            predicted[rows] = values
        return predicted

    def explain(
        self, X: np.ndarray, centres: np.ndarray, held_out: bool, owners: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's exact SHAP values and base value in the forest of its centre."""
        values, base = np.empty((len(X), X.shape[1] if owners is None else owners.max() + 1)), np.empty(len(X))

        def explain_rows(rows: np.ndarray) -> None:
            forest = self.grow(centres[rows[:1]], held_out)[0]
            values[rows], base[rows] = forest_shap(forest, X[rows], owners=owners, threads=1)

        map_threads(explain_rows, rows_by_centre(centres, np.arange(len(X))), threads=self.threads)
        return values, base

    def held_out(self, on_progress: OnProgress = ignore, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.predict(self.X[rows], self.places.of_row[rows], held_out=True, on_progress=on_progress)

    def search(
        self, bandwidths: Sequence[float], on_progress: OnProgress = ignore, rows: np.ndarray | slice = slice(None)
    ) -> Iterator[np.ndarray]:
        """The held-out predictions of `rows` at each bandwidth. A bad one is refused before any work is done."""
        models, chosen = [self.with_bandwidth(bandwidth) for bandwidth in bandwidths], np.arange(len(self.y))[rows]
        if self.tried > MOST_TRIED or self.n_classes or not np.isfinite(self.X).all():
            for step, model in enumerate(models):
                yield model.held_out(portion(on_progress, step, len(models)), rows)
            return
        # All bandwidths go out together, as one alone may be too little to keep the cores busy.
        batches = [model._batches(self.places.of_row[chosen], DRAWS_PER_SEARCH_TASK) for model in models]
        tasks = [
            partial(model._follow_branches, chosen[part])
            for model, parts in zip(models, batches, strict=True)
            for part in parts
        ]
        yield from np.concatenate(list(spread(call, tasks, on_progress, self.threads))).reshape(len(models), -1)

    def _follow_branches(self, rows: np.ndarray) -> np.ndarray:
        around, in_bag, seeds = self._draw(self.places.of_row[rows], held_out=True)
        table = self.X[around.rows], self.y[around.rows]
        return follow_branches(*table, in_bag, seeds, self.tried, self.min_node_size, self.X[rows])

    def survey(self, on_progress: OnProgress = ignore, owners: np.ndarray | None = None) -> Survey:
        """Grows every place's forest once. Given the columns' `owners`, it explains the rows too."""
        centres = np.arange(len(self.places))
        batches = [centres[part] for part in self._batches(centres)]
        parts = spread(partial(self._survey, owners), batches, on_progress, self.threads)
        rows, *columns = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(rows)
        predicted, importance, values, base = (column[order] for column in columns)
        if owners is None:
            return Survey(predicted, importance, None, None)
        return Survey(predicted, importance, values, base)

    def _survey(self, owners: np.ndarray | None, centres: np.ndarray) -> tuple[np.ndarray, ...]:
        forests, around = self.grow(centres, held_out=True)
        centre, at = np.nonzero(around.rank == 0)
        rows = around.rows[centre, at]
        predicted = forests.predict_each(self.X[rows], centre, self.n_trees)
        importance = impurity_importance(forests, len(centres), self.X.shape[1])[centre]
        values, base = np.empty((len(rows), 0 if owners is None else owners.max() + 1)), np.empty(len(rows))
        if owners is not None:
            for k, own in enumerate(rows_by_centre(centre, np.arange(len(rows)))):
                forest = forests.some_trees(k * self.n_trees, (k + 1) * self.n_trees)
                values[own], base[own] = forest_shap(forest, self.X[rows[own]], owners=owners, threads=1)
        return rows, predicted, importance, values, base


def blend(local: Any, whole: Any, local_weight: float) -> Any:
    """Predictions, base values and SHAP values all mix the same way."""
    return local_weight * local + (1 - local_weight) * whole


def rows_by_centre(centres: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    ordered = rows[np.argsort(centres[rows], kind="stable")]
    return np.split(ordered, np.flatnonzero(np.diff(centres[ordered])) + 1) if len(rows) else []
