"""The numbers that a chart draws, as a table."""

import re
from html import unescape
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.figures.theme import Figure


def _text(markup: Any) -> Any:
    return unescape(re.sub("<[^>]+>", "", markup.replace("<br>", " "))) if isinstance(markup, str) else markup


def _along(axis: dict[str, Any], values: list[Any]) -> list[Any]:
    """On an axis of names, a position stands for the nearest name."""
    if "ticktext" not in axis:
        return [_text(value) for value in values]
    names = dict(zip(axis["tickvals"], map(_text, axis["ticktext"]), strict=True))
    return [None if value is None else names.get(round(value)) for value in values]


def chart_table(figure: Figure, ids: np.ndarray) -> pd.DataFrame:
    """A row for each mark. A chart whose marks do not tell it all carries its own table, under `meta`."""
    layout = figure["layout"]
    if "meta" in layout:
        headings, *rows = layout["meta"]["table"]
        return pd.DataFrame([list(map(_text, row)) for row in rows], columns=headings).dropna(axis=1, how="all")
    axes = {key: layout.get(f"{key}axis", {}) for key in "xy"}
    titles = {key: _text(axis.get("title", {}).get("text")) or axis.get("name", "Name") for key, axis in axes.items()}
    if titles["x"] == titles["y"]:
        titles["y"] += " (y)"
    parts = []
    for trace in (trace for trace in figure["data"] if trace.get("hoverinfo") != "skip"):
        columns = {titles[key]: _along(axes[key], trace[key]) for key in "xy"}
        if trace["type"] == "heatmap":
            grid = pd.MultiIndex.from_product(
                [columns[titles["y"]], columns[titles["x"]]], names=[titles["y"], titles["x"]]
            )
            parts.append(pd.DataFrame({_text(trace["name"]): np.ravel(trace["z"])}, grid).reset_index())
            continue
        linked = {"id": ids[trace["customdata"]]} if trace.get("meta") == "sites" else {}
        spread = {"SD": bars["array"]} if (bars := trace.get("error_x") or trace.get("error_y")) else {}
        own = {"series": _text(trace.get("name"))} | linked | columns | spread
        marks = pd.DataFrame(own | ({"detail": list(map(_text, trace["hovertext"]))} if linked else {}))
        parts.append(marks.dropna(subset=list(titles.values()), how="all"))  # such a point only breaks a line
    return pd.concat(parts, ignore_index=True).dropna(axis=1, how="all")
