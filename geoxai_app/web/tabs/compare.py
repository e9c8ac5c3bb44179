"""The Compare tab: two sites side by side (Stadtler et al. 2022, Figures 7 and 8)."""

from collections.abc import Callable

from markupsafe import Markup

from geoxai_app.analyses.cases import CASES, SIMILAR
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.figures.colouring import observed
from geoxai_app.figures.network_diagram import network_diagram
from geoxai_app.figures.static_maps import leaf_maps
from geoxai_app.figures.verdict import verdict_on
from geoxai_app.figures.waterfall import on_one_scale, waterfall
from geoxai_app.figures.whereabouts import town_of
from geoxai_app.service.explanation import contrasting_row, explain_site, paired_with, telling_row
from geoxai_app.service.subject import subject_at
from geoxai_app.steps import Result
from geoxai_app.web.blocks import Chart, Heading, SideBySide, Text, Titled
from geoxai_app.web.components import macro, rendered
from geoxai_app.web.sections import Blocks, Scene, Section, Tab

KEYS = ("site", "versus", "outcome")


def _rows(scene: Scene) -> list[int]:
    """The pinned site and the selected one. The study's own examples stand in for either."""
    results, view = scene.results, scene.view
    pinned = results.row_of(view.versus) if view.versus else telling_row(results)
    others = [view.row(results), telling_row(results), contrasting_row(results), 0, 1]
    return [pinned, next(row for row in others if row != pinned)]


def overview(scene: Scene) -> Blocks:
    results, formats, rows = scene.results, scene.formats, _rows(scene)
    maps = leaf_maps(results, [explain_site(results, row, scene.model) for row in rows])
    sides = [
        {
            "id": results.sites.ids[row],
            "name": formats.site(row),
            "observed": formats.observed(results.sites.observed[row]),
            "town": town_of(results, row),
            "verdicts": [
                verdict_on(results, explain_site(results, row, model)) for model in paired_with(results, scene.model)
            ],
            "map": Markup(drawn),
        }
        for row, drawn in zip(rows, maps, strict=True)
    ]
    return [
        Text(rendered("compare.html", sides=sides, model=scene.model, study=results.study, scale=observed(results)))
    ]


def waterfalls(scene: Scene) -> Blocks:
    results, rows = scene.results, _rows(scene)
    outcome = scene.view.picked_class(results)
    if outcome is None:  # both are of one class, or the scale would not be one
        outcome = explain_site(results, rows[0], scene.model).outcome
    explanations = [explain_site(results, subject_at(results, row, outcome=outcome), scene.model) for row in rows]
    figures = on_one_scale([waterfall(results, explanation) for explanation in explanations])
    caption = "Both on one scale. Red bars raise the prediction, blue bars lower it (SHAP)."
    charts = [Titled(scene.formats.site(row), Chart(figure)) for row, figure in zip(rows, figures, strict=True)]
    return [Heading("Why each prediction", caption, controls=scene.switch), SideBySide(charts)]


def patterns(scene: Scene) -> Blocks:
    results, diagrams = scene.results, []
    for row in _rows(scene):
        save = macro("save", "diagram", {"site": results.sites.ids[row], "diagram": "", "whatif": ""})
        diagram = Text(Markup(network_diagram(results, subject_at(results, row))) + save, "diagram figure")
        diagrams.append(Titled(scene.formats.site(row), diagram))
    caption = "A pale pattern means that little sets the place apart, so its prediction stays near the mean."
    return [Heading("Activation patterns", caption), SideBySide(diagrams)]


def _section(id: str, build: Callable[[Scene], Blocks], *of_model: ModelStep[Result]) -> Section:
    return Section(
        id, build, (), of_model, (SHAP, SIMILAR), KEYS, uses=(CASES, INTERVALS, PREDICTION_SETS), reported=False
    )


COMPARE = Tab(
    "compare",
    "Compare",
    (
        _section("two-sites", overview, PREDICTIONS),
        _section("two-waterfalls", waterfalls, PREDICTIONS),
        _section("two-patterns", patterns),
    ),
)
