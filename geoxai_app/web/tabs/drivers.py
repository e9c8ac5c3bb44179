"""The Drivers tab: which predictors the models rely on, and how."""

from geoxai_app.analyses.class_contributions import CLASS_SHAP, MOST_SITES
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.years import YEARS, yearly_model
from geoxai_app.figures import drivers, wording
from geoxai_app.figures.colouring import observed
from geoxai_app.figures.map_layers import shown_layer
from geoxai_app.figures.static_maps import small_multiples
from geoxai_app.models.base import Model
from geoxai_app.web.blocks import Chart, Control, Heading, SideBySide, Text
from geoxai_app.web.components import Fragment, choice, macro, rendered
from geoxai_app.web.sections import WAITING, Blocks, Scene, Section, Tab


def _models(scene: Scene) -> list[Model]:
    return drivers.charted_models(scene.results, scene.model)


def _drawn(scene: Scene, most: int) -> str:
    return wording.drawn(scene.results, min(most, len(drivers.charted(scene.results, _models(scene)))))


def _column(scene: Scene) -> str:
    results = scene.results
    if scene.view.predictor in results.sites.predictors:
        return scene.view.predictor
    return results.study.predictors[drivers.ranked(results)[0]].column


def _outcome(scene: Scene, models: list[Model]) -> int | None:
    """The class asked for, if these models have explained each class."""
    return scene.view.picked_class(scene.results) if scene.results.has(*map(CLASS_SHAP, models)) else None


def _quantity(scene: Scene, outcome: int | None) -> str:
    return scene.formats.probability_name(outcome) if scene.results.task.classes else "prediction"


def _class_switch(scene: Scene, models: list[Model]) -> Blocks:
    if len(classes := scene.results.task.classes) <= 2 or not scene.results.has(*map(CLASS_SHAP, models)):
        return []
    return [Control(Fragment(markup=macro("class_switch", classes, scene.view.outcome, None)))]


def importance(scene: Scene) -> Blocks:
    results, count = scene.results, len(scene.results.study.predictors)
    cut = f" The top {drivers.MOST_BARS} of {count} are shown." if count > drivers.MOST_BARS else ""
    caption = f"Longer bars move predictions more, over {_drawn(scene, len(results.sites))}.{cut}"
    return [
        Heading("What the models rely on", caption, "Click one for detail."),
        Chart(drivers.importance(results, _models(scene))),
    ]


def beeswarm(scene: Scene) -> Blocks:
    outcome = _outcome(scene, [scene.model])
    caption = (
        f"A dot for each of {_drawn(scene, drivers.SWARM_SITES)}; further right, the predictor raises the "
        f"{_quantity(scene, outcome)}.{' Categories are grey.' if scene.results.sites.levels else ''}"
    )
    return [
        Heading("In which direction", caption, controls=scene.switch),
        *_class_switch(scene, [scene.model]),
        Chart(drivers.beeswarm(scene.results, scene.model, outcome)),
    ]


def side_by_side(scene: Scene) -> Blocks:
    """The target beside a predictor and its SHAP values."""
    results, column, predictors = scene.results, _column(scene), scene.results.study.predictors
    colourings = {"observed": observed(results)} | {
        key: shown_layer(results, key, scene.model.name).colouring for key in (f"value:{column}", f"shap:{column}")
    }
    maps = small_multiples(results, colourings, linked=True)
    hint = "Point at a place to find it on every map, and click to select it. Click a title to see that map large."
    options = {predictors[j].column: predictors[j].label for j in drivers.ranked(results)}
    return [
        Heading("The target beside a predictor", "", hint),
        Control(choice("Predictor", "predictor", column, options)),
        Text(rendered("linked_maps.html", maps=maps)),
    ]


def dependence(scene: Scene) -> Blocks:
    results, column, models = scene.results, _column(scene), _models(scene)
    position = results.sites.predictors.columns.get_loc(column)
    gaps = results.sites.predictors[column].iloc[drivers.charted(results, models)].isna().sum()
    outcome = _outcome(scene, models)
    scale = f", and SHAP values are of the {_quantity(scene, outcome)}" if results.task.classes else ""
    caption = (
        f"Each dot is one of {_drawn(scene, drivers.DEPENDENCE_SITES if outcome is None else MOST_SITES)}{scale}. "
        "This shows what the models learned, not cause and effect."
    )
    if gaps and column not in results.sites.levels:
        caption += f" {gaps:,} with no value are not drawn."
    title, hint = "How a predictor's contribution depends on its value", "Click a dot to select it on the map."
    return [
        Heading(title, caption, hint, scene.on_map(f"shap:{column}")),
        *_class_switch(scene, models),
        SideBySide([Chart(drivers.dependence(results, position, model, models, outcome)) for model in models]),
    ]


def groups(scene: Scene) -> Blocks:
    if not drivers.groups_of(scene.results):
        return []
    caption = "Each group's predictors added up. Their number is in brackets: a large group gathers more by chance."
    return [Heading("By group of predictors", caption), Chart(drivers.by_group(scene.results, _models(scene)))]


def years(scene: Scene) -> Blocks:
    results = scene.results
    columns = [target.column for target in results.study.targets]
    several = next((target for target in results.study.targets if columns.count(target.column) > 1), None)
    if not several:
        return []
    if not results.offers(YEARS):
        change = macro("action", f"Show {several.label}", {"target": several.key})
        return [Heading("By year", f"{results.target.label} has only one year.", controls=change)]
    if not results.has(YEARS):
        return [Text(macro("waiting", WAITING))]
    caption = (
        f"Each year has its own {yearly_model(results).in_sentence}. "
        "A predictor that leads in every year is the steadier finding."
    )
    charts = [Chart(drivers.by_year(results))]
    if drivers.groups_of(results):
        charts.append(Chart(drivers.by_year(results, groups=True)))
    return [Heading("By year", caption), SideBySide(charts)]


DRIVERS = Tab(
    "drivers",
    "Drivers",
    (
        Section("importance", importance, of_model=(SHAP,), half=True),
        Section("beeswarm", beeswarm, of_model=(SHAP,), keys=("outcome",), uses=(CLASS_SHAP,), half=True),
        Section("side-by-side", side_by_side, of_model=(SHAP,), keys=("predictor",)),
        Section("dependence", dependence, of_model=(SHAP,), keys=("predictor", "outcome"), uses=(CLASS_SHAP,)),
        Section("groups", groups, of_model=(SHAP,)),
        Section("years", years, of_core=(SHAP,), uses=(YEARS,)),
    ),
)
