"""The terms of kriging's linear trend."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.methods.scaling import Scaling

MOST_TERMS = 128  # further inputs enter through their leading principal components


@dataclass(frozen=True)
class Terms:
    scaling: Scaling
    lowest: np.ndarray
    highest: np.ndarray
    components: np.ndarray | None  # terms × inputs

    @classmethod
    def fit(cls, X: np.ndarray) -> "Terms":
        scaling = Scaling.fit(X)
        inputs, components = scaling.apply(X), None
        if X.shape[1] > MOST_TERMS:
            from sklearn.utils.extmath import randomized_svd

            components = randomized_svd(inputs, min(MOST_TERMS, len(X)), random_state=0)[2]
        return cls(scaling, inputs.min(axis=0), inputs.max(axis=0), components)

    def inputs(self, X: np.ndarray) -> np.ndarray:
        """Standardised. As in a forest, a value beyond the training range counts as that range's end."""
        return np.clip(self.scaling.apply(X), self.lowest, self.highest)

    def of(self, X: np.ndarray) -> np.ndarray:
        """1, then the terms."""
        inputs = self.inputs(X)
        return np.column_stack([np.ones(len(X)), inputs if self.components is None else inputs @ self.components.T])

    def slopes(self, coefficients: np.ndarray) -> np.ndarray:
        """Rows × inputs, from each row's coefficients."""
        return coefficients[:, 1:] if self.components is None else coefficients[:, 1:] @ self.components
