"""The options of every command that reads a user's table."""

from typing import Annotated

import typer

Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="OURS=THEIRS", help="What the table calls one of our columns. Repeat it."),
]
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="Such as windows-1250. Default: Unicode, or else windows-1252."),
]
