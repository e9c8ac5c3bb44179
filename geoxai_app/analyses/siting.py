"""Where to measure next: the candidate places that would best cover poorly covered sites."""

from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.applicability import index_scaling
from geoxai_app.analyses.base import MODELS, Analysis, Context, Result
from geoxai_app.analyses.fitting import RANDOM_DRAWS, beside_chance, refit
from geoxai_app.methods.neighbours import nearest_elsewhere
from geoxai_app.methods.validation.coverage import best_additions
from geoxai_app.methods.validation.scores import score
from geoxai_app.threads import OnProgress


def _candidates(context: Context) -> str:
    """The split to choose from, or "train" for another measurement at a place like an existing one."""
    sites, named = context.sites, context.study.siting.candidates
    options = ([named] if named else []) + ["unmeasured"] + ["validation"] * bool(len(sites.rows("test"))) + ["train"]
    return next(split for split in options if len(sites.rows(split)))


def _check(
    context: Context, picks: np.ndarray, candidates: np.ndarray, needy: np.ndarray, on_progress: OnProgress
) -> Any:
    """Test scores with the picks added to the training sites, beside as many random candidates."""
    sites, test = context.sites, context.sites.rows("test")
    rng, penalty = np.random.default_rng(context.study.seed), context.result("network").facts["penalty"]
    additions = [
        picks,
        *(rng.choice(candidates, len(picks), replace=False) for _ in range(RANDOM_DRAWS[context.effort])),
    ]
    predicted = {model: [context.result(model).arrays["predicted"]] for model in MODELS}
    for done, added in enumerate(additions, 1):
        for model in MODELS:
            predicted[model].append(refit(context, model, np.append(sites.training, added), penalty).predict(sites.X))
        on_progress(done / len(additions))
    checks: dict[str, Any] = {}
    for scope, rows in {"test": test, "poorly_covered": np.intersect1d(needy, test)}.items():
        for model in MODELS if len(rows) else ():
            before, chosen, *random = (score(sites.observed[rows], found[rows]) for found in predicted[model])
            checks.setdefault(scope, {})[model] = beside_chance(before, chosen, random)
    return checks


def compute(context: Context, on_progress: OnProgress) -> Result:
    sites, split = context.sites, _candidates(context)
    # From predictors alone, so that no test observation steers the choice that the test split then judges.
    poor = np.zeros(len(sites), bool)
    for model in MODELS:
        poor |= context.result("cases").tables[model]["far"].to_numpy()
        poor |= context.result("applicability").arrays[f"{model}_outside"]
    needy = np.union1d(sites.assessed, sites.rows("unmeasured") if split == "unmeasured" else sites.assessed)
    needy = needy[poor[needy]]
    candidates = needy if split == "train" else sites.rows(split)

    space = np.hstack([index_scaling(context, model).apply(sites.X) for model in MODELS])
    gaps = nearest_elsewhere(space[sites.core], space[needy], sites.places[sites.core], sites.own_places[needy])
    chosen, gains, helped = best_additions(space[needy], gaps, space[candidates], context.study.siting.count)
    picks = pd.DataFrame({"row": candidates[chosen], "gap_closed": gains / (gaps.sum() or 1), "sites_helped": helped})
    summary = {"candidates": split, "poorly_covered": len(needy), "picks": sites.ids[picks["row"]].tolist()}
    if split == "validation" and len(picks) and len(sites.rows("test")) and len(sites.core) == len(sites.training):
        summary["check"] = _check(context, candidates[chosen], candidates, needy, on_progress)
    return Result({"needy": needy}, {"picks": picks}, {"summary": {"siting": summary}})


SITING = Analysis(
    "siting",
    "Ranking places to measure",
    compute,
    needs=("cases", "applicability"),
    settings=lambda context: [context.study.siting, RANDOM_DRAWS[context.effort]],
)
