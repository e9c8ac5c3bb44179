"""Every colouring that a study's map offers."""

from geoxai_app.figures.colouring import Layer, core_layers, predictor_layers
from geoxai_app.figures.diagnostic_layers import DIAGNOSTIC_LAYERS
from geoxai_app.figures.local_layers import local_layers
from geoxai_app.service.results import StudyResults


def layers_of(results: StudyResults) -> dict[str, Layer]:
    layers = core_layers(results) | DIAGNOSTIC_LAYERS | local_layers(results) | predictor_layers(results)
    return {key: layer for key, layer in layers.items() if results.offers(*layer.needs)}
