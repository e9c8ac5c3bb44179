"""Which predictors are chosen: Figures 4 and 5 of Venkatraman Jagatha et al. (2024), and the methods compared."""

import numpy as np
import pandas as pd

from geoxai_app.analyses.selection import selected_forests
from geoxai_app.figures import theme
from geoxai_app.figures.drivers import labels_of
from geoxai_app.figures.formats import shortened
from geoxai_app.figures.theme import Figure, plain
from geoxai_app.models.repeats import REPEATS
from geoxai_app.models.selection import SELECTION_RUNS, selection_settings
from geoxai_app.service.results import StudyResults

MOST_ROWS = 14
FIRST_ORDER, TOTAL = "#e69f00", "#b8500a"


def sobol_bars(results: StudyResults) -> Figure:
    runs = results[SELECTION_RUNS].runs.indices
    assert runs is not None
    shown = np.argsort(-runs[:, 0].mean(axis=0), kind="stable")[:MOST_ROWS]
    (first, total), spreads = runs.mean(axis=0)[:, shown], runs.std(axis=0)[:, shown]
    linked = {"meta": "predictor", "customdata": [results.study.predictors[j].column for j in shown]}
    bars = [
        theme.row_bars("First order", first, FIRST_ORDER, error_x=theme.error_bars(spreads[0])),
        theme.row_bars("Total", total, TOTAL, error_x=theme.error_bars(spreads[1])),
        theme.row_bars("Interaction gap", total - first, theme.FAINT, base=first.tolist(), offsetgroup="First order"),
    ]
    figures = np.vstack([runs.mean(axis=0), runs.std(axis=0)]).T.tolist()
    table = [[plain(p.label), *row] for p, row in zip(results.study.predictors, figures, strict=True)]
    bars[2]["hovertemplate"] = "%{y}<br>Interaction gap: %{value:.2~r}<extra></extra>"
    return theme.chart(
        [{"offsetgroup": bar["name"]} | bar | linked for bar in (bars[2], bars[0], bars[1])],
        theme.rows_height(len(shown), 24),
        xaxis=theme.axis("Sobol index", fixedrange=True),
        yaxis=theme.label_axis(labels_of(results, shown)),
        shapes=[theme.rule("x", selection_settings(results.study).threshold) | {"layer": "above"}],
        showlegend=True,
        bargap=0.25,
        meta={"table": [["Predictor", "First order", "Total", "First order SD", "Total SD"], *table]},
    )


def elimination_curve(results: StudyResults) -> Figure:
    runs, sizes = results[SELECTION_RUNS].runs, results[SELECTION_RUNS].sizes.tolist()
    assert runs.curve is not None and runs.ranks is not None
    curve = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": "Cross-validated elimination",
        "x": sizes,
        "y": runs.curve.mean(axis=0).tolist(),
        "error_y": theme.error_bars(runs.curve.std(axis=0), "#8fb8d6"),
        "line": {"color": theme.LOWERS, "width": 2},
        "marker": {"size": 5},
        "hovertemplate": "%{x} predictors: R² %{y:.3f}<extra></extra>",
    }
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100, 200, 500) if tick <= sizes[0]]
    scale = {"type": "log", "tickvals": ticks} if sizes[0] > 12 else {"dtick": 1}
    return theme.chart(
        [curve],
        390 if sizes[0] > MOST_ROWS else 220,
        xaxis=theme.axis("Predictors kept", **scale),
        yaxis=theme.axis("Cross-validated R²"),
        shapes=[theme.rule("x", float(np.median((runs.ranks == 1).sum(axis=1))))],
    )


def frequencies(results: StudyResults) -> pd.DataFrame:
    """Predictors × the methods finished so far: the percentage of runs or folds that chose it."""
    chosen: dict[str, np.ndarray] = {}
    for model in selected_forests(results) if results.has(SELECTION_RUNS) else ():
        if (votes := model.votes(results[SELECTION_RUNS].runs, results.study)) is not None:
            chosen[model.label.split()[0]] = votes
    if results.has(REPEATS) and results[REPEATS].z_scores is not None:
        chosen["Boruta"] = np.concatenate(results[REPEATS].kept)
    return pd.DataFrame({method: 100 * masks.mean(axis=0) for method, masks in chosen.items()})


def frequency_map(results: StudyResults) -> Figure:
    table = frequencies(results)
    order = np.argsort(-table.sum(axis=1).to_numpy(), kind="stable")
    shares, labels = table.to_numpy()[order], labels_of(results, order)
    figure = theme.heat_map(shares[:MOST_ROWS], list(table), labels[:MOST_ROWS], "Chosen (% of runs)")
    rows = [[label, *row] for label, row in zip(labels, shares.tolist(), strict=True)]
    figure["layout"]["meta"] = {"table": [["Predictor", *(f"{method} (% of runs)" for method in table)], *rows]}
    figure["data"][0]["zmax"] = 100
    return figure


def layer_by_radius(results: StudyResults) -> Figure:
    runs, predictors = results[SELECTION_RUNS].runs, results.study.predictors
    if runs.indices is not None:
        title, values, combine = "Total Sobol index (%)", 100 * runs.indices[:, 1].mean(axis=0), "sum"
    else:
        title, values, combine = "Kept by RFECV (% of runs)", 100 * np.mean(runs.ranks == 1, axis=0), "max"
    table = pd.DataFrame({"layer": [p.group or p.label for p in predictors], "radius": [p.radius for p in predictors]})
    table = table.assign(value=values).dropna().pivot_table("value", "layer", "radius", combine)
    table = table.loc[table.sum(axis=1).sort_values(ascending=False).index]
    layers = [plain(shortened(name, 24)) for name in table.index]
    figure = theme.heat_map(table.to_numpy(), [f"{radius:g}" for radius in table], layers, title, "Radius (m)")
    figure["data"][0]["texttemplate"] = "%{z:.0f}"
    return figure
