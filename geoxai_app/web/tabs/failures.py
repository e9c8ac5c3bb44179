"""The paper's diagnostics: where the models miss, which sites they do not need, and where to measure next."""

from typing import Any

import numpy as np

from geoxai_app.analyses import pruning as pruning_analysis
from geoxai_app.analyses.base import MODELS
from geoxai_app.figures import errors, theme, wording
from geoxai_app.figures.formats import Formats, capital, fixed
from geoxai_app.figures.wording import MODEL_NAMES, r2_text
from geoxai_app.service.results import StudyResults
from geoxai_app.service.trust import flags
from geoxai_app.web.components import graph, macro, on_map, part
from geoxai_app.web.view import View

CANDIDATES = {
    "validation": "The validation {sites} are ranked",
    "unmeasured": "The unmeasured {sites} are ranked",
    "train": "The study has no candidate places (rows with no target), so places like these {sites} are ranked",
}


def residuals(results: StudyResults, _: View) -> Any:
    forest, network = (found[results.sites.assessed] for found in errors.held_out_residuals(results).values())
    agreement = (
        f" They correlate at {fixed(np.corrcoef(forest, network)[0, 1], 2)}."
        if np.ptp(forest) * np.ptp(network)
        else ""
    )
    caption = (
        f"Held-out residuals of {wording.drawn(results, errors.MOST_SITES)}.{agreement} A miss that both share "
        "points to the data more than to a model. Click a dot, or draw round several."
    )
    return [part("heading", "Do both models miss the same places?", caption), graph(errors.residual_pairs(results))]


def cases(results: StudyResults, view: View) -> Any:
    fitted = " These residuals are in-sample." if view.model == "network" and not results.sites.has_split else ""
    caption = (
        "Outside the upright lines is a miss. Above the level line, the neighbours behind a prediction are unlike "
        f"it (case B). The counts below give the key.{fitted}"
    )
    return [
        part("heading", "Cases", caption, macro("model_switch", view.model)),
        graph(errors.case_scatter(results, view.model)),
    ]


def _pick(rows: np.ndarray) -> Any:
    return macro("pick", rows.tolist())


def case_counts(results: StudyResults, _: View) -> Any:
    assessed = results.sites.assessed
    found = [results.result("cases").tables[model]["case"].to_numpy()[assessed] for model in MODELS]
    rows = [
        [macro("marker", *theme.CASE_STYLES[case]) + f" {case} {title}", *(_pick(assessed[f == case]) for f in found)]
        for case, title in wording.CASE_TITLES.items()
    ]
    network = "Network" if results.sites.has_split else "Network, in-sample"
    caption = f"Among the {wording.assessed(results)}. Click a count to pick those out."
    return [
        part(
            "heading",
            "How many of each case",
            caption,
            on_map("case", results.sites.splits[assessed[0]] if results.sites.has_split else "all"),
        ),
        part("table", ["Case", "Forest", network], rows),
    ]


def flagged(results: StudyResults, _: View) -> Any:
    rows = [
        [wording.FLAG_NAMES[flag], *(_pick(np.flatnonzero(found)) for found in by_model.values())]
        for flag, by_model in reversed(flags(results).items())
    ]
    caption = (
        f"Under-represented: a miss with unlike neighbours (I-B, II-B). Untrustworthy: an unexpected miss (II-A). "
        f"Both are among the {wording.assessed(results)}. "
        f"Non-influential: the least used {pruning_analysis.SHARE:.0%} of training {results.study.sites_noun}."
    )
    headings = ["Flag", "Forest only", "Network only", "Both"]
    return [
        part("heading", f"Flagged {results.study.sites_noun}", caption, on_map("flags")),
        part("table", headings, rows),
    ]


def distances(results: StudyResults, view: View) -> Any:
    count = len(errors.misses(results, view.model))
    sample = f"a random {errors.MOST_MISSES} of " if count > errors.MOST_MISSES else ""
    caption = (
        f"A column for each of {sample}the {count:,} misses, and a dot for each of its neighbours, larger the closer "
        "the model holds it. A column that starts high has no similar training data."
    )
    heading = part("heading", "How far away are the neighbours of a miss?", caption, macro("model_switch", view.model))
    return [heading, graph(errors.neighbour_distances(results, view.model))]


