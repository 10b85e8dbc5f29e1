"""The arguments and options that several groups of commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

StudyFolder = Annotated[Path, Argument(metavar="STUDY", help="The study's folder.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON; all else goes to stderr.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a setting of study.toml, this once.")
]
Age = Annotated[float | None, Option("--age", metavar="N", help="The participant's age in years.")]
ColourTable = Annotated[
    Path | None, Option(metavar="FILE", help="Lissner and Urban's LAB2000HL.mat, in place of the built-in table.")
]

Display = Annotated[
    str | None, Option("--display", metavar="STATION", help="A paired station. Default: this machine's screen.")
]
Monitor = Annotated[
    str | None,
    Option("--screen", metavar="NAME", help="Which monitor: its output (HDMI-1), its model, or its number from 0."),
]
Windowed = Annotated[bool, Option("--windowed", help="Use a window in place of the full screen; for pilots only.")]
Pilot = Annotated[bool, Option("--pilot", help="A try-out: marked on screen, and kept apart from the real data.")]

Mode = Annotated[
    str | None,
    Option("--mode", metavar="real|pilot|simulated", help="Which sessions. Default: the first of these that has any."),
]
Venue = Annotated[
    str | None, Option("--venue", metavar="lab|kiosk|all", help="Where they were run. Default: lab, if it has any.")
]
Tolerance = Annotated[
    float | None,
    Option("--hit-tolerance-deg", metavar="DEG", help="Rescore every click with this tolerance; nothing is stored."),
]

Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=THEIRS", help="The table's own name for one of our columns. May be repeated."),
]
Encoding = Annotated[
    str | None,
    Option(
        "--encoding",
        metavar="NAME",
        help="The table's encoding, such as windows-1250. Default: Unicode, or else windows-1252.",
    ),
]
