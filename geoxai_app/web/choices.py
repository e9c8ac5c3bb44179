"""From the form of the study editor to a draft's keys. Keys that the form does not show are left as they are."""

import math
from typing import Any

from werkzeug.datastructures import MultiDict

from geoxai_app.errors import GeoXAIError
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


def apply_form(draft: Draft, form: Form, files: dict[str, str]) -> None:
    """`files` are new uploads by role. No file name and no free-form CRS is ever taken from the form."""
    study, data = draft.study, draft.data
    study["title"] = form.get("title", "").strip() or study.get("title")
    data["sheet"] = form.get("sheet", "")
    try:
        draft.complete()
    except GeoXAIError:  # another sheet, without the columns chosen so far
        form = MultiDict()
    if "target" not in form:
        draft.study = {"title": study["title"], "data": {"file": data["file"], "sheet": data["sheet"]}}
        return

    unusable, former = {*draft.left_out(), draft.target}, _filled({"column": draft.target or ""} | _typed_names(form))
    _set_roles(data, form, files)
    _set_target(draft, form)
    _set_analyses(study, form.getlist("analysis"))
    _set_predictors(draft, form, unusable, former)
    # A CRS belongs to the file that places the rows.
    moved = "boundaries" in (*files, *form.getlist("remove"))
    data["crs"] = "" if moved else _crs(form.get("crs", ""), data.get("crs"))
    data["missing"] = _codes(form.get("missing", "")) or None


def _set_roles(data: dict[str, Any], form: Form, files: dict[str, str]) -> None:
    data |= {role: form[role] for role in (*COLUMN_ROLES, "boundary_key", "predict_sheet") if role in form}
    for role in ("boundaries", "predict_at"):
        if role in files or role in form.getlist("remove"):
            data[role] = files.get(role, "")
            for key in ("x", "y", "key", "boundary_key") if role == "boundaries" else ("predict_sheet",):
                data.pop(key, None)


def _typed_names(form: Form) -> dict[str, str]:
    return {key: form.get(key, "").strip() for key in ("label", "unit")}


def _set_target(draft: Draft, form: Form) -> None:
    first, *others = draft.study.get("targets") or [{}]
    if draft.target in (None, form["target"]):
        first = first | _typed_names(form) | {"column": form["target"], "log": "log" in form}
    else:  # a name and a unit stay with their column
        first = _predictor(form["target"], form) | {"kind": ""}
    others = [target for target in others if target["column"] != form["target"]]
    draft.study["targets"] = [_filled(first), *others] if form["target"] else []


def _set_analyses(study: dict[str, Any], ticked: list[str]) -> None:
    study["skip"] = [name for name in OPTIONAL_ANALYSES if name not in ticked]
    for name in FURTHER_METHODS:
        settings = study.pop(name, {})
        study |= {name: settings} if name in ticked else {}


def _set_predictors(draft: Draft, form: Form, before: set[str | None], former_target: dict[str, Any]) -> None:
    """A choice stands until the reason for or against its column changes. `before` are those that were unusable."""
    draft.study["predictors"] = ticked = [_predictor(column, form) for column in form.getlist("predictor")]
    after = {*draft.complete().left_out(), draft.target}
    chosen = {predictor["column"]: predictor for predictor in ticked if predictor["column"] not in after - before}
    chosen |= {
        column: draft.predictor(column) | (former_target if column == former_target.get("column") else {})
        for column in before - after
        if column and column not in chosen
    }
    columns = draft.profile.columns
    draft.study["predictors"] = [chosen[name] for name in columns if name in chosen and name != draft.target]


def _filled(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value != "" and value is not False}


def _predictor(column: str, form: Form) -> dict[str, Any]:
    described = {key: form.get(f"{key}:{column}", "").strip() for key in ("label", "unit")}
    return _filled({"column": column} | described | {"kind": "category" * (column in form.getlist("category"))})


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
