"""Every colouring that a study's map offers."""

import numpy as np

from geoxai_app.analyses.families import step_name, step_of
from geoxai_app.figures.colouring import Colouring, Layer, core_layers, observed, predictor_layers
from geoxai_app.figures.diagnostic_layers import diagnostic_layers
from geoxai_app.figures.links import CENTRALITY_LAYERS
from geoxai_app.figures.local_layers import local_layers
from geoxai_app.figures.wording import MODEL_NAMES, in_sentence
from geoxai_app.service.models import first_model, with_cases
from geoxai_app.service.results import StudyResults


def layers_of(results: StudyResults) -> dict[str, Layer]:
    layers = (
        core_layers(results)
        | diagnostic_layers(results)
        | local_layers(results)
        | CENTRALITY_LAYERS
        | predictor_layers(results)
    )
    return {key: layer for key, layer in layers.items() if results.offers(*layer.needs)}


def colouring_of(results: StudyResults, colour: str, model: str) -> tuple[Colouring, tuple[str, ...], str, list[str]]:
    """The colouring, or the observed values until it is computed; the models it offers; the one shown; and notices."""
    layers, notices = layers_of(results), []
    if colour not in layers:
        notices.append(f"There is no colouring “{colour}”.")
    layer, wanted = layers.get(colour, layers["observed"]), (model, first_model(results))
    offered = tuple(model for model in layer.models if results.offers(*layer.needs_for(model)))
    ready = [name for name in (*wanted, *offered[:1]) if name in offered and results.has(*layer.needs_for(name))]
    if not (ready if offered else results.has(*layer.needs)):
        return observed(results), (), "", [*notices, f"“{layer.label}” is still being computed."]
    if model in offered and model != ready[0]:
        notices.append(f"“{MODEL_NAMES[model]}” is still being computed.")
    shown = ready[0] if offered else ""
    return layer.colour(results, shown), offered, shown, notices


def shown_sites(results: StudyResults, split: str, cases: str, model: str) -> tuple[np.ndarray, list[str]]:
    """The sites that pass the map's filters, and notices."""
    sites, notices = results.sites, []
    visible = np.ones(len(sites), bool) if split == "all" else sites.splits == split
    model = model if model in with_cases(results) else "forest"
    if cases != "all" and results.has(step_name(model, "cases")):
        visible &= step_of(results, model, "cases").tables[model]["case"].isin(cases.split(",")).to_numpy()
    elif cases != "all":
        notices.append("Cases are still being computed.")
    if not visible.all():
        whose = f" ({in_sentence(model)} cases)" if cases != "all" else ""
        notices.append(f"{visible.sum():,} of {len(sites):,} {results.study.sites_noun} shown{whose}.")
    return visible, notices
