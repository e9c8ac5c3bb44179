"""Each site's dissimilarity from the training data, its verdict, and held-out error by verdict."""

from dataclasses import replace
from functools import partial

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.analyses.cross_validation import SCHEMES
from geoxai_app.analyses.families import FAMILIES, Family
from geoxai_app.methods.neighbours import nearest_elsewhere, weighting
from geoxai_app.methods.scaling import Scaling
from geoxai_app.methods.validation.applicability import distance_across_folds, mean_distance, threshold
from geoxai_app.threads import OnProgress


def index_scaling(context: Context, model: str) -> Scaling:
    """Puts predictors in units of the dissimilarity index. No test site has a say in it."""
    sites = context.sites
    importance = np.nanmean(np.abs(context.result(f"{model}_shap").arrays["values"][sites.training]), axis=0)
    scaling = weighting(sites.X[sites.training], sites.owners, importance)
    return replace(scaling, scale=scaling.scale * mean_distance(scaling.apply(sites.X[sites.core]), context.study.seed))


def _by_verdict(residuals: np.ndarray, outside: np.ndarray) -> dict[str, dict[str, float | None]]:
    parts = {"inside": residuals[~outside], "outside": residuals[outside]}
    return {
        verdict: {"sites": len(found), "rmse": float(np.sqrt(np.mean(found**2))) if len(found) else None}
        for verdict, found in parts.items()
    }


def compute(family: Family, context: Context, on_progress: OnProgress) -> Result:
    sites, training = context.sites, context.sites.training
    validated = context.result(f"{family.prefix}cross_validation").arrays
    arrays: dict[str, np.ndarray] = {}
    summary = {}
    for model in family.models(context):
        space = index_scaling(context, model).apply(sites.X)
        index = nearest_elsewhere(space[sites.core], space, sites.places[sites.core], sites.own_places)
        across = {
            scheme: distance_across_folds(space[training], validated[f"{scheme}_folds"], sites.in_core[training])
            for scheme in SCHEMES
        }
        limit = threshold(across["spatial"])
        outside = (index > limit) | (sites.gaps == len(sites.predictors.columns))
        residuals = sites.observed - context.result(model).arrays["predicted"]
        errors = {
            split: _by_verdict(residuals[rows], outside[rows])
            for split in ("test", "validation", "reference")
            if len(rows := sites.rows(split))
        }
        for scheme, found in across.items():
            errors[scheme] = _by_verdict(sites.observed[training] - validated[f"{scheme}_{model}"], found > limit)
            arrays[f"{scheme}_{model}"] = found
        arrays |= {model: index, f"{model}_outside": outside}
        summary[model] = {"threshold": limit, "outside": int(outside.sum()), "errors": errors}
        on_progress(len(summary) / len(family.models(context)))
    return Result(arrays, facts={"summary": {"applicability": summary}})


APPLICABILITY = [
    Analysis(
        f"{family.prefix}applicability",
        "Finding where the models apply",
        partial(compute, family),
        needs=(f"{family.prefix}cross_validation", *family.needs),
        uses=family.uses,
        version=2,
        stage=family.trust_stage,
    )
    for family in FAMILIES
]
