"""The study page. Its layout is the same for every study; assets/modules/parts.js asks each part for its content."""

from dataclasses import asdict
from typing import Any

from dash import ALL, Dash, Input, Output, dcc, html
from flask import Flask, render_template

from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.exporting import stores_every_shap
from geoxai_app.settings import bundled
from geoxai_app.steps.sites import SITES
from geoxai_app.web import inspector, map_colours, map_panel, progress, time_controls, what_if
from geoxai_app.web.components import Fragment, macro
from geoxai_app.web.opening import opened
from geoxai_app.web.routes import STUDY_PREFIX
from geoxai_app.web.tabs import TABS
from geoxai_app.web.view import DEFAULTS, Watcher

HEADER = Watcher("header", needs=())
OPENERS = {what_if.WATCHER.id: "editing"}  # parts that are empty, and need no request, until this key is set


def study_app(server: Flask, catalogue: Catalogue) -> Dash:
    app = Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        routes_pathname_prefix=STUDY_PREFIX,
        requests_pathname_prefix=catalogue.settings.prefix + STUDY_PREFIX[1:],
        assets_folder=str(bundled("assets")),
        assets_path_ignore=["plain", "modules", "offline"],
        pages_folder="",
        index_string=server.jinja_env.get_template("study.html").render(),
        update_title=None,
        compress=True,
        enable_mcp=False,
        prevent_initial_callbacks=True,
        suppress_callback_exceptions=True,
        add_log_handler=False,
    )
    with server.app_context():  # the layout is made from templates too
        _add_page(app, catalogue)
    return app


def _add_page(app: Dash, catalogue: Catalogue) -> None:
    watchers = [HEADER, progress.WATCHER, map_colours.WATCHER, inspector.WATCHER, what_if.WATCHER]
    watchers += [time_controls.SLIDER_WATCHER, time_controls.SERIES_WATCHER]
    watchers += [watcher for tab in TABS for watcher in tab.watchers()]
    panes = html.Div([progress.bar(), inspector.pane(), *(tab.pane() for tab in TABS)], className="panes")
    setup = dcc.Store(id="setup")
    app.layout = html.Div(
        [
            Fragment(id="header"),
            html.Main([map_panel.panel(catalogue.settings), panes]),
            setup,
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
            exports_shap=not results.has(SITES) or stores_every_shap(results),
            saved=catalogue.is_saved(results.name),
        )
        return [top, macro("stand_in", results.study), macro("featured", results.study)]

    for connect in (
        progress.connect,
        map_panel.connect,
        map_colours.connect,
        inspector.connect,
        what_if.connect,
        time_controls.connect,
        *(tab.connect for tab in TABS),
    ):
        connect(app, catalogue)
    setup.data = {  # type: ignore[attr-defined]
        "defaults": DEFAULTS | {"focus": "site"},  # only the browser needs to know what the map stresses
        "parts": [_part(app, watcher) for watcher in watchers],
        "tiles": map_panel.tiles(catalogue.settings),
    }
    # The page imports its modules itself, and they have run by the time that the document is loaded.
    app.renderer = 'addEventListener("DOMContentLoaded", () => new DashRenderer(geoxai.hooks));'
    app.clientside_callback("setup => { geoxai.start(setup); }", Input("setup", "data"), prevent_initial_call=False)
    app.clientside_callback("() => { geoxai.view.chosen(); }", Input({"view": ALL}, "value"))


def _part(app: Dash, watcher: Watcher) -> dict[str, Any]:
    more = {"request": watcher.request, "callback": _callback_of(app, watcher), "opener": OPENERS.get(watcher.id)}
    return asdict(watcher) | more


def _callback_of(app: Dash, watcher: Watcher) -> dict[str, Any] | None:
    """What the page posts to run a part's callback itself. One with further inputs is left to Dash."""
    request = {"id": watcher.request, "property": "data"}
    readers = {name: c for name, c in app.callback_map.items() if request in (*c["inputs"], *c["state"])}
    if [(*c["inputs"], *c["state"]) for c in readers.values()] != [(request,)]:
        return None
    ((name, callback),) = readers.items()
    outputs = callback["output"]
    if isinstance(outputs, list):
        return {"output": name, "outputs": [_described(output) for output in outputs]}
    return {"output": name, "outputs": _described(outputs)}


def _described(output: Output) -> dict[str, Any]:
    return {"id": output.component_id, "property": output.component_property}
