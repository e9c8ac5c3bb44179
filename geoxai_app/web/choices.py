"""From the form of the study editor to a draft's keys. Keys that the form does not show are left as they are."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any

from werkzeug.datastructures import MultiDict

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.names import alphabetical, find_name
from geoxai_app.inputs.tables import sheets_of
from geoxai_app.service.library import Choices
from geoxai_app.settings import MAX_REPEATED_SITES
from geoxai_app.study.drafting import COLUMN_ROLES, SECOND_ROLES, TASK_KEYS, Draft
from geoxai_app.web.layer_choices import add_layer, set_layers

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
# What is guessed afresh when a file or sheet changes. A CRS belongs to the file that places the rows.
DEPENDING = {
    "boundaries": (
        "x",
        "y",
        "location",
        "key",
        "crs",
        "boundary_key",
        "boundary_sheet",
        "boundary_name",
        "boundary_encoding",
    ),
    "boundary_sheet": ("boundary_key", "boundary_name"),
    "predict_at": ("predict_sheet", "predict_encoding", "predict_crs", *SECOND_ROLES),
    "predict_sheet": ("predict_crs", *SECOND_ROLES),
    "predict_encoding": SECOND_ROLES,
    "time": ("month", "day", "time_of_day", "station"),
}
NUMBER_KEYS = ("log", "minimum", "maximum", "tolerance")
Form = MultiDict[str, str]


@contextmanager
def noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except (GeoXAIError, OSError) as error:
        problems.append(str(error))


def apply_form(choices: Choices, form: Form, files: dict[str, str], layers: Sequence[str] = ()) -> list[str]:
    """Changes the choices that the form was drawn from, and returns what could not be used.

    `files` are new uploads by role, and `layers` new rasters and layers.
    No file name and no free-form CRS is ever taken from the form.
    """
    draft, problems = choices.draft, list[str]()
    draft.study["title"] = form.get("title", "").strip() or draft.study.get("title")
    if "target" in form:  # the form of a sheet that cannot be read has no columns
        unusable, columns = _unusable(draft), _columns(draft)
        _set_analyses(draft.study, form.getlist("analysis"))
        _set_predictors(choices, form, unusable, columns)
        with noting(problems):
            _set_target(choices, form)
        with noting(problems):
            draft.data["crs"] = _crs(form.get("crs_choice") or form.get("crs", ""), draft.data.get("crs"))
        with noting(problems):
            draft.data["predict_crs"] = _crs(form.get("predict_crs", ""), draft.data.get("predict_crs"))
        choices.country = form.get("country", choices.country)
        with noting(problems):
            if (codes := _codes(form.get("missing", ""))) != (draft.data.get("missing") or []):
                draft.data["missing"] = codes or None
        _set_times(draft.data, form)
        _set_roles(draft.data, form, files)
        if not draft.data.get("time"):
            draft.data.update(month="", day="", time_of_day="", station="", calendar=[], day_first=None)
        _set_layers(draft, form, layers, problems)
        if "run" not in form:  # which takes the ticks exactly as they are
            with noting(problems):
                _follow_reasons(choices, unusable | (set(draft.columns) - set(columns)))
    with noting(problems):
        if "file" in files:
            _replace_table(draft, files["file"])
        else:
            _set_layout(choices, form)
    return problems


def _columns(draft: Draft) -> list[str]:
    with suppress(GeoXAIError):  # a raster that cannot be read must not prevent its removal
        return draft.columns
    return list(
        dict.fromkeys([*draft.profile.columns, *(entry["column"] for entry in draft.study.get("predictors", []))])
    )


def _set_layers(draft: Draft, form: Form, uploads: Sequence[str], problems: list[str]) -> None:
    """A raster whose bands clash with another's is not taken. One that goes takes its predictors with it."""
    with noting(problems):
        problems += set_layers(draft, form)
    for file in uploads:
        before = deepcopy(draft.study)
        try:
            add_layer(draft, file)
        except GeoXAIError as error:
            draft.study = before
            problems.append(str(error))
    columns = _columns(draft)
    draft.study["predictors"] = [entry for entry in draft.study["predictors"] if entry["column"] in columns]


def drop_absent_columns(draft: Draft) -> list[str]:
    """Takes out the choices that name a column which the table lacks, and returns those columns."""
    columns, absent = list(dict.fromkeys([*map(str, draft.profile.table.columns), *draft.bands])), []

    def exists(column: str) -> bool:
        with suppress(GeoXAIError):
            return bool(find_name(columns, column, ""))
        absent.append(column)
        return False

    for role in COLUMN_ROLES:
        if draft.data.get(role) and not exists(draft.data[role]):
            for key in ("x", "y", "location", "crs") if role in ("x", "y", "location") else (role,):
                draft.data.pop(key, None)
    if not draft.data.get("time"):
        for key in ("month", "day", "time_of_day", "station", "calendar", "day_first"):
            draft.data.pop(key, None)
    for role in {"targets", "predictors"} & set(draft.study):
        draft.study[role] = [e for e in draft.study[role] if exists(e if isinstance(e, str) else e["column"])]
    return absent


