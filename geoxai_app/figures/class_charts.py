"""How well probabilities rank and how honest they are, and how often prediction sets hold each class."""

from typing import Any

import numpy as np

from geoxai_app.analyses.prediction_sets import SetCalibration
from geoxai_app.figures import theme
from geoxai_app.figures.formats import shortened
from geoxai_app.figures.theme import Figure, plain
from geoxai_app.methods.classes import likeliest
from geoxai_app.methods.validation.class_scores import auc, calibration_points, roc_points
from geoxai_app.models.base import Model
from geoxai_app.study.task import Task

HEIGHT = 300
MOST_POINTS = 300  # of a curve
DASHES = ("solid", "dash", "dot")
NAME_LENGTH = 24


def _unit_square(traces: list[dict[str, Any]], x_title: str, y_title: str, height: int = HEIGHT) -> Figure:
    diagonal = theme.rule("x", 0) | {"x0": 0, "y0": 0, "x1": 1, "y1": 1, "yref": "y"}
    x, y = (theme.axis(title, range=[-0.03, 1.03], fixedrange=True, zeroline=False) for title in (x_title, y_title))
    return theme.chart(traces, height, xaxis=x, yaxis=y, shapes=[diagonal], showlegend=True)


def _roc(name: str, is_class: np.ndarray, probability: np.ndarray, line: dict[str, Any]) -> dict[str, Any]:
    others, members = roc_points(is_class, probability)
    drawn = np.unique(np.linspace(0, len(others) - 1, MOST_POINTS).astype(int))
    return {
        "type": "scatter",
        "mode": "lines",
        "name": plain(f"{shortened(name, NAME_LENGTH)}, AUC {auc(is_class, probability):.2f}"),
        "x": others[drawn].round(4).tolist(),
        "y": members[drawn].round(4).tolist(),
        "line": line | {"width": 2},
        "hovertemplate": "Finds %{y:.0%}, and wrongly flags %{x:.0%} of the others",
    }


def roc_curves(task: Task, model: Model, observed: np.ndarray, predicted: np.ndarray) -> Figure:
    """Of the positive class, or of each against the rest. At least two classes must be observed."""
    if predicted.ndim == 1:
        curves = [_roc(task.classes[1], observed == 1, predicted, {"color": model.colour})]
    else:
        curves = [
            _roc(name, observed == k, predicted[:, k], {"color": theme.level_style(k)[0], "dash": DASHES[k // 7]})
            for k, name in enumerate(task.classes)
            if (observed == k).any()
        ]
    return _unit_square(curves, "False positive rate", "True positive rate", HEIGHT + 18 * (len(curves) - 1))


def calibration_curve(task: Task, model: Model, observed: np.ndarray, predicted: np.ndarray) -> Figure:
    """Of the positive class, or of each site's likeliest."""
    is_binary = predicted.ndim == 1
    bins = calibration_points(observed == (1 if is_binary else likeliest(predicted)), task.explained(predicted))
    curve = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": plain(shortened(task.classes[1], NAME_LENGTH)) if is_binary else "The likeliest class",
        "x": bins["probability"].tolist(),
        "y": bins["share"].tolist(),
        "text": [f"{count:,}" for count in bins["count"]],
        "line": {"color": model.colour, "width": 1},
        "marker": {"size": (4 + 12 * np.sqrt(bins["count"] / bins["count"].max())).round(1).tolist()},
        "hovertemplate": "Of %{text} given about %{x:.2f}, it was so at %{y:.0%}<extra></extra>",
    }
    return _unit_square([curve], "Predicted probability", "Share where it was so")


def coverage_by_class(calibration: SetCalibration, colour: str) -> Figure:
    covered = [100 * part.coverage for part in calibration.classes.values()]
    labels = {"texttemplate": "%{x:.0f}%", "textposition": "inside", "insidetextanchor": "start"}
    return theme.chart(
        [theme.row_bars("Covered", covered, colour, "%", **labels)],
        theme.rows_height(len(covered), 24),
        xaxis=theme.axis("Observations inside their set (%)", range=[0, 102], fixedrange=True),
        yaxis=theme.label_axis([plain(shortened(name, NAME_LENGTH)) for name in calibration.classes]),
        shapes=[theme.rule("x", 100 * calibration.level) | {"layer": "above"}],
        bargap=0.35,
    )
