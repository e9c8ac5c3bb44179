"""The Selection tab's sections on repeated cross-validation and Boruta."""

from typing import Any

from geoxai_app.figures import repeated
from geoxai_app.figures.formats import fixed
from geoxai_app.figures.wording import top_rows_note
from geoxai_app.models.repeats import COMPARED, REPEATS
from geoxai_app.web.blocks import Chart, Heading, SideBySide, Table
from geoxai_app.web.sections import Blocks, Scene


def scores(scene: Scene) -> Blocks:
    results, formats, setups = scene.results, scene.formats, repeated.setups_of(scene.results)

    def cell(measured: dict[str, Any], name: str) -> str:
        values = (value for value in (measured[name], measured["sd"][name]) if value is not None)
        return " ± ".join(formats.change(value, False) if name == "mae" else fixed(value, 2) for value in values)

    rows = [
        [repeated.SETUP_NAMES[name], COMPARED[model], *(cell(measured, measure) for measure in ("r", "mae", "r2"))]
        for name, setup in setups.items()
        for model, measured in setup.scores.items()
    ]
    repeats, folds, _ = results[REPEATS].kept.shape
    caption = (
        f"{folds}-fold cross-validation, repeated {repeats} times; ± is the standard deviation "
        "over repeats. Gaps are filled, and predictors chosen, inside each fold."
    )
    if results.task.classes:
        caption += " Probabilities are scored against 1 and 0 here; the Diagnostics tab has the AUC."
    if "centralities" in setups:
        caption += " The last rows offer the similarity network's four centralities too."
    return [
        Heading("Linear model against forest", caption),
        SideBySide([Chart(repeated.score_bars(results, measure)) for measure in ("r", "mae")]),
        Table(["Predictors", "Model", "Correlation", formats.titled("MAE"), "R²"], rows, left=2),
    ]


def boruta(scene: Scene) -> Blocks:
    results, repeats = scene.results, scene.results[REPEATS]
    if repeats.z_scores is None:
        return []
    caption = (
        "A predictor is chosen if it keeps beating the best of the shadows, which are shuffled copies (dotted line). "
        "Boxes span the folds. On the right is the share of folds that chose it."
    )
    if repeats.empty_folds:
        caption += f" In {repeats.empty_folds} of them none was chosen, and the mean was predicted."
    caption += top_rows_note(results, repeated.MOST_ROWS)
    return [Heading("Boruta", caption), Chart(repeated.boruta_boxes(results))]


def impurity(scene: Scene) -> Blocks:
    caption = (
        "Each predictor's share of the forests' decrease in impurity, averaged over all folds. Where Boruta leaves a "
        f"predictor out, it counts as zero.{top_rows_note(scene.results, repeated.MOST_ROWS)}"
    )
    return [Heading("What the forests split on", caption), Chart(repeated.impurity_bars(scene.results))]
