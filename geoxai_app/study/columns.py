"""From a table's cells to a target's and predictors' values.

Measured rows settle how a column is read. Other rows conform to them, so that adding one changes no model.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.joining import comparable, plain_text
from geoxai_app.inputs.measurements import parse_measurements
from geoxai_app.inputs.names import plain
from geoxai_app.inputs.numbers import BLANK, checked_numbers, codes_in, parse_numbers, to_text
from geoxai_app.settings import MAX_LEVELS
from geoxai_app.study.censoring import Censoring
from geoxai_app.study.schema import Predictor, Study, Target
from geoxai_app.study.task import task_of


@dataclass
class ColumnReader:
    """Reads the columns of one file, and keeps what there is to say of them."""

    study: Study
    codes: list[str] = field(default_factory=list)
    censoring: Censoring = field(default_factory=Censoring)

    def target_codes(self, cells: pd.Series, target: Target) -> Sequence[float]:
        """The target's codes for no value."""
        measurements = parse_measurements(cells)
        codes = () if self.study.mobile else self._codes(target.column, measurements.numbers, None)
        self.censoring.add(target.column, measurements, cells.index)
        return codes

    def predictors(self, table: pd.DataFrame, settled: pd.DataFrame | None = None) -> pd.DataFrame:
        """`settled` holds the values of the measured rows, unless these are the measured rows."""
        return pd.DataFrame(
            {
                p.column: self._predictor(table[p.column], p, None if settled is None else settled[p.column])
                for p in self.study.predictors
            }
        )

    def _predictor(self, cells: pd.Series, predictor: Predictor, settled: pd.Series | None) -> pd.Series:
        if predictor.levels:
            return _ordered(to_text(cells), predictor)
        measurements, is_buffer = parse_measurements(cells), predictor.column in self._buffer_columns
        numbers = measurements.numbers
        is_sampled = predictor.column in cells.attrs.get("sampled", ())  # a raster has its own codes
        codes = () if is_buffer or is_sampled else self._codes(predictor.column, numbers, settled)
        if settled is not None:
            is_number = settled.dtype == float
        elif predictor.kind:
            is_number = predictor.kind == "number"
        else:
            is_number = not measurements.holds_words or measurements.holds_annotated_numbers
        if is_number:
            self.censoring.add(predictor.column, measurements, cells.index)
            return checked_numbers(cells, numbers.mask(numbers.isin(codes)), measurements.unreadable)
        levels = levels_of(cells, codes, settled)
        if levels.nunique() > MAX_LEVELS:
            raise GeoXAIError(
                f"The predictor “{predictor.column}” is read as a category with {levels.nunique():,} levels, such as "
                f"“{levels.dropna().iloc[0]}”. The limit is {MAX_LEVELS}. Write it as plain numbers, or leave it out."
            )
        return levels

    @cached_property
    def _buffer_columns(self) -> set[str]:
        return {predictor.column for predictor in self.study.predictors} - set(self.study.table_predictors)

    def _codes(self, column: str, numbers: pd.Series, settled: pd.Series | None) -> Sequence[float]:
        """The column's codes for no value. What measured rows hold as a value is no code."""
        stated, known = self.study.data.missing, numbers[:0] if settled is None else parse_numbers(settled)[0]
        codes = [code for code in codes_in(pd.concat([known, numbers]), stated) if not (known == code).any()]
        self.codes += [f"{code:g} in {column}" for code in codes if code not in (stated or ())]
        return codes

    def notices(self) -> dict[str, list[Any]]:
        return {"missing_codes": list(dict.fromkeys(self.codes)), "censored": self.censoring.counts()}


def observed_values(cells: pd.Series, target: Target, codes: Sequence[float]) -> pd.Series:
    measurements = parse_measurements(cells)
    if measurements.holds_words and not measurements.holds_annotated_numbers:
        raise GeoXAIError(
            f'The target “{target.column}” holds text, not numbers. Model it as classes (task = "classes").'
        )
    numbers = measurements.numbers
    values = checked_numbers(cells, numbers.mask(numbers.isin(codes)), measurements.unreadable)
    if target.log and (values <= 0).any():
        row = (values <= 0).idxmax()
        raise GeoXAIError(
            f"Row {row} of “{target.column}” is {values[row]:g}, which has no logarithm. Model it without one."
        )
    return task_of(target).encode(values)


def levels_of(cells: pd.Series, codes: Sequence[float], settled: pd.Series | None = None) -> pd.Series:
    """Levels that differ only in letter case, Unicode form or width, or as 1 and 1.0 do, are one level.

    It has its spelling among the `settled` levels, or else its commonest.
    """
    text = to_text(cells).str.normalize("NFC").str.replace("[\\s\u00a0]+", " ", regex=True)
    text = text.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)
    text = text.mask((text == "") | parse_numbers(cells)[0].isin(codes))
    commonest_last = text.value_counts().sort_index().sort_values(kind="stable").index
    spelled = {
        plain(level): level for level in (*commonest_last, *(() if settled is None else settled.dropna().unique()))
    }
    return plain_text(text).map(spelled).astype(str)


def _ordered(text: pd.Series, predictor: Predictor) -> pd.Series:
    spelled = dict(zip(comparable(pd.Series(predictor.levels)), predictor.levels, strict=True))
    levels = text.map(dict(zip(distinct := text.drop_duplicates(), comparable(distinct).map(spelled), strict=True)))
    if unknown := sorted(
        cell for cell in text[levels.isna().to_numpy()].unique() if not re.fullmatch(BLANK, cell.lower())
    ):
        raise GeoXAIError(f"“{predictor.column}” holds “{unknown[0]}”, which is not among its levels or classes.")
    return levels.astype(str)
