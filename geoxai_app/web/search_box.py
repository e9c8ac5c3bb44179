"""The search box: matches appear as you type, and Enter takes the first."""

import re
from typing import Any

from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from geoxai_app.figures.whereabouts import town_of
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.search import search
from geoxai_app.web import progress
from geoxai_app.web.components import Fragment, macro
from geoxai_app.web.opening import opened

SHOWN = 40


def box() -> html.Div:
    field = dcc.Input(id="search", type="search", placeholder="Id or place", autoComplete="off", spellCheck=False)
    label = html.Label([html.Span("Search"), field], className="choice")
    return html.Div([label, Fragment(id="matches"), dcc.Store(id="first-match")], className="search")


def connect(app: Dash, catalogue: Catalogue) -> None:
    @app.callback(
        Output("matches", "markup"),
        Output("first-match", "data"),
        Input("search", "value"),
        Input("search", "n_submit"),
        State(progress.WATCHER.request, "data"),
    )
    def suggest(text: str | None, submits: int | None, request: dict[str, Any] | None) -> tuple[str, Any]:
        results, _ = opened(catalogue, request)
        if not (text or "").strip() or not results.has("sites"):
            return "", no_update
        sites = results.sites
        ids = sites.timeline.stations if sites.timeline else sites.ids
        rows = search(sites, re.sub(rf"(?i)^\s*{re.escape(results.study.site_noun)}\s+(?=\S)", "", str(text)))
        if len(rows) and "search.n_submit" in ctx.triggered_prop_ids:
            return "", {"site": ids[rows[0]], "submits": submits}
        matches = [
            (row, ids[row], ", ".join(filter(None, [sites.names[row], town_of(results, row)]))) for row in rows[:SHOWN]
        ]
        return macro("matches", matches, len(rows), results.study.site_noun), no_update

    app.clientside_callback("match => { geoxai.view.set({site: match.site}); }", Input("first-match", "data"))
