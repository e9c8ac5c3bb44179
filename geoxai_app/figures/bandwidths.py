"""How the local models' scores depend on their bandwidth."""

from typing import Any

from geoxai_app.analyses.base import LOCAL_FORESTS
from geoxai_app.figures import theme
from geoxai_app.figures.theme import Figure
from geoxai_app.figures.wording import MODEL_NAMES, bandwidth_unit
from geoxai_app.service.results import StudyResults


def _curve(results: StudyResults, model: str, measure: str) -> list[dict[str, Any]]:
    result, colour = results.result(model), theme.MODEL_COLOURS[model]
    curve = result.tables["curve"]
    used = curve[curve["bandwidth"] == result.facts["summary"]["bandwidths"][model]]
    line = {
        "mode": "lines+markers",
        "name": MODEL_NAMES[model],
        "line": {"color": colour, "width": 2},
        "marker": {"size": 5},
        "hovertemplate": "Bandwidth %{x}: %{y:.3f}",
    }
    ring = {
        "mode": "markers",
        "marker": {"symbol": "circle-open", "size": 14, "color": theme.INK},
        "showlegend": False,
        "hoverinfo": "skip",
    }
    return [
        {"type": "scatter", "x": points["bandwidth"].tolist(), "y": points[measure].tolist()} | style
        for points, style in ((curve, line), (used, ring))
    ]


def forest_curves(results: StudyResults) -> Figure:
    return theme.chart(
        [trace for model in LOCAL_FORESTS for trace in _curve(results, model, "r2")],
        250,
        xaxis=theme.axis(f"Bandwidth ({bandwidth_unit(results)})", zeroline=False),
        yaxis=theme.axis("Local held-out R²"),
        showlegend=True,
    )


def gwr_curve(results: StudyResults) -> Figure:
    return theme.chart(
        _curve(results, "gwr", "aicc"),
        250,
        xaxis=theme.axis(f"Bandwidth ({results.study.sites_noun})", zeroline=False),
        yaxis=theme.axis("AICc (lower is better)", tickformat=",~f"),
        showlegend=True,
    )
