"""A seeded fault run. Each lane is one participant in one lab, in namespaces of its own, and lanes run side by side."""

import fcntl
import os
import random
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import msgspec

from tests.faults.judge import Evidence, Fault, Row
from tests.faults.lab import ANYWHERE, REMOTE_ONLY, Lab, mount_disk
from tests.faults.participant import Participant
from tests.faults.scenes import Spot, make_study
from tests.rig.isolation import isolated
from tests.rig.screen import rig
from tests.waiting import until

HZ = 60
TIMEOUT_S = 60
IN_HAND_S = 0.4  # a trial that begins this soon after a fault may have been at the display already, and proves nothing


class Lane(msgspec.Struct):
    remote: bool
    faults: list[str]
    trials: int  # at least so many finish
    seed: int
    takes_turns: bool = False  # at starting processes, so that no lab's recovery waits for another's


def draw_faults(count, *, remote, seed):
    """Every kind in turn, in a random order."""
    kinds, draw = ANYWHERE + REMOTE_ONLY * remote, random.Random(seed)
    return [kind for _ in range(0, count, len(kinds)) for kind in draw.sample(kinds, len(kinds))][:count]


def fault_run(folder, lanes):
    """Each lane's evidence."""
    # Trials go on while a lab waits for its turn, and while a second controller starts on a busy machine.
    scenes = max(lane.trials * 3 // 2 + (8 if lane.takes_turns else 3) * len(lane.faults) for lane in lanes) + 90
    spot = make_study(folder / "study", scenes, seed=1)
    running = []
    try:
        for number, lane in enumerate(lanes):
            home = folder / f"lane-{number}"
            home.mkdir()
            env = os.environ | {f"XDG_{kind}_HOME": str(home / kind.lower()) for kind in ("CONFIG", "STATE")}
            command = [sys.executable, "-m", __name__, home, msgspec.json.encode((lane, spot)).decode()]
            running.append(
                subprocess.Popen(isolated(command), cwd=Path(__file__).parents[2], env=env, stdout=subprocess.PIPE)
            )
        outputs = [process.communicate()[0] for process in running]
    finally:
        for process in running:
            process.kill()
            process.wait()
    assert not any(process.returncode for process in running), "a lane broke down, and has said why on stderr"
    return [msgspec.json.decode(output, type=Evidence) for output in outputs]


def _run_lane(home, lane, spot):
    assert os.getppid() == 1, "a lane mounts disks and cuts cables, so it runs only in namespaces of its own"
    mount_disk("/tmp/.X11-unix")
    mount_disk("/dev/shm", "1g")
    other_study = home / "other" / "study"
    if "second controller, other study" in lane.faults:
        make_study(other_study, 8, seed=2)
    draw, faults = random.Random(lane.seed), []
    with rig(HZ, 480, 360) as screen, (home / "log").open("a") as log:
        lab = Lab(home, home.parent / "study", other_study, screen.env, remote=lane.remote)
        participant = Participant(screen, spot, random.Random(lane.seed))
        participant.start()
        looks = participant.looks

        def supervise_until(condition):
            try:
                return until(lambda: lab.supervise() or condition(), TIMEOUT_S)
            except AssertionError:
                sys.exit(f"No trial began. The log ends:\n{lab.log.read_text()[-3000:]}")

        def finished():
            return sum(look.solution_s is not None for look in looks)

        def let_finish(count):
            for goal in range(finished(), count):
                supervise_until(lambda goal=goal: finished() > goal)

        def next_onset_s(after_s):
            return supervise_until(lambda: next((look.onset_s for look in looks if look.onset_s > after_s), None))

        for number, kind in enumerate(lane.faults):
            let_finish(max(1, lane.trials * number // len(lane.faults)))
            time.sleep(draw.uniform(0, 0.5))  # anywhere in a trial
            with (home.parent / "turn").open("w") as turn:
                if lane.takes_turns and lab.starts_processes(kind):
                    fcntl.flock(turn, fcntl.LOCK_EX)
                print(f"--- {kind}", file=log, flush=True)
                lab.inflict(kind, draw)
                ended_s = time.monotonic()
                faults.append(Fault(kind, recovery_s=next_onset_s(ended_s + IN_HAND_S) - ended_s))
        let_finish(max(lane.trials, finished() + 2))
        lab.controller.terminate()
        lab.controller.wait(TIMEOUT_S)
        participant.leaving.set()
        participant.join()
    with closing(sqlite3.connect(lab.study / "results.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        rows = store.execute("SELECT pair, outcome, response_time_s, timing_ok, condition FROM trials").fetchall()
    logs = "".join(path.read_text() for path in (lab.log, lab.state / "display.log") if path.exists())
    tracebacks = re.findall(r"^Traceback .*?\n\S.*?$", logs, re.DOTALL | re.MULTILINE)
    return Evidence(
        looks, [Row(*row[:3], timing_ok=bool(row[3]), condition=row[4]) for row in rows], faults, tracebacks
    )


if __name__ == "__main__":
    orders = msgspec.json.decode(sys.argv[2], type=tuple[Lane, Spot])
    sys.stdout.buffer.write(msgspec.json.encode(_run_lane(Path(sys.argv[1]), *orders)))
