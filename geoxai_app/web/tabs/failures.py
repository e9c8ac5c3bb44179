"""The paper's diagnostics of where the models miss."""

from dataclasses import replace

import numpy as np
from markupsafe import Markup

from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.pruning import SHARE
from geoxai_app.figures import errors, theme, wording
from geoxai_app.figures.formats import fixed
from geoxai_app.models.base import core_models
from geoxai_app.service.explanation import paired_with
from geoxai_app.service.trust import flags
from geoxai_app.web.blocks import Chart, Heading, Table
from geoxai_app.web.components import macro
from geoxai_app.web.sections import Blocks, Scene

MOST_PICKED_OVER_TIME = 25_000


def _refusal(scene: Scene, title: str) -> Blocks:
    """For a model that has no held-out errors at the training sites: why not."""
    refusal = scene.results[HELD_OUT(scene.model)].refusal
    return [Heading(title, f"This needs held-out errors. {refusal}", controls=scene.switch)] if refusal else []


def residuals(scene: Scene) -> Blocks:
    results, title = scene.results, "Do both models miss the same places?"
    if not results.sites.has_split and (refusal := _refusal(scene, title)):
        return refusal
    models = paired_with(results, scene.model)
    first, second = (results[HELD_OUT(model)].errors[results.sites.assessed] for model in models)
    vary = np.ptp(first) > 0 and np.ptp(second) > 0
    agreement = f" They correlate at {fixed(np.corrcoef(first, second)[0, 1], 2)}." if vary else ""
    caption = (
        f"Held-out residuals of {wording.drawn(results, errors.MOST_SITES)}.{agreement} A miss that both share "
        f"points to the data more than to a model.{wording.residual_note(results)}"
    )
    return [
        Heading(title, caption, "Click a dot, or draw round several."),
        Chart(errors.residual_pairs(results, *models)),
    ]


def cases(scene: Scene) -> Blocks:
    caption = (
        "Outside the upright lines is a held-out miss. Above the level line, the neighbours behind a prediction are "
        "unlike it (case B). The counts below give the key."
    )
    return _refusal(scene, "Cases") or [
        Heading("Cases", caption, controls=scene.switch),
        Chart(errors.case_scatter(scene.results, scene.model)),
    ]


def _pick(scene: Scene, rows: np.ndarray) -> Markup | str:
    """Over time, so many rows would pick every station."""
    if scene.results.sites.timeline and len(rows) > MOST_PICKED_OVER_TIME:
        return f"{len(rows):,}"
    return macro("pick", rows.tolist())


def case_counts(scene: Scene) -> Blocks:
    results, assessed = scene.results, scene.results.sites.assessed
    models = [scene.model, *(model for model in core_models(results) if model is not scene.model)]
    models = [model for model in models if not results[HELD_OUT(model)].refusal]
    labels = [results[CASES(model)].labels[assessed] for model in models]
    rows = [
        [
            macro("marker", *theme.CASE_STYLES[case]) + f" {case} {title}",
            *(_pick(scene, assessed[own == case]) for own in labels),
        ]
        for case, title in wording.CASE_TITLES.items()
    ]
    caption = f"Among the {wording.assessed(results)}, all held out."
    hint = "Click a count to pick those out. The map shows the first column."
    on_map = replace(scene, model=models[0]).on_map(
        "case", results.sites.splits[assessed[0]] if results.sites.has_split else "all"
    )
    return [
        Heading("How many of each case", caption, hint, on_map),
        Table(["Case", *(model.label for model in models)], rows),
    ]


def flagged(scene: Scene) -> Blocks:
    results, noun = scene.results, scene.results.study.sites_noun
    rows = [
        [wording.FLAG_NAMES[flag], *(_pick(scene, np.flatnonzero(sites)) for sites in by_model.values())]
        for flag, by_model in reversed(flags(results).items())
    ]
    caption = (
        f"Under-represented: a miss with unlike neighbours (I-B, II-B). Untrustworthy: an unexpected miss (II-A). "
        f"Both are among the {wording.assessed(results)}. Noise alone makes many miss, so a flag is only a lead: "
        f"click a {results.study.site_noun} to see whether the miss is more than expected. "
        f"Non-influential: the least used {SHARE:.0%} of training {noun}."
    )
    headings = ["Flag", *(f"{model.label} only" for model in core_models(results)), "Both"]
    return [Heading(f"Flagged {noun}", caption, controls=scene.on_map("flags")), Table(headings, rows)]


def distances(scene: Scene) -> Blocks:
    count, title = len(errors.misses(scene.results, scene.model)), "How far away are the neighbours of a miss?"
    sample = f"a random {errors.MOST_MISSES} of " if count > errors.MOST_MISSES else ""
    caption = (
        f"A column for each of {sample}the {count:,} misses, and a dot for each of its neighbours, larger the closer "
        "the model holds it. A column that starts high has no similar training data."
    )
    return _refusal(scene, title) or [
        Heading(title, caption, controls=scene.switch),
        Chart(errors.neighbour_distances(scene.results, scene.model)),
    ]
