"""The Diagnostics tab's sections for a target of classes."""

from typing import Any

import numpy as np
from markupsafe import Markup

from geoxai_app.analyses.cross_validation import HELD_OUT, IN_FOLDS
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS
from geoxai_app.errors import listed
from geoxai_app.figures import class_charts, wording
from geoxai_app.figures.formats import capital
from geoxai_app.methods.classes import EVEN_ODDS, likeliest
from geoxai_app.methods.validation.class_scores import confusion
from geoxai_app.service.headline import headline_split
from geoxai_app.web.blocks import Chart, Heading, SideBySide, Table, Text
from geoxai_app.web.components import rendered
from geoxai_app.web.sections import Blocks, Scene
from geoxai_app.web.sliders import slider


def scores(scene: Scene) -> Blocks:
    caption = (
        "AUC is 0.5 by chance and 1 at best. Log loss and the Brier score judge the probabilities, and lower is "
        "better. Balanced accuracy counts every class equally, so always guessing the commonest does not flatter it. "
        "Folds are pooled, so the class shares' AUC falls below 0.5 where a fold takes much of a class away."
    )
    headings = ["Model", "Scored on", *wording.score_headings(scene.results)]
    return [Heading("Every score", caption), Table(headings, wording.score_rows(scene.results), left=2, scroll=True)]


def _threshold(scene: Scene) -> float:
    given = scene.view.number("threshold")
    return EVEN_ODDS if given is None or len(scene.results.task.classes) > 2 else min(max(given, 0), 1)


def threshold(scene: Scene) -> Blocks:
    if len(names := scene.results.task.classes) > 2:
        return []
    caption = (
        f"A place counts as {names[1]} above this probability. Lower it to miss fewer, at the cost of more false "
        "alarms. It changes the table below; scores, cards and exports use 0.5."
    )
    return [Heading("Where to draw the line", caption), slider("Threshold", "threshold", _threshold(scene), 0, 1, 0.01)]


def confusion_matrix(scene: Scene) -> Blocks:
    results, names, title = scene.results, scene.results.task.classes, "Which classes are confused?"
    source, rows, predicted = _as_quoted(scene)
    if np.isnan(predicted).any():
        refusal = results[HELD_OUT(scene.model)].refusal
        return [Heading(title, f"This needs held-out predictions. {refusal}", controls=scene.switch)]
    observed, chosen = results.sites.observed[rows], likeliest(predicted, _threshold(scene))
    counts = confusion(observed, chosen, len(names))
    totals = counts.sum(axis=1)
    shares = counts / np.maximum(totals, 1)[:, None]
    lines: list[dict[str, Any]] = [
        {
            "name": name,
            "cells": [(rows[(observed == k) & (chosen == j)].tolist(), shares[k, j]) for j in range(len(names))],
            "recall": f"{shares[k, k]:.0%}" if totals[k] else "–",
        }
        for k, name in enumerate(names)
    ]
    if len(names) == 2:
        lead = (
            f"Above {_threshold(scene):g}, it finds {counts[1, 1]:,} of the {totals[1]:,} that are {names[1]}, and "
            f"wrongly flags {counts[0, 1]:,} of the {totals[0]:,} others."
        )
    else:
        lead = f"It gets {counts.trace():,} of {totals.sum():,} right."
    caption, hint = (
        Markup("<strong>{}</strong> {}.").format(lead, source),
        "Click a count to pick those out on the map.",
    )
    return [Heading(title, caption, hint, scene.switch), Text(rendered("confusion.html", lines=lines))]


def _as_quoted(scene: Scene) -> tuple[str, np.ndarray, np.ndarray]:
    """How the headline's sites are held out, those sites, and their predictions."""
    results, split = scene.results, headline_split(scene.results, scene.model)
    if split in IN_FOLDS and results.has(step := IN_FOLDS[split](scene.model)):
        return wording.scored_on(results, split), results.sites.training, results[step].predicted
    rows = results.sites.assessed
    return f"The {wording.assessed(results)}, held out", rows, results[HELD_OUT(scene.model)].predicted[rows]


def curves(scene: Scene) -> Blocks:
    results, title = scene.results, "Can the probabilities be believed?"
    source, rows, predicted = _as_quoted(scene)
    observed = results.sites.observed[rows]
    if np.isnan(predicted).any() or not np.ptp(observed):
        return [Heading(title, "This needs held-out predictions of two or more classes.", controls=scene.switch)]
    caption = (
        f"{source}. In the calibration curve, dots on the dotted line mean that what is "
        "given 0.7 happens seven times in ten. The further a ROC curve rises above that line, the better the ranking."
    )
    charts = (class_charts.calibration_curve, class_charts.roc_curves)
    drawn = [Chart(chart(results.task, scene.model, observed, predicted)) for chart in charts]
    return [Heading(title, caption, controls=scene.switch), SideBySide(drawn)]


def prediction_sets(scene: Scene) -> Blocks:
    results, sets = scene.results, scene.results[PREDICTION_SETS(scene.model)]
    if not (calibration := sets.calibration):
        return [Heading("Do the prediction sets hold?", sets.refusal, controls=scene.switch)]
    overall, noun = calibration.overall, results.study.sites_noun
    always = [name for name, floor in zip(results.task.classes, calibration.floors, strict=True) if floor <= 0]
    caption = Markup(
        "<strong>They hold the observed class at {:.1%} of {:,} held-out {}, with {:.1f} classes in a set on "
        "average.</strong> A set lists the classes that cannot be ruled out. Each bar should reach the dotted line.{}"
    ).format(
        overall.coverage,
        overall.sites,
        noun,
        overall.size,
        f" Too rare, or too often missed, ever to be ruled out: {listed(always)}." if always else "",
    )
    rows = [
        [name, f"{part.sites:,}", f"{part.coverage:.1%}", f"{part.size:.1f}"]
        for name, part in calibration.classes.items()
    ]
    title = f"Do the {calibration.level:.0%} prediction sets hold?"
    chart = Chart(class_charts.coverage_by_class(calibration, scene.model.colour))
    return [
        Heading(title, caption, controls=scene.switch + scene.on_map("set")),
        SideBySide([chart, Table(["Observed class", capital(noun), "Covered", "Set size"], rows, scroll=True)]),
    ]


def not_offered(scene: Scene) -> Blocks:
    results = scene.results
    sentences = [f"{model.label} is left out, as {model.class_limit}." for model in results.unsuited]
    if results.target.most_classes > 2:
        sentences.append("The Location tab is left out, as GeoShapley splits one probability.")
        sentences.append("For those that need two classes, name one as positive, which sets it against the rest.")
    return [Heading("Not offered for these classes", " ".join(sentences))] if sentences else []
