"""Every colouring that a study's map offers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.location import located_models
from geoxai_app.figures.class_layers import class_layers
from geoxai_app.figures.colouring import Colouring, Layer, Scale, core_layers, observed, predictor_layers
from geoxai_app.figures.diagnostic_layers import diagnostic_layers
from geoxai_app.figures.kept import kept
from geoxai_app.figures.links import CENTRALITY_LAYERS
from geoxai_app.figures.local_layers import local_layers
from geoxai_app.figures.location_layers import location_layers
from geoxai_app.figures.surface_layers import SECONDS, with_surfaces
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults
from geoxai_app.service.surfaces import has_surface


@dataclass(frozen=True)
class ShownLayer:
    colouring: Colouring
    notices: list[str]
    model: Model | None = None
    offered: Sequence[Model] = ()


def layers_of(results: StudyResults) -> dict[str, Layer]:
    return _layers(results, has_surface(results), tuple(model.name for model in located_models(results)))


@kept
def _layers(results: StudyResults, is_surface: bool, located: tuple[str, ...]) -> dict[str, Layer]:
    """The arguments are all that can change as more steps finish."""
    layers = (
        core_layers(results)
        | class_layers(results)
        | diagnostic_layers(results)
        | location_layers(results, [model for model in results.models if model.name in located])
        | local_layers(results)
        | CENTRALITY_LAYERS
        | predictor_layers(results)
    )
    layers = with_surfaces(results, layers) if is_surface else layers
    with_models = {step for step in {layer.step for layer in layers.values()} if not step or results.models_with(step)}
    return {key: layer for key, layer in layers.items() if layer.step in with_models and results.offers(*layer.needs)}


def shown_layer(results: StudyResults, colour: str, wanted_model: str, wanted_range: str = "") -> ShownLayer:
    """The observed values stand in until a layer is computed."""
    layers = layers_of(results)
    notices = [] if colour in layers else [f"There is no colouring “{colour}”."]
    layer = layers.get(colour, layers["observed"])
    offered = layer.models(results)
    model = results.ready_model(wanted_model, layer.step, among=offered) if layer.step else results.model()
    if model is None or not results.has(*layer.needs):
        return ShownLayer(observed(results), [*notices, f"“{layer.label}” is still being computed."])
    notices += [f"“{m.label}” is still being computed." for m in offered if m.name == wanted_model and m is not model]
    colouring = layer.colour(results, model)
    if (scale := colouring.scale) and wanted_range:
        try:
            colouring = colouring.on(_ranged(scale, wanted_range))
        except ValueError:
            positive = ", both above 0" if scale.log else ""
            notices.append(f"A range is a lower and a higher number{positive}.")
    elif colouring.scale and colouring.surface:
        is_whole = results.target.is_classes and colouring.scale == Scale(0, 1)  # nothing lies beyond
        colouring = replace(colouring, ticks=colouring.scale.ticks(np.empty(0), is_open=not is_whole))
    return ShownLayer(colouring, notices, model if offered else None, offered)


def _ranged(scale: Scale, text: str) -> Scale:
    low, high = map(float, text.split(","))
    if not (0 if scale.log else -1e300) < low < high < 1e300:
        raise ValueError(text)
    # A ramp that diverges from a value outside the range would call its middle neutral.
    neutral = scale.neutral if scale.neutral is not None and low < scale.neutral < high else None
    return replace(scale, low=low, high=high, neutral=neutral)


def range_in_view(results: StudyResults, colouring: Colouring, visible: np.ndarray, bounds: Sequence[float]) -> str:
    """From the 1st to the 99th percentile of the sites and cells within these bounds; empty if they are all alike."""
    if not colouring.scale or colouring.values is None:
        return ""
    (west, south, east, north), (lon, lat) = bounds, results.sites.coordinates.T
    values = colouring.values[visible & ((lon - west) % 360 <= east - west) & (lat >= south) & (lat <= north)]
    if colouring.surface:
        lattice = np.stack(np.meshgrid(np.linspace(west, east, 150), np.linspace(north, south, 150)), axis=-1)
        values = np.append(values, colouring.surface.values(lattice, SECONDS)[0])
    if not len(values := values[values > (0 if colouring.scale.log else -np.inf)]):
        return ""
    low, high = np.quantile(values, [0.01, 0.99])
    if colouring.scale.neutral == 0:
        low, high = -max(-low, high), max(-low, high)
    return next((f"{low:.{n}g},{high:.{n}g}" for n in range(4, 10) if f"{low:.{n - 1}g}" != f"{high:.{n - 1}g}"), "")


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
