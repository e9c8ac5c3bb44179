"""Interventional SHAP values of the network: exact for few predictors, sampled for many.

The same coalitions serve every row, so a layer is one matrix product.
"""

from contextlib import nullcontext

import numpy as np

from geoxai_app.methods.network import Network
from geoxai_app.methods.shap.coalitions import design
from geoxai_app.threads import OnProgress, chunks, ignore, map_threads, one_blas_thread

ROWS_PER_TASK = 256
COALITIONS_PER_STEP = 64  # with ROWS_PER_TASK, keeps a step's activations in the CPU's cache


def representative_rows(predicted: np.ndarray, count: int) -> np.ndarray:
    """Rows at evenly spaced ranks of the prediction, so that their mean prediction is nearly everyone's."""
    count = min(count, len(predicted))
    if predicted.ndim > 1:  # by likeliest class, and then by its probability
        predicted = predicted.argmax(axis=1) + predicted.max(axis=1)
    return np.argsort(predicted, kind="stable")[((np.arange(count) + 0.5) * len(predicted) / count).astype(int)]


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
    known, source, credit = coalitions.known[:, owners], coalitions.source, coalitions.credit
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
            sums += credit[step].T @ network.output(signal)
        return sums.T

    parts = chunks(len(X), ROWS_PER_TASK)
    with one_blas_thread() if len(parts) > 1 else nullcontext():
        inner = np.vstack(map_threads(explain, parts, on_progress)) * network.target[1]
    baseline = network.predict(background)
    return coalitions.values(inner, baseline, network.predict(X)), float(baseline.mean())
