"""The map as a figure for a paper: sites, the selected site's overlay, a scale bar, legends and attribution."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Style
from geoxai_app.figures.formats import capital
from geoxai_app.figures.leaf_map import LeafMap
from geoxai_app.figures.map_layers import shown_layer, shown_sites
from geoxai_app.figures.moments import at_moment
from geoxai_app.figures.paper.lettering import Label, width_of
from geoxai_app.figures.paper.map_scales import EDGE, edge_degrees, scale_bar
from geoxai_app.figures.paper.plates import Drawing
from geoxai_app.figures.paper.world import WorldSheet
from geoxai_app.figures.sheet import HATCH, TOWN_DEGREES, Sheet, marker, text
from geoxai_app.service.results import StudyResults
from geoxai_app.sphere import unwrapped
from geoxai_app.steps.sites import CELLS, SITES
from geoxai_app.study.timeline import WHOLE, Moment

RAMP_WIDTH = 280
FRAMED_SHARE = 0.55  # of a view's width or height; a study that fills less was zoomed out from on purpose
WORLD_DEGREES = 120  # of longitude, beyond which a map is one of the world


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
    fades: bool = False  # the other sites step back behind those of one prediction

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
        title = colouring.site_title or colouring.title
        extra = {title: labels[colouring.style_of_site] if colouring.values is None else colouring.values}
        extra |= {colouring.mark: colouring.marked} if colouring.marked is not None else {}
        if overlay and overlay.leaves and (mates := overlay.leaves.mates):
            extra |= {"leaf weight": np.bincount(mates.rows, mates.weights, len(table))}
            extra |= {"shared leaves": np.bincount(mates.rows, mates.shared, len(table)).astype(int)}
        if overlay and overlay.links:
            extra["correlation of link"] = pd.Series(overlay.links["correlations"], overlay.links["rows"], float)
        return pd.concat([table, pd.DataFrame(extra, table.index)], axis=1)[
            self.visible | (extra.get("leaf weight", 0) != 0)
        ]

    def _extent(self, bounds: Sequence[float]) -> tuple[np.ndarray, bool]:
        """West and south, then east and north; and whether the map ends just there, or leaves room round the sites."""
        whole, is_exact = self._whole_extent()
        if len(bounds) != 4 or not np.isfinite(bounds).all():
            return whole, is_exact
        west, south, east, north = bounds
        if not (west < east and -90 <= south < north <= 90):
            return whole, is_exact
        view = np.reshape(bounds, (2, 2))
        holds_all = (view[0] <= whole[0]).all() and (whole[1] <= view[1]).all()
        # A view that only frames the study has room round it for the page's buttons, which print does not need.
        if holds_all and (np.ptp(whole, axis=0) > FRAMED_SHARE * np.ptp(view, axis=0)).any():
            return whole, is_exact
        return view, True

    def _whole_extent(self) -> tuple[np.ndarray, bool]:
        lon, lat = self.results.sites.coordinates.T
        points = np.column_stack([unwrapped(lon), lat])
        if self.colouring.surface:
            corners = np.reshape(self.results[CELLS].bounds, (2, 2))
            middle = corners[:, 0].mean()
            points = np.vstack([corners, np.column_stack([(lon - middle + 180) % 360 - 180 + middle, lat])])
        return np.array([points.min(axis=0), points.max(axis=0)]), bool(self.colouring.surface)

    def is_of_the_world(self, bounds: Sequence[float] = ()) -> bool:
        """Such a map is drawn in an equal-area projection."""
        return bool(np.ptp(self._extent(bounds)[0][:, 0]) > WORLD_DEGREES)

    def credit(self, bounds: Sequence[float] = ()) -> list[str]:
        projection = "Equal Earth projection" if self.is_of_the_world(bounds) else ""
        has_base_map = np.ptp(self._extent(bounds)[0], axis=0).max() > TOWN_DEGREES
        return [projection, self.results.study.map_credit, "Base map: Natural Earth" if has_base_map else ""]

    def _sheet(self, width: int, bounds: Sequence[float]) -> Sheet:
        extent, is_given = self._extent(bounds)
        if self.is_of_the_world(bounds):
            return WorldSheet.holding(self.results, width, extent, margin=0 if is_given else 6)
        across, up = extent[1] - extent[0]
        shape = up / max(across * np.cos(np.radians(extent[:, 1].mean())), 1e-9)
        size = np.array([width, round(width * float(np.clip(shape, 0.4, 1.1)))])
        return Sheet.of(
            self.results, size, bounds=extent.ravel().tolist() if is_given else None, credit="", detailed=True
        )

    def drawing(self, width: int, bounds: Sequence[float] = (), picked: Collection[int] = ()) -> Drawing:
        """With its legends and credits below. Sites that are not picked fade."""
        edge = 0 if self.is_of_the_world(bounds) else EDGE
        sheet, colouring, overlay = self._sheet(width - edge, bounds), self.colouring, self.overlay
        inside = ((sheet.pixels > 0) & (sheet.pixels < sheet.size)).all(axis=1) & self.visible
        radius = float(np.clip(0.16 * width / np.sqrt(max(inside.sum(), 1)), 0.9, 4.5))
        if self.results[SITES].cells:
            radius = 3.5 * _circle_scale(sheet)
        elif colouring.surface:
            radius = min(radius, 3)
        dots = sheet.sites(colouring, radius, self.visible)
        if colouring.surface and overlay and overlay.leaves and not self.fades:
            dots = f'<g opacity=".35">{dots}</g>'  # on a surface they would pass for the weights' circles
        sites = sheet.surface(colouring) + dots
        if picked or (overlay and (overlay.links or (overlay.leaves and self.fades))):
            stressed = self.visible & np.isin(np.arange(len(inside)), list(picked))
            sites = f'<g opacity=".35">{sites}</g>{sheet.sites(colouring, radius, stressed)}'
        content = sites + self._drawn_overlay(sheet) + (scale_bar(sheet) if edge else "")
        drawn = sheet.svg(colouring.title, content, f'width="{sheet.size[0]}" height="{sheet.size[1]}"')
        bottom = sheet.size[1] + edge
        parts = [Drawing(drawn + (edge_degrees(sheet) if edge else ""), bottom).at(edge, 0)]
        credit = Label.of("; ".join(filter(None, self.credit(bounds))), width, colour=theme.MUTED)
        parts.append(credit.below(width, bottom + 2, "end"))
        top, abreast = bottom + credit.height + 8, overlay and width > 2 * RAMP_WIDTH
        room = width // 2 - 10 if abreast else width
        legend = _legend(colouring, self.visible, room, self.results.study.sites_noun)
        parts.append(legend.at(0, top))
        if not overlay:
            return Drawing("".join(parts), top + legend.height)
        key, key_top = self._overlay_legend(sheet, room), top if abreast else top + legend.height + 6
        parts.append(key.at(width - room, key_top))
        return Drawing("".join(parts), max(top + legend.height, key_top + key.height))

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
        circles = sheet.circles(overlay.leaves.circles, _circle_scale(sheet)) if overlay.leaves else ""
        return "".join(parts) + circles + sheet.star(overlay.row)

    def _overlay_legend(self, sheet: Sheet, width: int) -> Drawing:
        assert self.overlay
        overlay, name = self.overlay, self.overlay.name
        title = Label.of(f"Star: {name}", width, bold=True)
        parts, x, y, notes = [title.below(0, 0)], 0.0, title.height + 3, []
        if leaves := overlay.leaves:
            for radius, label in ((_circle_scale(sheet) * radius, label) for radius, label in leaves.key):
                ring = f'cx="{x + radius + 1:.1f}" cy="{y + 17}" r="{radius:.1f}"'
                parts.append(f'<circle {ring} fill="none" stroke="{theme.INK}"/>')
                parts.append(text(x + 2 * radius + 4, y + 20, label))
                x += 2 * radius + 12 + width_of(label)
            has_own_scale = leaves.scale.scale != self.colouring.scale or not leaves.scale.scale
            if leaves.scale.ticks and has_own_scale:
                parts.append(_ramp(leaves.scale, x, y + 6, width - x))
            y += 38 if leaves.key or (leaves.scale.ticks and has_own_scale) else 0
            noun, area = self.results.study.sites_noun, "shared leaves" if leaves.by_count else "weight"
            if leaves.mates:
                notes.append(f"Bold marks: the training {noun} behind its prediction. Area is {area}.")
            else:
                notes.append(f"Bold marks: the model's closest training {noun}.")
            notes.append("Colour is the observed value" + ("; the rest of the map is faded." if self.fades else "."))
            if "near" in (leaves.circles.get("kinds") or ()):
                notes.append("Diamonds count for being near, not for being alike.")
        if overlay.links:
            notes.append("Lines: similar (red) and opposite (blue) predictors.")
        notes += [f"Dashed: {ring.get('label', 'the local neighbourhood')}." for ring in _rings(overlay, sheet)]
        note = Label.of(" ".join(notes), width, colour=theme.MUTED)
        return Drawing("".join(parts) + note.below(0, y), y + note.height)


def _circle_scale(sheet: Sheet) -> float:
    return 1 if sheet.size[0] > 2 * RAMP_WIDTH else 0.65


def _rings(overlay: Overlay, sheet: Sheet) -> list[dict[str, Any]]:
    """Those that the star does not hide."""
    return [ring for ring in (overlay.kernel, overlay.buffer) if ring and ring["km"] * sheet.pixels_per_km > 12]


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


def _legend(colouring: Colouring, visible: np.ndarray, width: int, sites_noun: str) -> Drawing:
    title = Label.of(colouring.title, width, bold=True)
    parts, x, top = [title.below(0, 0)], 0.0, title.height + 3
    if colouring.ticks:
        parts.append(_ramp(colouring, 0, top, min(width, RAMP_WIDTH)))
        top += 27
    drawn, surface = set(colouring.style_of_site[visible].tolist()), colouring.surface
    styles = [
        style
        for k, style in enumerate(colouring.styles)
        if style.label and (k in drawn or (surface and style.shape != "dot"))
    ]
    if surface and colouring.scale and drawn:
        styles.append(Style(theme.MUTED, "circle-open", capital(sites_noun)))
    if mark := colouring.mark or (surface and surface.mark):
        styles.append(Style("url(#hatch)", "square", mark))
    bottom = top
    for style in styles:
        label = Label.of(f"{style.group} {style.label}", width - 14)
        if x + 14 + label.width > width:
            x, top = 0, bottom
        if style.colour.startswith("url") and colouring.ringed:
            style = Style(theme.INK, "circle-open")
        elif style.colour.startswith("url"):
            parts += [HATCH, marker(x + 5, top + 6, 4.5, Style(theme.SEQUENTIAL[20], "square"))]
        parts += [marker(x + 5, top + 6, 4.5, style), label.below(x + 14, top)]
        x, bottom = round(x + 22 + label.width), max(bottom, top + label.height + 3)
    return Drawing("".join(parts), bottom)
