"""The Drivers tab: which predictors the models rely on, and how."""

from typing import Any

from dash import html

from geoxai_app.figures import drivers, wording
from geoxai_app.service.models import global_models
from geoxai_app.service.results import StudyResults
from geoxai_app.web.components import choice, graph, macro, on_map, part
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
    heading = part("heading", "In which direction", caption, macro("model_switch", view.model, global_models(results)))
    return [heading, graph(drivers.beeswarm(results, view.model))]


def dependence(results: StudyResults, view: View) -> Any:
    predictors = results.study.predictors
    positions = {predictors[j].column: int(j) for j in drivers.ranked(results)}
    column = view.predictor if view.predictor in positions else next(iter(positions))
    gaps = results.sites.predictors[column].iloc[drivers.charted(results)].isna().sum()
    caption = (
        f"Each dot is one of {_drawn(results, drivers.DEPENDENCE_SITES)}; click it to select it on the map. "
        "This shows what the models learned, not cause and effect."
        + (f" {gaps:,} with no value are not drawn." if gaps and column not in results.sites.levels else "")
    )
    return [
        part("heading", "How a predictor's contribution depends on its value", caption, on_map(f"shap:{column}")),
        choice("Predictor", "predictor", column, {name: predictors[j].label for name, j in positions.items()}),
        html.Div(
            [graph(drivers.dependence(results, positions[column], model)) for model in global_models(results)],
            className="pair",
        ),
    ]


DRIVERS = Tab(
    "drivers",
    "Drivers",
    (
        Section("importance", importance, NEEDS, half=True),
        Section("beeswarm", beeswarm, NEEDS, ("model",), half=True, models=()),
        Section("dependence", dependence, NEEDS, ("predictor",)),
    ),
)
