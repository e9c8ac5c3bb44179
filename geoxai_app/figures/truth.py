"""Recovered contributions against the true ones."""

import numpy as np

from geoxai_app.figures import theme
from geoxai_app.figures.formats import Formats, titled
from geoxai_app.figures.theme import Figure
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults
from geoxai_app.service.truth import Recovery


def recovered_chart(results: StudyResults, recovery: Recovery, position: int, model: Model) -> Figure:
    """One predictor's, on an axis that all share."""
    predictor, formats, x = results.study.predictors[position], Formats(results), results.sites.values[position]
    true, recovered, order = recovery.true[:, position], recovery.recovered[:, position], np.argsort(x)
    rows, both = np.arange(len(x)), np.array([recovery.true, recovery.recovered])
    hover = [
        theme.lines(formats.site(row), f"Recovered {formats.change(recovered[row])}, true {formats.change(true[row])}")
        for row in range(len(x))
    ]
    points = theme.site_points(rows, x, recovered, hover, marker={"size": 5, "color": model.colour, "opacity": 0.5})
    line = {"type": "scatter", "mode": "lines", "name": "True", "hoverinfo": "skip", "line": {"color": theme.INK}}
    return theme.chart(
        [points | {"name": "Recovered"}, line | {"x": x[order].tolist(), "y": true[order].tolist()}],
        190,
        xaxis=theme.axis(titled(predictor.label, predictor.unit), zeroline=False),
        yaxis=theme.axis(formats.titled("Contribution"), range=[1.08 * np.nanmin(both), 1.08 * np.nanmax(both)]),
    )


def recovered_rows(results: StudyResults, recovery: Recovery) -> list[list[str]]:
    """Mean sizes, and their correlation over the sites."""
    formats, rows = Formats(results), []
    for name, true, recovered in zip(recovery.names, recovery.true.T, recovery.recovered.T, strict=True):
        sizes = [formats.change(np.abs(values).mean(), signed=False) for values in (true, recovered)]
        rows.append(
            [name, *sizes, f"{np.corrcoef(true, recovered)[0, 1]:.2f}" if true.any() and recovered.any() else "–"]
        )
    return rows
