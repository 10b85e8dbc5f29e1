import json
import os
import select
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from flickerlab.controller.simulation.virtual_screen import virtual_screen
from flickerlab.errors import UserError
from flickerlab.systemd.installing import UNITS, installation
from tests.controller.stations.driving import processes
from tests.controller.stations.paired_display import configure_paired, display
from tests.studies import flickerlab
from tests.waiting import until

SHIPPED = sorted((Path(__file__).parents[2] / "systemd").glob("*.service"))
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


def verify(*units):
    done = subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", *units], capture_output=True, text=True
    )
    return done.returncode, done.stderr


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "my 100% $tudy"
    folder.mkdir()
    (folder / "study.toml").touch()
    if os.geteuid() == 0:
        shutil.chown(folder, "daemon")
    return folder


@needs_systemd
def test_the_shipped_units_verify_and_a_misspelt_one_would_not(tmp_path):
    assert len(SHIPPED) == 3 and verify(*SHIPPED) == (0, "")
    (tmp_path / "wrong.service").write_text(SHIPPED[1].read_text().replace("WatchdogSec", "WatchdogSecs"))
    assert verify(tmp_path / "wrong.service")[0]


@needs_systemd
def test_a_dry_run_changes_nothing_and_its_units_verify(tmp_path, study):
    before = sorted(UNITS.rglob("*"))
    plan = json.loads(flickerlab("station", "install", "--study", study, "--dry-run", "--json").stdout)
    assert sorted(UNITS.rglob("*")) == before
    for step in plan["steps"]:
        if step["path"] and Path(step["path"]).is_relative_to(UNITS):
            copy = tmp_path / Path(step["path"]).relative_to(UNITS)
            copy.parent.mkdir(exist_ok=True)
            copy.write_text(step["text"])
    assert verify(*tmp_path.glob("*.service")) == (0, "")
    drop_in = (tmp_path / "flickerlab-controller.service.d" / "installed.conf").read_text()
    assert f"User={study.owner()}\n" in drop_in and 'my 100%% $tudy"' in drop_in


def test_a_study_that_a_unit_cannot_hold_is_refused(study):
    with pytest.raises(UserError, match="has no study"):
        installation(study / "missing")
    with pytest.raises(UserError, match="cannot name"):
        installation(study.rename(study.with_name("one\nUser=root")))


@pytest.mark.parametrize("frozen", ["window", "agent"])
def test_the_watchdog_is_fed_only_while_both_processes_turn(frozen):
    configure_paired()
    with virtual_screen(320, 240) as monitor, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        abstract = frozen == "agent"
        address = f"@flickerlab-test-{os.getpid()}" if abstract else os.environ["XDG_CONFIG_HOME"] + "/notify"
        manager.bind(address.replace("@", "\0"))
        manager.settimeout(30)
        env = os.environ | {"DISPLAY": monitor.env["DISPLAY"], "NOTIFY_SOCKET": address}
        with display(env, "--kiosk") as running:
            assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            until(lambda: monitor.screenshot().std())  # the agent has set its page, and piles up no more beats
            victim = processes(running.pid)[frozen]
            victim.suspend()
            try:
                while select.select([manager], [], [], 0)[0]:
                    manager.recv(99)
                manager.settimeout(1.2)
                with pytest.raises(TimeoutError):
                    for _ in range(4):  # some may have been under way
                        manager.recv(99)
            finally:
                victim.resume()
            manager.settimeout(30)
            monitor.press("Escape")  # which a participant must not be able to leave by
            assert [manager.recv(99) for _ in range(3)] == [b"WATCHDOG=1"] * 3
            running.terminate()
            assert until(lambda: running.poll() is not None) and running.returncode == 0
