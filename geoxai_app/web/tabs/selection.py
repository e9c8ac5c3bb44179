"""The Selection tab: which predictors each method chooses, and what that does to the error."""

from typing import Any

import numpy as np
from dash import html
from markupsafe import Markup

from geoxai_app.analyses.families import REPEATED
from geoxai_app.analyses.selection import selection_settings
from geoxai_app.figures import selected_scores, selection, wording
from geoxai_app.figures.formats import Formats, capital, fixed
from geoxai_app.figures.selected_scores import NAMES
from geoxai_app.methods.validation.scores import five_scores
from geoxai_app.service.results import StudyResults
from geoxai_app.web.components import graph, macro, part
from geoxai_app.web.sections import Section, Tab
from geoxai_app.web.tabs import repeated
from geoxai_app.web.view import View

NEEDS = ("selection",)
FOLDS = ("selected_cross_validation",)


def _summary(results: StudyResults) -> dict[str, Any]:
    return results.result("selection").facts["summary"]


def _split_name(results: StudyResults, split: str) -> str:
    if split == "held_out":
        return "Random folds, selecting inside each"
    return f"{len(selected_scores.predictions(results, split)[0]):,} {split} {results.study.sites_noun}"


def metrics(results: StudyResults, _: View) -> Any:
    formats, found, tables = Formats(results), _summary(results), []
    arrays, count = results.result("selection").arrays, len(results.study.predictors)
    for split in selected_scores.scored_splits(results):
        sites, predicted = selected_scores.predictions(results, split)
        rows = []
        for model, runs in predicted.items():
            scores: Any = found["monte_carlo"].get(model, {}).get(split) or five_scores(
                results.sites.observed[sites], runs[0]
            )
            kept = arrays[f"kept_{model}"].sum(axis=1) if model != "forest" else np.array([count])
            rmse = formats.change(scores["rmse"], False)
            if spread := scores.get("sd", {}).get("rmse"):
                rmse += f" ± {formats.change(spread, False)}"
            rows.append(
                [
                    macro("link", NAMES[model], {"model": model, "tab": "map"}),
                    "–".join(map(str, dict.fromkeys([kept.min(), kept.max()]))),
                    wording.r2_text(scores["r2"]),
                    rmse,
                    formats.change(scores["mae"], False),
                    formats.change(scores["mse"], False),
                    wording.r2_text(scores["nrmse"]),
                ]
            )
        headings = [_split_name(results, split), "Predictors", "R²", formats.titled("RMSE"), formats.titled("MAE")]
        tables.append(part("table", [*headings, "MSE", "NRMSE"], rows))
    runs = found["selection_runs"]
    caption = f"Predictors are chosen on {runs['rows']:,} training {results.study.sites_noun} only. "
    if found["monte_carlo"]:
        caption += f"Figures with ± are means and standard deviations over {runs['runs']} Monte Carlo runs. "
    if "held_out" in selected_scores.scored_splits(results):
        caption += "In random folds, each fold chooses once. "
    caption += "The baseline is the forest on all predictors, and GSA chooses by Sobol index. Click a model to map it."
    if other := found.get("other_splits"):
        caption += (
            f" The split matters too: over {other['splits']} others, the baseline's test R² averages "
            f"{fixed(other['r2'], 2)} ({fixed(other['low'], 2)} to {fixed(other['high'], 2)})."
        )
    return [part("heading", "Does selection lower the error?", caption), *tables]


def indices(results: StudyResults, _: View) -> Any:
    runs = _summary(results)["selection_runs"]
    if "converged" not in runs:
        return None
    caption = Markup(
        "First order is a predictor's own share of the variance; the grey gap to its total is its interactions. "
        "Whiskers are standard deviations over runs, and the dotted line is the {:g} that keeps a predictor. "
        "The indices assume independent, uniform predictors, which {} are not. <strong>{}</strong>"
    ).format(
        selection_settings(results).threshold,
        "nested buffers" if results.study.buffers else "real ones often",
        "" if runs["converged"] else "They have not converged: raise samples or runs under [selection].",
    )
    return [part("heading", "Sobol indices", caption), graph(selection.sobol_bars(results))]


