"""Explaining a model that was fitted elsewhere: a scikit-learn estimator or pipeline, XGBoost or LightGBM."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.shap.coalitions import EXACT_UP_TO, design
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.shap.network_shap import representative_rows
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.threads import chunks

BACKGROUND = 32
PROBED_ROWS = 500
ROWS_PER_PREDICTION = 100_000


def fitted_names(model: Any) -> list[str] | None:
    """The columns that the model was fitted on, if it remembers them."""
    names = getattr(model, "feature_names_in_", getattr(model, "feature_names", None))
    names = model.feature_name() if hasattr(model, "feature_name") else names
    return None if names is None or str(names[0]) == "Column_0" else [str(name) for name in names]


class FittedModel:
    """`X` holds the predictors of every row as the model takes them; `seen` lists its training rows."""

    def __init__(self, model: Any, X: pd.DataFrame, seen: np.ndarray) -> None:
        if not hasattr(model, "predict") or hasattr(model, "classes_"):
            raise GeoXAIError(
                f"model must be a fitted regressor, not {type(model).__name__}. Only regression is supported."
            )
        self.model, self.X, self._seen, self._taken = model, X, seen, X[:1]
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

    def _inputs(self, rows: pd.DataFrame) -> Any:
        if rows.shape[1] < self._taken.shape[1]:
            rest = self._taken.iloc[np.zeros(len(rows), int)].set_axis(rows.index)
            rows = rest.assign(**{name: rows[name].array for name in rows})
        return rows if fitted_names(self.model) else rows.to_numpy()

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        inputs = self._inputs(rows)
        if self.kind == "Booster" and hasattr(self.model, "inplace_predict"):
            return np.asarray(self.model.inplace_predict(inputs), float)
        predicted = np.asarray(self.model.predict(inputs), float)
        return predicted[:, 0] if predicted.shape[1:] == (1,) else predicted

    def transformed(self, rows: pd.DataFrame) -> Any:
        """What the pipeline's last step sees."""
        inputs = self._inputs(rows) if self._front is None else self._front.transform(self._inputs(rows))
        return inputs.toarray() if hasattr(inputs, "toarray") else inputs

    @cached_property
    def forest(self) -> Forest | None:
        try:
            return Forest.from_sklearn(self._last)
        except ValueError:
            return None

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
    def _boosted(self) -> Any:
        """shap's exact explainer, if it knows this kind of model and its values add up to the predictions."""
        import shap

        probe = self.X[:20]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                explainer = shap.TreeExplainer(self._last)
                total = explainer.shap_values(self.transformed(probe)).sum(axis=1) + explainer.expected_value
        except Exception:  # shap has no one error for a model that it cannot read
            return None
        return (
            explainer if np.allclose(total, self.predicted[:20], rtol=1e-4, atol=1e-4 * self.predicted.std()) else None
        )

    @property
    def by_trees(self) -> bool:
        return (self.forest is not None or self._boosted is not None) and self._owners is not None

    @property
    def method(self) -> str:
        if self.by_trees:
            return "exact tree SHAP"
        return f"{'exact' if self.X.shape[1] <= EXACT_UP_TO else 'sampled'} SHAP against {BACKGROUND} background rows"

    def shap(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Contributions (rows × predictors) and base values."""
        if not self.by_trees or self._owners is None:
            return self._by_coalitions(rows)
        values = np.zeros(rows.shape)
        if self.forest is not None:
            found, base = forest_shap(self.forest, np.asarray(self.transformed(rows), float), owners=self._owners)
            values[:, : found.shape[1]] = found
            return values, base
        np.add.at(values.T, self._owners, self._boosted.shap_values(self.transformed(rows), check_additivity=False).T)
        # Boosters sum in float32; their rounding goes into the base value.
        return values, self.predict(rows) - values.sum(axis=1)

    def _by_coalitions(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        background = self._seen[representative_rows(self.predicted[self._seen], BACKGROUND)]
        coalitions = design(rows.shape[1], len(background), BACKGROUND, seed=0)
        pool, inner = pd.concat([self.X.iloc[background], rows]), np.zeros(rows.shape)
        for part in chunks(
            len(rows) * bool(len(coalitions.source)), max(1, ROWS_PER_PREDICTION // (len(coalitions.source) + 1))
        ):
            own = np.arange(len(rows))[part, None] + len(background)
            mixed = {
                name: pool[name].array.take(np.where(known, own, coalitions.source).ravel())
                for name, known in zip(rows.columns, coalitions.known.T, strict=True)
            }
            inner[part] = self.predict(pd.DataFrame(mixed)).reshape(len(own), -1) @ coalitions.credit
        baseline = self.predicted[background]
        return coalitions.values(inner, baseline, self.predict(rows)), np.full(len(rows), baseline.mean())
