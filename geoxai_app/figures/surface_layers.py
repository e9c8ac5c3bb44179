"""The surface under the sites: which band each colouring shows, and its image."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.analyses.siting import SITING
from geoxai_app.analyses.surface import CellModel
from geoxai_app.figures import theme
from geoxai_app.figures.class_layers import SET_STYLES
from geoxai_app.figures.colouring import (
    OUTSIDE,
    CellValues,
    Colouring,
    Layer,
    Style,
    Surface,
    observed,
    scale,
    unit_scale,
)
from geoxai_app.figures.formats import Formats, capital, level_name, number
from geoxai_app.figures.kept import kept
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults
from geoxai_app.service.surfaces import bands_at, is_complete, predictor_at
from geoxai_app.steps.sites import CELLS

SECONDS = 0.15  # that an image may take while its surface has no GeoTIFF
RANGE_CELLS = 500  # which, with the sites, set a scale's range
Addition = Callable[[StudyResults, Model, Colouring], Colouring]


def _band(results: StudyResults, model: Model, name: str, convert: Callable[[np.ndarray], Any] = np.asarray) -> Surface:
    def values(coordinates: np.ndarray, seconds: float) -> CellValues:
        return convert(bands_at(results, model, [name], coordinates, seconds)[name]), None

    return Surface(values, is_complete(results, model))


def _prediction(results: StudyResults, model: Model, colouring: Colouring, band: str = "prediction") -> Colouring:
    bands = [band, "applicable"] if results.has(APPLICABILITY(model)) else [band]

    def values(coordinates: np.ndarray, seconds: float) -> CellValues:
        images = bands_at(results, model, bands, coordinates, seconds)
        return results.task.decode(images[band]), images["applicable"] == 0 if len(bands) > 1 else None

    mark = OUTSIDE if len(bands) > 1 else ""
    return replace(colouring, surface=Surface(values, is_complete(results, model), mark))


def _observed_on_surface(results: StudyResults, model: Model) -> Colouring:
    note, classes = f"Dots: observed. Cells: {model.in_sentence} prediction.", results.task.classes
    if len(classes) == 2:  # a map of susceptibility says more than one of two colours
        note = f"Dots: 1 for {classes[1]}, or else 0. Cells: {model.in_sentence}."
        title = capital(Formats(results).probability_name())
        colouring = unit_scale(title, results.sites.observed, note)
        return _prediction(results, model, replace(colouring, site_title=f"Observed (1 for {classes[1]}, or else 0)"))
    colouring = replace(observed(results), title=Formats(results).measured_title, note=note)
    return _prediction(results, model, colouring, "class" if classes else "prediction")


def _set_size(results: StudyResults, model: Model, colouring: Colouring) -> Colouring:
    if not results[PREDICTION_SETS(model)].calibration:
        return colouring
    return replace(
        colouring, surface=_band(results, model, "set_size", lambda sizes: np.minimum(sizes, len(SET_STYLES)) - 1)
    )


def _class_additions(results: StudyResults) -> dict[str, Addition]:
    bands = {"predicted": "class", "probability": "prediction", "uncertainty": "uncertainty"}
    bands |= {f"probability:{name}": f"p_{name}" for name in results.task.classes}
    return {"set": _set_size, **{key: partial(_prediction, band=band) for key, band in bands.items()}}


def _over_both(colouring: Colouring, of_cells: np.ndarray, surface: Surface) -> Colouring:
    """With a range that suits the cells as well as the sites."""
    assert colouring.values is not None and colouring.scale
    wider = scale(colouring.title, colouring.values, np.concatenate([colouring.values, of_cells])).scale
    assert wider
    return replace(colouring.on(replace(colouring.scale, low=wider.low, high=wider.high)), surface=surface)


@kept
def _sampled(results: StudyResults, model: str, answer: str) -> dict[str, np.ndarray]:
    cells, cell_model = results[CELLS], CellModel.of(results, results.model(model))
    some = slice(None, None, len(cells.coordinates) // RANGE_CELLS + 1)
    return getattr(cell_model, answer)(cell_model.places(cells.predictors[some], cells.coordinates[some]))


@kept
def _driver_names(results: StudyResults, model: str) -> list[str]:
    return CellModel.of(results, results.model(model)).drivers()


def _interval(results: StudyResults, model: Model, colouring: Colouring) -> Colouring:
    def values(coordinates: np.ndarray, seconds: float) -> CellValues:
        images = bands_at(results, model, ["low", "high"], coordinates, seconds)
        return (images["high"] - images["low"]) / 2, None

    if not results[INTERVALS(model)].calibration:
        return colouring
    sample = _sampled(results, model.name, "trust")
    return _over_both(colouring, (sample["high"] - sample["low"]) / 2, Surface(values, is_complete(results, model)))


def _dissimilarity(results: StudyResults, model: Model, colouring: Colouring) -> Colouring:
    surface = replace(_band(results, model, "dissimilarity"), is_stored=False)  # no GeoTIFF holds it
    return _over_both(colouring, _sampled(results, model.name, "applicability")["dissimilarity"], surface)


def _applicability(results: StudyResults, model: Model, colouring: Colouring) -> Colouring:
    """The style for inside comes first."""
    return replace(colouring, surface=_band(results, model, "applicable", lambda is_inside: 1 - is_inside))


def _with_classes(colouring: Colouring, labels: list[str]) -> tuple[Colouring, np.ndarray]:
    """With a style for each label that no site has; and the labels' styles."""
    styles, taken = list(colouring.styles), {style.colour for style in colouring.styles}
    unused = (style for style in map(theme.level_style, range(10 * len(labels))) if style[0] not in taken)
    for label in labels:
        if label not in (style.label for style in styles):
            styles.append(Style(*next(unused, theme.level_style(len(styles))), label))
    known = [style.label for style in styles]
    return replace(colouring, styles=styles), np.array([known.index(label) for label in labels], float)


