"""Sobol indices of a user's model."""

import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.estimators.predicting import is_classifier
from geoxai_app.methods.selection.sobol import design, forest_indices, function_indices
from geoxai_app.methods.shap.forest_shap import model_inputs
from geoxai_app.methods.trees.forest import Forest, sklearn_forests
from geoxai_app.settings import MAX_CELLS


def sobol_indices(model: Any, X: Any, n: int = 2048, seed: int = 0, categories: Sequence[Any] = ()) -> pd.DataFrame:
    """First-order and total Sobol indices with 95% intervals, a row for each predictor.

    `model` is a fitted regressor, or a function of an array. Predictors vary independently and uniformly over their
    range in X; those named in `categories` take only the values that they have in X. `n` is a power of 2.
    Warns if the indices have not converged, which `.attrs["converged"]` also says.
    """
    if not isinstance(n, Integral) or n < 8 or n & (n - 1):
        given = n if isinstance(n, Real) else f"a {type(n).__name__}"
        raise GeoXAIError(f"n must be a power of 2 from 8 up, such as 2048, not {given}.")
    if is_classifier(model) or not (hasattr(model, "predict") or callable(model)):
        raise GeoXAIError(f"model must be a fitted regressor or a function, not {type(model).__name__}.")
    if isinstance(X, pd.DataFrame) and len(text := X.select_dtypes(exclude=["number", "bool"]).columns):
        raise GeoXAIError(f"“{text[0]}” does not hold numbers. Code its classes as numbers, and name it in categories.")
    data, names = model_inputs(model, X)
    if n * data.shape[1] > MAX_CELLS:
        raise GeoXAIError(f"n times the number of predictors is past the limit of {MAX_CELLS:,}.")
    index, owners = pd.Index(names or range(data.shape[1]), name="predictor"), np.arange(data.shape[1])
    categories = [categories] if isinstance(categories, str) else [str(c) if names else c for c in categories]
    if unknown := [name for name in categories if name not in index]:
        raise GeoXAIError(f"categories names “{unknown[0]}”, which is not a column of X.")

    def predict(rows: np.ndarray) -> np.ndarray:
        given = pd.DataFrame(rows, columns=names) if hasattr(model, "feature_names_in_") else rows
        found = np.asarray(getattr(model, "predict", model)(given), float)
        if found.size != len(rows) or not np.isfinite(found).all():
            raise GeoXAIError("The model must give one finite number for each row.")
        return found.ravel()

    A, B = design(data, owners, index.isin(categories), n, seed)
    is_forest = isinstance(model, sklearn_forests())
    found = forest_indices(Forest.from_sklearn(model), A, B, owners) if is_forest else function_indices(predict, A, B)
    table = pd.DataFrame(dict(zip(("first", "total"), found.values, strict=True)), index)
    for order, margin in zip(("first", "total"), found.margins, strict=True):
        table[f"{order}_low"], table[f"{order}_high"] = table[order] - margin, table[order] + margin
    table.attrs["converged"] = found.converged
    if not found.converged:
        message = f"The Sobol indices have not converged: intervals reach ±{found.margins.max():.2f}. Raise n."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return table
