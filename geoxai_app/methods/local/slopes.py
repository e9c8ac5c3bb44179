"""How steeply a predictor's effect rises with its value, place by place (Li 2024)."""

import numpy as np
from scipy.sparse import csr_array

from geoxai_app.methods.local.kernels import bisquare
from geoxai_app.methods.neighbours import nearest
from geoxai_app.sphere import unit_vectors

FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 30, 150  # places, however many rows each has
ROUNDING = 1e-12  # of a predictor's variance: a local one below it is the arithmetic's


def local_slopes(coordinates: np.ndarray, values: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Rows × predictors: a line through the rows nearby, weighted by distance. NaN where their values agree."""
    places, place_of_row = np.unique(coordinates, axis=0, return_inverse=True)
    points = unit_vectors(*places.T)
    count = min(int(np.clip(2 * np.sqrt(len(points)), FEWEST_NEIGHBOURS, MOST_NEIGHBOURS)), len(points))
    neighbours, chords = nearest(points, points, count)
    weights, slopes = bisquare(chords, chords[:, -1:] + 1e-12), np.full((len(points), values.shape[1]), np.nan)
    kernel = csr_array((weights.ravel(), neighbours.ravel(), np.arange(len(points) + 1) * count), (len(points),) * 2)
    for j in range(values.shape[1]):
        known = ~np.isnan(values[:, j])
        if not known.any() or not np.ptp(values[known, j]):
            continue
        x, y = values[known, j] - values[known, j].mean(), effects[known, j]
        sums = np.array([np.bincount(place_of_row[known], term, len(points)) for term in (x**0, x, y, x * x, x * y)])
        nearby = (kernel @ sums.T).T
        mean_x, mean_y, mean_xx, mean_xy = nearby[1:] / np.maximum(nearby[0], 1e-300)
        variance = mean_xx - mean_x**2
        varies = variance > ROUNDING * x.var()
        slopes[varies, j] = (mean_xy - mean_x * mean_y)[varies] / variance[varies]
    return slopes[place_of_row]
