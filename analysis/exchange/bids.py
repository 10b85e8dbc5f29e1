"""Results out, as a BIDS dataset of behavioural data."""

import json
import re
import shutil
import stat
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ...controller.paradigms.instructions import instructions
from ...controller.storage.copies import STORE_FILE
from ...controller.storage.recorded import RecordedSettings
from ...controller.storage.records import software
from ...controller.storage.results import Results
from ...controller.study import Study
from ...controller.study.folder import SETTINGS_FILE
from ...controller.study.settings_file import write_settings
from ...controller.study.texts import fill
from ...controller.study.withdrawal import Guard
from ...errors import UserError
from ...files import PRIVATE
from ...progress import Progress
from ...stimuli.reading.pairs import Pair
from ...tables.writing import write_table
from ...words import counted
from ..tracking.writing import PHYSIO, write_physio
from .anonymous import OLDEST_AGE
from .materials import Materials, placed, write_pictures
from .trial_table import Column, Row, cells_of, columns_for

BIDS_VERSION = "1.11.0"
TASK = "task-flicker"
OF_THE_PARTICIPANT = ("participant", "age", "group", "site", "excluded", "participant_uid")
DESCRIPTION = "dataset_description.json"
# In folders of their own, since labs add to these two.
OUR_STIMULI, OUR_CODE = "stimuli/flickerlab", "code/flickerlab"
PARADIGMS = {
    "flicker": "they alternate, with a blank between them",
    "one-shot": "each is shown once",
    "mudsplash": "they alternate, with brief patches elsewhere at each change",
    "gradual": "one fades into the other",
}
BIDS_NAMES = {"response_time_s": "response_time"}
OF_A_SESSION = re.compile(rf"_{TASK}_(beh\.tsv|run-\d+{PHYSIO}\.(tsv\.gz|json))$")
OUR_FILES = re.compile(rf"sub-\w+|README|dataset_description\.json|participants\.(tsv|json)|{TASK}_beh\.json")


def write_bids(
    study: Study,
    out: Path,
    results: Results,
    rows: Sequence[Row],
    guard: Guard,
    *,
    stimuli: bool,
    gaze: bool,
    progress: Progress,
) -> list[str]:
    """An earlier export at `out` is replaced whole, so that nobody who has withdrawn stays behind. Returns notes."""
    if not results.trials:
        raise UserError("There are no trials to export yet, and BIDS has no empty dataset.")
    earlier = _earlier_description(out)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".draft-") as folder:
        draft, old = Path(folder, "new"), Path(folder, "old")
        files, notes = _write_study(study, draft, results, stimuli, progress)
        with guard():
            stems = _write(draft, results, rows, study.folder.resolve().name, earlier, files)
            if gaze:
                with study.store() as store:
                    write_physio(store, results, stems)
            _set_modes(draft, out)
            old.mkdir()
            for number, path in enumerate(_ours_in(out)):
                path.rename(old / str(number))
            for path in _ours_in(draft):
                (to := out / path.relative_to(draft)).parent.mkdir(exist_ok=True)
                path.rename(to)
    return notes


def _ours_in(root: Path) -> list[Path]:
    at_top = (path for path in root.iterdir() if OUR_FILES.fullmatch(path.name))
    return [*at_top, *root.glob(OUR_STIMULI), *root.glob(OUR_CODE)]


def _write_study(
    study: Study, root: Path, results: Results, stimuli: bool, progress: Progress
) -> tuple[dict[str, Pair], list[str]]:
    """The settings and the pictures. Returns the pairs that have their pictures there by fingerprint, and notes."""
    try:
        present = study.measure(progress).stimuli
        pairs = [each.pair for each in present]
        there = write_pictures(pairs, root / OUR_STIMULI, progress) if stimuli else placed(pairs, root / OUR_STIMULI)
        Materials(study).write(root / OUR_CODE, there, pictures=stimuli)
    except UserError as error:  # the results outlive the pictures and their table
        for folder in (OUR_STIMULI, OUR_CODE):
            shutil.rmtree(root / folder, ignore_errors=True)
        write_settings(root / OUR_CODE / SETTINGS_FILE, Materials(study).settings)
        return {}, [f"The dataset has the settings but no stimuli: {error}"]
    files = {each.fingerprint: pair for each, pair in zip(present, there, strict=True) if stimuli}
    gone = {trial.stimulus for trial in results.trials} - files.keys() if stimuli else ()
    return files, [f"The pictures of {counted(len(gone), 'pair')} are no longer in the study."] * bool(gone)


