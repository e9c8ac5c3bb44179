"""Which training sites the models do not need, and where to measure next."""

from typing import Any

from geoxai_app.analyses.pruning import NEIGHBOURS, PRUNING, SHARE
from geoxai_app.analyses.siting import SITING
from geoxai_app.figures import wording
from geoxai_app.figures.formats import capital
from geoxai_app.models.base import core_models
from geoxai_app.web.blocks import Heading, Table
from geoxai_app.web.components import macro
from geoxai_app.web.sections import Blocks, Scene

CANDIDATES = {
    "validation": "The validation {sites} are ranked",
    "unmeasured": "The unmeasured {sites} are ranked",
    "train": "The study has no candidate places (rows with no target), so places like these {sites} are ranked",
}


def _beside_chance(scene: Scene, scores: dict[str, Any]) -> list[str]:
    skill, loss = scene.results.task.skill, scene.results.task.loss

    def error(value: float) -> str:
        return scene.formats.change(value, signed=False)

    cells = [
        f"{wording.r2_text(scores[key][skill])} / {error(scores[key][loss])}" for key in ("before", "chosen", "random")
    ]
    if (random := scores["random"])["draws"] > 1:
        cells[-1] += f" ({error(random[f'{loss}_low'])} to {error(random[f'{loss}_high'])})"
    return cells


def _cells_note(scene: Scene, scores: dict[str, Any]) -> str:
    draws = scores["random"]["draws"]
    random = f"; random is the mean of {draws} draws, with their range" if draws > 1 else ""
    task = scene.results.task
    headings = dict(zip(task.score_names, wording.score_headings(scene.results), strict=True))
    return f"Cells give {headings[task.skill]} / {headings[task.loss]}{random}."


def pruning(scene: Scene) -> Blocks:
    results, models = scene.results, core_models(scene.results)
    scored = f"the {wording.assessed(results)}" if results.sites.has_split else "a random fold's held-out part"
    caption = (
        f"Training {results.study.sites_noun} are ranked by how near the top they come among the "
        f"{NEIGHBOURS} closest neighbours of {scored}, which then score the refitted models. "
        "The ranking looks at their predictors, though not their observations, so it holds only for places like them. "
        f"{_cells_note(scene, results[PRUNING(models[0])].scores)}"
    )
    headings = ["Model", "Nothing dropped", f"Least influential {SHARE:.0%} dropped", f"Random {SHARE:.0%} dropped"]
    rows = [[model.label, *_beside_chance(scene, results[PRUNING(model)].scores)] for model in models]
    return [Heading(f"Is every training {results.study.site_noun} needed?", caption), Table(headings, rows)]


def siting(scene: Scene) -> Blocks:
    ranking, noun, title = scene.results[SITING], scene.results.study.sites_noun, "Where to measure next"
    if not len(ranking.poorly_covered):
        return [Heading(title, "No place is poorly covered.")]
    if ranking.picks.empty:
        return [Heading(title, "No candidate is closer to a poorly covered place than the training data already are.")]
    caption = (
        f"{len(ranking.poorly_covered):,} {noun} are poorly covered: case B, or outside the area of applicability. "
        f"{CANDIDATES[ranking.candidates].format(sites=noun)} by how much of the distance from those to the training "
        "data each would close, given the ones above it. Only predictors are used."
    )
    if ranking.cells:
        noun = "cells"
        caption = (
            f"{len(ranking.poorly_covered):,} of {ranking.cells:,} sampled cells are outside the area of "
            "applicability. Cells are ranked by how much of the distance from those to the training data each would "
            "close, given the ones above it. Only predictors are used."
        )
    rows = [
        [macro("site_link", site, f"{rank}. {scene.formats.site(row)}", row), f"{gap:.1%}", helped]
        for rank, (row, site, gap, helped) in enumerate(ranking.picks.itertuples(index=False), 1)
    ]
    table = Table(["Candidate", "Distance closed", f"{capital(noun)} helped"], rows, scroll=True)
    check = _siting_check(scene, ranking.check, len(rows)) if ranking.check else []
    return [Heading(title, caption, controls=scene.on_map("siting")), table, *check]


def _siting_check(scene: Scene, by_scope: dict[str, Any], count: int) -> Blocks:
    results, loss = scene.results, scene.results.task.loss
    scopes = {"test": f"All test {results.study.sites_noun}", "poorly_covered": "Poorly covered ones"}
    checks = [(scope, model, check) for scope, by_model in by_scope.items() for model, check in by_model.items()]
    rows = [
        [scopes[scope], results.model(model).label, *_beside_chance(scene, check)] for scope, model, check in checks
    ]
    wins = sum(check["chosen"][loss] < check["random"][loss] for *_, check in checks)
    caption = (
        f"Both models were refitted with these {count} added to training, and with {count} random candidates. "
        f"The ranked ones had the lower error in {wins} of {len(checks)} comparisons. "
        f"{_cells_note(scene, checks[0][2])}"
    )
    headings = ["Scored on", "Model", "None added", "Ranked added", "Random added"]
    return [Heading("Does the ranking help?", caption), Table(headings, rows, left=2)]
