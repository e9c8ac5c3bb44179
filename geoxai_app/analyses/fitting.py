"""Fitting a study's models to any of its sites, with all tuning kept among those sites."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.base import Context
from geoxai_app.methods.network import Network, fit_network
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.training import Training
from geoxai_app.methods.validation.folds import Split
from geoxai_app.methods.validation.scores import score
from geoxai_app.methods.validation.tuning import choose_penalty, inner_splits
from geoxai_app.study.sites import Sites, sample_of
from geoxai_app.threads import OnProgress, ignore

ROWS_PER_NODE_SIZE = 2500
MOST_TUNED_ON = 3000
RANDOM_DRAWS = {"quick": 1, "standard": 3, "paper": 20}


def node_size(context: Context, n_rows: int) -> int:
    """By default trees stop at a few thousand leaves, so that a site is explained within a click."""
    return context.study.forest.min_node_size or max(1, n_rows // ROWS_PER_NODE_SIZE)


def seed_of(seed: int, run: int) -> int:
    """The first run has the study's own seed, and no two studies' seeds share their later runs."""
    return int(np.random.SeedSequence([seed, run]).generate_state(1)[0]) if run else seed


def stacked(runs: Iterable[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    listed = list(runs)
    return {name: np.stack([run[name] for run in listed]) for name in listed[0]}


def training_on(context: Context, rows: np.ndarray) -> Training:
    sites, settings = context.sites, context.study.forest
    share = min((settings.columns_per_split or np.inf) / len(sites.owners), 1.0)
    table = sites.X[rows], sites.observed[rows], sites.owners, sites.places[rows]
    return Training(*table, settings.trees, share, node_size(context, len(rows)))


def forest_on(context: Context, rows: np.ndarray) -> Forest:
    return training_on(context, rows).grow(context.study.seed)


def penalty_for(
    context: Context, rows: np.ndarray, validation: np.ndarray | None = None, on_progress: OnProgress = ignore
) -> float:
    """The study's penalty; failing that, the best on `validation`, or on folds within `rows`."""
    sites, study = context.sites, context.study
    if study.network.penalty is not None:
        return study.network.penalty
    rows = sample_of(rows, MOST_TUNED_ON)
    trials: list[Split] = [(rows[fit], rows[held]) for fit, held in inner_splits(sites.places[rows], study.seed)]
    if validation is not None and len(validation):
        trials = [(rows, validation)]
    return choose_penalty(
        sites.X, sites.observed, trials, hidden=study.network.hidden, seed=study.seed, on_progress=on_progress
    )


def network_on(context: Context, rows: np.ndarray, penalty: float) -> Network:
    sites, study = context.sites, context.study
    return fit_network(
        sites.X[rows], sites.observed[rows], hidden=study.network.hidden, penalty=penalty, seed=study.seed
    )


def refit(context: Context, model: str, rows: np.ndarray, penalty: float) -> Forest | Network:
    rows = rows[context.sites.in_core[rows] | (context.sites.splits[rows] != "train")]
    return forest_on(context, rows) if model == "forest" else network_on(context, rows, penalty)


def beside_chance(before: Any, chosen: Any, random: list[Any]) -> dict[str, Any]:
    """Scores before and after a chosen change to the training sites, and after random changes as large."""
    draws = pd.DataFrame(random, dtype=float)
    spread = {"draws": len(draws), "rmse_low": draws["rmse"].min(), "rmse_high": draws["rmse"].max()}
    return {"before": before, "chosen": chosen, "random": draws.mean().to_dict() | spread}


def scores_by_split(sites: Sites, fitted: np.ndarray) -> dict[str, Any]:
    rows = {split: sites.rows(split) for split in ("train", "validation", "test", "reference")}
    return {split: score(sites.observed[found], fitted[found]) for split, found in rows.items() if len(found)}
