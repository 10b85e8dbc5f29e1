"""Each command, and the Python call under it, on a small, a usual and a ten-times study."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import flickerlab
from benchmarks.tools import median_s, table, verdict
from flickerlab.analysis.status import status
from flickerlab.controller.study.snapshots import take_snapshot
from tests.studies import COMMAND, make_study, write_trial_table

TITLE = "Commands and their Python calls"
SIZES = {"small": (10, 5), "usual": (100, 60), "ten times the people": (100, 600), "ten times the pairs": (1000, 60)}
HELP_S = 0.2


def command(*words):
    subprocess.run([*COMMAND, *map(str, words)], check=True, capture_output=True)


def timed(job):
    started_s = time.perf_counter()
    job()
    return time.perf_counter() - started_s


def jobs(folder, table_file, blank):
    """Each name's command and call. Those that change a study get a copy of their own."""

    def study(path=folder):
        return flickerlab.Study(path)

    def copies(source, name):
        return [shutil.copytree(source, folder.with_name(f"{name}{number}")) for number in (1, 2)]

    one, two = copies(blank, "importing")
    yield "import", ("import", one, table_file), lambda: flickerlab.import_trials(study(two), table_file)
    shutil.copy(one / "results.sqlite", folder)
    yield "import, again", ("import", folder, table_file), lambda: flickerlab.import_trials(study(), table_file)
    study().check()  # so that what follows finds its caches warm
    study().predict(30)
    yield "check", ("check", folder), lambda: study().check()
    yield "predict", ("predict", folder, "--age", 30, "--json"), lambda: study().predict(30)
    yield "status", ("status", folder, "--json"), lambda: status(study())
    for form, out in (("csv", "out.csv"), ("bids", "bids")):
        words = ("export", folder, "--out", folder / out, "--format", form)
        yield f"export, {form}", words, lambda form=form, out=out: flickerlab.export(study(), folder / out, format=form)
    one, two = copies(blank, "merging")
    yield "merge", ("merge", one, folder), lambda: flickerlab.merge(study(two), [folder])
    take_snapshot(study())
    yield "withdraw", ("withdraw", folder, "T0"), lambda: flickerlab.withdraw(study(), "T1")
    yield "restore", ("restore", folder), lambda: flickerlab.restore(study())


def run():
    cells = {}
    for pairs, people in SIZES.values():
        with tempfile.TemporaryDirectory() as name:
            study = make_study(Path(name), pairs, model__gaze_search=True)
            blank = shutil.copytree(study.folder, Path(name, "blank"))
            flickerlab.Study(blank).stimuli()
            table_file = write_trial_table(Path(name, "trials.csv"), study, people)
            for job, words, call in jobs(study.folder, table_file, blank):
                command_s = timed(lambda words=words: command(*words))
                cells.setdefault(job, []).append(f"{command_s:.2f} ({timed(call):.2f})")
    help_s = median_s(lambda: command("--help"), 9)
    header = [
        "Seconds",
        *(f"{name}: {pairs} pairs, {pairs * people:,} trials" for name, (pairs, people) in SIZES.items()),
    ]
    return f"""{table(header, ([f"`{job}`", *times] for job, times in cells.items()))}

`flickerlab --help` takes {help_s:.2f} s (median of 9; target {HELP_S} s: {verdict(help_s <= HELP_S)}).

Each cell is one run of the command in a new process, and in brackets the Python call in a running one. The trials are
**simulated**, and the pictures are small and already measured: the other sections time the work on pixels, the
analysis and the console."""
