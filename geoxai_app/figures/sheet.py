"""A map as SVG. It is projected once, and can be coloured many times."""

import json
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from html import escape
from typing import Any

import numpy as np

from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Style
from geoxai_app.figures.formats import SMALL_TIPS
from geoxai_app.figures.surface_layers import surface_png
from geoxai_app.methods.samples import sample_of
from geoxai_app.service.results import StudyResults
from geoxai_app.settings import bundled
from geoxai_app.sphere import KM_PER_DEGREE, unwrapped
from geoxai_app.steps.sites import SITES
from geoxai_app.study.areas import Areas

WIDE, SQUARE = np.array([480, 270]), np.array([330, 300])
Tip = Callable[[int], str]
MOST_SITES = 4000
TOWN_DEGREES = 1  # on a smaller map, the base map's coast would be kilometres out
SURFACE_PIXELS = 3  # to each of the sheet's: 288 to the inch
SURFACE_SECONDS = 8
SEA = "#dfe9f1"
STAR = "M0-10 2.6-3.6 9.5-3.1 4.3 1.4 5.9 8.1 0 4.5-5.9 8.1-4.3 1.4-9.5-3.1-2.6-3.6Z"
HALO = 'stroke="white" stroke-width="2.5" stroke-linejoin="round" paint-order="stroke"'  # text over any colour
HATCH = (
    '<pattern id="hatch" width="3.5" height="3.5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">'
    '<rect width="1.3" height="3.5" fill="white"/></pattern>'
)


@cache
def countries(detail: str = "110m") -> list[dict[str, Any]]:
    return json.loads((bundled("assets") / "basemap" / f"countries_{detail}.geojson").read_bytes())["features"]


def marker(x: float, y: float, radius: float, style: Style, more: str = "") -> str:
    hollow, r = style.shape.endswith("open"), round(radius * (0.55 if style.shape == "dot" else 1), 1)
    paint = f'fill="white" stroke="{style.colour}" stroke-width="1.2"' if hollow else f'fill="{style.colour}"'
    if style.shape.startswith("triangle"):
        return f'<path d="M{x} {y - 1.3 * r:.1f}l{1.25 * r:.1f} {2.25 * r:.1f}h{-2.5 * r:.1f}z" {paint}{more}/>'
    if style.shape.startswith("square"):
        return f'<path d="M{x - r:.1f} {y - r:.1f}h{2 * r}v{2 * r}h{-2 * r}z" {paint}{more}/>'
    return f'<circle cx="{x}" cy="{y}" r="{r}" {paint}{more}/>'


def text(x: float, y: float, words: str, size: float = 10, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}" font-family="{theme.FONT}" {more}>{escape(words)}</text>'


def _rings(shape: dict[str, Any]) -> list[Any]:
    polygons = [shape["coordinates"]] if shape["type"] == "Polygon" else shape["coordinates"]
    return [ring for polygon in polygons for ring in polygon]


def _with_outermost(centres: np.ndarray, shapes: Areas) -> np.ndarray:
    """With the corners of the outermost areas, but not of their far islands."""
    outermost = shapes.of_row[[*centres.argmin(axis=0), *centres.argmax(axis=0)]]
    corners = np.vstack([centres, *(ring for number in outermost for ring in _rings(shapes.shape(number)))])
    return corners[(np.abs(corners - (centres.min(0) + centres.max(0)) / 2) <= 0.7 * np.ptp(centres, 0) + 1e-9).all(1)]


