"""Least squares, as a baseline."""

import numpy as np

from geoxai_app.models.network import column_statistics


def predict_linear(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Fits to X and y, with gaps filled by X's medians, and predicts at `new`."""
    fill, centre, scale = column_statistics(X)
    fitted_on, asked = ((np.where(np.isnan(rows), fill, rows) - centre) / scale for rows in (X, new))
    return y.mean() + asked @ np.linalg.lstsq(fitted_on, y - y.mean(), rcond=1e-9)[0]
