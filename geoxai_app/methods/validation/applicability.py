"""The dissimilarity index and area of applicability of Meyer and Pebesma (2021)."""

import numpy as np

from geoxai_app.methods.validation.folds import splits

SAMPLE = 2000  # sites whose pairwise distances stand for all


def mean_distance(training: np.ndarray, seed: int) -> float:
    """The mean distance between training rows: the unit of the dissimilarity index."""
    from scipy.spatial.distance import pdist

    sample = np.random.default_rng(seed).permutation(len(training))[:SAMPLE]
    return float(pdist(training[sample]).mean()) or 1.0


def distance_across_folds(points: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each row's distance to the nearest row of another fold."""
    from sklearn.neighbors import NearestNeighbors

    closest = np.empty(len(points), int)
    for fit, held in splits(folds):
        closest[held] = fit[NearestNeighbors(n_neighbors=1).fit(points[fit]).kneighbors(points[held])[1][:, 0]]
    # Measured again, as the search's own arithmetic puts identical rows slightly apart.
    return np.linalg.norm(points - points[closest], axis=1)


def threshold(held_out_index: np.ndarray) -> float:
    """The largest cross-validated index that is no outlier: a box plot's upper whisker.

    Exact copies are left out. With counts or classes as predictors they would pull the whisker to zero.
    """
    index = held_out_index[held_out_index > 0]
    if not len(index):
        return 0.0
    lower, upper = np.quantile(index, [0.25, 0.75])
    return float(index[index <= upper + 1.5 * (upper - lower)].max())
