"""A study's map as a GeoTIFF: of its rasters' cells, or of its grid of places."""

import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from geoxai_app.analyses import surface
from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.contributions import REMAINING_SHAP
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.analyses.surface import SURFACE, CellModel
from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.rasters.grid import RasterGrid
from geoxai_app.models.base import Model
from geoxai_app.service.exporting import every_shap
from geoxai_app.service.results import StudyResults
from geoxai_app.service.runner import OnStepProgress, Runner
from geoxai_app.service.surfaces import has_surface, surface_file
from geoxai_app.service.trust import interval_bounds
from geoxai_app.steps import Result, Step
from geoxai_app.steps.sites import CELLS, SITES

FORGOTTEN_SECONDS = 90  # a browser wakes a hidden page once a minute


def model_for(results: StudyResults, name: str = "") -> Model:
    """By default the study's first, which does not depend on what has been computed so far."""
    name = name or (results.own is None and results.study.first_model) or ""
    return results.model(name) if name else results.models_with()[0]


def needs_for(results: StudyResults, model: Model) -> list[Step[Result]]:
    """The sites must have been read."""
    if has_surface(results):
        return list(SURFACE(model).needs(results))
    if results[SITES].cells:
        return [*surface.needs(model, results), REMAINING_SHAP(model)]
    if results.offers(CELLS):
        raise GeoXAIError(results[CELLS].notes[0])
    raise GeoXAIError(
        "A GeoTIFF needs cells to predict at: rasters, a [grid], or a second file that is a regular grid."
    )


def write_geotiff(results: Runner, model: Model, path: Path, on_progress: OnStepProgress = lambda *_: None) -> None:
    results.run(needs_for(results, model), on_progress)
    if has_surface(results):
        shutil.copyfile(results.run_for_file(SURFACE(model), ".tif", on_progress), path)
    else:
        _write_grid(results, model, path)


def _write_grid(results: StudyResults, model: Model, path: Path) -> None:
    cell_model, cells = CellModel.of(results, model), results[SITES].cells
    assert cells
    bands = cell_model.prediction_bands(results[PREDICTIONS(model)].predicted)
    bands |= cell_model.explanation_bands(every_shap(results, model))
    if results.has(APPLICABILITY(model)):
        bands["applicable"] = ~results[APPLICABILITY(model)].outside
    if results.has(INTERVALS(model)):
        bands["low"], bands["high"] = interval_bounds(results, model)
    grid, rows = RasterGrid(**cells["grid"]), slice(-cells["count"], None)
    values, (row, column) = (
        cell_model.stacked(bands)[:, rows],
        np.divmod(grid.cells_at(results.sites.coordinates[rows]), grid.width),
    )

    def window(rows: slice, columns: slice) -> np.ndarray:
        image = np.full((len(values), rows.stop - rows.start, columns.stop - columns.start), np.nan, np.float32)
        inside = (row >= rows.start) & (row < rows.stop) & (column >= columns.start) & (column < columns.stop)
        image[:, row[inside] - rows.start, column[inside] - columns.start] = values[:, inside]
        return image

    cell_model.write(path, grid, ((part, window(*part)) for part in grid.windows(32_768, in_strips=True)))


@dataclass
class Mapping:
    """A surface that a page waits for. It stops when no page has asked for a while, and keeps its finished windows."""

    done: float = 0.0
    error: str = ""
    last_asked: float = field(default_factory=time.monotonic)


_MAPPINGS: dict[Path, Mapping] = {}


def map_in_background(results: StudyResults, model: Model) -> float:
    """Starts on the model's surface, or keeps that going. Returns how much of it is done."""
    path, fresh = surface_file(results, model), Mapping()

    def on_progress(_: Step[Result], done: float) -> None:
        fresh.done = done
        if time.monotonic() - fresh.last_asked > FORGOTTEN_SECONDS or not results.path.exists():
            raise TimeoutError

    def work() -> None:
        try:
            Runner.of(results).run_for_file(SURFACE(model), ".tif", on_progress)
        except TimeoutError:
            pass
        except (GeoXAIError, OSError) as error:
            fresh.error = str(error)
        except Exception:
            fresh.error = "The map could not be computed. The server's log has the details."
            raise
        if not fresh.error:
            del _MAPPINGS[path]

    if (mapping := _MAPPINGS.setdefault(path, fresh)) is fresh:
        threading.Thread(target=work, daemon=True).start()
    mapping.last_asked = time.monotonic()
    if mapping.error:
        raise GeoXAIError(_MAPPINGS.pop(path).error)
    return mapping.done
