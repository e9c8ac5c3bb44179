"""Plain pages and data: home, health, map geometry, thumbnails and errors."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import numpy as np
import orjson
import pandas as pd
from flask import Flask, Response, redirect, render_template, request, url_for
from flask_caching import Cache
from werkzeug.exceptions import HTTPException

from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.static_maps import thumbnail
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.jobs import Job
from geoxai_app.service.results import StudyResults
from geoxai_app.service.runner import Runner
from geoxai_app.service.surfaces import has_surface
from geoxai_app.steps.sites import CELLS, SITES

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
        return cached("geometry", results, _geometry, "application/json")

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


def _geometry(results: StudyResults) -> bytes:
    sites, table = results.sites, results[SITES]
    repeats = np.bincount(sites.places)[sites.places]
    # A shape that comes again is sent as the row that first had it.
    same_shape = pd.factorize(table.geometry["wkb"])[0]
    first = np.unique(same_shape, return_index=True)[1][same_shape].tolist()
    return orjson.dumps(
        {
            "noun": results.study.site_noun,
            "ids": sites.ids.tolist(),
            "stations": sites.timeline.stations.tolist() if sites.timeline else None,
            "names": sites.names.tolist(),
            "lon": sites.table["lon"].round(6).tolist(),
            "lat": sites.table["lat"].round(6).tolist(),
            "rowsHere": None if sites.timeline or repeats.max() == 1 else repeats.tolist(),
            "shapes": table.shapes
            and [shape if row == first[row] else first[row] for row, shape in enumerate(table.shapes)],
            "outline": table.outline,
            "cells": table.cells,
            "isSynthetic": any(source.recipe for source in results.study.sources),
            "sides": None if (corners := table.cell_corners()) is None else _sides(corners),
            "surface": results[CELLS].bounds if has_surface(results) else None,
        }
    )


def _sides(corners: np.ndarray) -> list[list[float]]:
    return (corners[:, [1, 3]] - corners[:, :1]).reshape(-1, 4).round(8).tolist()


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
