"""The SHAP waterfall: from the base value, one predictor at a time, to the prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.analyses.main_driver import LOCATION, REGION
from geoxai_app.figures import theme
from geoxai_app.figures.formats import Formats, capital, shortened, with_unit, wrapped
from geoxai_app.figures.kept import kept
from geoxai_app.figures.theme import Figure, plain
from geoxai_app.figures.wording import model_title
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.results import StudyResults

BARS = 8
BESIDE_GROUPS = 5  # predictors with a bar of their own, where the rest are grouped
MOST_GROUPS = 4
LABEL_LENGTH = 25
ROW_HEIGHT, LINE_HEIGHT = 27, 15


@dataclass(frozen=True)
class Bar:
    label: str
    value: str  # the predictor's, or what a group holds
    size: float
    column: str = ""
    sd: float = 0.0
    opens: str = ""  # the choice of bars that shows what is in it
    colour: str = ""  # if not by its sign


def waterfall_bars(results: StudyResults, explanation: Explanation, bars: str = "top") -> tuple[float, list[Bar]]:
    """The starting value, and the steps from it. `bars` is "top", "all", or "group:NAME" to open that group."""
    formats, predictors, sizes = Formats(results), results.study.predictors, explanation.contributions

    def own(j: int) -> Bar:
        value = formats.predictor_value(j, explanation.subject.values[j])
        sd = 0.0 if explanation.spread is None else float(explanation.spread[j])
        return Bar(predictors[j].label, value, float(sizes[j]), predictors[j].column, sd)

    def together(members: list[int], label: str, value: str = "", opens: str = "all") -> list[Bar]:
        if len(members) <= 1:
            return list(map(own, members))
        return [Bar(label, value, float(sizes[members].sum()), opens=opens)]

    def grouped(name: str, members: list[int]) -> list[Bar]:
        if bars != f"group:{name}":
            return together(members, name, f"{len(members)} more", f"group:{name}")
        return [*map(own, members[:BARS]), *together(members[BARS:], name, f"{len(members) - BARS} more")]

    order = np.argsort(-np.abs(sizes), kind="stable").tolist()
    if results.has(DATA_WARNINGS):  # these are in the Location bar
        order = [j for j in order if j not in results[DATA_WARNINGS].coordinates]
    if len(order) > BARS:  # a predictor that the model never uses has no bar
        order = order[: max(int(np.count_nonzero(sizes)), 1)]
    parts = [(REGION, explanation.regional, theme.REGION), (LOCATION, explanation.location, theme.LOCATION)]
    first = [Bar(label, "", size, colour=colour) for label, size, colour in parts if size is not None]
    room = BARS - len(first)
    if bars == "all" or len(order) <= room:
        steps = list(map(own, order))
    else:
        groups = _largest_groups(results, sizes, order[BESIDE_GROUPS:], bars.removeprefix("group:"))
        alone = BESIDE_GROUPS if groups else room - 1
        steps = list(map(own, order[:alone]))
        for name, members in groups.items():
            steps += grouped(name, members)
        rest = [j for j in order[alone:] if predictors[j].group not in groups]
        steps += together(rest, f"{len(rest)} other predictors")
    return explanation.base_value - sum(bar.size for bar in first), [*first, *steps]


def _largest_groups(results: StudyResults, sizes: np.ndarray, rest: list[int], opened: str) -> dict[str, list[int]]:
    """Of the predictors without a bar of their own, by the size of their sum."""
    groups: dict[str, list[int]] = {}
    for j in rest:
        if name := results.study.predictors[j].group:
            groups.setdefault(name, []).append(j)
    names = sorted(groups, key=lambda name: -abs(sizes[groups[name]].sum()))
    return {name: groups[name] for rank, name in enumerate(names) if rank < MOST_GROUPS or name == opened}


def total(results: StudyResults, value: float) -> str:
    """A base value or prediction, as precise as the bars between them."""
    formats = Formats(results)
    return formats.level(value) if results.task.is_transformed else formats.change(value, signed=False)


def on_one_scale(figures: list[Figure]) -> list[Figure]:
    ends = [end for figure in figures for end in figure["layout"]["xaxis"]["range"]]
    for figure in figures:
        axis, shared = figure["layout"]["xaxis"], [min(ends), max(ends)]
        axis |= theme.log_axis(shared) if axis.get("type") == "log" else {"range": shared}
    return figures


def waterfall(results: StudyResults, explanation: Explanation, bars: str | None = None) -> Figure:
    """With a choice of `bars`, a bar that holds several predictors opens on a click."""
    formats, decode = Formats(results), results.task.decode
    start, steps = waterfall_bars(results, explanation, bars or "top")
    modelled, spread = start + np.cumsum([0, *(bar.size for bar in steps)]), np.array([bar.sd for bar in steps])
    ends, last = decode(modelled).tolist(), len(steps) + 1
    drawn = {
        "meta": "predictor",
        "customdata": [bar.column for bar in steps],
        "type": "bar",
        "orientation": "h",
        "y": list(range(1, last)),
        "base": ends[:-1],
        "x": np.diff(ends).tolist(),
        "width": 0.62,
        "marker": {"color": list(map(_colour, steps)), "opacity": [0.55 if bar.opens else 1 for bar in steps]},
        "hovertext": [_tip(formats, bar) for bar in steps],
        "hoverinfo": "text",
    }
    if spread.any():
        drawn["error_x"] = theme.error_bars([sd or None for sd in (decode(modelled[1:] + spread) - ends[1:]).tolist()])
    links = {
        "type": "scatter",
        "mode": "lines",
        "x": [x for end in ends for x in (end, end, None)],
        "y": [y for row in range(last) for y in (row, row + 1, None)],
        "line": {"color": theme.FAINT, "width": 1},
        "hoverinfo": "skip",
        "zorder": -1,
    }
    totals = {
        "type": "scatter",
        "mode": "markers",
        "yaxis": "y2",
        "x": [ends[0], ends[-1]],
        "y": [0, last],
        "marker": {
            "color": [theme.MUTED, explanation.model.colour],
            "size": [7, 11],
            "symbol": "diamond",
            "opacity": 1,
        },
        "hoverinfo": "skip",
    }
    result = "What-if prediction" if explanation.subject.changed else "Prediction"
    labels = ["Base value", *(_label(bar, bool(bars and bar.opens)) for bar in steps), f"<b>{result}</b>"]
    # In a column of their own, where no bar can push them off the chart.
    numbers = [total(results, start), *(formats.effect(bar.size) for bar in steps), total(results, modelled[-1])]
    right = 14 + 7 * max(map(len, numbers))
    numbers[-1] = f"<b>{numbers[-1]}</b>"
    low, high = min(start, *(modelled[1:] - spread)), max(start, *(modelled[1:] + spread))
    row_height = max(ROW_HEIGHT, *map(_height, labels))
    return theme.chart(
        [links, drawn, totals],
        height=row_height * max(len(labels), BARS + 2) + 40,
        xaxis=_axis(results, explanation, low, high),
        yaxis=theme.label_axis(labels, automargin=False),
        yaxis2=theme.label_axis(numbers, automargin=False, overlaying="y", side="right"),
        meta={
            "subject": formats.subject(explanation.subject, model_title(results, explanation)),
            "table": _table(results, start, steps, result),
            "opens": ["", *(bar.opens for bar in steps), ""] if bars else [],
        },
        # Fixed margins spare plotly a second layout pass on every click.
        margin={"l": _label_width(results), "r": right, "t": 2, "b": 38},
    )


def _axis(results: StudyResults, explanation: Explanation, low: float, high: float) -> dict[str, Any]:
    room = (high - low or 1) * 0.07
    ends = results.task.decode(np.array([low - room, high + room]))
    formats, outcome = Formats(results), explanation.outcome
    if outcome is None:
        title = shortened(formats.measured_title, 36)
    else:  # the caption names the class in full
        title = capital(formats.probability_name(outcome))
        title = title if shortened(title, 30) == title else "Probability"
    axis = theme.axis(
        title,
        range=ends.tolist(),
        zeroline=False,
        fixedrange=True,
        automargin=False,
        nticks=4,
        tickangle=0,
    )
    if np.abs(ends).max() >= 10_000:  # "20k", as there is no room for "20,000" four times
        axis |= {"tickformat": "~s", "nticks": 4}
    return axis | theme.log_axis(np.log10(ends)) if results.task.is_transformed else axis


def _table(results: StudyResults, start: float, steps: list[Bar], result: str) -> list[list[Any]]:
    rows: list[list[Any]] = [
        ["Base value", "", start, None],
        *([bar.label, bar.value, bar.size, bar.sd or None] for bar in steps),
        [result, "", start + sum(bar.size for bar in steps), None],
    ]
    headings = ["Step", "Predictor value", Formats(results).titled_level("Contribution"), "SD over repeats"]
    if not results.task.is_transformed:
        return [headings, *rows]
    measured = f"{Formats(results).measured_title}, or factor"
    return [[*headings, measured], *([*row, float(results.task.decode(row[2]))] for row in rows)]


def _colour(bar: Bar) -> str:
    return bar.colour or (theme.RAISES if bar.size > 0 else theme.LOWERS)


def _tip(formats: Formats, bar: Bar) -> str:
    name = f"{bar.label}{' = ' if bar.column else ', '}{bar.value}" if bar.value else bar.label
    tip = plain(f"{name}: {with_unit(formats.effect(bar.size), formats.effect_unit)}")
    return f"{tip}<br>± {formats.effect(bar.sd)[1:]} (SD over repeats)" if bar.sd else tip


@kept
def _label_width(results: StudyResults) -> int:
    """The same at every site, so that the bars stay put. Short names leave the room to them."""
    predictors = results.study.predictors
    texts = [text for p in predictors for text in (p.label, f"▸ {p.group}", f"1,000,000 {p.unit}")]
    texts += [level for levels in results.sites.levels.values() for level in levels]
    longest = max(len("▸ 100 other predictors" if len(predictors) >= BARS else "What-if prediction"), *map(len, texts))
    return min(16 + 6 * longest, 156)


def _height(label: str) -> int:
    """A value's line is smaller than a name's."""
    return LINE_HEIGHT * (1 + label.count("<br>")) - 3 * label.count("<sup>")


def _label(bar: Bar, opens: bool) -> str:
    """The name in full, on up to two lines, and its value after or below it."""
    lines, [value] = wrapped(bar.label, LABEL_LENGTH, 2), wrapped(bar.value, LABEL_LENGTH, 1)
    name = theme.lines(*lines)
    if opens:
        name = f'<span style="color:{theme.ACCENT}">▸ {name}</span>'
    if not value:
        return name
    small = f'<span style="font-size:10px;color:{theme.MUTED}">{plain(value)}</span>'
    if len(lines) > 1 and len(lines[-1]) + len(value) < LABEL_LENGTH:
        return f"{name}  {small}"
    # plotly has no line height. A superscript lifts the value towards its name, by a share of the outer size.
    return f'{name}<br><span style="font-size:6px"><sup>{small}</sup></span>'
