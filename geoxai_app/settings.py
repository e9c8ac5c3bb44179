"""Everything that the environment can set, and every limit on input."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from geoxai_app.errors import GeoXAIError

EFFORTS = ("quick", "standard", "paper")
MIN_TRAINING_PLACES = 20
MAX_FILE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_ROWS = 1_100_000
MAX_SITES = 200_000  # on a map, where a station over time is one
MAX_COLUMNS = 1000
MAX_CELLS = 20_000_000
MAX_PREDICTORS = 500
MAX_CLASSES = 20
MAX_LEVELS = 60
MAX_RADIUS_METRES = 50_000
MAX_RASTER_CELLS = 150_000_000
MAX_RASTER_BYTES = 4_000_000_000
MAX_SURFACE_CELLS = 50_000_000
MAX_SURFACE_VALUES = 1_000_000_000  # cells times predictors
MAX_REPEATED_SITES = 5000
MAX_LINKED_SITES = 1000
HEADER_ROWS = 200  # a header is looked for in these
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
R_SUFFIXES = (".rds", ".rda", ".rdata")
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
RASTER_SUFFIXES = (".tif", ".tiff")
SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
SUFFIXES = (
    *(*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, ".parquet", ".dta", *R_SUFFIXES, *COMPRESSED_SUFFIXES),
    *(".geojson", ".json", ".gpkg", ".zip", ".shp"),
)


@dataclass(frozen=True)
class Settings:
    home: Path
    data: Path | None = None
    effort: str = "standard"
    public: bool = False
    password: str = field(default="", repr=False)
    key: str = field(default="", repr=False)  # in the link that a notebook gives its own user
    prefix: str = "/"
    tiles_url: str = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
    tiles_credit: str = "© OpenStreetMap contributors"

    def __post_init__(self) -> None:
        if self.effort not in EFFORTS:
            raise GeoXAIError(f"The effort “{self.effort}” is unknown. Choose from: {', '.join(EFFORTS)}.")
        parts = [part for part in self.prefix.split("/") if part]
        if not all(re.fullmatch(r"[\w~@%-][\w.~@%-]*", part, re.ASCII) for part in parts):
            raise GeoXAIError(f"The prefix “{self.prefix}” must be a plain path, such as /geoxai/.")
        if parts[:1] in (["study"], ["data"], ["edit"]):
            raise GeoXAIError(f"The dashboard uses /{parts[0]}/ itself. Choose another prefix.")
        object.__setattr__(self, "prefix", "/".join(["", *parts, ""]))

    @property
    def hosted(self) -> bool:
        """Whether other machines may connect."""
        return self.public or bool(self.password)

    @classmethod
    def from_environment(cls) -> "Settings":
        home, data = os.environ.get("GEOXAI_HOME"), os.environ.get("GEOXAI_DATA")
        return cls(
            home=Path(home).expanduser().resolve() if home else user_data_path("geoxai", appauthor=False),
            data=Path(data).expanduser().resolve() if data else None,
            effort=os.environ.get("GEOXAI_EFFORT") or cls.effort,
            public=os.environ.get("GEOXAI_PUBLIC") == "1",
            password=os.environ.get("GEOXAI_PASSWORD", ""),
            prefix=os.environ.get("GEOXAI_PREFIX", "/"),
            tiles_url=os.environ.get("GEOXAI_TILES_URL") or cls.tiles_url,
            tiles_credit=os.environ.get("GEOXAI_TILES_CREDIT") or cls.tiles_credit,
        )


def bundled(folder: str) -> Path:
    """`assets` or `data`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
