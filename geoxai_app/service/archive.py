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

from geoxai_app.service.memory import is_worth_mapping, mapped_array

T = TypeVar("T")
CONTENTS = "contents.json"
MEMBER_HEADER, ALIGNMENT = 50, 16  # bytes; the first is that of a zip64 member, without its name


def write_archive(archive: ZipFile, result: Any) -> None:
    def encode(value: Any) -> Any:
        name = str(len(archive.filelist))
        if isinstance(value, np.ndarray):
            array = np.asarray(value, order="C")
            assert archive.fp
            # Zeros before its name bring the array to an offset at which it can be mapped.
            name = "0" * (-(archive.fp.tell() + MEMBER_HEADER + len(f"{name}.npy")) % ALIGNMENT) + f"{name}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
                return [name, array.dtype.str, array.shape, archive.fp.tell() - array.nbytes]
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
            return _array(archive, *value)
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


def _array(archive: ZipFile, name: str, dtype: str, shape: list[int], offset: int = 0) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not offset or not is_worth_mapping(size):
        # np.load would read the header with the ast module, which early Python 3.11 cannot use from two threads.
        npy = archive.read(name)
        return np.frombuffer(npy, dtype, offset=len(npy) - size).reshape(shape).copy()
    with archive.open(name) as member:
        while member.read(2**20):  # to its end, which checks its CRC
            pass
    assert archive.fp
    return mapped_array(archive.fp, dtype, shape, offset)


def _table(parquet: bytes) -> pd.DataFrame:
    """On this thread alone: Arrow's own abort the process if they still hold a Python file when it exits."""
    return ParquetFile(io.BytesIO(parquet), pre_buffer=False).read(use_threads=False).to_pandas(use_threads=False)
