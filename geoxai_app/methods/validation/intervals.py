"""Normalised conformal prediction: intervals whose width follows a small model of the held-out error."""

from dataclasses import dataclass, replace

import numpy as np

from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.grower import grow_forest

TREES = 200
NODE_SIZE = 30
POWERS = (0.0, 0.5, 1.0, 1.5)  # how closely widths follow the model; 0 is one width everywhere


def claimable_level(level: float, n_places: int) -> float:
    """The largest of n errors exceeds a new one with chance n / (n + 1), and no interval can promise more."""
    return min(level, np.floor(100 * n_places / (n_places + 1)) / 100)


def conformal_quantile(scores: np.ndarray, level: float) -> float:
    rank = int(np.ceil(level * (len(scores) + 1) - 1e-9))
    return float(np.sort(scores)[min(rank, len(scores)) - 1])


@dataclass(frozen=True)
class ErrorModel:
    """A forest of the absolute error's square root, which one large error cannot lead astray."""

    forest: Forest
    power: float
    floor: float

    def scale_of(self, root: np.ndarray) -> np.ndarray:
        return (root**2 + self.floor) ** self.power

    def scale(self, features: np.ndarray) -> np.ndarray:
        return self.scale_of(self.forest.predict(features))


def _interval_score(errors: np.ndarray, scales: np.ndarray, level: float) -> float:
    """Gneiting and Raftery's (2007): lower for intervals that are narrow and still cover."""
    widths = scales * conformal_quantile(errors / scales, level)
    return float(np.mean(widths + np.maximum(errors - widths, 0) / (1 - level)))


def fit_error_model(
    features: np.ndarray, errors: np.ndarray, groups: np.ndarray, calibrating: slice, level: float, seed: int
) -> tuple[ErrorModel, np.ndarray]:
    """The model, and each row's scale by trees that did not see its group. `calibrating` rows choose the power."""
    forest = grow_forest(features, np.sqrt(errors), n_trees=TREES, min_node_size=NODE_SIZE, places=groups, seed=seed)
    roots = forest.average(forest.leaves(features), forest.in_bag.T == 0)
    floor = max(0.1 * float(np.median(errors)), 1e-12)
    models = [ErrorModel(replace(forest, in_bag=forest.in_bag[:, :0]), power, floor) for power in POWERS]
    best = min(
        models, key=lambda model: _interval_score(errors[calibrating], model.scale_of(roots[calibrating]), level)
    )
    return best, best.scale_of(roots)
