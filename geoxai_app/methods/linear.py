"""Least squares: the baseline, and each local fit of a geographically weighted regression."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.methods.scaling import Scaling

RIDGE = 1e-7


@dataclass(frozen=True)
class Lines:
    """A fitted plane for each of some rows, in standardised predictors."""

    intercepts: np.ndarray
    slopes: np.ndarray
    inputs: np.ndarray

    @property
    def contributions(self) -> np.ndarray:
        """A plane's SHAP values, against the training mean."""
        return self.slopes * self.inputs

    @property
    def predicted(self) -> np.ndarray:
        return self.intercepts + self.contributions.sum(axis=1)


def least_squares(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Intercepts, slopes and the first row's leverage, for a stack of weighted fits.

    A predictor that does not vary gets no slope.
    """
    shares = weights / weights.sum(axis=1, keepdims=True)
    centre, level = np.einsum("fr,frc->fc", shares, X), (shares * y).sum(axis=1)
    centred = X - centre[:, None]
    weighted = (centred * shares[:, :, None]).transpose(0, 2, 1)
    spread, axes = np.linalg.eigh(weighted @ centred)
    along = np.einsum("fca,fc->fa", axes, np.einsum("fcr,fr->fc", weighted, y - level[:, None]))
    # Inputs are standardised, so one absolute floor tells a direction that varies from rounding.
    spread = np.where(spread > 1e-10, spread, np.inf)
    slopes = np.einsum("fca,fa->fc", axes, along / spread)
    leverages = shares[:, 0] * (1 + (np.einsum("fca,fc->fa", axes, centred[:, 0]) ** 2 / spread).sum(axis=1))
    return level - (slopes * centre).sum(axis=1), slopes, leverages


def global_line(X: np.ndarray, y: np.ndarray, X_new: np.ndarray) -> Lines:
    scaling = Scaling.fit(X)
    return Lines(*least_squares(scaling.apply(X)[None], y[None], np.ones((1, len(y))))[:2], scaling.apply(X_new))


def slopes_without_each_place(inputs: np.ndarray, y: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Places × inputs: the least-squares slopes with that place's rows left out, by downdating one fit.

    `inputs` are standardised and `places` numbered from 0. A slight ridge picks the shortest slopes where a place
    alone decides one, or there are more inputs than rows.
    """
    design = np.column_stack([np.ones(len(y)), inputs])
    gram = design.T @ design + np.diag(np.r_[0, np.full(inputs.shape[1], RIDGE * len(y))])
    influence = np.linalg.solve(gram, design.T).T
    coefficients = (y - y.mean()) @ influence
    residuals = y - y.mean() - design @ coefficients
    order, sizes = np.argsort(places, kind="stable"), np.bincount(places)
    left_out = np.empty((len(sizes), design.shape[1]))
    for size in np.unique(sizes):
        rows = order[(np.cumsum(sizes) - sizes)[sizes == size, None] + np.arange(size)]
        own, pull, errors = design[rows], influence[rows].transpose(0, 2, 1), residuals[rows, None]
        if size <= design.shape[1]:  # whichever system is smaller
            change = pull @ np.linalg.solve(np.eye(size) - own @ pull, errors)
        else:
            change = np.linalg.solve(np.eye(design.shape[1]) - pull @ own, pull @ errors)
        left_out[sizes == size] = coefficients - change[:, :, 0]
    return left_out[:, 1:]
