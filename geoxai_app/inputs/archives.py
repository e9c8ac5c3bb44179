"""Compressed files and zips, unpacked no further than the limit."""

import bz2
import gzip
import lzma
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.limits import check_unpacked, open_archive
from geoxai_app.settings import COMPRESSED_SUFFIXES, SHAPEFILE_PARTS, SUFFIXES

OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
INNER_SUFFIXES = [suffix for suffix in SUFFIXES if suffix not in (".zip", *COMPRESSED_SUFFIXES)]


def decompress(path: Path, into: IO[bytes]) -> None:
    """A file that is not compressed is copied."""
    with path.open("rb") as stream:
        start = stream.read(8)
    opener = next((opener for signature, opener in OPENERS.items() if start.startswith(signature)), open)
    with opener(path, "rb") as stream:
        while block := stream.read(2**20):
            into.write(block)
            check_unpacked(path, into.tell())


def zipped_files(path: Path) -> list[str]:
    """Shapefiles, without their suffix, and then the other tables from the largest down."""
    with open_archive(path) as archive:
        sizes = {
            member.filename: member.file_size
            for member in archive.infolist()
            if PurePosixPath(member.filename).suffix.lower() in INNER_SUFFIXES and "__MACOSX" not in member.filename
        }
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise GeoXAIError(f"{path.name} needs a password. Unpack it, and use the file inside.")
    if not sizes:
        raise GeoXAIError(f"{path.name} holds no shapefile (.shp), table or layer.")
    shapefiles = [name[:-4] for name in sizes if name.lower().endswith(".shp")]
    return shapefiles + sorted((name for name in sizes if not name.lower().endswith(".shp")), key=lambda n: -sizes[n])


@contextmanager
def unpacked(path: Path, member: str | None) -> Iterator[Path]:
    """A temporary copy of what a compressed file holds, or of one of `zipped_files`."""
    with tempfile.TemporaryDirectory() as folder:
        if member is None:
            inner = Path(folder) / (
                path.stem if Path(path.stem).suffix.lower() in INNER_SUFFIXES else f"{path.stem}.csv"
            )
            with inner.open("wb") as stream:
                decompress(path, stream)
            yield inner
        else:
            yield _extract(path, member, Path(folder))


def _extract(path: Path, member: str, folder: Path) -> Path:
    name = "".join(letter if letter.isalnum() or letter in " -.()" else "_" for letter in PurePosixPath(member).name)
    with open_archive(path) as archive:
        parts = {part[-4:].lower(): part for part in archive.namelist() if part[:-4] == member}
        if ".shp" not in parts:
            files = {name: member}
        elif absent := [suffix for suffix in SHAPEFILE_PARTS[:3] if suffix not in parts]:
            raise GeoXAIError(f"{path.name} lacks the shapefile's {absent[0]} file. Zip all of its files together.")
        else:
            files = {name + suffix: parts[suffix] for suffix in SHAPEFILE_PARTS if suffix in parts}
        for plain_name, packed_name in files.items():
            with archive.open(packed_name) as packed, (folder / plain_name).open("wb") as stream:
                shutil.copyfileobj(packed, stream)
    return folder / next(iter(files))
