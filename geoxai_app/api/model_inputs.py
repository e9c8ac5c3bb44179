"""A user's X, lined up with the columns of their model."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.methods.estimators.converted import Converted
from geoxai_app.methods.estimators.predicting import fitted_names


def model_inputs(model: Any, X: Any) -> tuple[Any, list[str] | None]:
    """X as a DataFrame or array in the model's order of columns, and their names."""
    if isinstance(X, pd.Series):
        X = X.to_frame().T.infer_objects()
    names = fitted_names(model)
    if not isinstance(X, pd.DataFrame):
        X = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    elif not len(X):
        raise GeoXAIError("X has no rows.")
    elif names is None:
        names = [str(name) for name in X.columns]
    else:
        # LightGBM writes a space as an underscore.
        columns = {str(name).replace(" ", "_"): name for name in X.columns} | {str(name): name for name in X.columns}
        if absent := [name for name in names if name not in columns]:
            raise GeoXAIError(f"X lacks columns that the model was fitted on: {listed(absent)}.")
        X = X[[columns[name] for name in names]]
        names = [str(name) for name in X.columns]
    # CatBoost may give 0.
    expected = getattr(model, "n_features_in_", None) or len(names or ()) or X.shape[1]
    if X.shape[1] != expected:
        raise GeoXAIError(f"X has {X.shape[1]} columns, but the model has {expected}.")
    return X, names


def as_fitted(model: Any, X: Any) -> Any:
    """What `model_inputs` gave, with column names if the model was fitted with them."""
    names = fitted_names(model)
    return pd.DataFrame(X, columns=names) if names and not isinstance(X, pd.DataFrame) else X


def tree_inputs(trees: Converted, X: Any) -> np.ndarray:
    """What `model_inputs` gave, as the trees' library reads it."""
    if X.shape[1] != trees.n_inputs:
        raise GeoXAIError(f"X has {X.shape[1]} columns, but the model has {trees.n_inputs}.")
    try:
        numbers = trees.read(X)
    except GeoXAIError:
        raise
    except (TypeError, ValueError) as error:
        raise GeoXAIError(f"X must hold numbers, or the categories that the model was fitted on: {error}.") from error
    if np.isinf(numbers).any():
        raise GeoXAIError("X holds infinity. Use NaN for a value that is missing.")
    return numbers
