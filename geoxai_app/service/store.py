"""Results on disk. An entry is one zip of Parquet, .npy and JSON, so one rename publishes it whole."""

import hashlib
import io
import math
import os
import shutil
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
from filelock import FileLock
from pyarrow.parquet import ParquetFile

from geoxai_app.analyses.base import Result


def results_folder(home: Path, study_file: Path) -> Path:
    """Each study file has its own, so that deleting a study takes all of its results and none of another's."""
    return home / "results" / hashlib.sha256(os.fsencode(study_file.resolve())).hexdigest()[:16]


def _array(npy: bytes, dtype: str, shape: list[int]) -> np.ndarray:
    """Skips the header. np.load reads it with the ast module, which early Python 3.11 cannot use from two threads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(npy, dtype, offset=len(npy) - size).reshape(shape).copy()


def _table(stream: io.BytesIO) -> pd.DataFrame:
    """On this thread alone: Arrow's own abort the process if they still hold a Python file when it exits."""
    return ParquetFile(stream, pre_buffer=False).read(use_threads=False).to_pandas(use_threads=False)


@dataclass(frozen=True)
class Store:
    folder: Path

    def has(self, key: str) -> bool:
        """Whether an entry is there, without checking it."""
        return self._path(key).is_file()

    def read(self, key: str) -> Result | None:
        """The entry, or None if it is absent or damaged. Reading a zip checks each member's CRC."""
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                members = {Path(name): archive.read(name) for name in archive.namelist()}
            contents = orjson.loads(members[Path("contents.json")])
            if contents["key"] != key:
                return None
            with suppress(OSError):  # for pruning, which goes by last use
                os.utime(self._path(key))
            tables = {name: io.BytesIO(members[Path(f"{name}.parquet")]) for name in contents["tables"]}
            return Result(
                {name: _array(members[Path(f"{name}.npy")], *form) for name, form in contents["arrays"].items()},
                {name: _table(stream) for name, stream in tables.items()},
                contents["facts"],
            )
        except Exception:  # damage can surface as any error of any of the four formats
            return None

    def read_or_compute(self, key: str, compute: Callable[[], Result]) -> Result:
        """Of several processes that ask at once, one computes and the others wait for it."""
        path = self._path(key)
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not (result := self.read(key)):
                self.write(key, compute())
                # Read back, so that a fresh result and a stored one are the same thing.
                if not (result := self.read(key)):
                    raise OSError(f"{path} could not be read back after writing")
            return result

    def remove(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)
        self.parts_of(key).clear()

    def parts_of(self, key: str) -> "Store":
        """Where the finished runs of an unfinished entry wait."""
        return Store(self.folder / f"{key}.parts")

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def write(self, key: str, result: Result) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        unfinished = self._path(key).with_suffix(".part")
        arrays = {name: np.asarray(array, order="C") for name, array in result.arrays.items()}
        forms = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
        contents = {"key": key, "arrays": forms, "tables": list(result.tables), "facts": result.facts}
        with zipfile.ZipFile(unfinished, "w") as archive:
            archive.writestr("contents.json", orjson.dumps(contents, option=orjson.OPT_SERIALIZE_NUMPY))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            for name, table in result.tables.items():
                archive.writestr(f"{name}.parquet", table.to_parquet())
        unfinished.replace(self._path(key))

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.zip"
