"""The coalitions whose values, in a fixed combination, give interventional SHAP values.

A coalition takes some predictors from the row and the rest from a background row.
"""

from collections.abc import Callable, Iterator
from math import comb
from typing import Any, NamedTuple

import numpy as np

from geoxai_app.threads import chunks

EXACT_UP_TO = 6  # predictors
ROWS_PER_PREDICTION = 100_000
CELLS_PER_PREDICTION = 10_000_000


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


def coalition_shap(
    predict: Callable[[Any], np.ndarray], X: Any, background: Any, owners: np.ndarray, orders: int, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Contributions (rows × players) and base values of any function. `owners` gives each column's player."""
    coalitions = design(int(owners.max()) + 1, len(background), orders, seed)
    inner, baseline = np.zeros((len(X), int(owners.max()) + 1)), predict(background)
    for part, outputs in coalition_outputs(predict, X, background, coalitions.known[:, owners], coalitions.source):
        inner[part] = outputs @ coalitions.credit
    return coalitions.values(inner, baseline, predict(X)), np.full(len(X), baseline.mean())


def coalition_outputs(
    predict: Callable[[Any], np.ndarray], X: Any, background: Any, known: np.ndarray, source: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Some rows at a time, rows × coalitions: the prediction with the `known` columns from the row, and the rest
    from the `source` row of the background. Both tables are arrays, or both DataFrames.
    """
    import pandas as pd

    if not len(source):
        return
    most = min(ROWS_PER_PREDICTION, CELLS_PER_PREDICTION // X.shape[1])
    pool = pd.concat([background, X]) if isinstance(X, pd.DataFrame) else None

    def mixed(rows: slice, some: slice) -> Any:
        if pool is None:
            return np.where(known[some], X[rows, None], background[source[some]]).reshape(-1, X.shape[1])
        own = np.arange(rows.start, rows.stop)[:, None] + len(background)
        donors = (np.where(column, own, source[some]).ravel() for column in known[some].T)
        return pd.DataFrame({name: pool[name].array.take(taken) for name, taken in zip(pool, donors, strict=True)})

    for rows in chunks(len(X), max(1, most // len(source))):
        outputs = [predict(mixed(rows, some)).reshape(rows.stop - rows.start, -1) for some in chunks(len(source), most)]
        yield rows, np.hstack(outputs)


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