def _picture_columns(root: Path, files: Mapping[str, Pair]) -> list[Column]:
    def path_of(side: str) -> Callable[[Row], object]:
        paths = {key: getattr(pair, side).relative_to(root / "stimuli").as_posix() for key, pair in files.items()}
        return lambda row: paths.get(row.pair.fingerprint)

    return [
        Column("stim_file", "The pair's original picture, within stimuli/", path_of("original"), source="pair"),
        Column("changed_stim_file", "Its changed picture", path_of("changed"), source="pair"),
    ] * bool(files)


def _instructions(settings: RecordedSettings, planned: int) -> str:
    values = {"timeout_s": settings.trial.timeout_s, "block": settings.session.block, "done": 0, "total": planned}
    return fill(instructions(settings, as_run=False), **values)


def _task(results: Results) -> str:
    used = {results.settings_of(trial).paradigm for trial in results.trials}
    ways = (f"{name}: {PARADIGMS.get(name, 'a paradigm that the lab wrote')}" for name in sorted(used))
    return f"Change detection between two versions of a picture ({'; '.join(ways)})."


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
    for path in (*out.glob("sub-*/**/*"), out / OUR_CODE / STORE_FILE):  # someone may have run the study there
        if path.is_file() and not OF_A_SESSION.search(path.name) and not path.name.startswith("."):
            raise UserError(f"{path} is not from an export, and would be lost with the old one; choose a new folder.")
    try:
        return msgspec.json.decode(description.read_bytes(), type=dict[str, object])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{description} cannot be read ({error}); mend it, or choose a new folder.") from None


def _write(
    root: Path,
    results: Results,
    all_rows: Sequence[Row],
    name: str,
    earlier: dict[str, object],
    files: Mapping[str, Pair],
) -> dict[str, Path]:
    """Returns how each session's file names start."""
    pictures = _picture_columns(root, files)
    columns = columns_for(results, *pictures)
    of_person = [column for column in columns if column.name in (*OF_THE_PARTICIPANT, "screened_out")]
    of_trial = [column for column in columns if column.name not in OF_THE_PARTICIPANT]
    sessions: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in all_rows:
        sessions[row.participant.id][row.session.id].append(row)
    people, stems = [], {}
    for label, own in zip(_labels(list(sessions)), sessions.values(), strict=True):
        for number, rows in enumerate(own.values(), 1):
            subject, session = f"sub-{label}", f"ses-{number:02}"
            stems[rows[0].session.id] = stem = root / subject / session / "beh" / f"{subject}_{session}_{TASK}"
            _table(
                Path(f"{stem}_beh.tsv"),
                [BIDS_NAMES.get(column.name, column.name) for column in of_trial],
                cells_of(rows, of_trial),
            )
        first = next(iter(own.values()))[0]
        values = {column.name: column.value(first) for column in of_person}
        values["screened_out"] = any(rows[0].screened_out for rows in own.values())  # procedures are screened apart
        values["age"] = first.session.age and min(first.session.age, OLDEST_AGE)  # BIDS caps it, for privacy
        people.append([f"sub-{label}", *values.values()])
    _table(root / "participants.tsv", ["participant_id", *(column.name for column in of_person)], people)

    def described(some: list[Column]) -> dict[str, object]:
        return {
            BIDS_NAMES.get(each.name, each.name): {"Description": each.meaning}
            | ({"Units": each.units.removesuffix("s") if each.name == "age" else each.units} if each.units else {})
            for each in some
        }

    modes = ", ".join(sorted({session.mode for session in results.sessions.values()}))
    task = _task(results)
    in_lab = (each for each in results.sessions.values() if each.station and each.venue == "lab")
    texts = {_instructions(session.settings, session.planned_trials) for session in in_lab}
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
        f"session's table has one row a trial, and {TASK}_beh.json explains its columns. "
        f"The settings are in {OUR_CODE}. The procedures were: "
        f"{'; '.join(sorted({session.procedure for session in results.sessions.values()}))}.\n",
        encoding="utf-8",
    )
    return stems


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
