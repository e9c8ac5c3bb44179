"""One file for each analysis. Any `Step` or `ModelStep` that is defined or imported in this folder is found."""

from importlib import import_module
from pkgutil import iter_modules

from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.steps import Step

_VALUES = [
    value for module in iter_modules(__path__) for value in vars(import_module(f"{__name__}.{module.name}")).values()
]
STUDY_STEPS = list({value.name: value for value in _VALUES if isinstance(value, Step)}.values())
MODEL_STEPS = sorted(
    {value.name: value for value in _VALUES if isinstance(value, ModelStep)}.values(), key=lambda step: step.stage
)
