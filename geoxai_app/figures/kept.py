"""What is the same for every site or tile is worked out once, and kept for as long as its study is."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from geoxai_app.service.results import StudyResults

P = ParamSpec("P")
T = TypeVar("T")


def kept(compute: Callable[Concatenate[StudyResults, P], T]) -> Callable[Concatenate[StudyResults, P], T]:
    """The answer must not change as more steps finish, nor hold on to the results. Treat it as read-only."""
    answers: WeakKeyDictionary[StudyResults, dict[Any, T]] = WeakKeyDictionary()

    @wraps(compute)
    def answer(results: StudyResults, /, *args: P.args, **kwargs: P.kwargs) -> T:
        known, key = answers.setdefault(results, {}), (*args, *kwargs.items())
        if key not in known:
            known[key] = compute(results, *args, **kwargs)
        return known[key]

    return answer