class Sheet:
    """Equirectangular. It holds the sites of `extent`, or exactly `bounds`: west, south, east and north.

    `cells` are the corners of the last sites, if those are a grid's cells.
    """

    def __init__(
        self,
        points: np.ndarray,
        shapes: Areas | None,
        size: np.ndarray = WIDE,
        extent: np.ndarray | None = None,
        bounds: Sequence[float] | None = None,
        outline: Areas | None = None,
        credit: str = "",
        cells: np.ndarray | None = None,
        detailed: bool = False,
    ) -> None:
        points = np.column_stack([unwrapped(points[:, 0]), points[:, 1]])
        held = np.reshape(bounds, (2, 2)) if bounds else points if extent is None else points[extent]
        held = _with_outermost(held, shapes) if shapes and not bounds and extent is None else held
        low, high = held.min(axis=0), held.max(axis=0)
        self.size, self._centre, self._turns = size, (low + high) / 2, (0, 360) if high[0] > 180 else (0,)
        stretch, margin = np.array([np.cos(np.radians(self._centre[1])), -1]), 1 if bounds else 0.87
        self._zoom = stretch * margin * np.min(size / np.maximum((high - low) * np.abs(stretch), 1e-6))
        self.pixels, self.pixels_per_km = self._project(points), -self._zoom[1] / KM_PER_DEGREE
        self._credit, self._shapes, self._cells, self._detailed = credit, shapes, cells, detailed
        self._first_cell = len(points) - (0 if cells is None else len(cells))
        self._is_town = (high - low).max() <= TOWN_DEGREES
        land = [] if self._is_town else countries("50m" if detailed else "110m")
        self._land = "".join(self._outline(country["geometry"]) for country in land)
        self._boundary = "".join(self._outlines(outline)) if outline else ""

    @classmethod
    def of(cls, results: StudyResults, size: np.ndarray = WIDE, **options: Any) -> "Sheet":
        table = results[SITES]
        own: dict[str, Any] = {
            "outline": table.outline,
            "credit": results.study.map_credit,
            "cells": table.cell_corners(),
        }
        return cls(results.sites.coordinates, table.shapes, size, **own | options)

    def _project(self, degrees: np.ndarray) -> np.ndarray:
        return ((degrees - self._centre) * self._zoom + self.size / 2).round(1)

    def degrees_at(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - self.size / 2) / self._zoom + self._centre

    def _outline(self, shape: dict[str, Any]) -> str:
        paths = []
        for ring in (np.add(ring, [turn, 0]) for ring in _rings(shape) for turn in self._turns):
            pixels = self._project(ring)
            if (pixels.max(axis=0) > 0).all() and (pixels.min(axis=0) < self.size).all():
                steps = np.diff((pixels * (3 if self._detailed else 1)).round(), axis=0, prepend=np.nan)
                paths.append(f"M{' '.join(map(str, pixels[steps.any(axis=1)].ravel().tolist()))}Z")
        return "".join(paths)

    def _outlines(self, areas: Areas) -> list[str]:
        return [self._outline(areas.shape(number)) for number in range(len(areas.geojson))]

    @cached_property
    def _areas(self) -> dict[int, str]:
        """The outline of each site that is an area or a grid cell. A small map draws many areas as dots."""
        if self._shapes and (self._detailed or len(self._shapes.geojson) <= MOST_SITES):
            outlines = self._outlines(self._shapes)
            return {row: outlines[number] for row, number in enumerate(self._shapes.of_row.tolist())}
        if self._cells is None or not (self._detailed or len(self._cells) <= MOST_SITES):
            return {}
        offsets = (self._cells - self._cells.mean(axis=1, keepdims=True)) * self._zoom
        corners = (self.pixels[self._first_cell :, None] + offsets).round(1)
        return {
            row: f"M{' '.join(map(str, ring))}Z"
            for row, ring in enumerate(corners.reshape(-1, 8).tolist(), self._first_cell)
        }

    def surface(self, colouring: Colouring) -> str:
        """The raster cells as an image, and the marked places among them."""
        if not colouring.surface:
            return ""
        centres = [(np.arange(side * SURFACE_PIXELS) + 0.5) / SURFACE_PIXELS for side in self.size]
        coordinates = self.degrees_at(np.stack(np.meshgrid(*centres), axis=-1))
        image = b64encode(surface_png(colouring, coordinates, SURFACE_SECONDS, SURFACE_PIXELS)).decode()
        points = [] if colouring.points is None else self.pixels_of(colouring.points).tolist()
        return (
            f'<image xmlns:xlink="http://www.w3.org/1999/xlink" width="{self.size[0]}" height="{self.size[1]}" '
            f'xlink:href="data:image/png;base64,{image}"/>'
            + "".join(marker(x, y, 4, colouring.styles[-1], ' stroke="white" stroke-width="1"') for x, y in points)
        )

    def pixels_of(self, coordinates: np.ndarray) -> np.ndarray:
        lon = self._centre[0] + (coordinates[:, 0] - self._centre[0] + 180) % 360 - 180
        return self._project(np.column_stack([lon, coordinates[:, 1]]))

    def sites(
        self, colouring: Colouring, radius: float, visible: np.ndarray | None = None, tip: Tip | None = None
    ) -> str:
        """With `tip`, each site carries its row, so that the page can link it to other maps."""
        rows = np.flatnonzero(np.ones(len(self.pixels), bool) if visible is None else visible)
        rows = rows if self._detailed or self._areas else sample_of(rows, MOST_SITES)
        marked = np.zeros(len(self.pixels), bool) if colouring.marked is None else colouring.marked
        is_on_cells, has_tips = self._cells is not None or colouring.surface is not None, SMALL_TIPS.get()
        areas, dots, marks = list[str](), list[str](), list[str]()
        for row, (x, y) in zip(rows.tolist(), self.pixels[rows].tolist(), strict=True):
            style, outline = colouring.styles[colouring.style_of_site[row]], self._areas.get(row)
            more = f' data-row="{row}"' if tip else ""
            if tip and has_tips:
                more += f' data-tip="{escape(tip(row))}"'
            if outline and not (row >= self._first_cell and style.shape == "dot"):
                edge = style.colour if row >= self._first_cell else "#98a3af"
                areas.append(f'<path d="{outline}" fill="{style.colour}" stroke="{edge}"{more}/>')
                if marked[row]:
                    areas.append(f'<path d="{outline}" fill="url(#hatch)" pointer-events="none"/>')
                if self._detailed and colouring.values is None and row < self._first_cell:
                    marks.append(marker(x, y, 3, style, "" if "open" in style.shape else ' stroke="white"'))
            elif outline is None and -radius < x < self.size[0] + radius and -radius < y < self.size[1] + radius:
                halo = ' stroke="white" stroke-width=".8"' if is_on_cells and "open" not in style.shape else ""
                (dots if style.shape == "dot" else marks).append(marker(x, y, radius, style, halo + more))
                if marked[row]:
                    marks.append(f'<circle cx="{x}" cy="{y}" r="{radius + 2}" fill="none" stroke="{theme.INK}"/>')
        return "".join([*areas, *dots, *marks])

    def ring(self, centre: np.ndarray, km: float) -> str:
        """The outline of a circle on the ground."""
        from pyproj import Geod

        lon, lat, _ = Geod(ellps="WGS84").fwd(
            np.full(90, centre[0]), np.full(90, centre[1]), np.arange(0, 360, 4), np.full(90, 1000 * km)
        )
        lon = self._centre[0] + (lon - self._centre[0] + 180) % 360 - 180
        return self._outline({"type": "Polygon", "coordinates": [np.column_stack([lon, lat])]})

    def star(self, row: int) -> str:
        at = f"translate({self.pixels[row, 0]} {self.pixels[row, 1]})"
        return f'<path d="{STAR}" transform="{at}" fill="#e8452c" stroke="white" stroke-width="1.2"/>'

    def circles(self, circles: dict[str, list], scale: float = 1, tips: list[str] | None = None) -> str:
        """A leaf map's. A site that counts for being near is a diamond of the same area."""
        drawn, kinds = [], circles.get("kinds") or [""] * len(circles["rows"])
        for k, (row, colour, kind) in enumerate(zip(circles["rows"], circles["colours"], kinds, strict=True)):
            (x, y), radius = self.pixels[row], max(scale * circles["radii"][k], 1.2)
            shape = f'<circle cx="{x}" cy="{y}" r="{radius:.1f}"'
            if kind == "near":
                reach = round(radius * (np.pi / 2) ** 0.5, 1)
                shape = f'<path d="M{x} {y - reach:.1f}l{reach} {reach} -{reach} {reach} -{reach} -{reach}z"'
            tip = f' data-tip="{escape(tips[k])}"' if tips else ""
            drawn.append(f'{shape} fill="none" stroke="white" stroke-width="2.6"/>')
            drawn.append(f'{shape} fill="{colour}" stroke="{theme.INK}" stroke-width=".7"{tip}/>')
        return "".join(drawn)

    def _sea(self) -> str:
        return f'<rect width="{self.size[0]}" height="{self.size[1]}" fill="{"#f8f8f5" if self._is_town else SEA}"/>'

    def svg(self, label: str, content: str, attributes: str = "") -> str:
        width, height = self.size
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {attributes} fill-rule="evenodd" '
            f'stroke-width=".4" role="img" aria-label="{escape(label)}">{HATCH if "#hatch" in content else ""}'
            f'{self._sea()}<path d="{self._land}" fill="#f8f8f5" stroke="#cfd6dc"/>'
            f'<path d="{self._boundary}" fill="white" stroke="{theme.FAINT}"/>{content}'
            + text(width - 4, height - 4, self._credit, more=f'text-anchor="end" fill="{theme.MUTED}" {HALO}')
            + "</svg>"
        )
