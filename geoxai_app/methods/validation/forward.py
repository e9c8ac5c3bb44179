"""Folds in the order of time."""

import numpy as np

from geoxai_app.methods.validation.intervals import conformal_quantile


def forward_folds(times: np.ndarray, n_folds: int) -> np.ndarray:
    """Each row's stretch, from 0. There is one more than folds, of about equal numbers of rows; no time is divided."""
    _, step, sizes = np.unique(times, return_inverse=True, return_counts=True)
    middles = (np.cumsum(sizes) - sizes / 2) / len(times)
    return np.unique((middles * (n_folds + 1)).astype(int), return_inverse=True)[1][step]


def forward_coverage(errors: np.ndarray, stretch: np.ndarray, level: float) -> float | None:
    """How often an interval that is sized by the earlier stretches' absolute errors holds."""
    held = [errors[stretch == k] <= conformal_quantile(errors[stretch < k], level) for k in np.unique(stretch)[1:]]
    return float(np.concatenate(held).mean()) if held else None
