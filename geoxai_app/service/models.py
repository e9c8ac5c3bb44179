"""Any of a study's models, asked the same way."""

from geoxai_app.analyses.base import LOCAL_FORESTS, MODELS
from geoxai_app.analyses.families import REPEATED, SELECTED, step_name
from geoxai_app.errors import GeoXAIError
from geoxai_app.service import explanation, local
from geoxai_app.service.explanation import Attribution, Influence
from geoxai_app.service.own import attribute_own, own_influence
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject, subject


def global_models(results: StudyResults) -> tuple[str, ...]:
    """Those with SHAP values for the global charts. The first is shown by default."""
    return ("own", *MODELS) if results.own else MODELS


def further_forests(results: StudyResults) -> tuple[str, ...]:
    """Those that can take the forest's place in every view."""
    return tuple(model for model in (REPEATED, *SELECTED) if model in results.keys)


def with_cases(results: StudyResults) -> tuple[str, ...]:
    return (*MODELS, *further_forests(results))


def models_of(results: StudyResults) -> tuple[str, ...]:
    local = (model for model in ("gwr", *LOCAL_FORESTS) if model in results.keys)
    return (*global_models(results), *further_forests(results), "linear", *local)


def first_model(results: StudyResults) -> str:
    wanted = results.study.first_model
    return wanted if wanted and wanted in models_of(results) and not results.own else global_models(results)[0]


def needs_of(results: StudyResults, model: str) -> tuple[str, ...]:
    """The analyses without which this model cannot explain a site."""
    if model not in models_of(results):
        raise GeoXAIError(f"There is no model “{model}” in this study. Choose from: {', '.join(models_of(results))}.")
    if model in with_cases(results):
        return (step_name(model, "cases"),)
    return {"linear": ("sites",), "own": ("own_shap",), "gwr": ("gwr",)}.get(model, (model, "forest_shap"))


def explain_by(results: StudyResults, where: int | Subject, model: str) -> tuple[Attribution, Influence | None]:
    """The site's contributions and, for a forest, the training sites behind them."""
    asked = subject(results, where)
    if model in LOCAL_FORESTS:
        found = local.explain_locally(results, asked, model)
        return found.attribution, found.influence
    if model == "own":
        return attribute_own(results, asked), own_influence(results, asked)
    if model not in with_cases(results):
        return local.attribute_linearly(results, asked, model), None
    return attribution_by(results, asked, model), None if model == "network" else explanation.influence(
        results, asked, model
    )


def attribution_by(results: StudyResults, asked: Subject, model: str) -> Attribution:
    """By the user's own model, or one that has cases. A changed site has no observation, and so no case."""
    if model == "own":
        return attribute_own(results, asked)
    return (explanation.attribute if asked.changed else explanation.explain_site)(results, asked, model)
