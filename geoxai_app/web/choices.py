"""From the form of the study editor to a draft's keys. Keys that the form does not show are left as they are."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from werkzeug.datastructures import MultiDict

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.tables import find_name, sheets_of
from geoxai_app.service.library import Choices
from geoxai_app.settings import MAX_REPEATED_SITES
from geoxai_app.study.drafting import COLUMN_ROLES, Draft

OPTIONAL_ANALYSES = {
    "cross_validation": "Random and spatial cross-validation, with intervals and the area of applicability",
    "autocorrelation": "Clusters of error (Moran's I)",
    "pruning": "Refit without the least influential sites",
    "siting": "Where to measure next",
}
FURTHER_METHODS = {
    "selection": "Which predictors matter: RFE and Sobol indices",
    "repeated": f"Boruta and SHAP in repeated cross-validation (up to {MAX_REPEATED_SITES:,} rows)",
    "local": "Local models: geographical forests and GWR (slow beyond a few thousand places)",
}
Form = MultiDict[str, str]


@contextmanager
def noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except (GeoXAIError, OSError) as error:
        problems.append(str(error))


def apply_form(choices: Choices, form: Form, files: dict[str, str]) -> list[str]:
    """Changes the choices that the form was drawn from, and returns what could not be used.

    `files` are new uploads by role. No file name and no free-form CRS is ever taken from the form.
    """
    draft, problems = choices.draft, list[str]()
    draft.study["title"] = form.get("title", "").strip() or draft.study.get("title")
    if "target" in form:  # the form of a sheet that cannot be read has no columns
        unusable = _unusable(draft)
        _set_analyses(draft.study, form.getlist("analysis"))
        _set_predictors(choices, form, unusable)
        _set_target(choices, form)
        with noting(problems):
            draft.data["crs"] = _crs(form.get("crs", ""), draft.data.get("crs"))
        with noting(problems):
            if (codes := _codes(form.get("missing", ""))) != (draft.data.get("missing") or []):
                draft.data["missing"] = codes or None
        _set_roles(draft.data, form, files)
        if "run" not in form:  # which takes the ticks exactly as they are
            with noting(problems):
                _follow_reasons(choices, unusable)
    with noting(problems):
        _set_sheet(choices, form.get("sheet", ""))
    return problems


def drop_absent_columns(draft: Draft) -> list[str]:
    """Takes out the choices that name a column which the table lacks, and returns those columns."""
    columns, absent = [str(name) for name in draft.profile.table.columns], []

    def exists(column: str) -> bool:
        with suppress(GeoXAIError):
            return bool(find_name(columns, column, ""))
        absent.append(column)
        return False

    for role in COLUMN_ROLES:
        if draft.data.get(role) and not exists(draft.data[role]):
            for key in ("x", "y", "crs") if role in ("x", "y") else (role,):
                draft.data.pop(key, None)
    for role in {"targets", "predictors"} & set(draft.study):
        draft.study[role] = [e for e in draft.study[role] if exists(e if isinstance(e, str) else e["column"])]
    return absent


def _unusable(draft: Draft) -> set[str | None]:
    with suppress(GeoXAIError):  # a second file that cannot be read must not prevent its removal
        return {*draft.complete().left_out(), draft.target}
    return {draft.target}


def _set_sheet(choices: Choices, sheet: str) -> None:
    """Choices carry over where the new sheet has their columns. The rest is guessed afresh."""
    draft, data = choices.draft, choices.draft.data
    if not sheet or sheet == (data.get("sheet") or next(iter(sheets_of(draft.files[data["file"]])), sheet)):
        return
    data["sheet"] = sheet
    if not data.get("predict_at") and data.get("predict_sheet") == sheet:
        del data["predict_sheet"]
    choices.set_aside |= {entry["column"]: entry for entry in draft.study.pop("predictors", [])}
    for role in COLUMN_ROLES:
        if not data.get(role):
            data.pop(role, None)
    drop_absent_columns(draft)
    guessed = [entry["column"] for entry in draft.complete().study["predictors"]]
    draft.study["predictors"] = [choices.predictor(column) for column in guessed if column not in choices.declined]


def _set_roles(data: dict[str, Any], form: Form, files: dict[str, str]) -> None:
    data |= {role: form[role] for role in (*COLUMN_ROLES, "boundary_key", "predict_sheet") if role in form}
    # A CRS belongs to the file that places the rows.
    depending = {"boundaries": ("x", "y", "key", "boundary_key", "crs"), "predict_at": ("predict_sheet",)}
    for role, keys in depending.items():
        if role in files or role in form.getlist("remove"):
            data[role] = files.get(role, "")
            for key in keys:
                data.pop(key, None)


def _set_target(choices: Choices, form: Form) -> None:
    draft, column = choices.draft, form["target"]
    first, *others = draft.study.get("targets") or [{}]
    typed = {key: form.get(key, "").strip() for key in ("label", "unit")} | {"log": "log" in form}
    if draft.target in (None, column):
        first = first | typed
    else:  # a name and a unit stay with their column
        former = choices.predictor(first["column"]) | {"label": typed["label"], "unit": typed["unit"]}
        choices.set_aside[first["column"]] = _filled(former)
        names = {key: form.get(f"{key}:{column}", "").strip() for key in ("label", "unit")}
        listed = next((target for target in others if target["column"] == column), {"years": first.get("years", "")})
        first = listed | (typed if "run" in form else _filled(names))
    others = [target for target in others if target["column"] != column]
    draft.study["targets"] = [_filled(first | {"column": column}), *others] if column else []
    draft.study["predictors"] = [entry for entry in draft.study["predictors"] if entry["column"] != column]


def _set_analyses(study: dict[str, Any], ticked: list[str]) -> None:
    study["skip"] = [name for name in OPTIONAL_ANALYSES if name not in ticked]
    for name in FURTHER_METHODS:
        if name in ticked:
            study.setdefault(name, {})
        else:
            study.pop(name, None)


def _set_predictors(choices: Choices, form: Form, unusable: set[str | None]) -> None:
    draft, ticked, categories = choices.draft, form.getlist("predictor"), form.getlist("category")
    before = [entry["column"] for entry in draft.study.get("predictors", [])]
    entries = {}
    for name, column in draft.profile.columns.items():
        entry = choices.predictor(name) | {
            key: form[f"{key}:{name}"].strip() for key in ("label", "unit") if f"{key}:{name}" in form
        }
        offered = column.numbers is not None and name != draft.target
        if offered and (name in categories) != (entry.get("kind") == "category"):
            entry["kind"] = "category" if name in categories else "number"
        entries[name] = _filled(entry)
    choices.set_aside |= {name: entry for name, entry in entries.items() if name not in ticked}
    turned_down = [name for name in entries if name in before or name not in unusable]
    choices.declined = sorted({*choices.declined, *turned_down} - set(ticked))
    # Their order is part of the model, so a study file's own order stays.
    order = before if set(ticked) <= set(before) else list(entries)
    draft.study["predictors"] = [entries[name] for name in order if name in ticked and name in entries]


def _follow_reasons(choices: Choices, before: set[str | None]) -> None:
    """A new reason against a column unticks it. When that goes it is ticked again, unless the user had declined it."""
    draft = choices.draft
    if (after := {*draft.complete().left_out(), draft.target}) == before:
        return
    used = {entry["column"]: entry for entry in draft.study["predictors"]}
    choices.set_aside |= used
    wanted = (set(used) - (after - before)) | (before - after - set(choices.declined))
    if wanted != set(used):
        draft.study["predictors"] = [choices.predictor(name) for name in draft.profile.columns if name in wanted]


def _filled(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value != "" and value is not False}


def _crs(typed: str, current: str | None) -> str:
    """Only a code: PROJ's longer forms can name files and addresses."""
    if typed.strip() in ("", current):
        return typed.strip()
    authority, _, code = typed.upper().replace(" ", "").removeprefix("EPSG").rpartition(":")
    if authority not in ("", "ESRI") or not code.isdecimal():
        raise GeoXAIError(f"“{typed}” is not a CRS code. Write it like EPSG:28992.")
    return f"{authority or 'EPSG'}:{code}"


def _codes(typed: str) -> list[float]:
    try:
        codes = [
            float(code)
            for code in typed.replace("−", "-").replace(", ", " ").replace(",-", " -").replace(";", " ").split()
        ]
        return [int(code) if code == math.floor(code) else code for code in codes]
    except (ValueError, OverflowError):
        raise GeoXAIError(
            f"“{typed}” is not a list of numbers that mean no value. Write it like -999, -99.9."
        ) from None
