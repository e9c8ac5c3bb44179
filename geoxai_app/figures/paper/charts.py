"""One of the page's charts, laid out anew for a given width. Its labels decide its margins and its height."""

from collections.abc import Collection
from typing import Any

import numpy as np

from geoxai_app.figures import theme
from geoxai_app.figures.formats import number
from geoxai_app.figures.paper import marks
from geoxai_app.figures.paper.axes import Axis
from geoxai_app.figures.paper.lettering import LINE, Label, text, width_of
from geoxai_app.figures.paper.marks import Bars, Plot, Trace
from geoxai_app.figures.paper.plates import Drawing
from geoxai_app.figures.theme import Figure

NAMES_SHARE = 0.46  # of the width, at most, for the rows' names
LONGEST_UPRIGHT = 130  # pixels of a column's name, before it takes another line
GAP = 5


def chart_drawing(figure: Figure, width: int, picked: Collection[int] = ()) -> Drawing:
    layout, traces = figure["layout"], [trace for trace in figure["data"] if trace.get("visible", True) is True]
    x, y, bars = _axes(traces, layout)
    key, top = _key(traces, layout, width)

    names = [(at, Label.of_markup(name, NAMES_SHARE * width)) for at, name in y.named]
    beside = [(at, Label.of_markup(name, width / 4)) for at, name in Axis(layout.get("yaxis2", {}), []).named]
    height = float(np.clip(0.62 * width, 180, 270))
    if names:
        lying = sum(one.lie and "text" in one.trace for one in bars)
        row = max(*(label.height + 4 for _, label in names), 18, 8 * len(bars), (LINE + 1) * lying / 0.8)
        height = max(row * abs(y.high - y.low), 110)
    y_ticks = names or [(at, Label.of(label, width)) for at, label in y.ticks(height, across=False)]
    y_title = Label.of_markup(_title(y), height)
    left = y_title.height + GAP + max((label.width for _, label in y_ticks), default=0) + GAP
    right = max((label.width + 2 * GAP for _, label in beside), default=3 * GAP)
    plot = Plot(x, y, width - left - right, height)

    parts = []
    for at, label in y_ticks:
        level = float(plot.at(0, at)[1])
        parts.append(label.beside(-GAP, level, "end"))
        if not names:
            parts.append(_line(0, level, plot.width, level, _grid_colour(y, at)))
    parts += [label.beside(plot.width + right - 2, float(plot.at(0, at)[1]), "end") for at, label in beside]
    below, depth = _x_axis(plot, left, right)
    parts += [below, y_title.upright(y_title.height / 2 + 1 - left, height / 2)]
    parts.append(_marks(plot, traces, bars, layout, picked))
    return Drawing(f'{key}<g transform="translate({left:.1f} {top})">{"".join(parts)}</g>', top + height + depth)


def _title(axis: Axis) -> str:
    return axis.settings.get("title", {}).get("text", "")


def _axes(traces: list[Trace], layout: dict[str, Any]) -> tuple[Axis, Axis, list[Bars]]:
    x, y = (
        Axis(layout.get(f"{key}axis", {}), [value for trace in traces for value in trace.get(key, [])]) for key in "xy"
    )
    bars = marks.arranged([trace for trace in traces if trace["type"] == "bar"], x, y, layout)
    is_heat_map = any(trace["type"] == "heatmap" for trace in traces)
    for k, (key, axis) in enumerate((("x", x), ("y", y))):
        held = [one.corners()[k].ravel() for one in bars]
        for trace in traces:
            values = axis.numbers(trace.get(key, []))
            spread = 0.5 if is_heat_map else np.array(trace.get(f"error_{key}", {}).get("array", 0), float)
            held += [values - spread, values + spread] if np.any(spread) else []
            held += [] if trace["type"] == "bar" else [values]
            held += [np.array(trace[end]) for end in marks.BOX if key == "x" and end in trace]
        rules = [shape for shape in layout.get("shapes", []) if shape.get(f"{key}ref") != "paper"]
        held += [axis.numbers([shape[f"{key}0"], shape[f"{key}1"]]) for shape in rules]
        from_zero = any(one.lie == (key == "x") for one in bars)
        axis.hold(np.concatenate([[], *held]), 0 if is_heat_map else 0.04, from_zero)
    return x, y, bars


def _line(x0: float, y0: float, x1: float, y1: float, colour: str) -> str:
    return f'<path d="M{x0:.1f} {y0:.1f}L{x1:.1f} {y1:.1f}" stroke="{colour}" stroke-width=".7"/>'


def _grid_colour(axis: Axis, value: float) -> str:
    return theme.FAINT if value == 0 and axis.settings.get("zeroline", True) else theme.GRID


