"""Builds the web application."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dash import Dash
from flask import Flask

from geoxai_app.analyses.predictions import FIT
from geoxai_app.errors import GeoXAIError
from geoxai_app.models.base import reference_model
from geoxai_app.models.data import Places
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.jobs import Job
from geoxai_app.settings import bundled
from geoxai_app.web.access import guard
from geoxai_app.web.downloads import add_downloads
from geoxai_app.web.editor import add_editor
from geoxai_app.web.map_surface import add_surface_routes
from geoxai_app.web.routes import STUDY_PREFIX, add_routes
from geoxai_app.web.study_page import add_study_page
from geoxai_app.web.templating import templated_app

WARMED = 6
LARGEST_PUBLIC_REQUEST = 10_000_000


def check_studies(catalogue: Catalogue) -> None:
    """A faulty study stops the start, with its message."""
    if catalogue.settings.public and not catalogue.named:
        raise GeoXAIError("A public dashboard shows only the studies that you name. Name at least one.")
    for name in catalogue.named:
        catalogue.open(name)


def create_server(catalogue: Catalogue) -> Flask:
    settings = catalogue.settings
    check_studies(catalogue)
    server = templated_app(settings)
    server.config["MAX_CONTENT_LENGTH"] = LARGEST_PUBLIC_REQUEST
    server.config["COMPRESS_MIN_SIZE"] = 2000
    server.config["COMPRESS_REGISTER"] = settings.hosted  # on loopback, compressing costs more than it saves
    guard(server, settings)
    add_routes(server, catalogue)
    add_downloads(server, catalogue)
    add_surface_routes(server, catalogue)
    if not settings.public:
        add_editor(server, catalogue)

    app = Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        routes_pathname_prefix=STUDY_PREFIX,
        requests_pathname_prefix=settings.prefix + STUDY_PREFIX[1:],
        assets_folder=str(bundled("assets")),
        assets_path_ignore=["plain", "modules"],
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
    server.wsgi_app = _under_prefix(server.wsgi_app, settings.prefix.rstrip("/"))  # type: ignore[method-assign]
    threading.Thread(target=_warm_up, args=(catalogue,), daemon=True).start()
    if settings.public:
        _compute_in_advance(catalogue)
    return server


def _under_prefix(application: Callable[..., Any], prefix: str) -> Callable[..., Any]:
    """A proxy may pass the prefix on or strip it."""

    def shifted(environ: dict[str, Any], respond: Any) -> Any:
        path = environ.get("PATH_INFO", "")
        path = path.removeprefix(prefix) if f"{path}/".startswith(f"{prefix}/") else path
        return application(environ | {"SCRIPT_NAME": prefix, "PATH_INFO": path or "/"}, respond)

    return shifted


def _compute_in_advance(catalogue: Catalogue) -> None:
    """Visitors cannot start a computation. Each study's first target goes first, and the others one at a time."""
    first = [catalogue.open(name) for name in catalogue.named]
    jobs = [Job(results) for results in first]
    for job in jobs:
        job.start()

    def others() -> None:
        for job in jobs:
            job.wait()
        for results in first:
            for target in results.study.targets[1:]:
                Job(results.for_target(target)).start().wait()

    threading.Thread(target=others, daemon=True).start()


def _warm_up(catalogue: Catalogue) -> None:
    """Loads stored results and the click's kernel, so that the first click is as quick as the rest."""
    for name in list(catalogue.named or catalogue.paths)[:WARMED]:
        with suppress(GeoXAIError):
            results = catalogue.open(name)
            if results.is_clickable:
                results[FIT(reference_model(results))].influence(Places.of(results.sites, [0]))
