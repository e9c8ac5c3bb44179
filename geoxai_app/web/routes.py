"""Plain pages and data: home, health, map geometry, thumbnails and errors."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from flask import Flask, Response, redirect, render_template, request, url_for
from flask_caching import Cache
from werkzeug.exceptions import HTTPException

from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.static_maps import thumbnail
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.jobs import Job
from geoxai_app.service.results import StudyResults
from geoxai_app.service.runner import Runner
from geoxai_app.steps.sites import SITES
from geoxai_app.web.map_geometry import geometry_json

STUDY_PREFIX = "/study/"


def add_routes(server: Flask, catalogue: Catalogue) -> None:
    cache = Cache(server, config={"CACHE_TYPE": "SimpleCache", "CACHE_THRESHOLD": 48, "CACHE_DEFAULT_TIMEOUT": 0})

    def cached(kind: str, results: StudyResults, build: Callable[[StudyResults], Any], mimetype: str) -> Response:
        key = repr((kind, results.keys["sites"], results.study.site_noun, results.study.map_credit))
        if (body := cache.get(key)) is None:
            cache.set(key, body := build(results))
        return Response(body, mimetype=mimetype)

    @server.teardown_request
    def forget_deleted(_: BaseException | None) -> None:
        if catalogue.forget_deleted():
            cache.clear()

    @server.get("/")
    def home() -> str:
        return render_template(
            "home.html",
            cards=[_card(catalogue, name) for name in catalogue.paths],
            drafts=catalogue.drafts(),
            offline=catalogue.offline_examples(),
            is_saved=catalogue.is_saved,
        )

    @server.get("/health")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    @server.get("/data/<name>/geometry")
    def geometry(name: str) -> Response:
        results = catalogue.open(name, request.args.get("target") or None)
        return cached("geometry", results, geometry_json, "application/json")

    @server.get("/data/<name>/thumbnail.svg")
    def small_map(name: str) -> Response:
        try:
            results = catalogue.open(name)
            # Reading a table that is already here is no job, and a first visit would otherwise show no maps.
            if not (results.files.to_download() or catalogue.settings.public or results.study.buffers):
                Runner.of(results).run([SITES])
            return cached("thumbnail", results, thumbnail, "image/svg+xml")
        except (GeoXAIError, OSError):
            return Response(thumbnail(None), mimetype="image/svg+xml")

    @server.before_request
    def only_known_studies() -> Any:
        """Dash answers every path under its prefix with the study page."""
        if request.endpoint == STUDY_PREFIX:
            return redirect(url_for("home"))
        if request.endpoint == f"{STUDY_PREFIX}<path:path>":
            catalogue.open((request.view_args or {})["path"].removesuffix("/"), request.args.get("target") or None)
        return None

    @server.errorhandler(GeoXAIError)
    def refused(error: GeoXAIError) -> tuple[str, int]:
        start = request.script_root + quote(request.path) if request.path.startswith(STUDY_PREFIX) else ""
        shown = {"message": str(error), "start": "target" in request.args and start}
        return render_template("error.html", title="This study cannot be opened", **shown), 404

    @server.errorhandler(500)
    def failed(_: HTTPException) -> tuple[str, int]:
        message = "That was a fault of GeoXAI's, and nothing is lost. The server's log has the details."
        return render_template("error.html", title="Something went wrong", message=message), 500

    @server.errorhandler(404)
    def not_found(_: HTTPException) -> tuple[str, int]:
        return render_template("error.html", title="Page not found", message="Nothing is at this address."), 404


def _card(catalogue: Catalogue, name: str) -> dict[str, Any]:
    try:
        results = catalogue.open(name)
        running = (job := Job(results)).is_running()
    except (GeoXAIError, OSError) as error:
        return {"name": name, "title": name, "summary": str(error), "state": "Needs correcting", "tone": "bad"}
    stored = results.stored()
    if len(stored) == len(results.keys):
        state, tone = "Ready", "good"
    elif running:
        state, tone = "Computing", "busy"
    elif job.is_cancelled():
        state, tone = "Cancelled", "idle"
    elif "sites" not in stored and results.files.to_download():
        state, tone = "Downloads its data when opened", "idle"
    else:
        state, tone = "Computed when opened", "idle"
    return {"name": name, "title": results.study.title, "summary": results.study.summary, "state": state, "tone": tone}
