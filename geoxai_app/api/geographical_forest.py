"""The geographical random forest as an estimator."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.local.kernels import Kernel, Locations
from geoxai_app.methods.local.local_forests import LocalForests, blend
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.grower import grow_forest
from geoxai_app.methods.validation.scores import score
from geoxai_app.sphere import coordinates_of

if TYPE_CHECKING:
    from shap import Explanation

FEWEST_GLOBAL_TREES = 50  # so that every row is out of some bag


class GeographicalRandomForest(BaseEstimator):
    """One small forest per training place (Georganos and Kalogirou 2022).

    Parameters
    ----------
    bandwidth : number or list of numbers, default 20
        How many places a forest trains on, or a distance if `fixed`. Of several, the one with the best held-out
        score is kept.
    n_estimators : int, default 500
        Trees in each forest.
    weighted : bool, default True
        Draw near places more often, by a bisquare kernel (GRF-W).
    fixed : bool, default False
        The bandwidth is a distance: km for degrees, or else the CRS's unit.
    local_weight : float, default 1.0
        The local forest's share of a prediction; the rest is the global forest's.
    max_features : int, optional
        Predictors tried at a split; a third by default.
    min_node_size : int, default 5
        Nodes of this many draws or fewer are not split.
    n_jobs : int, optional
        Threads; every core by default. The result does not depend on it.
    random_state : int or RandomState, optional
        Seeds the forests.

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (n_rows,)
        Each training row, predicted without its own place.
    oob_score_ : float
        The R² of those predictions.
    bandwidth_ : number
        The bandwidth kept.
    bandwidth_scores_ : dict
        Each bandwidth's held-out R².
    local_importance_ : ndarray of shape (n_rows, n_predictors)
        The importances in each training row's own forest.
    local_r2_ : ndarray of shape (n_rows,)
        The held-out R² around each training row.
    expected_value_ : float
        The global forest's base value.
    """

    def __init__(
        self,
        bandwidth: float | Sequence[float] = 20,
        *,
        n_estimators: int = 500,
        weighted: bool = True,
        fixed: bool = False,
        local_weight: float = 1.0,
        max_features: int | None = None,
        min_node_size: int = 5,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.n_estimators = n_estimators
        self.weighted = weighted
        self.fixed = fixed
        self.local_weight = local_weight
        self.max_features = max_features
        self.min_node_size = min_node_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, geometry: Any) -> "GeographicalRandomForest":
        """`geometry` is a GeoSeries, a GeoDataFrame, or an array of planar x and y."""
        bandwidths = self._checked_bandwidths()
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", y_numeric=True, copy=True)
        self.crs_ = getattr(geometry, "crs", None)
        places = Locations(self._coordinates(geometry, len(X)), sphere=bool(self.crs_ and self.crs_.is_geographic))
        self._local = LocalForests(
            X,
            np.array(y, float),
            places,
            Kernel(bandwidths[0], self.weighted, self.fixed),
            self.n_estimators,
            self.max_features,
            self.min_node_size,
            seed=int(check_random_state(self.random_state).randint(2**31)),
            threads=self.n_jobs if self.n_jobs and self.n_jobs > 0 else None,
        )
        self.__dict__.pop("_global", None)
        searched = (
            [self._held_out_r2(held_out) for held_out in self._local.search(bandwidths)] if bandwidths[1:] else []
        )
        self.bandwidth_ = bandwidths[int(np.argmax(searched))] if searched else bandwidths[0]
        self._local = self._local.with_bandwidth(self.bandwidth_)

        survey = self._local.survey()
        held_out, importance = survey.predicted, survey.importance
        self.oob_prediction_ = self._blend_out_of_bag(held_out)
        self.oob_score_ = self._held_out_r2(held_out)
        self.bandwidth_scores_ = dict(zip(bandwidths, searched or [self.oob_score_], strict=True))
        self.local_importance_ = importance
        self.local_r2_ = places.local_r2(self._local.kernel, self._local.y, self.oob_prediction_)
        return self

    def predict(self, X: Any, geometry: Any) -> np.ndarray:
        """By the nearest training place's forest. For training rows, `oob_prediction_` is the honest one."""
        X, centres = self._rows_and_centres(X, geometry)
        local = self._local.predict(X, centres)
        return local if self.local_weight == 1 else blend(local, self._global.predict(X), self.local_weight)

    def score(self, X: Any, y: Any, geometry: Any) -> float | None:
        return score(np.asarray(y, float), self.predict(X, geometry))["r2"]

    def shap(self, X: Any, geometry: Any) -> "Explanation":
        """Exact SHAP values of `predict`. Base values vary by place: less `expected_value_`, that is its location."""
        return self._explain(*self._rows_and_centres(X, geometry), held_out=False)

    def oob_shap(self) -> "Explanation":
        """Exact SHAP values of `oob_prediction_`: each training row by trees that did not see its place."""
        check_is_fitted(self)
        return self._explain(self._local.X, self._local.places.of_row, held_out=True)

    @property
    def expected_value_(self) -> float:
        """The global forest's base value."""
        return float(self._global.value[self._global.roots[:-1]].mean())

    def _explain(self, X: np.ndarray, centres: np.ndarray, held_out: bool) -> "Explanation":
        from shap import Explanation

        values, base = self._local.explain(X, centres, held_out)
        if self.local_weight < 1:
            whole = forest_shap(self._global, X, usable=self._global.in_bag.T == 0 if held_out else None)
            values, base = blend(values, whole[0], self.local_weight), blend(base, whole[1], self.local_weight)
        names = list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        return Explanation(values, base_values=base, data=X, feature_names=names)

    @cached_property
    def _global(self) -> Forest:
        local = self._local
        return grow_forest(
            local.X,
            local.y,
            n_trees=max(local.n_trees, FEWEST_GLOBAL_TREES),
            columns_per_split=local.tried,
            min_node_size=local.min_node_size,
            places=local.places.of_row,
            seed=local.seed,
            threads=local.threads,
        )

    def _blend_out_of_bag(self, local: np.ndarray) -> np.ndarray:
        if self.local_weight == 1:
            return local
        whole = self._global.average(self._global.leaves(self._local.X), self._global.in_bag.T == 0)
        return blend(local, whole, self.local_weight)

    def _held_out_r2(self, local: np.ndarray) -> float:
        r2 = score(self._local.y, self._blend_out_of_bag(local))["r2"]
        return np.nan if r2 is None else r2

    def _checked_bandwidths(self) -> list[float]:
        counts = {
            "n_estimators": self.n_estimators,
            "min_node_size": self.min_node_size,
            "max_features": self.max_features,
        }
        for name, value in counts.items():
            if not ((isinstance(value, Integral) and int(value) >= 1) or (value is None and name == "max_features")):
                raise GeoXAIError(f"{name} must be a whole number of at least 1, not {value!r}.")
        if not 0 <= self.local_weight <= 1:
            raise GeoXAIError(f"local_weight must be from 0 to 1, not {self.local_weight!r}.")
        bandwidths = np.ravel(self.bandwidth)
        if not len(bandwidths) or not np.issubdtype(bandwidths.dtype, np.number):
            raise GeoXAIError(
                f"bandwidth must be a number, or numbers to search such as range(20, 51), not {self.bandwidth!r}."
            )
        return bandwidths.tolist()

    def _rows_and_centres(self, X: Any, geometry: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        return X, self._local.places.nearest(self._coordinates(geometry, len(X)))

    def _coordinates(self, geometry: Any, count: int) -> np.ndarray:
        if self.crs_ and getattr(geometry, "crs", None):
            geometry = geometry.to_crs(self.crs_)
        if hasattr(geometry, "crs"):
            coordinates = coordinates_of(geometry.geometry.to_numpy(), bool(self.crs_ and self.crs_.is_geographic))
        else:
            coordinates = np.asarray(geometry, float)
        if coordinates.shape != (count, 2):
            raise GeoXAIError(
                f"geometry must give one location for each of X's {count} rows; it has shape {coordinates.shape}."
            )
        if not np.isfinite(coordinates).all():
            raise GeoXAIError(f"geometry has no location at position {np.isfinite(coordinates).all(axis=1).argmin()}.")
        if self.crs_ and self.crs_.is_geographic and np.abs(coordinates[:, 1]).max() > 90:
            raise GeoXAIError("geometry's CRS is in degrees, but its y is no latitude. Set the right CRS.")
        return coordinates
