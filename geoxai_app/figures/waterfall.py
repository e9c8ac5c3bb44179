"""The SHAP waterfall: from the base value, one predictor at a time, to the prediction."""

import numpy as np

from geoxai_app.figures import theme
from geoxai_app.figures.formats import Formats, shortened
from geoxai_app.figures.theme import Figure, plain
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.results import StudyResults

BARS = 8
ROW_HEIGHT = 26
LABEL_LENGTH = 24


def waterfall(results: StudyResults, explanation: Explanation, every_bar: bool = False) -> Figure:
    formats, predictors = Formats(results), results.study.predictors
    order = np.argsort(-np.abs(explanation.contributions), kind="stable")
    shown = order if every_bar or len(order) <= BARS else order[: BARS - 1]
    named = [(predictors[j].label, formats.predictor(j, explanation.row)) for j in shown]
    steps = explanation.contributions[shown].tolist()
    if rest := len(order) - len(shown):
        named.append((f"{rest} other predictors", ""))
        steps.append(float(explanation.contributions[order[len(shown) :]].sum()))
    ends = (explanation.base_value + np.cumsum([0, *steps])).tolist()
    last = len(steps) + 1
    changes = [formats.change(step) for step in steps]

    bars = {
        "type": "bar",
        "orientation": "h",
        "y": list(range(1, last)),
        "base": ends[:-1],
        "x": steps,
        "width": 0.62,
        "marker": {"color": [theme.RAISES if step > 0 else theme.LOWERS for step in steps]},
        "text": changes,
        "textposition": "outside",
        "cliponaxis": False,
        "constraintext": "none",
        "hovertext": [
            plain(f"{label}{f' = {value}' if value else ''}: {change} {formats.unit}")
            for (label, value), change in zip(named, changes, strict=True)
        ],
        "hoverinfo": "text",
    }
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
        "mode": "markers+text",
        "x": [ends[0], ends[-1]],
        "y": [0, last],
        "text": [formats.change(ends[0], signed=False), f"<b>{formats.change(ends[-1], signed=False)}</b>"],
        "textposition": "middle right",
        "cliponaxis": False,
        "marker": {
            "color": [theme.MUTED, theme.MODEL_COLOURS[explanation.model]],
            "size": [7, 11],
            "symbol": "diamond",
            "opacity": 1,
        },
        "hoverinfo": "skip",
    }
    labels = ["Base value", *(_label(label, value) for label, value in named), "<b>Prediction</b>"]
    room = (max(ends) - min(ends) or 1) * 0.055 * max(len(text) for text in (*changes, "+0.00"))
    return theme.chart(
        [links, bars, totals],
        height=ROW_HEIGHT * max(len(labels), BARS + 2) + 40,
        xaxis=theme.axis(
            shortened(formats.target_title, 42),
            range=[min(ends) - room, max(ends) + room],
            zeroline=False,
            fixedrange=True,
            automargin=False,
            nticks=5,
        ),
        yaxis=theme.label_axis(labels, automargin=False),
        # Fixed margins spare plotly a second layout pass on every click.
        margin={"l": 148, "r": 10, "t": 2, "b": 38},
    )


def _label(name: str, value: str) -> str:
    name = plain(shortened(name, LABEL_LENGTH))
    small = f'<span style="font-size:10px;color:{theme.MUTED}">{plain(shortened(value, LABEL_LENGTH))}</span>'
    return f"{name}<br>{small}" if value else name
