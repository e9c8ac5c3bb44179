"""Which predictors are chosen: Figures 4 and 5 of Venkatraman Jagatha et al. (2024), and the methods compared."""

import numpy as np
import pandas as pd

from geoxai_app.analyses.families import REPEATED
from geoxai_app.analyses.selection import selection_settings
from geoxai_app.figures import theme
from geoxai_app.figures.drivers import labels_of
from geoxai_app.figures.formats import shortened
from geoxai_app.figures.theme import Figure, plain
from geoxai_app.service.results import StudyResults

MOST_ROWS = 14
METHOD_NAMES = {"rfe": "RFE", "rfecv": "RFECV", "sobol": "GSA", "boruta": "Boruta"}


def sobol_bars(results: StudyResults) -> Figure:
    runs = results.result("selection").arrays["indices"]
    shown = np.argsort(-runs[:, 0].mean(axis=0), kind="stable")[:MOST_ROWS]
    (first, total), spreads = runs.mean(axis=0)[:, shown], runs.std(axis=0)[:, shown]
    linked = {"meta": "predictor", "customdata": [results.study.predictors[j].column for j in shown]}
    bars = [
        theme.row_bars("First order", first, theme.MODEL_COLOURS["sobol"], error_x=theme.error_bars(spreads[0])),
        theme.row_bars("Total", total, theme.MODEL_COLOURS["sobol_forced"], error_x=theme.error_bars(spreads[1])),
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
        shapes=[theme.rule("x", selection_settings(results).threshold) | {"layer": "above"}],
        showlegend=True,
        bargap=0.25,
        meta={"table": [["Predictor", "First order", "Total", "First order SD", "Total SD"], *table]},
    )


def elimination_curve(results: StudyResults) -> Figure:
    arrays, colour = results.result("selection").arrays, theme.MODEL_COLOURS["rfecv"]
    sizes = arrays["sizes"].tolist()
    curve = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": "RFECV",
        "x": sizes,
        "y": arrays["curve"].mean(axis=0).tolist(),
        "error_y": theme.error_bars(arrays["curve"].std(axis=0), "#8fb8d6"),
        "line": {"color": colour, "width": 2},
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
        shapes=[theme.rule("x", float(np.median(arrays["kept_rfecv"].sum(axis=1))))],
    )


def frequencies(results: StudyResults) -> pd.DataFrame:
    """Predictors × the methods finished so far: the percentage of runs or folds that chose it."""
    chosen: dict[str, np.ndarray] = {}
    if results.has("selection"):
        arrays = results.result("selection").arrays
        chosen |= {method: arrays[f"kept_{method}"] for method in ("rfe", "rfecv") if f"kept_{method}" in arrays}
        if "indices" in arrays:
            chosen["sobol"] = arrays["indices"][:, 0] > selection_settings(results).threshold
    if results.has(REPEATED) and "z" in (arrays := results.result(REPEATED).arrays):
        chosen["boruta"] = np.concatenate(arrays["kept"])
    return pd.DataFrame({method: 100 * masks.mean(axis=0) for method, masks in chosen.items()})


def frequency_map(results: StudyResults) -> Figure:
    table = frequencies(results)
    shown = np.argsort(-table.sum(axis=1).to_numpy(), kind="stable")[:MOST_ROWS]
    names = [METHOD_NAMES[method] for method in table]
    figure = theme.heat_map(table.to_numpy()[shown], names, labels_of(results, shown), "Chosen (% of runs)")
    figure["data"][0]["zmax"] = 100
    return figure


def layer_by_radius(results: StudyResults) -> Figure:
    arrays, predictors = results.result("selection").arrays, results.study.predictors
    if "indices" in arrays:
        title, values, combine = "Total Sobol index (%)", 100 * arrays["indices"][:, 1].mean(axis=0), "sum"
    else:
        title, values, combine = "Kept by RFECV (% of runs)", 100 * arrays["kept_rfecv"].mean(axis=0), "max"
    table = pd.DataFrame({"layer": [p.group or p.label for p in predictors], "radius": [p.radius for p in predictors]})
    table = table.assign(value=values).dropna().pivot_table("value", "layer", "radius", combine)
    table = table.loc[table.sum(axis=1).sort_values(ascending=False).index]
    layers = [plain(shortened(name, 24)) for name in table.index]
    figure = theme.heat_map(table.to_numpy(), [f"{radius:g}" for radius in table], layers, title, "Radius (m)")
    figure["data"][0]["texttemplate"] = "%{z:.0f}"
    return figure
