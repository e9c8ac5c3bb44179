"""Sobol indices of a user's model."""

import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array

from geoxai_app.api.model_inputs import as_fitted, model_inputs, tree_inputs
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.estimators.converted import Converted, NotConvertible
from geoxai_app.methods.estimators.converting import convert, is_booster
from geoxai_app.methods.estimators.predicting import adds_up, is_classifier, raw_predictions
from geoxai_app.methods.selection.sobol import design, forest_indices, function_indices
from geoxai_app.settings import MAX_CELLS


def sobol_indices(model: Any, X: Any, n: int = 2048, seed: int = 0, categories: Sequence[Any] = ()) -> pd.DataFrame:
    """First-order and total Sobol indices with 95% intervals, a row for each predictor.

    Predictors vary independently, and uniformly over their range in X. The indices share out the variance of the
    predictions themselves, also for a model with a link, and so of a classifier's probabilities.

    Parameters
    ----------
    model : fitted regressor, classifier or callable
        A model, or a function of an array. The forests and boosters that `tree_shap` converts take a fast path.
    X : DataFrame or array of shape (n_rows, n_predictors)
        Gives each predictor's range. It holds numbers, or a booster's own categories.
    n : int, default 2048
        The size of the base sample, a power of 2.
    seed : int, default 0
        Scrambles the Sobol sequence.
    categories : list of str or int
        Predictors that take only the values that they have in X. A booster's categories always do.

    Returns
    -------
    DataFrame
        `first` and `total`, each with `_low` and `_high`. `.attrs["converged"]` says whether they have converged.

    Warns
    -----
    ConvergenceWarning
        If the intervals are still wide.
    """
    if not isinstance(n, Integral) or n < 8 or n & (n - 1):
        given = n if isinstance(n, Real) else f"a {type(n).__name__}"
        raise GeoXAIError(f"n must be a power of 2 from 8 up, such as 2048, not {given}.")
    if not (hasattr(model, "predict") or callable(model)):
        raise GeoXAIError(f"model must be a fitted model or a function, not {type(model).__name__}.")
    X, names = model_inputs(model, X)
    trees = _checked_trees(model, X)
    data = tree_inputs(trees, X) if trees and is_booster(model) else _numbers(X)
    if n * data.shape[1] > MAX_CELLS:
        raise GeoXAIError(f"n times the number of predictors is past the limit of {MAX_CELLS:,}.")
    index, owners = pd.Index(names or range(data.shape[1]), name="predictor"), np.arange(data.shape[1])
    categories = [categories] if isinstance(categories, str) else [str(c) if names else c for c in categories]
    if unknown := [name for name in categories if name not in index]:
        raise GeoXAIError(f"categories names “{unknown[0]}”, which is not a column of X.")

    def predict(rows: np.ndarray) -> np.ndarray:
        given = as_fitted(model, rows)
        predicted = np.asarray(raw_predictions(model, given) if hasattr(model, "predict") else model(given), float)
        if (predicted.size != len(rows) and not is_classifier(model)) or not np.isfinite(predicted).all():
            raise GeoXAIError("The model must give one finite number for each row.")
        return predicted

    is_category = index.isin(categories) | np.isin(owners, trees.categories if trees else ())
    A, B = design(data, owners, is_category, n, seed)
    if trees is None:
        indices = function_indices(predict, A, B)
    else:
        inverse_link = None if trees.link == "identity" else trees.output
        indices = forest_indices(trees.forest, trees.columns(A), trees.columns(B), trees.sources, inverse_link)
    columns = dict(zip(("first", "total"), indices.values, strict=True))
    for order, margin in zip(("first", "total"), indices.margins, strict=True):
        columns |= {f"{order}_low": columns[order] - margin, f"{order}_high": columns[order] + margin}
    table = pd.DataFrame(columns, index)
    table.attrs["converged"] = indices.converged
    if not indices.converged:
        message = f"The Sobol indices have not converged: intervals reach ±{indices.margins.max():.2f}. Raise n."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return table


def _checked_trees(model: Any, X: Any) -> Converted | None:
    """The model's trees, if they can be converted and then predict as it does."""
    try:
        trees = convert(model)
    except NotConvertible:
        return None
    if not is_booster(model):
        return trees
    if trees.link == "softmax":
        return None
    ours = trees.predict(tree_inputs(trees, X))
    return trees if adds_up(ours, raw_predictions(model, as_fitted(model, X)), ours) else None


def _numbers(X: Any) -> np.ndarray:
    if isinstance(X, pd.DataFrame) and len(text := X.select_dtypes(exclude=["number", "bool"]).columns):
        raise GeoXAIError(
            f"“{text[0]}” does not hold numbers. Code its classes as numbers, and name it in categories. If the model "
            "takes text, pass a function that turns the codes back and predicts."
        )
    return check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
