"""SHAP values and GeoShapley of a user's model."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from geoxai_app.api.model_inputs import as_fitted, model_inputs, tree_inputs
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.estimators.converted import Converted, NotConvertible
from geoxai_app.methods.estimators.converting import convert, is_booster
from geoxai_app.methods.estimators.predicting import adds_up, is_classifier, raw_predictions
from geoxai_app.methods.shap.converted_shap import converted_geo_shapley, converted_shap
from geoxai_app.methods.shap.fitted_model import DISAGREES, FittedModel
from geoxai_app.methods.shap.geo_shapley import GeoShapley, location_last
from geoxai_app.methods.trees.forest import sklearn_forests

if TYPE_CHECKING:
    import shap


def tree_shap(model: Any, X: Any) -> "shap.Explanation":
    """Exact SHAP values of a forest or booster, as shap's TreeExplainer and the boosters themselves give them.

    Parameters
    ----------
    model : fitted regressor
        A scikit-learn tree, forest or gradient booster, or a LightGBM or XGBoost regressor or Booster.
    X : DataFrame or array of shape (n_rows, n_predictors)
        The rows to explain. They may hold NaN, and the model's categories. Columns are matched by name.

    Returns
    -------
    shap.Explanation
        Its values and base values add up to the predictions, on the scale of the model's link if it has one.

    Warns
    -----
    UserWarning
        If a booster cannot be converted, as CatBoost or one with linear leaves. It names the method used instead,
        and any background rows are drawn from X.
    """
    import shap

    if is_classifier(model) or not (is_booster(model) or isinstance(model, sklearn_forests())):
        raise GeoXAIError(f"The model must be a regression tree, forest or booster, not {type(model).__name__}.")
    X, names = model_inputs(model, X)
    try:
        trees = convert(model)
        data = tree_inputs(trees, X)
        values, base = converted_shap(trees, data, np.arange(X.shape[1]))
        _check_conversion(model, X, trees, base, values)
    except NotConvertible:
        fitted = _fitted(model, X, None)
        data, (values, base) = np.asarray(X), fitted.shap(fitted.X)
        if fitted.by_trees:
            method = f"{fitted.method} from the shap package"
        else:
            _check_background(len(X))
            method = fitted.method
        warnings.warn(f"The model cannot be converted. Its values are {method}.", stacklevel=2)
    return shap.Explanation(values, base_values=base, data=data, feature_names=names)


def geo_shapley(
    model: Any, X: Any, location: Sequence[str | int], *, background: Any = None, orders: int = 64, seed: int = 0
) -> GeoShapley:
    """Splits predictions into the predictors' effects, the location's, and their interactions (Li 2024).

    Exact for the models that `tree_shap` converts, also behind pipeline steps that keep predictors apart.
    Any other model is explained against 32 background rows, and from sampled orders if it has over five predictors.

    Parameters
    ----------
    model : fitted regressor or callable
        A model whose inputs include the coordinates, or a function of an array.
    X : DataFrame or array of shape (n_rows, n_columns)
        The rows to explain. Columns are matched to the model's by name.
    location : list of str or int
        The coordinate columns, by name or by position in X. They play as one.
    background : DataFrame or array, optional
        Rows like those that the model was fitted on; X by default. Give them if X has few rows and the model is
        not a bare forest or booster.
    orders : int, default 64
        About how many orders are sampled. Four times as many halve the error.
    seed : int, default 0
        For the sampled orders.

    Returns
    -------
    GeoShapley
        `base_value`, `primary`, `location` and `interaction` add up to the predictions, on the scale of `link`.
        `method` says how they were computed, and `error` gives each row's largest standard error.
    """
    if is_classifier(model) or not (hasattr(model, "predict") or callable(model)):
        raise GeoXAIError(f"model must be a fitted regressor or a function, not {type(model).__name__}.")
    if not isinstance(orders, Integral) or orders < 1:
        raise GeoXAIError(f"orders must be a whole number above 0, not {orders!r}.")
    labels = list(X.columns) if isinstance(X, pd.DataFrame) else None
    X, names = model_inputs(model, X)
    columns = _location_columns(location, labels, names, X.shape[1])
    predictors = np.delete(np.arange(X.shape[1]), columns)
    try:
        trees = convert(model)
        values = converted_geo_shapley(trees, tree_inputs(trees, X), location_last(np.arange(X.shape[1]), columns))
        _check_conversion(model, X, trees, values.base_values, values.shap_values)
    except NotConvertible:
        if background is None:
            _check_background(len(X))
        fitted = _fitted(model, X, background)
        every = fitted.columns
        values = fitted.geo_shapley(fitted.X[: len(X)], list(every[columns]), orders=int(orders), seed=seed)
        # A column that a pipeline drops has no effect.
        primary, interaction = np.zeros((2, len(X), len(predictors)))
        is_used = every[predictors].isin(fitted.X.columns)
        primary[:, is_used], interaction[:, is_used] = values.primary, values.interaction
        values = replace(values, primary=primary, interaction=interaction)
    return replace(values, feature_names=[names[j] for j in predictors] if names else None)


def _location_columns(location: Any, labels: list[Any] | None, names: list[str] | None, width: int) -> list[int]:
    """Their positions among the model's inputs. `labels` are the columns of X as it was given."""
    columns = set()
    for given in [location] if isinstance(location, str | Integral) else location:
        column, count = given, len(labels) if labels else width
        if isinstance(given, Integral) and given not in (labels or ()) and -count <= int(given) < count:
            if labels is None:
                columns.add(int(given) % width)
                continue
            column = labels[int(given)]
        if names is None or str(column) not in names:
            raise GeoXAIError(f"location names “{given}”, which is not one of the model's columns.")
        columns.add(names.index(str(column)))
    if not 0 < len(columns) < width:
        raise GeoXAIError("location must name the coordinate columns, and leave at least one predictor.")
    return sorted(columns)


def _check_conversion(model: Any, X: Any, trees: Converted, base: np.ndarray, values: np.ndarray) -> None:
    """A booster's format may change, so every row is compared with the library's own prediction."""
    if not is_booster(model):
        return
    totals, largest = trees.output(base + values.sum(axis=1)), trees.output(np.abs(values).max() + base)
    typical = np.append(largest, trees.output(base))
    if not adds_up(totals, raw_predictions(model, as_fitted(model, X)), typical):
        raise NotConvertible(DISAGREES)


def _check_background(n_rows: int) -> None:
    if n_rows == 1:
        raise GeoXAIError("This model is explained against background rows, and one row cannot be its own. Give more.")


def _fitted(model: Any, X: Any, background: Any) -> FittedModel:
    """Its table holds X, and then the background if one is given."""
    table = pd.DataFrame(as_fitted(model, X)).rename(columns=str).reset_index(drop=True)
    seen = np.arange(len(table))
    if background is not None:
        if isinstance(background, pd.DataFrame) and isinstance(X, pd.DataFrame) and set(X) <= set(background):
            background = background[X.columns]
        rows = pd.DataFrame(model_inputs(model, background)[0])
        if rows.shape[1] != table.shape[1]:
            raise GeoXAIError(f"background has {rows.shape[1]} columns, but X has {table.shape[1]}.")
        seen = len(table) + np.arange(len(rows))
        table = pd.concat([table, rows.set_axis(table.columns, axis=1)], ignore_index=True)
    return FittedModel(model if hasattr(model, "predict") else SimpleNamespace(predict=model), table, seen, split=False)
