"""What reading the data did to it, in sentences."""

from typing import Any

from geoxai_app.errors import listed

LISTS = {
    "boundaries_without_row": "Boundaries that no row has the key of",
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
    return sentences + notices.get("notes", [])