def _unusable(draft: Draft) -> set[str | None]:
    with suppress(GeoXAIError):  # a second file that cannot be read must not prevent its removal
        return {*draft.complete().left_out(), draft.target}
    return {draft.target}


def _replace_table(draft: Draft, file: str) -> None:
    """Every choice stays but those that say how the old file was written."""
    data = draft.data
    data["file"], sheets = file, sheets_of(draft.folder / file)
    stale = ["header_row", "encoding"]
    if data.get("sheet") not in sheets:
        stale.append("sheet")
    if not data.get("predict_at") and data.get("predict_sheet") not in sheets:
        stale += DEPENDING["predict_at"]
    if not any(data.get(role) for role in ("x", "y", "location")):  # the old file was a layer, and this may not be
        stale += ["x", "y", "location"]
    for key in stale:
        data.pop(key, None)


def _set_layout(choices: Choices, form: Form) -> None:
    """Another sheet, header or encoding gives other columns. Choices carry over where it has theirs."""
    draft, data = choices.draft, choices.draft.data
    data["decimal"] = form.get("decimal", data.get("decimal", ""))
    sheet, row = form.get("sheet"), form.get("header_row", "")
    layout: dict[str, Any] = {"header_row": int(row) if row.isdecimal() else "", "encoding": form.get("encoding")}
    layout = {key: value for key, value in layout.items() if key in form and value != (data.get(key) or "")}
    if sheet and sheet != (data.get("sheet") or next(iter(sheets_of(draft.files[data["file"]])), sheet)):
        layout = {"sheet": sheet, "header_row": "", "encoding": ""}
    if not layout:
        return
    data |= layout
    if not data.get("predict_at") and data.get("predict_sheet") == sheet:
        for key in DEPENDING["predict_at"]:
            data.pop(key, None)
    choices.set_aside |= {entry["column"]: entry for entry in draft.study.pop("predictors", [])}
    for role in COLUMN_ROLES:
        if not data.get(role):
            data.pop(role, None)
    drop_absent_columns(draft)
    guessed = [entry["column"] for entry in draft.complete().study["predictors"]]
    draft.study["predictors"] = [choices.predictor(column) for column in guessed if column not in choices.declined]


def _set_times(data: dict[str, Any], form: Form) -> None:
    """With other times, all calendar predictors that suit them are ticked."""
    day_first = {"yes": True, "no": False}.get(form.get("day_first", ""))
    is_same = all(form.get(key, "") == (data.get(key) or "") for key in ("time", "month", "day", "time_of_day"))
    if "time" in form:
        is_same &= day_first == data.get("day_first") and "calendar_shown" in form
        data |= {"day_first": day_first, "calendar": form.getlist("calendar") if is_same else None}


def _set_roles(data: dict[str, Any], form: Form, files: dict[str, str]) -> None:
    roles = (
        *COLUMN_ROLES,
        *SECOND_ROLES,
        "boundary_key",
        "boundary_name",
        "boundary_sheet",
        "predict_sheet",
        "predict_encoding",
    )
    changed = {role: form[role] for role in roles if role in form and form[role] != (data.get(role) or "")}
    data |= {role: form[role] for role in roles if role in form}
    if "x_first" in form:
        data["x_first"] = {"yes": True, "no": False}.get(form["x_first"])
    for prefix in ("", "predict_"):  # two columns or one, whichever was chosen last
        if changed.get(f"{prefix}location"):
            data |= {f"{prefix}x": "", f"{prefix}y": ""}
        elif changed.get(f"{prefix}x") or changed.get(f"{prefix}y"):
            data[f"{prefix}location"] = ""
    if "outline" in files or "outline" in form.getlist("remove"):
        data["outline"] = files.get("outline", "")
    for role, keys in DEPENDING.items():
        attached = role in ("boundaries", "predict_at") and (role in files or role in form.getlist("remove"))
        if attached:
            data[role] = files.get(role, "")
        if attached or role in changed:
            for key in keys:
                data.pop(key, None)


