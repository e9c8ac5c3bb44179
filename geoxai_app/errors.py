"""The one error that users are meant to read."""

from collections.abc import Collection
from itertools import islice


class GeoXAIError(ValueError):
    """A problem that the user can fix. The message names the cause, and is shown without a traceback."""


def listed(items: Collection[object], most: int = 20) -> str:
    """For a message: the first few, and how many more there are."""
    first = ", ".join(map(str, islice(items, most)))
    return f"{first} and {len(items) - most:,} more" if len(items) > most else first
