"""The Selection tab's sections on repeated cross-validation and Boruta."""

from typing import Any

from dash import html

from geoxai_app.analyses.families import REPEATED
from geoxai_app.analyses.repeated import repeated_settings
from geoxai_app.figures import repeated
from geoxai_app.figures.formats import Formats, fixed
from geoxai_app.figures.wording import MODEL_NAMES
from geoxai_app.service.results import StudyResults
from geoxai_app.service.summary import summary
from geoxai_app.web.components import graph, part
from geoxai_app.web.view import View


def scores(results: StudyResults, _: View) -> Any:
    found, formats = summary(results), Formats(results)

    def cell(measured: dict[str, Any], name: str) -> str:
        values = (value for value in (measured[name], measured["sd"][name]) if value is not None)
        return " ± ".join(formats.change(value, False) if name == "mae" else fixed(value, 2) for value in values)

    rows = [
        [repeated.SETUP_NAMES[setup], MODEL_NAMES[model], *(cell(measured, name) for name in ("r", "mae", "r2"))]
        for setup, models in found["repeated"].items()
        for model, measured in models.items()
    ]
    design = found["repeats"]
    caption = (
        f"{design['folds']}-fold cross-validation, repeated {design['repeats']} times; ± is the standard deviation "
        "over repeats. Gaps are filled, and predictors chosen, inside each fold."
    )
    caption += " The last rows offer the similarity network's four centralities too." * (
        "centralities" in found["repeated"]
    )
    charts = [graph(repeated.score_bars(results, found["repeated"], measure)) for measure in ("r", "mae")]
    return [
        part("heading", "Linear model against forest", caption),
        html.Div(charts, className="pair"),
        part("table", ["Predictors", "Model", "Correlation", formats.titled("MAE"), "R²"], rows, left=2),
    ]


def boruta(results: StudyResults, _: View) -> Any:
    if not repeated_settings(results).boruta:
        return None
    empty = results.result(REPEATED).facts["summary"]["repeats"]["empty"]
    caption = (
        "A predictor is chosen if it keeps beating the best of the shadows, which are shuffled copies (dotted line). "
        "Boxes span the folds. On the right is the share of folds that chose it."
    )
    caption += f" In {empty} of them none was chosen, and the mean was predicted." * bool(empty)
    return [part("heading", "Boruta", caption), graph(repeated.boruta_boxes(results))]


def impurity(results: StudyResults, _: View) -> Any:
    caption = (
        "Each predictor's share of the forests' decrease in impurity, averaged over all folds. Where Boruta leaves a "
        "predictor out, it counts as zero."
    )
    return [part("heading", "What the forests split on", caption), graph(repeated.impurity_bars(results))]
