"""Calling a user's model, whichever library it comes from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.classes import as_prediction


def comes_from(model: Any, library: str) -> bool:
    """Also true of a user's subclass. The library need not be installed."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(model).__mro__)


def is_classifier(model: Any) -> bool:
    """CatBoost's regressors have `classes_` too, but empty."""
    classes = getattr(model, "classes_", None)
    return classes is not None and len(classes) > 0


def check_gives_probabilities(model: Any) -> None:
    if is_classifier(model) and not hasattr(model, "predict_proba"):
        raise GeoXAIError(
            f"This {type(model).__name__} gives no probabilities, and those are what is explained. "
            "Wrap it in scikit-learn's CalibratedClassifierCV."
        )


def fitted_names(model: Any) -> list[str] | None:
    """The columns that the model was fitted on, if it remembers them."""
    if hasattr(model, "feature_name"):
        names = model.feature_name()
    elif comes_from(model, "catboost"):
        names = model.feature_names_
        if not names or names == [str(k) for k in range(len(names))]:
            return None
    else:
        names = getattr(model, "feature_names_in_", getattr(model, "feature_names", None))
    return None if names is None or str(names[0]) == "Column_0" else [str(name) for name in names]


def raw_predictions(model: Any, inputs: Any) -> np.ndarray:
    """In the precision that the model gives. A classifier gives its probabilities."""
    if is_classifier(model):
        check_gives_probabilities(model)
        return as_prediction(np.asarray(model.predict_proba(inputs)))
    # XGBoost's own Booster takes a table only this way.
    predicted = np.asarray((model.inplace_predict if hasattr(model, "inplace_predict") else model.predict)(inputs))
    return predicted[:, 0] if predicted.shape[1:] == (1,) else predicted


@dataclass(frozen=True)
class Predictor:
    """A fitted model, and the table whose columns it takes."""

    model: Any
    table: pd.DataFrame
    by_name: bool
    classes: tuple[Any, ...] = ()  # a classifier's labels, in the order wanted; one that it never met has no chance
    outcome: int | None = None  # the only one of those to predict

    def inputs(self, rows: pd.DataFrame) -> Any:
        """Columns that `rows` lacks come from the table's rows of the same index label, or else from its first."""
        if rows.shape[1] < self.table.shape[1]:
            rest = self.table.iloc[np.maximum(self.table.index.get_indexer(rows.index), 0)].set_axis(rows.index)
            rows = rest.assign(**{name: rows[name].array for name in rows})
        return rows if self.by_name else rows.to_numpy()

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        return self.raw(rows).astype(float)

    def raw(self, rows: pd.DataFrame) -> np.ndarray:
        if not self.classes:
            return raw_predictions(self.model, self.inputs(rows))
        known = np.asarray(self.model.predict_proba(self.inputs(rows)))
        columns = pd.Index(list(self.model.classes_), dtype=object).get_indexer(pd.Index(self.classes, dtype=object))
        probabilities = np.where(columns < 0, 0, known[:, columns])
        return as_prediction(probabilities) if self.outcome is None else probabilities[:, self.outcome]


def adds_up(totals: np.ndarray, predicted: np.ndarray, typical: np.ndarray | float) -> bool:
    """True if equal but for the rounding of sums of this `typical` size. `predicted` is in the model's precision."""
    size = max(np.abs(predicted).max(), np.abs(typical).max())
    return bool((np.abs(totals - predicted) <= (1e-5 if predicted.dtype == np.float32 else 1e-9) * size).all())
