"""Where to measure next: the candidate places that would best cover poorly covered sites."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.applicability import APPLICABILITY, dissimilarity
from geoxai_app.analyses.cases import SIMILAR
from geoxai_app.analyses.chance import RANDOM_DRAWS, beside_chance
from geoxai_app.analyses.predictions import FIT, PREDICTIONS
from geoxai_app.methods.neighbours import nearest_elsewhere
from geoxai_app.methods.validation.coverage import best_additions
from geoxai_app.models.base import Model, core_models
from geoxai_app.models.data import Observations, Places
from geoxai_app.steps import Context, Result, Step
from geoxai_app.steps.sites import CELLS, cell_id
from geoxai_app.threads import OnProgress, portion


@dataclass(frozen=True)
class Siting(Result):
    candidates: str  # the split chosen from, or "train" for another measurement at a place like an existing one
    poorly_covered: np.ndarray
    picks: pd.DataFrame  # row, id, gap_closed and sites_helped
    check: dict[str, Any] | None  # by the sites scored, then by model
    cells: int = 0  # how many raster cells were ranked; their rows follow the sites', in the order of their sample

    def summary(self) -> dict[str, Any]:
        ranking = {"candidates": self.candidates, "poorly_covered": len(self.poorly_covered)}
        return {
            "siting": ranking | {"picks": self.picks["id"].tolist()} | ({"check": self.check} if self.check else {})
        }


def _candidate_split(context: Context) -> str:
    sites = context.sites
    options = [
        context.study.siting.candidates,
        "unmeasured",
        "validation" if len(sites.rows("test")) else None,
        "train",
    ]
    return next(split for split in options if split and len(sites.rows(split)))


def _check(
    context: Context, picks: np.ndarray, candidates: np.ndarray, poorly_covered: np.ndarray, on_progress: OnProgress
) -> dict[str, Any]:
    """Test scores with the picks added to the training sites, beside as many random candidates."""
    sites, test, rng = context.sites, context.sites.rows("test"), np.random.default_rng(context.study.seed)
    random = [rng.choice(candidates, len(picks), replace=False) for _ in range(RANDOM_DRAWS[context.effort])]
    models, checks = core_models(context), dict[str, Any]()

    def predict_with(model: Model, added: np.ndarray) -> np.ndarray:
        return model.refit(Observations.of(sites, np.union1d(sites.training, added))).predict(Places.of(sites, test))

    for done, model in enumerate(models):
        tuned, predicted = replace(model, **context[FIT(model)].tuning), [context[PREDICTIONS(model)].predicted[test]]
        predicted += tuned.each(partial(predict_with, tuned), [picks, *random], portion(on_progress, done, len(models)))
        for scope, among in {"test": np.ones(len(test), bool), "poorly_covered": np.isin(test, poorly_covered)}.items():
            if among.any():
                before, chosen, *others = (
                    context.task.scores(sites.observed[test][among], p[among]) for p in predicted
                )
                checks.setdefault(scope, {})[model.name] = beside_chance(context.task, before, chosen, others)
    return checks


def _among_cells(context: Context) -> Siting:
    cells, core, models = context[CELLS], context.observations.core, core_models(context)
    places = Places(
        np.full(len(cells.coordinates), -1), context.sites.encoder.transform(cells.predictors), cells.coordinates
    )
    areas = [context[APPLICABILITY(model)] for model in models]
    poor = np.flatnonzero(np.any([dissimilarity(area.scaling, core, places) > area.limit for area in areas], axis=0))
    trained, space = (np.hstack([area.scaling.apply(X) for area in areas]) for X in (core.X, places.X))
    gaps = nearest_elsewhere(trained, space[poor], core.places, places.rows[poor])
    chosen, gains, helped = best_additions(space[poor], gaps, space, context.study.siting.count)
    picks = {
        "row": len(context.sites) + chosen,
        "id": [cell_id(*centre) for centre in cells.coordinates[chosen]],
        "gap_closed": gains / (gaps.sum() or 1),
        "sites_helped": helped,
    }
    return Siting("unmeasured", len(context.sites) + poor, pd.DataFrame(picks), None, len(places))


def _compute(context: Context, on_progress: OnProgress) -> Siting:
    if context.offers(CELLS) and context[CELLS].grid and not context.study.siting.candidates:
        return _among_cells(context)
    sites, split, core = context.sites, _candidate_split(context), context.observations.core
    # From predictors alone, so that no test observation steers the choice that the test split then judges.
    is_poor = np.zeros(len(sites), bool)
    for model in core_models(context):
        is_poor |= context[SIMILAR(model)].far | context[APPLICABILITY(model)].outside
    poor = np.union1d(sites.assessed, sites.rows("unmeasured")) if split == "unmeasured" else sites.assessed
    poor = poor[is_poor[poor]]
    candidates = poor if split == "train" else sites.rows(split)

    space = np.hstack([context[APPLICABILITY(model)].scaling.apply(sites.X) for model in core_models(context)])
    gaps = nearest_elsewhere(space[core.rows], space[poor], core.places, core.own_place(Places.of(sites, poor)))
    chosen, gains, helped = best_additions(space[poor], gaps, space[candidates], context.study.siting.count)
    if sites.timeline:  # a station is listed once, however many of its times would help
        once = ~pd.Index(sites.places[candidates[chosen]]).duplicated()
        chosen, gains, helped = chosen[once], gains[once], helped[once]
    rows = candidates[chosen]
    picks = {"row": rows, "id": sites.ids[rows], "gap_closed": gains / (gaps.sum() or 1), "sites_helped": helped}
    can_check = split == "validation" and len(rows) and len(sites.rows("test")) and len(core) == len(sites.training)
    check = _check(context, rows, candidates, poor, on_progress) if can_check else None
    return Siting(split, poor, pd.DataFrame(picks), check)


SITING = Step(
    "siting",
    "Ranking places to measure",
    Siting,
    _compute,
    needs=lambda results: [step(model) for model in core_models(results) for step in (SIMILAR, APPLICABILITY)],
    settings=lambda results: [results.study.siting, RANDOM_DRAWS[results.effort]],
    version=2,
    applies=lambda results: "siting" not in results.study.skip,
)
