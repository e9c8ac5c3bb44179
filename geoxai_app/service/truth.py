"""For synthetic data: the contributions that a model recovers, beside those that made the data."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.main_driver import LOCATION
from geoxai_app.inputs.recipes import synthetic_recipe
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults


@dataclass(frozen=True)
class Recovery:
    """Sites × contributions, each measured from its own mean."""

    names: list[str]  # the predictors', then the location's
    true: np.ndarray
    recovered: np.ndarray
    faulty: dict[str, int]  # each faulty site's rank among the held-out errors, from 1


def recovery(results: StudyResults, model: Model) -> Recovery | None:
    """None unless the study's truth is known, and is that of its predictors."""
    sites, recipe = results.sites, synthetic_recipe(results.study.data.recipe)
    if (
        recipe is None
        or set(recipe.EFFECTS) != set(sites.predictors)
        or results.task.is_transformed
        or results.task.classes
    ):
        return None
    shap, (effects, regional) = results[SHAP(model)], recipe.truth(sites.predictors, sites.coordinates)
    true = np.column_stack([effects[sites.predictors.columns], regional])
    recovered = np.column_stack([shap.values, np.zeros(len(sites)) if shap.location is None else shap.location])
    errors = np.abs(results[HELD_OUT(model)].errors)
    rows = {site: sites.row_of_id[site] for site in recipe.FAULTY if site in sites.row_of_id}
    return Recovery(
        [*(predictor.label for predictor in results.study.predictors), LOCATION],
        true - true.mean(axis=0),
        recovered - np.nanmean(recovered, axis=0),
        {site: 1 + int((errors > errors[row]).sum()) for site, row in rows.items()},
    )
