"""A column of measurements, some of which may only be known to lie beyond a detection limit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from geoxai_app.inputs.numbers import narrow_text, parse_numbers

UNDETECTED = (
    r"n[./ ]{0,2}[dnq]\.?|b[./]?d[./]?l?\.?|bl[dq]|bql|b?lo[dq]|mdl|tr\.?|traces?|spur(en)?"
    r"|(not|non|un)[- ]?detect(ed|able)?|(below|under|above|over) [a-z ]*(detect|lo[dq]|dl|limit|range|quantif)[a-z ]*"
    r"|nicht nachweisbar|未检出|未檢出|不検出|불검출|н\.? ?[оп]\.?|не обн[а-я.]*"
)
SIGNS = "<>≤≥⩽⩾≦≧"
LIMIT = r"(?P<limit>[-+−–]?[\d.,][\d.,' ]*(?:e[-+]?\d+)?)"
LIMIT_NAME = r"(?:[^\W\d]\.?| ){0,20}"
UNIT = r"[a-zµμ]+/[a-z][a-z23²³]*|pp[mbt]|[%*uj]"
# "<0.5", "ND <0.5", "< LOD (0.5)", "<0.5 mg/kg"; then "ND (0.5)" and "0.5 U"
BEYOND = rf"^(?:{UNDETECTED})? ?\(?[{SIGNS}]=? ?{LIMIT_NAME}[(=:]? ?{LIMIT}\)? ?(?:{UNIT})?$"
FLAGGED = (rf"^(?:{UNDETECTED}) ?[(\[]{LIMIT}[)\]]$", rf"^{LIMIT}(?:u|uj|nd|\(nd\))$")
UNSTATED_LIMIT = rf"{UNDETECTED}|[{SIGNS}]=?{LIMIT_NAME}"
FEW_VALUES = 5
NO_TEXT = pd.Series(dtype=str)
NONE_CENSORED = pd.DataFrame({"side": NO_TEXT, "limit": pd.Series(dtype=float)})


@dataclass(frozen=True)
class Measurements:
    """A value below a limit is half the limit, and one above a limit is the limit."""

    text: pd.Series  # of the cells that are not plain numbers or blanks
    numbers: pd.Series
    unreadable: pd.Series
    censored: pd.DataFrame  # for those cells: `side` ("below" or "above") and `limit`, which is NaN if not stated

    @cached_property
    def holds_words(self) -> bool:
        """Whether the column is text, and not numbers with a few words among them."""
        if self.text.empty:
            return False
        exact = self.numbers.drop(self.censored.index).dropna()
        words = self.text[self.unreadable[self.text.index]]
        if words.empty:  # "<5" and ">5" with nothing between them are two classes
            return exact.empty and self.censored.dropna()["side"].nunique() > 1
        if exact.nunique() <= FEW_VALUES:
            if words.str.contains(r"\d ?(?:[-–+]|to|bis)").any():  # as are "0", "1–5" and ">5"
                return len(words) + len(self.censored) > len(exact)
            return len(words) > len(exact) + self.censored["limit"].count()
        return len(words) > len(exact) and words.nunique() >= exact.nunique()

    @cached_property
    def holds_annotated_numbers(self) -> bool:
        """Whether the words are mostly numbers with a unit or a flag, such as "1.2 m", and so no classes."""
        annotated = self.text[self.text.str.fullmatch(r"[-+~]?\d+([.,]\d+)? ?[^\d\s+-][^\d\s]{0,8}[23]?")]
        return 2 * len(annotated) > len(self.text) and annotated.str.extract(r"([\d.,]+)")[0].nunique() > 2 * FEW_VALUES


def parse_measurements(cells: pd.Series) -> Measurements:
    numbers, unreadable = parse_numbers(cells)
    if not unreadable.any():
        return Measurements(NO_TEXT, numbers, unreadable, NONE_CENSORED)
    text = narrow_text(cells[unreadable])
    limits = _limits(text.drop_duplicates())
    beyond = text[text.isin(limits.index)]
    censored = limits.loc[beyond].set_axis(beyond.index)
    halved = (censored["side"] == "below") & (censored["limit"] > 0)
    numbers.loc[censored.index] = censored["limit"].mask(halved, censored["limit"] / 2)
    return Measurements(text, numbers, unreadable & ~unreadable.index.isin(censored.index), censored)


def _limits(forms: pd.Series) -> pd.DataFrame:
    """The side and the limit of those `forms` that are written as beyond one, by form."""
    written = forms.str.lower().str.replace("&lt;", "<").str.replace("&gt;", ">")
    written = written.str.replace("[\\s\u00a0]+", " ", regex=True)
    written = written[(written.str.len() <= 40) & written.str.match(rf"\(?[{SIGNS}]|{UNDETECTED}|[\d.,]+ ?[un(]")]
    if written.empty:
        return NONE_CENSORED
    parts = written.str.extract(BEYOND)
    limits = parts["limit"]
    for pattern in FLAGGED:
        limits = limits.fillna(written.str.extract(pattern)["limit"])
    limits.name, limits.attrs = forms.name, forms.attrs  # for the column's decimal mark
    limits = parse_numbers(limits)[0]
    known = limits.notna() | written.astype(object).str.fullmatch(UNSTATED_LIMIT).astype(bool)
    sides = np.where(written.str.contains("[>≥⩾≧]|^above|^over"), "above", "below")
    return pd.DataFrame({"side": sides, "limit": limits})[known].set_axis(forms[known.index[known]])
