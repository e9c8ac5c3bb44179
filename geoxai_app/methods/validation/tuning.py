"""Choosing the network's penalty on rows that it was not fitted to."""

from functools import partial

import numpy as np

from geoxai_app.methods.classes import perfect_prediction
from geoxai_app.methods.network import fit_network
from geoxai_app.methods.validation.folds import Split, group_folds, splits
from geoxai_app.threads import OnProgress, ignore, map_threads

PENALTIES = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1)
ENOUGH_HELD_OUT = 250
CLEARLY_WORSE = 1.02


def inner_splits(places: np.ndarray, seed: int) -> list[Split]:
    """As many of four folds as it takes to hold out enough rows."""
    return splits(group_folds(places, 4, seed))[: -(-4 * ENOUGH_HELD_OUT // len(places))]


def choose_penalty(
    X: np.ndarray,
    y: np.ndarray,
    trials: list[Split],
    *,
    hidden: list[int],
    seed: int,
    n_classes: int = 0,
    on_progress: OnProgress = ignore,
) -> float:
    """Weakens the penalty until the held-out error clearly rises, and returns the best one met."""
    errors: dict[float, float] = {}
    perfect = perfect_prediction(y, n_classes)

    def squared_error(penalty: float, trial: Split) -> float:
        fit, held = trial
        network = fit_network(X[fit], y[fit], hidden=hidden, penalty=penalty, seed=seed, n_classes=n_classes)
        return float(np.sum((perfect[held] - network.predict(X[held])) ** 2))

    for penalty in PENALTIES:
        errors[penalty] = sum(map_threads(partial(squared_error, penalty), trials))
        on_progress(len(errors) / (len(PENALTIES) + 1))
        if errors[penalty] > CLEARLY_WORSE * min(errors.values()):
            break
    return min(errors, key=errors.__getitem__)
