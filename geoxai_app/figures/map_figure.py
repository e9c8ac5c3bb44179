"""The map as a figure for a paper: sites, the selected site's overlay, a scale bar, legends and attribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Style
from geoxai_app.figures.formats import shortened
from geoxai_app.figures.leaf_map import LeafMap
from geoxai_app.figures.map_layers import shown_layer, shown_sites
from geoxai_app.figures.moments import at_moment
from geoxai_app.figures.sheet import HALO, HATCH, Sheet, marker, text
from geoxai_app.service.results import StudyResults
from geoxai_app.sphere import unwrapped
from geoxai_app.steps.sites import CELLS, SITES
from geoxai_app.study.timeline import WHOLE, Moment

WIDTH = 680  # pixels: 180 mm
LINE = 16
MUTED = f'fill="{theme.MUTED}"'


@dataclass(frozen=True)
class Overlay:
    """What is drawn round one site."""

    row: int
    leaves: LeafMap | None = None
    kernel: dict[str, Any] | None = None  # a local forest's centre, radius in km and rows
    buffer: dict[str, Any] | None = None
    links: dict[str, list[Any]] | None = None
    name: str = ""
    subject: str = ""  # the model, and any changed values
    cell: dict[str, Any] | None = None  # the centre and corners of a raster cell, whose row follows the sites'


@dataclass(frozen=True)
class MapFigure:
    results: StudyResults
    colouring: Colouring
    visible: np.ndarray
    notices: list[str]
    overlay: Overlay | None

    @classmethod
    def of(
        cls,
        results: StudyResults,
        colour: str,
        model: str,
        split: str = "all",
        cases: str = "all",
        overlay: Overlay | None = None,
        colour_range: str = "",
        moment: Moment | None = None,
    ) -> "MapFigure":
        layer = shown_layer(results, colour, model, colour_range)
        visible, filtered = shown_sites(results, split, cases, model)
        colouring = layer.colouring
        if timeline := results.sites.timeline:
            colouring, visible = at_moment(timeline, moment or timeline.moment(0, WHOLE), colouring, visible)
        return cls(results, colouring, visible, layer.notices + filtered, overlay)

    def table(self) -> pd.DataFrame:
        colouring, overlay, table = self.colouring, self.overlay, self.results.sites.table[["id", "name", "lon", "lat"]]
        labels = np.array([f"{style.group} {style.label}".strip() for style in colouring.styles])
        extra = {colouring.title: labels[colouring.style_of_site] if colouring.values is None else colouring.values}
        extra |= {colouring.mark: colouring.marked} if colouring.marked is not None else {}
        if overlay and overlay.leaves and (mates := overlay.leaves.mates):
            extra |= {"leaf weight": np.bincount(mates.rows, mates.weights, len(table))}
            extra |= {"shared leaves": np.bincount(mates.rows, mates.shared, len(table)).astype(int)}
        if overlay and overlay.links:
            extra["correlation of link"] = pd.Series(overlay.links["correlations"], overlay.links["rows"], float)
        return pd.concat([table, pd.DataFrame(extra, table.index)], axis=1)[
            self.visible | (extra.get("leaf weight", 0) != 0)
        ]

    def _sheet(self, bounds: Sequence[float]) -> Sheet:
        """Without usable bounds, it holds every site and the surface."""
        lon, lat = self.results.sites.coordinates.T
        spans, middle = np.array([np.ptp(unwrapped(lon)), np.ptp(lat)]), (lat.min() + lat.max()) / 2
        usable = (
            len(bounds) == 4
            and np.isfinite(bounds).all()
            and bounds[0] < bounds[2]
            and -90 <= bounds[1] < bounds[3] <= 90
        )
        if not usable and self.colouring.surface:
            west, south, east, north = self.results[CELLS].bounds
            lon = (lon - (west + east) / 2 + 180) % 360 - 180 + (west + east) / 2
            bounds = [min(west, lon.min()), min(south, lat.min()), max(east, lon.max()), max(north, lat.max())]
            usable = True
        if usable:
            spans, middle = np.subtract(bounds[2:], bounds[:2]), (bounds[1] + bounds[3]) / 2
        shape = spans[1] / max(spans[0] * np.cos(np.radians(middle)), 1e-9)
        size = np.array([WIDTH, round(WIDTH * float(np.clip(shape, 0.4, 1.1)))])
        credit = "; ".join(filter(None, [self.results.study.map_credit, "Base map: Natural Earth"]))
        return Sheet.of(self.results, size, bounds=bounds if usable else None, credit=credit, detailed=True)

    def svg(self, bounds: Sequence[float] = ()) -> str:
        sheet, colouring = self._sheet(bounds), self.colouring
        inside = ((sheet.pixels > 0) & (sheet.pixels < sheet.size)).all(axis=1) & self.visible
        radius = float(np.clip(110 / np.sqrt(max(inside.sum(), 1)), 1.2, 4.5))
        if self.results[SITES].cells:
            radius = 3.5
        elif colouring.surface:
            radius = min(radius, 3)
        sites = sheet.sites(colouring, radius, self.visible)
        sites = f'<g opacity=".35">{sites}</g>' if self.overlay and self.overlay.links else sites
        content = sheet.surface(colouring) + sites + self._drawn_overlay(sheet) + _scale_bar(sheet)
        top = sheet.size[1] + 20
        legend, bottom = _legend(colouring, self.visible, top, WIDTH // 2 - 20 if self.overlay else WIDTH - 10)
        if self.overlay:
            beside, end = self._overlay_legend(sheet, top)
            legend, bottom = f'{legend}<g transform="translate({WIDTH // 2} 0)">{beside}</g>', max(bottom, end)
        subject = self.overlay.subject if self.overlay and self.overlay.leaves else ""
        for line in filter(None, [subject, colouring.note, " ".join(self.notices), self.results.study.stand_in]):
            legend, bottom = legend + text(6, bottom, shortened(line, 135), more=MUTED), bottom + 14
        drawn = sheet.svg(colouring.title, content, f'width="{WIDTH}" height="{sheet.size[1]}"')
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom}" viewBox="0 0 {WIDTH} {bottom}" '
            f'fill="{theme.INK}"><rect width="100%" height="100%" fill="white"/>{drawn}{legend}</svg>'
        )

    def _drawn_overlay(self, sheet: Sheet) -> str:
        if not (overlay := self.overlay):
            return ""
        coordinates = self.results.sites.coordinates
        if overlay.cell:
            coordinates = np.vstack([coordinates, overlay.cell["centre"]])
            sheet.pixels = np.vstack([sheet.pixels, sheet.pixels_of(coordinates[-1:])])
        parts, (x, y) = [], sheet.pixels[overlay.row]
        for ring in _rings(overlay, sheet):
            outline = sheet.ring(coordinates[ring.get("centre", overlay.row)], ring["km"])
            parts.append(f'<path d="M0 0H{sheet.size[0]}V{sheet.size[1]}H0Z{outline}" fill="white" opacity=".5"/>')
            parts.append(
                f'<path d="{outline}" fill="none" stroke="{theme.INK}" stroke-width="1.2" stroke-dasharray="5 3"/>'
            )
        links = [overlay.links[key] for key in ("rows", "strengths", "colours")] if overlay.links else []
        for row, strength, colour in zip(*links, strict=True):
            parts.append(
                f'<path d="M{x} {y}L{sheet.pixels[row, 0]} {sheet.pixels[row, 1]}" stroke="{colour}" '
                f'stroke-width="{0.6 + 5 * strength**2:.1f}" opacity="{min(1, 0.12 + 1.6 * strength**2):.2f}"/>'
            )
        return (
            "".join(parts) + (sheet.circles(overlay.leaves.circles) if overlay.leaves else "") + sheet.star(overlay.row)
        )

    def _overlay_legend(self, sheet: Sheet, top: int) -> tuple[str, int]:
        assert self.overlay
        overlay, name = self.overlay, shortened(self.overlay.name, 48)
        parts, y, notes = [text(0, top, f"Star: {name}", 11, 'font-weight="650"')], top + LINE, []
        if leaves := overlay.leaves:
            for k, (radius, label) in enumerate(leaves.key):
                parts.append(
                    f'<circle cx="{10 + 62 * k}" cy="{y + 10}" r="{radius:.1f}" fill="none" stroke="{theme.INK}"/>'
                )
                parts.append(text(14 + 62 * k + radius, y + 13, label))
            parts.append(_ramp(leaves.scale, 140, y, 180) if leaves.scale.ticks else "")
            y += 44
            noun, area = self.results.study.sites_noun, "shared leaves" if leaves.by_count else "weight"
            if leaves.mates:
                notes += [
                    f"Circles: the training {noun} behind its prediction.",
                    f"Area is {area}; colour is the observed value.",
                ]
            else:
                notes += [f"Circles: the model's closest training {noun}.", "Colour is the observed value."]
            if "near" in (leaves.circles["kinds"] or ()):
                notes.append("Diamonds count for being near, not for being alike.")
        if overlay.links:
            notes.append("Lines: similar (red) and opposite (blue) predictors.")
        notes += [f"Dashed: {ring.get('label', 'the local neighbourhood')}." for ring in _rings(overlay, sheet)]
        parts += [text(0, y + 14 * k, note, more=MUTED) for k, note in enumerate(notes)]
        return "".join(parts), y + 14 * len(notes)


def _rings(overlay: Overlay, sheet: Sheet) -> list[dict[str, Any]]:
    """Those that the star does not hide."""
    return [ring for ring in (overlay.kernel, overlay.buffer) if ring and ring["km"] * sheet.pixels_per_km > 12]


def _scale_bar(sheet: Sheet) -> str:
    """True along meridians, and across the map's middle."""
    most = 110 / sheet.pixels_per_km
    km = max(
        step * 10 ** np.floor(np.log10(most)) for step in (1, 2, 5) if step * 10 ** np.floor(np.log10(most)) <= most
    )
    y, label = sheet.size[1] - 10, f"{km:,.0f} km" if km >= 1 else f"{1000 * km:g} m"
    bar = f'<path d="M10 {y - 4}v4h{km * sheet.pixels_per_km:.1f}v-4" fill="none"'
    return f'{bar} {HALO}/>{bar} stroke="{theme.INK}" stroke-width="1"/>' + text(14, y - 4, label, more=HALO)


