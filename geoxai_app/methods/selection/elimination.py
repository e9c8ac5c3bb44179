"""Recursive feature elimination by impurity importance, with and without cross-validation."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.methods.trees.training import Training
from geoxai_app.methods.validation.folds import group_folds, splits

FOLDS = 5


def schedule(count: int, step: float, fewest: int = 1, through: int | None = None) -> np.ndarray:
    """How many predictors each fit has. A step below 1 is a share of those that remain."""
    sizes = [count]
    while sizes[-1] > fewest:
        sizes.append(max(sizes[-1] - max(1, int(step if step >= 1 else step * sizes[-1])), fewest))
    return np.unique([*sizes, min(through or count, count)])[::-1]


def eliminate(
    training: Training, sizes: np.ndarray, seed: int, X_test: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each predictor's position, 0 for the last survivor; and sizes × rows, the predictions of `X_test`."""
    order, predicted, forest = np.arange(training.n_predictors), list[np.ndarray](), None
    for size in sizes:
        kept = np.isin(np.arange(len(order)), order[:size])
        forest = training.grow(seed, kept, wider=forest)
        order[:size] = order[:size][np.argsort(-training.importance(forest)[order[:size]], kind="stable")]
        predicted.append(np.empty(0) if X_test is None else forest.predict(X_test))
    return np.argsort(order), np.array(predicted)


@dataclass(frozen=True)
class Elimination:
    positions: np.ndarray
    curve: np.ndarray  # cross-validated R² for each size
    best: int  # the size at which that peaks; of equals, the smallest

    @property
    def ranks(self) -> np.ndarray:
        """1 for the predictors kept, then 2, 3... as scikit-learn ranks them when it drops one at a time."""
        return np.maximum(self.positions - self.best + 2, 1)


def cross_validated_elimination(training: Training, sizes: np.ndarray, seed: int) -> Elimination:
    """Each fold eliminates afresh, so no held-out row has a say in the predictors that it is scored with."""
    perfect = training.perfect
    predicted = np.empty((len(sizes), *perfect.shape))
    for fit, held in splits(group_folds(training.places, FOLDS, seed)):
        predicted[:, held] = eliminate(training.rows(fit), sizes, seed, training.X[held])[1]
    curve = 1 - np.mean((predicted - perfect).reshape(len(sizes), -1) ** 2, axis=1) / (perfect.var(axis=0).mean() or 1)
    return Elimination(eliminate(training, sizes, seed)[0], curve, int(sizes[::-1][np.argmax(curve[::-1])]))
