"""How the map colours its sites."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.figures import theme
from geoxai_app.figures.formats import MISSING, Formats, first_cell, level_name, number, percentage, titled
from geoxai_app.figures.kept import kept
from geoxai_app.figures.wording import CASE_TITLES, SPLIT_NAMES, residual_note
from geoxai_app.methods.classes import likeliest
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults
from geoxai_app.steps import Result, Step
from geoxai_app.steps.sites import SITES

OUTSIDE = "Outside the area of applicability"


@dataclass(frozen=True)
class Style:
    colour: str
    shape: str = "circle"
    label: str = ""
    group: str = ""  # labels of one group share a line of the legend


@dataclass(frozen=True)
class Scale:
    """The values at the ends of a ramp of colours."""

    low: float
    high: float
    neutral: float | None = None  # the value that keeps a diverging ramp's pale middle
    log: bool = False
    of_log_changes: bool = False  # the values are differences of logarithms, so ticks give percentages too

    def _linear(self, values: Any) -> Any:
        return np.log(np.maximum(values, 1e-300)) if self.log else values

    @property
    def middle(self) -> float:
        if self.neutral is not None and self.low < self.neutral < self.high:
            return self.neutral
        return float(np.sqrt(self.low) * np.sqrt(self.high)) if self.log else (self.low + self.high) / 2

    def steps(self, values: np.ndarray) -> np.ndarray:
        knots = self._linear(np.array([self.low, self.middle, self.high]))
        return theme.steps_of(
            np.interp(self._linear(values), knots, [0, 0.5, 1]) if self.low < self.high else 0 * values, 0, 1
        )

    def ticks(self, values: np.ndarray, is_open: bool = False) -> list[str]:
        """`is_open` says that values beyond the ends may be drawn that are not among these."""
        low, middle, high = (
            number(end, 0 if self.log else self.high - self.low) for end in (self.low, self.middle, self.high)
        )
        if self.of_log_changes:
            low, high = f"{low} ({percentage(self.low)})", f"{high} ({percentage(self.high)})"
        return [
            f"≤ {low}" if is_open or (values < self.low).any() else low,
            middle,
            f"≥ {high}" if is_open or (values > self.high).any() else high,
        ]


CellValues = tuple[np.ndarray, np.ndarray | None]  # values on the scale, or else styles; and which are marked


@dataclass(frozen=True)
class Surface:
    """The raster cells under the sites."""

    values: Callable[[np.ndarray, float], CellValues]  # at an image of coordinates, within about so many seconds
    is_stored: bool = False  # if not, it is computed for each image, and may be coarse
    mark: str = ""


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
    scale: Scale | None = None
    surface: Surface | None = None
    points: np.ndarray | None = None  # the coordinates of places that are no sites, drawn in the last style
    site_title: str = ""  # what a site's value is, where the title is true only of the surface

    def on(self, scale: Scale) -> "Colouring":
        assert self.values is not None
        styles = [Style(colour) for colour in (theme.SEQUENTIAL if scale.neutral is None else theme.DIVERGING)]
        return replace(
            self,
            styles=[*styles, Style(theme.FAINT, "dot", "No value")],
            style_of_site=np.where(np.isnan(self.values), len(styles), scale.steps(self.values)),
            ticks=scale.ticks(self.values, is_open=self.surface is not None),
            scale=scale,
        )


@dataclass(frozen=True)
class Layer:
    """One entry of the map's colour list."""

    label: str
    colour: Callable[[StudyResults, Model], Colouring]
    step: ModelStep[Result] | None = None  # what it needs of the model shown; None if it shows no model
    needs: Sequence[Step[Result]] = ()
    among: Sequence[Model] | None = None  # the models that it can show, if not all that have the step

    def models(self, results: StudyResults) -> Sequence[Model]:
        if self.step is None:
            return []
        return results.models_with(self.step) if self.among is None else self.among


def scale(
    title: str, values: np.ndarray, basis: np.ndarray | None = None, centred: bool = False, note: str = ""
) -> Colouring:
    """From the 1st to the 99th percentile of `basis`, so that a few extremes do not wash out the rest."""
    known = values if basis is None else basis
    known = known[~np.isnan(known)]
    known = known if len(known) else np.zeros(1)
    spread = np.abs(known) if centred else known
    low, high = np.quantile(spread, [0.01, 0.99])
    if low == high:
        low, high = spread.min(), spread.max()
    if centred:
        low, high = -(high or 1), high or 1
    return Colouring(title, [], np.empty(0, int), values, note=note).on(Scale(low, high, 0 if centred else None))


def change_scale(results: StudyResults, title: str, values: np.ndarray, note: str, centred: bool = True) -> Colouring:
    """For errors and contributions."""
    colouring = scale(title, values, centred=centred, note=note)
    assert colouring.scale
    return colouring.on(replace(colouring.scale, of_log_changes=True)) if results.task.is_transformed else colouring


def classes(
    title: str, labels: np.ndarray | pd.Series, styles: dict[str, Style], other: str = "", note: str = ""
) -> Colouring:
    """`other` names the sites whose label has no style."""
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    positions = pd.Index(list(styles)).get_indexer(distinct)[codes]
    listed = [*styles.values(), Style(theme.FAINT, "dot", other)]
    return Colouring(title, listed, np.where(positions < 0, len(styles), positions), note=note)


def by_class(results: StudyResults, title: str, numbers: np.ndarray, note: str = "") -> Colouring:
    names = results.task.classes
    styles = [Style(*theme.class_style(k, len(names)), name) for k, name in enumerate(names)]
    steps = np.where(np.isnan(numbers), len(names), numbers).astype(int)
    return Colouring(title, [*styles, Style(theme.FAINT, "dot", "No value")], steps, note=note)


