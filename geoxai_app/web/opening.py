"""Opens the study that a part of the page asks for."""

from hashlib import sha256
from typing import Any

from dash.exceptions import PreventUpdate
from flask import Response, after_this_request

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.results import StudyResults
from geoxai_app.web.view import View


def opened(catalogue: Catalogue, request: dict[str, Any] | None) -> tuple[StudyResults, View]:
    """The answer says which edition of the results it shows, so that the page notices when a file has changed.

    A study that cannot be opened is an error, whose message the page shows in place of the part.
    """
    if not request:
        raise PreventUpdate
    view = View.of(request)
    try:
        results = catalogue.open(view.study, view.target or None)
    except OSError as error:
        raise GeoXAIError(str(error)) from error

    @after_this_request
    def name_edition(response: Response) -> Response:
        response.headers["GeoXAI-Edition"] = sha256(repr(results.keys).encode()).hexdigest()[:16]
        return response

    return results, view
