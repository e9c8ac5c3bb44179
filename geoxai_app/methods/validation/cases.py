"""The nearest-neighbour cases of Stadtler et al. (2022), section 4.4."""

import numpy as np
import pandas as pd

from geoxai_app.threads import chunks

CASES = ("III-A", "III-B", "II-A", "II-B", "I-A", "I-B")


def neighbour_distances(space: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's distance to each of its neighbours, and the neighbours' mean distance to each other."""
    count = neighbours.shape[1]
    distances, spread = np.empty(neighbours.shape), np.empty(len(space))
    for part in chunks(len(space), 2048):
        offsets = space[neighbours[part]] - space[part, None]
        products = offsets @ offsets.transpose(0, 2, 1)
        squares = np.einsum("rkk->rk", products)
        between = np.sqrt(np.maximum(squares[:, :, None] + squares[:, None] - 2 * products, 0))
        distances[part], spread[part] = np.sqrt(squares), between.sum(axis=(1, 2)) / (count * (count - 1))
    return distances, spread


def classify(
    residuals: np.ndarray,
    neighbours: np.ndarray,
    distances: np.ndarray,
    spread: np.ndarray,
    *,
    tolerance: float,
    distance_factor: float,
) -> pd.DataFrame:
    """Each row's case with its evidence. A row with no residual has evidence, but its case is empty."""
    neighbour_residual = residuals[neighbours].mean(axis=1)
    distance = distances.mean(axis=1)
    far = distance > distance_factor * spread
    numeral = np.select(
        [np.abs(residuals) < tolerance, np.abs(neighbour_residual) >= tolerance], ["III", "I"], default="II"
    )
    case = np.where(np.isnan(residuals), "", np.strings.add(numeral, np.where(far, "-B", "-A")))
    return pd.DataFrame(
        {"case": case, "neighbour_residual": neighbour_residual, "distance": distance, "spread": spread, "far": far}
    )
