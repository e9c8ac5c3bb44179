"""Writing an export to a file, for the command line and Python."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from geoxai_app.errors import GeoXAIError
from geoxai_app.service import exporting, geotiffs
from geoxai_app.service.runner import OnStepProgress, Runner
from geoxai_app.steps.sites import SITES


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Gives one message for a failed write of any kind of export."""
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        yield
    except (OSError, DataLayerError, DataSourceError) as error:
        # GDAL's own words are the SQL that failed.
        cause = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
        raise GeoXAIError(
            f"{name} could not be written{cause}, and nothing was replaced. Check that the disk has room, that you may "
            "write to the folder, and that no other program has the file open."
        ) from error


def export(
    results: Runner,
    path: Path,
    sites: Sequence[str] = (),
    models: Sequence[str] = (),
    on_progress: OnStepProgress = lambda *_: None,
) -> None:
    """Computes what is missing. A file already at `path` is replaced only by a finished one."""
    kind, chosen = path.suffix.lower()[1:], exporting.models_for(results, models)
    is_geotiff = kind in ("tif", "tiff")
    if kind not in ("csv", "gpkg", "html") and not is_geotiff:
        raise GeoXAIError(f"{path.name} must end in .csv, .gpkg, .html or .tif.")
    if is_geotiff and len(models) > 1:
        raise GeoXAIError("A GeoTIFF holds one model. Export a file for each.")
    if sites and kind != "html":
        raise GeoXAIError("Sites are chosen only for an .html report. Other files have all of them.")
    if not path.parent.is_dir():
        raise GeoXAIError(f"The folder {path.parent} does not exist.")
    if path.exists() and any(map(path.samefile, results.files.fetch().values())):
        raise GeoXAIError(f"{path.name} is one of the study's own data files. Choose another name.")
    results.run([SITES], on_progress)
    for site in sites:
        results.row_of(site)
    if not is_geotiff:
        results.run(exporting.needs_for(results, chosen, kind), on_progress)
    with writing(path.name), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        unfinished = Path(folder) / path.name
        if is_geotiff:
            geotiffs.write_geotiff(results, geotiffs.model_for(results, *models), unfinished, on_progress)
        elif kind == "html":
            from geoxai_app.web.html_report import report_html
            from geoxai_app.web.templating import templated_app
            from geoxai_app.web.view import View

            with templated_app(results.settings).app_context():
                unfinished.write_text(
                    report_html(results, sites, View(model=models[0] if models else "")), encoding="utf-8"
                )
        else:
            exporting.write_table(results, chosen, unfinished)
        unfinished.replace(path)
