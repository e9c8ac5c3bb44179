"""Scores of predictions against observations."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

Scores = dict[str, float | None]


def score(observed: np.ndarray, predicted: np.ndarray) -> Scores:
    """R² is None where the observations do not vary. Several columns are scored together."""
    errors = observed - predicted
    squared = float(np.mean(errors**2))
    return {
        "r2": 1 - squared / float(np.var(observed, axis=0).mean()) if np.ptp(observed, axis=0).any() else None,
        "rmse": squared**0.5,
        "mae": float(np.mean(np.abs(errors))),
    }


def five_scores(observed: np.ndarray, predicted: np.ndarray) -> Scores:
    """With the mean squared error, and the RMSE as a share of the observations' range."""
    scores = score(observed, predicted)
    rmse = scores["rmse"] or 0.0
    return scores | {"mse": rmse**2, "nrmse": rmse / float(np.ptp(observed)) if np.ptp(observed) > 0 else None}


def mean_scores(runs: Iterable[Scores]) -> dict[str, Any]:
    """Each score's mean over runs, and under "sd" its standard deviation, which a single run lacks."""
    scores = pd.DataFrame(runs, dtype=float)
    return scores.mean().to_dict() | {"sd": scores.std().to_dict()}


def correlation(observed: np.ndarray, predicted: np.ndarray) -> float:
    """Pearson's r; 0 where either does not vary."""
    return float(np.corrcoef(observed, predicted)[0, 1]) if np.ptp(observed) * np.ptp(predicted) > 0 else 0.0
