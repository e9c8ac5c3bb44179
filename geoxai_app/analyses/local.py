"""What local models say of each place, and the bandwidths that they choose inside the folds."""

from dataclasses import dataclass
from typing import Any

from geoxai_app.analyses.cross_validation import CROSS_VALIDATION, IN_FOLDS
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.predictions import FIT, PREDICTIONS
from geoxai_app.models.base import Model
from geoxai_app.models.data import Places
from geoxai_app.models.local import AdjustableFit, LocalFit, LocalModel, LocalStatistics
from geoxai_app.steps import Context, Result, Results, Step
from geoxai_app.threads import OnProgress


@dataclass(frozen=True)
class FoldBandwidths(Result):
    by_model: dict[str, list[float]]

    def summary(self) -> dict[str, Any]:
        return {"fold_bandwidths": self.by_model}


def local_models(results: Results) -> list[LocalModel]:
    return [model for model in results.models if isinstance(model, LocalModel)]


def adjustable_models(results: Results) -> list[LocalModel]:
    """The last in the menus comes first, as the default."""
    return [model for model in reversed(local_models(results)) if issubclass(model.fitted_type, AdjustableFit)]


def local_fit(results: Results, model: Model) -> LocalFit:
    fitted = results[FIT(model)]
    assert isinstance(fitted, LocalFit)
    return fitted


def compared_with_local(results: Results) -> list[Model]:
    """The local models, after the global ones that also predict each training site without it."""
    return [m for m in results.models if isinstance(m, LocalModel) or (m.holds_out and not m.family)]


def _statistics(model: Model, context: Context, on_progress: OnProgress) -> LocalStatistics:
    held_out = context[PREDICTIONS(model)].predicted[context.sites.training]
    return local_fit(context, model).statistics(Places.of(context.sites), held_out, on_progress)


def _fold_bandwidths(context: Context, _: OnProgress) -> FoldBandwidths:
    return FoldBandwidths(
        {
            model.name: [fold["bandwidth"] for step in IN_FOLDS.values() for fold in context[step(model)].tuning]
            for model in local_models(context)
        }
    )


LOCAL_STATISTICS = ModelStep(
    "statistics",
    "Surveying the local models",
    LocalStatistics,
    _statistics,
    needs=lambda model, _: [PREDICTIONS(model)],
    applies=lambda model, _: isinstance(model, LocalModel),
)
LOCAL_COMPARISON = Step(
    "local_comparison",
    "Cross-validating",
    FoldBandwidths,
    _fold_bandwidths,
    needs=lambda results: map(CROSS_VALIDATION, compared_with_local(results)),
    applies=lambda results: bool(results.study.local),
    stored=False,
)
