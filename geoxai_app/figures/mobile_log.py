"""A mobile log before and after its processing."""

from geoxai_app.figures import theme
from geoxai_app.figures.formats import titled
from geoxai_app.figures.theme import Figure
from geoxai_app.service.results import StudyResults
from geoxai_app.steps.sites import SITES


def before_and_after(results: StudyResults, name: str) -> Figure:
    log = results[SITES].derivation["log"]
    log = log[log["round"] == name]
    lines = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": label,
            "x": log["minutes"].round(3).tolist(),
            "y": log[column].tolist(),
            "line": {"color": colour, "width": width},
            "hovertemplate": "%{y:.3~r} at %{x:.1f} min",
        }
        for column, label, colour, width in (
            ("raw", "As logged", theme.FAINT, 1),
            ("local", "Processed", theme.ACCENT, 1.6),
        )
    ]
    low, high = min(log["local"].min(), log["raw"].min(), 0), log["raw"].quantile(0.99)
    return theme.chart(
        lines,
        260,
        xaxis=theme.axis("Minutes into the round"),
        yaxis=theme.axis(titled("Reading", results.target.unit), range=[float(low), float(1.2 * high)]),
        showlegend=True,
    )
