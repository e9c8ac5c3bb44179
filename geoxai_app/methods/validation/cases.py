"""The nearest-neighbour cases of Stadtler et al. (2022), section 4.4."""

import numpy as np

from geoxai_app.threads import chunks

CASE_NAMES = ("III-A", "III-B", "II-A", "II-B", "I-A", "I-B")


def neighbour_distances(
    space: np.ndarray, neighbours: np.ndarray, points: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's distance to each of its neighbours, and the neighbours' mean distance to each other.

    `neighbours` are rows of `space`, and so are the rows themselves unless their `points` are given.
    """
    count, points = neighbours.shape[1], space if points is None else points
    distances, spread = np.empty(neighbours.shape), np.empty(len(points))
    for part in chunks(len(points), 2048):
        offsets = space[neighbours[part]] - points[part, None]
        products = offsets @ offsets.transpose(0, 2, 1)
        squares = np.einsum("rkk->rk", products)
        between = np.sqrt(np.maximum(squares[:, :, None] + squares[:, None] - 2 * products, 0))
        distances[part], spread[part] = np.sqrt(squares), between.sum(axis=(1, 2)) / (count * (count - 1))
    return distances, spread


def classify(errors: np.ndarray, neighbour_errors: np.ndarray, far: np.ndarray, tolerance: float) -> np.ndarray:
    """Each row's case, from its error and its neighbours' mean one. It is empty where either is missing."""
    numeral = np.select([np.abs(errors) < tolerance, np.abs(neighbour_errors) >= tolerance], ["III", "I"], default="II")
    cases = np.strings.add(numeral, np.where(far, "-B", "-A"))
    return np.where(np.isnan(errors + neighbour_errors), "", cases)
