"""A surface's values wherever the map looks: from its GeoTIFF once there is one, and until then from the model."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from geoxai_app.analyses.surface import SURFACE, CellModel
from geoxai_app.inputs.rasters.geotiffs import grid_of, opened, read_cells
from geoxai_app.models.base import Model
from geoxai_app.models.data import Places
from geoxai_app.service.results import StudyResults
from geoxai_app.service.runner import file_of
from geoxai_app.steps import Arrays
from geoxai_app.steps.sites import CELLS, cells_of

FIRST_CELLS = 64
TRUST_BANDS = {"prediction", "low", "high", "applicable", "dissimilarity"}


def has_surface(results: StudyResults) -> bool:
    return results.has(CELLS) and results[CELLS].grid is not None


def surface_file(results: StudyResults, model: Model) -> Path:
    return file_of(results, SURFACE(model), ".tif")


def is_complete(results: StudyResults, model: Model) -> bool:
    return surface_file(results, model).exists()


def predictor_at(results: StudyResults, column: str, coordinates: np.ndarray, seconds: float) -> np.ndarray:
    """For an image of coordinates, rows × columns × 2. NaN where the surface has no cell."""
    cells = cells_of(results)

    def predictor(values: pd.DataFrame, centres: np.ndarray) -> Arrays:
        return {column: cells.predictors(values, centres)[column].to_numpy()}

    return _evaluated(results, predictor, [column], coordinates, seconds)[column]


def bands_at(results: StudyResults, model: Model, bands: list[str], coordinates: np.ndarray, seconds: float) -> Arrays:
    """As `predictor_at`. Without a GeoTIFF, the image is as sharp as about `seconds` allow."""
    cell_model, cells = CellModel.of(results, model), cells_of(results)
    if is_complete(results, model) and set(bands) <= set(cell_model.bands):
        numbers = [cell_model.bands.index(band) + 1 for band in bands]
        return dict(zip(bands, _stored(surface_file(results, model), numbers, coordinates), strict=True))

    def answer(places: Places) -> Arrays:
        if set(bands) & {"low", "high"}:
            return cell_model.trust(places)
        if not set(bands) <= {*TRUST_BANDS, *cell_model.class_bands}:
            return cell_model.explanation(places)
        predicted = cell_model.prediction(places) if set(bands) - {"applicable", "dissimilarity"} else {}
        return predicted if set(bands) <= set(predicted) else predicted | cell_model.applicability(places)

    def evaluate(values: pd.DataFrame, centres: np.ndarray) -> Arrays:
        return answer(cell_model.places(cells.predictors(values, centres), centres))

    return _evaluated(results, evaluate, bands, coordinates, seconds)


def _stored(path: Path, bands: list[int], coordinates: np.ndarray) -> np.ndarray:
    """From the smallest overview that still has a cell for each pixel."""
    points = coordinates.reshape(-1, 2)
    with opened(path) as raster:
        cells = grid_of(raster).cells_at(points)
        pairs = np.stack([cells[:-1], cells[1:]])[:, (cells[:-1] >= 0) & (cells[1:] >= 0)]
        rows, columns = np.abs(np.diff(np.divmod(pairs, raster.width), axis=1))[:, 0]
        stride = np.median(np.maximum(rows, columns)) if len(rows) else 1
        level = sum(factor <= stride for factor in raster.overviews(1))
    with opened(path, **({"overview_level": level - 1} if level else {})) as raster:
        values = read_cells(raster, bands, grid_of(raster).cells_at(points) if level else cells)
    return values.T.reshape(-1, *coordinates.shape[:2])


def _evaluated(
    results: StudyResults,
    evaluate: Callable[[pd.DataFrame, np.ndarray], Arrays],
    bands: list[str],
    coordinates: np.ndarray,
    seconds: float,
) -> Arrays:
    """Each square of pixels takes the answer for one of its cells. The squares shrink while there is time."""
    cells, shape = cells_of(results), coordinates.shape[:2]
    numbers = cells.grid.cells_at(coordinates.reshape(-1, 2))
    pixels = np.flatnonzero(numbers >= 0)
    distinct, position = np.unique(numbers[pixels], return_inverse=True)
    values, centres = cells.read(distinct)
    cell_of_pixel = values.index.get_indexer(position)
    pixels, cell_of_pixel = pixels[cell_of_pixel >= 0], cell_of_pixel[cell_of_pixel >= 0]
    if not len(pixels):
        return {band: np.full(shape, np.nan) for band in bands}

    (rows, columns), most, deadline = np.divmod(pixels, shape[1]), FIRST_CELLS, time.monotonic() + seconds
    while True:
        started, side = time.monotonic(), 1 if len(values) <= most else int(np.ceil(np.sqrt(len(pixels) / most)))
        _, first, square = np.unique(rows // side * shape[1] + columns // side, return_index=True, return_inverse=True)
        chosen, choice = np.unique(cell_of_pixel[first], return_inverse=True)
        answers, now = evaluate(values.iloc[chosen], centres[chosen]), time.monotonic()
        affordable = len(chosen) * (deadline - now) / max(now - started, 1e-6)
        if side == 1 or affordable < 2 * most:
            break
        most = int(affordable)
    images = {band: np.full(shape, np.nan, np.promote_types(answers[band].dtype, float)) for band in bands}
    for band, image in images.items():
        image.flat[pixels] = answers[band][choice[square]]
    return images
