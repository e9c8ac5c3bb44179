"""Small maps as SVG: a study's thumbnail, small multiples, and sites' leaf activation."""

import json
from functools import cache
from html import escape
from typing import Any

import numpy as np

from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, observed
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.leaf_map import leaf_map
from geoxai_app.service.explanation import influence
from geoxai_app.service.results import StudyResults
from geoxai_app.settings import bundled
from geoxai_app.sphere import unwrapped
from geoxai_app.study.sites import sample_of

WIDE, SQUARE = np.array([480, 270]), np.array([330, 300])
Shapes = list[dict[str, Any]] | None
MOST_SITES = 3000
WORLD = np.array([[-170.0, -58.0], [0.0, 0.0], [180.0, 80.0]])
STAR = "0-10 2.6-3.6 9.5-3.1 4.3 1.4 5.9 8.1 0 4.5-5.9 8.1-4.3 1.4-9.5-3.1-2.6-3.6"


class Sheet:
    """An equirectangular map that holds `extent`. It is projected once, and can be coloured many times."""

    def __init__(
        self,
        points: np.ndarray,
        shapes: Shapes,
        size: np.ndarray = WIDE,
        extent: np.ndarray | None = None,
        outline: Shapes = None,
        credit: str = "",
    ) -> None:
        points = np.column_stack([unwrapped(points[:, 0]), points[:, 1]])
        held = points if extent is None else points[extent]
        low, high = held.min(axis=0), held.max(axis=0)
        self._size, self._centre, self._turns = size, (low + high) / 2, (0, 360) if high[0] > 180 else (0,)
        stretch = np.array([np.cos(np.radians(self._centre[1])), -1])
        self._zoom = (
            stretch * (0.76 if shapes else 0.86) * np.min(size / np.maximum((high - low) * np.abs(stretch), 1e-6))
        )
        self.pixels, self._credit = self._project(points), credit
        self._land = "".join(self._outline(country["geometry"]) for country in _countries())
        self._borders = "#cfd6dc" if (high - low).max() > 1 else "none"  # too coarse for a town
        self._boundary = "".join(map(self._outline, outline or []))
        self._areas = None if shapes is None or len(shapes) > MOST_SITES else list(map(self._outline, shapes))

    @classmethod
    def of(cls, results: StudyResults, size: np.ndarray = WIDE, extent: np.ndarray | None = None) -> "Sheet":
        facts = results.result("sites").facts
        return cls(results.sites.coordinates, facts["shapes"], size, extent, facts["outline"], results.study.map_credit)

    def _project(self, degrees: np.ndarray) -> np.ndarray:
        return ((degrees - self._centre) * self._zoom + self._size / 2).round(1)

    def _outline(self, shape: dict[str, Any]) -> str:
        polygons = [shape["coordinates"]] if shape["type"] == "Polygon" else shape["coordinates"]
        paths = []
        for ring in (np.add(ring, [turn, 0]) for polygon in polygons for ring in polygon for turn in self._turns):
            pixels = self._project(ring)
            if (pixels.max(axis=0) > 0).all() and (pixels.min(axis=0) < self._size).all():
                moved = np.diff(pixels.round(), axis=0, prepend=np.nan).any(axis=1)  # to another pixel
                paths.append(f"M{' '.join(map(str, pixels[moved].ravel().tolist()))}Z")
        return "".join(paths)

    def svg(self, label: str, colours: list[str], radius: float, above: str = "") -> str:
        if self._areas is None:
            rows = sorted(sample_of(np.arange(len(colours)), MOST_SITES), key=lambda row: colours[row] != theme.FAINT)
            sites = [
                f'<circle cx="{self.pixels[r, 0]}" cy="{self.pixels[r, 1]}" r="{radius}" fill="{colours[r]}"/>'
                for r in rows
            ]
        else:
            sites = [
                f'<path d="{d}" fill="{fill}" stroke="#c3cad2"/>' for d, fill in zip(self._areas, colours, strict=True)
            ]
        width, height = self._size
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" fill-rule="evenodd" '
            f'stroke-width=".4" role="img" aria-label="{escape(label)}">'
            f'<rect width="100%" height="100%" fill="#dfe9f1"/>'
            f'<path d="{self._land}" fill="#f8f8f5" stroke="{self._borders}"/>'
            f'<path d="{self._boundary}" fill="white" stroke="{theme.FAINT}"/>{"".join(sites)}{above}'
            f'<text x="{width - 4}" y="{height - 4}" text-anchor="end" font-size="10" font-family="{theme.FONT}" '
            f'fill="{theme.MUTED}">{escape(self._credit)}</text></svg>'
        )

    def coloured(self, colouring: Colouring) -> str:
        colours = [colouring.styles[style].colour for style in colouring.style_of_site]
        return self.svg(colouring.title, colours, 2 if len(colours) > 500 else 4)


def preview_map(points: np.ndarray, shapes: Shapes) -> str:
    """Names the country too, as a wrong CRS cannot be seen on a map of one town."""
    import shapely

    middle = shapely.Point(points[np.argsort(points[:, 1])[len(points) // 2]])
    countries = [
        c["properties"]["name"] for c in _countries() if shapely.geometry.shape(c["geometry"]).distance(middle) < 0.1
    ]
    label = " or ".join(countries) or "At sea, or on a small island"
    caption = f'<text x="8" y="16" font-size="12" font-weight="600" font-family="{theme.FONT}">{escape(label)}</text>'
    colours = [theme.MODEL_COLOURS["forest"]] * len(points)
    return Sheet(points, shapes, np.array([480, 400])).svg(
        "The rows' locations", colours, 2 if len(points) > 500 else 3.5, caption
    )


def thumbnail(results: StudyResults | None) -> str:
    """The sites by observed value; the bare world for a study whose data are not here yet."""
    return Sheet.of(results).coloured(observed(results)) if results else Sheet(WORLD, []).svg("The world", [], 0)


def small_multiples(results: StudyResults, colourings: list[Colouring]) -> list[str]:
    return list(map(Sheet.of(results, SQUARE).coloured, colourings))


def leaf_maps(results: StudyResults, rows: list[int]) -> list[str]:
    """One map per site, all of one extent so that they can be compared."""
    formats, circles = Formats(results), [leaf_map(results, influence(results, row)).circles for row in rows]
    continental = np.ptp(unwrapped(results.sites.coordinates[:, 0])) > 90
    sheet = Sheet.of(
        results, WIDE, np.concatenate([rows, *(found["rows"] for found in circles)]) if continental else None
    )
    maps = []
    for row, found in zip(rows, circles, strict=True):
        marks = [
            f'<circle cx="{sheet.pixels[other, 0]}" cy="{sheet.pixels[other, 1]}" r="{max(0.8 * radius, 1.2):.1f}" '
            f'fill="{colour}" stroke="{theme.INK}" data-tip="{escape(formats.site(other))}\n{escape(tip)}"/>'
            for other, radius, colour, tip in zip(
                *(found[key] for key in ("rows", "radii", "colours", "tips")), strict=True
            )
        ]
        at = f"translate({sheet.pixels[row, 0]} {sheet.pixels[row, 1]})"
        marks.append(f'<path d="M{STAR}Z" transform="{at}" fill="#e8452c" stroke="white" stroke-width="1.2"/>')
        maps.append(
            sheet.svg(f"Leaf activation of {formats.site(row)}", ["#cbd2da"] * len(sheet.pixels), 1.2, "".join(marks))
        )
    return maps


@cache
def _countries() -> list[dict[str, Any]]:
    layer = json.loads((bundled("assets") / "basemap" / "countries_110m.geojson").read_bytes())
    return layer["features"]
