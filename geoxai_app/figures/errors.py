"""Where the models miss: Figures 6, 9 and 10 of Stadtler et al. (2022), and Moran's scatter plot."""

from typing import Any

import numpy as np

from geoxai_app.analyses.autocorrelation import AUTOCORRELATION
from geoxai_app.analyses.cases import CASES, SIMILAR, TOLERANCE
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.figures import theme
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.theme import Figure
from geoxai_app.figures.wording import CASE_TITLES, CLUSTER_NAMES
from geoxai_app.methods.samples import sample_of
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults

MOST_SITES = 3000
MOST_MISSES = 300
HEIGHT = 330


def _tolerance(results: StudyResults, axis: str) -> list[dict[str, Any]]:
    return [theme.rule(axis, sign * results[TOLERANCE].value) for sign in (-1, 1)]


def _marker(colour: str, shape: str) -> dict[str, Any]:
    return {
        "color": colour,
        "symbol": shape.replace("dot", "circle"),
        "size": 4 if shape == "dot" else 6,
        "opacity": 0.8,
    }


def residual_pairs(results: StudyResults, first: Model, second: Model) -> Figure:
    formats, rows = Formats(results), sample_of(results.sites.assessed, MOST_SITES)
    x, y = (results[HELD_OUT(model)].errors[rows] for model in (first, second))
    hover = [
        theme.lines(
            formats.site(row), f"{first.label} {formats.value(a, True)}", f"{second.label} {formats.value(b, True)}"
        )
        for row, a, b in zip(rows, x, y, strict=True)
    ]
    reach = 1.06 * np.nanmax(np.abs([x, y]))
    return theme.chart(
        [theme.site_points(rows, x, y, hover, marker={"size": 5, "color": theme.LOWERS, "opacity": 0.55})],
        HEIGHT,
        xaxis=theme.axis(formats.titled(f"{first.label} residual"), range=[-reach, reach]),
        yaxis=theme.axis(formats.titled(f"{second.label} residual"), range=[-reach, reach]),
        shapes=_tolerance(results, "x") + _tolerance(results, "y"),
        dragmode="lasso",
    )


def case_scatter(results: StudyResults, model: Model) -> Figure:
    formats, factor = Formats(results), results.study.cases.distance_factor
    similar, drawn = results[SIMILAR(model)], sample_of(results.sites.assessed, MOST_SITES)
    with np.errstate(divide="ignore", invalid="ignore"):  # identical neighbours have no spread
        ratios = np.minimum(np.nan_to_num(similar.distances.mean(axis=1) / similar.spread), 4 * factor)
    errors, traces = results[HELD_OUT(model)].errors, []
    for case, title in CASE_TITLES.items():
        rows = drawn[results[CASES(model)].labels[drawn] == case]
        hover = [theme.lines(formats.site(row), f"{title}, {case}") for row in rows]
        marker = _marker(*theme.CASE_STYLES[case])
        traces.append(theme.site_points(rows, errors[rows], ratios[rows], hover, marker=marker))
    return theme.chart(
        traces,
        HEIGHT,
        xaxis=theme.axis(formats.titled(f"{model.label} residual")),
        yaxis=theme.axis("Distance to neighbours ÷ their spread", rangemode="tozero"),
        shapes=[*_tolerance(results, "x"), theme.rule("y", factor)],
        dragmode="lasso",
    )


def misses(results: StudyResults, model: Model) -> np.ndarray:
    rows = results.sites.assessed
    return rows[~np.isin(results[CASES(model)].labels[rows], ["III-A", "III-B", ""])]


def neighbour_distances(results: StudyResults, model: Model) -> Figure:
    """A column of dots for each miss: its neighbours, larger the closer the model holds them."""
    formats, similar, held_out = Formats(results), results[SIMILAR(model)], results[HELD_OUT(model)]
    residuals = held_out.errors
    missed, traces = sample_of(misses(results, model), MOST_MISSES), []
    count = similar.rows.shape[1]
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
            for other in similar.rows[row]
        ]
        sizes = np.tile(np.linspace(7, 3, count).round(1), len(rows)).tolist()
        marker = {"color": colour, "symbol": shape, "size": sizes, "opacity": 0.5, "line": {"width": 0}}
        x, y = held_out.predicted[rows].repeat(count), similar.distances[rows].ravel()
        traces.append(theme.site_points(rows.repeat(count), x, y, hover, marker=marker, name=name))
    return theme.chart(
        traces,
        300,
        xaxis=theme.axis(formats.titled_level(f"{model.label} prediction")),
        yaxis=theme.axis("Distance in weighted predictors", rangemode="tozero"),
        showlegend=True,
        dragmode="lasso",
    )


def moran_scatter(results: StudyResults, model: Model) -> Figure:
    formats, table = Formats(results), results[AUTOCORRELATION(model)].by_site.dropna()
    table = table.loc[sample_of(table.index.to_numpy(), MOST_SITES)]
    traces = []
    for cluster, label in CLUSTER_NAMES.items():
        members = table[table["cluster"] == cluster]
        hover = [theme.lines(formats.site(row), label) for row in members.index]
        marker = _marker(*theme.CLUSTER_STYLES[cluster])
        traces.append(
            theme.site_points(
                members.index.to_numpy(), members["residual"], members["lag"], hover, marker=marker, name=label
            )
        )
    return theme.chart(
        traces,
        HEIGHT,
        xaxis=theme.axis(formats.titled(f"{model.label} residual")),
        yaxis=theme.axis(formats.titled("Mean residual nearby")),
        showlegend=True,
        dragmode="lasso",
    )
