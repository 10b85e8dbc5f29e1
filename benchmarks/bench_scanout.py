"""flickerlab and PsychoPy on a kernel's page flips, judged by the frames that were scanned out."""

import json
import sys
import tempfile
from pathlib import Path

from tests.studies import make_study

from .flicker.programs import install_psychopy
from .scanout.guest.set_ups import BLANK_MS, IMAGE_MS, NAMES, TRIAL_S, TRIALS
from .scanout.judging import judge
from .scanout.machine import HEIGHT, HZ, PYTHON, START_X, WIDTH, Computer
from .scanout.root import require_host
from .tools import table

TITLE = "Timing by scan-out, beside PsychoPy"

PROGRAMS = {
    "flickerlab": f"{PYTHON} -m benchmarks.scanout.guest.in_flickerlab",
    "PsychoPy": "/opt/psychopy/bin/python -m benchmarks.scanout.guest.in_psychopy",
}


def make_extras(folder):
    timing = {"trial__image_ms": IMAGE_MS, "trial__blank_ms": BLANK_MS, "trial__allow_fast_flicker": True}
    lengths = {"trial__timeout_s": TRIAL_S, "trial__solution_s": 0.3, "session__trials": TRIALS, "session__practice": 0}
    make_study(folder, TRIALS, **timing, **lengths).stimuli()
    (folder / "study-source").rename(folder / "pairs")
    return folder


def measure():
    records = {}
    with tempfile.TemporaryDirectory() as scratch:
        computer = Computer(Path(scratch), make_extras(Path(scratch, "extras")))
        with computer.switched_on(counted=True) as machine:
            machine.run(START_X)
            for program, command in PROGRAMS.items():
                machine.run(f"DISPLAY=:0 HOME=/root {command}")
                records[program] = json.loads((computer.out / f"{program}.json").read_text())
                for name, record in records[program].items():
                    print(*row(name, program, record), sep=" | ", file=sys.stderr)
    return records


def row(name, program, record):
    phases, trials = judge(record), record["trials"]
    lags = [phase.lag for phase in phases if phase.lag is not None]
    timed = [phase for phase in phases if phase.wrong is not None]
    return (
        name,
        program,
        "refused" if record["refusal"] else "runs",
        f"{lags.count(0)} of {len(phases)}",
        f"{min(lags)} to {max(lags)}" if len(set(lags)) > 1 else lags[0],
        f"{sum(phase.wrong for phase in timed)} of {len(timed)}",
        f"{sum(trial['good'] for trial in trials)} of {len(trials)}",
        sum(phase.good and phase.wrong for phase in timed),
        sum(phase.good and phase.lag != 0 for phase in phases),
    )


def run():
    require_host()
    version = install_psychopy()
    records = measure()
    header = (
        *("set-up", "program", "a real session", "onsets that name the right refresh", "scan-out later by, refreshes"),
        *("phases of a wrong length", "trials recorded as good", "wrong phases in those", "wrong onsets in those"),
    )
    return f"""
{table(header, [row(name, program, records[program][name]) for name in NAMES for program in PROGRAMS])}

A virtual machine runs Debian 12, Xorg and Mesa on the kernel's vkms driver, which flips pages and gives a checksum of
each frame that it scans out. There is no graphics card or monitor. The screen is {WIDTH}×{HEIGHT} at {HZ} Hz, and the
guest's clock counts instructions, so that it is a slow single core whatever the host is doing. The compositors draw in
software there, so they lag more than on a graphics card. The load is three busy
programs in the guest. Each row is one session of {TRIALS} trials of {TRIAL_S} s at {IMAGE_MS}/{BLANK_MS} ms; where
a real session is refused, a pilot is judged. A time names the latest refresh before it. PsychoPy {version} draws and
flips at every refresh, at the same priority, and its trial counts as good if its window counted no dropped frame.
"""
