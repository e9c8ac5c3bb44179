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
    bars = []
    for split, colour in COLOURS.items():
        r2 = [scores[model].get(split, {}).get("r2") for model in models]
        if any(value is not None for value in r2):
            bars.append(
                {
                    "type": "bar",
                    "name": SCORED_ON[split],
                    "x": [MODEL_NAMES[model] for model in models],
                    "y": [value and max(value, FLOOR) for value in r2],
                    "text": ["" if value is None else fixed(value, 2) if value > -10 else "< −10" for value in r2],
                    "textposition": "outside",
                    "cliponaxis": False,
                    "constraintext": "outside",
                    "marker": {"color": colour},
                    "hoverinfo": "name+text",
                }
            )
    return theme.chart(
        bars,
        250,
        xaxis=theme.axis(tickfont={"size": 12}, fixedrange=True),
        yaxis=theme.axis("Held-out R²", fixedrange=True),
        margin={"l": 8, "r": 12, "t": 8, "b": 24},
        showlegend=True,
        bargap=0.3,
    )
