"""R², RMSE and MAE."""

import numpy as np


def score(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float | None]:
    """R² is None where the observations do not vary."""
    errors = observed - predicted
    squared = float(np.mean(errors**2))
    return {
        "r2": 1 - squared / float(np.var(observed)) if np.ptp(observed) > 0 else None,
        "rmse": squared**0.5,
        "mae": float(np.mean(np.abs(errors))),
    }
