"""Results out, as a table with its column dictionary."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..controller.results import Results
from ..controller.study import PAIRS_FILE, Study
from ..errors import UserError
from ..tables.writing import write_table
from .bids import TASK, write_bids
from .trial_table import columns_for, rows_of


@dataclass(frozen=True)
class Exported:
    path: Path
    dictionary: Path
    trials: int
    participants: int
    notes: list[str]


def export(study: Study, out: Path | str, *, results: Results | None = None, format: str = "csv") -> Exported:
    """Write `results`, or else the study's real trials, to a .csv, .tsv or .xlsx file or into a folder, or as BIDS."""
    out = Path(out)
    results = results or study.results().select()
    if format.lower() == "bids":
        write_bids(out, results, study.folder.resolve().name)
        return _exported(out, out / f"{TASK}_beh.json", results)
    if format.lower() != "csv":
        raise UserError(f"--format {format}: choose csv or bids. For a workbook, end --out with .xlsx.")
    if out.is_dir() or not out.suffix:
        out /= "trials.csv"
    if out.resolve() == (study.folder / PAIRS_FILE).resolve():
        raise UserError(f"{out} is the study's table of pairs; export to another file.")
    columns = columns_for(results)
    write_table(
        out, [each.name for each in columns], ([each.value(row) for each in columns] for row in rows_of(results))
    )
    dictionary = out.with_name(f"{out.stem}.columns{out.suffix}")
    write_table(dictionary, ["column", "meaning", "units"], ([each.name, each.meaning, each.units] for each in columns))
    return _exported(out, dictionary, results)


def _exported(path: Path, dictionary: Path, results: Results) -> Exported:
    people = {trial.participant for trial in results.trials}
    return Exported(path, dictionary, len(results.trials), len(people), _notes_on(results))


def _notes_on(results: Results) -> list[str]:
    """What whoever opens these trials should know first."""
    sessions = [results.sessions[trial.session] for trial in results.trials]
    notes = list(results.left_out)
    if not sessions:
        notes.append("There are no trials to export yet.")
    notes += [f"These are {mode} trials, not real data." for mode in {each.mode for each in sessions} - {"real"}]
    if len(procedures := Counter(session.procedure for session in sessions)) > 1:
        notes.append(f"The trials come from {len(procedures)} procedures; keep them apart by the `procedure` column.")
    return notes