def _beside_chance(formats: Formats, found: dict[str, Any]) -> list[str]:
    def rmse(value: float) -> str:
        return formats.change(value, signed=False)

    cells = [f"{r2_text(found[key]['r2'])} / {rmse(found[key]['rmse'])}" for key in ("before", "chosen", "random")]
    random = found["random"]
    if random["draws"] > 1:
        cells[-1] += f" ({rmse(random['rmse_low'])} to {rmse(random['rmse_high'])})"
    return cells


def _cells_note(formats: Formats, found: dict[str, Any]) -> str:
    draws = found["random"]["draws"]
    random = f"; random is the mean of {draws} draws, with their range" if draws > 1 else ""
    return f"Cells give R² / {formats.titled('RMSE')}{random}."


def pruning(results: StudyResults, _: View) -> Any:
    formats, found = Formats(results), results.result("pruning").facts["summary"]["pruning"]
    scored = f"the {wording.assessed(results)}" if results.sites.has_split else "a random fold's held-out part"
    caption = (
        f"Training {results.study.sites_noun} are ranked by how near the top they come among the "
        f"{pruning_analysis.NEIGHBOURS} closest neighbours of {scored}, which then score the refitted models. "
        "The ranking looks at their predictors, though not their observations, so it holds only for places like them. "
        f"{_cells_note(formats, found['forest'])}"
    )
    share = f"{pruning_analysis.SHARE:.0%}"
    headings = ["Model", "Nothing dropped", f"Least influential {share} dropped", f"Random {share} dropped"]
    rows = [[MODEL_NAMES[model], *_beside_chance(formats, found[model])] for model in MODELS]
    return [part("heading", "Is every training site needed?", caption), part("table", headings, rows)]


def siting(results: StudyResults, _: View) -> Any:
    result, formats, noun = results.result("siting"), Formats(results), results.study.sites_noun
    found, picks = result.facts["summary"]["siting"], result.tables["picks"]
    if picks.empty:
        reason = "No candidate is closer to a poorly covered place than the training data already are."
        return part(
            "heading", "Where to measure next", reason if found["poorly_covered"] else "No place is poorly covered."
        )
    caption = (
        f"{found['poorly_covered']:,} {noun} are poorly covered: case B, or outside the area of applicability. "
        f"{CANDIDATES[found['candidates']].format(sites=noun)} by how much of the distance from those to the training "
        "data each would close, given the ones above it. Only predictors are used."
    )
    rows = [
        [macro("site_link", results.sites.ids[row], f"{rank}. {formats.site(row)}", row), f"{gap:.1%}", helped]
        for rank, (row, gap, helped) in enumerate(picks.itertuples(index=False), 1)
    ]
    table = part("table", ["Candidate", "Distance closed", f"{capital(noun)} helped"], rows, scroll=True)
    return [part("heading", "Where to measure next", caption, on_map("siting")), table, *_siting_check(results, found)]


def _siting_check(results: StudyResults, found: dict[str, Any]) -> list[Any]:
    if "check" not in found:
        return []
    formats, count, noun = Formats(results), len(found["picks"]), results.study.sites_noun
    scopes = {"test": f"All test {noun}", "poorly_covered": "Poorly covered ones"}
    checks = [(scope, model, check) for scope, by_model in found["check"].items() for model, check in by_model.items()]
    rows = [[scopes[scope], MODEL_NAMES[model], *_beside_chance(formats, check)] for scope, model, check in checks]
    wins = sum(check["chosen"]["rmse"] < check["random"]["rmse"] for *_, check in checks)
    caption = (
        f"Both models were refitted with these {count} added to training, and with {count} random candidates. "
        f"The ranked ones had the lower error in {wins} of {len(checks)} comparisons. "
        f"{_cells_note(formats, checks[0][2])}"
    )
    headings = ["Scored on", "Model", "None added", "Ranked added", "Random added"]
    return [part("heading", "Does the ranking help?", caption), part("table", headings, rows, left=2)]
