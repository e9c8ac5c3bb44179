"""Opens the study that a part of the page asks for."""

from typing import Any

from dash.exceptions import PreventUpdate

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.results import StudyResults
from geoxai_app.web.view import View


def opened(catalogue: Catalogue, request: dict[str, Any] | None) -> tuple[StudyResults, View]:
    """The progress bar tells of a study that cannot be opened, so other parts stay as they are."""
    view = View.of(request or {})
    try:
        return catalogue.open(view.study, view.target or None), view
    except GeoXAIError:
        raise PreventUpdate from None
