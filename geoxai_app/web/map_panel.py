"""The map with its colour list, filters, search and legends. assets/modules/map draws the sites."""

from typing import Any
from urllib.parse import urlsplit

import dash_leaflet as dl
from dash import Dash, Input, dcc, html
from markupsafe import escape

from geoxai_app.figures.wording import CASE_TITLES
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.settings import Settings
from geoxai_app.web import search_box
from geoxai_app.web.components import Fragment, choice, part
from geoxai_app.web.map_towns import add_towns
from geoxai_app.web.view import DEFAULTS

OPENSTREETMAP = '© <a href="https://www.openstreetmap.org/copyright" target="_blank">OpenStreetMap</a> contributors'
CASE_FILTERS = {"all": "All cases", "I-A,I-B,II-A,II-B": "All misses"} | {
    case: f"{case} {title}" for case, title in CASE_TITLES.items()
}


def panel(settings: Settings) -> html.Div:
    toolbar = [
        search_box.box(),
        choice("Colour", "colour", DEFAULTS["colour"], searchable=True, maxHeight=420),
        choice("Split", "split", DEFAULTS["split"]),
        choice("Case", "case", DEFAULTS["case"], CASE_FILTERS, maxHeight=320),
    ]
    leaflet = dl.MapContainer(
        [dl.ScaleControl(position="topleft", imperial=False)],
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
    notes = [part("picked"), html.Button(id="unseen", className="button", hidden=True), _streets_offer(settings)]
    legends = [Fragment(id="legend"), Fragment(id="leaf-legend"), part("picking_hint")]
    return html.Div(
        [
            html.Div([Fragment(id="stand-in"), html.Div(toolbar, className="toolbar")]),
            html.Div(
                [
                    leaflet,
                    html.Div(id="edges"),
                    html.Div(buttons, className="map-buttons"),
                    Fragment(id="selected"),
                    html.Div(notes, className="map-notes"),
                    html.Button("Fade others", id="fade", className="button", hidden=True),
                    Fragment(id="featured"),
                ],
                className="map-frame",
            ),
            html.Div([Fragment(id="slider"), html.Div(legends, className="legends")]),
            dcc.Store(id="paint"),
        ],
        className="map-panel",
    )


def _streets_offer(settings: Settings) -> html.Div:
    host = urlsplit(settings.tiles_url).netloc.rpartition("@")[2].removeprefix("{s}.") or "this server"
    answers: dict[str, Any] = {"Show streets": {"data-streets": "yes"}, "No thanks": {"data-streets": "no"}}
    buttons = [html.Button(label, className="button", **answer) for label, answer in answers.items()]
    question = html.P(f"Streets come from {host}, which then sees where you look.")
    return html.Div([question, *buttons], id="streets-offer", hidden=True)


def tiles(settings: Settings) -> dict[str, str]:
    """Leaflet takes the credit as HTML. OpenStreetMap's licence asks for a link; any other credit stays text."""
    is_default = settings.tiles_credit == Settings.tiles_credit
    return {"url": settings.tiles_url, "credit": OPENSTREETMAP if is_default else str(escape(settings.tiles_credit))}


def connect(app: Dash, catalogue: Catalogue) -> None:
    search_box.connect(app, catalogue)
    add_towns(app.server, catalogue)
    for extent in ("influence", "all"):
        app.clientside_callback(f"() => {{ geoxai.map.fit('{extent}'); }}", Input(f"fit-{extent}", "n_clicks"))
