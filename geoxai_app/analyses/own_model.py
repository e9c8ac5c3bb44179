"""The user's own model. It lives in their Python process: only its numbers reach the store."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.base import Analysis, Context, Result, Stage
from geoxai_app.analyses.contributions import shap_result
from geoxai_app.analyses.fitting import scores_by_split
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.study.sites import sample_of
from geoxai_app.threads import OnProgress

SAMPLED_SITES = 500  # explained in advance, where that takes hundreds of predictions each


def own_model(context: Context) -> FittedModel:
    assert context.own is not None
    return context.own


def own_rows(context: Context, rows: Any) -> pd.DataFrame:
    """These sites' predictors as the model takes them."""
    return own_model(context).X.iloc[context.sites.table["row"].to_numpy()[rows] - 1]


def _predict(context: Context, _: OnProgress) -> Result:
    predicted = own_model(context).predicted[context.sites.table["row"].to_numpy() - 1]
    return Result(
        {"predicted": predicted}, facts={"summary": {"scores": {"own": scores_by_split(context.sites, predicted)}}}
    )


def _explain(context: Context, _: OnProgress) -> Result:
    model, sites = own_model(context), context.sites
    rows = sites.explained
    if not model.by_trees and len(rows) > SAMPLED_SITES:
        rows = sample_of(np.intersect1d(rows, sites.assessed), SAMPLED_SITES)
    return shap_result(context, "own", rows, model.shap(own_rows(context, rows)))


def _identity(context: Context) -> list[str]:
    model = own_model(context)
    return [model.kind, hashlib.sha256(model.predicted.tobytes()).hexdigest()]


OWN = Analysis(
    "own", "Running your model", _predict, ("sites",), settings=_identity, applies=lambda c: c.own is not None
)
OWN_SHAP = Analysis("own_shap", "Explaining your model", _explain, needs=("own",), stage=Stage.CLICK)
