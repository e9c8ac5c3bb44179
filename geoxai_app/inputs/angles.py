"""Coordinates as numbers, or as degrees, minutes and seconds in one column or several."""

import re

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.axes import part_of
from geoxai_app.inputs.numbers import checked_numbers, narrow_text, parse_numbers, to_numbers

SPELLED = {
    "N": r"north|nord|norte|北[纬緯]|북위|с\.? ?ш\.?|lu",
    "S": r"south|s[üu][drl]|南[纬緯]|남위|ю\.? ?ш\.?|ls",
    "E": r"east|ost|l?este?|[东東][经經経]|동경|в\.? ?д\.?|bt",
    "W": r"west|ouest|oeste|ovest|西[经經経]|서경|з\.? ?д\.?|bb",
}
SIDE = "|".join([*SPELLED.values(), "[nsewo]"])
SIDES = ("EWO", "NS")  # of x and y
NUMBER = r"\d+(?:[.,]\d+)?"
ANGLE = re.compile(
    rf"(?P<before>{SIDE})? ?(?P<sign>[-−–+])? ?(?P<degrees>{NUMBER})(?: ?(?:[°º˚度도]|deg|d|o(?= ?\d)))?"
    rf"(?:[ :-]*(?<![\d.,])(?P<minutes>{NUMBER})(?: ?(?:['′’‘´`分분]|min|(?P<m>m)))?"
    rf"(?:[ :-]*(?<![\d.,])(?P<seconds>{NUMBER})(?: ?(?:[\"″”“秒초]|['′’´`]{{2}}|sec|(?(m)s|(?!))))?)?)?"
    rf" ?(?P<after>{SIDE})?",
    re.IGNORECASE,
)
NEGATIVE_HEADER = (r"(°|\(|deg(rees)?[ _]?) ?w(est)?\b", r"(°|\(|deg(rees)?[ _]?) ?s(outh)?\b")


def side_of(text: str) -> str:
    return next((side for side, names in SPELLED.items() if re.fullmatch(names, text, re.IGNORECASE)), text.upper())


def parse_angle(text: str) -> tuple[float, str]:
    """Degrees, negative to the south and west, and the hemisphere if it is named. NaN if the text is no angle."""
    if not (match := ANGLE.fullmatch(" ".join(text.split()))) or (match["before"] and match["after"]):
        return np.nan, ""
    parts = [float(match[part].replace(",", ".")) for part in ("degrees", "minutes", "seconds") if match[part]]
    if any(part % 1 for part in parts[:-1]) or any(part > 60 for part in parts[1:]):
        return np.nan, ""
    side = side_of(match["before"] or match["after"] or "")
    size = sum(part / 60**k for k, part in enumerate(parts))
    return (-size if side in ("S", "W") or match["sign"] not in (None, "+") else size), side


def further_parts(table: pd.DataFrame, column: str, axis: int) -> dict[str, str]:
    """The columns that hold the minutes, seconds and hemisphere of the degrees in `column`."""
    names = [str(name) for name in table.columns if name != column]
    parts = {part: name for name in names if (part := part_of(column, name))}
    # A heading that spans three columns leaves two without a name.
    following = table.columns[table.columns.get_loc(column) + 1 :][:3]
    for part, name in zip(("minutes", "seconds", "hemisphere"), following, strict=False):
        if not re.fullmatch(r"column \d+", name):
            break
        parts.setdefault("hemisphere" if _holds_sides(table[name], axis) else part, name)
    lone = [name for name in names if re.sub(r"\W|_", "", name).upper() in (("EW", "WE"), ("NS", "SN"))[axis]]
    sides = [name for name in (parts.pop("hemisphere", None), *lone) if name and _holds_sides(table[name], axis)]
    # lon_min beside decimal degrees is the edge of a box.
    whole = (parse_numbers(table[column])[0].dropna() % 1 == 0).all()
    sixtieths = "minutes" in parts and parse_numbers(table[parts["minutes"]])[0].between(0, 60).mean() > 0.5
    return (parts if whole and sixtieths else {}) | ({"hemisphere": sides[0]} if sides else {})


def _holds_sides(cells: pd.Series, axis: int) -> bool:
    sides = {side_of(text) for text in narrow_text(cells).unique()[:20]} - {""}
    return bool(sides) and sides <= set(SIDES[axis])


def read_axis(table: pd.DataFrame, column: str, axis: int, missing: tuple[float, ...]) -> tuple[pd.Series, list[str]]:
    """One coordinate of each row (axis 0 is x), and notes on how it was read."""
    cells, parts = table[column], further_parts(table, column, axis)
    values, unreadable = parse_numbers(cells)
    sides = pd.Series("", cells.index)
    if unreadable.any():
        values[unreadable], sides[unreadable] = map(
            list, zip(*map(parse_angle, narrow_text(cells[unreadable])), strict=True)
        )
    if (unreadable := unreadable & values.isna()).any():
        row = unreadable.idxmax()
        raise GeoXAIError(
            f"Row {row} of “{column}” holds “{cells[row]}”, which is no coordinate. "
            "Write it like 51.6182 or 51°37'05\"N, or leave the cell empty."
        )
    values = checked_numbers(cells, values.mask(values.isin(missing)), unreadable)
    if (sides[values.notna()] != "").all():
        values = _unpacked(values)
    negative = pd.Series(np.signbit(values), values.index)  # as in −0° 30′
    for part, divisor in (("minutes", 60), ("seconds", 3600)):
        if part in parts:
            sixtieths = to_numbers(table[parts[part]], missing)
            if (wrong := sixtieths.abs() > 60).any():
                row = wrong.idxmax()
                raise GeoXAIError(f"Row {row} of “{parts[part]}” is {sixtieths[row]:g}, but {part} end at 60.")
            negative |= sixtieths < 0
            # Without its minutes, a place is only known to 100 km.
            values = values.abs() + (sixtieths if part == "minutes" else sixtieths.fillna(0)).abs() / divisor
    if "hemisphere" in parts:
        sides = narrow_text(table[parts["hemisphere"]]).map(side_of)
    _check_sides(sides, column, axis)
    notes = [f"“{column}” is combined with {' and '.join(f'“{name}”' for name in parts.values())}."] if parts else []
    if re.search(NEGATIVE_HEADER[axis], column, re.IGNORECASE) and not negative.any() and (sides == "").all():
        sides[:] = "WS"[axis]
        notes.append(f"“{column}” is read as degrees {('west', 'south')[axis]}.")
    return values.abs().mask(negative | sides.isin(["S", "W"]), -values.abs()), notes


def _unpacked(values: pd.Series) -> pd.Series:
    """513705N is 51°37′05″, unless some minutes or seconds pass 60, as they soon do among metres."""
    size = values.abs()
    minutes, seconds = size // 100 % 100, size % 100
    is_packed = size.count() >= 10 and 18_000 < size.max() <= 1_800_000 and max(minutes.max(), seconds.max()) < 60
    return np.sign(values) * (size // 10_000 + minutes / 60 + seconds / 3600) if is_packed else values


def _check_sides(sides: pd.Series, column: str, axis: int) -> None:
    if (sides == "O").any():  # Ost, or Ouest
        raise GeoXAIError(
            f"Row {(sides == 'O').idxmax()} of “{column}” has O, which may be east or west. Write E or W."
        )
    if (wrong := ~sides.isin(["", *SIDES[axis]])).any():
        raise GeoXAIError(
            f"Row {wrong.idxmax()} of “{column}” has {sides[wrong.idxmax()]}, so it is no "
            f"{('longitude', 'latitude')[axis]}. Correct it, or swap x and y."
        )
