"""Sobol indices, by the estimators of Saltelli et al. (2010) and Jansen (1999), as in SALib.

The design is two matrices, A and B, and for each predictor A with that predictor taken from B. For a forest the
last are never built.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numba import njit

from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.swapping import BLOCK, Swaps, empty_swaps, walk_swaps
from geoxai_app.methods.trees.walking import as_keys
from geoxai_app.threads import chunks, map_threads

Z_95 = 1.959964
Outputs = tuple[np.ndarray, np.ndarray, np.ndarray]  # at A, at B, and the change at A as each predictor comes from B


@dataclass(frozen=True)
class Indices:
    """Each is 2 × predictors: first order, then total."""

    values: np.ndarray
    margins: np.ndarray  # half the 95% interval

    @property
    def converged(self) -> bool:
        return bool((self.margins <= 0.05 + 0.1 * np.abs(self.values)).all())


def design(X: np.ndarray, owners: np.ndarray, is_category: np.ndarray, n: int, seed: int) -> np.ndarray:
    """A and B. A number is uniform over its range in X; a category takes each of its levels in X equally often."""
    from scipy.stats import qmc

    count = len(is_category)
    uniform = qmc.Sobol(2 * count, seed=seed).random(n).reshape(n, 2, count).transpose(1, 0, 2)
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    matrices = low + uniform[:, :, owners] * (high - low)
    for predictor in np.flatnonzero(is_category):
        block = X[:, owners == predictor]
        if len(levels := np.unique(block[~np.isnan(block).any(axis=1)], axis=0)):
            matrices[:, :, owners == predictor] = levels[(uniform[:, :, predictor] * len(levels)).astype(int)]
    return matrices


def forest_indices(
    forest: Forest,
    A: np.ndarray,
    B: np.ndarray,
    owners: np.ndarray,
    inverse_link: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Indices:
    packed, leaves_of_b = forest.packed, forest.leaves(B)

    def outputs(single: Forest) -> Outputs:
        at_a, changes = np.zeros(len(A)), np.zeros((len(A), int(owners.max()) + 1))
        trees = packed, forest.roots, single.value, np.array(owners, np.uint32)

        def add_changes(part: slice) -> None:
            keys = as_keys(np.vstack([A[part], B[part]]))
            rows = np.arange(0, keys.size, len(owners), dtype=np.uint32)
            shifts = np.full(len(owners), len(keys) // 2, np.uint32)
            _add_changes(*trees, keys.ravel(), rows, shifts, empty_swaps(changes.shape[1]), at_a[part], changes[part])

        map_threads(add_changes, chunks(len(A), BLOCK))
        at_a, at_b, changes = at_a / forest.n_trees, single.average(leaves_of_b), changes / forest.n_trees
        if inverse_link is None:
            return at_a, at_b, changes
        changes = inverse_link(at_a[:, None] + changes) - inverse_link(at_a)[:, None]
        return inverse_link(at_a), inverse_link(at_b), changes

    return _estimate(map(outputs, forest.by_output()))


def function_indices(predict: Callable[[np.ndarray], np.ndarray], A: np.ndarray, B: np.ndarray) -> Indices:
    def by_output(rows: np.ndarray) -> np.ndarray:
        return predict(rows).reshape(len(rows), -1).T

    at_a, columns = by_output(A), np.arange(A.shape[1])
    changes = [by_output(np.where(columns == column, B, A)) - at_a for column in columns]
    return _estimate(zip(at_a, by_output(B), np.dstack(changes), strict=True))


def _estimate(outputs: Iterable[Outputs]) -> Indices:
    """Each index is a ratio of two means, so the delta method gives its interval without resampling.

    The variances of several classes' probabilities are added up (Gamboa et al. 2014).
    """
    squares, terms = np.zeros((1, 1)), np.zeros((2, 1, 1))
    for at_a, at_b, changes in outputs:
        mean = (at_a.mean() + at_b.mean()) / 2
        squares = squares + ((at_a - mean) ** 2 + (at_b - mean) ** 2)[:, None] / 2
        terms = terms + np.stack([(at_b - mean)[:, None] * changes, changes**2 / 2])
    variance = squares.mean() if terms.any() else 1.0
    values = terms.mean(axis=1) / variance
    terms -= values[:, None] * squares
    return Indices(values, Z_95 * terms.std(axis=1, ddof=1) / variance / np.sqrt(len(squares)))


@njit(nogil=True, cache=True)
def _add_changes(
    packed: np.ndarray,
    roots: np.ndarray,
    value: np.ndarray,
    owner: np.ndarray,
    A_then_B: np.ndarray,
    rows: np.ndarray,
    shifts: np.ndarray,
    swaps: Swaps,
    at_a: np.ndarray,
    changes: np.ndarray,
) -> None:
    count = len(changes)
    for tree in range(len(roots) - 1):
        for swap in range(walk_swaps(packed, roots[tree], owner, A_then_B, rows, count, shifts, swaps)):
            k = swaps.place[swap]
            changes[k, swaps.turned.predictor[swap]] += value[swaps.turned.node[swap]] - value[swaps.own.node[k]]
        for k in range(count):
            at_a[k] += value[swaps.own.node[k]]
