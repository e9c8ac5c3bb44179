"""The skill of the models and baselines under each way of holding sites out."""

from typing import Any

import numpy as np

from geoxai_app.analyses.intervals import Calibration
from geoxai_app.figures import theme
from geoxai_app.figures.formats import fixed
from geoxai_app.figures.theme import Figure
from geoxai_app.figures.wording import scored_on
from geoxai_app.service.headline import scores_of
from geoxai_app.service.results import StudyResults
from geoxai_app.steps.folds import MATCHED_FOLDS

COLOURS = {"test": "#e69f00", "matched": "#0b4f82", "held_out": "#8fb8d6", "spatial": "#b4bdc8"}
FLOOR = -0.5  # a wild linear model would otherwise flatten every other bar


def score_bars(results: StudyResults) -> Figure:
    scores = {model.label: by_split for model in results.models if (by_split := scores_of(results, model))}
    models, skill = list(scores), results.task.skill
    name = results.task.score_names[skill]
    bars: list[dict[str, Any]] = []
    for split, colour in COLOURS.items():
        values = [scores[model].get(split, {}).get(skill) for model in models]
        if any(value is not None for value in values):
            bars.append(
                {
                    "type": "bar",
                    "name": scored_on(results, split),
                    "orientation": "h",
                    "y": list(range(len(models))),
                    "x": [value and max(value, FLOOR) for value in values],
                    "text": ["" if value is None else fixed(value, 2) if value > -10 else "< −10" for value in values],
                    "textposition": "outside",
                    "cliponaxis": False,
                    "constraintext": "none",
                    "textfont": {"size": 10},
                    "marker": {"color": colour},
                    "hoverinfo": "name+text",
                }
            )
    ends = [0, *(value for bar in bars for value in bar["x"] if value)]
    room = 0.2 * (max(ends) - min(ends) or 1)  # for the numbers
    table = [[m, *(scores[m].get(split, {}).get(skill) for split in COLOURS)] for m in models]
    return theme.chart(
        bars,
        theme.rows_height(len(models), 13 * len(bars) + 10),
        xaxis=theme.axis(
            f"Held-out {name}", fixedrange=True, range=[min(ends) - room if min(ends) < 0 else 0, max(ends) + room]
        ),
        yaxis=theme.label_axis(models),
        showlegend=True,
        bargap=0.2,
        meta={"table": [["Model", *(f"{name}, {scored_on(results, split).lower()}" for split in COLOURS)], *table]},
    )


def distance_curves(results: StudyResults) -> Figure:
    """How far it is to the nearest training place: where the model predicts, and in two kinds of fold."""
    folds, shares = results[MATCHED_FOLDS], np.linspace(0.01, 0.99, 50)
    samples = [
        ("Where it predicts", folds.to_predict_km, {"color": COLOURS["test"], "width": 5}),
        ("Random folds", folds.random_km, {"color": COLOURS["held_out"], "width": 2}),
        ("Matched folds", folds.matched_km, {"color": COLOURS["matched"], "width": 2, "dash": "dot"}),
    ]
    curves: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": name,
            "x": np.maximum(np.quantile(km, shares), 0.001).tolist(),
            "y": (100 * shares).round().tolist(),
            "line": line,
            "hovertemplate": "%{y}% within %{x:,.3~r} km",
        }
        for name, km, line in samples
    ]
    nearest, furthest = min(curve["x"][0] for curve in curves), max(curve["x"][-1] for curve in curves)
    ticks = [step * 10.0**power for power in range(-3, 5) for step in ((1,) if furthest > 300 * nearest else (1, 3))]
    if nearest < furthest < 30 * nearest:  # too short a stretch to hold three of those
        ticks = theme.log_axis(np.log10([nearest, furthest]))["tickvals"]
    return theme.chart(
        curves,
        260,
        xaxis=theme.axis("Distance to the nearest training place (km)", type="log", tickvals=ticks, tickformat=",~r"),
        yaxis=theme.axis("Places within it (%)", range=[0, 100], fixedrange=True),
        showlegend=True,
    )


def coverage_bars(calibration: Calibration, colour: str) -> Figure:
    names = ["Lowest", "2nd", "3rd", "4th", "Highest"][: len(calibration.fifths)]
    bars = {
        "type": "bar",
        "name": "Covered",
        "x": names,
        "y": [100 * fifth.coverage for fifth in calibration.fifths],
        "texttemplate": "%{y:.0f}%",
        "textposition": "inside",
        "insidetextanchor": "start",
        "marker": {"color": colour},
        "hovertemplate": "%{y:.1f}%<extra></extra>",
    }
    return theme.chart(
        [bars],
        220,
        xaxis=theme.axis("Fifths of the prediction", fixedrange=True),
        yaxis=theme.axis("Observations inside (%)", range=[0, 102], fixedrange=True),
        shapes=[theme.rule("y", 100 * calibration.level) | {"layer": "above"}],
        bargap=0.35,
    )
