"""Files to take away: a figure or its numbers, every site's results, and the report."""

import shutil
import tempfile
import threading
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from flask import Flask, Response, request, send_file

from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.paper.plates import file_name
from geoxai_app.models.base import Model
from geoxai_app.service import exporting, geotiffs
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.results import StudyResults
from geoxai_app.service.runner import Runner
from geoxai_app.service.surfaces import has_surface, is_complete, surface_file
from geoxai_app.web.export import writing
from geoxai_app.web.offline.document import dashboard_html
from geoxai_app.web.saved_figures import Framing, figure_table, saved_figure
from geoxai_app.web.view import View

TYPES = {"csv": "text/csv", "gpkg": "application/geopackage+sqlite3", "html": "text/html"}
TYPES |= {"svg": "image/svg+xml", "png": "image/png"}
UNFINISHED = "The results are still being computed. Export them once the progress bar has gone."


def _attachment(content: bytes | IO[bytes], name: str, kind: str) -> Response:
    response = send_file(
        BytesIO(content) if isinstance(content, bytes) else content,
        TYPES[kind],
        as_attachment=True,
        download_name=f"{name}.{kind}",
    )
    response.headers["GeoXAI-File"] = quote(f"{name}.{kind}")  # for the page, which saves it by script
    return response


def add_downloads(server: Flask, catalogue: Catalogue) -> None:
    def requested(name: str) -> tuple[StudyResults, View]:
        view = View.of(request.args.to_dict())
        return catalogue.open(name, view.target or None), view

    @server.route("/data/<name>/figures/<figure>.<any(svg,png,csv):kind>", methods=["GET", "POST"])
    def figure_file(name: str, figure: str, kind: str) -> Response:
        """Picked rows are posted, as an address has no room for thousands."""
        results, view = requested(name)
        framing = Framing(
            request.args.get("panel", type=int),
            request.args.getlist("bounds", float),
            request.form.get("picked", [], type=lambda rows: sorted({int(row) for row in rows.split()})),
            "explained" in request.args,
        )
        if kind == "csv":
            table, stem = figure_table(results, figure, view, framing)
            return _attachment(exporting.csv_bytes(table), stem, kind)
        plate = saved_figure(results, figure, view, framing, request.args.get("columns", type=int))
        return _attachment(plate.svg.encode() if kind == "svg" else plate.png(), plate.name, kind)

    exporting_one = threading.Lock()

    def dashboard(results: StudyResults, view: View) -> bytes:
        """One at a time, as each may take every core for a minute."""
        if not exporting_one.acquire(blocking=False):
            raise GeoXAIError("Another dashboard is being exported. Try again in a minute.")
        try:
            sites = [site for site in (view.site, view.versus) if site]
            return dashboard_html(results, view, sites, browser_only=request.args)[0].encode()
        finally:
            exporting_one.release()

    @server.get("/data/<name>/export.<any(csv,gpkg,html):kind>")
    def export_file(name: str, kind: str) -> Response:
        results, view = requested(name)
        models = exporting.models_for(results, [view.model] if view.model else [], beside_usual=True)
        if not results.has(*exporting.needs_for(results, models, kind)):
            raise GeoXAIError(UNFINISHED)
        stem = file_name([results.name, view.target])
        if kind == "html":
            return _attachment(dashboard(results, view), stem, kind)
        with writing(f"{results.name}.{kind}"), tempfile.TemporaryDirectory() as folder:
            # Explaining every row of a very long table takes more minutes than a browser would wait.
            path = Path(folder) / f"sites.{kind}"
            exporting.write_table(results, models, path, explained=exporting.stores_every_shap(results))
            copy = tempfile.TemporaryFile()  # noqa: SIM115 (sending closes it)
            with path.open("rb") as written:
                shutil.copyfileobj(written, copy)
        copy.seek(0)
        return _attachment(copy, stem, kind)

    def mapped_model(name: str) -> tuple[StudyResults, Model]:
        results, view = requested(name)
        model = results.model(view.model)
        if not results.has(*geotiffs.needs_for(results, model)):
            raise GeoXAIError(UNFINISHED)
        return results, model

    @server.post("/data/<name>/geotiff")
    def prepare_geotiff(name: str) -> dict[str, float]:
        results, model = mapped_model(name)
        if not has_surface(results) or is_complete(results, model):
            return {"done": 1}
        if catalogue.settings.public:
            raise GeoXAIError(f"This read-only dashboard has no GeoTIFF of the {model.in_sentence}.")
        return {"done": geotiffs.map_in_background(results, model)}

    @server.get("/data/<name>/export.tif")
    def geotiff(name: str) -> Any:
        results, model = mapped_model(name)
        sent: dict[str, Any] = {"as_attachment": True, "download_name": f"{results.name}-{model.name}.tif"}
        if has_surface(results):
            if not is_complete(results, model):
                raise GeoXAIError("This GeoTIFF is not made yet. Choose it in the page's Export menu.")
            return send_file(surface_file(results, model), "image/tiff", **sent)
        with writing(sent["download_name"]), tempfile.TemporaryDirectory() as folder:
            geotiffs.write_geotiff(Runner.of(results), model, path := Path(folder) / "grid.tif")
            return send_file(BytesIO(path.read_bytes()), "image/tiff", **sent)
