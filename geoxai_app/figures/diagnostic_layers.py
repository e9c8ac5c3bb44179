"""Map colourings from the diagnostics."""

import numpy as np

from geoxai_app.analyses.base import MODELS
from geoxai_app.analyses.families import step_of
from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Layer, Style, classes, scale
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.wording import CLUSTER_NAMES, FLAG_NAMES, MODEL_NAMES, assessed
from geoxai_app.service.models import with_cases
from geoxai_app.service.results import StudyResults
from geoxai_app.service.trust import flags

BACKGROUND = "#c9d0d8"
FLAG_SHAPES = {"non_influential": "circle", "untrustworthy": "triangle-up", "under_represented": "square"}
AGREEMENT_COLOURS = {"forest": "#56b4e9", "network": "#e69f00", "both": "#7a2a5a"}


def _flags(results: StudyResults, _: str) -> Colouring:
    labels, styles = np.full(len(results.sites), "", object), {}
    for flag, by_model in flags(results).items():  # a later flag covers an earlier one
        for who, flagged in by_model.items():
            labels[flagged] = key = f"{flag} {who}"
            styles[key] = Style(AGREEMENT_COLOURS[who], FLAG_SHAPES[flag], who, FLAG_NAMES[flag])
    return classes(
        "Flags, by model",
        labels,
        {"": Style(BACKGROUND, "dot")} | styles,
        note=f"Misses are those among the {assessed(results)}.",
    )


def _applicability(results: StudyResults, model: str) -> Colouring:
    outside = step_of(results, model, "applicability").arrays[f"{model}_outside"]
    styles = {"in": Style("#8fb8d6", "circle", "Inside"), "out": Style("#d55e00", "triangle-up", "Outside")}
    note = "Outside, the predictors are unlike any training site's, and the scores do not apply."
    return classes(f"{MODEL_NAMES[model]} applicability", np.where(outside, "out", "in"), styles, note=note)


def _dissimilarity(results: StudyResults, model: str) -> Colouring:
    note = "Distance to the most similar training site; 1 is their mean distance."
    return scale(
        f"{MODEL_NAMES[model]} dissimilarity", step_of(results, model, "applicability").arrays[model], note=note
    )


def _interval(results: StudyResults, model: str) -> Colouring:
    title = Formats(results).titled(f"{MODEL_NAMES[model]} {results.study.validation.level:.0%} interval, ±")
    return scale(title, step_of(results, model, "intervals").arrays[model])


def _clusters(results: StudyResults, model: str) -> Colouring:
    styles = {name: Style(*theme.CLUSTER_STYLES[name], label) for name, label in CLUSTER_NAMES.items()}
    labels = results.result("autocorrelation").tables[model]["cluster"].to_numpy()
    return classes(f"{MODEL_NAMES[model]} residual clusters", labels, styles, "No observation")


def _folds(results: StudyResults, _: str) -> Colouring:
    folds = np.full(len(results.sites), -1)
    folds[results.sites.training] = results.result("cross_validation").arrays["spatial_folds"]
    styles = {str(fold): Style(*theme.level_style(fold), f"Fold {fold + 1}") for fold in range(folds.max() + 1)}
    return classes("Spatial folds", folds.astype(str), {"-1": Style(BACKGROUND, "dot", "Not in training")} | styles)


def _siting(results: StudyResults, _: str) -> Colouring:
    siting, labels = results.result("siting"), np.full(len(results.sites), "", object)
    labels[siting.arrays["needy"]] = "needy"
    labels[siting.tables["picks"]["row"]] = "pick"
    styles = {
        "": Style(BACKGROUND, "dot", "Other"),
        "needy": Style("#e69f00", "triangle-up", "Poorly covered"),
        "pick": Style("#0072b2", "square", "Measure here next"),
    }
    return classes("Where to measure next", labels, styles)


def diagnostic_layers(results: StudyResults) -> dict[str, Layer]:
    models = with_cases(results)
    return {
        "flags": Layer("Flags", _flags, ("cases", "pruning")),
        "applicability": Layer("Area of applicability", _applicability, ("applicability",), models, "applicability"),
        "dissimilarity": Layer("Dissimilarity", _dissimilarity, ("applicability",), models, "applicability"),
        "interval": Layer("Interval width", _interval, ("intervals",), models, "intervals"),
        "clusters": Layer("Residual clusters", _clusters, ("autocorrelation",), MODELS),
        "folds": Layer("Spatial folds", _folds, ("cross_validation",)),
        "siting": Layer("Where to measure next", _siting, ("siting",)),
    }
