"""Geographical random forests (Georganos and Kalogirou 2022): one small forest per place.

None is kept. Each is regrown from its seed when it is needed, so memory does not grow with trees × places.
A place's *held-out* forest leaves the place out of the draw. Its trees are distributed as the place's
out-of-bag trees are, but there are always enough of them, however isolated the place.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from geoxai_app.models.draws import bootstrap, tree_seeds
from geoxai_app.models.forest import Forest
from geoxai_app.models.grower import Tables
from geoxai_app.models.importance import impurity_importance
from geoxai_app.models.kernels import Kernel, Neighbourhoods, Places
from geoxai_app.threads import Report, chunks, ignore, map_threads, portion

DRAWS_PER_TASK = 300_000  # forests × trees × places


@dataclass(frozen=True)
class LocalForests:
    X: np.ndarray
    y: np.ndarray
    places: Places
    kernel: Kernel
    n_trees: int = 500
    columns_per_split: int | None = None  # a third of them
    min_node_size: int = 5
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        self.places.check(self.kernel)

    @property
    def tried(self) -> int:
        return self.columns_per_split or max(self.X.shape[1] // 3, 1)

    def with_bandwidth(self, bandwidth: float) -> "LocalForests":
        return replace(self, kernel=replace(self.kernel, bandwidth=bandwidth))

    def grow(
        self, centres: np.ndarray, held_out: bool, toward: np.ndarray | None = None
    ) -> tuple[Forest, Neighbourhoods]:
        """The forests of these places, end to end."""
        around = self.places.around(self.kernel, self.places.points[centres])
        chances = around.weights.copy()
        chances[:, 0] *= not held_out
        seeds = tree_seeds(self.seed, self.n_trees, centres + 1)
        in_bag = bootstrap(seeds, chances, around.sizes, around.rank)
        tables = Tables.sort(self.X[around.rows], self.y[around.rows])
        return tables.grow(in_bag, seeds, self.tried, self.min_node_size, toward), around

    def _in_batches(self, centres: np.ndarray, work: Callable[[slice], None], report: Report) -> None:
        width = self.places.sizes(self.kernel, self.places.points[centres]).max() * len(self.y) // len(self.places)
        map_threads(work, chunks(len(centres), max(1, DRAWS_PER_TASK // (self.n_trees * width))), report, self.threads)

    def predict(
        self, X: np.ndarray, centres: np.ndarray, held_out: bool = False, report: Report = ignore
    ) -> np.ndarray:
        """Each row by the forest of its centre."""
        predicted = np.empty(len(X))
        # One row needs only its own branch of each tree. For several, the whole forest is cheaper.
        shared = np.bincount(centres)[centres] > 3
        alone = np.flatnonzero(~shared)

        def by_branch(part: slice) -> None:
            rows = alone[part]
            forests, _ = self.grow(centres[rows], held_out, X[rows])
            predicted[rows] = forests.predict_each(X[rows], np.arange(len(rows)), self.n_trees)

        def by_forest(rows: np.ndarray) -> None:
            predicted[rows] = self.grow(centres[rows[:1]], held_out)[0].predict(X[rows])

        if len(alone):
            self._in_batches(centres[alone], by_branch, report)
        map_threads(by_forest, rows_by_centre(centres, np.flatnonzero(shared)), threads=self.threads)
        return predicted

    def held_out(self, report: Report = ignore) -> np.ndarray:
        return self.predict(self.X, self.places.of_row, held_out=True, report=report)

    def search(self, bandwidths: Sequence[float], report: Report = ignore) -> Iterator[np.ndarray]:
        """The held-out predictions at each bandwidth. A bad one is refused before any work is done."""
        for step, model in enumerate([self.with_bandwidth(bandwidth) for bandwidth in bandwidths]):
            yield model.held_out(portion(report, step, len(bandwidths)))

    def survey(self, report: Report = ignore) -> tuple[np.ndarray, np.ndarray]:
        """For each training row, its held-out forest's prediction, and that forest's impurity importance."""
        centres, n_columns = np.arange(len(self.places)), self.X.shape[1]
        predicted, importance = np.empty(len(self.y)), np.empty((len(centres), n_columns))

        def work(part: slice) -> None:
            forests, around = self.grow(centres[part], held_out=True)
            owner, at = np.nonzero(around.rank == 0)
            rows = around.rows[owner, at]
            predicted[rows] = forests.predict_each(self.X[rows], owner, self.n_trees)
            importance[part] = impurity_importance(forests, len(around.rows), n_columns)

        self._in_batches(centres, work, report)
        return predicted, importance[self.places.of_row]


def blend(local: Any, whole: Any, local_weight: float) -> Any:
    """Predictions, base values and SHAP values all mix the same way."""
    return local_weight * local + (1 - local_weight) * whole


def rows_by_centre(centres: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    ordered = rows[np.argsort(centres[rows], kind="stable")]
    return np.split(ordered, np.flatnonzero(np.diff(centres[ordered])) + 1) if len(rows) else []
