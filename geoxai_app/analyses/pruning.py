"""Refitting without the least influential training sites (Stadtler et al. 2022, section 5.6)."""

from typing import Any

import numpy as np

from geoxai_app.analyses.base import MODELS, Analysis, Context, Result
from geoxai_app.analyses.fitting import RANDOM_DRAWS, beside_chance, refit
from geoxai_app.methods.neighbours import nearest
from geoxai_app.methods.network import Network
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.leaf_weights import LeafIndex
from geoxai_app.methods.validation.coverage import lowest, proximity
from geoxai_app.methods.validation.folds import splits
from geoxai_app.methods.validation.scores import score
from geoxai_app.threads import OnProgress, portion

SHARE = 0.1
NEIGHBOURS = 100
MOST_FOR_EVERY_FOLD = 5000  # training sites; beyond, one fold is precise enough


def _trials(context: Context) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """Rows to fit, rows to score and the penalty: the study's own split, or else each random fold."""
    sites, training = context.sites, context.sites.training
    if sites.has_split:
        return [(sites.core, sites.assessed, context.result("network").facts["penalty"])]
    validated = context.result("cross_validation")
    folds = splits(validated.arrays["held_out_folds"])
    folds = folds if len(training) <= MOST_FOR_EVERY_FOLD else folds[:1]
    return [
        (np.intersect1d(training[fit], sites.core), training[held], penalty)
        for (fit, held), penalty in zip(folds, validated.facts["penalties"], strict=False)
    ]


def _neighbours(model: Forest | Network, fitted_on: np.ndarray, rows: np.ndarray) -> np.ndarray:
    count = min(NEIGHBOURS, len(fitted_on))
    if isinstance(model, Network):
        return nearest(model.hidden(fitted_on), model.hidden(rows), count)[0]
    leaves = model.leaves(rows)
    index = LeafIndex.build(model, model.leaves(fitted_on))
    return index.mates(model, leaves, most=count).rows


def _one_model(context: Context, name: str, on_progress: OnProgress) -> tuple[np.ndarray, dict[str, Any]]:
    sites, seed, trials = context.sites, context.study.seed, _trials(context)
    draws = max(1, RANDOM_DRAWS[context.effort] // len(trials))
    points = np.zeros(len(sites))
    predicted = np.empty((2 + draws, len(sites)))  # with every site, pruned, then each random draw
    for trial, (fit, held, penalty) in enumerate(trials):
        whole = refit(context, name, fit, penalty)
        found = proximity(_neighbours(whole, sites.X[fit], sites.X[held]), len(fit))
        points[fit] += found
        predicted[0, held] = whole.predict(sites.X[held])
        rankings = [found, *np.random.default_rng([seed, trial]).random((draws, len(fit)))]
        for k, ranking in enumerate(rankings, 1):
            predicted[k, held] = refit(context, name, fit[~lowest(ranking, SHARE, seed)], penalty).predict(
                sites.X[held]
            )
            on_progress((trial + k / len(rankings)) / len(trials))
    scored, ranked = (np.unique(np.concatenate([trial[k] for trial in trials])) for k in (1, 0))
    everything, pruned, *random = (score(sites.observed[scored], row[scored]) for row in predicted)
    unused = np.zeros(len(sites), bool)
    unused[ranked] = lowest(points[ranked], SHARE, seed)
    return unused, beside_chance(everything, pruned, random)


def compute(context: Context, on_progress: OnProgress) -> Result:
    arrays, summary = {}, {}
    for k, model in enumerate(MODELS):
        arrays[model], summary[model] = _one_model(context, model, portion(on_progress, k, len(MODELS)))
    return Result(arrays, facts={"summary": {"pruning": summary}})


PRUNING = Analysis(
    "pruning",
    "Refitting without unused sites",
    compute,
    needs=("cross_validation",),
    settings=lambda context: RANDOM_DRAWS[context.effort],
)