def curve(results: StudyResults, _: View) -> Any:
    if "rfe" not in selection_settings(results).methods:
        return None
    caption = (
        "Each fold drops its least important predictors step by step. Whiskers are standard deviations over runs; "
        "the dotted line is the median best count. A flat curve means that the count hardly matters."
    )
    return [part("heading", "How many predictors are needed?", caption), graph(selection.elimination_curve(results))]


def frequency(results: StudyResults, _: View) -> Any:
    if selection.frequencies(results).empty:
        return None
    caption = (
        "The share of runs, or for Boruta of folds, in which each method keeps a predictor. The most chosen are shown."
    )
    return [part("heading", "How often is each predictor chosen?", caption), graph(selection.frequency_map(results))]


def radii(results: StudyResults, _: View) -> Any:
    if not any(predictor.radius for predictor in results.study.predictors):
        return None
    caption = "A cell gathers one layer's statistics at one radius. Dark cells show the scale at which a layer counts."
    return [part("heading", "Which layer, at which radius?", caption), graph(selection.layer_by_radius(results))]


def quantiles(results: StudyResults, _: View) -> Any:
    plots = [
        html.Div([html.H3(_split_name(results, split)), graph(selected_scores.quantile_plot(results, split))])
        for split in selected_scores.scored_splits(results)
    ]
    caption = (
        "Sorted predictions against sorted observations. On the dotted line they are distributed alike; a flatter run "
        "means that highs and lows are smoothed away. Click a name in the key to hide it."
    )
    return plots and [part("heading", "Q–Q plots", caption), html.Div(plots, className="pair" * (len(plots) > 1))]


def stations(results: StudyResults, _: View) -> Any:
    if not len(results.sites.rows("reference")):
        return None
    (sites, types, errors), formats = selected_scores.stations(results), Formats(results)

    def rmse(within: Any) -> list[str]:
        return [formats.change(np.sqrt(np.mean(runs[:, within] ** 2)), False) for runs in errors.values()]

    rows: list[list[Any]] = []
    for kind in dict.fromkeys(types):
        members = np.flatnonzero(np.array(types) == kind)
        rows.append([Markup("<strong>{}</strong>").format(cell) for cell in (kind or "All", *rmse(members))])
        for k in members:
            row, ids = sites[k], results.sites.ids
            rows.append([macro("site_link", ids[row], results.sites.names[row] or ids[row], row), *rmse([k])])
    caption = "Right of zero, a model predicts too little there. Click a mark to select the place."
    caption += f" The first {selected_scores.MOST_STATIONS} are drawn." * (len(sites) > selected_scores.MOST_STATIONS)
    return [
        part("heading", f"Error at each reference {results.study.site_noun}", caption),
        graph(selected_scores.station_errors(results)),
        part("table", [capital(formats.titled("RMSE over runs")), *(NAMES[model] for model in errors)], rows),
    ]


SELECTION = Tab(
    "selection",
    "Selection",
    (
        Section("repeated-scores", repeated.scores, (REPEATED,), uses=("centralities",)),
        Section("boruta", repeated.boruta, (REPEATED,), half=True),
        Section("impurity", repeated.impurity, (REPEATED,), uses=("centralities",), half=True),
        Section("selected-scores", metrics, NEEDS, uses=FOLDS),
        Section("sobol", indices, NEEDS),
        Section("frequency", frequency, NEEDS, uses=(REPEATED,), half=True),
        Section("elimination", curve, NEEDS, half=True),
        Section("radii", radii, NEEDS),
        Section("quantiles", quantiles, NEEDS, uses=FOLDS),
        Section("stations", stations, NEEDS),
    ),
)
