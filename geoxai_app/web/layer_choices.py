"""The editor's rasters and layers: from the form to a draft's keys."""

from itertools import count
from typing import Any

from werkzeug.datastructures import MultiDict

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import DISTANCE, Raster
from geoxai_app.inputs.limits import is_raster
from geoxai_app.inputs.names import alphabetical
from geoxai_app.inputs.rasters.stack import bands_of
from geoxai_app.inputs.tables import sheets_of
from geoxai_app.study.drafting import Draft, profile_of, title_of
from geoxai_app.study.guessing import Profile

STATISTICS = {
    DISTANCE: "Distance to the nearest",
    "mean": "Mean",
    "min": "Min",
    "max": "Max",
    "sum": "Total",
    "cat_max": "Main class",
    "cat_min": "Rarest class",
}
FIRST_RADII = [100, 250, 500, 1000]
Keys = dict[str, Any]


def set_layers(draft: Draft, form: MultiDict[str, str]) -> list[str]:
    """Returns what could not be used. No file name is taken from the form, only a position in the study's lists."""
    study, problems = draft.study, list[str]()
    buffers, rasters = study.get("buffers", {}), list(study.get("rasters", []))
    layers = [_layer(layer, form, str(k)) for k, layer in enumerate(buffers.get("layers", []))]
    action, _, position = form.get("layer_action", "").partition(":")
    listed = rasters if action in ("remove-raster", "circles") else layers
    if position.isdecimal() and int(position) < len(listed):
        chosen = listed[int(position)] if action == "again" else listed.pop(int(position))
        if action == "circles":
            layers += _in_circles(draft, chosen)
        elif action == "again":
            layers.append(dict(chosen))
    _name_apart(layers)

    radii, spacing = buffers.get("radii"), study.get("grid", {}).get("spacing")
    try:
        radii = _metres(form["radii"]) if "radii" in form else radii
        spacing = next(iter(_metres(form["spacing"])), None) if "spacing" in form else spacing
    except GeoXAIError as error:
        problems.append(str(error))
    if not radii and any(
        set(layer.get("statistics", ["mean"])) - {DISTANCE} and not layer.get("radii") for layer in layers
    ):
        radii = FIRST_RADII
    buffers = {key: value for key, value in (buffers | {"radii": radii, "layers": layers}).items() if value}
    has_grid = spacing and layers and not rasters
    tables = {"rasters": rasters, "buffers": layers and buffers, "grid": has_grid and {"spacing": spacing}}
    for key, table in tables.items():
        if table:
            study[key] = table
        else:
            study.pop(key, None)
    return problems


def add_layer(draft: Draft, file: str) -> None:
    """A GeoTIFF gives its cells' values, and a vector layer the distance to its nearest feature."""
    study, path = draft.study, draft.folder / file
    if is_raster(file):
        study["rasters"] = [*study.get("rasters", []), {"file": file}]
        if not draft.bands:
            raise GeoXAIError(f"{file} has no bands of values.")
        study.pop("grid", None)
        _use_bands(draft, [name for name, band in draft.bands.items() if band.path == path])
        return
    sheets = sheets_of(path)
    if len(sheets) < 2 and not profile_of(path).has_shapes:
        raise GeoXAIError(f"{file} has no shapes. A layer is a GeoTIFF, GeoJSON, a GeoPackage or a zipped shapefile.")
    layer = {"name": title_of(file), "file": file, "statistics": [DISTANCE]}
    layers = study.setdefault("buffers", {}).setdefault("layers", [])
    layers.append(layer | ({"sheet": sheets[0]} if len(sheets) > 1 else {}))
    _name_apart(layers)


