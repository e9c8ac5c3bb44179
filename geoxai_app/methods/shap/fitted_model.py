"""Explaining a model that was fitted elsewhere: a scikit-learn estimator or pipeline, or a booster."""

import hashlib
import secrets
import warnings
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.classes import as_probabilities
from geoxai_app.methods.estimators.converted import Converted, NotConvertible
from geoxai_app.methods.estimators.converting import convert, is_booster
from geoxai_app.methods.estimators.pipelines import moving_inputs
from geoxai_app.methods.estimators.predicting import (
    Predictor,
    adds_up,
    check_gives_probabilities,
    comes_from,
    fitted_names,
    is_classifier,
)
from geoxai_app.methods.estimators.refitting import refit
from geoxai_app.methods.shap.coalitions import EXACT_UP_TO, coalition_shap
from geoxai_app.methods.shap.converted_shap import converted_geo_shapley, converted_shap
from geoxai_app.methods.shap.geo_shapley import GeoShapley, location_last, sampled_geo_shapley
from geoxai_app.methods.shap.network_shap import representative_rows
from geoxai_app.methods.trees.forest import Forest, averages_its_rows
from geoxai_app.threads import OnProgress, ignore

__all__ = ["FittedModel", "fitted_names"]

BACKGROUND = 32
SHUFFLED_ROWS = 500
LONGEST_CALL = 200  # characters
DISAGREES = "tree SHAP does not add up to this model's predictions"


