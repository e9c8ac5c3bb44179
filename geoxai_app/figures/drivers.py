"""Global SHAP charts: importance, beeswarm and dependence."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from geoxai_app.analyses.class_contributions import CLASS_SHAP
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.years import YEARS
from geoxai_app.figures import theme
from geoxai_app.figures.formats import MISSING, Formats, level_name, shortened, titled, wrapped
from geoxai_app.figures.theme import Figure, plain
from geoxai_app.methods.samples import sample_of
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults

MOST_BARS = 20
LABEL_LENGTH = 30
MOST_SWARMS = 10
SWARM_SITES = 500
DEPENDENCE_SITES = 3000


def charted_models(results: StudyResults, chosen: Model | None = None) -> list[Model]:
    """The leading models that are ready, and the one that the reader has chosen."""
    return [model for model in results.models if (model.leading or model is chosen) and results.has(SHAP(model))]


def ranked(results: StudyResults, models: Sequence[Model] = ()) -> np.ndarray:
    """Predictors' positions, most important first."""
    importance = np.sum([results[SHAP(model)].importance for model in models or charted_models(results)], axis=0)
    return np.argsort(-importance, kind="stable")


def charted(results: StudyResults, models: Sequence[Model] = ()) -> np.ndarray:
    """The assessed sites that every model has explained in advance."""
    return reduce(np.intersect1d, (results[SHAP(model)].charted for model in models or charted_models(results)))


def _label(name: str) -> str:
    return theme.lines(*wrapped(name, LABEL_LENGTH, 2))


def labels_of(results: StudyResults, positions: np.ndarray) -> list[str]:
    return [_label(results.study.predictors[j].label) for j in positions]


def chart_height(results: StudyResults) -> int:
    predictors = results.study.predictors
    has_two_lines = any("<br>" in _label(predictor.label) for predictor in predictors)
    return max(300, (28 if has_two_lines else 16) * min(len(predictors), MOST_BARS) + 60)


def _shap_axis(results: StudyResults, model: Model, low: float, high: float) -> dict[str, Any]:
    """For SHAP values as the task decodes them: those of a logarithm are factors."""
    room = (high - low or 1) * 0.06
    ends = results.task.decode(np.array([low - room, high + room]))
    if results.task.is_transformed:
        return theme.axis(f"{model.label} SHAP, as a factor", tickprefix="×", **theme.log_axis(np.log10(ends)))
    return theme.axis(Formats(results).titled(f"{model.label} SHAP value"), range=ends.tolist())


def importance(results: StudyResults, models: Sequence[Model]) -> Figure:
    shown, formats = ranked(results, models)[:MOST_BARS], Formats(results)
    labels, bars = labels_of(results, shown), []
    for model in models:
        mean, shares = results[SHAP(model)].importance, results[SHAP(model)].shares
        hover = [
            f"{label}, {model.in_sentence}: {shares[j]:.1f}%<br>"
            f"mean |SHAP| {formats.effect(mean[j])[1:]} {plain(formats.effect_unit)}"
            for label, j in zip(labels, shown, strict=True)
        ]
        bars.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": model.label,
                "meta": "predictor",
                "x": shares[shown].tolist(),
                "y": list(range(len(shown))),
                "customdata": [results.study.predictors[j].column for j in shown],
                "marker": {"color": model.colour},
                "hovertext": hover,
                "hoverinfo": "text",
            }
        )
    return theme.chart(
        bars,
        chart_height(results),
        xaxis=theme.axis("Share of mean |SHAP| (%)", fixedrange=True),
        yaxis=theme.label_axis(labels),
        showlegend=True,
        bargap=0.28,
    )