def _x_axis(plot: Plot, left: float, right: float) -> tuple[str, float]:
    """With its depth. Names that cannot stand side by side are turned upright."""
    axis, top, parts = plot.x, plot.height + 3, [_line(0, plot.height, plot.width, plot.height, theme.FAINT)]
    if named := axis.named:
        room = plot.width / max(abs(axis.high - axis.low), len(named))
        labels = [Label.of_markup(name, np.inf) for _, name in named]
        words = [word for label in labels for line, *_ in label.lines for word in line.split()]
        upright = max(map(width_of, words), default=0) > room - 4
        longest = LONGEST_UPRIGHT if room > 3 * LINE else np.inf
        labels = [Label.of_markup(name, longest if upright else room - 4) for _, name in named]
        step = int(np.ceil(LINE / room))  # too many even for that
        for (at, _), label in list(zip(named, labels, strict=True))[::step]:
            middle = float(plot.at(at, 0)[0])
            parts.append(label.upright(middle, top, "end") if upright else label.below(middle, top, "middle"))
        top += max(label.width if upright else label.height for label in labels)
    elif ticks := axis.ticks(plot.width, across=True):
        for at, words_of_tick in ticks:
            middle, half = float(plot.at(at, 0)[0]), width_of(words_of_tick) / 2
            parts.append(_line(middle, 0, middle, plot.height + 2, _grid_colour(axis, at)))
            parts.append(
                text(np.clip(middle, half - left, plot.width + right - half), top + 10, words_of_tick, "middle")
            )
        top += LINE
    title = Label.of_markup(_title(axis), left + plot.width)
    parts.append(title.below(min(plot.width / 2, plot.width + right - title.width / 2), top + 3, "middle"))
    return "".join(parts), top + 3 + title.height - plot.height


def _marks(plot: Plot, traces: list[Trace], bars: list[Bars], layout: dict[str, Any], picked: Collection[int]) -> str:
    parts, arranged = [], iter(bars)
    for trace in traces:
        if trace["type"] == "bar":
            parts.append(next(arranged).svg(plot))
        elif trace["type"] == "box":
            parts.append(marks.boxes(plot, trace))
        elif trace["type"] == "heatmap":
            parts.append(marks.heat_map(plot, trace))
        else:
            parts.append(marks.scatter(plot, trace, layout, picked))
    for shape in layout.get("shapes", []):
        x, y = (_ends(shape, key, axis) for key, axis in (("x", plot.x), ("y", plot.y)))
        if shape["type"] == "rect":
            parts.insert(0, plot.box(x, y, f'fill="{shape["fillcolor"]}" opacity="{shape.get("opacity", 1)}"'))
        else:
            parts.append(plot.path(x, y, marks.stroke(shape["line"])))
    # An inner drawing hides what lies beyond the axes, but for the rim of a point on them.
    size = f'width="{plot.width + 8:.1f}" height="{plot.height + 8:.1f}"'
    return f'<svg x="-4" y="-4" {size}><g transform="translate(4 4)">{"".join(parts)}</g></svg>'


def _ends(shape: dict[str, Any], key: str, axis: Axis) -> np.ndarray:
    ends = [shape[f"{key}0"], shape[f"{key}1"]]
    if shape.get(f"{key}ref") != "paper":
        return axis.numbers(ends)
    scaled = axis.low + np.array(ends) * (axis.high - axis.low)
    return 10**scaled if axis.is_log else scaled


def _key(traces: list[Trace], layout: dict[str, Any], width: int) -> tuple[str, int]:
    """The legend and the colour bar, and their height."""
    parts, x, top, bottom = [], 0.0, 0, 0
    named = [trace for trace in traces if trace.get("name") and trace.get("showlegend") is not False]
    # On the page, another card may hold the key.
    for trace in named if layout.get("showlegend") or len(named) > 1 else []:
        label = Label.of_markup(trace["name"], width - 24)
        if x + 20 + label.width > width:
            x, top = 0, bottom
        parts += [_swatch(trace, x, top + 6), label.below(x + 18, top)]
        x, bottom = x + 28 + label.width, max(bottom, top + label.height + 2)
    for scale in (layout.get("coloraxis"), *(trace for trace in traces if trace["type"] == "heatmap")):
        if scale:
            parts.append(_colour_bar(scale, bottom, width))
            bottom += 2 * LINE + 2
    return "".join(parts), bottom + 8


def _swatch(trace: Trace, x: float, y: float) -> str:
    colour = marks.colour_of(trace)
    if trace["type"] != "scatter" or trace.get("fill"):
        return f'<rect x="{x + 4:.1f}" y="{y - 4.5}" width="9" height="9" fill="{trace.get("fillcolor", colour)}"/>'
    if "markers" not in trace.get("mode", "markers"):
        return f'<path d="M{x:.1f} {y}h15" {marks.stroke(trace.get("line", {}))}/>'
    return marks.symbol(
        round(x + 8, 1), y, 8, colour, marks.each(trace.get("marker", {}).get("symbol", "circle"), 1)[0]
    )


def _colour_bar(scale: dict[str, Any], top: float, width: int) -> str:
    bar, left = scale.get("colorbar", {}), width / 2 - 50
    low, high = bar.get("ticktext") or map(number, marks.limits_of(scale))
    swatches = "".join(
        f'<rect x="{left + 4 * k}" y="{top + LINE + 3}" width="4.4" height="8" fill="{colour}"/>'
        for k, colour in enumerate(marks.on_scale(scale["colorscale"], np.linspace(0, 1, 25)))
    )
    title = Label.of_markup(bar.get("title", {}).get("text", ""), np.inf).below(width / 2, top, "middle")
    return title + swatches + text(left - GAP, top + LINE + 10, low, "end") + text(left + 105, top + LINE + 10, high)
