"""The inspector: one request fills all four views of a site."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from dash import Dash, Input, Output, dcc, html, no_update

from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import CROSS_VALIDATION
from geoxai_app.analyses.forward import FORWARD
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.analyses.similarity import SIMILARITY
from geoxai_app.errors import GeoXAIError
from geoxai_app.figures import theme
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.steps.sites import SITES
from geoxai_app.web.components import GRAPH_CONFIG, Fragment, macro, saveable
from geoxai_app.web.opening import opened
from geoxai_app.web.site_views import site_views
from geoxai_app.web.time_controls import series_card
from geoxai_app.web.verdicts import render
from geoxai_app.web.view import FRESH, LAST_FOR_A_CLICK, Watcher, step_names

OF_VERDICTS = (CASES, CROSS_VALIDATION, FORWARD, INTERVALS, PREDICTION_SETS)
WATCHER = Watcher(
    "inspector",
    ("site", "time", "model", "size", "diagram", "bars", "tab", "bandwidth", "share", "whatif", "predictor", "outcome"),
    step_names(SITES, PREDICTIONS, SHAP, *LAST_FOR_A_CLICK, *OF_VERDICTS, SIMILARITY),
)
FRAGMENTS = ("headline", "verdicts", "why", "neighbours", "diagram", "leaf-legend", "selected")


def pane() -> html.Div:
    chart = dcc.Graph(id="waterfall", figure=theme.chart([], 300), config=GRAPH_CONFIG | {"displayModeBar": False})
    views = [
        html.Section([Fragment(id="why"), saveable(chart)], className="card why"),
        html.Section(Fragment(id="diagram"), className="card diagram"),
        html.Section([Fragment(id="what-if"), Fragment(id="neighbours")], className="card neighbours"),
    ]
    inspector = html.Div(
        [Fragment(id="headline"), Fragment(id="verdicts"), html.Div(views, className="views")], id="inspector"
    )
    return html.Div([inspector, series_card(), dcc.Store(id="overlay")], id="pane-map", className="pane", hidden=True)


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
            return blank | site_views(results, view)
        except GeoXAIError as error:
            if view.changes:  # the editor stays, so that the value can be corrected
                with suppress(GeoXAIError):
                    unchanged = site_views(results, replace(view, whatif=""))
                    return blank | unchanged | {"verdicts": render("refused_change", message=str(error))}
            return blank | {"verdicts": macro("problem", str(error), FRESH)}
