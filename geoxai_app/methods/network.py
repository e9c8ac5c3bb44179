"""A small tanh network: scikit-learn fits it, plain arrays hold it."""

import warnings
from dataclasses import dataclass

import numpy as np

from geoxai_app.methods.scaling import Scaling
from geoxai_app.threads import one_blas_thread

ITERATIONS = 400


@dataclass(frozen=True)
class Network:
    scaling: Scaling
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    target: np.ndarray  # the target's training mean and standard deviation

    def activations(self, X: np.ndarray) -> list[np.ndarray]:
        """One rows × nodes array a layer, from the standardised inputs to the standardised output."""
        layers = [self.scaling.apply(X)]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            signal = layers[-1] @ weights + biases
            layers.append(np.tanh(signal) if len(layers) < len(self.weights) else signal)
        return layers

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.target[0] + self.target[1] * self.activations(X)[-1][:, 0]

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


def fit_network(X: np.ndarray, y: np.ndarray, *, hidden: list[int], penalty: float, seed: int) -> Network:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    scaling = Scaling.fit(X)
    target = np.array([y.mean(), y.std() or 1.0])
    model = MLPRegressor(
        hidden_layer_sizes=hidden,
        activation="tanh",
        solver="lbfgs",
        alpha=penalty,
        max_iter=ITERATIONS,
        random_state=seed,
    )
    inputs = scaling.apply(X)
    with warnings.catch_warnings(), one_blas_thread():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(inputs, (y - target[0]) / target[1])
    model.coefs_[0][np.ptp(inputs, axis=0) == 0] = 0  # never trained, so still partly random
    return Network(scaling, model.coefs_, model.intercepts_, target)
