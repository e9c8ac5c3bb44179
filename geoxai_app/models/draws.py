"""Seeded random numbers inside kernels, and the bootstrap drawn from them."""

import numpy as np
from numba import njit


def tree_seeds(seed: int, n_trees: int) -> np.ndarray:
    """One stream per tree, drawn before any thread starts. Each row is a generator's state."""
    return np.random.SeedSequence(seed).generate_state(n_trees, np.uint64).reshape(-1, 1)


@njit(inline="always")
def uniform(state: np.ndarray) -> float:
    """The next SplitMix64 number in [0, 1)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def bootstrap(states: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Trees × rows: how often each row is drawn. Rows of one place are drawn, or left out, together."""
    distinct, place_of_row = np.unique(places, return_inverse=True)
    counts = np.zeros((len(states), len(distinct)), np.uint16)
    _draw(states, counts)
    return np.take(counts, place_of_row, axis=1)


@njit(nogil=True, cache=True)
def _draw(states: np.ndarray, counts: np.ndarray) -> None:
    n_trees, n_places = counts.shape
    for tree in range(n_trees):
        state = states[tree]
        for _ in range(n_places):
            counts[tree, int(uniform(state) * n_places)] += 1
