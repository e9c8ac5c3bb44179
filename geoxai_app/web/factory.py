"""Builds the web application."""

import threading
from contextlib import suppress

from dash import Dash
from flask import Flask, Response, abort, request

from geoxai_app import settings as limits
from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.wording import MODEL_NAMES
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.explanation import NEEDS, influence
from geoxai_app.service.jobs import Job
from geoxai_app.settings import bundled
from geoxai_app.web.editor import add_editor
from geoxai_app.web.routes import STUDY_PREFIX, add_routes
from geoxai_app.web.study_page import add_study_page

WARMED = 6
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


def create_server(catalogue: Catalogue) -> Flask:
    settings = catalogue.settings
    if settings.public and not catalogue.named:
        raise GeoXAIError("A public dashboard shows only the studies that you name. Name at least one.")
    server = Flask(__name__, static_folder=None)
    server.jinja_env.trim_blocks = server.jinja_env.lstrip_blocks = True
    server.jinja_env.globals |= {"model_names": MODEL_NAMES, "studies_at": STUDY_PREFIX, "limits": limits}
    server.jinja_env.globals |= {"public": settings.public, "suffixes": ",".join(limits.SUFFIXES[:-1])}
    # A foreign Host header on loopback is another site reading the dashboard through DNS rebinding.
    server.config["TRUSTED_HOSTS"] = None if settings.public else LOOPBACK_NAMES
    server.config["COMPRESS_MIN_SIZE"] = 2000
    server.config["COMPRESS_REGISTER"] = settings.public  # on loopback, compressing costs more than it saves
    if not settings.public:
        server.before_request(_only_this_machine)
    add_routes(server, catalogue)
    if not settings.public:
        add_editor(server, catalogue)
    app = Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        url_base_pathname=STUDY_PREFIX,
        assets_folder=str(bundled("assets")),
        assets_path_ignore=["plain"],
        pages_folder="",
        index_string=server.jinja_env.get_template("study.html").render(),
        update_title=None,
        compress=True,
        enable_mcp=False,
        prevent_initial_callbacks=True,
        suppress_callback_exceptions=True,
        add_log_handler=False,
    )
    with server.app_context():  # the layout is made from templates too
        add_study_page(app, catalogue)

    @server.after_request
    def no_sniffing(response: Response) -> Response:
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    for name in catalogue.named:
        results = catalogue.open(name)  # a faulty study stops the start, with its message
        if settings.public:
            Job(results).start()
    threading.Thread(target=_warm_up, args=(catalogue,), daemon=True).start()
    return server


def _only_this_machine() -> None:
    """Another WSGI server may listen on any address, and a client can write any Host header."""
    forwarded = "X-Forwarded-For" in request.headers or "Forwarded" in request.headers
    if forwarded or not (request.remote_addr or "").removeprefix("::ffff:").startswith(("127.", "::1")):
        abort(403, "There is no login, so this dashboard answers only on its own machine, unless it is public.")


def _warm_up(catalogue: Catalogue) -> None:
    """Loads stored results and the click's kernel, so that the first click is as quick as the rest."""
    for name in list(catalogue.named or catalogue.paths)[:WARMED]:
        with suppress(GeoXAIError):
            results = catalogue.open(name)
            if results.has(*NEEDS):
                influence(results, 0)
