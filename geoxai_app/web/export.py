"""Writing an export to a file, for the command line and Python."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from geoxai_app.errors import GeoXAIError
from geoxai_app.service import exporting
from geoxai_app.service.results import Progress, StudyResults


def export(
    results: StudyResults,
    path: Path,
    sites: Sequence[str] = (),
    models: Sequence[str] = (),
    progress: Progress = lambda *_: None,
) -> None:
    """Computes what is missing. A file already at `path` is replaced only by a finished one."""
    kind, chosen = path.suffix.lower()[1:], exporting.models_for(results, models)
    if kind not in ("csv", "gpkg", "html"):
        raise GeoXAIError(f"{path.name} must end in .csv, .gpkg or .html.")
    if sites and kind != "html":
        raise GeoXAIError("Sites are chosen only for an .html report. A table has all of them.")
    if not path.parent.is_dir():
        raise GeoXAIError(f"The folder {path.parent} does not exist.")
    if path.exists() and any(map(path.samefile, results.files.fetch().values())):
        raise GeoXAIError(f"{path.name} is one of the study's own data files. Choose another name.")
    results.run(["sites"], progress)
    for site in sites:
        results.row_of(site)
    results.run(exporting.needs_for(results, chosen, kind), progress)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        unfinished = Path(folder) / path.name
        if kind == "html":
            from geoxai_app.web.html_report import report_html
            from geoxai_app.web.templating import templated_app

            with templated_app(results.settings).app_context():
                unfinished.write_text(report_html(results, sites, models[0] if models else ""), encoding="utf-8")
        else:
            exporting.write_table(results, chosen, unfinished)
        unfinished.replace(path)
