"""The coalitions whose values, in a fixed combination, give interventional SHAP values.

A coalition takes some predictors from the row and the rest from a background row.
"""

from math import comb
from typing import NamedTuple

import numpy as np

EXACT_UP_TO = 6  # predictors


class Design(NamedTuple):
    known: np.ndarray  # coalitions × predictors, without the empty and the full one
    source: np.ndarray  # each one's background row
    credit: np.ndarray  # each one's weight for each predictor; a row sums to zero
    ends: np.ndarray  # the weights of the empty and of the full coalition, per background row and predictor

    def values(self, inner: np.ndarray, background: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """`inner` is the coalitions' outputs times `credit`. Rounding there cannot break additivity."""
        return inner + predicted[:, None] * self.ends[1].sum(axis=0) - background @ self.ends[0]


def design(n_predictors: int, n_background: int, orders: int, seed: int) -> Design:
    """Every coalition of few predictors. Of many, about `orders` random orders, each walked both ways."""
    if n_predictors <= EXACT_UP_TO:
        return _all_coalitions(n_predictors, n_background)
    return _sampled_coalitions(n_predictors, n_background, -(-orders // n_background), seed)


def _all_coalitions(n_predictors: int, n_background: int) -> Design:
    known = (np.arange(1, 2**n_predictors - 1)[:, None] >> np.arange(n_predictors)) % 2 == 1
    size = known.sum(axis=1, keepdims=True)
    shapley = np.array([1 / (n_predictors * comb(n_predictors - 1, k)) for k in range(n_predictors)])
    credit = np.where(known, shapley[size - 1], -shapley[size]) / n_background
    source = np.repeat(np.arange(n_background), len(known))
    ends = np.full((2, n_background, n_predictors), 1 / (n_predictors * n_background))
    return Design(np.tile(known, (n_background, 1)), source, np.tile(credit, (n_background, 1)), ends)


def _sampled_coalitions(n_predictors: int, n_background: int, repeats: int, seed: int) -> Design:
    forward = np.random.default_rng(seed).random((n_background * repeats, n_predictors)).argsort(axis=1)
    position = np.vstack([forward, n_predictors - 1 - forward])  # of each predictor in each walk
    walk_source = np.arange(len(position)) % n_background
    size = np.arange(1, n_predictors)[:, None]
    known = position[:, None, :] < size
    credit = (1.0 * (position[:, None, :] == size - 1) - (position[:, None, :] == size)) / len(position)
    ends = np.zeros((2, n_background, n_predictors))
    np.add.at(ends[0], walk_source, (position == 0) / len(position))
    np.add.at(ends[1], walk_source, (position == n_predictors - 1) / len(position))
    source = np.repeat(walk_source, n_predictors - 1)
    return Design(known.reshape(-1, n_predictors), source, credit.reshape(-1, n_predictors), ends)
