"""What experiment programs call their columns, and how they write a cell."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

# Names that labs give their own columns, under any program. All patterns ignore case and match a whole name.
USUAL_NAMES = {
    "participant": r"(participant|subject|subj|sub|sbj|pp|observer)[ _.]?(id|nr|no|num|number|code)?|pid|prolific_pid",
    "outcome": r"(is_?)?correct|corr|acc|accuracy|hit|found|detected",
    "response_time_s": r"(rt|(response|reaction)[ _.]?time)([ _.(\[]+(s|secs?|ms|msec)[)\]]?)?",
}
# Cells that stand for nothing. PsychoPy writes None, [] and --, jsPsych null, and OpenSesame None, NA and undefined.
MISSING = frozenset({"", "na", "n/a", "nan", "none", "null", "undefined", "--", "[]"})

_NUMPY_SCALAR = re.compile(r"np\.\w+\((.*)\)")


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    signature: str  # a column that gives the program away
    names: Mapping[str, str]  # patterns for its columns, in place of the usual ones
    times_in_ms: bool = True


def _also(ours: str, pattern: str) -> dict[str, str]:
    return {ours: f"{USUAL_NAMES[ours]}|{pattern}"}


OPENSESAME = Program(
    "OpenSesame",
    "subject_nr|opensesame_version",
    # Its acc and accuracy are running means, and correct_response is the key that would have been right.
    {"outcome": "correct(_(?!response$).+)?|hit|found", "response_time_s": "response_time(_.+)?"},
)
PROGRAMS = (
    OPENSESAME,
    Program(
        "PsychoPy",
        r"psychopyVersion|expName|.+\.this(N|TrialN|RepN)",
        _also("outcome", r".+\.corr") | _also("response_time_s", r".+\.(rt|time)"),
        times_in_ms=False,
    ),
    Program("jsPsych", "trial_index|internal_node_id", {"position": "trial_index"}),
    Program(
        "E-Prime",
        r"ExperimentName|VersionPersist|Running(\[\w+\])?|.+\.(ACC|RTTime|OnsetTime)(\[\w+\])?",
        _also("outcome", r".+\.acc(\[\w+\])?") | _also("response_time_s", r".+\.rt(\[\w+\])?"),
    ),
)


def program_of(columns: Iterable[str]) -> Program | None:
    names = list(columns)
    return next((each for each in PROGRAMS if any(re.fullmatch(each.signature, name, re.I) for name in names)), None)


def listed_items(cell: str) -> list[str] | None:
    """The items of a cell such as [4.25] or ['left'], in which PsychoPy lists a trial's clicks; None for any other."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    items = (item.strip() for item in cell[1:-1].split(","))
    return [_NUMPY_SCALAR.sub(r"\1", item).strip("'\"") for item in items if item]
