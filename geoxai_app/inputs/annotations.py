"""Rows that people add to a table, and that are no observations."""

import pandas as pd

from geoxai_app.inputs.numbers import parse_numbers, to_text

TOTAL = r"(?i)(grand |sub)?(totals?|totale|sum|summe|gesamt|insgesamt|mean|average):?"
EDGE_ROWS = 6


def annotation_rows(table: pd.DataFrame) -> pd.Series:
    """Why each row is not data, or "" where it is."""
    reasons = pd.Series("", table.index)
    plain = pd.DataFrame(table).loc[:, [dtype.name != "geometry" for dtype in table.dtypes]]
    if plain.shape[1] < 3 or plain.shape[1] < table.shape[1]:  # a layer has only its features
        return reasons
    top = [parse_numbers(cells) for _, cells in plain[:EDGE_ROWS].items()]
    numeric = [words for numbers, words in top if numbers[1:].notna().any() and not words[1:].any()]
    if (
        numeric
        and sum(words.iloc[0] for words in numeric) >= 1
        and not any(numbers[:1].notna().any() for numbers, _ in top)
    ):
        reasons.iloc[0] = "It holds units"
    ends = plain[-EDGE_ROWS:].apply(to_text)
    labelled = ends.iloc[:, 0].str.fullmatch(TOTAL) | ((ends.iloc[:, 0] == "") & ends.iloc[:, 1].str.fullmatch(TOTAL))
    # Not where the word is an ordinary value of its column.
    if labelled.any() and to_text(plain.iloc[:, 0]).str.fullmatch(TOTAL).sum() <= labelled.sum() < EDGE_ROWS / 2:
        reasons[ends.index[labelled]] = "It is a total"
    reasons[((plain != "") & (plain != "-") & plain.notna()).sum(axis=1) <= 1] = "It is a note"
    return reasons
