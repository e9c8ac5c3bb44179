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


def nearest(
    training: np.ndarray, rows: np.ndarray, own: np.ndarray | None, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` nearest training rows and their distances. `own` (or -1) is never among them."""
    from sklearn.neighbors import NearestNeighbors

    distances, found = NearestNeighbors(n_neighbors=count + (own is not None)).fit(training).kneighbors(rows)
    if own is None:
        return found, distances
    others = np.argsort(found == own[:, None], axis=1, kind="stable")[:, :count]
    return np.take_along_axis(found, others, axis=1), np.take_along_axis(distances, others, axis=1)


def nearest_elsewhere(space: np.ndarray, training: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each row's distance to the nearest training row. A training row looks past the rows of its own place."""
    barred = np.full(len(space), -1)
    barred[training] = places[training]
    closest, pending, count = np.empty(len(space), int), np.arange(len(space)), 2
    while len(pending):
        found = training[nearest(space[training], space[pending], None, min(count, len(training)))[0]]
        elsewhere = places[found] != barred[pending, None]
        closest[pending] = found[np.arange(len(found)), elsewhere.argmax(axis=1)]
        pending, count = pending[~elsewhere.any(axis=1)], 4 * count
    return np.linalg.norm(space - space[closest], axis=1)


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
