"""Which training rows resemble a row, in the predictor space that matters to a model."""

import numpy as np

from geoxai_app.models.network import column_statistics


def weighted_space(X: np.ndarray, training: np.ndarray, owners: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """Predictors standardised on the training rows, times their share of importance.

    A category's columns are scaled together to a total variance of 1, so a rare level is no outlier.
    """
    fill, centre, _ = column_statistics(X[training])
    centred = np.where(np.isnan(X), fill, X) - centre
    variance = np.bincount(owners, weights=centred[training].var(axis=0))
    share = importance / (importance.sum() or 1)
    return centred * (share / np.sqrt(np.where(variance > 0, variance, 1)))[owners]


def nearest(training: np.ndarray, rows: np.ndarray, own: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` nearest training rows and their distances. `own` (or -1) is never among them."""
    from sklearn.neighbors import NearestNeighbors

    distances, found = NearestNeighbors(n_neighbors=count + 1).fit(training).kneighbors(rows)
    others = np.argsort(found == own[:, None], axis=1, kind="stable")[:, :count]
    return np.take_along_axis(found, others, axis=1), np.take_along_axis(distances, others, axis=1)


def fill_with_nearest(found: np.ndarray, training: np.ndarray, rows: np.ndarray, own: np.ndarray) -> np.ndarray:
    """`found` with each -1 replaced by the nearest training row not yet listed."""
    filled = found.copy()
    short = np.flatnonzero(found[:, -1] < 0)
    if len(short):
        spares, _ = nearest(training, rows[short], own[short], found.shape[1])
        for row, spare in zip(short, spares, strict=True):
            listed = found[row][found[row] >= 0]
            filled[row] = np.concatenate([listed, spare[~np.isin(spare, listed)]])[: found.shape[1]]
    return filled
