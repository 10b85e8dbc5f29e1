"""A new lab's first day: install the wheel, follow docs/first-study.md at two sites, and pool them."""

import csv
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

from flickerlab.controller.study import Study
from tests.controller.stations.paired_display import free_port
from tests.docs.test_manual import DOCS, commands
from tests.rig.isolation import can_isolate
from tests.rig.screen import rig
from tests.watching import Watcher, running

NOT_SHIPPED = ("tests", "docs", "benchmarks")
SCREEN = {"width": 640, "height": 480}
STATION_IP, LAPTOP_IP = "10.99.0.1", "10.99.0.2"


def call(*command, env=None):
    done = subprocess.run(
        list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, env=env, timeout=300
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout


@pytest.fixture
def flickerlab(tmp_path, monkeypatch):
    """The command of a wheel, in an environment that borrows this one's libraries and cannot see the checkout."""
    source, environment = tmp_path / "source", tmp_path / "environment"
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info", "flickerlab-demo*", *NOT_SHIPPED)
    shutil.copytree(DOCS.parent, source, ignore=unwanted)
    packages = [each.parent for each in source.glob("*/__init__.py")]
    files = {path.relative_to(source) for package in packages for path in package.rglob("*") if path.is_file()}
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    pip = sys.executable, "-m", "pip", "--disable-pip-version-check"
    call(*pip, "wheel", "--no-deps", source)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {f"flickerlab/{path.as_posix()}" for path in files} - set(archive.namelist()) == set()
    shutil.rmtree(source)

    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    call(*pip, "--python", python, "install", "--no-deps", "--no-index", wheel)
    (libraries,) = environment.glob("lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert call(python, "-c", "import flickerlab; print(flickerlab.__file__)").startswith(str(libraries))
    return environment / "bin" / "flickerlab"


@contextmanager
def two_machines():
    """The station's address, and what to put before a command to run it on the station and on the laptop."""
    if not can_isolate():
        yield "127.0.0.1", [], []
        return
    rooted = os.geteuid() == 0
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    with ExitStack() as stack:

        def machine(*unshare):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            holder = stack.enter_context(subprocess.Popen([*unshare, "--net", "sh", "-c", "echo; exec cat"], **pipes))
            holder.stdout.readline()
            user = [] if rooted else ["--user", "--preserve-credentials"]
            return holder.pid, ["nsenter", f"--target={holder.pid}", "--net", *user]

        _, on_station = machine("unshare", *([] if rooted else ["--map-root-user"]))
        laptop, on_laptop = machine(*on_station, "unshare")
        call(*on_station, ip, *f"link add name station type veth peer name laptop netns {laptop}".split())
        for there, device, address in (on_station, "station", STATION_IP), (on_laptop, "laptop", LAPTOP_IP):
            call(*there, ip, "address", "add", f"{address}/24", "dev", device)
            for each in (device, "lo"):
                call(*there, ip, "link", "set", each, "up")
        yield STATION_IP, on_station, on_laptop


def take_part(screen, folder, process):
    """Press Space and click on what changes, or press N if nothing seems to. Returns each pair, and if it changed."""
    study = Study(folder)
    watcher, seen = Watcher(screen, study), {}
    regions = {each.pair.name: each.region for each in study.stimuli()}
    deadline_s = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline_s:
        time.sleep(0.05)
        first = watcher.showing()
        if not first or first[0] in seen:
            screen.click(0, 0)  # turns a page, and means nothing in a search that waits for a key
            continue
        pair, until_s = first[0], time.monotonic() + 2
        while not (changed := watcher.showing() not in (None, first)) and time.monotonic() < until_s:
            time.sleep(0.05)
        seen[pair] = changed
        screen.press("space" if changed else "n")
        if changed:
            y, x = np.argwhere(regions[pair].mask())[0]
            time.sleep(0.3)
            watcher.click(pair, x, y)
    assert process.wait(1) == 0, process.stderr.read()
    return seen


def run_at_a_paired_station(flickerlab, folder):
    port = free_port()
    homes = {name: Path(name).resolve() for name in ("station", "laptop")}
    (homes["station"] / "flickerlab").mkdir(parents=True)
    (homes["station"] / "flickerlab" / "station.toml").write_text(f'name = "booth"\nsite = "Lima"\nport = {port}\n')
    with rig(**SCREEN) as screen, two_machines() as (address, on_station, on_laptop):
        station = [*on_station, "env", f"XDG_CONFIG_HOME={homes['station']}", flickerlab]
        laptop = [*on_laptop, "env", "-u", "DISPLAY", f"XDG_CONFIG_HOME={homes['laptop']}", flickerlab]
        with running(screen, "station", "pair", "--listen", address, command=station) as pairing:
            code = next(line for line in pairing.stderr if "station add" in line).split()[-1]
            call(*laptop, "station", "add", f"{address}:{port}", code)
            assert pairing.wait(60) == 0
        session = "run", folder, "--participant", "P01", "--group", "old", "--trials", 4, "--display", "booth"
        with running(screen, "display", command=station), running(screen, *session, command=laptop) as process:
            return take_part(screen, folder, process)


def read_rows(text):
    return list(csv.DictReader(text.splitlines()))


def test_two_sites_run_the_first_study_from_a_wheel(flickerlab):
    seen = {}
    with ThreadPoolExecutor(1) as elsewhere:
        for words in commands(DOCS / "first-study.md", "sh"):
            match words:
                case ["init", *_]:
                    call(flickerlab, *words, "--fit", "320x200", "--set", "trial.solution_s=0.3")
                case ["power", *_]:
                    assert "noise over grey" in call(flickerlab, *words)
                case ["run", study, *_]:
                    shutil.copytree(study, "site-2")
                    lima = elsewhere.submit(run_at_a_paired_station, flickerlab, "site-2")
                    with rig(**SCREEN) as screen, running(screen, *words, command=[flickerlab]) as process:
                        seen["P01"] = take_part(screen, study, process)
                case ["merge", *_]:
                    seen["Lima/P01"] = lima.result()
                    # On a busy machine one site's few blanks can run a refresh long.
                    call(flickerlab, *words, "--accept-differences")
                case _:
                    call(flickerlab, *words)

    rows = read_rows(Path("trials.csv").read_text("utf-8-sig"))
    for who, group in ("P01", "young"), ("Lima/P01", "old"):
        theirs = [row for row in rows if row["participant"] == who]
        assert [(row["pair"], row["group"]) for row in theirs] == [(pair, group) for pair in seen[who]]
        assert sorted(row["condition"] for row in theirs) == ["grey", "grey", "noise", "noise"]
        assert sorted(row["catch"] for row in theirs) == ["false", "false", "false", "true"]
        for row in theirs:  # on a busy machine, the watcher can overlook a change
            unchanged = "correct_rejection" if row["catch"] == "true" else "miss"
            assert row["outcome"] == ("hit" if seen[who][row["pair"]] else unchanged)
    assert any(row["outcome"] == "hit" and float(row["locate_time_s"]) > 0 for row in rows)
    assert "Lima" in Path("my-study/report.html").read_text("utf-8")
    with zipfile.ZipFile("my-study.zip") as archive:
        shared = archive.read("trials.csv").decode("utf-8-sig")
        assert "report.html" in archive.namelist() and "Lima" not in shared and "P01" not in shared
    assert sorted(row["outcome"] for row in read_rows(shared)) == sorted(row["outcome"] for row in rows)
    assert json.loads(call(flickerlab, "withdraw", "my-study", "Lima/P01", "--json"))["trials"] == 4
    assert not Path("my-study/report.html").exists()
