"""Map colourings of a study of classes: the predicted class, each one's probability, and how unsure that is."""

from functools import partial

import numpy as np

from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS, sets_at
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Layer, Style, by_class, classes, outside_marked, unit_scale
from geoxai_app.figures.formats import Formats
from geoxai_app.methods.classes import as_probabilities, likeliest, uncertainty
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults

SET_STYLES = {
    "1": Style("#8fb8d6", "circle", "One class"),
    "2": Style("#e69f00", "square", "Two"),
    "3": Style("#7a2a5a", "triangle-up", "Three or more"),
}


def _held_out_note(results: StudyResults, model: Model) -> str:
    return f"Training {results.study.sites_noun} are {'held out' if model.holds_out else 'not held out'}."


def _predicted(results: StudyResults, model: Model) -> Colouring:
    chosen = likeliest(results[PREDICTIONS(model)].predicted)
    colouring = by_class(results, f"{model.label}: likeliest class", chosen, _held_out_note(results, model))
    return outside_marked(results, model, colouring)


def _probability(outcome: int, results: StudyResults, model: Model) -> Colouring:
    values = as_probabilities(results[PREDICTIONS(model)].predicted)[:, outcome]
    title = f"{model.label}: {Formats(results).probability_name(outcome)}"
    return outside_marked(results, model, unit_scale(title, values, _held_out_note(results, model)))


def _uncertainty(results: StudyResults, model: Model) -> Colouring:
    note = "Entropy: 0 where one class is certain, and 1 where all are as likely."
    values = uncertainty(results[PREDICTIONS(model)].predicted)
    return outside_marked(results, model, unit_scale(f"{model.label}: uncertainty", values, note))


def _misclassified(results: StudyResults, model: Model) -> Colouring:
    held_out = results[HELD_OUT(model)]
    styles = {"0.0": Style("#8fb8d6", "circle", "Right"), "1.0": Style(theme.RAISES, "triangle-up", "Misclassified")}
    note = f"By held-out predictions. {held_out.refusal}"
    return classes(f"{model.label}: misclassified", held_out.misfits.astype(str), styles, "Not checked", note)


def _set_size(results: StudyResults, model: Model) -> Colouring:
    sets = sets_at(results, model, results[PREDICTIONS(model)].predicted, slice(None))
    sizes = np.zeros(len(results.sites), int) if sets is None else np.minimum(sets.sum(axis=1), len(SET_STYLES))
    note = results[PREDICTION_SETS(model)].refusal or "How many classes cannot be ruled out."
    title = f"{model.label}: {results.study.validation.level:.0%} prediction set"
    return classes(title, sizes.astype(str), SET_STYLES, "No set", note)


def class_layers(results: StudyResults) -> dict[str, Layer]:
    if not (names := results.task.classes):
        return {}
    if len(names) == 2:
        probabilities = {"probability": Layer("Probability", partial(_probability, 1), PREDICTIONS)}
    else:
        probabilities = {
            f"probability:{name}": Layer(f"Probability: {name}", partial(_probability, k), PREDICTIONS)
            for k, name in enumerate(names)
        }
    return {
        "predicted": Layer("Predicted class", _predicted, PREDICTIONS),
        **probabilities,
        "uncertainty": Layer("Uncertainty", _uncertainty, PREDICTIONS),
        "set": Layer("Prediction set size", _set_size, PREDICTION_SETS),
        "misclassified": Layer("Misclassified", _misclassified, HELD_OUT),
    }
