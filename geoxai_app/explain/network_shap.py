"""Interventional SHAP values of the network: exact for few predictors, sampled for many.

A coalition takes some predictors from the row and the rest from a background row. The same coalitions
serve every row, so a layer is one matrix product, and the values are a fixed combination of the outputs.
"""

from math import comb

import numpy as np
from threadpoolctl import threadpool_limits

from geoxai_app.models.network import Network
from geoxai_app.threads import Report, chunks, ignore, map_threads

EXACT_UP_TO = 6  # predictors
ROWS_PER_TASK = 256
COALITIONS_PER_STEP = 64  # with ROWS_PER_TASK, keeps a step's activations in the CPU's cache


def representative_rows(predicted: np.ndarray, count: int) -> np.ndarray:
    """Rows at evenly spaced ranks of the prediction, so that their mean prediction is nearly everyone's."""
    count = min(count, len(predicted))
    return np.argsort(predicted, kind="stable")[((np.arange(count) + 0.5) * len(predicted) / count).astype(int)]


def network_shap(
    network: Network,
    X: np.ndarray,
    background: np.ndarray,
    *,
    owners: np.ndarray | None = None,
    orders: int = 200,
    seed: int = 0,
    report: Report = ignore,
) -> tuple[np.ndarray, float]:
    """Contributions (rows × predictors) and the base value, which add up to the prediction.

    About `orders` random orders of the predictors are walked both ways, each against one background row.
    With few predictors every coalition is listed instead.
    """
    owners = np.arange(X.shape[1]) if owners is None else owners
    n_predictors = int(owners.max()) + 1
    if n_predictors <= EXACT_UP_TO:
        known, source, credit, ends = _all_coalitions(n_predictors, len(background))
    else:
        repeats = -(-orders // len(background))
        known, source, credit, ends = _sampled_coalitions(n_predictors, len(background), repeats, seed)
    known = known[:, owners]
    filler = (network.scaling.apply(background)[source] * ~known) @ network.weights[0] + network.biases[0]
    weights = [layer.T.astype(np.float32) for layer in network.weights]
    biases = [layer[:, None].astype(np.float32) for layer in network.biases]
    offsets = filler[:, :, None].astype(np.float32)
    inputs = network.scaling.apply(X)

    def explain(part: slice) -> np.ndarray:
        rows = inputs[part].T.astype(np.float32)
        sums = np.zeros((n_predictors, rows.shape[1]))
        for step in chunks(len(known), COALITIONS_PER_STEP):
            first = (known[step, None, :] * weights[0]).reshape(-1, len(rows))
            signal = (first @ rows).reshape(-1, len(weights[0]), rows.shape[1])
            signal += offsets[step]
            for layer, bias in zip(weights[1:], biases[1:], strict=True):
                signal = layer @ np.tanh(signal, out=signal)
                signal += bias
            sums += credit[step].T @ signal[:, 0]
        return sums.T

    with threadpool_limits(1, "blas"):
        inner = np.vstack(map_threads(explain, chunks(len(X), ROWS_PER_TASK), report))
    # Each inner coalition's credit sums to zero, so float32 rounding there cannot break additivity.
    empty = network.activations(background)[-1][:, 0] @ ends[0]
    full = network.activations(X)[-1] * ends[1].sum(axis=0)
    return (inner + full - empty) * network.target[1], float(network.predict(background).mean())


Design = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Each inner coalition's known predictors, background row and credit to each predictor; then, per
background row and predictor, the weights of the empty and of the full coalition."""


def _all_coalitions(n_predictors: int, n_background: int) -> Design:
    known = (np.arange(1, 2**n_predictors - 1)[:, None] >> np.arange(n_predictors)) % 2 == 1
    size = known.sum(axis=1, keepdims=True)
    shapley = np.array([1 / (n_predictors * comb(n_predictors - 1, k)) for k in range(n_predictors)])
    credit = np.where(known, shapley[size - 1], -shapley[size]) / n_background
    source = np.repeat(np.arange(n_background), len(known))
    ends = np.full((2, n_background, n_predictors), 1 / (n_predictors * n_background))
    return np.tile(known, (n_background, 1)), source, np.tile(credit, (n_background, 1)), ends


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
    return known.reshape(-1, n_predictors), source, credit.reshape(-1, n_predictors), ends
