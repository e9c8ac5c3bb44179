"""Map colourings from the diagnostics."""

from functools import partial

import numpy as np

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.autocorrelation import AUTOCORRELATION
from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.pruning import PRUNING
from geoxai_app.analyses.siting import SITING
from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Layer, Style, change_scale, classes, scale
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.wording import CLUSTER_NAMES, FLAG_NAMES, assessed
from geoxai_app.models.base import Model, core_models
from geoxai_app.service.results import StudyResults
from geoxai_app.service.trust import flags, interval_bounds
from geoxai_app.steps import Step
from geoxai_app.steps.folds import MATCHED_FOLDS, SPATIAL_FOLDS, Folds

BACKGROUND = "#c9d0d8"
FLAG_SHAPES = {"non_influential": "circle", "untrustworthy": "triangle-up", "under_represented": "square"}
AGREEMENT_COLOURS = ("#56b4e9", "#e69f00", "#7a2a5a")  # for each model alone, and for both


def _flags(results: StudyResults, _: Model) -> Colouring:
    labels, styles = np.full(len(results.sites), "", object), {}
    for flag, by_model in flags(results).items():  # a later flag covers an earlier one
        for (who, flagged), colour in zip(by_model.items(), AGREEMENT_COLOURS, strict=True):
            labels[flagged] = key = f"{flag} {who}"
            styles[key] = Style(colour, FLAG_SHAPES[flag], who, FLAG_NAMES[flag])
    return classes(
        "Flags, by model",
        labels,
        {"": Style(BACKGROUND, "dot")} | styles,
        note=f"Misses are those among the {assessed(results)}.",
    )


def _applicability(results: StudyResults, model: Model) -> Colouring:
    outside = results[APPLICABILITY(model)].outside
    styles = {"in": Style("#8fb8d6", "circle", "Inside"), "out": Style("#d55e00", "triangle-up", "Outside")}
    note = "Outside, the predictors are unlike any training site's, and the scores do not apply."
    return classes(f"{model.label} applicability", np.where(outside, "out", "in"), styles, note=note)


def _dissimilarity(results: StudyResults, model: Model) -> Colouring:
    note = "Distance to the most similar training site; 1 is their mean distance."
    return scale(f"{model.label} dissimilarity", results[APPLICABILITY(model)].index, note=note)


def _interval(results: StudyResults, model: Model) -> Colouring:
    intervals, (low, high) = results[INTERVALS(model)], interval_bounds(results, model)
    level = intervals.calibration.level if intervals.calibration else results.study.validation.level
    title = Formats(results).titled(f"{model.label} {level:.0%} interval, ±")
    return change_scale(results, title, (high - low) / 2, intervals.refusal, centred=False)


def _clusters(results: StudyResults, model: Model) -> Colouring:
    styles = {name: Style(*theme.CLUSTER_STYLES[name], label) for name, label in CLUSTER_NAMES.items()}
    labels = results[AUTOCORRELATION(model)].by_site["cluster"].to_numpy()
    return classes(f"{model.label} residual clusters", labels, styles, "No observation")


def _folds(title: str, step: Step[Folds], results: StudyResults, _: Model) -> Colouring:
    folds = np.full(len(results.sites), -1)
    folds[results.sites.training] = results[step].of_row
    styles = {str(fold): Style(*theme.level_style(fold), f"Fold {fold + 1}") for fold in range(folds.max() + 1)}
    return classes(title, folds.astype(str), {"-1": Style(BACKGROUND, "dot", "Not in training")} | styles)


def _siting(results: StudyResults, _: Model) -> Colouring:
    siting, labels = results[SITING], np.full(len(results.sites), "", object)
    labels[siting.poorly_covered] = "poor"
    labels[siting.picks["row"]] = "pick"
    styles = {
        "": Style(BACKGROUND, "dot", "Other"),
        "poor": Style("#e69f00", "triangle-up", "Poorly covered"),
        "pick": Style("#0072b2", "square", "Measure here next"),
    }
    return classes("Where to measure next", labels, styles)


def diagnostic_layers(results: StudyResults) -> dict[str, Layer]:
    flagging = [step(model) for model in core_models(results) for step in (CASES, PRUNING)]
    return {
        "flags": Layer("Flags", _flags, needs=flagging),
        "applicability": Layer("Area of applicability", _applicability, APPLICABILITY),
        "dissimilarity": Layer("Dissimilarity", _dissimilarity, APPLICABILITY),
        "interval": Layer("Interval width", _interval, INTERVALS),
        "clusters": Layer("Residual clusters", _clusters, AUTOCORRELATION),
        "folds": Layer("Spatial folds", partial(_folds, "Spatial folds", SPATIAL_FOLDS), needs=[SPATIAL_FOLDS]),
        "matched": Layer("Matched folds", partial(_folds, "Matched folds", MATCHED_FOLDS), needs=[MATCHED_FOLDS]),
        "siting": Layer("Where to measure next", _siting, needs=[SITING]),
    }
