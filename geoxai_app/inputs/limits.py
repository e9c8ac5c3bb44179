"""Refusing a file that is past a limit, before the work of reading it."""

import zipfile
from pathlib import Path

from geoxai_app.errors import GeoXAIError
from geoxai_app.settings import (
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_FILE_BYTES,
    MAX_RASTER_BYTES,
    MAX_ROWS,
    MAX_UNPACKED_BYTES,
    RASTER_SUFFIXES,
)


def is_raster(path: str | Path) -> bool:
    return Path(path).suffix.lower() in RASTER_SUFFIXES


def check_bytes(path: Path) -> None:
    limit = MAX_RASTER_BYTES if is_raster(path) else MAX_FILE_BYTES
    if path.stat().st_size > limit:
        raise GeoXAIError(f"{path.name} is larger than the limit of {limit // 10**6:,} MB.")


def check_unpacked(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise GeoXAIError(f"{path.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB.")


def check_shape(path: Path, rows: int, columns: int) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise GeoXAIError(f"{path.name} has more {what} than the limit of {limit:,}.")


def open_archive(path: Path) -> zipfile.ZipFile:
    """zipfile never reads past a member's stated size, so the stated sizes can be trusted."""
    archive = zipfile.ZipFile(path)
    check_unpacked(path, sum(member.file_size for member in archive.infolist()))
    return archive
