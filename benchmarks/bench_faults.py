"""The long fault run, and what bad peers do to the flips."""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from benchmarks.tools import table, verdict
from flickerlab.controller.stations import connect_station
from flickerlab.protocol.messages import TrialResult
from tests.controller.stations.driving import begin, next_of
from tests.controller.stations.paired_display import configure_paired, display
from tests.faults.bad_peers import MISDEEDS, misbehave
from tests.faults.fault_run import HZ, IN_HAND_S, Lane, draw_faults, fault_run
from tests.faults.judge import Evidence, judge
from tests.rig.isolation import can_isolate
from tests.rig.screen import rig

TITLE = "Faults"
TRIALS, FAULTS, SEED = 1000, 200, 1
REMOTE = (True, True, True, False)
READY_S = 3.0
PEER_S = 3.0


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
    errors_ms = sorted(abs(error_s) * 1000 for each in verdicts for error_s in each.errors_s)
    finished = sum(each.finished for each in verdicts)

    def count(charge: str) -> int:
        return sum(len(getattr(each, charge)) for each in verdicts)

    none_allowed = {
        "Finished trials lost, or looks not recorded": count("lost"),
        "Trials doubled": count("doubled"),
        "Scenes repeated": count("repeated"),
        "Response times altered": count("altered"),
        f"Faults after which the next trial took over {READY_S:g} s": sum(f.recovery_s > READY_S for f in faults),
        "Tracebacks": sum(len(lane.tracebacks) for lane in evidence),
    }
    rows = [
        ("Finished trials", finished, f"≥ {TRIALS}", verdict(finished >= TRIALS)),
        ("Faults", len(faults), f"≥ {FAULTS}", verdict(len(faults) >= FAULTS)),
        *((name, number, 0, verdict(number == 0)) for name, number in none_allowed.items()),
        ("Response times out by more than a refresh, and marked as badly timed", count("flagged"), "", ""),
        ("Looks cut short, and recorded so", count("interrupted"), "", ""),
        ("Scenes spent as `interrupted` that never appeared", count("wasted"), "", ""),
        ("Response time error: median, worst", f"{statistics.median(errors_ms):.1f}, {errors_ms[-1]:.1f} ms", "", ""),
    ]
    recoveries = []
    for kind in sorted({fault.kind for fault in faults}):
        times_s = [fault.recovery_s for fault in faults if fault.kind == kind]
        worst_s = max(times_s)
        recoveries.append(
            (kind, len(times_s), f"{statistics.median(times_s):.1f}", f"{worst_s:.1f}", verdict(worst_s <= READY_S))
        )
    return f"""\
{table(("", "measured", "target", ""), rows)}

{table(("fault", "times", "median to next trial (s)", "worst (s)", f"≤ {READY_S:g} s"), recoveries)}

{len(REMOTE)} labs run side by side on {os.cpu_count()} cores, each a real `flickerlab run --pilot` with a real
display. {sum(REMOTE)} have a paired display in another network namespace, and the rest a local one. The design
mixes every paradigm and response, and a fifth of its trials are catch trials. Vsync, the
photodiode and the participant are simulated, and the judge knows only the photodiode, the injected presses and the
store. A trial counts as finished if its outline appeared. A response time is altered if it is called well timed but is
more than a refresh from the press less the photodiode's onset. The time to the next trial includes restarting dead
processes, the rest of a running trial, and up to 0.8 s for the participant to answer each page. A trial that begins
within {IN_HAND_S:g} s of a fault's end does not count as the next, since the display may have had it in hand.

Real labs do not share a processor, so these take turns at the faults that start processes: kills, torn journals, second
controllers and a full disk under the journal. The other labs go on with their trials and lighter faults meanwhile.

Freezes, cuts, delays and full disks last 0.2 to 2.8 s. The delay is a 64 kbit/s queue of up to 2 s towards the
station. The disks are tmpfs, so no real power cut is tried: a torn journal is part of a record appended after a
kill. The clock is stepped inside the processes, by up to 400 days. The seed fixes the faults and their lengths, but
not where in a trial they land."""


def _bad_peers(folder: Path) -> str:
    homes = {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("CONFIG", "STATE")}
    rows = []
    with patch.dict(os.environ, homes), rig(HZ, 480, 360) as screen, ThreadPoolExecutor() as pool:
        configure_paired()
        with display(screen.env), connect_station("bench", store_id="store", timeout_s=30) as station:
            for name in (None, *MISDEEDS):
                with screen.photodiode(240, 160) as photodiode:
                    begin(station, image_ms=50, blank_ms=50, timeout_s=PEER_S, allow_fast_flicker=True)
                    end_s = time.monotonic() + PEER_S
                    peer = name and pool.submit(misbehave, name, until=lambda _, end_s=end_s: time.monotonic() > end_s)
                    result = next_of(station, TrialResult)
                times_s = [
                    time_s for time_s, _ in photodiode if result.flips[0].shown_s + 0.02 < time_s < result.ended_s
                ]
                planned = result.flips[1].refreshes
                wrong = sum(round((late - early) * HZ) != planned for early, late in pairwise(times_s))
                refusals = ", ".join(f"`{reason}`" for reason in peer.result()) if peer else ""
                rows.append((name or "none", refusals or "none", len(times_s) - 1, wrong, verdict(wrong == 0)))
    return f"""\
{table(("bad peer", "refusals it got", "phases seen", "mistimed", "none mistimed"), rows)}

A paired peer misbehaves for a whole trial of 50 ms phases, which the photodiode times. ZeroMQ answers an oversize
frame by closing the connection, so that peer gets no sentence."""
