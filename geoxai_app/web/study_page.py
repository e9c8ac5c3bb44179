"""The study page. Its layout is the same for every study; assets/view.js asks each part for its content."""

from dataclasses import asdict
from typing import Any

from dash import ALL, Dash, Input, Output, dcc, html
from flask import render_template

from geoxai_app.service.catalogue import Catalogue
from geoxai_app.web import inspector, map_colours, map_panel, progress, what_if
from geoxai_app.web.components import Fragment, macro
from geoxai_app.web.opening import opened
from geoxai_app.web.tabs import TABS
from geoxai_app.web.view import DEFAULTS, Watcher

HEADER = Watcher("header", needs=())


def add_study_page(app: Dash, catalogue: Catalogue) -> None:
    watchers = [HEADER, progress.WATCHER, map_colours.WATCHER, inspector.WATCHER, what_if.WATCHER]
    watchers += [watcher for tab in TABS for watcher in tab.watchers()]
    panes = html.Div([progress.bar(), inspector.pane(), *(tab.pane() for tab in TABS)], className="panes")
    setup = {"defaults": DEFAULTS, "watchers": [asdict(w) | {"request": w.request} for w in watchers]}
    app.layout = html.Div(
        [
            Fragment(id="header"),
            html.Main([map_panel.panel(), panes]),
            dcc.Store(id="setup", data=setup),
            *(watcher.store() for watcher in watchers),
        ],
        className="study",
    )

    @app.callback(
        [Output(name, "markup") for name in ("header", "stand-in", "featured")], Input(HEADER.request, "data")
    )
    def header(request: dict[str, Any] | None) -> list[str]:
        results, _ = opened(catalogue, request)
        tabs = {"map": "Map"} | {tab.id: tab.label for tab in TABS if tab.suits(results)}
        top = render_template(
            "header.html",
            results=results,
            studies=catalogue.titles(),
            tabs=tabs,
            saved=catalogue.is_saved(results.name),
        )
        return [top, macro("stand_in", results.study), macro("featured", results.study)]

    for connect in (
        progress.connect,
        map_panel.connect,
        map_colours.connect,
        inspector.connect,
        what_if.connect,
        *(tab.connect for tab in TABS),
    ):
        connect(app, catalogue)
    app.clientside_callback(
        "setup => { geoxai.view.start(setup); }", Input("setup", "data"), prevent_initial_call=False
    )
    app.clientside_callback("() => { geoxai.view.chosen(); }", Input({"view": ALL}, "value"))
