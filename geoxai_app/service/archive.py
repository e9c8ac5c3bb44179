"""A dataclass as JSON, .npy and Parquet in a zip. Its annotations, never the file, say what is built from it."""

import io
import math
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin
from zipfile import ZipFile

import numpy as np
import orjson
import pandas as pd
from pyarrow.parquet import ParquetFile

T = TypeVar("T")
CONTENTS = "contents.json"


def write_archive(archive: ZipFile, result: Any) -> None:
    def encode(value: Any) -> Any:
        name = str(len(archive.filelist))
        if isinstance(value, np.ndarray):
            array = np.asarray(value, order="C")
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
            return [f"{name}.npy", array.dtype.str, array.shape]
        if isinstance(value, pd.DataFrame):
            archive.writestr(f"{name}.parquet", value.to_parquet())
            return f"{name}.parquet"
        if isinstance(value, np.generic):
            return value.item()
        return {field.name: getattr(value, field.name) for field in fields(value)}

    archive.writestr(CONTENTS, orjson.dumps(result, encode, orjson.OPT_PASSTHROUGH_DATACLASS))


def read_archive(archive: ZipFile, kind: type[T]) -> T:
    def decode(value: Any, kind: Any) -> Any:
        origin, arguments = get_origin(kind), get_args(kind)
        if value is None:  # JSON has no NaN
            return math.nan if kind is float else None
        if kind is np.ndarray:
            return _array(archive.read(value[0]), *value[1:])
        if kind is pd.DataFrame:
            return _table(archive.read(value))
        if isinstance(kind, type) and is_dataclass(kind):
            return kind(**{field.name: decode(value[field.name], field.type) for field in fields(kind)})
        if origin is UnionType:
            return decode(value, arguments[0])
        if origin is dict:
            return {name: decode(item, arguments[1]) for name, item in value.items()}
        if origin is list and arguments[0] is not Any:
            return [decode(item, arguments[0]) for item in value]
        return value

    return decode(orjson.loads(archive.read(CONTENTS)), kind)


def _array(npy: bytes, dtype: str, shape: list[int]) -> np.ndarray:
    """Skips the header. np.load reads it with the ast module, which early Python 3.11 cannot use from two threads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(npy, dtype, offset=len(npy) - size).reshape(shape).copy()


def _table(parquet: bytes) -> pd.DataFrame:
    """On this thread alone: Arrow's own abort the process if they still hold a Python file when it exits."""
    return ParquetFile(io.BytesIO(parquet), pre_buffer=False).read(use_threads=False).to_pandas(use_threads=False)
