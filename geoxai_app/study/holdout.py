"""A test split that keeps the target's distribution."""

import numpy as np


def stratified_test(observed: np.ndarray, places: np.ndarray, share: float, seed: int) -> np.ndarray:
    """True for the rows held out: one place from each run of neighbouring values. The extremes stay in training."""
    _, place_of_row = np.unique(places, return_inverse=True)
    means, rng = np.bincount(place_of_row, observed) / np.bincount(place_of_row), np.random.default_rng(seed)
    ranked = np.lexsort((rng.random(len(means)), means))[1:-1]
    if not len(ranked):
        return np.zeros(len(observed), bool)
    edges = np.linspace(0, len(ranked), np.clip(round(share * len(means)), 1, len(ranked)) + 1).astype(int)
    return np.isin(place_of_row, ranked[rng.integers(edges[:-1], edges[1:])])