def _driver(results: StudyResults, model: Model, colouring: Colouring) -> Colouring:
    names = _driver_names(results, model.name)
    if len(names) <= len(theme.LEVEL_COLOURS):
        colouring, styles = _with_classes(colouring, names)
    else:  # the last style is that of any other driver
        known = [style.label for style in colouring.styles]
        styles = np.array([known.index(name) if name in known else len(known) - 1 for name in names], float)
    by_number = np.concatenate([[np.nan], styles])
    surface = _band(results, model, "main_driver", lambda numbers: by_number[np.nan_to_num(numbers).astype(int)])
    return replace(colouring, surface=surface)


def _value(column: str, results: StudyResults, _: Model, colouring: Colouring) -> Colouring:
    sample, image = results[CELLS].predictors[column], partial(predictor_at, results, column)
    if colouring.scale:
        return _over_both(colouring, sample.to_numpy(), Surface(lambda *where: (image(*where), None)))
    levels = sorted({*results.sites.levels[column], *sample.dropna()})
    colouring, styles = _with_classes(colouring, [level_name(level) for level in levels])

    def values(coordinates: np.ndarray, seconds: float) -> CellValues:
        classes = image(coordinates, seconds)
        return np.append(styles, np.nan)[pd.Index(levels).get_indexer(classes.ravel())].reshape(classes.shape), None

    return replace(colouring, surface=Surface(values))


def _shap(column: str, results: StudyResults, model: Model, colouring: Colouring) -> Colouring:
    return replace(colouring, surface=_band(results, model, f"shap_{column}"))


def _siting(results: StudyResults, model: Model) -> Colouring:
    picks = results[CELLS].coordinates[results[SITING].picks["row"] - len(results.sites)]
    styles = [
        Style("#dbe7f0", "square", "Covered"),
        Style("#e69f00", "square", OUTSIDE),
        Style(theme.MUTED, "dot", results.study.sites_noun.capitalize()),
        Style("#0072b2", "square", "Measure here next"),
    ]
    colouring = Colouring("Where to measure next", styles, np.full(len(results.sites), 2), points=picks)
    return _applicability(results, model, colouring)


def _added(layer: Layer, addition: Addition, results: StudyResults, model: Model) -> Colouring:
    return addition(results, model, layer.colour(results, model))


def with_surfaces(results: StudyResults, layers: dict[str, Layer]) -> dict[str, Layer]:
    additions: dict[str, Addition] = {
        "predicted": _prediction,
        "interval": _interval,
        "applicability": _applicability,
        "dissimilarity": _dissimilarity,
        "driver": _driver,
    }
    if results.task.classes:
        additions |= _class_additions(results)
    for predictor in results.study.predictors:
        additions[f"value:{predictor.column}"] = partial(_value, predictor.column)
        additions[f"shap:{predictor.column}"] = partial(_shap, predictor.column)
    changed = {
        key: replace(layer, colour=partial(_added, layer, additions[key]))
        for key, layer in layers.items()
        if key in additions
    }
    if not results.study.siting.candidates:
        changed["siting"] = replace(layers["siting"], colour=_siting, step=APPLICABILITY)
    return layers | changed | {"observed": Layer("Observed and map", _observed_on_surface, PREDICTIONS)}


def styles_at(colouring: Colouring, coordinates: np.ndarray, seconds: float = SECONDS) -> tuple[np.ndarray, np.ndarray]:
    """For an image of coordinates: each pixel's style or -1, and whether it is marked."""
    assert colouring.surface
    values, marked = colouring.surface.values(coordinates, seconds)
    styles = colouring.scale.steps(values) if colouring.scale else np.nan_to_num(values).astype(int)
    return np.where(np.isnan(values), -1, styles), np.zeros(values.shape, bool) if marked is None else marked


def surface_png(colouring: Colouring, coordinates: np.ndarray, seconds: float = SECONDS, stripe: int = 1) -> bytes:
    """Marked cells get white stripes that are `stripe` pixels wide, and run on from tile to tile."""
    from geoxai_app.inputs.rasters.geotiffs import png

    styles, marked = styles_at(colouring, coordinates, seconds)
    colours = [[*bytes.fromhex(style.colour[1:]), 255] for style in colouring.styles]
    image = np.array([*colours, [0, 0, 0, 0]], np.uint8)[styles]
    image[marked & (np.indices(styles.shape).sum(axis=0) // stripe % 4 == 0), :3] = 255
    return png(image)


def tip_at(colouring: Colouring, lon: float, lat: float) -> str:
    assert colouring.surface
    values, marked = colouring.surface.values(np.array([[[lon, lat]]]), SECONDS)
    if np.isnan(value := values.item()):
        return ""
    shown = f"{colouring.title}: {number(value) if colouring.scale else colouring.styles[int(value)].label}"
    return f"{shown}\n{colouring.surface.mark}" if marked is not None and marked.item() else shown
