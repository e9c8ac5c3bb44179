"""A station's observations, predictions and contributions through time, and the network's mean for the slider."""

from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.main_driver import LOCATION, REGION
from geoxai_app.figures import theme
from geoxai_app.figures.formats import Formats, capital, shortened
from geoxai_app.figures.theme import Figure, plain
from geoxai_app.methods.classes import as_probabilities
from geoxai_app.models.base import Model
from geoxai_app.models.data import Contributions
from geoxai_app.service.results import StudyResults
from geoxai_app.service.series import followed_class
from geoxai_app.study.timeline import Timeline

MOST_DRAWN = 3000  # times; a longer series shows those round the selected one
GAP = 1.5  # times the usual wait between a station's rows
OWN_LINES = 3  # predictors
MARGIN = {"l": 52, "r": 12, "t": 30, "b": 38}
SLIDER_POINTS = 600


def drawn_rows(timeline: Timeline, row: int) -> np.ndarray:
    rows = timeline.rows_of[timeline.stations[row]]
    start = int(np.clip(np.argmax(rows == row) - MOST_DRAWN // 2, 0, max(len(rows) - MOST_DRAWN, 0)))
    return rows[start : start + MOST_DRAWN]


def _runs(times: np.ndarray) -> list[np.ndarray]:
    """The positions between one gap and the next."""
    waits = np.diff(times) / np.timedelta64(1, "s")
    longest = GAP * np.quantile(waits, 0.75, method="lower") if len(waits) else 0
    return np.split(np.arange(len(times)), np.flatnonzero(waits > longest) + 1)


def _joined(values: np.ndarray, runs: list[np.ndarray]) -> list[Any]:
    return [value for run in runs for value in (*values[run].tolist(), None)][:-1]


def _line(timeline: Timeline, rows: np.ndarray, name: str, values: np.ndarray, colour: str) -> dict[str, Any]:
    """Broken at gaps in time. The page selects the row of any point clicked on a trace whose `meta` is "rows"."""
    runs = _runs(timeline.times[rows])
    is_alone = [len(run) == 1 for run in runs for _ in (*run, None)][:-1]
    dots = {"mode": "lines+markers", "marker": {"color": colour, "size": [4 if alone else 0 for alone in is_alone]}}
    return {
        "type": "scatter",
        "mode": "lines",
        "meta": "rows",
        "name": plain(name),
        "x": _joined(np.datetime_as_string(timeline.times[rows]), runs),
        "y": _joined(values, runs),
        "customdata": [row for run in runs for row in rows[[*run, run[-1]]].tolist()][:-1],
        "line": {"color": colour, "width": 1.2},
        "hovertemplate": "%{y:.3~r}",
    } | (dots if any(is_alone) else {})


def _band(times: np.ndarray, low: np.ndarray, high: np.ndarray, name: str, colour: str) -> dict[str, Any]:
    """An outline for each run of times, as plotly would fill across the gaps between two lines."""
    outlines = [np.append(run, len(times) + run[::-1]) for run in _runs(times)]
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "x": _joined(np.tile(np.datetime_as_string(times), 2), outlines),
        "y": _joined(np.append(low, high), outlines),
        "fill": "toself",
        "fillcolor": f"rgba({', '.join(map(str, bytes.fromhex(colour[1:])))}, 0.17)",
        "line": {"width": 0},
        "hoverinfo": "skip",
    }


def _chart(timeline: Timeline, rows: np.ndarray, traces: list[dict[str, Any]], height: int, **y_axis: Any) -> Figure:
    start, end = timeline.times[rows[[0, -1]]]
    room = max((end - start) // 60, np.timedelta64(60, "s"))
    return theme.chart(
        traces,
        height,
        xaxis=theme.axis(type="date", range=[str(start - room), str(end + room)], automargin=False, name="Time"),
        yaxis=theme.axis(fixedrange=True, automargin=False, **y_axis),
        showlegend=True,
        legend=theme.LEGEND | {"bgcolor": "rgba(0, 0, 0, 0)"},
        hovermode="x unified",
        hoverlabel={"bgcolor": "white", "bordercolor": theme.FAINT, "font": {"family": theme.FONT, "size": 11}},
        margin=MARGIN,
    )


def observed_and_predicted(results: StudyResults, model: Model, timeline: Timeline, rows: np.ndarray) -> Figure:
    task, predicted, traces = results.task, results[HELD_OUT(model)].predicted[rows], []
    measured, title = results.sites.observed[rows], Formats(results).measured_title
    if (outcome := followed_class(results, str(timeline.stations[rows[0]]))) is not None:
        measured = np.where(np.isnan(measured), np.nan, measured == outcome)
        predicted, title = as_probabilities(predicted)[:, outcome], capital(Formats(results).probability_name(outcome))
    if results.has(INTERVALS(model)) and (calibration := results[INTERVALS(model)].calibration):
        low, high = task.decode(np.array(task.interval(predicted, results[INTERVALS(model)].half_width[rows])))
        unseen = {"mode": "lines", "line": {"width": 0}, "showlegend": False}  # for tips and the CSV
        traces += [
            _band(timeline.times[rows], low, high, f"{calibration.level:.0%} interval", model.colour),
            _line(timeline, rows, "Lower bound", low, model.colour) | unseen,
            _line(timeline, rows, "Upper bound", high, model.colour) | unseen,
        ]
    dots = {"mode": "markers", "marker": {"color": theme.INK, "size": 3.5 if len(rows) > 100 else 6}, "hovertext": []}
    observed: dict[str, Any] = _line(timeline, rows, "Observed", task.decode(measured), theme.INK) | dots
    held_out = _line(timeline, rows, "Held-out prediction", task.decode(predicted), model.colour)
    observed["hovertext"] = [timeline.label(step) for step in timeline.step_of_row[observed["customdata"]]]
    (held_out if np.isnan(measured).all() else observed)["meta"] = "sites"
    held_out["hovertext"] = observed["hovertext"]
    traces, scale = [*traces, held_out, observed], {}
    if task.is_transformed:
        drawn = np.log10(np.array([y for trace in traces for y in trace["y"]], float))
        if len(drawn := drawn[np.isfinite(drawn)]):
            room = 0.06 * (np.ptp(drawn) or 1)
            scale = theme.log_axis([drawn.min() - room, drawn.max() + room])
    return _chart(timeline, rows, traces, 236, title=shortened(title, 28), **scale)


def contribution_lines(
    results: StudyResults, timeline: Timeline, rows: np.ndarray, contributions: Contributions
) -> Figure:
    """The predictors that move this station most, and the rest together."""
    values, predictors = contributions.values, results.study.predictors
    order = np.argsort(-np.abs(values).mean(axis=0), kind="stable")
    own = order if len(order) <= OWN_LINES + 1 else order[:OWN_LINES]
    colours = [colour for colour in theme.LEVEL_COLOURS if colour != theme.LOCATION]
    lines = [(REGION, contributions.regional, theme.REGION), (LOCATION, contributions.location, theme.LOCATION)]
    lines += [(shortened(predictors[j].label, 22), values[:, j], colours[k]) for k, j in enumerate(own)]
    if len(own) < len(order):
        lines.append(("Others", values[:, order[OWN_LINES:]].sum(axis=1), theme.FAINT))
    traces = [_line(timeline, rows, name, line, colour) for name, line, colour in lines if line is not None]
    every_row = timeline.rows_of[timeline.stations[rows[0]]]
    return _chart(timeline, every_row, traces, 216, title=shortened(Formats(results).titled("Contribution"), 28))


def network_mean(results: StudyResults, timeline: Timeline) -> str:
    """The points of an SVG polyline in the unit square: the mean observation at each step."""
    if len(results.task.classes) > 2:  # which have no mean
        return ""
    bins = min(len(timeline.steps), SLIDER_POINTS)
    across = np.rint(timeline.step_of_row / max(len(timeline.steps) - 1, 1) * (bins - 1)) / max(bins - 1, 1)
    means = pd.Series(results.task.decode(results.sites.observed)).groupby(across).mean().dropna()
    heights = (means.max() - means) / (np.ptp(means) or 1)
    return " ".join(f"{x:.4f},{y:.3f}" for x, y in heights.items())
