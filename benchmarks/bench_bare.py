"""From a Wayland desktop to an X server of flickerlab's own and back, in a virtual machine."""

import json
import tempfile
from pathlib import Path

from flickerlab.controller.study import Study
from tests.studies import make_study

from .scanout.machine import FLICKERLAB, HEIGHT, START_X, WIDTH, Computer
from .scanout.root import require_host
from .scanout.visitor import Visitor
from .tools import table

TITLE = "An X server of its own"

TRIALS = 2
DESKTOP = """
    modprobe vkms; udevadm settle
    cp -r /opt/project/extras/study /srv/study; chown -R experimenter /srv/study
    chvt 8
    systemd-run -q --unit=desktop --uid=experimenter -p PAMName=login -p TTYPath=/dev/tty8 -p StandardInput=tty \\
        -p StandardOutput=journal weston --use-pixman --xwayland --idle-time=0
"""
AS_USER = "setpriv --reuid=experimenter --regid=experimenter --init-groups env HOME=/home/experimenter DISPLAY=:0"
BACK = "systemctl is-active -q desktop && ! pgrep -x Xorg >/dev/null && grep -x tty8 /sys/class/tty/tty0/active"


def doctor(machine, command):
    machine.run(f"{command} --json > /mnt/doctor.json", check=False)
    findings = json.loads(machine.run("cat /mnt/doctor.json"))["findings"]
    return next(f"Page flips: {each['status']}" for each in findings if each["check"] == "page flips")


def from_wayland(machine, pairs):
    machine.run(DESKTOP)
    machine.await_output("ls /tmp/.X11-unix")
    yield "`doctor`, on Wayland", doctor(machine, f"{AS_USER} {FLICKERLAB} doctor")
    yield "`bare doctor`", doctor(machine, f"{AS_USER} {FLICKERLAB} bare doctor")
    machine.await_output(BACK)
    for participant in ("whole", "killed"):
        session = f"{FLICKERLAB} bare run /srv/study --participant {participant} --screen Virtual-1"
        machine.run(f"{AS_USER} {session} > /mnt/{participant}.txt 2>&1 & echo $! > /run/pid")
        visitor = Visitor(machine, pairs)
        visitor.solve_trial()
        if participant == "killed":
            visitor.await_trial()
            machine.run("kill -9 $(cat /run/pid)")
            visitor.click_change()
        else:
            visitor.solve_trial()
            visitor.wait(lambda: visitor.page is not None)  # noqa: B023
        visitor.leave()
        machine.await_output(BACK)
        machine.await_output("test -d /proc/$(cat /run/pid) || echo ended")
    machine.run(f"{AS_USER} {FLICKERLAB} status /srv/study; cp -r /srv/study /mnt/study; systemctl stop desktop")


def on_wider_x_screen(machine):
    machine.run(f"{START_X}; DISPLAY=:0 xrandr --fb {2 * WIDTH}x{HEIGHT}")
    yield "`doctor`, on an X screen of two monitors' width", doctor(machine, f"DISPLAY=:0 {FLICKERLAB} doctor")


def run():
    require_host()
    with tempfile.TemporaryDirectory() as scratch:
        extras = Path(scratch, "extras")
        make_study(
            extras, 4, trial__timeout_s=300, trial__solution_s=3, session__trials=TRIALS, session__practice=0
        ).stimuli()
        computer = Computer(Path(scratch), extras)
        with computer.switched_on(counted=False) as machine:
            rows = [*from_wayland(machine, extras / "study-source")]
            later_rows = [*on_wider_x_screen(machine)]
        results = Study(computer.out / "study").results()
    sessions = sorted(results.sessions.values(), key=lambda session: session.started_at)
    for label, session in zip(("`bare run`", "`bare run`, killed in its last trial"), sessions, strict=True):
        hits = sum(trial.session == session.id and trial.outcome == "hit" for trial in results.trials)
        rows.append((label, f"{hits} of {TRIALS} {session.mode} trials kept; the desktop came back"))
    return f"""
{table(("Command", "Result"), rows + later_rows)}

In the [virtual machine](#timing-by-scan-out-beside-psychopy), as an ordinary user with sudo, beside a running Weston.
vkms has one output, so no second monitor is really lit or switched off.
"""
