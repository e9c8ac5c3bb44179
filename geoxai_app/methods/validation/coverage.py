"""Which rows matter to which: the least used training rows, and the candidates that would help most."""

import numpy as np

from geoxai_app.methods.neighbours import nearest

CANDIDATES_PER_SITE = 50


def proximity(neighbours: np.ndarray, n_training: int) -> np.ndarray:
    """Each training row's points: the most for being a row's first neighbour, 1 for its last. -1 is no row."""
    points = np.broadcast_to(np.arange(neighbours.shape[1], 0, -1), neighbours.shape)
    return np.bincount(neighbours[neighbours >= 0], points[neighbours >= 0], n_training)


def lowest(points: np.ndarray, share: float, seed: int) -> np.ndarray:
    """True for the `share` of rows with the fewest points. Chance breaks ties, not the table's order."""
    order = np.lexsort((np.random.default_rng(seed).random(len(points)), points))
    return np.argsort(order) < round(share * len(points))


def best_additions(
    needy: np.ndarray, gaps: np.ndarray, candidates: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Candidates in the order that most shortens the `gaps` from needy rows to their nearest training row.

    Each is chosen given those before it. Returns them, the gap that each closes, and the rows it helps.
    """
    picks: list[tuple[int, float, int]] = []
    if len(needy):
        count = min(CANDIDATES_PER_SITE, len(candidates))
        near, distances = nearest(candidates, needy, count)
        for _ in range(most):
            closed = np.maximum(gaps[:, None] - distances, 0)
            gains = np.bincount(near.ravel(), closed.ravel())
            best = int(gains.argmax())
            if gains[best] <= 1e-9:
                break
            by_best = (closed * (near == best)).sum(axis=1)
            picks.append((best, gains[best], int(np.count_nonzero(by_best))))
            gaps = gaps - by_best
    chosen, gains, helped = np.array(picks).reshape(-1, 3).T
    return chosen.astype(int), gains, helped.astype(int)