def _set_target(choices: Choices, form: Form) -> None:
    draft, column = choices.draft, form["target"]
    first, *others = draft.study.get("targets") or [{}]
    typed = {key: form.get(key, "").strip() for key in ("label", "unit")} | {"log": "log" in form}
    is_same, was_number = draft.target in (None, column), _is_number(first)
    if was_number and draft.target:
        choices.as_number[draft.target] = _filled({key: (first | typed).get(key, "") for key in NUMBER_KEYS})
    if is_same:
        first = first | typed
    else:  # a name and a unit stay with their column
        former = choices.predictor(first["column"]) | {"label": typed["label"], "unit": typed["unit"]}
        choices.set_aside[first["column"]] = _filled(former)
        # Unlike a mere guess, a target that was run is likely an outcome, and unknown at an unmeasured place.
        if choices.is_saved_target(first["column"]):
            choices.declined = sorted({*choices.declined, first["column"]})
            choices.former_targets = sorted({*choices.former_targets, first["column"]})
        names = {key: form.get(f"{key}:{column}", "").strip() for key in ("label", "unit")}
        listed = next((target for target in others if target["column"] == column), {"years": first.get("years", "")})
        first = listed | (typed if "run" in form else _filled(names))
    if not is_same:
        others = [target for target in others if target["column"] != column]
    draft.study["targets"] = [_filled(first | {"column": column}), *others] if column else []
    draft.study["predictors"] = [entry for entry in draft.study["predictors"] if entry["column"] != column]
    if column and "task" in form and (is_same or "run" in form):
        _set_task(draft, form)
    if not is_same:
        draft.guess_task()
    is_number_again = column and not (is_same and was_number) and _is_number(draft.study["targets"][0])
    if is_number_again and "run" not in form:  # which takes the choices exactly as they are shown
        draft.study["targets"][0] |= choices.as_number.get(column, {})


def _is_number(target: dict[str, Any]) -> bool:
    return target.get("task") == "number" or not TASK_KEYS & set(target)


def _set_task(draft: Draft, form: Form) -> None:
    """Only what needs saying is written: a plain number has no key, and an unchanged choice keeps its own."""
    target, chosen = draft.study["targets"][0], form["task"]
    if not chosen:
        return
    stated = {key: target.pop(key) for key in TASK_KEYS & set(target)}
    if chosen == "number":
        if draft.task_question() or draft.looks_like_classes() or stated.get("task") == "number":
            target["task"] = "number"
        return
    for key in NUMBER_KEYS:
        target.pop(key, None)
    if chosen == "above":
        column = draft.profile.columns[target["column"]]
        if column.numbers is None:
            target |= stated
            raise GeoXAIError(f"“{column.name}” holds no numbers, so it cannot be above a limit.")
        target["above"] = stated.get("above", float(f"{column.numbers.median():.2g}"))
        target["above"] = _limit(form["above"]) if "above" in form else target["above"]
        return
    target["task"] = "classes"
    if form.get("positive"):
        target["positive"] = form["positive"]
    elif "classes" in stated:
        target["classes"] = stated["classes"]
    draft.guess_task()


def _limit(typed: str) -> float:
    with suppress(ValueError):
        if math.isfinite(limit := float(typed.replace("−", "-"))):
            return limit
    raise GeoXAIError(f"“{typed}” is not a limit to exceed. Write it like 40 or 0.5.")


def _set_analyses(study: dict[str, Any], ticked: list[str]) -> None:
    study["skip"] = [name for name in OPTIONAL_ANALYSES if name not in ticked]
    for name in FURTHER_METHODS:
        if name in ticked:
            study.setdefault(name, {})
        else:
            study.pop(name, None)


def _set_predictors(choices: Choices, form: Form, unusable: set[str | None], columns: list[str]) -> None:
    draft, ticked, categories = choices.draft, form.getlist("predictor"), form.getlist("category")
    before = [entry["column"] for entry in draft.study.get("predictors", [])]
    entries = {}
    for name in columns:
        entry = choices.predictor(name) | {
            key: form[f"{key}:{name}"].strip() for key in ("label", "unit") if f"{key}:{name}" in form
        }
        column = draft.profile.columns.get(name)
        offered = (column is None or column.numbers is not None) and name != draft.target
        if offered and (name in categories) != (entry.get("kind") == "category"):
            entry["kind"] = "category" if name in categories else "number"
        entries[name] = _filled(entry)
    choices.set_aside |= {name: entry for name, entry in entries.items() if name not in ticked}
    turned_down = [name for name in entries if name in before or name not in unusable]
    choices.declined = sorted({*choices.declined, *turned_down} - set(ticked))
    # Their order is part of the model, so a study file's own order stays.
    order = before if set(ticked) <= set(before) else sorted(entries, key=alphabetical)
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
        draft.study["predictors"] = [choices.predictor(name) for name in sorted(filter(None, wanted), key=alphabetical)]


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
