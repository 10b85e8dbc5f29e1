"""The long fault run, and what bad peers do to the flips."""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from benchmarks.tools import table
from flickerlab.controller.stations import connect_station
from flickerlab.protocol.messages import TrialResult
from tests.controller.stations.driving import begin, next_of
from tests.controller.stations.paired_display import configure_paired, display
from tests.faults.bad_peers import MISDEEDS, misbehave
from tests.faults.fault_run import HZ, Lane, draw_faults, fault_run
from tests.faults.judge import Evidence, judge
from tests.rig.isolation import can_isolate
from tests.rig.screen import rig

TITLE = "Faults"
TRIALS, FAULTS, SEED = 500, 112, 1
REMOTE = (True, True, True, False)
PEER_S = 3.0
KINDS = {  # by how the faults' names begin
    "controller killed": "kill controller",
    "display killed": ("kill agent", "kill window"),
    "journal torn": "tear",
    "disk full": "fill",
    "process frozen": "freeze",
    "link cut or delayed": ("cut", "delay"),
    "second controller": "second",
    "clock stepped": "step",
}


def run() -> str:
    if not can_isolate():
        return "Not measured: this machine allows no new namespaces."
    faults, trials = FAULTS // len(REMOTE), TRIALS // len(REMOTE)
    lanes = [
        Lane(remote, draw_faults(faults, remote=remote, seed=seed), trials, seed, takes_turns=True)
        for seed, remote in enumerate(REMOTE, SEED)
    ]
    with tempfile.TemporaryDirectory() as folder:
        return "\n\n".join([_record(fault_run(Path(folder), lanes)), _bad_peers(Path(folder))])


def _record(evidence: list[Evidence]) -> str:
    verdicts = [judge(lane.looks, lane.rows, tolerance_s=1 / HZ) for lane in evidence]
    faults = [fault for lane in evidence for fault in lane.faults]

    def count(charge: str) -> int:
        return sum(len(getattr(each, charge)) for each in verdicts)

    rows = []
    for name, kinds in KINDS.items():
        times_s = [fault.recovery_s for fault in faults if fault.kind.startswith(kinds)]
        rows.append((name, len(times_s), f"{statistics.median(times_s):.1f}", f"{max(times_s):.1f}"))
    return f"""\
Through {len(faults)} faults and {sum(each.finished for each in verdicts):,} finished trials, **{count("lost")} trials \
were lost, {count("doubled")} doubled and {count("altered")} altered, and {count("repeated")} scenes repeated.**
Faults cut {count("interrupted")} looks short, and spent {count("wasted")} scenes that never appeared. There were \
{count("flagged")} wrong times marked as badly
timed, and {sum(len(lane.tracebacks) for lane in evidence)} tracebacks.

{table(("fault", "times", "median to the next trial (s)", "worst (s)"), rows)}

{len(REMOTE)} labs share {os.cpu_count()} cores, and take turns at the faults that start processes. Each is a real \
`flickerlab run` with a
real display, {sum(REMOTE)} of them over a virtual network, on a design with every paradigm and response. Vsync, the
photodiode and the participant are simulated, and no real power cut is tried. A trial is altered if it is called well
timed but its time is over a refresh from the photodiode's. The time to the next trial includes restarts, and up to
0.8 s to answer each page."""


def _bad_peers(folder: Path) -> str:
    homes = {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("CONFIG", "STATE")}
    phases = wrong = 0
    with patch.dict(os.environ, homes), rig(HZ, 480, 360) as screen, ThreadPoolExecutor() as pool:
        configure_paired()
        with display(screen.env), connect_station("bench", store_id="store", timeout_s=30) as station:
            for name in MISDEEDS:
                with screen.photodiode(240, 160) as photodiode:
                    begin(station, image_ms=50, blank_ms=50, timeout_s=PEER_S, allow_fast_flicker=True)
                    end_s = time.monotonic() + PEER_S
                    peer = pool.submit(misbehave, name, until=lambda _, end_s=end_s: time.monotonic() > end_s)
                    result = next_of(station, TrialResult)
                times_s = [
                    time_s for time_s, _ in photodiode if result.flips[0].shown_s + 0.02 < time_s < result.ended_s
                ]
                planned = result.flips[1].refreshes
                peer.result()
                phases += len(times_s) - 1
                wrong += sum(round((late - early) * HZ) != planned for early, late in pairwise(times_s))
    return f"While a paired peer flooded the display or sent bad messages, {wrong} of {phases} phases were mistimed."
