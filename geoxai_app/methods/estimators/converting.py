"""Which models convert to the one forest type."""

from copy import copy
from typing import Any

from geoxai_app.methods.estimators.converted import Converted, NotConvertible
from geoxai_app.methods.estimators.from_lightgbm import from_lightgbm
from geoxai_app.methods.estimators.from_sklearn import from_gradient_boosting, from_histogram_boosting
from geoxai_app.methods.estimators.from_xgboost import from_xgboost
from geoxai_app.methods.estimators.predicting import comes_from
from geoxai_app.methods.trees.forest import Forest, sklearn_forests
from geoxai_app.threads import chunks

NODES_PER_SHARE = 50_000  # which fit the processor's cache


def _is_gradient_booster(model: Any) -> bool:
    from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

    return isinstance(model, GradientBoostingRegressor | GradientBoostingClassifier)


def is_booster(model: Any) -> bool:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    from_library = any(comes_from(model, library) for library in ("lightgbm", "xgboost", "catboost"))
    by_histograms = isinstance(model, HistGradientBoostingRegressor | HistGradientBoostingClassifier)
    return from_library or by_histograms or _is_gradient_booster(model)


def in_shares(model: Any) -> list[tuple[Any, float]]:
    """Copies of a large forest with some of its trees each, and their weights in it. Any other model is one share."""
    trees = getattr(model, "estimators_", ()) if isinstance(model, sklearn_forests()) else ()
    if not trees or len(trees) <= (size := NODES_PER_SHARE // trees[0].tree_.node_count + 1):
        return [(model, 1.0)]
    shares = []
    for some in chunks(len(trees), size):
        share = copy(model)
        share.estimators_ = trees[some]
        shares.append((share, len(share.estimators_) / len(trees)))
    return shares


def convert(model: Any) -> Converted:
    """A fitted model's trees. Raises NotConvertible, with the reason."""
    from sklearn.utils.validation import check_is_fitted

    if isinstance(model, sklearn_forests()):
        return Converted(Forest.from_sklearn(model), model.n_features_in_)
    if not is_booster(model) or comes_from(model, "catboost"):
        raise NotConvertible("no trees can be read from the model")
    if hasattr(model, "fit"):
        check_is_fitted(model)
    try:
        if comes_from(model, "lightgbm"):
            return from_lightgbm(model)
        if comes_from(model, "xgboost"):
            return from_xgboost(model)
        if _is_gradient_booster(model):
            return from_gradient_boosting(model)
        return from_histogram_boosting(model)
    except (AttributeError, LookupError, ValueError) as error:
        raise NotConvertible("the library has stored the trees in a form that is not known") from error
