"""Where a study's files are: beside it, in a package, in GEOXAI_DATA, downloaded, or generated."""

import hashlib
import uuid
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path, PurePath, PureWindowsPath

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, model_validator

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.limits import check_bytes
from geoxai_app.inputs.recipes import RECIPES, recipe_file, synthetic_recipe
from geoxai_app.settings import SHAPEFILE_PARTS, Settings

RETRIES = 2
TIMEOUT_SECONDS = 20


class Source(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    file: str = Field(min_length=1)
    url: str | None = Field(None, pattern=r"^https?://")
    sha256: str | None = Field(None, pattern=r"^[0-9a-fA-F]{64}$")
    package: str | None = Field(None, pattern=r"^\w+$")
    recipe: str | None = None
    publisher: str = ""
    licence: str = ""
    map_credit: str = ""

    @property
    def name(self) -> str:
        """Without its folders, which are not for readers of a shared page or report."""
        return PureWindowsPath(self.file).name

    @model_validator(mode="after")
    def _downloads_are_checked(self) -> "Source":
        if self.url and not self.sha256:
            raise ValueError("a source with a url needs its sha256")
        if self.recipe and self.recipe not in RECIPES:
            raise ValueError(f"recipe must be one of: {', '.join(RECIPES)}")
        if (self.url or self.recipe) and PurePath(self.file).name != self.file:
            raise ValueError("a downloaded or generated file is named without folders")
        return self


@dataclass(frozen=True)
class SourceFiles:
    sources: tuple[Source, ...]
    study_path: Path
    settings: Settings

    def fingerprints(self) -> tuple[str, ...]:
        """Each file's SHA-256, known before any download."""
        return tuple(
            _fingerprint(path) if (path := self._local(source)) else str(source.sha256).lower()
            for source in self.sources
        )

    def to_download(self) -> list[Source]:
        return [s for s in self.sources if not self._local(s) and not self.download_path(s).exists()]

    def fetch(self) -> dict[str, Path]:
        return {source.file: self._fetched(source) for source in self.sources}

    def download_path(self, source: Source) -> Path:
        return self.settings.home / "downloads" / self.study_path.stem / source.file

    def _fetched(self, source: Source) -> Path:
        return self._generated(source) if source.recipe else self._local(source) or self._download(source)

    def _generated(self, source: Source) -> Path:
        path = self.settings.home / "generated" / _fingerprint(recipe_file(str(source.recipe)))[:16] / source.file
        if not path.exists():
            recipe = synthetic_recipe(source.recipe)
            if recipe is None or path.stem not in recipe.EFFECTS:
                raise GeoXAIError(f"The recipe “{source.recipe}” does not make {source.file}.")
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_name(f"{uuid.uuid4().hex}.part")
            recipe.write(source.file, unfinished)
            unfinished.replace(path)
        return path

    def _local(self, source: Source) -> Path | None:
        """The file to use as it is, the recipe that makes it, or None for a checked download."""
        if source.recipe:
            return recipe_file(source.recipe)
        if source.url:
            mirrored = self.settings.data / self.study_path.stem / source.file if self.settings.data else None
            return mirrored if mirrored and mirrored.is_file() else None
        folder = self.study_path.parent
        if source.package:
            spec = find_spec(source.package)
            if spec is None or spec.origin is None:
                raise GeoXAIError(f"{source.file} comes with the package {source.package}, which is not installed.")
            folder = Path(spec.origin).parent
        path = folder / source.file
        if not path.is_file():
            raise GeoXAIError(f"The data file {source.file} was not found. It was looked for at {path}.")
        check_bytes(path)
        return path

    def _download(self, source: Source) -> Path:
        import pooch

        target = self.download_path(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        pooch.get_logger().setLevel("ERROR")
        registry, urls = {source.file: f"sha256:{source.sha256}"}, {source.file: source.url}
        remote = pooch.Pooch(target.parent, "", registry, urls, retry_if_failed=RETRIES)
        try:
            with FileLock(f"{target}.lock"):
                remote.fetch(source.file, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS))
        except ValueError as error:
            cause = "the file that arrived is not the expected one (its SHA-256 differs)"
            raise self._failure(source, cause) from error
        except OSError as error:
            response = getattr(error, "response", None)
            cause = "the connection failed" if response is None else f"the server answered {response.status_code}"
            raise self._failure(source, cause) from error
        return target

    def _failure(self, source: Source, cause: str) -> GeoXAIError:
        return GeoXAIError(
            f"Could not download {source.file}: {cause}. Try again, or fetch it from {source.url} "
            f"and save it as {self.download_path(source)}"
        )


def companions(path: Path) -> list[Path]:
    """The files beside `path` that GDAL reads with it. Their suffixes may be in capitals."""
    suffix = path.suffix.lower()
    endings = {
        ".shp": [(path.stem, part) for part in SHAPEFILE_PARTS[1:]],
        ".tif": [(path.name, ".aux.xml"), (path.name, ".msk"), *((path.stem, w) for w in (".tfw", ".tifw", ".wld"))],
        ".gpkg": [(path.name, "-wal")],  # edits that QGIS has saved while the file is still open
    }.get(".tif" if suffix == ".tiff" else suffix, [])
    beside = (path.with_name(start + spelled) for start, ending in endings for spelled in (ending, ending.upper()))
    return [other for other in beside if other.is_file() and other.stat().st_size]


def _fingerprint(path: Path) -> str:
    stats = [(part, part.stat()) for part in (path, *companions(path))]
    return "+".join(_sha256(part, stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size) for part, stat in stats)


@lru_cache(maxsize=256)
def _sha256(path: Path, *_unchanged: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
