"""One session at a paired station with the simulated tracker, held against what that sent. It prints its figures."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil

from flickerlab.analysis.tracking.joining import join_gaze
from flickerlab.controller.controller import Controller
from flickerlab.controller.events import Alert, GazeSeen, TrialEnded
from flickerlab.controller.paradigms.scoring import px_per_deg
from flickerlab.controller.simulation.participant import SimulatedParticipant
from flickerlab.controller.stations import connect_station
from flickerlab.controller.storage.gaze import read_gaze
from flickerlab.controller.study.creating import create_study
from flickerlab.controller.tracking.cutting import span_s
from flickerlab.controller.tracking.targets import error_deg
from flickerlab.model.gaze.detection import detect_fixations
from flickerlab.model.gaze.recording import TimedFixations
from tests.controller.stations.paired_display import configure_paired, display
from tests.faults.lab import mount_disk
from tests.model.gaze.simulated_tracker import recovered
from tests.rig.isolation import isolated
from tests.rig.screen import rig
from tests.studies import scene, write_pair

ROOT = Path(__file__).parents[2]
AHEAD_S = 4321  # the tracker's clock, of the station's
STATION, TRACKER = "10.0.0.1", "10.0.0.2"
LSL_CONFIG = f"[ports]\nIPv6 = disable\n[lab]\nKnownPeers = {{{STATION}, {TRACKER}}}\n[log]\nlevel = -2\n"
# Within the isolation, the tracker gets a machine of its own: a clock, a host name, and an address behind a cable.
OWN_MACHINE = f"""
export PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
ip link add eye type veth peer name station netns 1
ip addr add {TRACKER}/24 dev eye
ip link set eye up
nsenter --target 1 --net sh -ec 'ip addr add {STATION}/24 dev station; ip link set station up'
hostname eye-pc
exec "$@"
"""


def record(folder: Path, **plan: object) -> dict:
    """Run this module in a network namespace. `plan` has screen, picture, scanpaths, settings and lose_after."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "plan.json").write_text(json.dumps(plan))
    (folder / "lsl.cfg").write_text(LSL_CONFIG)
    homes = {f"XDG_{name}_HOME": str(folder / name.lower()) for name in ("CONFIG", "STATE")}
    env = os.environ | homes | {"LSLAPICFG": str(folder / "lsl.cfg")}
    command = isolated([sys.executable, "-m", "benchmarks.tracking.session", folder])
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=600)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


def _study(folder: Path, plan: dict):
    for number in range(len(plan["scanpaths"])):
        changed = (original := scene(number, *plan["picture"])).copy()
        changed[45:65, 65:85, number % 3] += 40
        write_pair(folder / "pairs", f"s{number:02}", original, changed)
    settings = {"model.predictor": "prior", "tracking.record": True, "session.block": 1000} | plan["settings"]
    return create_study(folder / "study", source=folder / "pairs", settings=settings).study


