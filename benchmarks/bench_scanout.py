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
    timed, good = [phase for phase in phases if phase.wrong is not None], [phase for phase in phases if phase.good]
    return (
        name,
        program + (", refused" if record["refusal"] else ", stopped" if record.get("stopped") else ""),
        f"{lags.count(0)}/{len(phases)}",
        max(lags, key=abs),
        f"{sum(phase.wrong for phase in timed)}/{len(timed)}",
        f"{sum(trial['good'] for trial in trials)}/{len(trials)}",
        f"{sum(bool(phase.wrong) for phase in good)}, {sum(phase.lag != 0 for phase in good)}",
    )


def run():
    require_host()
    version = install_psychopy()
    records = measure()
    header = (
        "Set-up",
        "Program",
        "Onsets right",
        "Worst lag",
        "Phases wrong",
        "Good trials",
        "In those: wrong phases, wrong onsets",
    )
    return f"""
{table(header, [row(name, program, records[program][name]) for name in NAMES for program in PROGRAMS])}

A **virtual machine** runs Debian 12, Xorg and Mesa on the kernel's vkms driver ({WIDTH}×{HEIGHT}, {HZ} Hz), which flips
pages and gives a checksum of each frame scanned out. Its clock counts instructions, as on a slow single core, where
compositors lag more than on a graphics card. The load is three busy programs. A row is {TRIALS} trials
of {TRIAL_S} s at {IMAGE_MS}/{BLANK_MS} ms; where a real session is refused, a pilot is judged. An onset is right if its
logged time names the refresh that showed it, and lags are in refreshes. PsychoPy {version} flips at every refresh, and
its trial is good if it counted no dropped frame.
"""
