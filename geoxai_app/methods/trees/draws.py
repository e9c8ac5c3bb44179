"""Seeded random numbers inside kernels, and the bootstrap drawn from them."""

from functools import lru_cache

import numpy as np
from numba import njit

GUIDES_PER_PLACE, MANY_GUIDES = 8, 100_000  # beyond, they take longer to make than they save
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def tree_seeds(seed: int, n_trees: int, forests: np.ndarray) -> np.ndarray:
    """Forests × trees: each tree's seed, fixed before any thread starts. `forests` numbers the forests."""
    return _per_tree(seed, n_trees) + forests.astype(np.uint64)[:, None] * np.uint64(0xD1342543DE82EF95)


@lru_cache(maxsize=64)
def _per_tree(seed: int, n_trees: int) -> np.ndarray:
    return np.random.SeedSequence(seed).generate_state(n_trees, np.uint64)


@njit(inline="always")
def advance(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """SplitMix64: the next state, and 64 random bits."""
    state += GOLDEN_GAMMA
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))


@njit(inline="always")
def skip(state: np.uint64, draws: int) -> np.uint64:
    return state + np.uint64(draws) * GOLDEN_GAMMA


@njit(inline="always")
def below(bits: np.uint64, count: int) -> np.int64:
    return np.int64(((bits >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


def bootstrap(seeds: np.ndarray, weights: np.ndarray, draws: np.ndarray, place_of_row: np.ndarray) -> np.ndarray:
    """Forests × trees × rows: how often each row is drawn. Rows of one place are drawn, or left out, together.

    Each forest draws `draws` places, with chances in proportion to `weights` (forests × places).
    """
    cumulative = np.cumsum(weights, axis=1, dtype=float)
    counts = np.empty((*seeds.shape, place_of_row.shape[1]), np.uint32)
    _draw(seeds, cumulative / cumulative[:, -1:], draws, place_of_row.astype(np.uint32), counts)
    return counts


@njit(nogil=True, cache=True)
def _draw(
    seeds: np.ndarray, cumulative: np.ndarray, draws: np.ndarray, place_of_row: np.ndarray, counts: np.ndarray
) -> None:
    n_places = cumulative.shape[1]
    n_guides = min(GUIDES_PER_PLACE * n_places, max(n_places, MANY_GUIDES))
    guide = np.empty(n_guides, np.uint32)  # where to start looking for a number, which saves a search
    drawn = np.empty(n_places, np.uint32)
    for forest in range(len(seeds)):
        place = np.uint64(0)
        for k in range(n_guides):
            while cumulative[forest, place] <= k / n_guides:
                place += np.uint64(1)
            guide[k] = place
        for tree in range(seeds.shape[1]):
            state = ~seeds[forest, tree]  # another stream than the one that grows the tree
            for k in range(len(drawn)):
                drawn[k] = 0
            for _ in range(draws[forest]):
                state, bits = advance(state)
                number = np.int64(bits >> np.uint64(32)) * 2.0**-32
                place = np.uint64(guide[np.uint64(below(bits, n_guides))])
                while cumulative[forest, place] <= number:
                    place += np.uint64(1)
                drawn[place] += 1
            for row in range(counts.shape[2]):
                counts[forest, tree, row] = drawn[place_of_row[forest, row]]
