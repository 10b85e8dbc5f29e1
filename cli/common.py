"""What commands share: reading their options, opening a study, and printing."""

import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ..errors import UserError

if TYPE_CHECKING:
    from rich.console import Console

    from ..controller.study import Study

T = TypeVar("T")


def assignments(option: str, texts: Sequence[str] | None) -> dict[str, str]:
    """Options written as NAME=VALUE."""
    pairs = [text.partition("=") for text in texts or ()]
    if wrong := [name for name, equals, _ in pairs if not equals]:
        raise UserError(f"{option} {wrong[0]}: give it in the form NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def size_of(option: str, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*([1-9]\d{0,4})\s*[xX×,]\s*([1-9]\d{0,4})\s*", text)):
        raise UserError(f"{option} {text}: give a width and a height in pixels, like 800x600.")
    return int(match[1]), int(match[2])


def settings_of(overrides: Sequence[str] | None) -> dict[str, object]:
    from ..controller.study.settings_file import parse_overrides

    return parse_overrides(assignments("--set", overrides))


def open_study(folder: Path, overrides: Sequence[str] | None = None) -> "Study":
    """Every command also takes in what a local display saved after its controller had died."""
    from ..controller.study import Study
    from ..controller.study.folder import JOURNAL_FOLDER
    from ..controller.study.record import collect

    study = Study(folder, settings_of(overrides))
    if (folder / JOURNAL_FOLDER).is_dir():
        with suppress(UserError), study.store() as store:  # the command itself reports a damaged record, or mends it
            collect(study, store)
    return study


def console(*, stderr: bool = False) -> "Console":
    """Markup is off, so that users' text stays text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(*lines: str) -> None:
    """Tell the user what is not the command's result."""
    for line in lines:
        print(line, file=sys.stderr, flush=True)


def track(items: Iterable[T], /, *, total: int, description: str) -> Iterable[T]:
    """A progress bar on stderr, at a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.progress import track as bar

    return bar(items, total=total, description=description, console=console(stderr=True), transient=True)


def print_json(data: object) -> None:
    """Print structs, dataclasses, paths and numpy values."""
    import msgspec

    def plain(value: object) -> object:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(data, enc_hook=plain)) + b"\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    console().print(table)


def report(data: object, text: str, *, as_json: bool) -> None:
    """Print a command's result, for a program or for a person."""
    if as_json:
        print_json(data)
    else:
        print(text)
