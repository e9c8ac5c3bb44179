"""Names of columns and sheets, as people type them."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

from geoxai_app.errors import GeoXAIError, listed

INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def plain(text: str) -> str:
    """Without differences of letter case, Unicode form, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(INVISIBLE).split()).casefold()


def folded(name: object) -> str:
    return plain(str(name).replace("_", " "))


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def says(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words(name))


def alphabetical(name: str) -> tuple[list[str], str]:
    """A sort key that puts bio_2 before bio_10."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", folded(name))], name


def matching(names: Sequence[str], name: str) -> list[str]:
    return [other for other in names if other == name] or [other for other in names if folded(other) == folded(name)]


def find_name(names: Sequence[str], name: str, absent: str) -> str:
    """The one of `names` that is `name`, but for letter case and spacing."""
    matches = matching(names, name) or [*matching(names, f"{name} (1)"), *matching(names, f"{name} (2)")]
    if len(matches) > 1:
        raise GeoXAIError(f"Several columns are named “{name}”. Choose “{matches[0]}” or “{matches[1]}”.")
    if not matches or folded(matches[0]) != folded(name):
        close = get_close_matches(name, names, n=1)
        hint = f"Did you mean “{close[0]}”?" if close else f"It has: {listed(names, 30)}."
        raise GeoXAIError(f"{absent} “{name}”. {hint}")
    return matches[0]
