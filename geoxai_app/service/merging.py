"""Comparing and joining versions of a study file's keys, so that no editor's change erases another's unseen."""

from typing import Any, NamedTuple

from geoxai_app.study.drafting import GUESSED_KEYS

Keys = dict[str, Any]
METHODS = ("selection", "repeated", "local")


class Change(NamedTuple):
    key: tuple[str, ...]
    before: Any  # None if the key is absent
    after: Any


def _tables(study: Keys) -> Keys:
    """With lists as tables, as two people may change different items of one."""

    def described(entry: str | Keys) -> Keys:
        return {"column": entry} if isinstance(entry, str) else entry

    return {key: value for key, value in study.items() if key != "format"} | {
        "targets": [described(target) for target in study.get("targets", [])],
        "predictors": {entry["column"]: entry for entry in map(described, study.get("predictors", []))},
        "skip": dict.fromkeys(study.get("skip", []), True),
        "data": {key: value for key, value in study["data"].items() if value not in ("", None)},
    }


def changes(before: Keys, after: Keys) -> list[Change]:
    def compare(key: tuple[str, ...], old: Any, new: Any) -> list[Change]:
        if isinstance(old, dict) and isinstance(new, dict):
            return [change for name in old | new for change in compare((*key, name), old.get(name), new.get(name))]
        return [] if old == new else [Change(key, old, new)]

    return compare((), _tables(before), _tables(after))


def merged(base: Keys, earlier: Keys, later: Keys) -> tuple[Keys, list[Change]]:
    """Both versions' changes to `base`. Where they clash the later stands, and what it replaced is listed."""
    clashes = []

    def join(key: tuple[str, ...], common: Any, first: Any, second: Any) -> Any:
        if second == common:
            return first
        if first in (common, second):
            return second
        if all(isinstance(version, dict) for version in (common, first, second)):
            joined = {n: join((*key, n), common.get(n), first.get(n), second.get(n)) for n in first | second}
            return {name: value for name, value in joined.items() if value is not None}
        clashes.append(Change(key, first, second))
        return second

    study = join((), _tables(base), _tables(earlier), _tables(later))
    lists = {"predictors": list(study["predictors"].values()), "skip": list(study["skip"])}
    return without_guesses(study | lists), clashes


def without_guesses(study: Keys) -> Keys:
    """What a complete study leaves out was declined, and is not to be guessed again."""
    return study | {"data": dict.fromkeys(GUESSED_KEYS, "") | study["data"]}
