"""A study file in the making: the user's choices, completed by guesses, and written as commented TOML."""

import re
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import missing_codes, parse_numbers
from geoxai_app.inputs.tables import find_name, read_table
from geoxai_app.sphere import degrees
from geoxai_app.study.assembling import Part, located
from geoxai_app.study.columns import observed_values
from geoxai_app.study.guessing import Profile
from geoxai_app.study.loading import validated
from geoxai_app.study.locations import centres, drawn_shapes
from geoxai_app.study.preparing import prepare
from geoxai_app.study.schema import FORMAT, Data, Study, Target
from geoxai_app.study.sites import sample_of

COLUMN_ROLES = ("id", "name", "x", "y", "key", "split", "group")
PREVIEWED = 3000
COMMENTS = {
    "targets": 'What is predicted. Add unit = "..." for the charts, or log = true to model its logarithm.',
    "predictors": 'What it is predicted from. Each may have a label and a unit; kind = "category" marks classes.',
    "[data]": "Files are found relative to this one.",
    "missing": "Codes that mean no value.",
    "[local]": "Switches on geographical forests and GWR.",
    "[selection]": "Switches on RFE and Sobol indices.",
    "[repeated]": "Switches on Boruta and SHAP in repeated cross-validation.",
}


@lru_cache(maxsize=3)
def _profile(path: Path, sheet: str | None, *_unchanged: int) -> Profile:
    return Profile(read_table(path, (), sheet))


def profile_of(path: Path, sheet: str | None = None) -> Profile:
    if not path.is_file():
        raise GeoXAIError(f"The data file {path} was not found.")
    stat = path.stat()
    return _profile(path, sheet, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)


@dataclass
class Draft:
    """`study` has the study file's keys. A key that is absent is guessed; an empty one is the user's "none"."""

    folder: Path
    study: dict[str, Any]

    @property
    def data(self) -> dict[str, Any]:
        return self.study["data"]

    @property
    def profile(self) -> Profile:
        return profile_of(self.folder / self.data["file"], self.data.get("sheet") or None)

    @property
    def boundaries(self) -> Profile | None:
        return profile_of(self.folder / self.data["boundaries"]) if self.data.get("boundaries") else None

    @property
    def target(self) -> str | None:
        return self.study["targets"][0]["column"] if self.study.get("targets") else None

    @property
    def files(self) -> dict[str, Path]:
        names = (self.data.get(role) for role in ("file", "boundaries", "predict_at", "outline"))
        return {name: self.folder / name for name in names if name}

    def left_out(self) -> dict[str, str]:
        data, elsewhere = self.data, None
        if data.get("predict_at") or data.get("predict_sheet"):
            elsewhere = profile_of(
                self.folder / (data.get("predict_at") or data["file"]), data.get("predict_sheet") or None
            )
        return self.profile.left_out(data, self.target, elsewhere)

    def predictor(self, column: str) -> dict[str, Any]:
        kind = self.profile.columns[column].kind if column in self.profile.columns else "number"
        return {"column": column} | ({"kind": kind} if kind == "category" else {})

    def complete(self) -> "Draft":
        data, profile, study = self.data, self.profile, self.study
        names, absent = [str(name) for name in profile.table.columns], f"{Path(data['file']).name} has no column"
        for role in COLUMN_ROLES:
            if data.get(role):
                data[role] = find_name(names, data[role], absent)
        for role in ("targets", "predictors"):
            for k, given in enumerate(study.get(role, [])):
                column = find_name(names, given if isinstance(given, str) else given["column"], absent)
                guessed = self.predictor(column) if isinstance(given, str) and role == "predictors" else {}
                study[role][k] = (guessed if isinstance(given, str) else given) | {"column": column}

        if boundaries := self.boundaries:
            if not data.get("key") and (keys := profile.keys(boundaries)):
                data["key"], data["boundary_key"] = keys
        elif "x" not in data and "y" not in data and (pair := profile.coordinates()):
            data["x"], data["y"] = pair
        key = data.get("key") if data.get("key") and profile.columns[data["key"]].unique else None
        for role, guess in (("id", key or profile.identifier()), ("name", profile.label()), ("split", profile.split())):
            if role not in data and guess and guess != self.target:
                data[role] = guess
        if not self.target and (target := profile.target(data)):
            study["targets"] = [{"column": target}]
        if "predictors" not in study:
            unusable = {*self.left_out(), self.target}
            study["predictors"] = [self.predictor(name) for name in profile.columns if name not in unusable]
        return self

    def contents(self) -> dict[str, Any]:
        study = {key: value for key, value in deepcopy(self.study).items() if key != "skip" or value}
        study["data"] = {key: value for key, value in self.data.items() if value not in ("", None)}
        return {"format": FORMAT, "title": study.pop("title", None) or Path(self.data["file"]).stem} | study

    def places(self) -> Part:
        """The rows' locations, or the question that stands in their way."""
        if self.data.get("boundaries") and not self.data.get("key"):
            raise GeoXAIError("Which column matches the rows to the boundaries? No pair of columns shares its values.")
        return located(self.profile.table, validated(Data, self.contents()["data"], "The choices need"), self.files)

    def preview(self) -> tuple[tuple[Any, Any], str, dict[str, list[Any]]]:
        """Points and shapes to draw, where they lie in words, and the rows and boundaries left out."""
        part = self.places()
        shown = part.geometry.iloc[sample_of(np.arange(len(part.geometry)), PREVIEWED)]
        points = centres(shown)[["lon", "lat"]].to_numpy()
        lon, lat = np.median(points, axis=0)
        where = f"{len(part.geometry):,} rows have a place, around {degrees(lon, lat)} ({shown.crs.name})."
        return (points, drawn_shapes(shown)), where, part.notices()

    def check_target(self) -> None:
        if self.target in self.profile.columns:
            target = validated(Target, self.study["targets"][0], "The target needs")
            cells = self.profile.table.loc[self.profile.columns[target.column].text.index, target.column]
            missing = validated(Data, self.contents()["data"], "The choices need").missing
            observed_values(cells, target, missing_codes(parse_numbers(cells)[0]) if missing is None else missing)

    def check(self) -> tuple[Study, dict[str, list[Any]]]:
        """The study and what reading it does to the table, once it is certain to run."""
        self.places()
        if not self.target:
            raise GeoXAIError("No column holds numbers to predict. Only regression is supported.")
        if not self.study["predictors"]:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in list(self.left_out().items())[:12])
            raise GeoXAIError(f"No column is a predictor. Choose at least one. Left out are {reasons}.")
        study = validated(Study, self.contents(), "The choices need")
        return study, prepare(study, study.targets[0], self.files).notices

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
