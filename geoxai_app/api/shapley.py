"""SHAP values and GeoShapley of a user's model."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from geoxai_app.api.model_inputs import as_fitted, model_inputs, tree_inputs
from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.methods.classes import as_probabilities
from geoxai_app.methods.estimators.converted import Converted, NotConvertible
from geoxai_app.methods.estimators.converting import convert, in_shares, is_booster
from geoxai_app.methods.estimators.predicting import adds_up, is_classifier, raw_predictions
from geoxai_app.methods.shap.converted_shap import class_shap, converted_geo_shapley, converted_shap
from geoxai_app.methods.shap.fitted_model import DISAGREES, FittedModel
from geoxai_app.methods.shap.forest_shap import FEW_ROWS
from geoxai_app.methods.shap.geo_shapley import GeoShapley, location_last
from geoxai_app.methods.trees.forest import sklearn_forests
from geoxai_app.threads import map_threads

if TYPE_CHECKING:
    import shap


def tree_shap(model: Any, X: Any) -> "shap.Explanation":
    """Exact SHAP values of a forest or booster, as shap's TreeExplainer and the boosters themselves give them.

    Parameters
    ----------
    model : fitted regressor or classifier
        A scikit-learn tree, forest or gradient booster, or a LightGBM or XGBoost model or Booster.
    X : DataFrame or array of shape (n_rows, n_predictors)
        The rows to explain. They may hold NaN, and the model's categories. Columns are matched by name.

    Returns
    -------
    shap.Explanation
        Its values and base values add up to the predictions, on the scale of the model's link if it has one.
        As in shap, a classifier's have a last axis of classes, except that a booster of two has only the log-odds
        of the second.

    Warns
    -----
    UserWarning
        If a booster cannot be converted, as CatBoost or one with linear leaves. It names the method used instead,
        and any background rows are drawn from X.
    """
    import shap

    if not (isinstance(model, sklearn_forests()) or is_booster(model)):
        raise GeoXAIError(
            f"The model must be a tree, forest or booster, not {type(model).__name__}. For a pipeline, pass model[-1] "
            "and model[:-1].transform(X). explain takes any model."
        )
    X, names = model_inputs(model, X)
    try:
        # For a row or two, converting takes as long as explaining, so the cores share that as well.
        models, weights = zip(*(in_shares(model) if len(X) <= FEW_ROWS else [(model, 1.0)]), strict=True)
        read, *by_share = zip(*map_threads(lambda share: _by_conversion(share, X), models), strict=True)
        data, (values, base) = read[0], (np.einsum("s,s...", weights, arrays) for arrays in by_share)
    except NotConvertible:
        fitted = _fitted(model, X, None)
        data, (values, base) = np.asarray(X), _without_conversion(fitted)
        if fitted.by_trees:
            method = f"{fitted.method} from the shap package"
        else:
            _check_background(len(X))
            method = fitted.method
        scale = " They add up to probabilities." if fitted.classes else ""
        warnings.warn(f"The model cannot be converted. Its values are {method}.{scale}", stacklevel=2)
    classes = [str(label) for label in model.classes_] if values.ndim == 3 and is_classifier(model) else None
    return shap.Explanation(values, base_values=base, data=data, feature_names=names, output_names=classes)


def _by_conversion(model: Any, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X as the trees read it, its SHAP values and its base values."""
    trees = convert(model)
    data = tree_inputs(trees, X)
    values, base = class_shap(trees, data) if trees.has_classes else converted_shap(trees, data, np.arange(X.shape[1]))
    _check_conversion(model, X, trees, base, values)
    return data, values, base


def _without_conversion(fitted: FittedModel) -> tuple[np.ndarray, np.ndarray]:
    if len(fitted.classes) <= 2:
        return fitted.shap(fitted.X)
    by_class = [fitted.of_class(k).shap(fitted.X) for k in range(len(fitted.classes))]
    values, base = (np.stack(arrays, axis=-1) for arrays in zip(*by_class, strict=True))
    return values, base


def geo_shapley(
    model: Any,
    X: Any,
    location: Sequence[str | int],
    *,
    outcome: Any = None,
    background: Any = None,
    orders: int = 64,
    seed: int = 0,
) -> GeoShapley:
    """Splits predictions into the predictors' effects, the location's, and their interactions (Li 2024).

    Exact for the models that `tree_shap` converts, also behind pipeline steps that keep predictors apart.
    Any other model is explained against 32 background rows, and from sampled orders if it has over five predictors.

    Parameters
    ----------
    model : fitted regressor, classifier or callable
        A model whose inputs include the coordinates, or a function of an array.
    X : DataFrame or array of shape (n_rows, n_columns)
        The rows to explain. Columns are matched to the model's by name.
    location : list of str or int
        The coordinate columns, by name or by position in X. They play as one.
    outcome : label, optional
        The class whose probability is explained. Of a classifier's two, the second by default.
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
    if not (hasattr(model, "predict") or callable(model)):
        raise GeoXAIError(f"model must be a fitted model or a function, not {type(model).__name__}.")
    explained_class = _class_number(model, outcome)
    if not isinstance(orders, Integral) or orders < 1:
        raise GeoXAIError(f"orders must be a whole number above 0, not {orders!r}.")
    labels = list(X.columns) if isinstance(X, pd.DataFrame) else None
    X, names = model_inputs(model, X)
    columns = _location_columns(location, labels, names, X.shape[1])
    predictors = np.delete(np.arange(X.shape[1]), columns)
    try:
        trees = convert(model)
        if explained_class is not None or trees.has_classes:
            raise NotConvertible("the values are wanted as probabilities")
        values = converted_geo_shapley(trees, tree_inputs(trees, X), location_last(np.arange(X.shape[1]), columns))
        _check_conversion(model, X, trees, values.base_values, values.shap_values)
    except NotConvertible:
        fitted = _fitted(model, X, background)
        fitted = fitted if explained_class is None else fitted.of_class(explained_class)
        if background is None and not (fitted.classes and fitted.by_trees):
            _check_background(len(X))
        every = fitted.columns
        values = fitted.geo_shapley(fitted.X[: len(X)], list(every[columns]), orders=int(orders), seed=seed)
        # A column that a pipeline drops has no effect.
        primary, interaction = np.zeros((2, len(X), len(predictors)))
        is_used = every[predictors].isin(fitted.X.columns)
        primary[:, is_used], interaction[:, is_used] = values.primary, values.interaction
        values = replace(values, primary=primary, interaction=interaction)
    return replace(values, feature_names=[names[j] for j in predictors] if names else None)


def _class_number(model: Any, outcome: Any) -> int | None:
    """None for a regressor."""
    if not is_classifier(model):
        if outcome is not None:
            raise GeoXAIError(f"outcome names a class, but this {type(model).__name__} is no fitted classifier.")
        return None
    classes = list(model.classes_)
    if outcome is None and len(classes) == 2:
        return 1
    if outcome not in classes:
        raise GeoXAIError(f"outcome must name the class to explain, one of: {listed([str(c) for c in classes], 20)}.")
    return classes.index(outcome)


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
    if isinstance(model, sklearn_forests()):
        return
    predicted, totals = raw_predictions(model, as_fitted(model, X)), base + values.sum(axis=1)
    if trees.has_classes:
        totals, predicted, typical = softmax(totals, axis=1), as_probabilities(predicted), np.ones(1)
    else:
        totals, typical = trees.output(totals), trees.output(np.append(np.abs(values).max() + base, base))
    if totals.shape != predicted.shape or not adds_up(totals, predicted, typical):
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
