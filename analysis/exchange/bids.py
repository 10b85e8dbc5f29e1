"""Results out, as a BIDS dataset of behavioural data."""

import json
import re
import stat
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ...controller.storage.records import software
from ...controller.storage.results import Results
from ...errors import UserError
from ...files import PRIVATE
from ...tables.writing import write_table
from ...words import counted
from .trial_table import Column, Row, cells_of, columns_for

BIDS_VERSION = "1.10.0"
TASK = "task-flicker"
OF_THE_PARTICIPANT = ("participant", "age", "group", "site", "excluded", "participant_uid")
DESCRIPTION = "dataset_description.json"
BIDS_NAMES = {"response_time_s": "response_time"}
OUR_FILES = re.compile(rf"sub-\w+|README|dataset_description\.json|participants\.(tsv|json)|{TASK}_beh\.json")


def write_bids(out: Path, results: Results, rows: Sequence[Row], name: str) -> None:
    """An earlier export at `out` is replaced whole, so that nobody who has withdrawn stays behind in it."""
    if not results.trials:
        raise UserError("There are no trials to export yet, and BIDS has no empty dataset.")
    earlier = _earlier_description(out)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".draft-") as folder:
        draft, old = Path(folder, "new"), Path(folder, "old")
        _write(draft, results, rows, name, earlier)
        _set_modes(draft, out)
        old.mkdir()
        for path in [each for each in out.iterdir() if OUR_FILES.fullmatch(each.name)]:
            path.rename(old / path.name)
        for path in draft.iterdir():
            path.rename(out / path.name)


def _set_modes(draft: Path, out: Path) -> None:
    """Private, down to the folders that are named after participants, unless the earlier export was shared."""
    earlier = out / "participants.tsv"
    mode = stat.S_IMODE(earlier.stat().st_mode) if earlier.exists() else PRIVATE
    with suppress(OSError):  # FAT has no modes
        for path in draft.rglob("*"):
            path.chmod(mode | (mode & 0o444) >> 2 if path.is_dir() else mode)


def _earlier_description(out: Path) -> dict[str, object]:
    """Of the export that is to be replaced, with the authors and licence added since. Raises if more would be lost."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return {}
    description = out / DESCRIPTION
    if not (description.is_file() and b'"flickerlab"' in description.read_bytes()):
        raise UserError(f"{out} holds something other than an earlier BIDS export; choose a new or empty folder.")
    for path in out.glob("sub-*/**/*"):
        if path.is_file() and not path.name.endswith(f"_{TASK}_beh.tsv") and not path.name.startswith("."):
            raise UserError(f"{path} is not from an export, and would be lost with the old one; choose a new folder.")
    try:
        return msgspec.json.decode(description.read_bytes(), type=dict[str, object])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{description} cannot be read ({error}); mend it, or choose a new folder.") from None


def _write(root: Path, results: Results, all_rows: Sequence[Row], name: str, earlier: dict[str, object]) -> None:
    columns = columns_for(results)
    of_person = [column for column in columns if column.name in (*OF_THE_PARTICIPANT, "screened_out")]
    of_trial = [column for column in columns if column.name not in OF_THE_PARTICIPANT]
    sessions: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in all_rows:
        sessions[row.participant.id][row.session.id].append(row)
    people = []
    for label, own in zip(_labels(list(sessions)), sessions.values(), strict=True):
        for number, rows in enumerate(own.values(), 1):
            subject, session = f"sub-{label}", f"ses-{number:02}"
            _table(
                root / subject / session / "beh" / f"{subject}_{session}_{TASK}_beh.tsv",
                [BIDS_NAMES.get(column.name, column.name) for column in of_trial],
                cells_of(rows, of_trial),
            )
        first = next(iter(own.values()))[0]
        values = {column.name: column.value(first) for column in of_person}
        values["screened_out"] = any(rows[0].screened_out for rows in own.values())  # procedures are screened apart
        values["age"] = first.session.age and min(first.session.age, 89)  # BIDS caps it, for privacy
        people.append([f"sub-{label}", *values.values()])
    _table(root / "participants.tsv", ["participant_id", *(column.name for column in of_person)], people)

    def described(some: list[Column]) -> dict[str, object]:
        return {
            BIDS_NAMES.get(each.name, each.name): {"Description": each.meaning}
            | ({"Units": each.units.removesuffix("s") if each.name == "age" else each.units} if each.units else {})
            for each in some
        }

    modes = ", ".join(sorted({session.mode for session in results.sessions.values()}))
    task = (
        "Flicker change detection: two versions of a picture alternate with a grey blank between them, until the "
        "participant clicks the change or the time is up."
    )
    texts = {session.settings.text.instructions for session in results.sessions.values() if session.station}
    generator = {"Name": "flickerlab", "Version": software().split()[-1]}
    _json(root / "participants.json", described(of_person))
    _json(
        root / f"{TASK}_beh.json",
        {"TaskName": "flicker", "TaskDescription": task}
        | ({"Instructions": texts.pop()} if len(texts) == 1 else {})
        | described(of_trial),
    )
    _json(
        root / DESCRIPTION,
        earlier
        | {
            "Name": name if modes == "real" else f"{name} ({modes} data)",
            "BIDSVersion": BIDS_VERSION,
            "DatasetType": "raw",
            "GeneratedBy": [generator],
        },
    )
    size = f"{counted(len(results.trials), 'trial')} of {counted(len(people), 'participant')}"
    (root / "README").write_text(
        f"{name}\n\n{task}\n\nThis is {modes} data: {size}. Each "
        f"session's table has one row a trial, and {TASK}_beh.json explains its columns. The procedures were: "
        f"{'; '.join(sorted({session.procedure for session in results.sessions.values()}))}.\n",
        encoding="utf-8",
    )


def _labels(ids: Sequence[str]) -> list[str]:
    """BIDS allows letters and digits alone. If the ids are not distinct in those, everyone is numbered instead."""
    labels = [re.sub("[^A-Za-z0-9]", "", each) for each in ids]
    if all(labels) and len({label.lower() for label in labels}) == len(labels):
        return labels
    return [f"{number:03}" for number in range(1, len(ids) + 1)]


def _table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> object:
        return "n/a" if value in (None, "") else " ".join(value.split()) if isinstance(value, str) else value

    write_table(path, [str(cell(name)) for name in header], ([cell(value) for value in row] for row in rows))


def _json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
