"""Draws plotly's traces as SVG: points, lines, bars, boxes and heat maps."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from plotly.colors import hex_to_rgb

from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Style
from geoxai_app.figures.paper.axes import Axis
from geoxai_app.figures.paper.lettering import LINE, Label, text, width_of
from geoxai_app.figures.sheet import marker

Trace = dict[str, Any]
DASHES = {"dot": "1.5 2.5", "dash": "6 3"}
BOX = ("lowerfence", "q1", "median", "q3", "upperfence")


@dataclass(frozen=True)
class Plot:
    """The area within a chart's axes. Its top left corner is at the origin."""

    x: Axis
    y: Axis
    width: float
    height: float

    def at(self, x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        return (self.x.share(x) * self.width).round(1), ((1 - self.y.share(y)) * self.height).round(1)

    def path(self, x: Any, y: Any, paint: str) -> str:
        """A missing value breaks the line."""
        points = " ".join(f"{a} {b}" if np.isfinite(a + b) else "|" for a, b in zip(*self.at(x, y), strict=True))
        pieces = "".join(f"M{piece.strip()}" for piece in points.split("|") if piece.strip())
        return f'<path d="{pieces}" {paint}/>' if pieces else ""

    def box(self, x: Any, y: Any, paint: str) -> str:
        return self.path([x[0], x[1], x[1], x[0], x[0]], [y[0], y[0], y[1], y[1], y[0]], paint)


def each(setting: Any, count: int) -> list[Any]:
    """Plotly takes one value for all of a trace's marks, or one for each."""
    return list(setting) if isinstance(setting, list | tuple | np.ndarray) else [setting] * count


def stroke(line: dict[str, Any]) -> str:
    dashes = f' stroke-dasharray="{DASHES[line["dash"]]}"' if line.get("dash") in DASHES else ""
    return f'fill="none" stroke="{line.get("color", theme.INK)}" stroke-width="{0.8 * line.get("width", 2):g}"{dashes}'


def on_scale(scale: list[list[Any]], shares: Any) -> list[str]:
    stops, colours = [stop for stop, _ in scale], np.array([hex_to_rgb(colour) for _, colour in scale])
    mixed = np.column_stack([np.interp(np.nan_to_num(shares), stops, channel) for channel in colours.T])
    return ["#{:02x}{:02x}{:02x}".format(*colour) for colour in mixed.round().astype(int).tolist()]


def symbol(x: float, y: float, size: float, colour: str, shape: str, more: str = "") -> str:
    radius = round(0.42 * size, 1)
    if shape.startswith("diamond"):
        corners = f"M{x - radius:.1f} {y}l{radius} {-radius} {radius} {radius} {-radius} {radius}z"
        return f'<path d="{corners}" fill="{colour}"{more}/>'
    return marker(x, y, radius, Style(colour, shape), more)


def whiskers(plot: Plot, trace: Trace, x: np.ndarray, y: np.ndarray) -> str:
    parts = []
    for key in ("error_x", "error_y"):
        if bars := trace.get(key):
            sizes = np.array(bars["array"], float)
            lower = np.array(bars.get("arrayminus", sizes), float)
            for a, b, down, up in zip(x, y, lower, sizes, strict=True):
                ends = ([a - down, a + up], [b, b]) if key == "error_x" else ([a, a], [b - down, b + up])
                parts.append(plot.path(*ends, stroke({"color": bars.get("color", theme.INK), "width": 1})))
    return "".join(parts)


def scatter(plot: Plot, trace: Trace, layout: dict[str, Any], picked: Collection[int]) -> str:
    x, y = plot.x.numbers(trace["x"]), plot.y.numbers(trace["y"])
    mode, style, parts = trace.get("mode", "markers"), trace.get("marker", {}), []
    fill = f'fill="{trace.get("fillcolor", theme.GRID)}"'
    if trace.get("fill") == "toself":
        parts.append(plot.path(x, y, fill))
    if "lines" in mode:
        parts.append(plot.path(x, y, stroke({"color": colour_of(trace)} | trace.get("line", {}))))
    parts.append(whiskers(plot, trace, x, y))
    if "markers" not in mode:
        return "".join(parts)
    colours = each(style.get("color", colour_of(trace)), len(x))
    if scale := layout.get(style.get("coloraxis"), style if "colorscale" in style else None):
        values = np.array(colours, float)
        low, high = scale.get("cmin", np.nanmin(values)), scale.get("cmax", np.nanmax(values))
        scaled = on_scale(scale["colorscale"], (values - low) / ((high - low) or 1))
        colours = np.where(np.isnan(values), theme.FAINT, scaled).tolist()
    opacities = each(style.get("opacity", trace.get("opacity", 1)), len(x))
    if picked and trace.get("meta") == "sites":
        opacities = [1 if row in picked else 0.12 for row in trace["customdata"]]
    sizes, shapes = each(style.get("size", 6), len(x)), each(style.get("symbol", "circle"), len(x))
    for a, b, size, colour, shape, opacity in zip(*plot.at(x, y), sizes, colours, shapes, opacities, strict=True):
        if -1 <= a <= plot.width + 1 and -1 <= b <= plot.height + 1:
            parts.append(symbol(a, b, size, colour, shape, f' opacity="{opacity}"' if opacity < 1 else ""))
    return "".join(parts)


def colour_of(trace: Trace) -> str:
    """The one that stands for it in a legend."""
    colour = trace.get("marker", {}).get("color") or trace.get("line", {}).get("color") or trace.get("fillcolor")
    return colour if isinstance(colour, str) else theme.MUTED


@dataclass(frozen=True)
class Bars:
    """One trace's bars, once they are grouped or stacked with the others."""

    trace: Trace
    middles: np.ndarray
    thickness: float
    starts: np.ndarray
    ends: np.ndarray

    @property
    def lie(self) -> bool:
        return self.trace.get("orientation") == "h"

    def corners(self) -> tuple[np.ndarray, np.ndarray]:
        """Their x and their y, each as two rows."""
        sides = np.array([self.middles - self.thickness / 2, self.middles + self.thickness / 2])
        lengths = np.array([self.starts, self.ends])
        return (lengths, sides) if self.lie else (sides, lengths)

    def svg(self, plot: Plot) -> str:
        style, count, (xs, ys) = self.trace.get("marker", {}), len(self.ends), self.corners()
        paints = zip(each(style.get("color", theme.MUTED), count), each(style.get("opacity", 1), count), strict=True)
        boxes = [
            plot.box(x, y, f'fill="{colour}" opacity="{opacity}"')
            for x, y, (colour, opacity) in zip(xs.T, ys.T, paints, strict=True)
            if np.isfinite([x, y]).all()
        ]
        tips = (self.ends, self.middles) if self.lie else (self.middles, self.ends)
        return "".join(boxes) + whiskers(plot, self.trace, *tips) + self._numbers(plot, *plot.at(*tips))

    def _numbers(self, plot: Plot, x: np.ndarray, y: np.ndarray) -> str:
        parts, template = [], self.trace.get("texttemplate")
        labels = (
            [filled(template, size) for size in self.ends - self.starts] if template else self.trace.get("text", [])
        )
        for a, b, size, markup in zip(x, y, self.ends - self.starts, labels, strict=False):
            label = Label.of_markup(markup, plot.width)
            light = Label([(line, True, "white") for line, *_ in label.lines])
            if not np.isfinite(size):
                continue
            if not self.lie:
                parts.append(light.below(a, plot.height - LINE - 2, "middle"))
            elif self.trace.get("textposition") == "inside" and a > light.width + 6:
                parts.append(light.beside(3, b))
            else:
                parts.append(label.beside(a + 3, b) if size >= 0 else label.beside(a - 3, b, "end"))
        return "".join(parts)


def arranged(traces: list[Trace], x: Axis, y: Axis, layout: dict[str, Any]) -> list[Bars]:
    mode, stacked, bars = layout.get("barmode", "group"), dict[tuple[float, bool], float](), []
    for k, trace in enumerate(traces):
        across, up = x.numbers(trace["x"]), y.numbers(trace["y"])
        middles, sizes = (up, across) if trace.get("orientation") == "h" else (across, up)
        slot = min(np.diff(np.unique(middles)), default=1) * (1 - layout.get("bargap", 0.2))
        starts = np.array(each(trace.get("base", 0), len(sizes)), float)
        if mode == "group":
            slot /= len(traces)
            middles = middles + slot * (k - (len(traces) - 1) / 2)
        elif mode != "overlay":
            for j, pile in enumerate(zip(middles, sizes < 0, strict=True)):
                starts[j] = stacked.get(pile, 0)
                stacked[pile] = starts[j] + np.nan_to_num(sizes[j])
        bars.append(Bars(trace, middles, trace.get("width", slot), starts, starts + sizes))
    return bars


def filled(template: str, value: float) -> str:
    """A plotly text template, such as "%{y:.0f}%"."""
    return re.sub(r"%\{\w+:([^}]+)\}", lambda field: format(value, field[1].replace("~", "")), template)


def boxes(plot: Plot, trace: Trace) -> str:
    parts, line, half = [], stroke(trace["line"]), trace.get("width", 0.6) / 2
    for y, least, lower, median, upper, most in zip(trace["y"], *(trace[key] for key in BOX), strict=True):
        parts.append(plot.box([lower, upper], [y - half, y + half], f'fill="{colour_of(trace)}" opacity=".35"'))
        parts.append(plot.box([lower, upper], [y - half, y + half], line))
        parts.append(plot.path([least, lower, np.nan, upper, most], [y] * 5, line))
        parts.append(plot.path([median] * 2, [y - half, y + half], line))
    return "".join(parts)


def limits_of(trace: Trace) -> tuple[float, float]:
    values = np.array(trace["z"], float)
    return trace.get("zmin", np.nanmin(values)), trace.get("zmax", np.nanmax(values))


def heat_map(plot: Plot, trace: Trace) -> str:
    values, (low, high) = np.array(trace["z"], float), limits_of(trace)
    xs, ys = plot.at(plot.x.numbers(trace["x"]), plot.y.numbers(trace["y"]))
    across, down = plot.width / values.shape[1], plot.height / values.shape[0]
    gap, parts = (1 if trace.get("xgap") else -0.2), []
    colours = on_scale(trace["colorscale"], (values.ravel() - low) / ((high - low) or 1))
    for ((row, column), value), colour in zip(np.ndenumerate(values), colours, strict=True):
        if np.isnan(value):
            continue
        x, y = xs[column], ys[row]
        parts.append(
            f'<rect x="{x - across / 2:.1f}" y="{y - down / 2:.1f}" width="{across - gap:.1f}" '
            f'height="{down - gap:.1f}" fill="{colour}"/>'
        )
        number = filled(trace.get("texttemplate", ""), value)
        if width_of(number) < across:
            ink = theme.INK if sum(hex_to_rgb(colour)) > 400 else "white"
            parts.append(text(x, y + 3, number, "middle", f'fill="{ink}"'))
    return "".join(parts)
