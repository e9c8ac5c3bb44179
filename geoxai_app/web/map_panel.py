"""The map with its colour list, filters, search and legends. assets/map.js draws the sites."""

from base64 import b64encode
from typing import Any

import dash_leaflet as dl
import numpy as np
from dash import Dash, Input, Output, dcc, html, no_update
from markupsafe import escape

from geoxai_app.figures.colouring import Colouring
from geoxai_app.figures.map_layers import colouring_of, layers_of, shown_sites
from geoxai_app.figures.wording import CASE_TITLES, SPLIT_NAMES
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.models import first_model, with_cases
from geoxai_app.service.results import StudyResults
from geoxai_app.web import search_box
from geoxai_app.web.components import Fragment, as_options, choice, macro, part
from geoxai_app.web.sections import opened
from geoxai_app.web.view import DEFAULTS, View, Watcher

WATCHER = Watcher("colouring", ("colour", "model", "split", "case"))
HIDDEN = 255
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

    @app.callback(
        Output("paint", "data"),
        Output("legend", "markup"),
        Output({"view": "colour"}, "options"),
        Output({"view": "split"}, "options"),
        Input(WATCHER.request, "data"),
    )
    def colour(request: dict[str, Any] | None) -> tuple[Any, ...]:
        results, view = opened(catalogue, request)
        return _colour(results, view) if results.has("sites") else (None, "", no_update, no_update)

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


def _colour(results: StudyResults, view: View) -> tuple[Any, ...]:
    sites, layers = results.sites, layers_of(results)
    colouring, models, model, notices = colouring_of(results, view.colour, view.model)
    visible, filtered = shown_sites(results, view.split, view.case, view.model or first_model(results))
    if not models and view.case != "all":
        models = with_cases(results)
        model = view.among((first_model(results), *models))
    counts = np.bincount(colouring.style_of_site[visible], minlength=len(colouring.styles))
    legend = macro("legend", colouring, counts, notices + filtered, model, models)
    splits = {"all": f"All {results.study.sites_noun}"}
    splits |= {split: name for split, name in SPLIT_NAMES.items() if len(sites.rows(split))}
    colours = as_options({key: entry.label for key, entry in layers.items()})
    return _paint(results, colouring, visible), legend, colours, as_options(splits)


def _paint(results: StudyResults, colouring: Colouring, visible: np.ndarray) -> dict[str, Any]:
    def packed(array: np.ndarray, dtype: str) -> str:
        return b64encode(array.astype(dtype).tobytes()).decode()

    return {
        "geometry": results.keys["sites"],
        "title": colouring.title,
        "credit": escape(results.study.map_credit),
        "styles": [[style.colour, style.shape, style.label] for style in colouring.styles],
        "styleOfSite": packed(np.where(visible, colouring.style_of_site, HIDDEN), "u1"),
        "marked": [] if colouring.marked is None else np.flatnonzero(colouring.marked & visible).tolist(),
        "mark": colouring.mark,
        "values": None if colouring.values is None else packed(colouring.values, "<f4"),
    }