def unit_scale(title: str, values: np.ndarray, note: str = "") -> Colouring:
    return scale(title, values, np.tile([0.0, 1.0], 50), note=note)


def _target_scale(results: StudyResults, title: str, modelled: np.ndarray, note: str = "") -> Colouring:
    """Over the observed range, in the target's own unit. A mortality ratio diverges from 1, half as far as double."""
    observed, task = results.sites.observed, results.task
    if task.classes:
        return by_class(results, title, modelled, note)
    colouring = scale(title, modelled, observed, note=note)
    if task.is_transformed and (ends := colouring.scale):
        measured = Scale(task.decode(ends.low), task.decode(ends.high), log=True)
        return replace(colouring, values=task.decode(modelled)).on(measured)
    if not results.sites.is_ratio:
        return colouring
    reach = float(np.quantile(np.abs(np.log(observed[observed > 0])), 0.95)) or 1
    ticks = [f"≤ {np.exp(-reach):.2f}", "1", f"≥ {np.exp(reach):.2f}"]
    return replace(colouring.on(Scale(np.exp(-reach), np.exp(reach), 1, log=True)), ticks=ticks)


@kept
def observed(results: StudyResults) -> Colouring:
    sites, settings = results.sites, results.study.mortality
    colouring = _target_scale(results, f"{Formats(results).measured_title}, observed", sites.observed)
    if not settings or not sites.is_ratio:
        return colouring
    few, ringed = sites.table["few"].eq(True).to_numpy(), not results[SITES].shapes
    return replace(colouring, marked=few, mark=f"Fewer than {settings.few:g} deaths", ringed=ringed)


def outside_marked(results: StudyResults, model: Model, colouring: Colouring) -> Colouring:
    """Marks the grid's cells that the model does not apply to."""
    cells = np.arange(len(results.sites)) >= first_cell(results)
    if not cells.any() or not results.has(APPLICABILITY(model)):
        return colouring
    outside = results[APPLICABILITY(model)].outside
    return replace(colouring, marked=cells & outside, mark=OUTSIDE)


def _observed_on_grid(results: StudyResults, model: Model) -> Colouring:
    sites = results.sites
    predicted = results[PREDICTIONS(model)].predicted
    predicted = likeliest(predicted) if results.task.classes else predicted
    values = np.where(np.arange(len(sites)) >= first_cell(results), predicted, sites.observed)
    note = f"Dots: observed. Cells: {model.in_sentence} prediction."
    return outside_marked(results, model, _target_scale(results, Formats(results).measured_title, values, note))


def _predicted(results: StudyResults, model: Model) -> Colouring:
    title = titled(f"{model.label} prediction", results.target.unit)
    note = f"Training {results.study.sites_noun} are {'held out' if model.holds_out else 'not held out'}."
    return outside_marked(results, model, _target_scale(results, title, results.predicted(model), note))


def _residual(results: StudyResults, model: Model) -> Colouring:
    title, held_out = Formats(results).titled(f"{model.label} residual"), results[HELD_OUT(model)]
    note = f"Observed − predicted, held out.{residual_note(results)} {held_out.refusal}"
    return change_scale(results, title, held_out.errors, note)


def _case(results: StudyResults, model: Model) -> Colouring:
    styles = {case: Style(*theme.CASE_STYLES[case], f"{case} {title}") for case, title in CASE_TITLES.items()}
    return classes(f"{model.label} case", results[CASES(model)].labels, styles, "No case", "By held-out predictions.")


def _split(results: StudyResults, _: Model) -> Colouring:
    styles = {split: Style(*theme.SPLIT_STYLES[split], name) for split, name in SPLIT_NAMES.items()}
    return classes("Split", results.sites.splits, styles)


def _value(position: int, results: StudyResults, _: Model) -> Colouring:
    predictor, values = results.study.predictors[position], results.sites.predictors.iloc[:, position]
    if predictor.column not in results.sites.levels:
        return scale(titled(predictor.label, predictor.unit), values.to_numpy())
    styles = {
        level: Style(*theme.level_style(k), level_name(level)) for k, level in enumerate(values.value_counts().index)
    }
    return classes(predictor.label, values.to_numpy(), styles, MISSING)


def _shap(position: int, results: StudyResults, model: Model) -> Colouring:
    name = f"{results.study.predictors[position].label}: {model.in_sentence} SHAP"
    title = titled(name, "likeliest class") if len(results.task.classes) > 2 else Formats(results).titled(name)
    values = results[SHAP(model)].values[:, position]
    sample = " Only a sample is explained in advance." if np.isnan(values).any() else ""
    raised = Formats(results).probability_name() if results.task.classes else "prediction"
    return change_scale(results, title, values, f"Red raises the {raised}, blue lowers it.{sample}")


def core_layers(results: StudyResults) -> dict[str, Layer]:
    on_grid = Layer("Observed and grid", _observed_on_grid, PREDICTIONS)
    return {
        "observed": on_grid if results[SITES].cells else Layer("Observed", lambda results, _: observed(results)),
        "predicted": Layer("Predicted", _predicted, PREDICTIONS),
        "residual": Layer("Residual", _residual, HELD_OUT),
        "case": Layer("Case", _case, CASES),
        "split": Layer("Split", _split),
    }


def predictor_layers(results: StudyResults) -> dict[str, Layer]:
    predictors = list(enumerate(results.study.predictors))
    values = {f"value:{p.column}": Layer(p.label, partial(_value, j)) for j, p in predictors}
    return values | {f"shap:{p.column}": Layer(f"SHAP: {p.label}", partial(_shap, j), SHAP) for j, p in predictors}