def _use_bands(draft: Draft, bands: list[str]) -> None:
    """A column that a raster holds too is a predictor, even if it was guessed to be the target."""
    profile, study = draft.profile, draft.study
    if draft.target in bands and draft.target == profile.target(draft.data):
        others = Profile(profile.table.drop(columns=list(draft.bands), errors="ignore"))
        study["targets"] = [{"column": others.target(draft.data) or draft.target}]
    used = {entry["column"]: entry for entry in study["predictors"]}
    wanted = {*used, *(set(bands) - set(draft.left_out()))} - {draft.target}
    study["predictors"] = [used.get(name) or draft.predictor(name) for name in sorted(wanted, key=alphabetical)]


def _layer(layer: Keys, form: MultiDict[str, str], k: str) -> Keys:
    if f"layer-name:{k}" not in form:
        return layer
    typed: Keys = {
        key: form[f"layer-{key}:{k}"].strip()
        for key in ("name", "sheet", "field", "unit", "fill")
        if f"layer-{key}:{k}" in form
    }
    ticked = [name for name in STATISTICS if name in form.getlist(f"layer-statistic:{k}")]
    before = layer.get("statistics", ["mean"])
    before = [before] if isinstance(before, str) else before
    is_changed = ticked and set(ticked) != set(before)
    typed |= {"name": typed["name"] or layer["name"], "statistics": ticked if is_changed else before}
    if typed.get("sheet", layer.get("sheet")) != layer.get("sheet"):
        typed["field"] = ""
    if "fill" in typed:
        typed["fill"] = _number_or_text(typed["fill"])
    return {key: value for key, value in (layer | typed).items() if value != ""}


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _in_circles(draft: Draft, raster: Keys) -> list[Keys]:
    bands = bands_of(draft.folder / raster["file"], Raster.model_validate(raster))
    return [
        {"name": band.name, "file": raster["file"], "statistics": ["cat_max" if band.looks_like_classes else "mean"]}
        | ({"band": band.number} if len(bands) > 1 else {})
        for band in bands
    ]


def _name_apart(layers: list[Keys]) -> None:
    """Two layers may share a name only if they share no statistic, or their predictors would be the same."""
    taken: set[tuple[str, str]] = set()
    for layer in layers:
        statistics = layer.get("statistics", ["mean"])
        names = (layer["name"] if k == 1 else f"{layer['name']}_{k}" for k in count(1))
        layer["name"] = next(name for name in names if not taken & {(name, one) for one in statistics})
        taken |= {(layer["name"], one) for one in statistics}


def _metres(typed: str) -> list[int]:
    words = typed.lower().replace(",", " ").replace(";", " ").replace("m", " ").split()
    if not all(word.isdecimal() and not word.startswith("0") and len(word) < 8 for word in words):
        raise GeoXAIError(f"“{typed}” is not a list of whole metres. Write it like 100, 250, 1000.")
    return [int(word) for word in words]


def described_layers(draft: Draft) -> Keys:
    """What the form says of each raster and layer. One that cannot be read is listed, so that it can be removed."""
    rasters, layers = list[Keys](), list[Keys]()
    for raster in draft.study.get("rasters", []):
        try:
            bands = bands_of(draft.folder / raster["file"], Raster.model_validate(raster))
            grid, noun = bands[0].grid, "band" if len(bands) == 1 else "bands"
            side = f"{grid.cell_metres:.0f} m" if grid.cell_metres < 995 else f"{grid.cell_metres / 1000:.1f} km"
            about = f"{len(bands)} {noun}, {grid.width:,} × {grid.height:,} cells of about {side}"
        except GeoXAIError as error:
            about = str(error)
        rasters.append({"file": raster["file"], "about": about})
    for layer in draft.study.get("buffers", {}).get("layers", []):
        shown = {"statistics": ["mean"]} | layer | {"is_raster": is_raster(layer["file"]), "sheets": [], "fields": []}
        if not shown["is_raster"]:
            try:
                shown["sheets"] = sheets_of(path := draft.folder / layer["file"])
                shown["fields"] = list(profile_of(path, layer.get("sheet")).columns)
            except (GeoXAIError, OSError) as error:
                shown["about"] = str(error)
        layers.append(shown)
    return {"rasters": rasters, "layers": layers, "statistics": STATISTICS}
