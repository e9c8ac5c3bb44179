"""Exact SHAP values of geographical forests."""

import numpy as np

from geoxai_app.methods.local.local_forests import LocalForests, rows_by_centre
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.threads import map_threads


def local_shap(
    model: LocalForests, X: np.ndarray, centres: np.ndarray, *, held_out: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's contributions and base value in the forest of its centre."""
    values, base = np.empty(X.shape), np.empty(len(X))

    def explain(rows: np.ndarray) -> None:
        values[rows], base[rows] = forest_shap(model.grow(centres[rows[:1]], held_out)[0], X[rows], threads=1)

    map_threads(explain, rows_by_centre(centres, np.arange(len(X))), threads=model.threads)
    return values, base
