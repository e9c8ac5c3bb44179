"""Explaining a site by the forests that held it out in repeated cross-validation."""

from functools import lru_cache

import numpy as np

from geoxai_app.analyses.families import REPEATED
from geoxai_app.analyses.fitting import stacked
from geoxai_app.analyses.repeated import Arrays, Design, explained_by
from geoxai_app.methods.scaling import Scaling
from geoxai_app.methods.selection.pipeline import filled
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.training import Training
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject
from geoxai_app.threads import map_threads


@lru_cache(maxsize=1)
def _forests(results: StudyResults, row: int) -> list[tuple[Forest, Training, np.ndarray]]:
    """Regrown from their seeds: for each repeat the forest, what it was grown on, and those sites."""
    design, kept = Design.of(results), results.result(REPEATED).arrays["kept"]

    def regrow(repeat: int) -> tuple[Forest, Training, np.ndarray]:
        fold, (fit, _, seed) = next((k, trial) for k, trial in enumerate(design.trials(repeat)) if row in trial[1])
        training = filled(design.sites.rows(fit), design.sites.X[:0])[0]
        return training.grow(seed, kept[repeat, fold]), training, fit

    return map_threads(regrow, range(design.repeats))


@lru_cache(maxsize=2)
def _changed(results: StudyResults, row: int, x: bytes) -> Arrays:
    count, repeats = len(results.sites), []
    for forest, training, fit in _forests(results, row):
        asked = np.where(np.isnan(given := np.frombuffer(x)), Scaling.fit(training.X).fill, given)
        found = {name: values[0] for name, values in explained_by(forest, training, asked[None]).items()}
        repeats.append(found | {name: np.bincount(fit, found[name], count) for name in ("weights", "shared")})
    runs = stacked(repeats)
    mates = np.flatnonzero(shared := runs.pop("shared").sum(axis=0).astype(int))
    means = {name: values.mean(axis=0) for name, values in runs.items()}
    return means | {
        "spread": runs["values"].std(axis=0),
        "mates": mates,
        "weights": means["weights"][mates],
        "shared": shared[mates],
    }


def averaged(results: StudyResults, asked: Subject) -> Arrays:
    """The mean `predicted`, `base` and SHAP `values` with their `spread`; and `mates`, `weights` and `shared`."""
    if asked.changed:
        return _changed(results, asked.row, asked.x.tobytes())
    arrays = results.result(REPEATED).arrays
    mates = slice(*arrays["starts"][asked.row : asked.row + 2])
    own = {name: arrays[name][asked.row] for name in ("predicted", "base", "values", "spread")}
    return own | {name: arrays[name][mates] for name in ("mates", "weights", "shared")}
