"""Synthetic sampling designs whose truth is known everywhere: a sample to train on, and new places to be judged at."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.headline import headline_of, scores_of
from geoxai_app.service.trust import interval_bounds
from tests.support import write_study

PREDICTORS = ["a", "b", "c", "d"]
SOUTH_WEST, SIDE = np.array([60.0, 50.0]), 6  # degrees, all on land
METRE = 1 / 111_000 / SIDE
NEW_PLACES = 1500


def _field(rng, wavelength):
    """A smooth random surface of unit variance over the unit square."""
    waves, phases = rng.normal(0, 1 / wavelength, (2, 200)), rng.uniform(0, 2 * np.pi, 200)
    return lambda xy: np.cos(xy @ waves + phases).sum(axis=1) / 10


def _places(design, rng):
    if design == "clustered":
        return rng.uniform(size=(20, 2)).repeat(12, axis=0) + rng.normal(0, 0.004, (240, 2))
    if design == "jittered":
        return rng.uniform(size=(40, 2)).repeat(6, axis=0) + rng.normal(0, 3 * METRE, (240, 2))
    return rng.uniform(size=(600 if design == "uneven noise" else 240, 2)) * [
        0.5 if design == "extrapolating" else 1,
        1,
    ]


def draw(design, seed):
    """The training table, and the table of new places with their true values."""
    rng = np.random.default_rng(seed)
    fields, hidden = [_field(rng, 0.15) for _ in PREDICTORS], _field(rng, 0.1)

    def table(xy):
        rows = pd.DataFrame({name: field(xy) for name, field in zip(PREDICTORS, fields, strict=True)})
        rows["noisy"] = (xy[:, 0] > 5 / 6) & (design == "uneven noise")
        if design in ("clustered", "jittered"):  # the predictors have nothing to do with the target
            signal, noise = hidden(xy), 0.15
        elif design == "uneven noise":
            signal, noise = 2 * rows.a + rows.b, np.where(rows.noisy, 4.0, 0.25)
        else:
            signal, noise = 2 * rows.a + rows.b + hidden(xy), 0.3
        lon, lat = (SOUTH_WEST + SIDE * xy).T
        return rows.assign(y=signal + noise * rng.normal(size=len(xy)), lon=lon, lat=lat, id=range(len(xy)))

    new = rng.uniform(size=(NEW_PLACES, 2))
    new[:, 0] = 0.5 + new[:, 0] / 2 if design == "extrapolating" else new[:, 0]
    return table(_places(design, rng)), table(new)


def study_of(folder, design, seed, with_places):
    """Without `with_places`, the study is not told where it will be judged."""
    training, new = draw(design, seed)
    folder.mkdir(parents=True, exist_ok=True)
    new.drop(columns=["y", "id"]).to_csv(folder / "places.csv", index=False)
    data = {"predict_at": "places.csv"} if with_places else {}
    return open_results(write_study(folder, training, predictors=PREDICTORS, data=data)), new


@dataclass(frozen=True)
class Judgement:
    quoted_rmse: float
    random_rmse: float
    true_rmse: float
    quoted_coverage: float
    true_coverage: float
    noisy_coverage: float


def judged(folder, design, seed, model="forest"):
    """What the study quotes with no places named, unless it extrapolates; and the truth at the new places."""
    told, new = study_of(folder, design, seed, with_places=True)
    quoting = told if design == "extrapolating" else study_of(folder, design, seed, with_places=False)[0]
    quoting.run([INTERVALS(quoting.model(model))])
    told.run([INTERVALS(chosen := told.model(model))])
    rows = told.sites.rows("unmeasured")
    low, high = (bound[rows] for bound in interval_bounds(told, chosen))
    covered = new.y.between(low, high)
    return Judgement(
        headline_of(quoting, chosen).scores["rmse"],
        scores_of(quoting, chosen)["held_out"]["rmse"],
        float(np.sqrt(np.mean((new.y - told.predicted(chosen)[rows]) ** 2))),
        quoting[INTERVALS(chosen)].calibration.overall.coverage,
        covered.mean(),
        covered[new.noisy].mean(),
    )
