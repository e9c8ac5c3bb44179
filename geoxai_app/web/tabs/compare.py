"""The Compare tab: two sites side by side (Stadtler et al. 2022, Figures 7 and 8)."""

from typing import Any

from dash import html
from markupsafe import Markup

from geoxai_app.analyses.base import MODELS
from geoxai_app.figures import wording
from geoxai_app.figures.colouring import observed
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.network_diagram import network_diagram
from geoxai_app.figures.static_maps import leaf_maps
from geoxai_app.figures.waterfall import waterfall
from geoxai_app.service.explanation import NEEDS, contrasting_row, explain_site, telling_row
from geoxai_app.service.results import StudyResults
from geoxai_app.web.components import Fragment, fragment, graph, macro, part
from geoxai_app.web.sections import Section, Tab
from geoxai_app.web.view import View

KEYS = ("site", "versus")


def _rows(results: StudyResults, view: View) -> list[int]:
    pinned = results.row_of(view.versus) if view.versus else contrasting_row(results)
    return [pinned, results.row_of(view.site) if view.site else telling_row(results)]


def _pair(parts: list[Any]) -> html.Div:
    return html.Div(parts, className="pair")


def _named(results: StudyResults, row: int, content: Any) -> html.Div:
    return html.Div([html.H3(Formats(results).site(row)), content])


def overview(results: StudyResults, view: View) -> Any:
    formats, rows = Formats(results), _rows(results, view)
    sides = [
        {
            "id": results.sites.ids[row],
            "name": formats.site(row),
            "observed": formats.quantity(results.sites.observed[row]),
            "models": {
                model: (formats.quantity(found.predicted), found.case, wording.verdict(results, found))
                for model in MODELS
                for found in [explain_site(results, row, model)]
            },
            "map": Markup(drawn),
        }
        for row, drawn in zip(rows, leaf_maps(results, rows), strict=True)
    ]
    return fragment("compare.html", sides=sides, study=results.study, scale=observed(results))


def waterfalls(results: StudyResults, view: View) -> Any:
    rows = _rows(results, view)
    figures = [waterfall(results, explain_site(results, row, view.model)) for row in rows]
    ends = [end for figure in figures for end in figure["layout"]["xaxis"]["range"]]
    room = 0.12 * (max(ends) - min(ends))
    for figure in figures:
        figure["layout"]["xaxis"]["range"] = [min(ends) - room, max(ends) + room]
    caption = "Both on one scale. Red bars raise the prediction, blue bars lower it (SHAP)."
    heading = part("heading", "Why each prediction", caption, macro("model_switch", view.model))
    return [heading, _pair([_named(results, row, graph(figure)) for row, figure in zip(rows, figures, strict=True)])]


def patterns(results: StudyResults, view: View) -> Any:
    diagrams = [
        _named(results, row, Fragment(markup=network_diagram(results, row), className="diagram"))
        for row in _rows(results, view)
    ]
    caption = "A pale pattern means that little sets the place apart, so its prediction stays near the mean."
    return [part("heading", "Activation patterns", caption), _pair(diagrams)]


COMPARE = Tab(
    "compare",
    "Compare",
    (
        Section("two-sites", overview, NEEDS, KEYS),
        Section("two-waterfalls", waterfalls, NEEDS, (*KEYS, "model")),
        Section("two-patterns", patterns, NEEDS, KEYS),
    ),
)