def _ramp(colouring: Colouring, x: float, y: float, width: float) -> str:
    step = width / theme.STEPS
    swatches = [
        f'<rect x="{x + k * step:.1f}" y="{y}" width="{step + 0.6:.1f}" height="9" fill="{style.colour}"/>'
        for k, style in enumerate(colouring.styles[: theme.STEPS])
    ]
    ticks = [
        text(x + k * width / 2, y + 21, tick, more=f'text-anchor="{anchor}"')
        for k, (tick, anchor) in enumerate(zip(colouring.ticks, ("start", "middle", "end"), strict=True))
    ]
    return "".join(swatches + ticks)


def _legend(colouring: Colouring, visible: np.ndarray, top: int, width: int) -> tuple[str, int]:
    """The SVG, and where the next line of text may stand."""
    parts, x, y = [text(6, top, shortened(colouring.title, width // 6), 11, 'font-weight="650"')], 6, top + LINE
    if colouring.ticks:
        parts.append(_ramp(colouring, 6, y - 8, min(width, 280)))
        y += 30
    drawn, surface = set(colouring.style_of_site[visible].tolist()), colouring.surface
    styles = [
        style
        for k, style in enumerate(colouring.styles)
        if style.label and (k in drawn or (surface and style.shape != "dot"))
    ]
    if mark := colouring.mark or (surface and surface.mark):
        styles.append(Style("url(#hatch)", "square", mark))
    for style in styles:
        label = shortened(f"{style.group} {style.label}".strip(), 48)
        if x > 6 and x + 24 + 5.4 * len(label) > width:
            x, y = 6, y + LINE
        if style.colour.startswith("url") and colouring.ringed:
            style = Style(theme.INK, "circle-open")
        elif style.colour.startswith("url"):
            parts += [HATCH, marker(x + 5, y - 4, 4.5, Style(theme.SEQUENTIAL[20], "square"))]
        parts += [marker(x + 5, y - 4, 4.5, style), text(x + 14, y, label)]
        x += 24 + round(5.4 * len(label))
    return "".join(parts), y + LINE if x > 6 else y
