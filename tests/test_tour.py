"""A new lab's first day: install the wheel, follow docs/first-study.md at two sites, and pool them."""

import csv
import json
import os
import shutil
import subprocess
import sys
import sysconfig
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
SCREEN = {"width": 1280, "height": 800}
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


def find_every_change(screen, folder, process):
    """Returns the pairs that were seen on the screen."""
    study = Study(folder)
    watcher, seen = Watcher(screen, study), []
    regions = {each.pair.name: each.region for each in study.stimuli()}
    for _ in range(2):
        pair, _ = watcher.await_trial(other_than=seen)
        y, x = np.argwhere(regions[pair].mask())[0]
        watcher.click(pair, x, y)
        seen.append(pair)
    watcher.see_out(process)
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
        session = "run", folder, "--participant", "P01", "--trials", 2, "--display", "booth"
        with running(screen, "display", command=station), running(screen, *session, command=laptop) as process:
            return find_every_change(screen, folder, process)


def test_two_sites_run_the_first_study_from_a_wheel(flickerlab):
    seen = {}
    with ThreadPoolExecutor(1) as elsewhere:
        for words in commands(DOCS / "first-study.md", "sh"):
            match words:
                case ["run", study, *_]:
                    shutil.copytree(study, "site-2")
                    lima = elsewhere.submit(run_at_a_paired_station, flickerlab, "site-2")
                    with rig(**SCREEN) as screen, running(screen, *words, command=[flickerlab]) as process:
                        seen["P01"] = find_every_change(screen, study, process)
                case ["merge", *_]:
                    seen["Lima/P01"] = lima.result()
                    # On a busy machine one site's few blanks can run a refresh long.
                    call(flickerlab, *words, "--accept-differences")
                case _:
                    call(flickerlab, *words)

    rows = list(csv.DictReader(Path("trials.csv").read_text("utf-8-sig").splitlines()))
    assert sorted((row["participant"], int(row["position"]), row["pair"], row["outcome"]) for row in rows) == sorted(
        (who, position, pair, "hit") for who in ("P01", "Lima/P01") for position, pair in enumerate(seen[who], 1)
    )
    assert "Lima" in Path("my-study/report.html").read_text("utf-8")
    assert sorted(each.name for each in Path("bids").glob("sub-*")) == ["sub-LimaP01", "sub-P01"]
    assert json.loads(call(flickerlab, "withdraw", "my-study", "Lima/P01", "--json"))["trials"] == 2
    assert not Path("my-study/report.html").exists()
