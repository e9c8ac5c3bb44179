"""The neural network. It cannot leave a training site out, so its held-out predictions there come from folds."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from geoxai_app.methods.neighbours import nearest
from geoxai_app.methods.network import Network, fit_network
from geoxai_app.methods.samples import sample_of
from geoxai_app.methods.shap.coalitions import EXACT_UP_TO
from geoxai_app.methods.shap.network_shap import network_shap
from geoxai_app.methods.validation.tuning import choose_penalty, inner_splits
from geoxai_app.models.base import Fitted, Model, register
from geoxai_app.models.data import Closeness, Contributions, Neighbours, Observations, Places
from geoxai_app.settings import MAX_CLASSES
from geoxai_app.steps import Results, Stage
from geoxai_app.study.schema import Study
from geoxai_app.threads import OnProgress, ignore

MOST_TUNED_ON = 3000


@dataclass(frozen=True)
class LayersFit(Fitted):
    """Layers of weights, of which none need be hidden."""

    network: Network
    seed: int

    def of_class(self, outcome: int) -> Self:
        return replace(self, network=replace(self.network, outcome=outcome))

    def predict(self, places: Places) -> np.ndarray:
        return self.network.predict(places.X)

    def explain(self, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
        values, base = network_shap(
            self.network,
            places.X,
            self.training.X[self.background(effort)],
            owners=self.training.owners,
            orders=self.background_size(effort),
            seed=self.seed,
            on_progress=on_progress,
        )
        return Contributions(values, np.full(len(places), base))


@dataclass(frozen=True)
class NetworkFit(LayersFit):
    penalty: float

    def neighbours(self, places: Places, count: int) -> Neighbours:
        hidden, own = self.network.hidden, self.training.own_place(places)
        return Neighbours(*nearest(hidden(self.training.X), hidden(places.X), count, self.training.places, own))

    @property
    def closeness(self) -> Closeness:
        return Closeness("activation_distance", "Distance", "distance between hidden activations", 3)

    @property
    def activations(self) -> Network:
        return self.network

    @property
    def tuning(self) -> dict[str, float]:
        return {"penalty": self.penalty}


@register
@dataclass(frozen=True)
class NetworkModel(Model):
    name, label, colour, fitted_type = "network", "Network", "#8355b8", NetworkFit
    rank, stage, version = 20, Stage.CLICK, 2
    core = leading = fits_on_one_core = True
    most_classes = MAX_CLASSES

    hidden: list[int]
    penalty: float | None
    seed: int

    @classmethod
    def for_study(cls, study: Study, effort: str, own: Any) -> Self:
        return cls(study.network.hidden, study.network.penalty, study.seed)

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> NetworkFit:
        core, penalty = observations.core, self.penalty
        if penalty is None:  # on inner folds, so that a validation split stays held out
            sample = observations.subset(sample_of(np.arange(len(observations)), MOST_TUNED_ON))
            trials = inner_splits(sample.places, self.seed)
            penalty = choose_penalty(
                sample.X,
                sample.y,
                trials,
                hidden=self.hidden,
                seed=self.seed,
                n_classes=core.n_classes,
                on_progress=on_progress,
            )
        network = fit_network(
            core.X, core.y, hidden=self.hidden, penalty=penalty, seed=self.seed, n_classes=core.n_classes
        )
        return NetworkFit(core, network, self.seed, penalty)

    def describe(self, results: Results, fitted: NetworkFit) -> str:
        layers = "–".join(map(str, [len(fitted.training.owners), *self.hidden, len(fitted.network.biases[-1])]))
        chosen = ", chosen in folds of the training data" if self.penalty is None else ""
        is_exact = len(results.study.predictors) <= EXACT_UP_TO
        return (
            f"{layers} with tanh nodes, fitted by L-BFGS to standardised data with an L2 penalty of "
            f"{fitted.penalty:g}{chosen}. Missing inputs take the training median. Its SHAP values are interventional, "
            f"against {len(fitted.background(results.effort))} training {results.study.sites_noun}, and "
            f"{'exact for that background' if is_exact else 'sampled; they add up exactly'}."
        )
