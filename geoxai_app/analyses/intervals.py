"""Each site's prediction interval, and how often intervals hold observations that did not calibrate them."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.analyses.cross_validation import SCHEMES
from geoxai_app.analyses.families import FAMILIES, Family, step_of
from geoxai_app.methods.validation.folds import splits
from geoxai_app.methods.validation.intervals import HeldOut, calibrate, half_width
from geoxai_app.sphere import quadrants
from geoxai_app.threads import OnProgress


def _regions(context: Context) -> np.ndarray:
    """Each site's region by the study's column, or else its quarter of the study."""
    table = context.sites.table
    if context.study.data.region or context.study.data.group:
        return table["region"].to_numpy()
    return quadrants(table["lon"].to_numpy(), table["lat"].to_numpy())


def _one_model(context: Context, model: str) -> tuple[np.ndarray, dict[str, Any]]:
    sites, training, level = context.sites, context.sites.training, context.study.validation.level
    validated, index = (step_of(context, model, step).arrays for step in ("cross_validation", "applicability"))
    near, far = (
        HeldOut(np.abs(sites.observed[training] - validated[f"{scheme}_{model}"]), index[f"{scheme}_{model}"])
        for scheme in SCHEMES
    )
    coefficients = calibrate(near, far, level)
    widths = half_width(coefficients, index[model])

    errors, checked = np.abs(sites.observed - context.result(model).arrays["predicted"]), widths.copy()
    errors[training] = near.errors
    for fit, held in splits(validated["held_out_folds"]):
        checked[training[held]] = half_width(
            calibrate(near.subset(fit), far.subset(fit), level), near.dissimilarity[held]
        )
    covered = pd.DataFrame({"region": _regions(context), "covered": errors <= checked, "width": checked})
    covered = covered.iloc[sites.assessed]
    by_region = covered.groupby("region").agg(
        sites=("covered", "size"), coverage=("covered", "mean"), half_width=("width", "mean")
    )
    return widths, {
        "level": level,
        "coefficients": coefficients,
        "coverage": covered["covered"].mean(),
        "half_width": covered["width"].mean(),
        "regions": by_region.sort_values("sites", ascending=False, kind="stable").to_dict("index"),
    }


def compute(family: Family, context: Context, _: OnProgress) -> Result:
    found = {model: _one_model(context, model) for model in family.models(context)}
    return Result(
        arrays={model: widths for model, (widths, _) in found.items()},
        tables={"regions": pd.DataFrame({"region": _regions(context)})},
        facts={"summary": {"intervals": {model: facts for model, (_, facts) in found.items()}}},
    )


INTERVALS = [
    Analysis(
        f"{family.prefix}intervals",
        "Calibrating intervals",
        partial(compute, family),
        needs=(f"{family.prefix}applicability",),
        settings=lambda context: context.study.validation.level,
        stage=family.trust_stage,
    )
    for family in FAMILIES
]
