"""A study file in the making: the user's choices, completed by guesses, and written as commented TOML."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import tomli_w
from pyproj import CRS

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.keys import Raster
from geoxai_app.inputs.names import alphabetical, find_name, folded, matching
from geoxai_app.inputs.rasters.stack import Band, Stack
from geoxai_app.inputs.tables import read_table, sheets_of
from geoxai_app.settings import MAX_CLASSES, SUFFIXES
from geoxai_app.study.assembling import Part, located
from geoxai_app.study.calendar import CALENDAR, offered
from geoxai_app.study.cells import Cells, check_size, surface_obstacle
from geoxai_app.study.classes import class_cells, in_order
from geoxai_app.study.crs_choices import CrsChoice, crs_choices
from geoxai_app.study.guessing import Profile
from geoxai_app.study.loading import validated
from geoxai_app.study.locations import CrsNeeded
from geoxai_app.study.notices import merged_notices
from geoxai_app.study.preparing import prepare
from geoxai_app.study.sampling import stack_of
from geoxai_app.study.schema import FORMAT, Data, Study
from geoxai_app.study.stations import times_of
from geoxai_app.study.task import may_be_codes

TIME_ROLES = ("time", "month", "day", "time_of_day", "station")
COLUMN_ROLES = ("id", "name", "x", "y", "location", "key", "split", "group", *TIME_ROLES)
SECOND_ROLES = ("predict_id", "predict_name", "predict_x", "predict_y", "predict_location")
GUESSED_KEYS: tuple[str, ...] = (
    "id",
    "name",
    "split",
    "x",
    "y",
    "location",
    "sheet",
    "boundary_sheet",
    "boundary_name",
    *SECOND_ROLES,
)
GUESSED_KEYS += TIME_ROLES
TASK_KEYS = {"task", "classes", "positive", "above"}
SHEETS_TRIED = 12
COMMENTS = {
    "targets": 'What is predicted. Add unit = "..." for the charts, and log = true, task = "classes" or above = 40.',
    "predictors": 'What it is predicted from. Each may have a label and a unit; kind = "category" marks classes.',
    "rasters": "Sites take the values of the bands that the table lacks, and every cell is predicted.",
    "[data]": "Files are found relative to this one.",
    "missing": "Codes that mean no value, beside the customary ones.",
    "calendar": "Predictors that follow from the time: season, weekday, hour and trend.",
    "[local]": "Switches on geographical forests and GWR.",
    "[selection]": "Switches on RFE and Sobol indices.",
    "[repeated]": "Switches on Boruta and SHAP in repeated cross-validation.",
}


@lru_cache(maxsize=4)
def _profile(path: Path, _unchanged: tuple[int, ...], **layout: Any) -> Profile:
    return Profile(read_table(path, (), **layout))


def profile_of(path: Path, sheet: str | None = None, **layout: Any) -> Profile:
    if not path.is_file():
        raise GeoXAIError(f"The data file {path} was not found.")
    stat, stated = path.stat(), {key: value for key, value in (layout | {"sheet": sheet}).items() if value}
    return _profile(path, (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size), **stated)


def forget_profiles() -> None:
    _profile.cache_clear()


def title_of(file: str) -> str:
    """A file's name without its suffix, or both of those in sites.csv.gz."""
    path = Path(file)
    return Path(path.stem).stem if Path(path.stem).suffix.lower() in SUFFIXES else path.stem


def _readable_sheets(path: Path, **layout: Any) -> Iterator[tuple[str, Profile]]:
    """Nothing, if the file has only one."""
    sheets = sheets_of(path) if path.is_file() else []
    for sheet in sheets[:SHEETS_TRIED] if len(sheets) > 1 else ():
        with suppress(GeoXAIError):
            yield sheet, profile_of(path, sheet, **layout)


