"""Models whose cases, cross-validation, applicability and intervals are computed together."""

from collections.abc import Callable
from dataclasses import dataclass

from geoxai_app.analyses.base import MODELS, Context, Result, Stage

SELECTED = ("rfe", "rfecv", "rfecv_parsimonious", "sobol", "sobol_forced")  # forests on chosen predictors
REPEATED = "repeated"  # the mean of the forests of repeated cross-validation


def selected_models(context: Context) -> tuple[str, ...]:
    settings = context.study.selection
    wanted = [model for model in SELECTED if settings and model.startswith(settings.methods)]
    return tuple(model for model in wanted if model != "sobol_forced" or (settings and settings.forced))


@dataclass(frozen=True)
class Family:
    prefix: str  # of its analyses' names
    models: Callable[[Context], tuple[str, ...]]
    needs: tuple[str, ...]  # the analyses that give its models' SHAP values
    stage: Stage  # of its cases
    uses: tuple[str, ...] = ()

    @property
    def trust_stage(self) -> Stage:
        return Stage.TRUST if self.stage < Stage.TRUST else Stage.REST


CORE = Family("", lambda _: MODELS, ("forest_shap", "network_shap"), Stage.CLICK)
AVERAGED = Family("repeated_", lambda _: (REPEATED,), ("repeated_shap",), Stage.HEADLINE)
CHOSEN = Family("selected_", selected_models, ("selection",), Stage.METHODS, tuple(f"{m}_shap" for m in SELECTED))
FAMILIES = (CORE, AVERAGED, CHOSEN)
EVERY_CASES = tuple(f"{family.prefix}cases" for family in FAMILIES)  # each arrives with its models


def step_name(model: str, step: str) -> str:
    """The analysis that holds this step for this model."""
    return (CHOSEN if model in SELECTED else AVERAGED if model == REPEATED else CORE).prefix + step


def step_of(context: Context, model: str, step: str) -> Result:
    return context.result(step_name(model, step))
