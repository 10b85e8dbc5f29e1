"""How a part of the analysis declines when the data cannot support it, without stopping the other parts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")


@dataclass(frozen=True)
class Missing:
    """Stands in for a result. `needs` completes the sentence "This needs ..."."""

    needs: str


class TooLittle(Exception):
    pass


def need(enough: object, what: str) -> None:
    if not enough:
        raise TooLittle(what)


def need_count(count: int, least: int, what: str) -> None:
    need(count >= least, f"at least {least} {what}; the data has {count}")


def given(result: T | Missing) -> T:
    """An earlier result that this part rests on; what it lacked, this part lacks too."""
    if isinstance(result, Missing):
        raise TooLittle(result.needs)
    return result


def attempt(part: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | Missing:
    try:
        return part(*args, **kwargs)
    except TooLittle as lack:
        return Missing(str(lack))
