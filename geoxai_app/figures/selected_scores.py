"""How the six models score: Figures 6 to 8 and Table 2 of Venkatraman Jagatha et al. (2024)."""

import numpy as np

from geoxai_app.analyses.cross_validation import IN_RANDOM_FOLDS
from geoxai_app.analyses.predictions import HELD_OUT_SPLITS
from geoxai_app.analyses.selection import SELECTION, selected_forests
from geoxai_app.figures import theme
from geoxai_app.figures.formats import Formats, shortened
from geoxai_app.figures.theme import Figure, plain
from geoxai_app.models.base import Model, reference_model
from geoxai_app.service.results import StudyResults

SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x")
MOST_QUANTILES = 60
MOST_STATIONS = 40


def compared(results: StudyResults) -> dict[str, Model]:
    """By their names in these charts."""
    return {"Baseline": reference_model(results)} | {model.label: model for model in selected_forests(results)}


def scored_splits(results: StudyResults) -> list[str]:
    """The study's held-out splits. With no test or validation split, random folds stand in."""
    splits = [split for split in HELD_OUT_SPLITS if len(results.sites.rows(split))]
    if not results.sites.has_split and results.has(*map(IN_RANDOM_FOLDS, compared(results).values())):
        splits.insert(0, "held_out")
    return splits


def predictions(results: StudyResults, split: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The sites scored, and for each compared model runs × those sites."""
    models = compared(results).items()
    if split == "held_out":
        return results.sites.training, {name: results[IN_RANDOM_FOLDS(model)].predicted[None] for name, model in models}
    selection = results[SELECTION]
    within = results.sites.splits[selection.scored] == split
    return selection.scored[within], {name: selection.predicted[model.name][:, within] for name, model in models}


def _marker(position: int, model: Model, size: int) -> dict[str, object]:
    return {"color": model.colour, "symbol": SYMBOLS[position], "size": size, "opacity": 0.85}


def quantile_plot(results: StudyResults, split: str) -> Figure:
    (rows, predicted), formats = predictions(results, split), Formats(results)
    levels = np.linspace(0, 1, min(len(rows), MOST_QUANTILES))
    observed = np.quantile(results.sites.observed[rows], levels).tolist()
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": observed,
            "y": np.quantile(runs.mean(axis=0), levels).tolist(),
            "marker": _marker(position, compared(results)[name], 6),
            "hovertemplate": "Observed %{x:.3~r}, predicted %{y:.3~r}",
        }
        for position, (name, runs) in enumerate(predicted.items())
    ]
    diagonal = {"x0": observed[0], "y0": observed[0], "x1": observed[-1], "y1": observed[-1], "yref": "y"}
    return theme.chart(
        traces,
        360,
        xaxis=theme.axis(formats.titled_level("Observed quantile")),
        yaxis=theme.axis(formats.titled_level("Predicted quantile")),
        shapes=[theme.rule("x", 0) | diagonal],
        showlegend=True,
    )


def stations(results: StudyResults) -> tuple[np.ndarray, list[str], dict[str, np.ndarray]]:
    """The reference sites in order of type, their types, and by model their errors in each run."""
    rows, predicted = predictions(results, "reference")
    types = results.sites.table["type"].to_numpy()[rows]
    order = np.lexsort((results.sites.observed[rows], types))
    errors = {model: (results.sites.observed[rows] - runs)[:, order] for model, runs in predicted.items()}
    return rows[order], types[order].tolist(), errors


def station_errors(results: StudyResults) -> Figure:
    (rows, types, errors), formats, sites = stations(results), Formats(results), results.sites
    rows, types, traces = rows[:MOST_STATIONS], types[:MOST_STATIONS], []
    labels, lines, headings = list[str](), [], []
    for k, row in enumerate(rows):
        if types[k] and (k == 0 or types[k] != types[k - 1]):
            headings.append(len(labels))
            labels.append(f"<b>{plain(shortened(types[k], 22))}</b>")
        lines.append(len(labels))
        labels.append(plain(shortened(sites.names[row] or sites.ids[row], 22)))
    for position, (name, runs) in enumerate(errors.items()):
        means = runs.mean(axis=0)[:MOST_STATIONS]
        hover = [
            theme.lines(formats.site(row), f"{name}: residual {formats.value(mean, True)}")
            for row, mean in zip(rows, means, strict=True)
        ]
        marker = _marker(position, compared(results)[name], 7)
        traces.append(theme.site_points(rows, means, lines, hover, marker=marker, name=name))
    return theme.chart(
        traces,
        theme.rows_height(len(labels)) + 20,
        xaxis=theme.axis(formats.titled("Residual"), zerolinecolor=theme.MUTED),
        yaxis=theme.label_axis(labels),
        shapes=[theme.rule("y", line - 0.5) for line in headings if line],
        showlegend=True,
    )
