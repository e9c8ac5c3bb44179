"""Every colouring that a study's map offers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geoxai_app.analyses.cases import CASES
from geoxai_app.figures.colouring import Colouring, Layer, core_layers, observed, predictor_layers
from geoxai_app.figures.diagnostic_layers import diagnostic_layers
from geoxai_app.figures.links import CENTRALITY_LAYERS
from geoxai_app.figures.local_layers import local_layers
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults


@dataclass(frozen=True)
class ShownLayer:
    colouring: Colouring
    notices: list[str]
    model: Model | None = None
    offered: Sequence[Model] = ()


def layers_of(results: StudyResults) -> dict[str, Layer]:
    layers = (
        core_layers(results)
        | diagnostic_layers(results)
        | local_layers(results)
        | CENTRALITY_LAYERS
        | predictor_layers(results)
    )
    with_models = {step for step in {layer.step for layer in layers.values()} if not step or results.models_with(step)}
    return {key: layer for key, layer in layers.items() if layer.step in with_models and results.offers(*layer.needs)}


def shown_layer(results: StudyResults, colour: str, wanted_model: str) -> ShownLayer:
    """The observed values stand in until a layer is computed."""
    layers = layers_of(results)
    notices = [] if colour in layers else [f"There is no colouring “{colour}”."]
    layer = layers.get(colour, layers["observed"])
    offered = layer.models(results)
    model = results.ready_model(wanted_model, layer.step, among=offered) if layer.step else results.model()
    if model is None or not results.has(*layer.needs):
        return ShownLayer(observed(results), [*notices, f"“{layer.label}” is still being computed."])
    notices += [f"“{m.label}” is still being computed." for m in offered if m.name == wanted_model and m is not model]
    return ShownLayer(layer.colour(results, model), notices, model if offered else None, offered)


def shown_sites(results: StudyResults, split: str, cases: str, wanted_model: str) -> tuple[np.ndarray, list[str]]:
    """The sites that pass the map's filters, and notices."""
    sites, notices, whose = results.sites, [], ""
    visible = np.ones(len(sites), bool) if split == "all" else sites.splits == split
    if cases != "all":
        if model := results.ready_model(wanted_model, CASES):
            visible &= np.isin(results[CASES(model)].labels, cases.split(","))
            whose = f" ({model.in_sentence} cases)"
        else:
            notices.append("Cases are still being computed.")
    if not visible.all():
        notices.append(f"{visible.sum():,} of {len(sites):,} {results.study.sites_noun} shown{whose}.")
    return visible, notices
