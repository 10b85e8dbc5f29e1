"""How long jobs report their progress without knowing who watches."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    """Wraps the iterable of a long job. `rich.progress.track` is one."""

    def __call__(self, items: Iterable[T], /, *, total: int, description: str) -> Iterable[T]: ...


def silent(items: Iterable[T], /, *, total: int, description: str) -> Iterable[T]:
    return items
