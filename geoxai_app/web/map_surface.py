"""What the map asks about its surface: tiles, the value under the pointer, and the range of what is in view."""

from hashlib import sha256
from typing import Any

import numpy as np
from flask import Flask, Response, abort, request
from flask_caching import Cache

from geoxai_app.figures.colouring import Colouring
from geoxai_app.figures.map_layers import range_in_view, shown_layer, shown_sites
from geoxai_app.figures.surface_layers import SECONDS, surface_png, tip_at
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.results import StudyResults
from geoxai_app.web.view import View

TILE = 256
MOST_ZOOM = 22
PATIENT_SECONDS = 5  # for the second, sharper image of a tile


def tile_coordinates(zoom: int, x: int, y: int) -> np.ndarray:
    """The longitude and latitude of each pixel of a Web Mercator tile."""
    across, down = ((start + (np.arange(TILE) + 0.5) / TILE) / 2**zoom for start in (x, y))
    lon, lat = 360 * across - 180, np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * down))))
    return np.stack(np.meshgrid(lon, lat), axis=-1)


def add_surface_routes(server: Flask, catalogue: Catalogue) -> None:
    sharp_tiles = Cache(
        server, config={"CACHE_TYPE": "SimpleCache", "CACHE_THRESHOLD": 300, "CACHE_DEFAULT_TIMEOUT": 3600}
    )

    def requested(name: str) -> tuple[StudyResults, View, Colouring]:
        view = View.of(request.args.to_dict())
        results = catalogue.open(name, view.target or None)
        return results, view, shown_layer(results, view.colour, view.model, view.range).colouring

    def with_surface(name: str) -> Colouring:
        colouring = requested(name)[2]
        return colouring if colouring.surface else abort(404)

    @server.get("/data/<name>/tiles/<int:zoom>/<int:x>/<int:y>.png")
    def tile(name: str, zoom: int, x: int, y: int) -> Response:
        if zoom > MOST_ZOOM or max(x, y) >= 2**zoom:
            abort(404)
        # Its address names the results that it shows.
        headers = {"Cache-Control": "private, max-age=3600"}
        results, view, colouring = requested(name)
        if not (surface := colouring.surface):
            abort(404)
        # A tile that took seconds is kept, so that the next visit starts sharp.
        key = repr((results.keys, view, colouring.styles, colouring.scale, surface.mark, surface.is_stored, zoom, x, y))
        key = sha256(key.encode()).hexdigest()
        if (png := sharp_tiles.get(key)) is None:
            is_patient = "sharp" in request.args
            png = surface_png(colouring, tile_coordinates(zoom, x, y), PATIENT_SECONDS if is_patient else SECONDS)
            if is_patient:
                sharp_tiles.set(key, png)
        return Response(png, 200, headers, "image/png")

    @server.get("/data/<name>/cell")
    def cell(name: str) -> dict[str, str]:
        lon, lat = (request.args.get(key, np.nan, float) for key in ("lon", "lat"))
        return {"tip": tip_at(with_surface(name), lon, lat)}

    @server.get("/data/<name>/range")
    def fitted_range(name: str) -> dict[str, Any]:
        (results, view, colouring), bounds = requested(name), request.args.getlist("bounds", float)
        if len(bounds) != 4 or not np.isfinite(bounds).all():
            abort(400, "The bounds are west, south, east and north.")
        visible, _ = shown_sites(results, view.split, view.case, view.model)
        return {"range": range_in_view(results, colouring, visible, bounds)}
