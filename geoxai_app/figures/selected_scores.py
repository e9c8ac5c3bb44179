"""How the six models score: Figures 6 to 8 and Table 2 of Venkatraman Jagatha et al. (2024)."""

import numpy as np

from geoxai_app.analyses.families import selected_models, step_of
from geoxai_app.figures import theme
from geoxai_app.figures.formats import Formats, shortened
from geoxai_app.figures.theme import Figure, plain
from geoxai_app.figures.wording import MODEL_NAMES
from geoxai_app.service.results import StudyResults

NAMES = MODEL_NAMES | {"forest": "Baseline"}
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x")
MOST_QUANTILES = 60
MOST_STATIONS = 40


def compared(results: StudyResults) -> tuple[str, ...]:
    return ("forest", *selected_models(results))


def scored_splits(results: StudyResults) -> list[str]:
    """The study's held-out splits. With no test or validation split, random folds stand in."""
    splits = [split for split in ("test", "validation", "reference") if len(results.sites.rows(split))]
    return ["held_out"] * (not results.sites.has_split and results.has("selected_cross_validation")) + splits


def predictions(results: StudyResults, split: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The sites scored, and by model runs × those sites."""
    if split == "held_out":
        found = {m: step_of(results, m, "cross_validation").arrays[f"held_out_{m}"][None] for m in compared(results)}
        return results.sites.training, found
    arrays = results.result("selection").arrays
    within = results.sites.splits[arrays["asked"]] == split
    return arrays["asked"][within], {model: arrays[f"predicted_{model}"][:, within] for model in compared(results)}


def _marker(position: int, model: str, size: int) -> dict[str, object]:
    return {"color": theme.MODEL_COLOURS[model], "symbol": SYMBOLS[position], "size": size, "opacity": 0.85}


def quantile_plot(results: StudyResults, split: str) -> Figure:
    (rows, predicted), formats = predictions(results, split), Formats(results)
    levels = np.linspace(0, 1, min(len(rows), MOST_QUANTILES))
    observed = np.quantile(results.sites.observed[rows], levels).tolist()
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": NAMES[model],
            "x": observed,
            "y": np.quantile(runs.mean(axis=0), levels).tolist(),
            "marker": _marker(position, model, 6),
            "hovertemplate": "Observed %{x:.3~r}, predicted %{y:.3~r}",
        }
        for position, (model, runs) in enumerate(predicted.items())
    ]
    diagonal = {"x0": observed[0], "y0": observed[0], "x1": observed[-1], "y1": observed[-1], "yref": "y"}
    return theme.chart(
        traces,
        360,
        xaxis=theme.axis(formats.titled("Observed quantile")),
        yaxis=theme.axis(formats.titled("Predicted quantile")),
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
    for position, (model, runs) in enumerate(errors.items()):
        means = runs.mean(axis=0)[:MOST_STATIONS]
        hover = [
            theme.lines(formats.site(row), f"{NAMES[model]}: residual {formats.value(mean, True)}")
            for row, mean in zip(rows, means, strict=True)
        ]
        marker = _marker(position, model, 7)
        traces.append(theme.site_points(rows, means, lines, hover, marker=marker, name=NAMES[model]))
    return theme.chart(
        traces,
        theme.rows_height(len(labels)) + 20,
        xaxis=theme.axis(formats.titled("Residual"), zerolinecolor=theme.MUTED),
        yaxis=theme.label_axis(labels),
        shapes=[theme.rule("y", line - 0.5) for line in headings if line],
        showlegend=True,
    )
