"""The user's own model. It lives in their Python process, and only its numbers reach the store."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.methods.shap.geo_shapley import GeoShapley
from geoxai_app.models.base import Fitted, Model, register
from geoxai_app.models.data import Contributions, Influence, Observations, Places
from geoxai_app.models.located import padded
from geoxai_app.settings import MAX_CLASSES
from geoxai_app.steps import Context, Results, Stage, Step
from geoxai_app.steps.folds import Folds
from geoxai_app.study.schema import Study
from geoxai_app.study.sites import Sites
from geoxai_app.threads import OnProgress, ignore

SAMPLED_SITES = 500  # explained in advance, where that takes hundreds of predictions each


def _frame_rows(sites: Sites, rows: np.ndarray) -> np.ndarray:
    return sites.table["row"].to_numpy()[rows] - 1


@dataclass(frozen=True)
class OwnFit(Fitted):
    model: FittedModel
    sites: Sites
    estimator: Any  # the model itself, or in a fold its clone

    def _frame(self, places: Places) -> pd.DataFrame:
        """The places' predictors as the model takes them."""
        if (places.rows < 0).any():
            return self._decoded(places.X)
        frame = self.model.X.iloc[_frame_rows(self.sites, places.rows)].copy()
        for position, value in places.changes.items():
            name = self.sites.predictors.columns[position]
            if isinstance(value, str):  # the level as the user's frame spells and types it
                example = np.full(len(frame), np.argmax(self.sites.values[position] == value))
                frame[name] = self.model.X[name].iloc[_frame_rows(self.sites, example)].array
            elif pd.api.types.is_numeric_dtype(frame[name]):
                frame[name] = value
            else:
                frame[name] = frame[name].where(np.zeros(len(frame), bool))
        return frame

    def _decoded(self, X: np.ndarray) -> pd.DataFrame:
        """For raster cells, which are no rows of the user's frame. Each level is spelled and typed as it is there."""
        columns, encoder = {}, self.sites.encoder
        for position, name in enumerate(encoder.names):
            inputs, theirs = X[:, self.sites.owners == position], self.model.X[name]
            if name not in encoder.levels:
                columns[name] = inputs[:, 0]
                continue
            if name in encoder.ordered:
                codes = np.nan_to_num(inputs[:, 0], nan=-1).astype(int)
            else:
                codes = np.where(inputs.any(axis=1), inputs.argmax(axis=1), -1)
            examples = np.array([np.argmax(self.sites.values[position] == level) for level in encoder.levels[name]])
            columns[name] = theirs.iloc[_frame_rows(self.sites, examples[codes])].where(codes >= 0).array
        return pd.DataFrame(columns)[self.model.X.columns]

    def predict(self, places: Places) -> np.ndarray:
        try:
            return self.estimator.predict(self._frame(places))
        except (ValueError, TypeError) as error:
            raise GeoXAIError(f"Your model cannot predict from these values: {error}") from error

    def of_class(self, outcome: int) -> "OwnFit":
        single = self.model.of_class(outcome)
        return replace(self, model=single, estimator=single)

    def explain(self, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
        return Contributions(*self.model.shap(self._frame(places)))

    def geo_shapley(self, places: Places, coordinates: list[int], on_progress: OnProgress = ignore) -> GeoShapley:
        names = list(self.model.X.columns[coordinates])
        return padded(self.model.geo_shapley(self._frame(places), names, on_progress=on_progress), coordinates)

    @property
    def most_located(self) -> int | None:
        return None if self.model.by_trees else super().most_located

    def _leaves(self, places: Places) -> np.ndarray:
        assert self.model.forest
        return self.model.forest.leaves(np.asarray(self.model.transformed(self._frame(places)), float))

    @cached_property
    def _training_leaves(self) -> np.ndarray:
        return self._leaves(self.training.as_places())

    def influence(self, place: Places) -> Influence | None:
        """For a scikit-learn forest. Its bags are not known, so leaf mates share each leaf equally."""
        if self.model.forest is None:
            return None
        together = self._training_leaves == self._leaves(place)
        weights = (together / np.maximum(together.sum(axis=0), 1)).sum(axis=1)
        if not (mates := weights > 0).any():
            return None
        return Influence.ranked(self.training.rows[mates], weights[mates] / weights.sum(), together[mates].sum(axis=1))

    @property
    def most_explained(self) -> int | None:
        return None if self.model.by_trees else SAMPLED_SITES


@register
@dataclass(frozen=True)
class OwnModel(Model):
    name, label, colour, fitted_type = "own", "Your model", "#c2571a", OwnFit
    rank, stage = 0, Stage.CLICK
    exact = leading = True
    stores_fit = always_refits = False
    most_classes = MAX_CLASSES

    model: FittedModel
    sites: Sites | None = None  # known once the frame has been read as a study

    @classmethod
    def for_study(cls, study: Study, effort: str, own: FittedModel | None) -> Self | None:
        return cls(own) if own else None

    def settings(self) -> str:
        return self.model.fingerprint

    def fit_study(self, context: Context, on_progress: OnProgress) -> OwnFit:
        return OwnFit(context.observations, self.model, context.main_table, self.model)

    def in_fold(self, context: Context, folds: Step[Folds], fold: int) -> "OwnModel":
        return OwnModel(self.model, context.main_table)

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> OwnFit:
        """Fits a clone, and leaves the user's model as it is."""
        assert self.sites
        clone = self.model.refitted(_frame_rows(self.sites, observations.rows), observations.y)
        return OwnFit(observations, self.model, self.sites, clone)

    def describe(self, results: Results, fitted: OwnFit) -> str:
        return (
            f"The user's {self.model.description}, and explained by {self.model.method}. It is never changed: its "
            "scores in folds, cases and intervals come from clones that are fitted without the fold. The other models "
            f"are GeoXAI's, fitted to the {len(results.observations):,} training rows for comparison."
        )
