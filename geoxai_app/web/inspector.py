"""The inspector: one request fills all four views of a site."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from dash import Dash, Input, Output, dcc, html, no_update
from markupsafe import Markup

from geoxai_app.analyses.base import LOCAL_FORESTS
from geoxai_app.analyses.families import FAMILIES
from geoxai_app.errors import GeoXAIError
from geoxai_app.figures import theme, wording
from geoxai_app.figures.formats import Formats, shortened
from geoxai_app.figures.leaf_map import buffer_of, leaf_map
from geoxai_app.figures.links import links_of
from geoxai_app.figures.local_layers import FORESTS
from geoxai_app.figures.network_diagram import network_diagram
from geoxai_app.figures.waterfall import BARS, waterfall
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.explanation import (
    NEEDS,
    Explanation,
    Influence,
)
from geoxai_app.service.local import explain_locally
from geoxai_app.service.models import explain_by, first_model, further_forests, global_models, models_of, needs_of
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject, subject
from geoxai_app.web.components import GRAPH_CONFIG, Fragment, macro
from geoxai_app.web.sections import opened
from geoxai_app.web.tabs.local import LOCAL
from geoxai_app.web.tabs.similarity import SIMILARITY
from geoxai_app.web.verdicts import render, site_heading, verdict_card
from geoxai_app.web.view import FRESH, View, Watcher

WATCHER = Watcher(
    "inspector",
    ("site", "model", "size", "diagram", "bars", "tab", "bandwidth", "share", "whatif", "predictor"),
    (
        "sites",
        *(f.prefix + step for f in FAMILIES for step in ("cases", "intervals")),
        *LOCAL_FORESTS,
        "gwr",
        "similarity",
    ),
)
FRAGMENTS = ("verdicts", "why", "neighbours", "diagram", "leaf-legend", "selected")


def pane() -> html.Div:
    chart = dcc.Graph(id="waterfall", figure=theme.chart([], 300), config=GRAPH_CONFIG | {"displayModeBar": False})
    views = [
        html.Section([Fragment(id="why"), chart], className="card why"),
        html.Section(Fragment(id="diagram"), className="card diagram"),
        html.Section([Fragment(id="what-if"), Fragment(id="neighbours")], className="card neighbours"),
    ]
    inspector = html.Div([Fragment(id="verdicts"), html.Div(views, className="views")], id="inspector")
    return html.Div([inspector, dcc.Store(id="overlay")], id="pane-map", className="pane", hidden=True)


def connect(app: Dash, catalogue: Catalogue) -> None:
    outputs = {name: Output(name, "markup") for name in FRAGMENTS} | {
        "site": Output("inspector", "data-site"),
        "waterfall": Output("waterfall", "figure"),
        "overlay": Output("overlay", "data"),
    }

    @app.callback(output=outputs, inputs={"request": Input(WATCHER.request, "data")})
    def inspect(request: dict[str, Any] | None) -> dict[str, Any]:
        results, view = opened(catalogue, request)
        blank = dict.fromkeys(FRAGMENTS, "") | {"site": "", "waterfall": no_update, "overlay": {}}
        try:
            return blank | _views(results, view)
        except GeoXAIError as error:
            if view.changes:  # the editor stays, so that the value can be corrected
                with suppress(GeoXAIError):
                    unchanged = _views(results, replace(view, whatif=""))
                    return blank | unchanged | {"verdicts": render("refused_change", message=str(error))}
            return blank | {"verdicts": macro("problem", str(error), FRESH)}

    app.clientside_callback("overlay => { geoxai.map.select(overlay); }", Input("overlay", "data"))


def _model(results: StudyResults, view: View) -> str:
    """The model asked for; until a slower one is ready, the forest."""
    model = view.among(FORESTS) if view.tab == LOCAL.id and LOCAL.suits(results) else view.model or first_model(results)
    return model if results.has(*needs_of(results, model)) else "forest"


def _views(results: StudyResults, view: View) -> dict[str, Any]:
    view = replace(view, model=_model(results, view))
    if not results.has("sites") or not (view.site or results.has(*NEEDS)):
        return {"verdicts": render("not_yet", study=results.study)}
    row = view.row(results)
    if results.has(*NEEDS):
        return _explained(results, view, subject(results, row, view.changes if view.tab != LOCAL.id else None))
    formats = Formats(results)
    values = [[p.label, formats.predictor(j, row)] for j, p in enumerate(results.study.predictors)]
    return {"verdicts": site_heading(results, row) + render("predictors_only", values=values), "overlay": {"row": row}}


def _explained(results: StudyResults, view: View, asked: Subject) -> dict[str, Any]:
    formats, row, further = Formats(results), asked.row, further_forests(results)
    # A forest on chosen predictors takes the card of the forest on all of them.
    forest = view.model if view.model in further else "forest"
    found = {m: explain_by(results, asked, m) for m in (forest if m == "forest" else m for m in global_models(results))}
    name, drawn = wording.MODEL_NAMES[view.model], {}
    if view.model in LOCAL_FORESTS:
        local = explain_locally(results, asked, view.model, view.number("bandwidth"), view.number("share"))
        shown, mates, name = local.attribution, local.influence, wording.local_model(results, local)
        drawn["kernel"] = {"centre": local.centre, "km": local.radius_km, "rows": local.members.tolist()}
    else:
        shown, mates = found.get(view.model) or explain_by(results, asked, view.model)  # type: ignore[assignment]
    legend, overlay = _overlay(results, view, row, found[forest][1] if view.model == "network" else mates, drawn)
    cards = [verdict_card(results, attribution, view.model) for attribution, _ in found.values()]
    why = {
        "models": [model for model in models_of(results) if model not in ("linear", "gwr")],
        "other": f"{name}: {formats.quantity(shown.predicted)}, {wording.basis(results, shown)}."
        * (view.model not in found),
        "more": len(shown.contributions) >= BARS,
        "spread": shown.spread is not None,
        "buffers": any(predictor.radius for predictor in results.study.predictors),
    }
    diagram = Markup(network_diagram(results, asked, show_weights=view.diagram == "weights"))
    similar = found["network" if view.model == "network" else forest][0]
    return {
        "site": results.sites.ids[row],
        "verdicts": site_heading(results, row) + render("verdicts", cards=cards),
        "why": render("why", view=view, **why),
        "waterfall": waterfall(results, shown, every_bar=view.bars == "all"),
        "diagram": render("diagram", view=view, svg=diagram, beside_own=bool(results.own)),
        "neighbours": _neighbours(results, similar) if isinstance(similar, Explanation) else render("no_neighbours"),
        "leaf-legend": legend,
        "selected": render("selected", name=formats.site(row)),
        "overlay": {"row": row, "site": results.sites.ids[row], "asked": view.site} | overlay,
    }


def _overlay(
    results: StudyResults, view: View, row: int, mates: Influence | None, drawn: dict[str, Any]
) -> tuple[Markup, dict[str, Any]]:
    """What the map draws round the site, with its legend."""
    if view.tab == SIMILARITY.id and results.has("similarity"):
        links = links_of(results, row)
        return render("links_legend", count=len(links["rows"])), {"links": links}
    leaves = mates and leaf_map(results, mates, by_count=view.size == "count")
    legend = render("leaf_legend", view=view, leaves=leaves, local="kernel" in drawn, study=results.study)
    drawn = drawn | {"circles": leaves.circles} if leaves and view.size not in ("off", "paused") else {}
    return legend, drawn | {"buffer": buffer_of(results, view.predictor)}


def _neighbours(results: StudyResults, explanation: Explanation) -> Markup:
    sites, formats, by_leaves = results.sites, Formats(results), explanation.model != "network"
    residuals = results.residuals(explanation.model)
    rows = [
        {
            "row": other,
            "id": sites.ids[other],
            "label": shortened(sites.ids[other], 18),
            "name": sites.names[other],
            "closeness": closeness if by_leaves else f"{closeness:.3f}",
            "observed": formats.value(sites.observed[other]),
            "residual": formats.value(residuals[other], signed=True),
        }
        for other, closeness in zip(explanation.neighbours, explanation.closeness, strict=True)
    ]
    return render("neighbours", rows=rows, study=results.study, by_leaves=by_leaves, unit=formats.unit)
