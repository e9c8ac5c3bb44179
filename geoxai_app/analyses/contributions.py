"""SHAP values for each model, and the global importance that follows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import FIT, PREDICTIONS
from geoxai_app.methods.samples import sample_of
from geoxai_app.models.base import Model
from geoxai_app.models.classes import contributions_at
from geoxai_app.models.data import Contributions, Places
from geoxai_app.steps import Context, Result, Stage
from geoxai_app.threads import OnProgress

MOST_STORED = 200_000  # sites; the rest of a longer table is explained only as an export is written


@dataclass(frozen=True)
class Shap(Contributions, Result):
    """A row for each site. One that was not explained in advance holds NaN, and is explained when asked about."""

    @property
    def explained(self) -> np.ndarray:
        return ~np.isnan(self.base)


@dataclass(frozen=True, kw_only=True)
class GlobalShap(Shap):
    charted: np.ndarray  # the sites that global figures describe
    importance: np.ndarray  # their mean |SHAP|
    predictors: list[str]

    @property
    def shares(self) -> np.ndarray:
        return 100 * self.importance / (self.importance.sum() or 1)

    def summary(self) -> dict[str, Any]:
        shares = dict(zip(self.predictors, self.shares.tolist(), strict=True))
        return {"importance": shares, "explained": int(self.explained.sum())}


def _explain_rows(model: Model, context: Context, rows: np.ndarray, on_progress: OnProgress) -> Shap:
    sites = context.sites
    contributions = contributions_at(context[FIT(model)], Places.of(sites, rows), context.effort, on_progress)

    def at_every_site(values: np.ndarray) -> np.ndarray:
        padded = np.full((len(sites), *values.shape[1:]), np.nan)
        padded[rows] = values
        return padded

    return Shap(**{name: at_every_site(values) for name, values in vars(contributions).items() if values is not None})


def _explain(model: Model, context: Context, on_progress: OnProgress) -> GlobalShap:
    sites, rows, most = context.sites, context.sites.explained, context[FIT(model)].most_explained
    if most and len(rows) > most:
        rows = sample_of(np.intersect1d(rows, sites.assessed), most)
    shap, charted = _explain_rows(model, context, rows, on_progress), np.intersect1d(rows, sites.assessed)
    importance = np.abs(shap.values[charted]).mean(axis=0)
    return GlobalShap(**vars(shap), charted=charted, importance=importance, predictors=list(sites.predictors))


def _explain_remaining(model: Model, context: Context, on_progress: OnProgress) -> Shap:
    rows = np.flatnonzero(~context[SHAP(model)].explained)
    if not len(rows) or len(context.sites) > MOST_STORED:
        return Shap(np.empty(0), np.empty(0))
    return _explain_rows(model, context, rows, on_progress)


SHAP = ModelStep(
    "shap",
    "Explaining the predictions",
    GlobalShap,
    _explain,
    needs=lambda model, _: [PREDICTIONS(model)],
    settings=lambda model, results: None if model.exact else results.effort,
)
# Only exports need these.
REMAINING_SHAP = ModelStep(
    "remaining_shap",
    "Explaining the remaining sites",
    Shap,
    _explain_remaining,
    needs=lambda model, _: [SHAP(model)],
    stage=Stage.LAST,
)
