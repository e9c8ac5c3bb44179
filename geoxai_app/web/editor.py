"""Uploading, editing, downloading and deleting the user's own studies. A public dashboard has none of this."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from flask import Flask, abort, redirect, render_template, request, send_file, url_for
from markupsafe import Markup

from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.static_maps import preview_map
from geoxai_app.figures.wording import data_notices
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.cleanup import remove_loose_entries
from geoxai_app.service.jobs import Job, allow_jobs
from geoxai_app.settings import MAX_COLUMNS, MAX_FILE_BYTES
from geoxai_app.web.routes import STUDY_PREFIX

if TYPE_CHECKING:
    from geoxai_app.service.library import Library
    from geoxai_app.study.drafting import Draft

PREVIEW_ROWS = 6
DERIVING = ("mortality", "mobile", "buffers")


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
        from geoxai_app.web.choices import apply_form

        draft, problems = library().draft(name), list[str]()
        if derived := next((table for table in DERIVING if table in draft.study), None):
            return render_template("derived.html", title=draft.study.get("title"), name=name, derived=derived)
        if request.method == "POST":
            uploads = {}
            for role in ("boundaries", "predict_at"):
                with _noting(problems):
                    if (upload := request.files.get(role)) and upload.filename:
                        uploads[role] = library().add_file(name, upload.filename, upload.stream)
            with _noting(problems):
                apply_form(draft, request.form, uploads)
            library().keep(name, draft)
            if "run" in request.form and not problems:
                with _noting(problems):
                    library().finish(name, draft.complete())
                    return redirect(f"{request.script_root}{STUDY_PREFIX}{name}", 303)
        return _form(name, draft, problems, saved=library().study_file(name).exists())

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


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except (GeoXAIError, OSError) as error:
        problems.append(str(error))


def _form(name: str, draft: "Draft", problems: list[str], saved: bool) -> str:
    """As much of the form as the choices so far allow."""
    from geoxai_app.inputs.tables import sheets_of
    from geoxai_app.web.choices import FURTHER_METHODS, OPTIONAL_ANALYSES

    shown: dict[str, Any] = {"reasons": {}}
    with _noting(problems):
        shown["sheets"] = sheets_of(draft.files[draft.data["file"]])
        shown["profile"] = draft.profile
        shown["rows"] = zip(*(column.text[:PREVIEW_ROWS] for column in draft.profile.columns.values()), strict=True)
        draft.complete()
        shown["boundaries"], shown["reasons"] = draft.boundaries, draft.left_out()
        shown["other_sheets"] = sheets_of(draft.files[draft.data.get("predict_at") or draft.data["file"]])
    with _noting(problems):
        drawn, shown["where"], notices = draft.preview()
        shown["map"], shown["notices"] = Markup(preview_map(*drawn)), data_notices(notices, most=200)
    with _noting(problems):
        draft.check_target()
    study = draft.study
    return render_template(
        "editor.html",
        title=study.get("title"),
        name=name,
        saved=saved,
        study=study,
        data=draft.data,
        target=(study.get("targets") or [{}])[0],
        chosen={p["column"]: p for p in study.get("predictors", []) if isinstance(p, dict)},
        analyses=OPTIONAL_ANALYSES,
        methods=FURTHER_METHODS,
        problems=dict.fromkeys(problems),
        typed=request.form if problems and "remove" not in request.form and not any(request.files.values()) else {},
        **shown,
    )
