"""The Drivers tab: which predictors the models rely on, and how."""

from typing import Any

from dash import html
from markupsafe import Markup

from geoxai_app.analyses.families import EVERY_CASES
from geoxai_app.figures import drivers, wording
from geoxai_app.figures.colouring import observed
from geoxai_app.figures.map_layers import colouring_of
from geoxai_app.figures.static_maps import small_multiples
from geoxai_app.service.models import first_model, further_forests, global_models
from geoxai_app.service.results import StudyResults
from geoxai_app.web.components import choice, fragment, graph, macro, on_map, part
from geoxai_app.web.sections import Section, Tab
from geoxai_app.web.view import View

NEEDS = ("forest_shap", "network_shap")


def _drawn(results: StudyResults, most: int) -> str:
    return wording.drawn(results, min(most, len(drivers.charted(results))))


def importance(results: StudyResults, _: View) -> Any:
    count = len(results.study.predictors)
    cut = f" The top {drivers.MOST_BARS} of {count} are shown." if count > drivers.MOST_BARS else ""
    caption = (
        f"Longer bars move predictions more, over {_drawn(results, len(results.sites))}.{cut} Click one for detail."
    )
    return [part("heading", "What the models rely on", caption), graph(drivers.importance(results))]


def beeswarm(results: StudyResults, view: View) -> Any:
    caption = (
        f"A dot for each of {_drawn(results, drivers.SWARM_SITES)}; further right, the predictor raises the "
        f"prediction.{' Categories are grey.' if results.sites.levels else ''}"
    )
    models = [m for m in (*global_models(results), *further_forests(results)) if results.has(f"{m}_shap")]
    model = next(model for model in (view.model, first_model(results), models[0]) if model in models)
    heading = part("heading", "In which direction", caption, macro("model_switch", model, models))
    return [heading, graph(drivers.beeswarm(results, model))]


def _column(results: StudyResults, view: View) -> str:
    predictors = results.study.predictors
    return (
        view.predictor if view.predictor in results.sites.predictors else predictors[drivers.ranked(results)[0]].column
    )


def side_by_side(results: StudyResults, view: View) -> Any:
    """The target beside a predictor and its SHAP values."""
    column, predictors = _column(results, view), results.study.predictors
    colourings = {"observed": observed(results)} | {
        key: colouring_of(results, key, view.model)[0] for key in (f"value:{column}", f"shap:{column}")
    }
    drawn = map(Markup, small_multiples(results, list(colourings.values()), linked=True))
    caption = "Point at a place to find it on every map, and click to select it. Click a title to see that map large."
    return [
        part("heading", "The target beside a predictor", caption),
        choice(
            "Predictor",
            "predictor",
            column,
            {predictors[j].column: predictors[j].label for j in drivers.ranked(results)},
        ),
        fragment("linked_maps.html", maps=zip(colourings.items(), drawn, strict=True)),
    ]


def groups(results: StudyResults, _: View) -> Any:
    if not drivers.groups_of(results):
        return None
    caption = "Each group's predictors added up. Their number is in brackets: a large group gathers more by chance."
    return [part("heading", "By group of predictors", caption), graph(drivers.by_group(results))]


def years(results: StudyResults, _: View) -> Any:
    columns = [target.column for target in results.study.targets]
    several = next((target for target in results.study.targets if columns.count(target.column) > 1), None)
    if not several:
        return None
    if not results.offers("years"):
        change = macro("action", f"Show {several.label}", {"target": several.key})
        return part("heading", "By year", f"{results.target.label} has only one year.", change)
    if not results.has("years"):
        return part("waiting")
    model = "cross-validated forest" if results.study.repeated else "forest"
    caption = f"Each year has its own {model}. A predictor that leads in every year is the steadier finding."
    charts = [
        graph(drivers.by_year(results, groups)) for groups in (False, True)[: 1 + bool(drivers.groups_of(results))]
    ]
    return [part("heading", "By year", caption), html.Div(charts, className="pair" * (len(charts) > 1))]


def dependence(results: StudyResults, view: View) -> Any:
    column = _column(results, view)
    position = results.sites.predictors.columns.get_loc(column)
    gaps = results.sites.predictors[column].iloc[drivers.charted(results)].isna().sum()
    caption = (
        f"Each dot is one of {_drawn(results, drivers.DEPENDENCE_SITES)}. Click it to select it on the map. "
        "This shows what the models learned, not cause and effect."
        + (f" {gaps:,} with no value are not drawn." if gaps and column not in results.sites.levels else "")
    )
    return [
        part("heading", "How a predictor's contribution depends on its value", caption, on_map(f"shap:{column}")),
        html.Div(
            [graph(drivers.dependence(results, position, model)) for model in drivers.charted_models(results)],
            className="pair",
        ),
    ]


DRIVERS = Tab(
    "drivers",
    "Drivers",
    (
        Section("importance", importance, NEEDS, uses=EVERY_CASES, half=True),
        Section("beeswarm", beeswarm, NEEDS, ("model",), uses=EVERY_CASES, half=True, models=()),
        Section("side-by-side", side_by_side, NEEDS, ("predictor", "model"), uses=EVERY_CASES, models=()),
        Section("dependence", dependence, NEEDS, ("predictor",), uses=EVERY_CASES),
        Section("groups", groups, NEEDS, uses=EVERY_CASES),
        Section("years", years, NEEDS, uses=("years",)),
    ),
)
