"""How much of a model is the place: the GeoShapley ranking, and the residuals' variogram."""

import numpy as np

from geoxai_app.analyses.location import LocationEffects
from geoxai_app.figures import theme
from geoxai_app.figures.drivers import labels_of
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.theme import Figure
from geoxai_app.methods.kriging.variogram import Variogram
from geoxai_app.service.results import StudyResults

MOST_ROWS = 12


def ranking(results: StudyResults, effects: LocationEffects) -> Figure:
    location, primary, interaction = effects.shares
    order = np.argsort(-(primary + interaction), kind="stable")[: np.count_nonzero(primary + interaction)]
    labels = ["<b>The place itself</b>", *labels_of(results, order)]
    parts = {
        "Holds everywhere": (np.r_[0, primary[order]], theme.LOWERS),
        "Varies with the place": (np.r_[0, interaction[order]], "#8fb8d6"),
        "The place itself": (np.r_[location, np.zeros(len(order))], theme.LOCATION),
    }
    columns = ["", *(effects.predictors[j] for j in order[:MOST_ROWS])]
    bars = [
        theme.row_bars(name, shares[: MOST_ROWS + 1], colour, "%", meta="predictor", customdata=columns)
        for name, (shares, colour) in parts.items()
    ]
    table = [[label, *(shares[k].item() for shares, _ in parts.values())] for k, label in enumerate(labels)]
    return theme.chart(
        bars,
        theme.rows_height(len(columns), 22),
        xaxis=theme.axis("Share of effect (%)", fixedrange=True),
        yaxis=theme.label_axis(labels[: MOST_ROWS + 1]),
        barmode="stack",
        showlegend=True,
        legend=theme.LEGEND | {"traceorder": "normal"},
        bargap=0.3,
        meta={"table": [["Predictor", *(f"{name} (%)" for name in parts)], *table]},
    )


def variogram_chart(results: StudyResults, variogram: Variogram, typical_km: float | None, colour: str) -> Figure:
    """`typical_km` is the distance from a training place at which the model predicts."""
    furthest = max(variogram.distances_km.max(initial=0), 1.2 * (typical_km or 0))
    km, unit = np.linspace(0, furthest, 80)[1:], Formats(results).change_unit
    points = {
        "name": "Residuals",
        "mode": "markers",
        "x": variogram.distances_km.tolist(),
        "y": variogram.semivariances.tolist(),
        "marker": {"color": theme.MUTED, "size": 7},
    }
    curve = {
        "name": "Fitted",
        "mode": "lines",
        "x": km.tolist(),
        "y": variogram.curve(km).tolist(),
        "line": {"color": colour},
    }
    top = max(variogram.semivariances.max(initial=0), variogram.curve(km).max())
    marks = [("Range", variogram.range_km, colour, "dash"), ("Where it predicts", typical_km, theme.LOCATION, "solid")]
    rules = [
        {
            "name": name,
            "mode": "lines",
            "x": [at, at],
            "y": [0, float(top)],
            "line": {"color": ink, "dash": dash, "width": 1.5},
        }
        for name, at, ink, dash in marks
        if at is not None and at <= furthest
    ]
    return theme.chart(
        [
            {"type": "scatter", "hovertemplate": "%{y:.3~r} at %{x:,.3~r} km"} | trace
            for trace in (points, curve, *rules)
        ],
        280,
        xaxis=theme.axis("Distance between two places (km)", rangemode="tozero"),
        yaxis=theme.axis(f"Semivariance, ({unit})²" if unit else "Semivariance", rangemode="tozero"),
        showlegend=True,
    )
