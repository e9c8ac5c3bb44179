"""A small tanh network, held in plain arrays."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.methods.network_training import train_layers
from geoxai_app.methods.scaling import Scaling

UNSEEN_BIAS = -30.0  # of a class that no training row has


@dataclass(frozen=True)
class Network:
    scaling: Scaling
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    target: np.ndarray  # the target's training mean and standard deviation
    n_classes: int = 0  # two share one logistic output node, and more have a softmax node each
    outcome: int | None = None  # of more than two classes, the only one to predict

    def activations(self, X: np.ndarray) -> list[np.ndarray]:
        """One rows × nodes array a layer, from the standardised inputs to the standardised output."""
        layers = [self.scaling.apply(X)]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            signal = layers[-1] @ weights + biases
            layers.append(np.tanh(signal) if len(layers) < len(self.weights) else signal)
        return layers

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.target[0] + self.target[1] * self.output(self.activations(X)[-1])

    def output(self, signal: np.ndarray) -> np.ndarray:
        """From the last layer, whose nodes are the second axis: the standardised target, or probabilities."""
        if not self.n_classes:
            return signal[:, 0]
        from scipy.special import expit, softmax

        if self.n_classes == 2:
            return expit(signal[:, 0])
        return softmax(signal, axis=1)[:, slice(None) if self.outcome is None else self.outcome]

    def hidden(self, X: np.ndarray) -> np.ndarray:
        return np.hstack(self.activations(X)[1:-1])

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = vars(self.scaling) | {"target": self.target}
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weights_{layer}": weights, f"biases_{layer}": biases}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Network":
        layers = range(sum(name.startswith("weights_") for name in arrays))
        return cls(
            scaling=Scaling(arrays["fill"], arrays["centre"], arrays["scale"]),
            weights=[arrays[f"weights_{layer}"] for layer in layers],
            biases=[arrays[f"biases_{layer}"] for layer in layers],
            target=arrays["target"],
        )


def fit_network(
    X: np.ndarray, y: np.ndarray, *, hidden: list[int], penalty: float, seed: int, n_classes: int = 0
) -> Network:
    """With classes and no hidden layer, it is a logistic regression."""
    scaling = Scaling.fit(X)
    inputs = scaling.apply(X)
    target = np.array([0.0, 1.0] if n_classes else [y.mean(), y.std() or 1.0])
    if n_classes:
        seen = np.unique(y).astype(int)
        wanted = y[:, None] == (seen[1:] if len(seen) == 2 else seen)  # the first of two has no node
    else:
        wanted = (y[:, None] - target[0]) / target[1]
    weights, biases = train_layers(inputs, wanted, hidden, penalty, seed, of_classes=n_classes > 0)
    weights[0][np.ptp(inputs, axis=0) == 0] = 0  # never trained, so still partly random
    if n_classes:
        weights[-1], biases[-1] = _output_layer(np.vstack([weights[-1], biases[-1]]), seen, n_classes)
    return Network(scaling, weights, biases, target, n_classes)


def _output_layer(fitted: np.ndarray, seen: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases for all the study's classes, of which a fold may lack some."""
    layer = np.zeros((len(fitted), n_classes))
    layer[-1, np.setdiff1d(np.arange(n_classes), seen)] = UNSEEN_BIAS
    if len(seen) > 1:
        layer[:, seen[-fitted.shape[1] :]] = fitted
    if n_classes == 2:
        layer = np.diff(layer)
    return layer[:-1], layer[-1]
