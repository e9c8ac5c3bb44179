"""The inspector: one request fills all four views of a site."""

from dataclasses import replace
from typing import Any

from dash import Dash, Input, Output, dcc, html, no_update
from flask import get_template_attribute
from markupsafe import Markup

from geoxai_app.analyses.base import LOCAL_FORESTS, MODELS
from geoxai_app.errors import GeoXAIError
from geoxai_app.figures import theme, wording
from geoxai_app.figures.formats import Formats, shortened
from geoxai_app.figures.leaf_map import leaf_map
from geoxai_app.figures.local_layers import FORESTS
from geoxai_app.figures.network_diagram import network_diagram
from geoxai_app.figures.waterfall import BARS, waterfall
from geoxai_app.service import trust
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.explanation import (
    NEEDS,
    Attribution,
    Explanation,
    Influence,
    attribute,
    explain_site,
    influence,
    telling_row,
)
from geoxai_app.service.local import attribute_linearly, explain_locally
from geoxai_app.service.models import models_of, needs_of
from geoxai_app.service.results import StudyResults
from geoxai_app.web.components import GRAPH_CONFIG, Fragment, macro
from geoxai_app.web.sections import opened
from geoxai_app.web.tabs.local import LOCAL
from geoxai_app.web.view import FRESH, View, Watcher

WATCHER = Watcher(
    "inspector",
    ("site", "model", "size", "diagram", "bars", "tab", "bandwidth", "share"),
    ("sites", *NEEDS, *trust.NEEDS, *LOCAL_FORESTS, "gwr"),
)
FRAGMENTS = ("verdicts", "why", "neighbours", "diagram", "leaf-legend", "selected")


def pane() -> html.Div:
    chart = dcc.Graph(id="waterfall", figure=theme.chart([], 300), config=GRAPH_CONFIG | {"displayModeBar": False})
    views = [
        html.Section([Fragment(id="why"), chart], className="card why"),
        html.Section(Fragment(id="diagram"), className="card diagram"),
        html.Section(Fragment(id="neighbours"), className="card neighbours"),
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
            return blank | {"verdicts": macro("problem", str(error), FRESH)}

    app.clientside_callback("overlay => { geoxai.map.select(overlay); }", Input("overlay", "data"))


def _render(name: str, /, **context: Any) -> Markup:
    return get_template_attribute("inspector.html", name)(**context)


def _views(results: StudyResults, view: View) -> dict[str, Any]:
    model = view.among(FORESTS) if view.tab == LOCAL.id and LOCAL.suits(results) else view.model
    # Until a slower model is ready, the forest is shown.
    view = replace(view, model=model if results.has(*needs_of(results, model)) else "forest")
    if not results.has("sites") or not (view.site or results.has(*NEEDS)):
        return {"verdicts": _render("not_yet", study=results.study)}
    row = results.row_of(view.site) if view.site else telling_row(results)
    formats, site = Formats(results), results.sites.ids[row]
    heading = _heading(results, row)
    if not results.has(*NEEDS):
        values = [[p.label, formats.predictor(j, row)] for j, p in enumerate(results.study.predictors)]
        return {"verdicts": heading + _render("predictors_only", values=values), "overlay": {"row": row}}

    explanations = {model: explain_site(results, row, model) for model in MODELS}
    cards = [_verdict(results, explanation, view.model) for explanation in explanations.values()]
    shown, name, mates, kernel = _shown(results, row, view)
    leaves = leaf_map(results, mates, by_count=view.size == "count")
    drawn = {} if view.size in ("off", "paused") else {"circles": leaves.circles, "kernel": kernel}
    other = (
        "" if view.model in MODELS else f"{name}: {formats.quantity(shown.predicted)}, {wording.basis(results, shown)}."
    )
    switch = [model for model in models_of(results) if model in (*MODELS, *LOCAL_FORESTS)]
    diagram = Markup(network_diagram(results, row, show_weights=view.diagram == "weights"))
    return {
        "site": site,
        "verdicts": heading + _render("verdicts", cards=cards),
        "why": _render("why", view=view, models=switch, other=other, more=len(shown.contributions) >= BARS),
        "waterfall": waterfall(results, shown, every_bar=view.bars == "all"),
        "diagram": _render("diagram", view=view, svg=diagram),
        "neighbours": _neighbours(results, explanations[view.among(MODELS)]),
        "leaf-legend": _render("leaf_legend", view=view, leaves=leaves, local=bool(kernel), study=results.study),
        "selected": _render("selected", name=formats.site(row)),
        "overlay": {"row": row, "site": site, "asked": view.site} | drawn,
    }


def _shown(results: StudyResults, row: int, view: View) -> tuple[Attribution, str, Influence, dict[str, Any] | None]:
    """The waterfall's model and its name, the leaf activation for the map, and a local forest's kernel."""
    if view.model in LOCAL_FORESTS:
        local = explain_locally(results, row, view.model, view.number("bandwidth"), view.number("share"))
        kernel = {"centre": local.centre, "km": local.radius_km, "rows": local.members.tolist()}
        return local.attribution, wording.local_model(results, local), local.influence, kernel
    found = (attribute if view.model in MODELS else attribute_linearly)(results, row, view.model)
    return found, wording.MODEL_NAMES[view.model], influence(results, row), None


def _heading(results: StudyResults, row: int) -> Markup:
    sites, formats = results.sites, Formats(results)
    lon, lat = sites.table["lon"].iat[row], sites.table["lat"].iat[row]
    return _render(
        "site_heading",
        id=sites.ids[row],
        name=formats.site(row),
        split=f"{wording.SPLIT_NAMES[sites.splits[row]]} {results.study.site_noun}",
        position=f"{abs(lat):.3f}° {'NS'[int(lat < 0)]}, {abs(lon):.3f}° {'EW'[int(lon < 0)]}",
        target=results.target.label,
        observed=formats.quantity(sites.observed[row]),
        original=formats.as_measured(sites.observed[row]),
    )


def _verdict(results: StudyResults, explanation: Explanation, shown: str) -> Markup:
    formats, trusted = Formats(results), trust.trust_in(results, explanation.row, explanation.model)
    return _render(
        "verdict_card",
        trust=trusted and wording.trust_lines(results, trusted),
        outside=trusted and not trusted.applicable,
        model=explanation.model,
        shown=shown,
        case=explanation.case,
        warning=wording.no_skill(results, explanation.model),
        style=theme.CASE_STYLES.get(explanation.case),
        verdict=wording.verdict(results, explanation),
        predicted=formats.quantity(explanation.predicted),
        original=formats.as_measured(explanation.predicted),
        residual=formats.value(explanation.residual, signed=True) if explanation.case else "",
    )


def _neighbours(results: StudyResults, explanation: Explanation) -> Markup:
    sites, formats, by_leaves = results.sites, Formats(results), explanation.model == "forest"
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
    return _render("neighbours", rows=rows, study=results.study, by_leaves=by_leaves, unit=formats.unit)
