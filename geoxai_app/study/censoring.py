"""Keeping count of the values that lie beyond a detection limit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.inputs.measurements import Measurements


@dataclass
class Censoring:
    cells: list[pd.DataFrame] = field(default_factory=list)  # side, limit, column and value, by row

    def add(self, column: str, measurements: Measurements, rows: pd.Index) -> None:
        if len(censored := measurements.censored[measurements.censored.index.isin(rows)]):
            self.cells.append(censored.assign(column=column, value=measurements.numbers[censored.index]))

    def marks(self, rows: pd.Index) -> pd.Series:
        """For each row, what was beyond a limit there, as in "no2 below 8, read as 4"."""
        phrases: dict[int, list[str]] = {}
        for cells in self.cells:
            for row, side, limit, column, value in cells.itertuples():
                limit, value = ("its limit", "missing") if np.isnan(limit) else (f"{limit:g}", f"{value:g}")
                phrases.setdefault(row, []).append(f"{column} {side} {limit}, read as {value}")
        marks = pd.Series({row: "; ".join(said) for row, said in phrases.items()}, dtype=str)
        return marks.reindex(rows, fill_value="")

    def counts(self) -> list[dict[str, Any]]:
        """By column and side. Cells that state no limit are counted apart."""
        if not self.cells:
            return []
        cells = pd.concat(self.cells, ignore_index=True)
        groups = cells.groupby(["column", "side", cells["limit"].isna().to_numpy()], sort=False)["limit"]
        return [
            {"column": column, "side": side, "count": len(limits), "limits": sorted(set(limits.dropna()))}
            for (column, side, _), limits in groups
        ]


def mostly_censored(censoring: Censoring, observed: pd.Series, target: str) -> list[dict[str, Any]]:
    counts = [count for count in censoring.counts() if count["column"] == target]
    censored = sum(count["count"] for count in counts)
    total = int(observed.notna().sum()) + sum(count["count"] for count in counts if not count["limits"])
    return [{"column": target, "count": censored, "of": total}] if 2 * censored > total else []
