"""Changes to a study, in the editor's words."""

from typing import Any

from geoxai_app.service.merging import METHODS, Change

FIELDS = {
    "title": "Study title",
    "targets": "Target",
    "sheet": "Sheet or layer",
    "file": "Table",
    "location": "Column of places",
    "x_first": "Longitude first",
    "decimal": "Decimal mark",
    "boundary_sheet": "Layer of the boundaries",
    "boundary_name": "Names from the boundaries",
    "x": "Longitude or x",
    "y": "Latitude or y",
    "time": "Date or time",
    "month": "Month",
    "day": "Day",
    "calendar": "Predictors from the time",
    "crs": "CRS",
    "missing": "Codes for no value",
    "split": "Train and test column",
    "group": "Hold out together by",
    "predict_at": "Unmeasured places",
    "predict_sheet": "Sheet of unmeasured places",
}


def in_words(change: Change) -> tuple[str, str, str]:
    """What changed, what it was, and what it is."""
    before, after = change.before, change.after
    match change.key:
        case ("predictors", column):
            return f"Predictor {column}", *(("used", "not used") if after is None else ("not used", "used"))
        case ("predictors", column, key):
            what = f"The {key} of {column}"
        case ("skip", analysis):
            return analysis.replace("_", " ").capitalize(), *(("on", "off") if after else ("off", "on"))
        case (method,) if method in METHODS and None in (before, after):
            return f"The {method} analysis", *(("on", "off") if after is None else ("off", "on"))
        case ("data", key) | (key,):
            what = FIELDS.get(key, key.replace("predict_", "unmeasured places' ").replace("_", " ").capitalize())
        case _:
            what = ".".join(change.key)
    return what, _text(before), _text(after)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value)) or "none"
    if isinstance(value, dict):
        details = ", ".join(key if item is True else f"{key} {_text(item)}" for key, item in value.items())
        return details.removeprefix("column ")
    return "none" if value is None else str(value)
