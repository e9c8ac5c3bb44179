"""What reading the data did to it, in sentences."""

from typing import Any

from geoxai_app.errors import listed

LISTS = {
    "boundaries_without_row": "Boundaries that no row has the key of",
    "keys_repeated_in_table": "Keys that several rows have, so that those rows share one area",
    "keys_repeated_in_boundaries": "Keys that several boundaries have, which are merged into one area",
    "rows_moved": "Rows moved to their place's split, so that no place is both trained on and tested",
    "missing_codes": "Read as no value",
}


def data_notices(notices: dict[str, Any], most: int = 20) -> list[str]:
    """`notices` are those of `Prepared`, or a summary that includes them. No list is longer than `most`."""
    by_reason: dict[str, list[int]] = {}
    for dropped in notices.get("dropped", []):
        by_reason.setdefault(dropped["reason"], []).append(dropped["row"])
    sentences = [
        f"Left out {'row' if len(rows) == 1 else 'rows'} {listed(rows, most)}. {reason}."
        for reason, rows in by_reason.items()
    ]
    if len(sentences) > most:
        sentences[most:] = [f"Rows were left out for {len(sentences) - most:,} more reasons."]
    sentences += [f"{text}: {listed(notices[key], most)}." for key, text in LISTS.items() if notices.get(key)]
    sentences += map(_censored, notices.get("censored", []))
    return [*data_warnings(notices), *sentences, *notices.get("notes", [])]


def data_warnings(notices: dict[str, Any]) -> list[str]:
    """Those notices that change what the scores mean."""
    return [
        *(
            f"Most of the target is beyond a detection limit: {target['count']:,} of {target['of']:,} values of "
            f"“{target['column']}”. Scores and explanations then reflect the limits as much as the measurements."
            for target in notices.get("mostly_censored", [])
        ),
        *(
            f"The {rows['split']} split is kept as given, but {rows['count']:,} of its {rows['of']:,} rows are at the "
            "same places as training rows. Its scores show skill at known places, not at new ones."
            for rows in notices.get("splits_at_training_places", [])
        ),
    ]


def _censored(cells: dict[str, Any]) -> str:
    count, side, limits = cells["count"], cells["side"], [f"{limit:g}" for limit in cells["limits"]]
    values = "1 value" if count == 1 else f"{count:,} values"
    where = " at the places to predict at" if cells.get("places") else ""
    subject = f"{values} of “{cells['column']}”{where} {'is' if count == 1 else 'are'} {side} a detection limit"
    if not limits:
        return f"{subject} that is not stated, and read as missing."
    return f"{subject} ({listed(limits, 5)}), and read as {'half the' if side == 'below' else 'that'} limit."
