"""Builds the web application."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from flask import Flask

from geoxai_app.analyses.predictions import FIT
from geoxai_app.errors import GeoXAIError
from geoxai_app.models.base import reference_model
from geoxai_app.models.data import Places
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.jobs import Job
from geoxai_app.web.access import guard
from geoxai_app.web.downloads import add_downloads
from geoxai_app.web.editor import add_editor
from geoxai_app.web.map_surface import add_surface_routes
from geoxai_app.web.routes import add_routes
from geoxai_app.web.study_page import study_app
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
    # On loopback, compressing costs more than it saves.
    server.config["COMPRESS_REGISTER"] = bool(settings.hosted or settings.key)
    guard(server, settings)
    add_routes(server, catalogue)
    add_downloads(server, catalogue)
    add_surface_routes(server, catalogue)
    if not settings.public:
        add_editor(server, catalogue)
    study_app(server, catalogue)
    server.wsgi_app = _under_prefix(server.wsgi_app, settings.prefix.rstrip("/"))  # type: ignore[method-assign]
    threading.Thread(target=_warm_up, args=(catalogue,), daemon=True).start()
    if settings.public:
        _compute_in_advance(catalogue)
    return server


def _under_prefix(application: Callable[..., Any], prefix: str) -> Callable[..., Any]:
    """A proxy may pass the prefix on or strip it."""

    prefix = unquote(prefix, "latin-1")  # as WSGI gives paths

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
