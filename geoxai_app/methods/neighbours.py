"""Which training rows resemble a row, in the predictor space that matters to a model."""

from collections.abc import Callable

import numpy as np

from geoxai_app.methods.scaling import Scaling
from geoxai_app.threads import chunks

ROWS_AT_ONCE = 50_000
SMALL_SEARCH = 200_000_000  # pairs × columns


def weighting(training: np.ndarray, owners: np.ndarray, importance: np.ndarray) -> Scaling:
    """Standardises predictors on the training rows, and multiplies them by their share of importance.

    A category's columns are scaled together to a total variance of 1, so a rare level is no outlier.
    """
    plain = Scaling.fit(training)
    variance = np.bincount(owners, weights=(plain.apply(training) * plain.scale).var(axis=0))
    share = importance / (importance.sum() or 1)
    scale = np.divide(np.sqrt(variance), share, out=np.full(len(share), np.inf), where=share * variance > 0)
    return Scaling(plain.fill, plain.centre, scale[owners])


def _search_among(training: np.ndarray, n_rows: int) -> Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]:
    """From rows and a count, to distances and positions. A small search is over before scikit-learn is imported."""
    if training.size * max(n_rows, len(training)) > SMALL_SEARCH:
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors().fit(training).kneighbors
    from scipy.spatial import KDTree

    tree = KDTree(training)
    return lambda rows, count: tree.query(rows, range(1, count + 1))


def nearest(
    training: np.ndarray, rows: np.ndarray, count: int, places: np.ndarray | None = None, own: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` nearest training rows and their distances, past those whose place is the row's `own`."""
    search = _search_among(training, len(rows))
    if places is None or own is None:
        return search(rows, count)[::-1]
    positions, distances = np.empty((len(rows), count), int), np.empty((len(rows), count))
    # A station's rows are each other's nearest. Where that makes much to skip, a search without them is quicker.
    sizes = [np.bincount(numbers + 1, minlength=max(places.max(), own.max(initial=0)) + 2) for numbers in (places, own)]
    crowded = np.flatnonzero((sizes[0] * sizes[1] > len(training)) & (sizes[0] + count <= len(training))) - 1

    def search_without(place: int) -> None:
        others, here = np.flatnonzero(places != place), np.flatnonzero(own == place)
        near, distances[here] = nearest(training[others], rows[here], count)
        positions[here] = others[near]

    def search_past(pending: np.ndarray) -> None:
        wanted = count + 1
        while len(pending):
            far, near = search(rows[pending], min(wanted, len(training)))
            barred = places[near] == own[pending, None]
            kept = np.argsort(barred, axis=1, kind="stable")[:, :count]
            positions[pending], distances[pending] = np.take_along_axis(near, kept, 1), np.take_along_axis(far, kept, 1)
            pending = pending[((~barred).sum(axis=1) < count) & (wanted < len(training))]
            wanted *= 4

    for place in crowded.tolist():
        search_without(place)
    rest = np.flatnonzero(~np.isin(own, crowded))
    for part in chunks(len(rest), ROWS_AT_ONCE):
        search_past(rest[part])
    return positions, distances


def nearest_elsewhere(training: np.ndarray, rows: np.ndarray, places: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Each row's distance to the nearest training row that is not at its `own` place."""
    if not len(rows):
        return np.empty(0)
    # Measured again, as the search's own arithmetic puts identical rows slightly apart.
    return np.linalg.norm(rows - training[nearest(training, rows, 1, places, own)[0][:, 0]], axis=1)


def fill_with_nearest(
    neighbours: np.ndarray, training: np.ndarray, rows: np.ndarray, places: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """`neighbours` with each -1 replaced by the nearest training row not yet listed."""
    filled = neighbours.copy()
    short = np.flatnonzero(neighbours[:, -1] < 0)
    if len(short):
        spares, _ = nearest(training, rows[short], neighbours.shape[1], places, own[short])
        for row, spare in zip(short, spares, strict=True):
            listed = neighbours[row][neighbours[row] >= 0]
            filled[row] = np.concatenate([listed, spare[~np.isin(spare, listed)]])[: neighbours.shape[1]]
    return filled
