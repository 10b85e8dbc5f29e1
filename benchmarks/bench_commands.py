"""Each command on a small, a usual and a ten-times study, and the Python call under it."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import flickerlab
from benchmarks.tools import median_s, table
from flickerlab import Study
from flickerlab.analysis.status import status
from tests.studies import COMMAND, write_pairs, write_trial_table

TITLE = "Commands and their Python calls"
SIZES = (10, 6), (30, 20), (30, 200)  # pairs and people
USUAL = SIZES[1]
SETTINGS = {"design.groups": "young,old", "model.predictor": "measures", "schedule.seed": "1"}


def command(*words):
    subprocess.run([*COMMAND, *map(str, words)], check=True, capture_output=True)


def jobs(folder, pairs, people):
    """A study's life: each command's words, and the call that does the same."""
    source, study, other = write_pairs(folder / "pictures", pairs), folder / "study", folder / "other"
    trials, out, archive = folder / "trials.csv", folder / "out.csv", folder / "study.zip"
    settings = SETTINGS | {"design.groups": ["young", "old"], "schedule.seed": 1}
    yield (
        ("init", study, "--from", source, *(f"--set={key}={value}" for key, value in SETTINGS.items())),
        lambda: flickerlab.create_study(study, source=source, settings=settings),
    )
    shutil.copytree(study, other)
    header, *rows = write_trial_table(trials, Study(study), people).read_text().splitlines()
    grouped = (f"{row},{('young', 'old')[number // pairs % 2]}" for number, row in enumerate(rows))
    trials.write_text("\n".join([f"{header},group", *grouped]))
    yield ("import", study, trials), lambda: flickerlab.import_trials(Study(study), trials)
    yield ("check", study), lambda: Study(study).check()
    yield ("predict", study), lambda: Study(study).predict()
    yield ("power", study, "--effect", "group=2"), lambda: flickerlab.power(Study(study), {"group": 2})
    yield ("status", study), lambda: status(Study(study))
    yield ("analyse", study), lambda: flickerlab.analyse(Study(study))
    yield ("export", study, "--out", out), lambda: flickerlab.export(Study(study), out)
    yield ("archive", study, "--out", archive), lambda: flickerlab.archive(Study(study), archive)
    yield ("merge", other, study), lambda: flickerlab.merge(Study(other), [study])
    yield ("withdraw", study, "T0"), lambda: flickerlab.withdraw(Study(study), "T0")


def run():
    cells = {}
    for size, in_python in (*((size, False) for size in SIZES), (USUAL, True)):
        with tempfile.TemporaryDirectory() as folder:
            for words, call in jobs(Path(folder), *size):
                started_s = time.perf_counter()
                call() if in_python else command(*words)
                cells.setdefault(words[0], []).append(f"{time.perf_counter() - started_s:.2f}")
    sizes = [f"{pairs} pairs, {people} people" for pairs, people in SIZES]
    header = ["Seconds", *sizes, f"From Python, {USUAL[1]} people"]
    return f"""{table(header, ([f"`{name}`", *times] for name, times in cells.items()))}

Each cell is one run, in this order, on a study of two groups in which every **simulated** person meets every pair. A
command starts a new process, whereas the Python calls share one. The pictures are tiny and no vision model is used:
other sections time the work on pixels. `flickerlab --help` takes {median_s(lambda: command("--help")):.2f} s."""