def _charted_values(
    results: StudyResults, models: Sequence[Model], outcome: int | None, most: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Some sites, and each model's SHAP values there: those explained in advance, or one class's."""
    if outcome is None:
        rows = sample_of(charted(results, models), most)
        return rows, {model.name: results[SHAP(model)].values[rows] for model in models}
    by_model = {model.name: results[CLASS_SHAP(model)].values[outcome] for model in models}
    return results[CLASS_SHAP(models[0])].rows, by_model


def beeswarm(results: StudyResults, model: Model, outcome: int | None = None) -> Figure:
    sites, formats = results.sites, Formats(results)
    rows, by_model = _charted_values(results, [model], outcome, SWARM_SITES)
    values = by_model[model.name]
    order = ranked(results, [model]) if outcome is None else np.argsort(-np.abs(values).mean(axis=0), kind="stable")
    shown = order[:MOST_SWARMS]
    width = (np.ptp(values[:, shown]) or 1) / 60
    names = [formats.site(row) for row in rows]
    swarms = []
    for line, j in enumerate(shown):
        predictor = results.study.predictors[j]
        marker = {"size": 4, "color": theme.FAINT}
        if predictor.column not in sites.levels:
            ranks = sites.predictors.iloc[rows, j].rank(pct=True).round(2)
            marker = {"size": 4, "color": ranks.tolist(), "coloraxis": "coloraxis"}
        hover = [
            theme.lines(name, f"{predictor.label} = {formats.predictor(j, row)}", f"SHAP {formats.effect(value)}")
            for name, row, value in zip(names, rows, values[:, j], strict=True)
        ]
        x, y = results.task.decode(values[:, j]), line + _pile(values[:, j], width)
        swarms.append(theme.site_points(rows, x, y, hover, marker=marker))
    colourbar = {
        "orientation": "h",
        "thickness": 8,
        "len": 0.7,
        "y": 1,
        "yanchor": "bottom",
        "ypad": 2,
        "outlinewidth": 0,
        "ticklabelposition": "outside",
        "tickvals": [0.05, 0.95],
        "ticktext": ["Low value", "High value"],
    }
    return theme.chart(
        swarms,
        chart_height(results),
        xaxis=_shap_axis(results, model, values[:, shown].min(), values[:, shown].max()),
        shapes=[theme.rule("x", results.task.decode(0.0))],
        yaxis=theme.label_axis(labels_of(results, shown)),
        coloraxis={"colorscale": theme.plotly_scale(theme.SEQUENTIAL), "cmin": 0, "cmax": 1, "colorbar": colourbar},
    )


def groups_of(results: StudyResults) -> dict[str, np.ndarray]:
    """Each group's predictors, as a mask. Empty if the study names no groups."""
    groups = np.array([predictor.group for predictor in results.study.predictors])
    return {str(name or "Other"): groups == name for name in dict.fromkeys(groups)} if len(set(groups)) > 1 else {}


def by_group(results: StudyResults, models: Sequence[Model]) -> Figure:
    groups = groups_of(results)
    shares = np.array([[results[SHAP(model)].shares[members].sum() for members in groups.values()] for model in models])
    order = np.argsort(-shares.sum(axis=0), kind="stable")[:MOST_BARS]
    labels = [_label(f"{name} ({members.sum()})") for name, members in groups.items()]
    return theme.chart(
        [theme.row_bars(m.label, own[order], m.colour, "%") for m, own in zip(models, shares, strict=True)],
        theme.rows_height(len(order), 30),
        xaxis=theme.axis("Share of mean |SHAP| (%)", fixedrange=True),
        yaxis=theme.label_axis([labels[k] for k in order]),
        showlegend=True,
        bargap=0.28,
    )


def by_year(results: StudyResults, groups: bool = False) -> Figure:
    years = results[YEARS]
    shares, shown = years.shares.T, np.argsort(-years.shares.sum(axis=0))[:MOST_SWARMS]
    values, labels = shares[shown], labels_of(results, shown)
    if groups:
        values = np.array([shares[members].sum(axis=0) for members in groups_of(results).values()])
        labels = [_label(name) for name in groups_of(results)]
    return theme.heat_map(values, years.years, labels, "Share of mean |SHAP| (%)", "Year")


def _pile(values: np.ndarray, width: float) -> np.ndarray:
    """Offsets that stack near-equal values alternately above and below their line."""
    bins = np.rint(values / width)
    order = np.argsort(bins, kind="stable")
    place = np.empty(len(values))
    place[order] = np.arange(len(values)) - np.searchsorted(bins[order], bins[order])
    offsets = np.ceil(place / 2) * np.where(place % 2, 1, -1)
    return (0.4 * offsets / max(np.abs(offsets).max(), 6)).round(3)


def dependence(
    results: StudyResults, position: int, model: Model, beside: Sequence[Model], outcome: int | None = None
) -> Figure:
    """The models' plots share a SHAP axis, so that they can be compared."""
    sites, formats, predictor = results.sites, Formats(results), results.study.predictors[position]
    rows, by_model = _charted_values(results, beside, outcome, DEPENDENCE_SITES)
    shaps = {name: values[:, position] for name, values in by_model.items()}
    low, high = min(v.min() for v in shaps.values()), max(v.max() for v in shaps.values())
    x = sites.values[position][rows]
    xaxis = theme.axis(titled(predictor.label, predictor.unit), zeroline=False)
    if predictor.column in sites.levels:
        levels, codes = np.unique(sites.predictors.iloc[rows, position].fillna(MISSING), return_inverse=True)
        x = codes + np.random.default_rng(0).uniform(-0.28, 0.28, len(rows))
        ticks = [plain(shortened(level_name(level), 18)) for level in levels]
        xaxis |= {"tickvals": list(range(len(levels))), "ticktext": ticks, "showgrid": False}
    elif np.nanmax(np.abs(x), initial=0) >= 10_000:
        xaxis |= {"tickformat": "~s", "nticks": 4}
    hover = [
        theme.lines(formats.site(row), formats.predictor(position, row), f"SHAP {formats.effect(value)}")
        for row, value in zip(rows, shaps[model.name], strict=True)
    ]
    marker = {"size": 5 if len(rows) > 400 else 7, "color": model.colour, "opacity": 0.55}
    return theme.chart(
        [theme.site_points(rows, x, results.task.decode(shaps[model.name]), hover, marker=marker)],
        280,
        xaxis=xaxis,
        yaxis=_shap_axis(results, model, low, high),
        shapes=[theme.rule("y", results.task.decode(0.0))],
    )
