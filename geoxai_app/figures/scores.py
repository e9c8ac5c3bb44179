"""R² of the models and baselines under each way of holding sites out."""

from typing import Any

from geoxai_app.analyses.families import SELECTED
from geoxai_app.figures import theme
from geoxai_app.figures.formats import fixed
from geoxai_app.figures.theme import Figure
from geoxai_app.figures.wording import MODEL_NAMES, SCORED_ON

COLOURS = {"held_out": "#8fb8d6", "spatial": "#0b4f82", "test": "#e69f00"}
FLOOR = -0.5  # a wild linear model would otherwise flatten every other bar


def score_bars(scores: dict[str, Any]) -> Figure:
    models = [model for model in MODEL_NAMES if model in scores and model not in SELECTED]
    bars: list[dict[str, Any]] = []
    for split, colour in COLOURS.items():
        r2 = [scores[model].get(split, {}).get("r2") for model in models]
        if any(value is not None for value in r2):
            bars.append(
                {
                    "type": "bar",
                    "name": SCORED_ON[split],
                    "orientation": "h",
                    "y": list(range(len(models))),
                    "x": [value and max(value, FLOOR) for value in r2],
                    "text": ["" if value is None else fixed(value, 2) if value > -10 else "< −10" for value in r2],
                    "textposition": "outside",
                    "cliponaxis": False,
                    "constraintext": "none",
                    "textfont": {"size": 10},
                    "marker": {"color": colour},
                    "hoverinfo": "name+text",
                }
            )
    ends = [0, *(value for bar in bars for value in bar["x"] if value)]
    room = 0.2 * (max(ends) - min(ends) or 1)  # for the numbers
    table = [[MODEL_NAMES[m], *(scores[m].get(split, {}).get("r2") for split in COLOURS)] for m in models]
    return theme.chart(
        bars,
        theme.rows_height(len(models), 13 * len(bars) + 10),
        xaxis=theme.axis("Held-out R²", fixedrange=True, range=[min(ends) - room * (min(ends) < 0), max(ends) + room]),
        yaxis=theme.label_axis([MODEL_NAMES[model] for model in models]),
        showlegend=True,
        bargap=0.2,
        meta={"table": [["Model", *(f"R², {SCORED_ON[split].lower()}" for split in COLOURS)], *table]},
    )
