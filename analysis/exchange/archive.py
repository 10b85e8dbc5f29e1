"""One anonymous file of a study, for others to check and to run again."""

import shutil
import stat
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace as with_fields

from ...controller.storage.copies import STORE_FILE
from ...controller.storage.gaze import trials_with_gaze
from ...controller.storage.results import Results
from ...controller.storage.store import Store
from ...controller.study import Study
from ...controller.study.folder import PAIRS_FILE
from ...controller.study.withdrawal import Guard, without_withdrawn
from ...errors import UserError
from ...files import PRIVATE, replacing
from ...progress import Progress, silent
from ...stimuli.reading.pairs import read_pairs
from ...words import counted
from ..analyse import analyse
from ..statistics.needs import Missing
from .anonymous import OLDEST_AGE, coarse_age, only, write_anonymous
from .archive_texts import TRIALS_FILE, write_texts
from .export import export, notes_on, with_columns_of
from .materials import STIMULI_FOLDER, Materials, placed, write_pictures
from .private_columns import OwnColumns, choose_columns, ids_in
from .r_script import write_r_script

NO_DATE = (1980, 1, 1, 0, 0, 0)  # the earliest that a zip can hold


@dataclass(frozen=True)
class Archived:
    path: Path
    participants: int
    trials: int
    pairs: int
    stimuli: bool
    left_out_columns: list[str]
    notes: list[str]


class _Draft(Study):
    """The archive as a folder. What is cached goes by content, so the study's own cache serves."""

    def __init__(self, folder: Path, of: Study) -> None:
        super().__init__(folder)
        self._of = of

    @property
    def cache(self) -> Path:
        return self._of.cache


def archive(
    study: Study,
    out: Path | str,
    *,
    stimuli: bool = True,
    keep: Sequence[str] = (),
    mode: str | None = None,
    progress: Progress = silent,
) -> Archived:
    """Write a zip that unpacks into a study. `keep` names columns that would be left out, such as an intake answer."""
    out = Path(out)
    if out.suffix.lower() != ".zip" or out.is_dir():
        raise UserError(f"--out {out}: name a file that ends in .zip.")
    pairs = [each.pair for each in study.stimuli(progress)] if stimuli else read_pairs(study.folder / PAIRS_FILE)
    results = with_columns_of(study.results(progress).select(mode=mode, venue="all"), pairs)
    extras = [pair.extra for pair in pairs] + [pair.extra for pair in results.pairs.values()]
    keep = [keep] if isinstance(keep, str) else keep
    columns = choose_columns(results, extras, factors=study.settings.design.factors, keep=keep)
    pairs = [replace(pair, extra=only(pair.extra, columns.of_pairs)) for pair in pairs]
    listed = {key: with_fields(pair, extra=only(pair.extra, columns.of_pairs)) for key, pair in results.pairs.items()}

    def write(results: Results, guard: Guard) -> Archived:
        # Left last, so that a withdrawal waits from the guard's check until the file is in place.
        with ExitStack() as guarded, replacing(out, mode=PRIVATE) as file, TemporaryDirectory() as scratch:
            folder, materials = Path(scratch, out.stem.strip(".") or "study"), Materials(study)  # it names the report
            pictures = folder / STIMULI_FOLDER
            there = write_pictures(pairs, pictures, progress) if stimuli else placed(pairs, pictures)
            materials.write(folder, there, pictures=stimuli)
            draft = _Draft(folder, study)
            if stimuli:
                _require_same_pairs(study, draft, progress)
            if results.trials:
                with study.store() as source, closing(Store(folder / STORE_FILE)) as copy:
                    write_anonymous(results, source, copy, portable=materials.portable, keep=columns.of_people)
            notes = _add_results(draft, progress) if results.trials else ["There are no trials yet, so it has none."]
            write_texts(draft, results, stimuli=stimuli)
            _zip(folder, file)
            guarded.enter_context(guard())
        notes = [*_notes(study, results, columns), *notes]
        return Archived(
            out, len(results.participants), len(results.trials), len(pairs), stimuli, columns.left_out, notes
        )

    return without_withdrawn(study, replace(results, pairs=listed), write)


def _require_same_pairs(study: Study, draft: Study, progress: Progress) -> None:
    for ours, copied in zip(study.stimuli(), draft.stimuli(progress), strict=True):
        if ours.fingerprint != copied.fingerprint:
            raise UserError(
                f"The pictures of {ours.pair.name} changed while they were copied; archive the study again."
            )


def _add_results(draft: Study, progress: Progress) -> list[str]:
    """From the anonymous record alone, so they hold nothing that it lacks, and are what it gives elsewhere."""
    results = draft.results(progress)
    unfitted = {key: with_fields(each, fit=None) for key, each in results.sessions.items()}  # they name only the first
    export(draft, draft.folder / TRIALS_FILE, results=replace(results, sessions=unfitted))
    if not results.select().without_excluded().trials:
        return ["Every participant is excluded, so there is no report."]
    designed = analyse(draft, progress=progress).findings.designed
    if isinstance(designed, Missing):
        return [f"There is no R script, as the model of detection times needs {designed.needs}."]
    write_r_script(draft.folder, designed)
    return []


def _notes(study: Study, results: Results, columns: OwnColumns) -> Iterator[str]:
    sessions = results.sessions.values()
    yield from notes_on(results)
    if offered := [name for name in columns.left_out if name not in ("consent", "consent_text")]:
        yield f"Left out these columns: {', '.join(offered)}. --keep NAME takes one along."
    if blurred := {each.participant for each in sessions if coarse_age(each.age) != each.age}:
        yield (
            f"The age of {counted(len(blurred), 'participant')} was rounded, or capped at {OLDEST_AGE}, so what the "
            "report says of age can differ a little from yours."
        )
    labels = {each.group for each in sessions} | {trial.condition for trial in results.trials}
    labels |= {name for pair in results.pairs.values() for name in (pair.name, pair.scene)}
    if named := ids_in(labels, results):
        yield f"A group, condition or pair is named like {', '.join(named[:5])}, and such names go along. Check it."
    with study.store() as store:
        if trials_with_gaze(store) & {trial.id for trial in results.trials}:
            yield "Gaze samples go along. Eye movements can tell people apart, so check what they agreed to."
    yield "What participants read, such as intake.consent, goes along as you wrote it; look through its study.toml."


def _zip(folder: Path, file: Path) -> None:
    """Without dates or owners, and without the locks that the work left."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith((".lock", "-wal", "-shm")))
    with zipfile.ZipFile(file, "w") as zipped:
        for path in sorted(paths):
            entry = zipfile.ZipInfo(path.relative_to(folder).as_posix(), NO_DATE)
            status = path.stat()  # the record stays private, since new participants may be added to it
            entry.external_attr = (stat.S_IFREG | (0o644 if status.st_mode & stat.S_IROTH else PRIVATE)) << 16
            entry.file_size = status.st_size
            entry.compress_type = zipfile.ZIP_STORED if path.suffix == ".png" else zipfile.ZIP_DEFLATED
            with path.open("rb") as source, zipped.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
