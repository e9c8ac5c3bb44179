"""The bands of several GeoTIFFs, read as one table of cells whatever their grids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import Raster
from geoxai_app.inputs.limits import check_bytes
from geoxai_app.inputs.names import folded, says
from geoxai_app.inputs.numbers import MISSING_CODES, missing_codes
from geoxai_app.inputs.rasters.geotiffs import grid_of, opened, read_cells
from geoxai_app.inputs.rasters.grid import RasterGrid
from geoxai_app.inputs.sources import companions
from geoxai_app.settings import MAX_LEVELS, MAX_PREDICTORS

SAMPLED_CELLS = 40_000
INTEGER_ENDS = (-(2**15), -(2**31), 2**15 - 1, 2**16 - 1)
CLASS_WORDS = (
    r"class(es)?|categor\w+|type|zone|biome|land(cover|use)?|lulc|lc|lcz|clc|corine|nlcd|geology|lithology|soil"
)


@dataclass(frozen=True)
class Band:
    name: str
    path: Path
    number: int
    grid: RasterGrid
    in_strips: bool  # how the file is laid out
    unit: str
    scale: float
    offset: float
    missing: list[float]  # beside the file's own code
    classes: dict[str, str]
    looks_like_classes: bool
    sample: np.ndarray  # of its values
    notes: list[str]

    def predictor(self) -> dict[str, Any]:
        """Its entry in a study file."""
        entry = {"column": self.name, "unit": self.unit, "kind": "category" if self.looks_like_classes else ""}
        return {key: value for key, value in entry.items() if value}

    def decoded(self, stored: np.ndarray) -> np.ndarray:
        # The ends of a float's range stand for no data too.
        is_missing = (np.abs(stored) > 1e30) | np.isin(stored, self.missing)
        return np.where(is_missing, np.nan, stored) * self.scale + self.offset

    def levels(self, values: np.ndarray) -> pd.Series:
        """Class codes as text, or as the names that the study gives them."""
        positions, codes = pd.factorize(values)
        written = (f"{code:.10g}" for code in codes)
        return pd.Series(np.array([*(self.classes.get(code, code) for code in written), None])[positions], dtype=str)


def bands_of(path: Path, entry: Raster) -> list[Band]:
    if not path.is_file():
        raise GeoXAIError(f"The raster {path} was not found.")
    check_bytes(path)
    stats = [part.stat() for part in (path, *companions(path))]
    return _bands_of(path, entry.model_dump_json(), *((stat.st_mtime_ns, stat.st_size) for stat in stats))


@lru_cache(maxsize=MAX_PREDICTORS)
def _bands_of(path: Path, keys: str, *_unchanged: Any) -> list[Band]:
    entry = Raster.model_validate_json(keys)
    with opened(path) as raster:
        numbers = [k for k, colour in enumerate(raster.colorinterp, 1) if colour.name != "alpha"]
        if len(numbers) > MAX_PREDICTORS:
            raise GeoXAIError(f"{path.name} has more bands than the limit of {MAX_PREDICTORS}.")
        if entry.names and len(entry.names) != len(numbers):
            raise GeoXAIError(f"{path.name} has {len(numbers)} bands, but its names are {len(entry.names)}.")
        names, grid = entry.names or _names(path, [raster.descriptions[k - 1] for k in numbers]), grid_of(raster)
        stored = read_cells(raster, numbers, _sampled_cells(grid, raster.block_shapes[0]))
        return [_band(path, raster, grid, entry, *band) for band in zip(names, numbers, stored.T, strict=True)]


def _sampled_cells(grid: RasterGrid, block: tuple[int, int]) -> np.ndarray:
    """From few enough of the file's blocks that a raster of any size is opened at once."""
    if grid.size <= 100 * SAMPLED_CELLS:
        return grid.lattice(SAMPLED_CELLS)
    blocks = max(100 * SAMPLED_CELLS // (block[0] * block[1]), 16)
    rng = np.random.default_rng(0)
    tops, lefts = rng.integers(grid.height, size=(blocks, 1)), rng.integers(grid.width, size=(blocks, 1))
    rows, columns = (
        np.minimum(start // side * side + rng.integers(side, size=(blocks, SAMPLED_CELLS // blocks + 1)), end - 1)
        for start, side, end in ((tops, block[0], grid.height), (lefts, block[1], grid.width))
    )
    return (rows * grid.width + columns).ravel()


def _names(path: Path, descriptions: list[str | None]) -> list[str]:
    given = [" ".join((text or "").split()) for text in descriptions]
    given = ["" if folded(text).replace(" ", "") in ("band1", "b1", "layer", "lyr.1") else text for text in given]
    if len(given) == 1:
        return [given[0] or path.stem]
    return [text if text and given.count(text) == 1 else f"{path.stem}_{k}" for k, text in enumerate(given, 1)]


def _band(path: Path, raster: Any, grid: RasterGrid, entry: Raster, name: str, number: int, stored: np.ndarray) -> Band:
    dtype, at = np.dtype(raster.dtypes[number - 1]), number - 1

    def as_stored(codes: Iterable[float]) -> list[float]:
        return np.array(list(codes), dtype if dtype.kind == "f" else float).tolist()

    missing = as_stored(entry.missing or ())
    values, notes = stored[(np.abs(stored) <= 1e30) & ~np.isin(stored, missing)], []
    if raster.nodatavals[at] is None and entry.missing != ():  # a file that declares its code is believed
        customary = as_stored(_customary_codes(values[~np.isin(values, as_stored([*MISSING_CODES, *INTEGER_ENDS]))]))
        notes = [
            f"{code:g} in {path.name} is read as no value. If it is a real value, give the raster missing = []."
            for code in customary
            if code in values
        ]
        missing, values = missing + customary, values[~np.isin(values, customary)]
    scale, offset = raster.scales[at], raster.offsets[at]
    could_be_classes = (scale, offset) == (1, 0) and (values % 1 == 0).all() and len(np.unique(values)) <= MAX_LEVELS
    is_marked = raster.colorinterp[at].name == "palette" or says(name, CLASS_WORDS) or entry.classes
    return Band(
        name=name,
        path=path,
        number=number,
        grid=grid,
        in_strips=raster.block_shapes[at][1] >= raster.width,
        unit=raster.units[at] or "",
        scale=scale,
        offset=offset,
        missing=missing,
        classes=entry.classes,
        looks_like_classes=bool(could_be_classes and is_marked),
        sample=values * scale + offset,
        notes=notes,
    )


def _customary_codes(values: np.ndarray) -> list[float]:
    """The codes for no data that lie far from these values. 999 may be a rare high value, so it is never one."""
    ends = [values.min(), values.max()] if len(values) else []
    far = missing_codes(pd.Series([*(code for code in MISSING_CODES if code < 0), *ends], dtype=float))
    return [*far, *(end for end in INTEGER_ENDS if not ends or abs(end) > 2 * np.abs(ends).max())]


@dataclass(frozen=True)
class Stack:
    bands: dict[str, Band]

    @classmethod
    def of(cls, entries: Iterable[Raster], files: dict[str, Path]) -> "Stack":
        bands: dict[str, Band] = {}
        for band in (band for entry in entries for band in bands_of(files[entry.file], entry)):
            if (other := bands.setdefault(folded(band.name), band)) is not band:
                raise GeoXAIError(
                    f"{other.path.name} and {band.path.name} both have a band called “{band.name}”. "
                    "Leave one out, or give it other names under [[rasters]]."
                )
        return cls({band.name: band for band in bands.values()})

    def only(self, columns: Sequence[str]) -> "Stack":
        """The bands that these columns name, whatever their letter case, under the columns' own names."""
        bands = {folded(name): band for name, band in self.bands.items()}
        return Stack({column: bands[folded(column)] for column in columns if folded(column) in bands})

    @cached_property
    def finest(self) -> Band:
        """Its grid is the stack's. Of grids within 1% of each other, the first wins."""
        bands = list({band.path: band for band in self.bands.values()}.values())
        sides = np.array([band.grid.cell_metres for band in bands])
        return bands[int(np.argmax(sides <= 1.01 * np.fmin.reduce(sides)))]

    def values_at(self, coordinates: np.ndarray) -> pd.DataFrame:
        """Each band's value in the cell that holds each longitude and latitude."""
        columns, cells = dict[str, np.ndarray](), dict[str, np.ndarray]()
        for path, named in groupby(
            sorted(self.bands.items(), key=lambda item: item[1].path), lambda item: item[1].path
        ):
            bands = dict(named)
            grid = next(iter(bands.values())).grid
            if repr(grid) not in cells:
                cells[repr(grid)] = grid.cells_at(coordinates)
            with opened(path) as raster:
                stored = read_cells(raster, [band.number for band in bands.values()], cells[repr(grid)])
            columns |= {name: band.decoded(stored[:, k]) for k, (name, band) in enumerate(bands.items())}
        return pd.DataFrame({name: columns[name] for name in self.bands})
