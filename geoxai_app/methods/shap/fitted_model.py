"""Explaining a model that was fitted elsewhere: a scikit-learn estimator or pipeline, or a booster."""

import hashlib
import secrets
import warnings
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.estimators.predicting import Predictor, fitted_names, is_classifier, raw_predictions
from geoxai_app.methods.estimators.refitting import refit
from geoxai_app.methods.shap.coalitions import EXACT_UP_TO, design
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.shap.network_shap import representative_rows
from geoxai_app.methods.trees.forest import Forest, averages_its_rows, sklearn_forests
from geoxai_app.threads import chunks

__all__ = ["FittedModel", "fitted_names"]

BACKGROUND = 32
PROBED_ROWS = 500
ROWS_PER_PREDICTION = 100_000


class FittedModel:
    """`X` holds the predictors of every row as the model takes them; `seen` lists its training rows."""

    def __init__(self, model: Any, X: pd.DataFrame, seen: np.ndarray) -> None:
        if not hasattr(model, "predict") or is_classifier(model):
            raise GeoXAIError(
                f"model must be a fitted regressor, not {type(model).__name__}. Only regression is supported."
            )
        self.model, self.X, self._seen = model, X, seen
        self._predictor = Predictor(model, X, by_name=fitted_names(model) is not None)
        steps = getattr(model, "steps", [("", model)])
        self._front, self._last = model[:-1] if len(steps) > 1 else None, steps[-1][1]
        self.kind = type(self._last).__name__
        try:
            self.predicted = self.predict(X)
        except Exception as error:  # whatever the user's model raises
            raise GeoXAIError(f"The model could not predict from {', '.join(X.columns)}: {error}") from error
        if self.predicted.shape != (len(X),) or not np.isfinite(self.predicted).all():
            raise GeoXAIError("The model must give one finite number for each row.")
        if getattr(self._last, "_n_samples", None) == len(X) > len(seen):
            raise GeoXAIError(
                f"The model was fitted on {len(X)} rows, as many as the frame has, so none is held out. "
                "Leave out train and split."
            )
        if self._front is not None:  # a column that the pipeline drops is no predictor
            self._moves = self._probe()
            used = self._moves.any(axis=1) | ~self._moves.any()
            self.X, self._moves = X.loc[:, used], self._moves[used]

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        return self._predictor.predict(rows)

    def transformed(self, rows: pd.DataFrame) -> Any:
        """What the pipeline's last step sees."""
        inputs = self._predictor.inputs(rows)
        if self._front is not None:
            inputs = self._front.transform(inputs)
        return inputs.toarray() if hasattr(inputs, "toarray") else inputs

    def refitted(self, rows: np.ndarray, y: np.ndarray) -> Predictor:
        """A copy of the model fitted to these positions of `X`, with `y` holding one value for each.

        Predict with rows of `X` under their own index labels: the copy may use a column that this model dropped.
        """
        table, by_name = self._predictor.table, self._predictor.by_name
        return Predictor(refit(self.model, self._predictor.inputs(table.iloc[rows]), y), table, by_name)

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
        draws = np.random.default_rng(0).integers(len(self.X), size=(self.X.shape[1], PROBED_ROWS))
        return pd.DataFrame({name: self.X[name].array.take(rows) for name, rows in zip(self.X, draws, strict=True)})

    @cached_property
    def _trees(self) -> Forest | None:
        return Forest.from_sklearn(self._last) if isinstance(self._last, sklearn_forests()) else None

    @property
    def forest(self) -> Forest | None:
        """The trees, if the model predicts the mean of its leaves' training rows."""
        return self._trees if averages_its_rows(self._last) else None

    @cached_property
    def _owners(self) -> np.ndarray | None:
        """The predictor behind each of the last step's inputs, or None if the pipeline mixes predictors."""
        if self._front is None:
            return np.arange(self.X.shape[1])
        return np.argmax(self._moves, axis=0) if self._moves.sum(axis=0).max() <= 1 else None

    def _probe(self) -> np.ndarray:
        """Predictors × the last step's inputs: which change with which."""
        # Rows that between them hold every level and gap, so that every input moves.
        rare = [self.X[name].astype(str).drop_duplicates().index[:100] for name in self.X]
        gaps = [self.X.index[self.X[name].isna()][:1] for name in self.X]
        rows = self.X.loc[self.X.index[:PROBED_ROWS].append([*rare, *gaps]).unique()].reset_index(drop=True)
        plain, moves = pd.DataFrame(self.transformed(rows)).astype(str), []
        for name in rows:
            shifted = rows.assign(**{name: rows[name].take(np.roll(np.arange(len(rows)), 1)).set_axis(rows.index)})
            moves.append((pd.DataFrame(self.transformed(shifted)).astype(str).fillna("") != plain.fillna("")).any())
        return np.array(moves)

    @cached_property
    def _explainer(self) -> Any:
        """shap's exact explainer, if it knows this kind of model."""
        import shap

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
        if self._trees is None and self._explainer is None:
            return "no trees can be read from the model"
        if self._owners is None:
            return "the pipeline mixes its predictors"
        if self._trees is not None:
            totals = self._trees.predict(np.asarray(self.transformed(self.X), float))
        else:
            values, base = self._by_trees(self.X)
            totals = base + values.sum(axis=1)
        return self._disagreement(totals, self.predicted)

    def _disagreement(self, totals: np.ndarray, predicted: np.ndarray) -> str | None:
        is_single = raw_predictions(self.model, self._predictor.inputs(self.X[:1])).dtype == np.float32
        rounding = (1e-5 if is_single else 1e-10) * np.abs(self.predicted).max() + 1e-6 * self.predicted.std()
        if (np.abs(totals - predicted) <= rounding).all():
            return None
        return "tree SHAP does not add up to this model's predictions"

    @property
    def by_trees(self) -> bool:
        return self._obstacle is None

    @property
    def method(self) -> str:
        if self.by_trees:
            return "exact tree SHAP"
        kind = "exact" if self.X.shape[1] <= EXACT_UP_TO else "sampled"
        return f"{kind} SHAP against {BACKGROUND} background rows, as {self._obstacle}"

    def shap(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Contributions (rows × predictors) and base values."""
        if self.by_trees:
            (values, base), predicted = self._by_trees(rows), self.predict(rows)
            self._obstacle = self._disagreement(base + values.sum(axis=1), predicted)
            if self.by_trees:
                return _with_rounding(values, predicted - base), base
        return self._by_coalitions(rows)

    def _by_trees(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        assert self._owners is not None
        values, inputs = np.zeros(rows.shape), self.transformed(rows)
        if self._trees is not None:
            grouped, base = forest_shap(self._trees, np.asarray(inputs, float), owners=self._owners)
            values[:, : grouped.shape[1]] = grouped
            return values, base
        np.add.at(values.T, self._owners, self._explainer.shap_values(inputs, check_additivity=False).T)
        return values, np.full(len(rows), np.ravel(self._explainer.expected_value)[0], float)

    def _by_coalitions(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        background = self._seen[representative_rows(self.predicted[self._seen], BACKGROUND)]
        coalitions = design(rows.shape[1], len(background), BACKGROUND, seed=0)
        pool, inner = pd.concat([self.X.iloc[background], rows]), np.zeros(rows.shape)
        size = len(coalitions.source)  # none for a single predictor
        for part in chunks(len(rows), max(1, ROWS_PER_PREDICTION // size)) if size else ():
            own = np.arange(len(rows))[part, None] + len(background)
            mixed = {
                name: pool[name].array.take(np.where(known, own, coalitions.source).ravel())
                for name, known in zip(rows.columns, coalitions.known.T, strict=True)
            }
            inner[part] = self.predict(pd.DataFrame(mixed)).reshape(len(own), -1) @ coalitions.credit
        baseline = self.predicted[background]
        return coalitions.values(inner, baseline, self.predict(rows)), np.full(len(rows), baseline.mean())


def _with_rounding(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Shares out the rounding of a model that sums in float32, in proportion to the contributions' sizes."""
    sizes = np.abs(values)
    shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return values + shares * (totals - values.sum(axis=1))[:, None]
