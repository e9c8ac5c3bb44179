"""A raster study in a file: an image for each colour in place of the server's tiles, and a sample of cells."""

from base64 import b64encode
from typing import Any

import numpy as np

from geoxai_app.figures.map_layers import shown_layer
from geoxai_app.figures.surface_layers import surface_png
from geoxai_app.methods.samples import sample_of
from geoxai_app.service.results import StudyResults
from geoxai_app.service.surfaces import has_surface
from geoxai_app.steps.sites import CELLS, cell_id
from geoxai_app.web.view import View

SAMPLED_CELLS = {"quick": 30, "standard": 200, "paper": 1000}
# An image's side in pixels, and the seconds that it may take: for the colour that the file opens on, and for others.
FIRST_IMAGE, OTHER_IMAGES = (1024, 8), (384, 0.3)
LAST_LATITUDE = 85  # of the page's map


def sampled_cells(results: StudyResults) -> list[str]:
    if not has_surface(results):
        return []
    centres = results[CELLS].coordinates
    return [cell_id(*centres[k]) for k in sample_of(np.arange(len(centres)), SAMPLED_CELLS[results.effort])]


def surface_image(results: StudyResults, view: View, is_first: bool) -> dict[str, Any]:
    """A square in Web Mercator, as a tile is."""
    (west, south, east, north), (side, seconds) = results[CELLS].bounds, FIRST_IMAGE if is_first else OTHER_IMAGES
    bottom, top = np.degrees(np.arcsinh(np.tan(np.radians(np.clip([south, north], -LAST_LATITUDE, LAST_LATITUDE)))))
    steps = np.linspace(0, max(east - west, top - bottom), 2 * side + 1)  # the pixels' edges and centres
    lon, lat = west + steps, np.degrees(np.arctan(np.sinh(np.radians(top - steps))))
    colouring = shown_layer(results, view.colour, view.model, view.range).colouring
    image = surface_png(colouring, np.stack(np.meshgrid(lon[1::2], lat[1::2]), axis=-1), seconds)
    corners = np.array([[lat[-1], lon[0]], [lat[0], lon[-1]]])
    return {"address": f"data:image/png;base64,{b64encode(image).decode()}", "corners": corners.tolist()}
