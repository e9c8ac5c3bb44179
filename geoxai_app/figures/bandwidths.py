"""How the local models' scores depend on their bandwidth."""

from typing import Any

from geoxai_app.analyses.local import local_fit
from geoxai_app.figures import theme
from geoxai_app.figures.theme import Figure
from geoxai_app.figures.wording import bandwidth_unit
from geoxai_app.models.local import LocalModel
from geoxai_app.service.results import StudyResults


def _curve(results: StudyResults, model: LocalModel) -> list[dict[str, Any]]:
    fitted = local_fit(results, model)
    line = {
        "mode": "lines+markers",
        "name": model.label,
        "line": {"color": model.colour, "width": 2},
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
        {"type": "scatter", "x": fitted.bandwidths[points].tolist(), "y": fitted.curve[points].tolist()} | style
        for points, style in ((slice(None), line), (fitted.bandwidths == fitted.bandwidth, ring))
    ]


def bandwidth_curves(results: StudyResults, models: list[LocalModel]) -> Figure:
    """Of models that share a criterion."""
    unit = bandwidth_unit(results, local_fit(results, models[0]))
    return theme.chart(
        [trace for model in models for trace in _curve(results, model)],
        250,
        xaxis=theme.axis(f"Bandwidth ({unit})", zeroline=False),
        yaxis=theme.axis(models[0].criterion, tickformat=",~f"),
        showlegend=True,
    )