def main(folder: Path) -> None:
    if {name for name, each in psutil.net_if_stats().items() if each.isup} != {"lo"}:
        sys.exit("This makes network devices and LSL multicasts, so it runs only through `record`, in isolation.")
    plan = json.loads((folder / "plan.json").read_text())
    study, events = _study(folder, plan), []
    tracked = study.settings.tracking.record
    mount_disk("/tmp/.X11-unix")  # this X server cannot see which numbers those outside have taken
    configure_paired(f'lsl = {str(tracked).lower()}\ntracker = "eye-pc"\nviewing_distance_cm = 36.4')
    with ExitStack() as stack:
        screen = stack.enter_context(rig(60, *plan["screen"]))
        stack.enter_context(display(os.environ | screen.env))
        controller = stack.enter_context(Controller(study))
        station = stack.enter_context(connect_station("bench", store_id=controller.store.id, timeout_s=60))
        scale = px_per_deg(station.info)
        if tracked:
            (folder / "plan.json").write_text(json.dumps(plan | {"px_per_deg": scale}))
            own = ["unshare", "--net", "--uts", "--time", f"--monotonic={AHEAD_S}", "--fork", "sh", "-ec", OWN_MACHINE]
            command = [*own, "eye", sys.executable, "-m", "benchmarks.tracking.eye", folder]
            eye = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            if not eye.stdout.readline():
                sys.exit("The simulated tracker did not start.")

        def follow(event: object) -> None:
            events.append(event)
            if isinstance(event, TrialEnded) and event.trial.position == plan.get("lose_after"):
                eye.stdin.close()

        session = controller.session(station, "P1", mode="simulated")
        session.follow(follow)
        session.follow(stack.enter_context(SimulatedParticipant(screen, station.info, seed=0, typical_s=1000)))
        ending = session.run(farewell=lambda: None)
        trials = session.trials()
    with study.store() as store:
        results = {trial.id: store.result(trial.id) for trial in trials}
    phases = [(a, b) for each in results.values() for a, b in pairwise(each.flips[1:]) if a.refreshes]
    figures = {
        "ending": ending,
        "outcomes": [trial.outcome for trial in trials],
        "alerts": [each.text for each in events if isinstance(each, Alert)],
        "live_points": sum(bool(each.point) for each in events if isinstance(each, GazeSeen)),
        "phases": len(phases),
        "mistimed": sum(round((b.shown_s - a.shown_s) * 60) != a.refreshes for a, b in phases),
    }
    if tracked:
        sent = dict(np.load(folder / "sent.npz"))
        whole = dict(list(results.items())[: plan["lose_after"] - 1]) if "lose_after" in plan else results
        corner = (np.array(plan["screen"]) - plan["picture"]) // 2
        figures["live"] = _compare(study, whole, sent, corner, scale)
        join_gaze(study, folder / "eye.asc", replace=True)
        figures["joined"] = _compare(study, whole, sent, corner, scale)
        arrivals = ((float(at_s), json.loads(text)) for at_s, text in sent["markers"])
        delays_s = [at_s - _ahead_s(sent) - marker["at"] for at_s, marker in arrivals if marker["event"] == "second"]
        figures["marker_delays_ms"] = [1000 * each for each in delays_s]
    print(json.dumps(figures))


def _ahead_s(sent: dict) -> float:
    return AHEAD_S + float(sent["own_clock_s"])


def _compare(study, results: dict, sent: dict, corner: np.ndarray, scale: float) -> dict:
    """Samples are known by their values, so that a shift in time cannot hide."""
    true_s, points = sent["samples"][:, 0] - _ahead_s(sent), sent["samples"][:, 1:] - corner
    due = lost = 0
    errors_s, found, checks_deg = [], [], []
    with study.store() as store:
        recordings = {trial: read_gaze(store, trial) for trial in results}
    for trial, gaze in recordings.items():
        stored = np.column_stack(gaze.samples[1:])
        runs = np.lib.stride_tricks.sliding_window_view(points, 4, axis=0)
        start = int(np.abs(runs - stored[:4].T).sum(axis=(1, 2)).argmin())
        same = start + np.flatnonzero(np.abs(points[start : start + len(stored)] - stored).max(axis=1) < 0.05)
        errors_s.append(gaze.samples.time_s[same - start] - true_s[same])
        edge_s = 0.002 + np.abs(errors_s[-1]).max()  # what an error in time moves out of the trial counts as that
        first, last = np.searchsorted(true_s, np.add(span_s(results[trial]), (edge_s, -edge_s)))
        due, lost = due + last - first, lost + len(np.setdiff1d(np.arange(first, last), same))
        true = sent[trial] - np.array([[1], [1], [0], [0]]) * _ahead_s(sent)
        inner = true[:, 1:-1]  # the eye waits on the first before the replay, and on the last after it
        true = TimedFixations(*inner[:, inner[1] < gaze.end_s])
        found += recovered(true, detect_fixations(gaze.samples, px_per_deg=scale), scale).tolist()
        checks_deg += [error_deg(each, scale) for each in (gaze.accuracy, gaze.drift) if each]
    errors_ms = 1000 * np.abs(np.concatenate(errors_s))
    return {
        "samples": int(due),
        "lost": int(lost),
        "median_error_ms": float(np.median(errors_ms)),
        "worst_error_ms": float(errors_ms.max()),
        "fixations": len(found),
        "recovered": sum(found),
        "checks_deg": checks_deg,
    }


if __name__ == "__main__":
    main(Path(sys.argv[1]))
