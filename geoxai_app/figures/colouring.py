"""How the map colours its sites."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from geoxai_app.analyses.base import LOCAL_FORESTS
from geoxai_app.analyses.families import SELECTED, step_name, step_of
from geoxai_app.figures import theme
from geoxai_app.figures.formats import MISSING, Formats, first_cell, level_name, number, titled
from geoxai_app.figures.wording import CASE_TITLES, MODEL_NAMES, SPLIT_NAMES, in_sentence
from geoxai_app.service.models import further_forests, global_models, with_cases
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
    marked: np.ndarray | None = None  # sites drawn hatched
    mark: str = ""  # what that means
    ringed: bool = False  # points get a ring instead


@dataclass(frozen=True)
class Layer:
    """One entry of the map's colour list."""

    label: str
    colour: Callable[[StudyResults, str], Colouring]
    needs: tuple[str, ...] = ()
    models: tuple[str, ...] = ()  # those that it can show, the default first
    step: str = "{}"  # the analysis of the model shown that it needs; {} stands for the model's name

    def needs_for(self, model: str) -> tuple[str, ...]:
        if not self.models:
            return self.needs
        return (*self.needs, self.step.format(model) if "{" in self.step else step_name(model, self.step))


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


def _target_scale(results: StudyResults, title: str, values: np.ndarray, note: str = "") -> Colouring:
    """Over the observed values' range. A mortality ratio diverges from 1, with half as far from it as double."""
    observed = results.sites.observed
    if not results.sites.is_ratio or results.target.log:
        return scale(title, values, observed, note=note)
    reach = float(np.quantile(np.abs(np.log(observed[observed > 0])), 0.95)) or 1
    logs = np.log(np.maximum(values, 1e-9))
    ticks = [f"≤ {np.exp(-reach):.2f}", "1", f"≥ {np.exp(reach):.2f}"]
    return replace(scale(title, logs, np.array([reach]), True, note), values=values, ticks=ticks)


def observed(results: StudyResults, _: str = "") -> Colouring:
    sites, settings = results.sites, results.study.mortality
    colouring = _target_scale(results, f"{Formats(results).target_title}, observed", sites.observed)
    if not settings or not sites.is_ratio:
        return colouring
    few, ringed = sites.table["few"].eq(True).to_numpy(), not results.result("sites").facts["shapes"]
    return replace(colouring, marked=few, mark=f"Fewer than {settings.few:g} deaths", ringed=ringed)


def _outside_marked(results: StudyResults, model: str, colouring: Colouring) -> Colouring:
    """Marks the grid's cells that the model does not apply to."""
    cells = np.arange(len(results.sites)) >= first_cell(results)
    if not cells.any() or model not in with_cases(results) or not results.has(step_name(model, "applicability")):
        return colouring
    outside = step_of(results, model, "applicability").arrays[f"{model}_outside"]
    return replace(colouring, marked=cells & outside, mark="Outside the area of applicability")


def _observed_on_grid(results: StudyResults, model: str) -> Colouring:
    sites = results.sites
    values = np.where(np.arange(len(sites)) >= first_cell(results), results.predicted(model), sites.observed)
    note = f"Dots: observed. Cells: {in_sentence(model)} prediction."
    return _outside_marked(results, model, _target_scale(results, Formats(results).target_title, values, note))


def _fitted_note(results: StudyResults, model: str) -> str:
    if model in SELECTED:
        return f"Training {results.study.sites_noun} helped to choose the predictors."
    return f"Training {results.study.sites_noun} are {'in-sample' if model in ('network', 'own') else 'held out'}."


def _predicted(results: StudyResults, model: str) -> Colouring:
    title = Formats(results).titled(f"{MODEL_NAMES[model]} prediction")
    colouring = _target_scale(results, title, results.predicted(model), _fitted_note(results, model))
    return _outside_marked(results, model, colouring)


def _residual(results: StudyResults, model: str) -> Colouring:
    title = Formats(results).titled(f"{MODEL_NAMES[model]} residual")
    return scale(
        title, results.residuals(model), centred=True, note=f"Observed − predicted. {_fitted_note(results, model)}"
    )


def _case(results: StudyResults, model: str) -> Colouring:
    styles = {case: Style(*theme.CASE_STYLES[case], f"{case} {title}") for case, title in CASE_TITLES.items()}
    labels = step_of(results, model, "cases").tables[model]["case"]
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
    title = Formats(results).titled(f"{results.study.predictors[position].label}: {in_sentence(model)} SHAP")
    values = results.result(f"{model}_shap").arrays["values"][:, position]
    sample = " Only a sample is explained in advance." * bool(np.isnan(values).any())
    return scale(title, values, centred=True, note=f"Red raises the prediction, blue lowers it.{sample}")


def core_layers(results: StudyResults) -> dict[str, Layer]:
    local = (model for model in (*LOCAL_FORESTS, "gwr") if model in results.keys)
    models = (*global_models(results), *further_forests(results), *local)
    on_grid = {"observed": Layer("Observed and grid", _observed_on_grid, models=models)}
    return {
        "observed": Layer("Observed", observed),
        "predicted": Layer("Predicted", _predicted, models=models),
        "residual": Layer("Residual", _residual, models=models),
        "case": Layer("Case", _case, models=with_cases(results), step="cases"),
        "split": Layer("Split", _split),
    } | (on_grid if results.study.grid else {})


def predictor_layers(results: StudyResults) -> dict[str, Layer]:
    predictors = list(enumerate(results.study.predictors))
    values = {f"value:{p.column}": Layer(p.label, partial(_value, j)) for j, p in predictors}
    shaps = {
        f"shap:{p.column}": Layer(
            f"SHAP: {p.label}",
            partial(_shap, j),
            models=(*global_models(results), *further_forests(results)),
            step="{}_shap",
        )
        for j, p in predictors
    }
    return values | shaps
