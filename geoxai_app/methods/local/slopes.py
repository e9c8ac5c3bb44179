"""How steeply a predictor's effect rises with its value, place by place (Li 2024)."""

import numpy as np

from geoxai_app.methods.local.kernels import bisquare
from geoxai_app.methods.neighbours import nearest
from geoxai_app.sphere import unit_vectors

FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 30, 150
ROUNDING = 1e-24  # of the mean square: a variance below it is the arithmetic's


def local_slopes(coordinates: np.ndarray, values: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Rows × predictors: a line through each row's neighbours, weighted by distance. NaN where they agree."""
    points = unit_vectors(*coordinates.T)
    count = min(int(np.clip(2 * np.sqrt(len(points)), FEWEST_NEIGHBOURS, MOST_NEIGHBOURS)), len(points))
    neighbours, chords = nearest(points, points, count)
    kernel, slopes = bisquare(chords, chords[:, -1:] + 1e-12), np.full(values.shape, np.nan)
    for j in np.flatnonzero(~np.isnan(values).all(axis=0)):
        x = values[neighbours, j]
        weights = np.where(np.isnan(x), 0, kernel)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        x = np.nan_to_num(x) - (weights * np.nan_to_num(x)).sum(axis=1, keepdims=True)
        variance = (weights * x**2).sum(axis=1)
        varies = variance > ROUNDING * np.nanmean(values[:, j] ** 2)
        slopes[varies, j] = (weights * x * effects[neighbours, j]).sum(axis=1)[varies] / variance[varies]
    return slopes
