"""Any of a study's models, asked the same way."""

from geoxai_app.analyses.base import LOCAL_FORESTS, MODELS
from geoxai_app.errors import GeoXAIError
from geoxai_app.service import explanation, local
from geoxai_app.service.explanation import Attribution, Influence
from geoxai_app.service.results import StudyResults


def models_of(results: StudyResults) -> tuple[str, ...]:
    return (*MODELS, "linear", *(model for model in ("gwr", *LOCAL_FORESTS) if model in results.keys))


def needs_of(results: StudyResults, model: str) -> tuple[str, ...]:
    """The analyses without which this model cannot explain a site."""
    if model not in models_of(results):
        raise GeoXAIError(f"There is no model “{model}” in this study. Choose from: {', '.join(models_of(results))}.")
    if model in MODELS:
        return explanation.NEEDS
    return ("sites",) if model == "linear" else (model, "forest_shap")


def explain_by(results: StudyResults, row: int, model: str) -> tuple[Attribution, Influence | None]:
    """The site's contributions and, for a forest, the training sites behind them."""
    if model in LOCAL_FORESTS:
        found = local.explain_locally(results, row, model)
        return found.attribution, found.influence
    if model not in MODELS:
        return local.attribute_linearly(results, row, model), None
    return explanation.explain_site(results, row, model), explanation.influence(
        results, row
    ) if model == "forest" else None
