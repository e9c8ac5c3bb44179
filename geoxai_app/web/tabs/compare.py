"""The Compare tab: two sites side by side (Stadtler et al. 2022, Figures 7 and 8)."""

from typing import Any

from dash import html
from markupsafe import Markup

from geoxai_app.analyses.families import EVERY_CASES
from geoxai_app.figures import wording
from geoxai_app.figures.colouring import observed
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.network_diagram import network_diagram
from geoxai_app.figures.static_maps import leaf_maps
from geoxai_app.figures.waterfall import on_one_scale, waterfall
from geoxai_app.service.explanation import NEEDS, contrasting_row, explain_site, telling_row
from geoxai_app.service.models import first_model, further_forests, needs_of
from geoxai_app.service.results import StudyResults
from geoxai_app.web.components import Fragment, fragment, graph, macro, part
from geoxai_app.web.sections import Section, Tab
from geoxai_app.web.view import View

KEYS = ("site", "versus", "model")


def _rows(results: StudyResults, view: View) -> list[int]:
    """The pinned site and the selected one. While they would be the same, the study's own examples stand in."""
    named = [results.row_of(site) for site in (view.versus, view.site) if site]
    rows = list(dict.fromkeys([*named, telling_row(results), contrasting_row(results), 0, 1]))[:2]
    return rows if view.versus else rows[::-1]


def _models(results: StudyResults, view: View) -> tuple[str, str]:
    """The forest that the Map tab shows, and the network."""
    forests = [model for model in (view.model, first_model(results)) if model in further_forests(results)]
    ready = (model for model in forests if view.model != "forest" and results.has(*needs_of(results, model)))
    return next(ready, "forest"), "network"


def _pair(parts: list[Any]) -> html.Div:
    return html.Div(parts, className="pair")


def _named(results: StudyResults, row: int, content: Any) -> html.Div:
    return html.Div([html.H3(Formats(results).site(row)), content])


def overview(results: StudyResults, view: View) -> Any:
    formats, rows, models = Formats(results), _rows(results, view), _models(results, view)
    sides = [
        {
            "id": results.sites.ids[row],
            "name": formats.site(row),
            "observed": formats.quantity(results.sites.observed[row]),
            "models": {
                model: (formats.quantity(found.predicted), found.case, wording.verdict(results, found))
                for model in models
                for found in [explain_site(results, row, model)]
            },
            "map": Markup(drawn),
        }
        for row, drawn in zip(rows, leaf_maps(results, rows, models[0]), strict=True)
    ]
    return fragment("compare.html", sides=sides, forest=models[0], study=results.study, scale=observed(results))


def waterfalls(results: StudyResults, view: View) -> Any:
    rows, models = _rows(results, view), _models(results, view)
    model = view.among(models)
    figures = on_one_scale([waterfall(results, explain_site(results, row, model)) for row in rows])
    caption = "Both on one scale. Red bars raise the prediction, blue bars lower it (SHAP)."
    heading = part("heading", "Why each prediction", caption, macro("model_switch", model, models))
    return [heading, _pair([_named(results, row, graph(figure)) for row, figure in zip(rows, figures, strict=True)])]


def patterns(results: StudyResults, view: View) -> Any:
    diagrams = [
        _named(
            results,
            row,
            Fragment(
                markup=Markup(network_diagram(results, row))
                + macro("save", "diagram", {"site": results.sites.ids[row], "diagram": "", "whatif": ""}),
                className="diagram figure",
            ),
        )
        for row in _rows(results, view)
    ]
    caption = "A pale pattern means that little sets the place apart, so its prediction stays near the mean."
    return [part("heading", "Activation patterns", caption), _pair(diagrams)]


COMPARE = Tab(
    "compare",
    "Compare",
    (
        Section("two-sites", overview, NEEDS, KEYS, uses=EVERY_CASES, models=(), reported=False),
        Section("two-waterfalls", waterfalls, NEEDS, KEYS, uses=EVERY_CASES, models=(), reported=False),
        Section("two-patterns", patterns, NEEDS, KEYS[:2], reported=False),
    ),
)
