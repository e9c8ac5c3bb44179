"""Boruta as a scikit-learn selector."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.selection.boruta import boruta
from geoxai_app.methods.trees.training import Training
from geoxai_app.settings import MAX_CLASSES
from geoxai_app.threads import thread_limit

FEWEST_ROWS = 5


def _encoded(y: np.ndarray, task: str | None) -> tuple[np.ndarray, int]:
    """As floats, and the number of classes, which is 0 for a quantity."""
    if task not in (None, "number", "classes"):
        raise GeoXAIError(f'task must be "number" or "classes", not {task!r}.')
    is_text = isinstance(y[0], str)
    if task == "number" and is_text:
        raise GeoXAIError('y holds text, which is no number. Pass task="classes".')
    if task != "classes" and not is_text:  # two classes are split as 0 and 1 are
        return y.astype(float), 0
    classes, numbers = np.unique(y, return_inverse=True)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise GeoXAIError(f"y must have from 2 to {MAX_CLASSES} classes, not {len(classes):,}.")
    return numbers.astype(float), len(classes)


class Boruta(SelectorMixin, BaseEstimator):
    """Keeps the predictors that beat the best of their own shuffled copies more often than chance would.

    X may hold NaN. Put it in a Pipeline, so that cross-validation selects inside each fold.

    Parameters
    ----------
    task : {"number", "classes"}, optional
        What y holds. By default text and booleans are classes, and anything else is a number.
    n_estimators : int, default 250
        Trees in each iteration's forest.
    max_iter : int, default 100
        The most iterations. Predictors still undecided then are tentative, and are not kept.
    alpha : float, default 0.01
        The level of each tail of the binomial test, before the Bonferroni correction.
    max_features : float, default 1/3
        The share of the columns tried at a split.
    min_node_size : int, default 5
        Nodes of this many draws or fewer are not split.
    n_jobs : int, optional
        Threads; every core by default. The result does not depend on it.
    random_state : int or RandomState, optional
        Seeds the forests and the shuffles.

    Attributes
    ----------
    support_, support_weak_ : ndarray of shape (n_predictors,)
        Which predictors are confirmed, and which are still tentative.
    hits_ : ndarray of shape (n_predictors,)
        How often each beat the best shuffled copy.
    importance_history_ : ndarray of shape (n_iter_, n_predictors)
        The Z-scores of out-of-bag permutation importance.
    shadow_history_ : ndarray of shape (n_iter_, 3)
        The shuffled copies' least, mean and greatest Z-score.
    n_iter_ : int
        The iterations that were run.
    """

    def __init__(
        self,
        *,
        task: str | None = None,
        n_estimators: int = 250,
        max_iter: int = 100,
        alpha: float = 0.01,
        max_features: float = 1 / 3,
        min_node_size: int = 5,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.task = task
        self.n_estimators = n_estimators
        self.max_iter = max_iter
        self.alpha = alpha
        self.max_features = max_features
        self.min_node_size = min_node_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> "Boruta":
        """Rows of one of `groups`, such as repeated visits to a place, are in or out of a tree's bag together."""
        for name, least in (("n_estimators", 10), ("max_iter", 1), ("min_node_size", 1)):
            if not isinstance(given := getattr(self, name), Integral) or int(given) < least:
                raise GeoXAIError(f"{name} must be a whole number of at least {least}, not {given!r}.")
        numbers = isinstance(self.alpha, Real) and isinstance(self.max_features, Real)
        if not (numbers and 0 < self.alpha < 0.5 and 0 < self.max_features <= 1):
            raise GeoXAIError("alpha must be between 0 and 0.5, and max_features a share above 0 and up to 1.")
        X, y = validate_data(
            self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=FEWEST_ROWS
        )
        y, n_classes = _encoded(y, self.task)
        places = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if places.shape != y.shape or places.max() + 1 < FEWEST_ROWS:
            raise GeoXAIError(f"groups needs a value for each row, and at least {FEWEST_ROWS} different ones.")
        growing = self.n_estimators, self.max_features, self.min_node_size
        training = Training(X, y, np.arange(X.shape[1]), places, *growing, n_classes=n_classes)
        with thread_limit(self.n_jobs if self.n_jobs and self.n_jobs > 0 else None):
            selection = boruta(
                training, check_random_state(self.random_state).randint(2**31), self.max_iter, self.alpha
            )
        self.support_, self.support_weak_, self.hits_ = selection.confirmed, selection.tentative, selection.hits
        self.importance_history_, self.shadow_history_ = selection.scores, selection.shadows
        self.n_iter_ = len(selection.scores)
        if selection.tentative.all():
            message = f"Boruta decided nothing in {self.max_iter} iterations. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags
