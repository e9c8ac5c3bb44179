"""Writing an export to a file, for the command line and Python."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.map_layers import layers_of
from geoxai_app.figures.methods_paragraph import methods_of
from geoxai_app.figures.paper.plates import Plate
from geoxai_app.service import exporting, geotiffs
from geoxai_app.service.cell_results import with_cells
from geoxai_app.service.runner import OnStepProgress, Runner
from geoxai_app.service.subject import class_named
from geoxai_app.steps.sites import SITES
from geoxai_app.web.saved_figures import Framing, saved_figure
from geoxai_app.web.templating import templated_app
from geoxai_app.web.view import DEFAULTS, View

TABLES, GEOTIFFS, PICTURES = ("csv", "gpkg"), ("tif", "tiff"), ("svg", "png")
VIEW_KEYS = [key for key in DEFAULTS if key not in ("study", "target", "editing")]


def _quietly(*_: Any) -> None:
    pass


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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which takes the place of `path` once it is finished."""
    with writing(path.name), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        yield Path(folder) / path.name
        (Path(folder) / path.name).replace(path)


def kind_of(path: Path, kinds: Sequence[str]) -> str:
    if (kind := path.suffix.lower()[1:]) not in kinds:
        raise GeoXAIError(f"{path.name} must end in .{', .'.join(kinds[:-1])} or .{kinds[-1]}.")
    if not path.parent.is_dir():
        raise GeoXAIError(f"The folder {path.parent} does not exist.")
    return kind


def view_of(results: Runner, keys: Mapping[str, Any], sites: Sequence[str] = (), models: Sequence[str] = ()) -> View:
    """The page would pass over a mistake in its address, but a file must show what was asked for."""
    if unknown := [key for key in keys if key not in VIEW_KEYS]:
        raise GeoXAIError(f"A view has no key “{unknown[0]}”. Choose from: {', '.join(VIEW_KEYS)}.")
    named = dict(zip(("site", "versus"), sites, strict=False)) | dict(zip(["model"], models, strict=False))
    texts = {key: json.dumps(value) if isinstance(value, dict) else str(value) for key, value in keys.items()}
    view = View.of(named | texts)
    results.run([SITES])
    for site in filter(None, (*sites, view.site, view.versus)):
        with_cells(results, site).row_of(site)
    if view.model:
        results.model(view.model)
    for key, offered in (("colour", layers_of(results)), ("predictor", results.sites.predictors.columns)):
        if key in keys and getattr(view, key) not in offered:
            raise GeoXAIError(f"There is no {key} “{getattr(view, key)}”. Choose from: {', '.join(offered)}.")
    if view.outcome:
        view = replace(view, outcome=results.task.classes[class_named(results, view.outcome)])
    if view.whatif and not view.changes:
        raise GeoXAIError('A what-if gives predictors\' values by column, as in {"elevation": 120}.')
    if any(getattr(view, key) and view.number(key) is None for key in ("bandwidth", "share")):
        raise GeoXAIError("The bandwidth and the share must be numbers.")
    return view


def figure(
    results: Runner,
    name: str,
    view: View,
    picked: Sequence[str] = (),
    columns: int | None = None,
    captioned: bool = True,
    on_progress: OnStepProgress = _quietly,
) -> Plate:
    """Computes what is missing."""
    rows = sorted({results.row_of(site) for site in picked})
    results.run(exporting.needs_for(results, [], "html"), on_progress)
    with templated_app(results.settings).app_context():
        return saved_figure(results, name, view, Framing(picked=rows, explained=bool(view.site)), columns, captioned)


def write_figure(plate: Plate, path: Path) -> None:
    content = plate.svg.encode() if kind_of(path, PICTURES) == "svg" else plate.png()
    with replacing(path) as unfinished:
        unfinished.write_bytes(content)


def methods_text(results: Runner, model: str | None, on_progress: OnStepProgress = _quietly) -> str:
    results.run(exporting.needs_for(results, [], "html"), on_progress)
    return str(methods_of(results, results.model(model)))


def export(
    results: Runner,
    path: Path,
    sites: Sequence[str] = (),
    models: Sequence[str] = (),
    on_progress: OnStepProgress = _quietly,
    keys: Mapping[str, Any] | None = None,
) -> str:
    """Computes what is missing, and returns what a user should know of the file.

    A file already at `path` is replaced only by a finished one.
    """
    kind, chosen = kind_of(path, (*TABLES, *GEOTIFFS, "html", "txt", *PICTURES)), exporting.models_for(results, models)
    if (sites or keys) and kind not in ("html", *PICTURES):
        raise GeoXAIError("Sites and views are chosen only for an .html file or a figure. Other files have every site.")
    if kind in GEOTIFFS and len(models) > 1:
        raise GeoXAIError("A GeoTIFF holds one model. Export a file for each.")
    if path.exists() and any(map(path.samefile, results.files.fetch().values())):
        raise GeoXAIError(f"{path.name} is one of the study's own data files. Choose another name.")
    results.run([SITES], on_progress)
    view = view_of(results, keys or {}, sites, models)
    if kind in PICTURES:
        write_figure(plate := figure(results, "site", view, on_progress=on_progress), path)
        return plate.caption
    if kind == "txt":
        text = methods_text(results, view.model, on_progress)
        with replacing(path) as unfinished:
            unfinished.write_text(text, encoding="utf-8")
        return ""
    if kind in GEOTIFFS:
        with replacing(path) as unfinished:
            geotiffs.write_geotiff(results, mapped := geotiffs.model_for(results, *models), unfinished, on_progress)
        return f"Its model is “{mapped.label}”."
    results.run(exporting.needs_for(results, chosen, kind), on_progress)
    explaining = partial(
        on_progress, replace(SITES, name="export", activity=f"Explaining each {results.study.site_noun}")
    )
    with replacing(path) as unfinished:
        if kind in TABLES:
            exporting.write_table(results, chosen, unfinished, on_progress=explaining)
            return ""
        from geoxai_app.web.offline.document import dashboard_html

        html, held = dashboard_html(results, view, sites, models, on_progress=explaining)
        unfinished.write_text(html, encoding="utf-8")
        return held
