"""The map with its colour list, filters, search and legends. assets/map.js draws the sites."""

from typing import Any

import dash_leaflet as dl
from dash import Dash, Input, Output, dcc, html
from markupsafe import escape

from geoxai_app.figures.wording import CASE_TITLES
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.web import search_box
from geoxai_app.web.components import Fragment, choice, part
from geoxai_app.web.view import DEFAULTS

CASE_FILTERS = {"all": "All cases", "I-A,I-B,II-A,II-B": "All misses"} | {
    case: f"{case} {title}" for case, title in CASE_TITLES.items()
}


def panel() -> html.Div:
    toolbar = [
        search_box.box(),
        choice("Colour", "colour", DEFAULTS["colour"], searchable=True, maxHeight=420),
        choice("Split", "split", DEFAULTS["split"]),
        choice("Case", "case", DEFAULTS["case"], CASE_FILTERS, maxHeight=320),
    ]
    leaflet = dl.MapContainer(
        [dl.LayerGroup(id="tiles"), dl.ScaleControl(position="topleft", imperial=False)],
        id="map",
        center=[25, 0],
        zoom=1,
        minZoom=0,
        maxZoom=19,
        zoomSnap=0.25,
        trackViewport=False,
        boxZoom=False,
    )
    buttons = [
        html.Button("Fit to influence", id="fit-influence"),
        html.Button("Fit to all", id="fit-all"),
        html.Button("Street tiles", id="streets", **{"aria-pressed": "false"}),  # type: ignore[arg-type]
        part("save", "map", {"large": "1"}),
    ]
    return html.Div(
        [
            html.Div([Fragment(id="stand-in"), html.Div(toolbar, className="toolbar")]),
            html.Div(
                [
                    leaflet,
                    html.Div(buttons, className="map-buttons"),
                    Fragment(id="selected"),
                    part("picked"),
                    Fragment(id="featured"),
                ],
                className="map-frame",
            ),
            html.Div([Fragment(id="legend"), Fragment(id="leaf-legend"), part("picking_hint")], className="legends"),
            dcc.Store(id="paint"),
        ],
        className="map-panel",
    )


def connect(app: Dash, catalogue: Catalogue) -> None:
    search_box.connect(app, catalogue)

    @app.callback(Output("tiles", "children"), Output("streets", "aria-pressed"), Input("streets", "n_clicks"))
    def streets(clicks: int | None) -> tuple[Any, str]:
        settings = catalogue.settings
        tiles = dl.TileLayer(url=settings.tiles_url, attribution=str(escape(settings.tiles_credit)), maxZoom=19)
        return (tiles, "true") if (clicks or 0) % 2 else (None, "false")

    # A list drops a value that is not yet among its options, so the values are set again once those are here.
    app.clientside_callback(
        "paint => { geoxai.map.paint(paint); setTimeout(geoxai.view.showChoices); }", Input("paint", "data")
    )
    for extent in ("influence", "all"):
        app.clientside_callback(f"() => {{ geoxai.map.fit('{extent}'); }}", Input(f"fit-{extent}", "n_clicks"))
