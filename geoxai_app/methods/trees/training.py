"""A training table with its forest's settings, for fitting again and again to some of its rows and predictors."""

from dataclasses import dataclass, replace

import numpy as np

from geoxai_app.methods.classes import perfect_prediction
from geoxai_app.methods.trees.forest import LEAF, Forest
from geoxai_app.methods.trees.grower import grow_forest
from geoxai_app.methods.trees.importance import impurity_importance
from geoxai_app.threads import OnProgress, ignore

MOST_DRAWN_CELLS = 4_000_000  # rows × columns of one tree; beyond, its cost grows much faster than the table


def most_draws(n_columns: int) -> int:
    return MOST_DRAWN_CELLS // max(n_columns, 1)


@dataclass(frozen=True)
class Training:
    X: np.ndarray
    y: np.ndarray
    owners: np.ndarray  # each column's predictor: a category's columns are kept or dropped together
    places: np.ndarray
    n_trees: int = 100
    share_per_split: float = 1.0  # of the columns in use
    min_node_size: int = 1
    random_cuts: bool = False  # extremely randomised trees
    n_classes: int = 0  # that `y` numbers; 0 if it is a quantity

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, **settings: float) -> "Training":
        """Every column is a predictor, and every row a place."""
        return cls(X, y, np.arange(X.shape[1]), np.arange(len(y)), **settings)  # type: ignore[arg-type]

    @property
    def n_predictors(self) -> int:
        return int(self.owners.max()) + 1

    @property
    def perfect(self) -> np.ndarray:
        """The prediction that would have no error."""
        return perfect_prediction(self.y, self.n_classes)

    def rows(self, rows: np.ndarray) -> "Training":
        return replace(self, X=self.X[rows], y=self.y[rows], places=self.places[rows])

    def grow(
        self, seed: int, kept: np.ndarray | None = None, on_progress: OnProgress = ignore, wider: Forest | None = None
    ) -> Forest:
        """A forest on the `kept` predictors, which still takes whole rows of X. With none, it predicts the mean.

        A `wider` forest, of the same seed and more predictors, saves time: where every column is tried, a best split
        is still the best without the columns that it beat.
        """
        columns = np.flatnonzero(np.ones(len(self.owners), bool) if kept is None else kept[self.owners])
        earlier = None
        if wider and self.share_per_split == 1 and most_draws(len(self.owners)) >= len(self.y):
            renumbered = np.full(len(self.owners) + 1, LEAF, np.int32)
            renumbered[columns] = np.arange(len(columns))
            earlier = replace(wider, column=renumbered[wider.column])
        forest = grow_forest(
            self.X[:, columns] if len(columns) else np.zeros((len(self.y), 1)),
            self.y,
            n_classes=self.n_classes,
            n_trees=self.n_trees,
            columns_per_split=max(1, int(self.share_per_split * len(columns) + 1e-9)),
            min_node_size=self.min_node_size,
            random_cuts=self.random_cuts,
            places=self.places,
            most_draws=most_draws(len(columns)),
            earlier=earlier,
            seed=seed,
            on_progress=on_progress,
        )
        if len(columns) == len(self.owners):
            return forest
        return replace(forest, column=np.append(columns, LEAF).astype(np.int32)[forest.column])

    def importance(self, forest: Forest) -> np.ndarray:
        """Each predictor's share of the forest's decrease in impurity."""
        gains = np.bincount(self.owners, impurity_importance(forest, 1, len(self.owners))[0])
        return gains / (gains.sum() or 1)
