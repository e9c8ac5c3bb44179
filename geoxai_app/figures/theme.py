"""The one visual language: colours, scales and chart furniture."""

from html import escape
from typing import Any

import numpy as np
from plotly.colors import diverging, sample_colorscale, sequential, unlabel_rgb

Figure = dict[str, Any]

INK, MUTED, GRID, FAINT = "#1b2430", "#596575", "#e9edf1", "#b4bdc8"
RAISES, LOWERS = "#c8442f", "#2b72b0"
ACCENT = "#16806f"
LOCATION, REGION = "#e69f00", "#7a2a5a"
FONT = "Inter, system-ui, sans-serif"
# Placed in the container on one axis only, a key would take its whole width from the plot.
LEGEND = {"orientation": "h", "x": 0, "xref": "container", "y": 1, "yref": "container", "yanchor": "top"}
MANY_COLUMNS = 8  # of a heat map
STEPS = 65  # odd, so that a diverging scale has a step for zero


def _steps(colours: list[str]) -> list[str]:
    sampled = sample_colorscale(colours, list(np.linspace(0, 1, STEPS)))
    return ["#{:02x}{:02x}{:02x}".format(*map(int, unlabel_rgb(colour))) for colour in sampled]


SEQUENTIAL = _steps(sequential.Viridis)
DIVERGING = _steps(diverging.RdBu_r[1:-1])

# Okabe–Ito colours. The shape gives the numeral and a hollow marker gives B, so colour is never needed.
CASE_STYLES = {
    "III-A": ("#8fb8d6", "circle"),
    "III-B": ("#0072b2", "circle-open"),
    "II-A": ("#e69f00", "triangle-up"),
    "II-B": ("#d55e00", "triangle-up-open"),
    "I-A": ("#cc79a7", "square"),
    "I-B": ("#7a2a5a", "square-open"),
}
SPLIT_STYLES = {
    "train": ("#8fb8d6", "circle"),
    "validation": ("#e69f00", "square"),
    "test": ("#7a2a5a", "triangle-up"),
    "reference": ("#009e73", "square-open"),
    "unmeasured": (MUTED, "circle-open"),
}
CLUSTER_STYLES = {
    "none": ("#c9d0d8", "dot"),
    "high": (RAISES, "triangle-up"),
    "low": (LOWERS, "square"),
    "high among low": (RAISES, "triangle-up-open"),
    "low among high": (LOWERS, "square-open"),
}
LEVEL_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"]
LEVEL_SHAPES = ["circle", "triangle-up", "square", "circle-open", "triangle-up-open", "square-open"]


def level_style(position: int) -> tuple[str, str]:
    turn, colour = divmod(position, len(LEVEL_COLOURS))
    return LEVEL_COLOURS[colour], LEVEL_SHAPES[turn % len(LEVEL_SHAPES)]


def class_style(number: int, n_classes: int) -> tuple[str, str]:
    """Two classes take colours from near the ends of the scale that shows the second's probability."""
    return ((SEQUENTIAL[12], "circle"), (LOCATION, "triangle-up"))[number] if n_classes == 2 else level_style(number)


