"""Logistic regression, which stands in for least squares when the target is classes."""

from dataclasses import dataclass

from geoxai_app.methods.network import fit_network
from geoxai_app.models.base import Model
from geoxai_app.models.data import Observations
from geoxai_app.models.network import LayersFit
from geoxai_app.steps import Results
from geoxai_app.threads import OnProgress, ignore

PENALTY = 1.0  # scikit-learn's default


@dataclass(frozen=True)
class LogisticModel(Model):
    name, label, colour, fitted_type = "linear", "Logistic", "#7d8896", LayersFit
    rank, version = 60, 2

    penalty: float = PENALTY

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> LayersFit:
        core = observations.core
        network = fit_network(core.X, core.y, hidden=[], penalty=self.penalty, seed=0, n_classes=core.n_classes)
        return LayersFit(core, network, seed=0)

    def describe(self, results: Results, fitted: LayersFit) -> str:
        return (
            f"Logistic regression on standardised inputs, with an L2 penalty of {self.penalty:g} and missing inputs at "
            "the training median. Its SHAP values are interventional, and in probability."
        )
