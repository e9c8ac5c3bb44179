"""The inspector's editor of predictor values. It is drawn once per site, so typing in it is never interrupted."""

from typing import Any

import numpy as np
from dash import Dash, Input, Output
from flask import render_template

from geoxai_app.analyses.cases import SIMILAR
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.formats import level_name
from geoxai_app.models.base import reference_model
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.cell_results import with_cells
from geoxai_app.service.results import StudyResults
from geoxai_app.web.opening import opened
from geoxai_app.web.view import View, Watcher, step_names

WATCHER = Watcher("what-if", ("site", "time", "editing"), step_names(SIMILAR), unwatched=("whatif",))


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
        own = "" if value != value else value if isinstance(value, str) else f"{value:.7g}"
        field = {"predictor": predictor, "own": own, "value": view.changes.get(predictor.column, own)}
        if levels := sites.levels.get(predictor.column):
            field["levels"] = {level: level_name(level) for level in levels}
        else:
            seen = sites.values[position][sites.training]
            field |= {"low": np.nanmin(seen), "high": np.nanmax(seen)}
        fields.append(field)
    return fields
