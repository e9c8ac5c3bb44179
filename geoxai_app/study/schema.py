"""What a study file may say. docs/study-file.md describes each key."""

import codecs
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError, field_validator, model_validator

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import Buffers, Grid, Mobile, Mortality, Raster, Section, Text
from geoxai_app.inputs.recipes import RECIPES
from geoxai_app.inputs.sources import Source
from geoxai_app.settings import HEADER_ROWS, MAX_PREDICTORS
from geoxai_app.study.calendar import CALENDAR
from geoxai_app.study.variables import Predictor as Predictor
from geoxai_app.study.variables import Target as Target

FORMAT = 1
SUPERSETS = {"gbk": "gb18030", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949", "big5": "big5hkscs"}


def _known_encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
        name = codecs.lookup(name).name
    except (LookupError, ValueError):
        raise ValueError(f"“{name}” is not a known encoding; write it like utf-8, windows-1250 or gbk") from None
    return SUPERSETS.get(name, name)


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class Data(Section):
    file: str | None = None
    sheet: str | None = None
    header_row: int | None = Field(None, ge=1, le=HEADER_ROWS)
    encoding: Encoding | None = None
    decimal: Literal[".", ","] | None = None
    recipe: str | None = None
    boundaries: str | None = None
    key: str | None = None
    boundary_key: str | None = None
    boundary_sheet: str | None = None
    boundary_name: str | None = None
    boundary_encoding: Encoding | None = None
    predict_at: str | None = None
    predict_sheet: str | None = None
    predict_encoding: Encoding | None = None
    predict_id: str | None = None
    predict_name: str | None = None
    predict_x: str | None = None
    predict_y: str | None = None
    predict_location: str | None = None
    predict_crs: str | None = None
    id: str | None = None
    name: str | None = None
    x: str | None = None
    y: str | None = None
    location: str | None = None
    x_first: bool | None = None
    crs: str | None = None
    split: str | None = None
    test_share: float | None = Field(None, ge=0.05, le=0.8)
    split_places: Literal["first", "train", "keep"] = "first"
    group: str | None = None
    region: str | None = None
    folds: str | None = None
    site_type: str | None = None
    year: str | None = None
    time: str | None = None
    month: str | None = None
    day: str | None = None
    time_of_day: str | None = None
    day_first: bool | None = None
    station: str | None = None
    calendar: tuple[Literal["season", "weekday", "hour", "trend"], ...] = ()
    exclude: tuple[Text, ...] = ()
    missing: tuple[float, ...] | None = None
    outline: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> "Data":
        if (self.file is None) == (self.recipe is None):
            raise ValueError("give either file or recipe")
        if self.recipe and self.recipe not in RECIPES:
            raise ValueError(f"recipe must be one of: {', '.join(RECIPES)}")
        if (self.x is None) != (self.y is None):
            raise ValueError("give both x and y, or neither")
        if (self.predict_x is None) != (self.predict_y is None):
            raise ValueError("give both predict_x and predict_y, or neither")
        if (self.x and self.location) or (self.predict_x and self.predict_location):
            raise ValueError("give x and y, or location, but not both")
        if (self.boundaries is None) != (self.key is None):
            raise ValueError("give both boundaries and key, or neither")
        if not self.time and (self.month or self.time_of_day or self.station or self.calendar):
            raise ValueError("month, time_of_day, station and calendar need time")
        if self.day and not self.month:
            raise ValueError("day needs month, and time must then be the column of years")
        if self.time and self.year:
            raise ValueError("give time or year, but not both")
        if self.recipe and self.predict_sheet and not self.predict_at:
            raise ValueError("predict_sheet needs a file to look in")
        return self

    @property
    def layout(self) -> dict[str, Any]:
        """How `read_table` is to read the main file."""
        return self.model_dump(include={"sheet", "header_row", "encoding", "decimal"})

    @property
    def time_columns(self) -> list[str]:
        return [column for column in (self.time, self.month, self.day, self.time_of_day) if column]

    @property
    def second_file(self) -> str | None:
        """The file that holds the places to predict at."""
        return self.predict_at or (self.file if self.predict_sheet else None)

    @property
    def second_layout(self) -> dict[str, Any]:
        return {"sheet": self.predict_sheet, "encoding": self.predict_encoding, "decimal": self.decimal}


PLACE_KEYS = {key for key in Data.model_fields if key.startswith("predict_")}
MEASUREMENT_KEYS = {"split", "test_share", "split_places", "group", "region", "folds", "site_type", "year", "exclude"}


class ForestSettings(Section):
    # With fewer trees, some training site would be in every tree's bag.
    trees: int = Field(100, ge=50, le=2000)
    columns_per_split: int | None = Field(None, ge=1)
    min_node_size: int | None = Field(None, ge=1, le=100_000)


class NetworkSettings(Section):
    hidden: list[Annotated[int, Field(ge=1, le=64)]] = Field([20, 5], min_length=1, max_length=4)
    penalty: float | None = Field(None, ge=0)


class CaseSettings(Section):
    neighbours: int = Field(11, ge=2, le=100)
    distance_factor: float = Field(1.5, gt=0)


class ValidationSettings(Section):
    folds: int = Field(5, ge=2, le=20)
    block_km: float | None = Field(None, ge=0.0001)
    level: float = Field(0.9, ge=0.5, le=0.99)


class SitingSettings(Section):
    candidates: Literal["unmeasured", "validation"] | None = None
    count: int = Field(25, ge=1, le=1000)


class LocalSettings(Section):
    """The defaults are those of the R package SpatialML."""

    bandwidth: float | None = Field(None, gt=0)
    search: tuple[Annotated[float, Field(gt=0)], ...] = Field((), max_length=200)
    fixed: bool = False
    local_weight: float = Field(1.0, ge=0, le=1)
    trees: int = Field(500, ge=1, le=2000)
    columns_per_split: int | None = Field(None, ge=1)
    min_node_size: int = Field(5, ge=1, le=100_000)


class SelectionSettings(Section):
    methods: tuple[Literal["rfe", "sobol"], ...] = Field(("rfe", "sobol"), min_length=1)
    runs: int | None = Field(None, ge=1, le=10_000)
    keep: int | None = Field(None, ge=1)
    step: float = Field(0.1, gt=0)
    samples: int = Field(2048, ge=64, le=65_536)
    threshold: float = Field(0.01, ge=0, lt=1)
    forced: tuple[str, ...] = ()


class RepeatedSettings(Section):
    """The defaults are those of Fania et al. (2024)."""

    repeats: int | None = Field(None, ge=1, le=1000)
    trees: int = Field(600, ge=50, le=2000)
    share_per_split: float = Field(1 / 3, gt=0, le=1)
    boruta: bool = True
    boruta_trees: int = Field(250, ge=50, le=2000)
    iterations: int = Field(100, ge=10, le=1000)
    similarity: Literal["standardised", "raw"] | None = None
    link_from: float | None = Field(None, gt=0, le=1)


class Published(Section):
    """A figure from a paper, and the keys that lead to ours in the study's summary."""

    label: str
    value: float
    figure: tuple[str, ...] = Field(min_length=1)


class Study(Section):
    format: int = FORMAT
    title: str = Field(min_length=1)
    summary: str = ""
    citation: str = ""
    stand_in: str = ""
    notes: tuple[str, ...] = ()
    site_noun: str = Field("site", min_length=1)
    sites_noun: str = Field("sites", min_length=1)
    first_site: str | None = Field(None, coerce_numbers_to_str=True)
    second_site: str | None = Field(None, coerce_numbers_to_str=True)
    first_model: str | None = None
    skip: tuple[Literal["cross_validation", "autocorrelation", "pruning", "siting"], ...] = ()
    seed: int = Field(0, ge=0, lt=2**31)
    targets: tuple[Target, ...] = Field(min_length=1)
    predictors: tuple[Predictor, ...] = Field(min_length=1, max_length=MAX_PREDICTORS)
    data: Data
    rasters: tuple[Raster, ...] = Field((), max_length=MAX_PREDICTORS)
    buffers: Buffers | None = None
    grid: Grid | None = None
    mobile: Mobile | None = None
    mortality: Mortality | None = None
    sources: tuple[Source, ...] = ()
    forest: ForestSettings = ForestSettings()
    network: NetworkSettings = NetworkSettings()
    cases: CaseSettings = CaseSettings()
    validation: ValidationSettings = ValidationSettings()
    siting: SitingSettings = SitingSettings()
    local: LocalSettings | None = None
    selection: SelectionSettings | None = None
    repeated: RepeatedSettings | None = None
    published: tuple[Published, ...] = ()

    @field_validator("format")
    @classmethod
    def _known_format(cls, given: int) -> int:
        if given != FORMAT:
            raise ValueError(f"this release reads format {FORMAT}, not {given}; upgrade GeoXAI")
        return given

    @model_validator(mode="before")
    @classmethod
    def _buffers_are_predictors(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "buffers" not in given or not isinstance(given.get("predictors", []), list):
            return given
        derived: list[Any] = ["buffers"]  # a faulty [buffers] is reported once, under its own key
        with suppress(ValidationError):
            derived = Buffers.model_validate(given["buffers"]).predictors()
        return given | {"predictors": [*given.get("predictors", []), *derived]}

    @model_validator(mode="before")
    @classmethod
    def _the_calendar_gives_predictors(cls, given: Any) -> Any:
        data = given.get("data") if isinstance(given, dict) else None
        names = data.get("calendar") if isinstance(data, dict) else None
        if not isinstance(names, list) or not isinstance(given.get("predictors", []), list):
            return given
        derived = [{"column": name} | entry for name, entry in CALENDAR.items() if name in names]
        return given | {"predictors": [*given.get("predictors", []), *derived]}

    @model_validator(mode="before")
    @classmethod
    def _rows_over_time_are_observations(cls, given: Any) -> Any:
        is_timed = isinstance(given, dict) and isinstance(given.get("data"), dict) and given["data"].get("time")
        return {"site_noun": "station", "sites_noun": "observations"} | given if is_timed else given

    @field_validator("targets")
    @classmethod
    def _one_target_a_year(cls, given: tuple[Target, ...]) -> tuple[Target, ...]:
        return tuple(
            target.model_copy(update={"years": (year,) if year else ()})
            for target in given
            for year in target.years or [""]
        )

    @model_validator(mode="after")
    def _each_column_has_one_role(self) -> "Study":
        columns = [*{target.column for target in self.targets}, *(predictor.column for predictor in self.predictors)]
        for names in (columns, [target.key for target in self.targets]):
            if len(set(names)) < len(names):
                twice = next(name for name in names if names.count(name) > 1)
                raise ValueError(f"“{twice}” is listed twice among the targets and predictors")
        return self

    @model_validator(mode="after")
    def _tables_agree(self) -> "Study":
        data, targets = self.data, {target.column for target in self.targets}
        if any(bool(target.years) != bool(data.year) for target in self.targets):
            raise ValueError("year under [data] and years on every target go together")
        if self.grid and self.rasters:
            raise ValueError("the cells of rasters are the places to predict at, so they cannot go with [grid]")
        for name, table in {"grid": self.grid, "mobile": self.mobile}.items():
            if table and self.table_predictors and not self.rasters:
                raise ValueError(
                    f"with [{name}], all predictors come from [buffers], but “{self.table_predictors[0]}” does not"
                )
        for name, timeless in {"grid": self.grid, "mobile": self.mobile, "mortality": self.mortality}.items():
            if timeless and data.time:
                raise ValueError(f"[{name}] makes rows that have no time, so it cannot go with time under [data]")
        if self.mobile and not targets <= set(self.mobile.columns):
            raise ValueError(f"with [mobile], a target is one of: {', '.join(self.mobile.columns)}")
        if self.mobile and (
            data.id or data.name or data.split or data.group or data.region or data.folds or data.site_type
        ):
            raise ValueError(
                "with [mobile], the log's rows are not the sites: [data] may name only its x and y columns"
            )
        if self.mortality and self.mortality.target not in targets:
            raise ValueError(f"[mortality] makes the column “{self.mortality.target}”, which is not among the targets")
        if self.mortality and (counts := set(self.mortality.deaths) & set(self.table_predictors)):
            raise ValueError(f"“{min(counts)}” is part of the mortality ratio, so it cannot predict it")
        for pattern in self.selection.forced if self.selection else ():
            if not any(self.matching([pattern])):
                raise ValueError(f"forced under [selection] has “{pattern}”, which matches no predictor")
        return self

    def matching(self, patterns: Any) -> list[bool]:
        """For each predictor, whether it is named. * stands for any text."""
        return [any(p.column == name or fnmatchcase(p.column, name) for name in patterns) for p in self.predictors]

    @property
    def table_predictors(self) -> list[str]:
        """The predictors that are read, not derived."""
        derived = len(set(self.data.calendar)) + (len(self.buffers.predictors()) if self.buffers else 0)
        return [predictor.column for predictor in self.predictors[: len(self.predictors) - derived]]

    @property
    def places_noun(self) -> str:
        """What the map's marks are. Over time, each holds many rows."""
        return f"{self.site_noun}s" if self.data.time else self.sites_noun

    @property
    def ordered_levels(self) -> dict[str, list[str]]:
        return {predictor.column: list(predictor.levels) for predictor in self.predictors if predictor.levels}

    @property
    def all_sources(self) -> tuple[Source, ...]:
        """The listed sources, and files that the study names without listing."""
        listed = {source.file for source in self.sources}
        files = dict.fromkeys((*self._observation_files, self.data.predict_at, *self._raster_files))
        named = (file for file in files if file and file not in listed)
        return self.sources + tuple(Source(file=file) for file in named)

    @property
    def has_places(self) -> bool:
        """Whether a second file, a second sheet or a grid adds places to predict at."""
        return bool(self.data.second_file or self.grid)

    @property
    def observation_sources(self) -> tuple[Source, ...]:
        """All sources but the rasters, and a file that only holds places to predict at."""
        needed, others = self._observation_files, [self.data.predict_at, *self._raster_files]
        return tuple(source for source in self.all_sources if source.file not in others or source.file in needed)

    @property
    def raster_sources(self) -> tuple[Source, ...]:
        return tuple(source for source in self.all_sources if source.file in self._raster_files)

    @property
    def _raster_files(self) -> list[str]:
        return [raster.file for raster in self.rasters]

    def raster_settings(self) -> list[dict[str, Any]]:
        return [raster.model_dump(mode="json") for raster in self.rasters]

    @property
    def _observation_files(self) -> list[str]:
        data, layers = self.data, self.buffers.layers if self.buffers else ()
        derived = (*(layer.file for layer in layers), self.mortality.file if self.mortality else None)
        return [file for file in (data.file, data.boundaries, data.outline, *derived) if file]

    def observation_settings(self, target: Target) -> dict[str, Any]:
        """All that decides what `read_observations` makes of its files."""
        return self._predictor_settings() | {
            "data": self.data.model_dump(mode="json", exclude=PLACE_KEYS),
            "derived": self.model_dump(mode="json", include={"mobile", "mortality"}),
            "target": [target.column, target.year, target.log, *target.classing],
            "seed": self.seed if self.data.test_share else None,
        }

    def place_settings(self) -> dict[str, Any]:
        """All that decides what `read_places` makes of its files and the observations."""
        return self._predictor_settings() | {
            "data": self.data.model_dump(mode="json", exclude=MEASUREMENT_KEYS),
            "grid": self.grid.spacing if self.grid else None,
        }

    def _predictor_settings(self) -> dict[str, Any]:
        wording = {"layers": {"__all__": {"label", "unit"}}}
        return {
            "predictors": [[p.column, p.kind, list(p.levels)] for p in self.predictors],
            "buffers": self.buffers.model_dump(mode="json", exclude=wording) if self.buffers else None,
        }

    @property
    def map_credit(self) -> str:
        return "; ".join(dict.fromkeys(source.map_credit for source in self.sources if source.map_credit))

    def target(self, key: str | None) -> Target:
        """A column alone is its first year."""
        for target in self.targets:
            if key in (None, target.key, target.name):
                return target
        known = ", ".join(target.key for target in self.targets)
        raise GeoXAIError(f"“{key}” is not a target of {self.title}. Its targets are: {known}.")
