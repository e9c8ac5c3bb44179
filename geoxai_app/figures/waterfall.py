"""The SHAP waterfall: from the base value, one predictor at a time, to the prediction."""

import numpy as np

from geoxai_app.figures import theme
from geoxai_app.figures.formats import Formats, shortened
from geoxai_app.figures.theme import Figure, plain
from geoxai_app.figures.wording import model_title
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.results import StudyResults

BARS = 8
ROW_HEIGHT = 27
LABEL_LENGTH = 24


def _shown(explanation: Explanation, every_bar: bool) -> np.ndarray:
    """The predictors with a bar of their own. One that the model never uses has none."""
    order = np.argsort(-np.abs(explanation.contributions), kind="stable")
    order = order[: max(np.count_nonzero(explanation.contributions), 1)] if len(order) > BARS else order
    room = BARS if explanation.location is None else BARS - 1
    return order if every_bar or len(order) <= room else order[: room - 1]


def waterfall_steps(
    results: StudyResults, explanation: Explanation, every_bar: bool
) -> tuple[float, list[tuple[str, str, float]]]:
    """The starting value, then each step's label, predictor value and size."""
    formats, predictors, start = Formats(results), results.study.predictors, explanation.base_value
    shown = _shown(explanation, every_bar)
    steps = [
        (
            predictors[j].label,
            formats.predictor_value(j, explanation.subject.values[j]),
            float(explanation.contributions[j]),
        )
        for j in shown
    ]
    if count := np.count_nonzero(rest := np.delete(explanation.contributions, shown)):
        steps.append((f"{count} other predictors", "", float(rest.sum())))
    if explanation.location is not None:
        start -= explanation.location
        steps.insert(0, ("Location", "", explanation.location))
    return start, steps


def on_one_scale(figures: list[Figure]) -> list[Figure]:
    ends = [end for figure in figures for end in figure["layout"]["xaxis"]["range"]]
    for figure in figures:
        figure["layout"]["xaxis"]["range"] = [min(ends), max(ends)]
    return figures


def waterfall(results: StudyResults, explanation: Explanation, every_bar: bool = False) -> Figure:
    formats, (start, table) = Formats(results), waterfall_steps(results, explanation, every_bar)
    named, steps = [(label, value) for label, value, _ in table], [step for *_, step in table]
    colours = [theme.RAISES if step > 0 else theme.LOWERS for step in steps]
    if explanation.location is not None:
        colours[0] = theme.LOCATION
    ends = (start + np.cumsum([0, *steps])).tolist()
    last = len(steps) + 1
    changes = [formats.change(step) for step in steps]

    shown, first = _shown(explanation, every_bar), int(explanation.location is not None)
    columns, spread = [""] * len(steps), np.zeros(len(steps))
    columns[first : first + len(shown)] = [results.study.predictors[j].column for j in shown]
    if explanation.spread is not None:
        spread[: len(shown)] = explanation.spread[shown]
    bars = {
        "meta": "predictor",
        "customdata": columns,
        "type": "bar",
        "orientation": "h",
        "y": list(range(1, last)),
        "base": ends[:-1],
        "x": steps,
        "width": 0.62,
        "marker": {"color": colours},
        "hovertext": [
            plain(f"{label}{f' = {value}' if value else ''}: {change} {formats.unit}")
            + (f"<br>± {formats.change(sd, False)} (SD over repeats)" if sd else "")
            for (label, value), change, sd in zip(named, changes, spread, strict=True)
        ],
        "hoverinfo": "text",
    } | ({"error_x": theme.error_bars([sd or None for sd in spread.tolist()])} if spread.any() else {})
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
    labels = ["Base value", *(_label(label, value) for label, value in named), f"<b>{result}</b>"]
    # In a column of their own, where no bar can push them off the chart.
    numbers = [formats.change(ends[0], signed=False), *changes, formats.change(ends[-1], signed=False)]
    right = 14 + 7 * max(map(len, numbers))
    numbers[-1] = f"<b>{numbers[-1]}</b>"
    low, high = min(ends[0], *(ends[1:] - spread)), max(ends[0], *(ends[1:] + spread))
    room = (high - low or 1) * 0.07
    return theme.chart(
        [links, bars, totals],
        height=ROW_HEIGHT * max(len(labels), BARS + 2) + 40,
        xaxis=theme.axis(
            shortened(formats.target_title, 36),
            range=[float(low - room), float(high + room)],
            zeroline=False,
            fixedrange=True,
            automargin=False,
            nticks=4,
            tickangle=0,
        ),
        yaxis=theme.label_axis(labels, automargin=False),
        yaxis2=theme.label_axis(numbers, automargin=False, overlaying="y", side="right"),
        meta={
            "subject": formats.subject(explanation.subject, model_title(results, explanation)),
            "table": [
                ["Step", "Predictor value", formats.titled("Contribution"), "SD over repeats"],
                ["Base value", "", start, None],
                *([*step, sd or None] for step, sd in zip(table, spread.tolist(), strict=True)),
                [result, "", ends[-1], None],
            ],
        },
        # Fixed margins spare plotly a second layout pass on every click.
        margin={"l": 148, "r": right, "t": 2, "b": 38},
    )


def _label(name: str, value: str) -> str:
    name = plain(shortened(name, LABEL_LENGTH))
    small = f'<span style="font-size:10px;color:{theme.MUTED}">{plain(shortened(value, LABEL_LENGTH))}</span>'
    # plotly has no line height. A superscript lifts the value towards its name, by a share of the outer size.
    return f'{name}<br><span style="font-size:6px"><sup>{small}</sup></span>' if value else name
