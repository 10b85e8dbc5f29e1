"""An installed kiosk in a virtual machine: it boots, takes walk-up visits, and has its power cut."""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from flickerlab.controller.study import Study
from tests.studies import make_study

from .scanout.machine import FLICKERLAB, Computer
from .scanout.root import require_host
from .scanout.visitor import Visitor
from .tools import table

TITLE = "The kiosk, booted and cut off"

CUTS = 20
TRIALS = 3
SEARCH, CLICK, SOLUTION = MOMENTS = ("in the search", "up to 0.3 s after the click", "as the solution appears")
KIOSK = {"kiosk__trials": TRIALS, "kiosk__idle_s": 600, "kiosk__demonstration": False, "kiosk__show_answer": True}
DISPLAY = "systemctl show flickerlab-display --value -p"
LOAD_DRIVER = "modprobe vkms"  # only once the units have started, as a slow driver would come


def install(computer):
    with computer.switched_on(counted=False) as machine:
        machine.run(f"""
            cp -r /opt/project/extras/study /srv/study
            chown -R experimenter /srv/study
            {FLICKERLAB} station install --study /srv/study
            sync
        """)


def boot_without_monitor(computer, pairs):
    """Then one is plugged in, and someone pays a whole visit."""
    with computer.switched_on(counted=False, kernel_options="video=Virtual-1:d") as machine:
        machine.run(LOAD_DRIVER)
        said = machine.await_output(f"{DISPLAY} StatusText")
        machine.run("echo on > /sys/class/drm/card0-Virtual-1/status")
        visitor = Visitor(machine, pairs)
        visit(visitor)
        restarts = int(machine.run(f"{DISPLAY} NRestarts; sync"))
    return visitor, said, restarts


def visit(visitor):
    for _ in range(TRIALS):
        visitor.solve_trial()
    visitor.wait(lambda: visitor.page is not None)


def cut_off(computer, pairs, moment, delay_s):
    with computer.switched_on(counted=False) as machine:
        machine.run(LOAD_DRIVER)
        visitor = Visitor(machine, pairs)
        visitor.solve_trial()
        if moment == SOLUTION:
            visitor.solve_trial()
        else:
            visitor.await_trial()
            if moment == CLICK:
                visitor.click_change()
            time.sleep(delay_s)
        visitor.cut_power()
    return visitor


def leave_by_keyboard(computer, pairs):
    with computer.switched_on(counted=False) as machine:
        machine.run(LOAD_DRIVER)
        visitor = Visitor(machine, pairs)
        visit(visitor)
        machine.keys("ctrl", "alt", "q", down=True)
        machine.await_output(f"{DISPLAY} ActiveState | grep inactive")
        machine.await_output("grep -x tty1 /sys/class/tty/tty0/active")
        machine.run("systemctl stop flickerlab-controller; cp -r /srv/study /mnt/study")
    return visitor


def compare(visitors, study):
    """For each visit: trials that finished on the screen, those of them lost, and looks without a record."""
    results = study.results()
    sessions = sorted(results.sessions.values(), key=lambda session: session.started_at)
    for visitor, session in zip(visitors, sessions, strict=True):
        trials = [trial for trial in results.trials if trial.session == session.id]
        clicked = {trial.pair for trial in trials if trial.outcome in ("hit", "miss")}
        yield Counter(
            visits=1,
            finished=len(visitor.solved),
            lost=len(set(visitor.solved) - clicked),
            unrecorded=len(set(visitor.seen) - {trial.pair for trial in trials}),
            interrupted=sum(trial.outcome == "interrupted" for trial in trials),
        )


def run():
    require_host()
    chance, moments = random.Random(0), [MOMENTS[number % len(MOMENTS)] for number in range(CUTS)]
    with tempfile.TemporaryDirectory() as scratch:
        extras = Path(scratch, "extras")
        make_study(extras, 8, trial__timeout_s=300, trial__solution_s=3, **KIOSK).stimuli()
        computer, pairs = Computer(Path(scratch), extras), extras / "study-source"
        install(computer)
        first, said, restarts = boot_without_monitor(computer, pairs)
        visitors = [first]
        for number, moment in enumerate(moments, 1):
            print(f"Power cut {number} of {CUTS}", file=sys.stderr)
            visitors.append(cut_off(computer, pairs, moment, chance.uniform(0, 0.3)))
        visitors.append(leave_by_keyboard(computer, pairs))
        totals = {moment: Counter() for moment in (*MOMENTS, "not at all")}
        counts = compare(visitors, Study(computer.out / "study"))
        for moment, count in zip(["not at all", *moments, "not at all"], counts, strict=True):
            totals[moment].update(count)
    columns = {
        "visits": "visits",
        "finished": "trials finished",
        "lost": "of those, lost",
        "unrecorded": "looks with no record",
        "interrupted": "recorded as interrupted",
    }
    rows = [(moment, *(total[column] for column in columns)) for moment, total in totals.items()]
    return f"""
{table(("power cut", *columns.values()), rows)}

With no monitor the display said "{said}"
It took one up after {restarts} restarts. The quit chord led back to a text console.

After `station install --study`, the [virtual machine](#timing-by-scan-out-beside-psychopy) boots for each visit. A
simulated visitor reads its screen and answers by USB tablet. A trial is finished once its solution was seen. A cut
kills QEMU in the second trial; a real disk's own cache is not modelled.
"""
