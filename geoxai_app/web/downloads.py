"""Files to take away: the map, the numbers behind a figure, every site's results, and the report."""

import tempfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from flask import Flask, Response, abort, request, send_file

from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.chart_numbers import chart_table
from geoxai_app.figures.map_figure import MapFigure
from geoxai_app.figures.network_diagram import diagram_table
from geoxai_app.models.base import Model
from geoxai_app.service import exporting, geotiffs
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.cell_results import with_cells
from geoxai_app.service.results import StudyResults
from geoxai_app.service.runner import Runner
from geoxai_app.service.subject import subject_at
from geoxai_app.service.surfaces import has_surface, is_complete, surface_file
from geoxai_app.web.export import writing
from geoxai_app.web.html_report import report_html
from geoxai_app.web.site_views import map_overlay
from geoxai_app.web.view import View

TYPES = {"csv": "text/csv", "gpkg": "application/geopackage+sqlite3", "html": "text/html"}
UNFINISHED = "The results are still being computed. Export them once the progress bar has gone."


def _csv(table: pd.DataFrame) -> Response:
    return Response(exporting.csv_bytes(table), mimetype="text/csv")


def add_downloads(server: Flask, catalogue: Catalogue) -> None:
    def requested(name: str) -> tuple[StudyResults, View]:
        view = View.of(request.args.to_dict())
        return catalogue.open(name, view.target or None), view

    @server.get("/data/<name>/map.<any(svg,csv):kind>")
    def map_file(name: str, kind: str) -> Response:
        results, view = requested(name)
        overlay = map_overlay(results, view) if "explained" in request.args else None
        figure = MapFigure.of(
            results, view.colour, view.model, view.split, view.case, overlay, view.range, view.moment(results)
        )
        if kind == "csv":
            return _csv(figure.table())
        return Response(figure.svg(request.args.getlist("bounds", float)), mimetype="image/svg+xml")

    @server.get("/data/<name>/network.csv")
    def network_file(name: str) -> Response:
        results, view = requested(name)
        results = with_cells(results, view.site)
        return _csv(
            diagram_table(results, subject_at(results, view.row(results), view.changes), view.diagram == "weights")
        )

    @server.post("/data/<name>/chart.csv")
    def chart_file(name: str) -> Response:
        try:
            return _csv(chart_table(request.get_json(), requested(name)[0].sites.ids))
        except (LookupError, TypeError, ValueError, AttributeError):
            abort(400, "That is not one of the page's charts.")

    @server.get("/data/<name>/export.<any(csv,gpkg,html):kind>")
    def export_file(name: str, kind: str) -> Any:
        results, view = requested(name)
        models = exporting.models_for(results, [view.model] if view.model else [], beside_usual=True)
        if not results.has(*exporting.needs_for(results, models, kind)):
            raise GeoXAIError(UNFINISHED)
        if kind == "html":
            sites = [
                site
                for site in (view.site, view.versus)
                if site in results.sites.row_of_id or (site and not has_surface(results))
            ]
            content = report_html(
                results, sites, view if view.site in sites else replace(view, site="", whatif="")
            ).encode()
        else:
            with writing(f"{results.name}.{kind}"), tempfile.TemporaryDirectory() as folder:
                exporting.write_table(results, models, path := Path(folder) / f"sites.{kind}")
                content = path.read_bytes()
        return send_file(BytesIO(content), TYPES[kind], as_attachment=True, download_name=f"{results.name}.{kind}")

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
