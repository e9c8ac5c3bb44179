"""Uploading, editing, downloading and deleting the user's own studies. A public dashboard has none of this."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from flask import Flask, abort, redirect, render_template, request, send_file, url_for

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.cleanup import remove_loose_entries
from geoxai_app.service.jobs import Job, allow_jobs
from geoxai_app.settings import MAX_COLUMNS, MAX_FILE_BYTES
from geoxai_app.web.routes import STUDY_PREFIX

if TYPE_CHECKING:
    from geoxai_app.service.library import Library


def add_editor(server: Flask, catalogue: Catalogue) -> None:
    server.config |= {"MAX_CONTENT_LENGTH": MAX_FILE_BYTES + 10**6, "MAX_FORM_PARTS": 5 * MAX_COLUMNS}
    remove_loose_entries(catalogue.settings.home)

    def library() -> "Library":
        from geoxai_app.service.library import Library  # with geopandas, which a server that only reads never needs

        return Library(catalogue.settings.home)

    @server.errorhandler(413)
    def too_large(_: Exception) -> tuple[str, int]:
        message = f"The file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB."
        return render_template("error.html", title="This file cannot be used", message=message), 413

    @server.post("/new")
    def new() -> Any:
        upload = request.files.get("file")
        try:
            if not upload or not upload.filename:
                raise GeoXAIError("No file was chosen.")
            name = library().create(upload.filename, upload.stream, set(catalogue.paths))
        except (GeoXAIError, OSError) as error:
            return render_template("error.html", title="This file cannot be used", message=str(error))
        return redirect(url_for("edit", name=name), 303)

    @server.route("/edit/<name>", methods=["GET", "POST"])
    def edit(name: str) -> Any:
        from geoxai_app.web.editor_form import EditorForm

        with library().editing(name):
            try:
                form = EditorForm(library(), name)
            except GeoXAIError as error:
                return render_template("derived.html", title=name, name=name, reason=str(error))
            if request.method == "POST" and form.receive():
                return redirect(f"{request.script_root}{STUDY_PREFIX}{name}", 303)
        return form.page(), {"Cache-Control": "no-store"}  # Back must not show choices that have since changed

    @server.get("/edit/<name>/study.toml")
    def download(name: str) -> Any:
        path = library().study_file(name)
        return send_file(path, "application/toml", as_attachment=True) if path.exists() else abort(404)

    @server.post("/edit/<name>/delete")
    def delete(name: str) -> Any:
        library().delete(name)
        return redirect(url_for("home"), 303)

    @server.post("/data/<name>/cancel")
    def cancel(name: str) -> tuple[str, int]:
        Job(catalogue.open(name, request.args.get("target") or None)).cancel()
        return "", 204

    @server.post("/data/<name>/resume")
    def resume(name: str) -> Any:
        allow_jobs(catalogue.settings.home, catalogue.open(name).path)
        view = urlsplit(request.referrer or "").query
        return redirect(f"{request.script_root}{STUDY_PREFIX}{quote(name)}?{view}".removesuffix("?"), 303)