def steps_of(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Each value's step on a scale. Values beyond its ends take the end steps."""
    share = np.nan_to_num((values - low) / ((high - low) or 1))
    return np.rint(np.clip(share, 0, 1) * (STEPS - 1)).astype(int)


def plotly_scale(steps: list[str]) -> list[list[Any]]:
    return [[step / (STEPS - 1), steps[step]] for step in range(0, STEPS, 8)]


def plain(text: str) -> str:
    """Users' text for a chart, where plotly would read tags and %{templates} in it."""
    return escape(text, quote=False).replace("%{", "&#37;{")


def lines(*texts: str) -> str:
    return "<br>".join(map(plain, texts))


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    return {
        "title": {"text": plain(title), "font": {"size": 11, "color": MUTED}, "standoff": 6},
        "gridcolor": GRID,
        "zerolinecolor": FAINT,
        "tickfont": {"size": 11, "color": MUTED},
        "automargin": True,
        "ticks": "",
        "exponentformat": "power",
        "minexponent": 6,
        "separatethousands": True,
    } | settings


def _round_near(logarithm: float, within: float) -> float:
    """The roundest number whose base-10 logarithm is that near."""
    steps = 10 ** np.floor(logarithm) * np.outer(0.1 ** np.arange(8), [1, 0.5, 0.2]).ravel()
    rounded = np.round(10**logarithm / steps) * steps
    return float(f"{rounded[np.argmax(np.abs(np.log10(rounded) - logarithm) <= within)]:.9g}")


def log_axis(ends: Any) -> dict[str, Any]:
    """Settings for an axis on which equal factors are equally long. `ends` are base-10 logarithms.

    Plotly's own ticks crowd towards such an axis's upper end, so three round ones are spread along it.
    """
    low, high = map(float, ends)
    ticks = [_round_near(low + share * (high - low), 0.07 * (high - low)) for share in (0.12, 0.5, 0.88)]
    return {"type": "log", "range": [low, high], "tickvals": ticks, "minorloglabels": "complete"}


def label_axis(labels: list[str], **settings: Any) -> dict[str, Any]:
    """Rows 0, 1, 2... from the top, named by `labels`, which may hold tags and may repeat."""
    return (
        axis(
            tickvals=list(range(len(labels))),
            ticktext=labels,
            range=[len(labels) - 0.5, -0.5],
            tickfont={"size": 11, "color": INK},
            ticklabelstandoff=6,
            showgrid=False,
            zeroline=False,
            fixedrange=True,
        )
        | settings
    )


def chart(data: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    return {
        "data": data,
        "layout": {
            "height": height,
            "font": {"family": FONT, "size": 11, "color": INK},
            "margin": {"l": 8, "r": 12, "t": 8, "b": 40},
            "paper_bgcolor": "white",
            "plot_bgcolor": "white",
            "showlegend": False,
            "legend": LEGEND,
            "hovermode": "closest",
            "hoverlabel": {"bgcolor": INK, "bordercolor": INK, "font": {"family": FONT, "color": "white", "size": 12}},
        }
        | layout,
    }


def rule(axis: str, at: float) -> dict[str, Any]:
    """A dotted line right across a chart."""
    other = "y" if axis == "x" else "x"
    ends = {f"{axis}0": at, f"{axis}1": at, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
    return {"type": "line", "line": {"color": MUTED, "width": 1, "dash": "dot"}, "layer": "below"} | ends


def error_bars(sizes: Any, colour: str = INK) -> dict[str, Any]:
    return {"array": np.asarray(sizes).tolist(), "color": colour, "thickness": 1, "width": 2}


def row_bars(name: str, values: Any, colour: str, unit: str = "", **trace: Any) -> dict[str, Any]:
    """A bar for each row of a `label_axis`."""
    return {
        "type": "bar",
        "orientation": "h",
        "name": name,
        "x": np.asarray(values).tolist(),
        "y": list(range(len(values))),
        "marker": {"color": colour},
        "hovertemplate": f"%{{y}}<br>{name}: %{{x:.3~r}}{plain(unit)}<extra></extra>",
    } | trace


def rows_height(rows: int, each: int = 20) -> int:
    return max(200, each * rows + 76)


def heat_map(values: np.ndarray, columns: list[str], rows: list[str], title: str, x_title: str = "") -> Figure:
    """Rows × columns, with each value written in its cell."""
    cells = {
        "type": "heatmap",
        "name": plain(title),
        "z": values.tolist(),
        "x": list(range(len(columns))),
        "y": list(range(len(rows))),
        "colorscale": [[0, "#f2f6fa"], [0.12, "#c6dbef"], [0.5, "#4b97cb"], [1, "#0b3a5e"]],
        "zmin": 0,
        "xgap": 2,
        "ygap": 2,
        "texttemplate": "%{z:.0f}" if np.nanmax(values, initial=0) >= 20 else "%{z:.1f}",
        "textfont": {"size": 10},
        "hoverongaps": False,
        "hovertemplate": "%{y}, %{x}: %{z:.3~r}<extra></extra>",
        "colorbar": {
            "title": {"text": plain(title), "side": "right", "font": {"size": 11, "color": MUTED}},
            "thickness": 9,
            "outlinewidth": 0,
        },
    }
    if len(columns) > MANY_COLUMNS:  # on a phone they need the width, and the cells hold the numbers
        cells["showscale"] = False
    ticks = {"tickvals": cells["x"], "ticktext": list(map(plain, columns)), "showgrid": False, "zeroline": False}
    return chart(
        [cells],
        rows_height(len(rows), 24),
        xaxis=axis(
            x_title, fixedrange=True, autotickangles=[-90] if len(columns) > MANY_COLUMNS else [0, -90], **ticks
        ),
        yaxis=label_axis(rows),
    )


def site_points(rows: np.ndarray, x: Any, y: Any, hover: list[str], **trace: Any) -> dict[str, Any]:
    """A trace of sites. The page links any trace whose `meta` is "sites" to the map, by its `customdata`."""
    return {
        "type": "scatter",
        "mode": "markers",
        "meta": "sites",
        "x": np.asarray(x).tolist(),
        "y": np.asarray(y).tolist(),
        "customdata": rows.tolist(),
        "hovertext": hover,
        "hoverinfo": "text",
    } | trace
