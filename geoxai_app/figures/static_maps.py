"""Small maps as SVG: a study's thumbnail, and one site's leaf activation."""

import json
from functools import cache
from html import escape
from typing import Any

import numpy as np

from geoxai_app.figures import theme
from geoxai_app.figures.colouring import observed
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.leaf_map import leaf_map
from geoxai_app.service.results import StudyResults
from geoxai_app.settings import bundled
from geoxai_app.validation.sphere import unwrapped

SIZE = np.array([480, 270])
MOST_SITES = 3000
WORLD = np.array([[-170.0, -58.0], [180.0, 80.0]])
STAR = "0-10 2.6-3.6 9.5-3.1 4.3 1.4 5.9 8.1 0 4.5-5.9 8.1-4.3 1.4-9.5-3.1-2.6-3.6"


class Sheet:
    """An equirectangular map that holds the given points."""

    def __init__(self, points: np.ndarray) -> None:
        low, high = points.min(axis=0), points.max(axis=0)
        self._centre, self._turns = (low + high) / 2, (0, 360) if high[0] > 180 else (0,)
        stretch = np.array([np.cos(np.radians(self._centre[1])), -1])
        self._zoom = stretch * 0.84 * np.min(SIZE / np.maximum((high - low) * np.abs(stretch), 1e-6))
        self.parts: list[str] = []
        for country in _countries():
            self.area(country, "#f8f8f5", "#cfd6dc")

    def project(self, degrees: np.ndarray) -> np.ndarray:
        return ((degrees - self._centre) * self._zoom + SIZE / 2).round(1)

    def area(self, shape: dict[str, Any], fill: str, stroke: str) -> None:
        polygons = [shape["coordinates"]] if shape["type"] == "Polygon" else shape["coordinates"]
        rings = [
            self.project(np.add(ring, [turn, 0])) for polygon in polygons for ring in polygon for turn in self._turns
        ]
        seen = [ring for ring in rings if (ring.max(axis=0) > 0).all() and (ring.min(axis=0) < SIZE).all()]
        if outline := "".join(f"M{' '.join(map(str, ring.ravel().tolist()))}Z" for ring in seen):
            self.parts.append(f'<path d="{outline}" fill="{fill}" stroke="{stroke}" stroke-width=".5"/>')

    def sites(self, results: StudyResults, colours: list[str], radius: float) -> None:
        facts, pixels = results.result("sites").facts, self.project(_points(results))
        for shape in facts["outline"] or []:
            self.area(shape, "white", theme.FAINT)
        if facts["shapes"] and len(pixels) <= MOST_SITES:
            for shape, colour in zip(facts["shapes"], colours, strict=True):
                self.area(shape, colour, "white")
            return
        for row in theme.sample_of(np.arange(len(pixels)), MOST_SITES):
            self.parts.append(
                f'<circle cx="{pixels[row, 0]}" cy="{pixels[row, 1]}" r="{radius}" fill="{colours[row]}"/>'
            )

    def svg(self, label: str) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {SIZE[0]} {SIZE[1]}" fill-rule="evenodd" role="img" '
            f'aria-label="{escape(label)}"><rect width="100%" height="100%" fill="#dfe9f1"/>{"".join(self.parts)}</svg>'
        )


def _points(results: StudyResults) -> np.ndarray:
    table = results.sites.table
    return np.column_stack([unwrapped(table["lon"].to_numpy()), table["lat"]])


def thumbnail(results: StudyResults | None) -> str:
    """The sites by observed value; the bare world for a study whose data are not here yet."""
    if results is None:
        return Sheet(WORLD).svg("The world")
    sheet, colouring = Sheet(_points(results)), observed(results)
    colours = [colouring.styles[style].colour for style in colouring.style_of_site]
    sheet.sites(results, colours, 2 if len(colours) > 500 else 4)
    return sheet.svg("Observed values")


def leaf_maps(results: StudyResults, rows: list[int]) -> list[str]:
    """One map per site, all of one extent so that they can be compared."""
    points, formats = _points(results), Formats(results)
    circles = [leaf_map(results, row).circles for row in rows]
    continental = np.ptp(points[:, 0]) > 40
    extent = points[[*rows, *(other for found in circles for other in found["rows"])]] if continental else points
    maps = []
    for row, found in zip(rows, circles, strict=True):
        sheet = Sheet(extent)
        sheet.sites(results, ["#cbd2da"] * len(points), 1.2)
        pixels = sheet.project(points)
        for other, radius, colour, tip in zip(
            found["rows"], found["radii"], found["colours"], found["tips"], strict=True
        ):
            sheet.parts.append(
                f'<circle cx="{pixels[other, 0]}" cy="{pixels[other, 1]}" r="{max(0.8 * radius, 1.2):.1f}" '
                f'fill="{colour}" stroke="{theme.INK}" stroke-width=".6" '
                f'data-tip="{escape(formats.site(other))}\n{escape(tip)}"/>'
            )
        at = f"translate({pixels[row, 0]} {pixels[row, 1]})"
        sheet.parts.append(f'<path d="M{STAR}Z" transform="{at}" fill="#e8452c" stroke="white" stroke-width="1.2"/>')
        maps.append(sheet.svg(f"Leaf activation of {formats.site(row)}"))
    return maps


@cache
def _countries() -> list[dict[str, Any]]:
    layer = json.loads((bundled("assets") / "basemap" / "countries_110m.geojson").read_bytes())
    return [feature["geometry"] for feature in layer["features"]]
