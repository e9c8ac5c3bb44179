"""Where the models miss: Figures 6, 9 and 10 of Stadtler et al. (2022), and Moran's scatter plot."""

from typing import Any

import numpy as np

from geoxai_app.analyses.base import MODELS
from geoxai_app.analyses.cross_validation import held_out_predictions
from geoxai_app.figures import theme
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.theme import Figure
from geoxai_app.figures.wording import CASE_TITLES, CLUSTER_NAMES, MODEL_NAMES
from geoxai_app.service.results import StudyResults
from geoxai_app.study.sites import sample_of

MOST_SITES = 3000
MOST_MISSES = 300
HEIGHT = 330


def _tolerance(results: StudyResults, axis: str) -> list[dict[str, Any]]:
    return [theme.rule(axis, sign * results.result("cases").facts["summary"]["tolerance"]) for sign in (-1, 1)]


def _marker(colour: str, shape: str) -> dict[str, Any]:
    return {
        "color": colour,
        "symbol": shape.replace("dot", "circle"),
        "size": 4 if shape == "dot" else 6,
        "opacity": 0.8,
    }


def held_out_residuals(results: StudyResults) -> dict[str, np.ndarray]:
    return {model: results.sites.observed - held_out_predictions(results, model) for model in MODELS}


def residual_pairs(results: StudyResults) -> Figure:
    formats, rows = Formats(results), sample_of(results.sites.assessed, MOST_SITES)
    forest, network = (found[rows] for found in held_out_residuals(results).values())
    hover = [
        theme.lines(formats.site(row), f"Forest {formats.value(x, True)}, network {formats.value(y, True)}")
        for row, x, y in zip(rows, forest, network, strict=True)
    ]
    reach = 1.06 * max(np.abs(forest).max(), np.abs(network).max())
    return theme.chart(
        [theme.site_points(rows, forest, network, hover, marker={"size": 5, "color": theme.LOWERS, "opacity": 0.55})],
        HEIGHT,
        xaxis=theme.axis(formats.titled("Forest residual"), range=[-reach, reach]),
        yaxis=theme.axis(formats.titled("Network residual"), range=[-reach, reach]),
        shapes=_tolerance(results, "x") + _tolerance(results, "y"),
        dragmode="lasso",
    )


def case_scatter(results: StudyResults, model: str) -> Figure:
    formats, factor = Formats(results), results.study.cases.distance_factor
    table = results.result("cases").tables[model].iloc[sample_of(results.sites.assessed, MOST_SITES)]
    # Identical neighbours have no spread, so the ratio has no end.
    ratios = (table["distance"] / table["spread"]).fillna(0).clip(upper=4 * factor)
    traces = []
    for case, title in CASE_TITLES.items():
        rows = table.index[table["case"] == case].to_numpy()
        hover = [theme.lines(formats.site(row), f"{title}, {case}") for row in rows]
        marker = _marker(*theme.CASE_STYLES[case])
        traces.append(theme.site_points(rows, results.residuals(model)[rows], ratios[rows], hover, marker=marker))
    return theme.chart(
        traces,
        HEIGHT,
        xaxis=theme.axis(formats.titled(f"{MODEL_NAMES[model]} residual")),
        yaxis=theme.axis("Distance to neighbours ÷ their spread", rangemode="tozero"),
        shapes=[*_tolerance(results, "x"), theme.rule("y", factor)],
        dragmode="lasso",
    )


def misses(results: StudyResults, model: str) -> np.ndarray:
    rows = results.sites.assessed
    return rows[~results.result("cases").tables[model]["case"].iloc[rows].str.startswith("III").to_numpy()]


def neighbour_distances(results: StudyResults, model: str) -> Figure:
    """A column of dots for each miss: its neighbours, larger the closer the model holds them."""
    formats, arrays, residuals = Formats(results), results.result("cases").arrays, results.residuals(model)
    missed, traces = sample_of(misses(results, model), MOST_MISSES), []
    count = arrays[f"{model}_neighbours"].shape[1]
    for name, colour, shape, rows in (
        ("Predicted too low", theme.RAISES, "circle", missed[residuals[missed] > 0]),
        ("Predicted too high", theme.LOWERS, "diamond", missed[residuals[missed] < 0]),
    ):
        hover = [
            theme.lines(
                f"{formats.site(row)}: residual {formats.value(residuals[row], True)}",
                f"Neighbour: {formats.site(other)}",
            )
            for row in rows
            for other in arrays[f"{model}_neighbours"][row]
        ]
        sizes = np.tile(np.linspace(7, 3, count).round(1), len(rows)).tolist()
        marker = {"color": colour, "symbol": shape, "size": sizes, "opacity": 0.5, "line": {"width": 0}}
        x, y = results.predicted(model)[rows].repeat(count), arrays[f"{model}_distances"][rows].ravel()
        traces.append(theme.site_points(rows.repeat(count), x, y, hover, marker=marker, name=name))
    return theme.chart(
        traces,
        300,
        xaxis=theme.axis(formats.titled(f"{MODEL_NAMES[model]} prediction")),
        yaxis=theme.axis("Distance in weighted predictors", rangemode="tozero"),
        showlegend=True,
        dragmode="lasso",
    )


def moran_scatter(results: StudyResults, model: str) -> Figure:
    formats, table = Formats(results), results.result("autocorrelation").tables[model].dropna()
    table = table.loc[sample_of(table.index.to_numpy(), MOST_SITES)]
    traces = []
    for cluster, label in CLUSTER_NAMES.items():
        found = table[table["cluster"] == cluster]
        hover = [theme.lines(formats.site(row), label) for row in found.index]
        marker = _marker(*theme.CLUSTER_STYLES[cluster])
        traces.append(
            theme.site_points(found.index.to_numpy(), found["residual"], found["lag"], hover, marker=marker, name=label)
        )
    return theme.chart(
        traces,
        HEIGHT,
        xaxis=theme.axis(formats.titled(f"{MODEL_NAMES[model]} residual")),
        yaxis=theme.axis(formats.titled("Mean residual nearby")),
        showlegend=True,
        dragmode="lasso",
    )
