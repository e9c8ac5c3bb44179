"""Giving a table's rows the shapes of a boundary layer, by key."""

from dataclasses import dataclass

import geopandas
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.names import plain
from geoxai_app.inputs.numbers import to_text


@dataclass(frozen=True)
class Joined:
    geometry: geopandas.GeoSeries  # None where a row's key has no boundary
    names: pd.Series  # the boundaries' own, or empty
    without_row: list[str]
    repeated_in_table: list[str]
    repeated_in_boundaries: list[str]


def plain_text(text: pd.Series) -> pd.Series:
    """Without differences of letter case, Unicode form, width or spacing."""
    return text.map({cell: plain(cell) for cell in text.dropna().unique()}).astype(str)


def comparable(cells: pd.Series) -> pd.Series:
    """Keys as they match: spreadsheets change letter case and drop leading zeros."""
    return plain_text(to_text(cells)).str.replace(r"^0*(\d+?)(\.0+)?$", r"\1", regex=True)


def join(keys: pd.Series, boundaries: geopandas.GeoDataFrame, boundary_key: str, name: str | None = None) -> Joined:
    """Boundaries that share a key are one area."""
    theirs, ours, written = comparable(boundaries[boundary_key]), comparable(keys), to_text(boundaries[boundary_key])
    if (clash := written.groupby(theirs).transform("nunique") > 1).any():
        alike = ", ".join(written[theirs == theirs[clash].iloc[0]].unique())
        raise GeoXAIError(
            f"The boundaries' keys {alike} differ only in letter case or leading zeros. Make them distinct."
        )
    shapes = geopandas.GeoDataFrame({"key": theirs}, geometry=boundaries.geometry.make_valid(method="structure"))
    shapes = shapes[theirs != ""].dissolve("key").geometry
    matched = ours.isin(shapes.index)
    if not matched.any():
        raise GeoXAIError(
            f"No value of “{keys.name}” ({', '.join(to_text(keys)[:3])}…) is among the boundaries' "
            f"“{boundary_key}” ({', '.join(written[:3])}…). Choose other key columns."
        )
    names = to_text(boundaries[name]).groupby(theirs).first() if name else pd.Series(dtype=str)
    return Joined(
        shapes.reindex(ours).set_axis(keys.index),
        names.reindex(ours).fillna("").set_axis(keys.index),
        written[~theirs.isin(ours)].unique().tolist(),
        to_text(keys)[matched & ours.duplicated()].unique().tolist(),
        written[theirs.isin(ours[matched]) & theirs.duplicated()].unique().tolist(),
    )
