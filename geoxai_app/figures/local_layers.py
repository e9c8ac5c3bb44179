"""Map colourings from the local models."""

from functools import partial

import numpy as np

from geoxai_app.analyses.local import LOCAL_STATISTICS, adjustable_models, local_models
from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Layer, Style, classes, scale
from geoxai_app.figures.formats import Formats
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults

MOST_LEADERS = 12


def local_importance(results: StudyResults, model: Model) -> np.ndarray:
    shares = results[LOCAL_STATISTICS(model)].importance
    assert shares is not None
    return shares


def _importance(position: int, results: StudyResults, model: Model) -> Colouring:
    shares = local_importance(results, model)
    title = f"{results.study.predictors[position].label}: {model.label} importance (%)"
    return scale(title, shares[:, position], shares.ravel(), note="Its share of the local forest's impurity decrease.")


def _leading(results: StudyResults, model: Model) -> Colouring:
    shares = np.nan_to_num(local_importance(results, model))
    leaders = np.where(shares.any(axis=1), shares.argmax(axis=1), -1)
    commonest = np.sort(
        np.argsort(-np.bincount(leaders + 1, minlength=shares.shape[1] + 1)[1:], kind="stable")[:MOST_LEADERS]
    )
    styles = {str(j): Style(*theme.level_style(k), results.study.predictors[j].label) for k, j in enumerate(commonest)}
    return classes(f"Leading predictor, {model.label}", leaders.astype(str), styles, "Another, or none")


def _r2(results: StudyResults, model: Model) -> Colouring:
    note = "Held-out R² over each neighbourhood. Below zero, its own mean does better."
    return scale(
        f"Local R², {model.label}",
        results[LOCAL_STATISTICS(model)].r2,
        np.array([-1.0, 1.0] * 50),
        centred=True,
        note=note,
    )


def _slope(column: int, results: StudyResults, model: Model) -> Colouring:
    predictor, slopes = results.study.predictors[results.sites.owners[column]], results[LOCAL_STATISTICS(model)].slopes
    assert slopes is not None
    per = Formats(results).per(predictor.unit)
    title = f"{predictor.label}: {model.label} slope ({per})"
    return scale(title, slopes[:, column], centred=True, note="An association, not an effect.")


def local_layers(results: StudyResults) -> dict[str, Layer]:
    if not local_models(results):
        return {}
    predictors, forests = results.study.predictors, adjustable_models(results)
    regressions = [model for model in local_models(results) if model not in forests]
    layers = {
        "leading": Layer("Leading predictor", _leading, LOCAL_STATISTICS, among=forests),
        "local_r2": Layer("Local R²", _r2, LOCAL_STATISTICS, among=[*forests, *regressions]),
    }
    for j, predictor in enumerate(predictors):
        label = f"Local importance: {predictor.label}"
        layers[f"importance:{predictor.column}"] = Layer(
            label, partial(_importance, j), LOCAL_STATISTICS, among=forests
        )
    for model in regressions:
        for column, (j, level) in enumerate(results.sites.encoder.inputs):
            if level is None:
                label, key = f"{model.label} slope: {predictors[j].label}", f"{model.name}:{predictors[j].column}"
                layers[key] = Layer(label, partial(_slope, column), LOCAL_STATISTICS, among=[model])
    return layers
