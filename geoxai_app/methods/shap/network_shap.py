"""Interventional SHAP values of the network: exact for few predictors, sampled for many.

The same coalitions serve every row, so a layer is one matrix product. Along an order of the predictors, successive
coalitions differ in few inputs, so the first layer sums the others once for a batch of them.
"""

from contextlib import nullcontext
from math import ceil
from typing import NamedTuple

import numpy as np

from geoxai_app.methods.network import Network
from geoxai_app.methods.shap.coalitions import design
from geoxai_app.threads import OnProgress, chunks, ignore, map_threads, one_blas_thread

ROWS_PER_TASK = 256
CELLS_PER_BATCH = 16_384  # coalitions × rows, whose activations fit the processor's cache
MOST_VARYING = 40  # predictors in a batch, if there are more in all


def representative_rows(predicted: np.ndarray, count: int) -> np.ndarray:
    """Rows at evenly spaced ranks of the prediction, so that their mean prediction is nearly everyone's."""
    count = min(count, len(predicted))
    if predicted.ndim > 1:  # by likeliest class, and then by its probability
        predicted = predicted.argmax(axis=1) + predicted.max(axis=1)
    return np.argsort(predicted, kind="stable")[((np.arange(count) + 0.5) * len(predicted) / count).astype(int)]


class Batch(NamedTuple):
    """Some coalitions, as the first layer takes them. The inputs end with a 1, for the biases and the background."""

    varying: np.ndarray  # the inputs that only some of them take from the row, and that last one
    weights: np.ndarray  # (coalitions × nodes) × those inputs
    steady: np.ndarray | None  # nodes × inputs, for those that all take from the row
    credited: np.ndarray  # the predictors that they bear on
    credit: np.ndarray  # those × coalitions

    @classmethod
    def of(cls, known: np.ndarray, credit: np.ndarray, background: np.ndarray, network: Network) -> "Batch":
        """`known` says which inputs each takes from the row. `background` is scaled, and has a row for each."""
        weights, by_all = network.weights[0].T, known.all(axis=0)
        varying, credited = np.flatnonzero(known.any(axis=0) & ~by_all), np.flatnonzero(credit.any(axis=0))
        own = np.empty((len(known), len(weights), len(varying) + 1), np.float32)
        own[..., :-1] = known[:, None, varying] * weights[:, varying].astype(np.float32)
        own[..., -1] = (background * ~known) @ weights.T + network.biases[0]
        steady = (weights * by_all).astype(np.float32) if by_all.any() else None
        return cls(np.append(varying, -1), own.reshape(-1, len(varying) + 1), steady, credited, credit[:, credited].T)


def _batches(n_coalitions: int, n_predictors: int, n_rows: int) -> list[slice]:
    """Of many predictors, no batch spans two orders."""
    if n_predictors <= MOST_VARYING:
        return chunks(n_coalitions, CELLS_PER_BATCH // min(n_rows, ROWS_PER_TASK))
    per_order = n_predictors - 1
    parts = chunks(per_order, ceil(per_order / ceil(per_order / MOST_VARYING)))
    return [
        slice(first + part.start, first + part.stop) for first in range(0, n_coalitions, per_order) for part in parts
    ]


def network_shap(
    network: Network,
    X: np.ndarray,
    background: np.ndarray,
    *,
    owners: np.ndarray | None = None,
    orders: int = 200,
    seed: int = 0,
    on_progress: OnProgress = ignore,
) -> tuple[np.ndarray, float]:
    """Contributions (rows × predictors) and the base value, which add up to the prediction."""
    owners = np.arange(X.shape[1]) if owners is None else owners
    n_predictors = int(owners.max()) + 1
    coalitions = design(n_predictors, len(background), orders, seed)
    scaled, inputs = network.scaling.apply(background), network.scaling.apply(X)
    batches = [
        Batch.of(coalitions.known[some][:, owners], coalitions.credit[some], scaled[coalitions.source[some]], network)
        for some in _batches(len(coalitions.known), n_predictors, len(X))
    ]
    weights = [layer.T.astype(np.float32) for layer in network.weights]
    biases = [layer[:, None].astype(np.float32) for layer in network.biases]

    def explain(part: slice) -> np.ndarray:
        rows = np.vstack([inputs[part].T, np.ones(part.stop - part.start)]).astype(np.float32, order="C")
        sums = np.zeros((n_predictors, rows.shape[1]))
        for batch in batches:
            signal = (batch.weights @ rows[batch.varying]).reshape(-1, len(weights[0]), rows.shape[1])
            if batch.steady is not None:
                signal += batch.steady @ rows[:-1]
            for layer, bias in zip(weights[1:], biases[1:], strict=True):
                signal = layer @ np.tanh(signal, out=signal)
                signal += bias
            sums[batch.credited] += batch.credit @ network.output(signal)
        return sums.T

    parts = chunks(len(X), ROWS_PER_TASK)
    with one_blas_thread() if len(parts) > 1 else nullcontext():
        inner = np.vstack(map_threads(explain, parts, on_progress)) * network.target[1]
    baseline = network.predict(background)
    return coalitions.values(inner, baseline, network.predict(X)), float(baseline.mean())
