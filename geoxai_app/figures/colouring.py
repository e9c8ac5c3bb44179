"""How the map colours its sites."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from geoxai_app.analyses.base import LOCAL_FORESTS, MODELS
from geoxai_app.figures import theme
from geoxai_app.figures.formats import MISSING, Formats, level_name, number, titled
from geoxai_app.figures.wording import CASE_TITLES, MODEL_NAMES, SPLIT_NAMES
from geoxai_app.service.models import global_models
from geoxai_app.service.results import StudyResults


@dataclass(frozen=True)
class Style:
    colour: str
    shape: str = "circle"
    label: str = ""
    group: str = ""  # labels of one group share a line of the legend


@dataclass(frozen=True)
class Colouring:
    """Each site's style. Classes have labelled styles; a scale has values and ticks."""

    title: str
    styles: list[Style]
    style_of_site: np.ndarray
    values: np.ndarray | None = None
    ticks: list[str] = field(default_factory=list)
    note: str = ""


@dataclass(frozen=True)
class Layer:
    """One entry of the map's colour list."""

    label: str
    colour: Callable[[StudyResults, str], Colouring]
    needs: tuple[str, ...] = ()
    models: tuple[str, ...] = ()  # those that it can show, the default first


def scale(
    title: str, values: np.ndarray, basis: np.ndarray | None = None, centred: bool = False, note: str = ""
) -> Colouring:
    """From the 1st to the 99th percentile of `basis`, so that a few extremes do not wash out the rest."""
    known = values if basis is None else basis
    known = known[~np.isnan(known)]
    spread = np.abs(known) if centred else known
    low, high = np.quantile(spread, [0.01, 0.99])
    if low == high:
        low, high = spread.min(), spread.max()
    if centred:
        low, high = -(high or 1), high or 1
    styles = [Style(colour) for colour in (theme.DIVERGING if centred else theme.SEQUENTIAL)]
    steps = np.where(np.isnan(values), len(styles), theme.steps_of(values, low, high))
    ticks = [
        f"{'≤ ' * bool((values < low).any())}{number(low)}",
        number((low + high) / 2),
        f"{'≥ ' * bool((values > high).any())}{number(high)}",
    ]
    return Colouring(title, [*styles, Style(theme.FAINT, "dot", "No value")], steps, values, ticks, note)


def classes(
    title: str, labels: np.ndarray | pd.Series, styles: dict[str, Style], other: str = "", note: str = ""
) -> Colouring:
    """`other` names the sites whose label has no style."""
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    found = pd.Index(list(styles)).get_indexer(distinct)[codes]
    listed = [*styles.values(), Style(theme.FAINT, "dot", other)]
    return Colouring(title, listed, np.where(found < 0, len(styles), found), note=note)


def observed(results: StudyResults, _: str = "") -> Colouring:
    return scale(f"{Formats(results).target_title}, observed", results.sites.observed)


def _fitted_note(results: StudyResults, model: str) -> str:
    return f"Training {results.study.sites_noun} are {'in-sample' if model in ('network', 'own') else 'held out'}."


def _predicted(results: StudyResults, model: str) -> Colouring:
    title = Formats(results).titled(f"{MODEL_NAMES[model]} prediction")
    return scale(title, results.predicted(model), results.sites.observed, note=_fitted_note(results, model))


def _residual(results: StudyResults, model: str) -> Colouring:
    title = Formats(results).titled(f"{MODEL_NAMES[model]} residual")
    return scale(
        title, results.residuals(model), centred=True, note=f"Observed − predicted. {_fitted_note(results, model)}"
    )


def _case(results: StudyResults, model: str) -> Colouring:
    styles = {case: Style(*theme.CASE_STYLES[case], f"{case} {title}") for case, title in CASE_TITLES.items()}
    labels = results.result("cases").tables[model]["case"]
    return classes(f"{MODEL_NAMES[model]} case", labels, styles, "No observation", _fitted_note(results, model))


def _split(results: StudyResults, _: str) -> Colouring:
    styles = {split: Style(*theme.SPLIT_STYLES[split], name) for split, name in SPLIT_NAMES.items()}
    return classes("Split", results.sites.splits, styles)


def _value(position: int, results: StudyResults, _: str) -> Colouring:
    predictor, values = results.study.predictors[position], results.sites.predictors.iloc[:, position]
    if predictor.column not in results.sites.levels:
        return scale(titled(predictor.label, predictor.unit), values.to_numpy())
    styles = {
        level: Style(*theme.level_style(k), level_name(level)) for k, level in enumerate(values.value_counts().index)
    }
    return classes(predictor.label, values.to_numpy(), styles, MISSING)


def _shap(position: int, results: StudyResults, model: str) -> Colouring:
    title = Formats(results).titled(f"{results.study.predictors[position].label}: {MODEL_NAMES[model].lower()} SHAP")
    values = results.result(f"{model}_shap").arrays["values"][:, position]
    sample = " Only a sample is explained in advance." * bool(np.isnan(values).any())
    return scale(title, values, centred=True, note=f"Red raises the prediction, blue lowers it.{sample}")


def core_layers(results: StudyResults) -> dict[str, Layer]:
    models = (*global_models(results), *(model for model in (*LOCAL_FORESTS, "gwr") if model in results.keys))
    return {
        "observed": Layer("Observed", observed),
        "predicted": Layer("Predicted", _predicted, models=models),
        "residual": Layer("Residual", _residual, models=models),
        "case": Layer("Case", _case, ("cases",), MODELS),
        "split": Layer("Split", _split),
    }


def predictor_layers(results: StudyResults) -> dict[str, Layer]:
    predictors = list(enumerate(results.study.predictors))
    values = {f"value:{p.column}": Layer(p.label, partial(_value, j)) for j, p in predictors}
    shaps = {
        f"shap:{p.column}": Layer(
            f"SHAP: {p.label}", partial(_shap, j), ("forest_shap", "network_shap"), global_models(results)
        )
        for j, p in predictors
    }
    return values | shaps
