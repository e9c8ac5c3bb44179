"""A study's small map for the home page, as SVG."""

import json
from functools import cache
from typing import Any

import numpy as np

from geoxai_app.figures import theme
from geoxai_app.figures.colouring import observed
from geoxai_app.service.results import StudyResults
from geoxai_app.settings import bundled

WIDTH, HEIGHT = 480, 270
MOST_SITES = 3000
WORLD = np.array([[-170.0, -58.0], [180.0, 80.0]])


def thumbnail(results: StudyResults | None) -> str:
    """The sites by observed value; the bare world for a study whose data are not here yet."""
    points = WORLD if results is None else results.sites.table[["lon", "lat"]].to_numpy()
    low, high = points.min(axis=0), points.max(axis=0)
    centre = (low + high) / 2
    stretch = np.array([np.cos(np.radians(centre[1])), -1])
    zoom = 0.86 * np.min([WIDTH, HEIGHT] / np.maximum((high - low) * np.abs(stretch), 1e-6))

    def project(degrees: Any) -> np.ndarray:
        pixels = (np.asarray(degrees)[:, :2] - centre) * stretch * zoom + [WIDTH / 2, HEIGHT / 2]
        return pixels.clip(-1e5, 1e5).round(1)

    def path(shape: dict[str, Any], fill: str, stroke: str) -> str:
        polygons = [shape["coordinates"]] if shape["type"] == "Polygon" else shape["coordinates"]
        rings = ("M" + " ".join(map(str, project(ring).ravel())) + "Z" for polygon in polygons for ring in polygon)
        return f'<path d="{"".join(rings)}" fill="{fill}" stroke="{stroke}" stroke-width=".5" fill-rule="evenodd"/>'

    parts = [path(country, "#f8f8f5", "#cfd6dc") for country in _countries()]
    if results is not None:
        facts, colouring = results.result("sites").facts, observed(results)
        parts += [path(shape, "white", theme.FAINT) for shape in facts["outline"] or []]
        pixels, radius = project(points), 2 if len(points) > 500 else 4
        for row in theme.sample_of(np.arange(len(points)), MOST_SITES):
            colour = colouring.styles[colouring.style_of_site[row]].colour
            dot = f'<circle cx="{pixels[row, 0]}" cy="{pixels[row, 1]}" r="{radius}" fill="{colour}"/>'
            parts.append(path(facts["shapes"][row], colour, "white") if facts["shapes"] else dot)
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}">{"".join(parts)}</svg>'


@cache
def _countries() -> list[dict[str, Any]]:
    layer = json.loads((bundled("assets") / "basemap" / "countries_110m.geojson").read_bytes())
    return [feature["geometry"] for feature in layer["features"]]
