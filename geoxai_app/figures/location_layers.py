"""Map colourings of the main driver, and of the part that location plays."""

from functools import partial

import numpy as np

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.location import LOCATION_EFFECTS
from geoxai_app.analyses.main_driver import main_drivers
from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Layer, Style, change_scale, classes, scale
from geoxai_app.figures.formats import Formats
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults

MOST_DRIVERS = 12


def _main_driver(results: StudyResults, model: Model) -> Colouring:
    drivers, names = main_drivers(results, results[SHAP(model)])
    counts = np.bincount(drivers[drivers >= 0], minlength=len(names))
    commonest = np.argsort(-counts, kind="stable")[: min(MOST_DRIVERS, np.count_nonzero(counts))]
    styles = {str(driver): Style(*theme.level_style(k), names[driver]) for k, driver in enumerate(commonest)}
    other = "Another, or none" if results[SHAP(model)].explained.all() else "Another, or not in the explained sample"
    note = "What moves each prediction furthest from the base value, up or down."
    return classes(f"Main driver, {model.in_sentence}", drivers.astype(str), styles, other, note)


def _at_sites(results: StudyResults, model: Model, values: np.ndarray) -> np.ndarray:
    padded = np.full(len(results.sites), np.nan)
    padded[results[LOCATION_EFFECTS(model)].rows] = values
    return padded


def location_effect(results: StudyResults, model: Model) -> Colouring:
    values = _at_sites(results, model, results[LOCATION_EFFECTS(model)].location)
    note = f"{model.label}: what the place adds by itself. Red raises the prediction, blue lowers it."
    return change_scale(results, Formats(results).titled("The place's own effect"), values, note)


def interaction(position: int, results: StudyResults, model: Model) -> Colouring:
    values = _at_sites(results, model, results[LOCATION_EFFECTS(model)].interaction[:, position])
    title = Formats(results).titled(f"{results.study.predictors[position].label} × place")
    return change_scale(results, title, values, f"{model.label}: how its effect here differs from that elsewhere.")


def slope(position: int, results: StudyResults, model: Model) -> Colouring:
    predictor, values = results.study.predictors[position], results[LOCATION_EFFECTS(model)].slopes[:, position]
    per = Formats(results).per(predictor.unit)
    changes_sign = bool(np.nanmin(values, initial=0) < 0 < np.nanmax(values, initial=0))
    note = f"{model.label}: an association, not an effect."
    return scale(
        f"{predictor.label}: local slope ({per})", _at_sites(results, model, values), centred=changes_sign, note=note
    )


def location_layers(results: StudyResults, located_models: list[Model]) -> dict[str, Layer]:
    located = partial(Layer, step=LOCATION_EFFECTS, among=located_models)
    layers = {
        "driver": Layer("Main driver", _main_driver, SHAP),
        "location": located("The place's own effect", location_effect),
    }
    for j, predictor in enumerate(results.study.predictors):
        layers[f"interaction:{predictor.column}"] = located(f"× place: {predictor.label}", partial(interaction, j))
        if predictor.column not in results.sites.levels:
            layers[f"slope:{predictor.column}"] = located(f"Local slope: {predictor.label}", partial(slope, j))
    return layers