class FittedModel:
    """`X` holds the predictors of every row as the model takes them; `seen` lists its training rows.

    `split` says that the other rows are held out from the model, which is checked where it can be. A classifier
    predicts the probabilities of `classes`, by default its own. Of more than two, explain one by `of_class`.
    """

    def __init__(
        self, model: Any, X: pd.DataFrame, seen: np.ndarray, *, split: bool = True, classes: Sequence[Any] = ()
    ) -> None:
        if not hasattr(model, "predict"):
            raise GeoXAIError(f"model must be a fitted regressor or classifier, not {type(model).__name__}.")
        check_gives_probabilities(model)
        self.classes = tuple(classes or model.classes_) if is_classifier(model) else ()
        self._of_class: dict[int, FittedModel] = {}
        self.model, self.X, self._seen = model, X, seen
        self.columns = X.columns  # also those that a pipeline drops
        self._predictor = Predictor(model, X, fitted_names(model) is not None, self.classes)
        steps = getattr(model, "steps", [("", model)])
        self._front, self._last = model[:-1] if len(steps) > 1 else None, steps[-1][1]
        self.kind = type(self._last).__name__
        try:
            self.predicted = self.predict(X)
        except Exception as error:  # whatever the user's model raises
            raise GeoXAIError(f"The model could not predict from {', '.join(X.columns)}: {error}") from error
        if (
            self.predicted.shape != ((len(X), len(self.classes)) if len(self.classes) > 2 else (len(X),))
            or not np.isfinite(self.predicted).all()
        ):
            raise GeoXAIError("The model must give one finite number for each row.")
        if split and getattr(self._last, "_n_samples", None) == len(X) > len(seen):
            raise GeoXAIError(
                f"The model was fitted on {len(X)} rows, as many as the frame has, so none is held out. "
                "Leave out train and split."
            )
        if self._front is not None:  # a column that the pipeline drops is no predictor
            self._moves = moving_inputs(X, self.transformed)
            used = self._moves.any(axis=1) | ~self._moves.any()
            self.X, self._moves = X.loc[:, used], self._moves[used]

    @property
    def description(self) -> str:
        """With the call that made it, if it prints as one that fits a sentence."""
        call = " ".join(repr(self._last).split())
        kind = call if call.startswith(f"{self.kind}(") and len(call) <= LONGEST_CALL else self.kind
        steps = [] if self._front is None else [type(step).__name__ for _, step in self._front.steps]
        after = f" after {', '.join(steps)}" if steps else ""
        return f"{kind}{after}, fitted to {len(self._seen):,} rows"

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        return self._predictor.predict(rows)

    def of_class(self, k: int) -> "FittedModel":
        """The same model, predicting only the probability of `classes[k]`."""
        if k not in self._of_class:
            single = copy(self)
            for name in ("_trees", "_obstacle", "_background"):
                vars(single).pop(name, None)
            single._predictor = replace(self._predictor, outcome=k)
            single.predicted = as_probabilities(self.predicted)[:, k]
            self._of_class[k] = single
        return self._of_class[k]

    def transformed(self, rows: pd.DataFrame) -> Any:
        """What the pipeline's last step sees."""
        inputs = self._last_inputs(rows)
        return inputs.toarray() if hasattr(inputs, "toarray") else inputs

    def _last_inputs(self, rows: pd.DataFrame) -> Any:
        inputs = self._predictor.inputs(rows)
        return inputs if self._front is None else self._front.transform(inputs)

    def refitted(self, rows: np.ndarray, y: np.ndarray) -> Predictor:
        """A copy of the model fitted to these positions of `X`, with `y` holding one value for each.

        Predict with rows of `X` under their own index labels: the copy may use a column that this model dropped.
        """
        labels = np.array([self.classes[k] for k in y.astype(int)]) if self.classes else y
        inputs = self._predictor.inputs(self._predictor.table.iloc[rows])
        return replace(self._predictor, model=refit(self.model, inputs, labels))

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the model by its state, and by its answers between the rows, which show its code as well."""
        try:
            state = joblib.hash(self.model, hash_name="sha1")
            # Rounded, as a sum over threads differs in its last digit from run to run.
            answers = self.predict(self._shuffled).astype(np.float32)
        except Exception:  # a model that cannot be serialised shares its results with no other
            return secrets.token_hex(32)
        return hashlib.sha256(state.encode() + answers.tobytes()).hexdigest()

    @cached_property
    def _shuffled(self) -> pd.DataFrame:
        """Rows such as a what-if makes: each value from another row."""
        draws = np.random.default_rng(0).integers(len(self.X), size=(self.X.shape[1], SHUFFLED_ROWS))
        return pd.DataFrame({name: self.X[name].array.take(rows) for name, rows in zip(self.X, draws, strict=True)})

    @cached_property
    def _converted(self) -> Converted | NotConvertible:
        try:
            return convert(self._last)
        except NotConvertible as refusal:
            return refusal

    @cached_property
    def _trees(self) -> Converted | NotConvertible:
        """Those of the one number that is explained."""
        trees, outcome = self._converted, self._predictor.outcome
        if isinstance(trees, NotConvertible) or not self.classes:
            return trees
        if trees.link == "softmax":
            return NotConvertible("a class's probability is no sum of the booster's trees")
        label, own = self.classes[1 if outcome is None else outcome], list(self.model.classes_)
        if label not in own:
            return NotConvertible("the model never met the class")
        if trees.has_classes:
            return trees.of_class(own.index(label))
        return trees if own.index(label) else replace(trees, forest=replace(trees.forest, value=-trees.forest.value))

    @property
    def forest(self) -> Forest | None:
        """The trees, if the model predicts the mean of its leaves' training rows."""
        trees = self._converted
        return trees.forest if isinstance(trees, Converted) and averages_its_rows(self._last) else None

    @cached_property
    def _owners(self) -> np.ndarray:
        """The predictor behind each of the last step's inputs. One that never moves gets the first."""
        return np.arange(self.X.shape[1]) if self._front is None else np.argmax(self._moves, axis=0)

    @cached_property
    def _explainer(self) -> Any:
        """shap's exact explainer, for trees that are not converted here."""
        import shap

        if self.classes or (is_booster(self._last) and not comes_from(self._last, "catboost")):
            return None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                explainer = shap.TreeExplainer(self._last)
                explainer.shap_values(self.transformed(self.X[:1]), check_additivity=False)
        except Exception:  # shap has no one error for a model that it cannot read
            return None
        return explainer

    @cached_property
    def _obstacle(self) -> str | None:
        """Why tree SHAP cannot explain this model. Every row is tried, so that all get the same method."""
        if self.predicted.ndim > 1:
            return self.of_class(0)._obstacle
        trees = self._trees
        if isinstance(trees, NotConvertible) and self._explainer is None:
            return str(trees)
        if self._front is not None and self._moves.sum(axis=0).max() > 1:
            return "the pipeline mixes its predictors"
        if isinstance(trees, Converted):
            is_used = np.isin(np.arange(trees.n_inputs), trees.sources[trees.forest.column[trees.forest.left >= 0]])
            totals, base = trees.predict(trees.read(self._last_inputs(self.X))), float(self.predicted.mean())
        else:
            values, base = self._by_explainer(self.X)
            is_used, totals = np.abs(values).sum(axis=0) > 0, base + values.sum(axis=1)
        if self._front is not None and (is_used & ~self._moves.any(axis=0)).any():
            return "these rows do not show which predictor is behind each of the trees' inputs"
        return None if adds_up(totals, self._predictor.raw(self.X), base) else DISAGREES

    @property
    def by_trees(self) -> bool:
        return self._obstacle is None

    @property
    def method(self) -> str:
        if self.by_trees:
            return "exact tree SHAP" + self._rescaling
        kind = "exact" if self.X.shape[1] <= EXACT_UP_TO else "sampled"
        return f"{kind} SHAP against {len(self._background)} background rows, as {self._obstacle}"

    @property
    def _rescaling(self) -> str:
        if isinstance(self._trees, Converted) and self._trees.link != "identity":
            return f" on the {self._trees.link} scale, rescaled to add up to the prediction"
        return ""

    @cached_property
    def _background(self) -> pd.DataFrame:
        return self.X.iloc[self._seen[representative_rows(self.predicted[self._seen], BACKGROUND)]]

    def _players(self, location: Sequence[str]) -> np.ndarray:
        return location_last(np.arange(self.X.shape[1]), np.flatnonzero(self.X.columns.isin(location)))

    def shap(self, rows: pd.DataFrame, location: Sequence[str] = ()) -> tuple[np.ndarray, np.ndarray]:
        """Contributions (rows × predictors) and base values.

        The columns named in `location` play as one, whose contribution comes last, after the other predictors'.
        """
        players = self._players(location)
        if self.by_trees:
            values, trees = np.zeros((len(rows), players.max() + 1)), self._trees
            if isinstance(trees, Converted):
                by_player, base = converted_shap(trees, trees.read(self._last_inputs(rows)), players[self._owners])
                values[:, : by_player.shape[1]] = by_player
            else:
                by_input, expected = self._by_explainer(rows)
                np.add.at(values.T, players[self._owners], by_input.T)
                base = np.full(len(rows), expected)
            if (checked := self._on_prediction_scale(rows, values, base)) is not None:
                return checked
        return coalition_shap(self.predict, rows, self._background, players, BACKGROUND)

    def geo_shapley(
        self,
        rows: pd.DataFrame,
        location: Sequence[str],
        *,
        orders: int = 64,
        seed: int = 0,
        on_progress: OnProgress = ignore,
    ) -> GeoShapley:
        """On the prediction's scale. The predictors are the columns of `X` that `location` does not name."""
        if not 0 < self.X.columns.isin(location).sum() < self.X.shape[1]:
            raise GeoXAIError("The model must use the coordinates, and at least one other predictor.")
        players, trees = self._players(location), self._trees
        if self.by_trees and isinstance(trees, Converted) and players.max() in players[self._owners]:
            raw = converted_geo_shapley(trees, trees.read(self._last_inputs(rows)), players[self._owners])
            effects = np.column_stack([raw.primary, raw.interaction, raw.location])
            if (checked := self._on_prediction_scale(rows, effects, raw.base_values)) is not None:
                effects, base = checked
                primary, interaction = np.split(effects[:, :-1], 2, axis=1)
                return GeoShapley(base, primary, effects[:, -1], interaction, raw.error, raw.method + self._rescaling)
        values = sampled_geo_shapley(
            self.predict, rows, self._background, players, orders=orders, seed=seed, on_progress=on_progress
        )
        return replace(values, method=f"{values.method}, as {self._obstacle or 'the trees cannot be converted'}")

    def _by_explainer(self, rows: pd.DataFrame) -> tuple[np.ndarray, float]:
        values = self._explainer.shap_values(self.transformed(rows), check_additivity=False)
        return values, float(np.ravel(self._explainer.expected_value)[0])

    def _on_prediction_scale(
        self, rows: pd.DataFrame, values: np.ndarray, base: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The trees' values, checked against the model. If they fail, it is never again explained by its trees."""
        if isinstance(self._trees, Converted) and self._trees.link != "identity":
            # By the link's mean slope between the base value and the prediction.
            sums = values.sum(axis=1)
            steps = np.where(np.abs(sums) < 1e-8, 1e-8, sums)
            slopes = (self._trees.output(base + steps) - self._trees.output(base)) / steps
            values, base = values * slopes[:, None], self._trees.output(base)
        predicted = self._predictor.raw(rows)
        if not adds_up(base + values.sum(axis=1), predicted, float(np.abs(self.predicted).max())):
            self._obstacle = DISAGREES
            return None
        return _with_rounding(values, predicted - base), base


def _with_rounding(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Shares out the rounding of a model that sums in float32, in proportion to the contributions' sizes."""
    sizes = np.abs(values)
    shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return values + shares * (totals - values.sum(axis=1))[:, None]
