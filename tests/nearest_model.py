"""A whole model in one file, as docs/architecture.md describes it: the mean of the five most similar sites."""

from dataclasses import dataclass

from geoxai_app.methods.neighbours import nearest
from geoxai_app.methods.scaling import Scaling
from geoxai_app.models.base import Fitted, Model


@dataclass(frozen=True)
class NearestFit(Fitted):
    scaling: Scaling

    def predict(self, places):
        training, scaled = self.training, self.scaling.apply
        mates, _ = nearest(scaled(training.X), scaled(places.X), 5, training.places, training.own_place(places))
        return training.y[mates].mean(axis=1)


class NearestModel(Model):
    name, label, fitted_type = "nearest", "Nearest five", NearestFit
    holds_out = True

    def fit(self, observations, on_progress=None):
        return NearestFit(observations, Scaling.fit(observations.X))
