"""The inspector's editor of predictor values. It is drawn once per site, so typing in it is never interrupted."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import numpy as np
from dash import Dash, Input, Output
from flask import render_template

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.formats import level_name
from geoxai_app.models.base import reference_model
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.cell_results import with_cells
from geoxai_app.service.results import StudyResults
from geoxai_app.web.opening import opened
from geoxai_app.web.view import LAST_FOR_A_CLICK, View, Watcher, step_names

WATCHER = Watcher("what-if", ("site", "time", "editing"), step_names(*LAST_FOR_A_CLICK), unwatched=("whatif",))
FEWEST_STEPS = 100  # of a slider


def connect(app: Dash, catalogue: Catalogue) -> None:
    @app.callback(Output(WATCHER.id, "markup"), Input(WATCHER.request, "data"))
    def editor(request: dict[str, Any] | None) -> str:
        results, view = opened(catalogue, request)
        if not view.editing or not results.is_clickable:
            return ""
        try:
            return render_template("what_if.html", fields=_fields(with_cells(results, view.site), view))
        except GeoXAIError:  # the inspector says that there is no such site
            return ""


def _fields(results: StudyResults, view: View) -> list[dict[str, Any]]:
    sites, row = results.sites, view.row(results)
    fields = []
    for position in np.argsort(-results[SHAP(reference_model(results))].importance, kind="stable"):
        predictor, value = results.study.predictors[position], sites.values[position][row]
        if levels := sites.levels.get(predictor.column):
            field: dict[str, Any] = {
                "own": value if isinstance(value, str) else "",
                "levels": {one: level_name(one) for one in levels},
            }
        else:
            field = number_field(float(value), sites.values[position][sites.training])
        fields.append(field | {"predictor": predictor, "value": view.changes.get(predictor.column, field["own"])})
    return fields


def number_field(value: float, seen: np.ndarray) -> dict[str, Any]:
    """The slider moves in round steps within what was seen. The value has the waterfall's digits, or the step's."""
    seen = seen[~np.isnan(seen)] if not np.isnan(seen).all() else np.zeros(1)
    decimals = -math.floor(math.log10(np.ptp(seen) / FEWEST_STEPS or 1))
    decimals = min(decimals, 0) if (seen == seen.round()).all() else decimals
    step, digits = Decimal(1).scaleb(-decimals), 2 - math.floor(math.log10(abs(np.nan_to_num(value)) or 1))
    return {
        "own": "" if math.isnan(value) else f"{round(value, max(digits, decimals, 0)):z.15g}",
        "low": Decimal(str(seen.min())).quantize(step, ROUND_CEILING),
        "high": Decimal(str(seen.max())).quantize(step, ROUND_FLOOR),
        "step": step,
    }
