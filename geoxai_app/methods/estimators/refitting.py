"""Fitting a copy of a user's model to other rows. Theirs stays untouched."""

from typing import Any

import numpy as np

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.estimators.predicting import comes_from

LIGHTGBM_ROUNDS = ("num_iteration", "n_iter", "num_tree", "num_round", "nrounds", "num_boost_round", "max_iter")
CATBOOST_ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees", "learning_rate", "eta")
CATBOOST_STOPPING = ("early_stopping_rounds", "od_type", "od_wait", "od_pval", "use_best_model")
CATBOOST_OUTPUT = ("verbose", "silent", "logging_level", "metric_period", "train_dir", "save_snapshot", "snapshot_file")


def refit(model: Any, inputs: Any, y: np.ndarray) -> Any:
    """A copy with the same settings. A booster that stopped early grows as many trees as it kept."""
    if not hasattr(model, "fit") or not hasattr(model, "get_params"):
        raise GeoXAIError(f"A {type(model).__name__} cannot be refitted, as it is not a scikit-learn estimator.")
    try:
        copy = _unfitted(model)
        copy.fit(inputs, y, **_fit_arguments(model))
    except GeoXAIError:
        raise
    except Exception as error:  # whatever the user's model raises
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise GeoXAIError(f"The model could not be refitted: {reason}.") from error
    return copy


def _unfitted(model: Any) -> Any:
    from sklearn.base import clone
    from sklearn.pipeline import Pipeline

    _check_forgets(model)
    if isinstance(model, Pipeline):
        steps = [(name, step if step in (None, "passthrough") else _unfitted(step)) for name, step in model.steps]
        return type(model)(steps)
    if comes_from(model, "catboost"):
        return _unfitted_catboost(model)
    copy = clone(model)
    for name, part in copy.get_params().items():
        _check_forgets(part)
        if comes_from(part, "catboost"):
            copy.set_params(**{name: _unfitted_catboost(part)})
        elif comes_from(part, "lightgbm") and hasattr(part, "set_params"):
            part.set_params(verbosity=-1)
        elif name.rpartition("__")[2] == "verbose" and part is not None and part > 0:
            copy.set_params(**{name: False})
    if comes_from(model, "xgboost"):
        copy.set_params(early_stopping_rounds=None, callbacks=_without_early_stopping(copy.callbacks))
        if hasattr(model, "best_iteration"):
            copy.set_params(n_estimators=model.best_iteration + 1)
    elif comes_from(model, "lightgbm"):
        stopping = [name for name in copy.get_params() if name.startswith(("early_stopping", "n_iter_no_change"))]
        copy.set_params(verbosity=-1, **dict.fromkeys(stopping, 0))
        if model.best_iteration_:
            rounds = [name for name in copy.get_params() if name.removesuffix("s") in LIGHTGBM_ROUNDS]
            copy.set_params(**dict.fromkeys(["n_estimators", *rounds], model.best_iteration_))
    return copy


def _check_forgets(part: Any) -> None:
    from sklearn.frozen import FrozenEstimator

    if isinstance(part, FrozenEstimator):
        raise GeoXAIError("The model cannot be refitted, as a FrozenEstimator keeps what it learned from every row.")
    if getattr(part, "warm_start", False) and hasattr(part, "partial_fit"):
        raise GeoXAIError("The model cannot be refitted, as with warm_start it may have been trained in many passes.")


def _without_early_stopping(callbacks: list[Any] | None) -> list[Any] | None:
    """Of XGBoost's callbacks, only a schedule of learning rates shapes the trees."""
    return [callback for callback in callbacks or () if type(callback).__name__ == "LearningRateScheduler"] or None


def _unfitted_catboost(model: Any) -> Any:
    """Built anew, as `clone` refuses one with `cat_features`. It prints nothing and writes no log."""
    settings = {name: value for name, value in model.get_params().items() if name not in CATBOOST_OUTPUT}
    if model.is_fitted():
        settings = {name: value for name, value in settings.items() if name not in CATBOOST_ROUNDS + CATBOOST_STOPPING}
        settings |= {"iterations": model.tree_count_, "learning_rate": model.learning_rate_}
        settings["cat_features"] = model.get_cat_feature_indices() or None
    return type(model)(**settings | {"logging_level": "Silent", "allow_writing_files": False})


def _fit_arguments(model: Any) -> dict[str, Any]:
    """LightGBM is told its categories when it is fitted, so a clone does not know them."""
    from sklearn.pipeline import Pipeline

    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return {f"{name}__{key}": value for key, value in _fit_arguments(last).items()}
    if not comes_from(model, "lightgbm"):
        return {}
    described = model.booster_.dump_model(num_iteration=1)
    columns = [described["feature_infos"].get(name, {}) for name in described["feature_names"]]
    return {"categorical_feature": [k for k, column in enumerate(columns) if column.get("values")] or "auto"}
