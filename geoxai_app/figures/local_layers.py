"""Map colourings from the local models."""

from functools import partial

import numpy as np

from geoxai_app.analyses.base import LOCAL_FORESTS
from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Layer, Style, classes, scale
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.wording import MODEL_NAMES
from geoxai_app.service.results import StudyResults

FORESTS = LOCAL_FORESTS[::-1]  # the weighted one first, as the default
MOST_LEADERS = 12


def _importance(position: int, results: StudyResults, model: str) -> Colouring:
    shares = results.result(model).arrays["importance"]
    title = f"{results.study.predictors[position].label}: {MODEL_NAMES[model]} importance (%)"
    return scale(title, shares[:, position], shares.ravel(), note="Its share of the local forest's impurity decrease.")


def _leading(results: StudyResults, model: str) -> Colouring:
    shares = np.nan_to_num(results.result(model).arrays["importance"])
    leaders = np.where(shares.any(axis=1), shares.argmax(axis=1), -1)
    commonest = np.sort(
        np.argsort(-np.bincount(leaders + 1, minlength=shares.shape[1] + 1)[1:], kind="stable")[:MOST_LEADERS]
    )
    styles = {str(j): Style(*theme.level_style(k), results.study.predictors[j].label) for k, j in enumerate(commonest)}
    return classes(f"Leading predictor, {MODEL_NAMES[model]}", leaders.astype(str), styles, "Another, or none")


def _r2(results: StudyResults, model: str) -> Colouring:
    note = "Held-out R² over each neighbourhood. Below zero, its own mean does better."
    return scale(
        f"Local R², {MODEL_NAMES[model]}",
        results.result(model).arrays["r2"],
        np.array([-1.0, 1.0] * 50),
        centred=True,
        note=note,
    )


def _coefficient(column: int, results: StudyResults, _: str) -> Colouring:
    predictor, unit = results.study.predictors[results.sites.owners[column]], Formats(results).unit
    per = f"{unit} per {'point' if predictor.unit == '%' else predictor.unit or 'unit'}".strip()
    values = results.result("gwr").arrays["coefficients"][:, column]
    return scale(f"{predictor.label}: GWR slope ({per})", values, centred=True, note="An association, not an effect.")


def local_layers(results: StudyResults) -> dict[str, Layer]:
    if not results.study.local:
        return {}
    predictors = results.study.predictors
    layers = {
        "leading": Layer("Leading predictor", _leading, models=FORESTS),
        "local_r2": Layer("Local R²", _r2, models=(*FORESTS, "gwr")),
    }
    for j, predictor in enumerate(predictors):
        layers[f"importance:{predictor.column}"] = Layer(
            f"Local importance: {predictor.label}", partial(_importance, j), models=FORESTS
        )
    for column, (j, level) in enumerate(results.sites.columns):
        if level is None:
            layers[f"gwr:{predictors[j].column}"] = Layer(
                f"GWR slope: {predictors[j].label}", partial(_coefficient, column), ("gwr",)
            )
    return layers