@dataclass
class Draft:
    """`study` has the study file's keys. A key that is absent is guessed; an empty one is the user's "none"."""

    folder: Path
    study: dict[str, Any]

    @property
    def data(self) -> dict[str, Any]:
        return self.study["data"]

    def _stated(self, *keys: str) -> Data:
        """Only some keys, as the others may not be complete yet."""
        given = {key: self.data[key] for key in ("file", *keys) if self.data.get(key)}
        return validated(Data, given, "The choices need")

    @property
    def _layout(self) -> dict[str, Any]:
        return self._stated("sheet", "header_row", "encoding", "decimal").layout

    @property
    def profile(self) -> Profile:
        return profile_of(self.folder / self.data["file"], **self._layout)

    @property
    def boundaries(self) -> Profile | None:
        data = self._stated("boundary_sheet", "boundary_encoding")
        if not self.data.get("boundaries"):
            return None
        return profile_of(self.folder / self.data["boundaries"], data.boundary_sheet, encoding=data.boundary_encoding)

    @property
    def second(self) -> Profile | None:
        """The places to predict at."""
        data = self._stated("predict_at", "predict_sheet", "predict_encoding", "decimal")
        return profile_of(self.folder / data.second_file, **data.second_layout) if data.second_file else None

    @property
    def target(self) -> str | None:
        return self.study["targets"][0]["column"] if self.study.get("targets") else None

    @property
    def files(self) -> dict[str, Path]:
        names = [self.data.get(role) for role in ("file", "boundaries", "predict_at", "outline")]
        names += [raster.file for raster in self._rasters]
        names += [layer["file"] for layer in self.study.get("buffers", {}).get("layers", [])]
        return {name: self.folder / name for name in names if name}

    @property
    def _rasters(self) -> list[Raster]:
        return [validated(Raster, raster, "The rasters need") for raster in self.study.get("rasters", [])]

    @property
    def bands(self) -> dict[str, Band]:
        """Each under the name of the table's column for it, if there is one."""
        bands = Stack.of(self._rasters, self.files).bands
        return {next(iter(matching(list(self.profile.columns), name)), name): band for name, band in bands.items()}

    @property
    def columns(self) -> list[str]:
        """All that could be predictors: the table's columns, then the bands that it lacks."""
        return list(dict.fromkeys([*self.profile.columns, *self.bands]))

    def left_out(self) -> dict[str, str]:
        """With rasters or a grid, a predictor must be known at every cell."""
        if not (bands := self.bands) and "grid" not in self.study:
            return self.profile.left_out(self.data, self.target, self.second)
        reason = "The rasters do not have it" if bands else "The grid's cells do not have it"
        reasons = {name: reason for name in self.profile.columns if name not in bands and name != self.target}
        roles = {self.data.get(role) for role in COLUMN_ROLES}
        own = self.profile.left_out(self.data, self.target)
        return reasons | {name: why for name, why in own.items() if name not in bands or name in roles}

    def predictor(self, column: str) -> dict[str, Any]:
        if column not in self.profile.columns:
            return band.predictor() if (band := self.bands.get(column)) else {"column": column}
        return {"column": column} | ({"kind": "category"} if self.profile.columns[column].kind == "category" else {})

    def complete(self) -> "Draft":
        self._guess_sheet()
        data, profile, study = self.data, self.profile, self.study
        if study.get("rasters"):
            study["rasters"] = [{"file": raster} if isinstance(raster, str) else raster for raster in study["rasters"]]
        names, absent = [str(name) for name in profile.table.columns], f"{Path(data['file']).name} has no column"
        for role in COLUMN_ROLES:
            if data.get(role):
                data[role] = find_name(names, data[role], absent)
        named = [p for p in study.get("predictors", []) if isinstance(p, str) and p in CALENDAR and p not in names]
        if named:
            data["calendar"], study["predictors"] = named, [p for p in study["predictors"] if p not in named]
        for role in ("targets", "predictors"):
            for k, given in enumerate(study.get(role, [])):
                known = names if role == "targets" else list(dict.fromkeys([*names, *self.bands]))
                column = find_name(known, given if isinstance(given, str) else given["column"], absent)
                guessed = self.predictor(column) if isinstance(given, str) and role == "predictors" else {}
                study[role][k] = (guessed if isinstance(given, str) else given) | {"column": column}

        self._guess_places()
        self._guess_crs()
        self._guess_times()
        key = data.get("key") if data.get("key") and profile.columns[data["key"]].unique else None
        taken = [self.target, *(data.get(role) for role in ("x", "y", "location", "name", "time"))]
        self._guess("id", key or profile.identifier(taken))
        self._guess("name", profile.label(data))
        self._guess("split", profile.split())
        if (boundaries := self.boundaries) and not data.get("name"):
            self._guess("boundary_name", boundaries.label({"key": data.get("boundary_key") or data.get("key")}))
        self._guess_second_file()
        if not self.target and (target := profile.target(data)):
            study["targets"] = [{"column": target}]
        if "predictors" not in study:
            unusable = {*self.left_out(), self.target}
            study["predictors"] = [
                self.predictor(name) for name in sorted(set(self.columns) - unusable, key=alphabetical)
            ]
        return self

    def target_classes(self) -> list[str]:
        """What the target's classes are, or would be. None are listed if there are too many."""
        column = self.profile.columns.get(self.target or "")
        if column is None or column.distinct > 2 * MAX_CLASSES:
            return []
        return in_order(class_cells(column.cells, [*column.codes, *(self.data.get("missing") or ())]))

    def looks_like_classes(self) -> bool:
        """Words do, and so do booleans and 0 and 1."""
        if (column := self.profile.columns.get(self.target or "")) is None:
            return False
        if column.numbers is None or column.cells.dtype.name in ("category", "bool", "boolean"):
            return not column.stray
        return self.target_classes() == ["0", "1"] and not self.study["targets"][0].get("unit")

    def guess_task(self) -> None:
        """For a newly chosen target. Of two classes, the positive one is named."""
        if not self.target:
            return
        target, classes = self.study["targets"][0], self.target_classes()
        if not TASK_KEYS & set(target) and self.looks_like_classes():
            target["task"] = "classes"
        if target.get("task") == "classes" and len(classes) == 2 and TASK_KEYS & set(target) == {"task"}:
            target["positive"] = classes[1]

    def task_question(self) -> str:
        """For whole numbers that may be codes, until something says which they are."""
        column = self.profile.columns.get(self.target or "")
        if column is None or column.numbers is None or {*TASK_KEYS, "log", "unit"} & set(self.study["targets"][0]):
            return ""
        if not may_be_codes(column.numbers.to_numpy(float)):
            return ""
        return f"Is “{self.target}” an amount, or codes of classes? It holds only {listed(self.target_classes(), 8)}."

    def _guess(self, role: str, column: str | None) -> None:
        if role not in self.data and column and column != self.target:
            self.data[role] = column

    def _guess_sheet(self) -> None:
        """The first that has the target and places, as a codebook may come before the table."""
        if "sheet" in self.data:
            return
        path, with_target = self.folder / self.data["file"], []
        for sheet, profile in _readable_sheets(path, encoding=self._layout["encoding"]):
            if not self.target or matching(list(profile.columns), self.target):
                with_target.append(sheet)
                if profile.has_shapes or profile.placing():
                    with_target = [sheet]
                    break
        if with_target and with_target[0] != sheets_of(path)[0]:
            self.data["sheet"] = with_target[0]

    def _guess_places(self) -> None:
        data, profile = self.data, self.profile
        if not data.get("boundaries"):
            if not {"x", "y", "location"} & set(data):
                data |= profile.placing()
            return
        if "boundary_sheet" not in data:
            layers = _readable_sheets(self.folder / data["boundaries"])
            matches = {
                sheet: profile.key_match(layer, data.get("key"), data.get("boundary_key")) for sheet, layer in layers
            }
            if any(matches.values()):
                data["boundary_sheet"] = max(matches, key=lambda sheet: matches[sheet] or ())
        boundaries = cast(Profile, self.boundaries)
        has_both = data.get("key") and (data.get("boundary_key") or matching(list(boundaries.columns), data["key"]))
        if not has_both and (match := profile.key_match(boundaries, data.get("key"), data.get("boundary_key"))):
            data["key"], data["boundary_key"] = match[1]

    def _guess_crs(self) -> None:
        """Coordinates with no CRS are in a raster's, if most of them then lie on it."""
        if self.data.get("crs") or not (bands := self.bands):
            return
        try:
            self.places()
        except CrsNeeded as question:
            for grid in (band.grid for band in bands.values()):
                column, row = ~grid.affine @ question.xy.T
                if 2 * ((column >= 0) & (column <= grid.width) & (row >= 0) & (row <= grid.height)).sum() > len(row):
                    self.data["crs"] = CRS(grid.crs).to_string()
                    return
        except GeoXAIError:
            pass  # it is said when the rows are read

    def _guess_times(self) -> None:
        data = self.data
        if "time" not in data and not {"grid", "mobile", "mortality"} & set(self.study) and not data.get("year"):
            data |= self.profile.timing(data) | {key: data[key] for key in TIME_ROLES if key in data}
        if not data.get("time"):
            return
        for role, column in self.profile.date_parts(data["time"]).items():
            self._guess(role, column)
        if not data.get("month") and data.get("day"):
            data["day"] = ""
        self._guess("station", self.profile.station(data))
        if "calendar" not in data and not {"predictors", "rasters"} & set(self.study):
            data["calendar"] = None  # all that suit, once the times can be read
        if data.get("calendar", ()) is None:
            with suppress(GeoXAIError):  # it is asked when the rows are read
                data["calendar"] = self.calendar()

    def calendar(self) -> list[str]:
        """The predictors that the times allow, and that the table does not have itself."""
        data = self._stated("time", "month", "day", "time_of_day").model_copy(
            update={"day_first": self.data.get("day_first")}
        )
        table = self.profile.table.loc[self.profile.columns[str(data.time)].cells.index]
        own = {folded(name) for name in self.profile.columns if name not in data.time_columns}
        return [name for name in offered(times_of(table, data)) if name not in own]

    def _guess_second_file(self) -> None:
        """Only what differs from the main table is written down."""
        if not (second := self.second):
            return
        data, names = self.data, list(second.columns)
        for role in SECOND_ROLES:
            if data.get(role):
                data[role] = find_name(names, data[role], "The places to predict at have no column")
        shared = {
            role: matching(names, data[role])[0]
            for role in COLUMN_ROLES
            if data.get(role) and matching(names, data[role])
        }
        placed = {"x", "y"} <= set(shared) or {"location", "key"} & set(shared)
        own = {} if placed else second.placing()
        if not {"predict_x", "predict_y", "predict_location"} & set(data):
            data |= {f"predict_{role}": column for role, column in own.items()}
        if "id" not in shared:
            automatic = [name for name, column in second.columns.items() if column.is_automatic]
            self._guess("predict_id", second.identifier([*own.values(), *automatic]))
        if "name" not in shared:
            self._guess("predict_name", second.label(shared | own | {"id": data.get("predict_id") or shared.get("id")}))

    def contents(self) -> dict[str, Any]:
        study = {key: value for key, value in deepcopy(self.study).items() if key != "skip" or value}
        study["data"] = {key: value for key, value in self.data.items() if value not in ("", None)}
        if not study["data"].get("calendar"):
            study["data"].pop("calendar", None)
        return {"format": FORMAT, "title": study.pop("title", None) or title_of(self.data["file"])} | study

    def checked_data(self) -> Data:
        return validated(Data, self.contents()["data"], "The choices need")

    def places(self) -> Part:
        """The rows' locations, or the question that stands in their way."""
        if self.data.get("boundaries") and not self.data.get("key"):
            raise GeoXAIError("Which column matches the rows to the boundaries? No pair of columns shares its values.")
        return located(self.profile.table, self.checked_data(), self.files)

    def crs_choices(self, country: str) -> list[CrsChoice]:
        """The CRSs that put the rows in `country`. None are offered if the rows need none."""
        without = Draft(self.folder, self.study | {"data": self.data | {"crs": ""}})
        try:
            without.places()
        except CrsNeeded as question:
            if choices := crs_choices(country, question.xy):
                return choices
            raise GeoXAIError(
                f"No known CRS puts the rows in {country}. Check that x and y are not swapped, or in kilometres."
            ) from None
        return []

    def check(self) -> tuple[Study, dict[str, list[Any]]]:
        """The study and what reading it does to the table, once it is certain to run."""
        self.places()
        if not self.target:
            raise GeoXAIError("Which column is to be predicted? Choose the target.")
        if self.data.get("time"):
            self.calendar()
        if not self.study["predictors"] and not self.data.get("calendar") and "buffers" not in self.study:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in list(self.left_out().items())[:12])
            raise GeoXAIError(f"No column is a predictor. Choose at least one. Left out are {reasons}.")
        study = validated(Study, self.contents(), "The choices need")
        is_mapped = bool(study.rasters) and not (obstacle := surface_obstacle(study, stack_of(study, self.files)))
        if is_mapped:
            check_size(study, stack_of(study, self.files))
        # A grid's circles may take minutes, which are better spent under a progress bar.
        prepared = prepare(study.model_copy(update={"grid": None}), study.targets[0], self.files)
        if not study.rasters:
            return study, prepared.notices
        notes = Cells.of(study, self.files, prepared.sites).notes(prepared.sites) if is_mapped else [obstacle]
        return study, merged_notices(prepared.notices, {"notes": notes})

    def toml(self) -> str:
        text = tomli_w.dumps(self.contents(), indent=2)
        for start, comment in COMMENTS.items():
            line = re.escape(start) if start.startswith("[") else rf"{start} = |\[\[{start}\]\]"
            text = re.sub(rf"(?m)^(?={line})", f"# {comment}\n", text, count=1)
        used = {predictor["column"] for predictor in self.study["predictors"]}
        unused = [f"{name}: {reason}" for name, reason in self.left_out().items() if name not in used]
        # A column's name must not be able to end its comment.
        notes = ["#   " + "".join(c if c.isprintable() else " " for c in note) for note in unused]
        return text + ("\n".join(["", "# Not predictors:", *notes, ""]) if notes else "")
