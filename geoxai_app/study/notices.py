"""What reading a study's files did to them, by kind."""

from typing import Any


def merged_notices(first: dict[str, list[Any]], second: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """What holds for both files is said once."""
    return {
        kind: [*first.get(kind, []), *(notice for notice in second.get(kind, []) if notice not in first.get(kind, []))]
        for kind in first | second
    }
