"""From a table's cells to a target's and predictors' values.

Measured rows settle how a column is read. Other rows conform to them, so that adding one changes no model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.joining import comparable
from geoxai_app.inputs.numbers import BLANKS, holds_words, missing_codes, parse_numbers, to_numbers, to_text
from geoxai_app.settings import MAX_LEVELS
from geoxai_app.study.schema import Predictor, Study, Target


@dataclass
class ColumnReader:
    study: Study
    notices: dict[str, list[str]] = field(default_factory=lambda: {"missing_codes": []})

    def target(self, cells: pd.Series, target: Target) -> pd.Series:
        return observed_values(cells, target, () if self.study.mobile else self._codes(cells, None))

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
        is_buffer = predictor.column in self._buffer_columns
        codes = () if is_buffer else self._codes(cells, settled)
        if settled is not None:
            is_number = settled.dtype == float
        else:
            is_number = predictor.kind == "number" or (predictor.kind is None and not holds_words(cells))
        if is_number:
            return to_numbers(cells, codes)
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

    def _codes(self, cells: pd.Series, settled: pd.Series | None) -> Sequence[float]:
        """The column's codes for no value. What measured rows hold as a value is no code."""
        if self.study.data.missing is not None:
            return self.study.data.missing
        numbers = parse_numbers(cells)[0]
        known = numbers[:0] if settled is None else parse_numbers(settled)[0]
        codes = [code for code in missing_codes(pd.concat([known, numbers])) if not (known == code).any()]
        said = self.notices["missing_codes"]
        said += [notice for code in codes if (notice := f"{code:g} in {cells.name}") not in said]
        return codes


def observed_values(cells: pd.Series, target: Target, codes: Sequence[float]) -> pd.Series:
    if holds_words(cells):
        raise GeoXAIError(f"The target “{target.column}” holds text. Only regression is supported: choose a number.")
    values = to_numbers(cells, codes)
    if target.log and (values <= 0).any():
        row = (values <= 0).idxmax()
        raise GeoXAIError(f"Row {row} of “{target.column}” is {values[row]:g}, which has no logarithm. Switch log off.")
    return np.log(values) if target.log else values


def levels_of(cells: pd.Series, codes: Sequence[float], settled: pd.Series | None = None) -> pd.Series:
    """Levels that differ only in letter case, or as 1 and 1.0 do, are one level, under its commonest spelling."""
    text, numbers = to_text(cells), parse_numbers(cells)[0]
    text = text.mask((text == "") | numbers.isin(codes))
    text = text.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True).str.replace("[\\s\u00a0]+", " ", regex=True)
    same = text.str.lower()
    spellings = pd.DataFrame({"same": same, "text": text}).value_counts().reset_index()
    spelled = spellings.groupby("same")["text"].first().to_dict()
    if settled is not None:
        spelled |= {level.lower(): level for level in settled.dropna().unique()}
    return same.map(spelled).astype(str)


def _ordered(text: pd.Series, predictor: Predictor) -> pd.Series:
    spelled = dict(zip(comparable(pd.Series(predictor.levels)), predictor.levels, strict=True))
    levels = text.map(dict(zip(distinct := text.drop_duplicates(), comparable(distinct).map(spelled), strict=True)))
    if unknown := sorted(cell for cell in text[levels.isna().to_numpy()].unique() if cell.lower() not in BLANKS):
        raise GeoXAIError(f"“{predictor.column}” holds “{unknown[0]}”, which is not among its levels or classes.")
    return levels.astype(str)
