"""Conformal prediction intervals that widen with a site's dissimilarity from the training data."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class HeldOut:
    errors: np.ndarray  # absolute residuals
    dissimilarity: np.ndarray  # from the sites that the model was fitted to

    def subset(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(self.errors[rows], self.dissimilarity[rows])


def _terms(dissimilarity: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(dissimilarity)), np.sqrt(dissimilarity)])


def calibrate(near: HeldOut, far: HeldOut, level: float) -> np.ndarray:
    """The coefficients of the half-width a + b·√dissimilarity.

    Random folds (`near`) and spatial folds (`far`) together span the distances at which a model is used,
    and give the shape. The size is the conformal quantile of the spatial folds alone.
    """
    from scipy.optimize import nnls

    errors = np.concatenate([near.errors, far.errors])
    shape = nnls(_terms(np.concatenate([near.dissimilarity, far.dissimilarity])), errors)[0]
    shape[0] = max(shape[0], 0.1 * errors.mean(), 1e-12)  # a copy of a training site is still uncertain
    ratios = np.sort(far.errors / half_width(shape, far.dissimilarity))
    return shape * ratios[min(int(np.ceil(level * (len(ratios) + 1))), len(ratios)) - 1]


def half_width(coefficients: np.ndarray, dissimilarity: np.ndarray) -> np.ndarray:
    return _terms(dissimilarity) @ coefficients
