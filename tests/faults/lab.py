"""A controller and a display as real processes, and the things that can go wrong with them.

All of it happens inside the namespaces of tests/rig/isolation.py: the disks, the network and the processes are its own.
"""

import os
import shutil
import struct
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from flickerlab.controller.study.folder import JOURNAL_FOLDER
from tests.controller.stations.driving import gone
from tests.controller.stations.paired_display import configure, pair_directly
from tests.studies import COMMAND
from tests.waiting import until

STATION_IP, LAPTOP_IP = "10.99.0.1", "10.99.0.2"
ANYWHERE = [
    *(f"{harm} {victim}" for harm in ("kill", "freeze") for victim in ("controller", "window", "agent")),
    "fill the store's disk",
    "step the clock",
    "tear the journal",
    "second controller, same study",
]
REMOTE_ONLY = ["cut the link", "delay the link", "fill the station's disk", "second controller, other study"]


def run(*command):
    subprocess.run(list(map(str, command)), check=True, env=os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin"})


def mount_disk(folder, size="32m"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    run("mount", "--no-mtab", "-t", "tmpfs", "-o", f"size={size}", "disk", folder)


class Lab:
    """With `remote`, a paired display and a controller in another network namespace; otherwise `run` starts its own."""

    def __init__(self, folder, study, other_study, screen_env, *, remote):
        self.log = folder / "log"
        self._remote, self._other_study = remote, other_study
        self._store_disk, self._station_disk = folder / "store-disk", Path(os.environ["XDG_STATE_HOME"])
        mount_disk(self._store_disk, "200m")
        mount_disk(self._station_disk)
        self.study = Path(shutil.copytree(study, self._store_disk / "study"))
        self.state = self._station_disk / "flickerlab" / "display" if remote else self.study / JOURNAL_FOLDER
        self._step = folder / "step"
        self._step.write_bytes(bytes(8))
        shim = folder / "wall_clock.so"
        run("gcc", "-O2", "-shared", "-fPIC", Path(__file__).with_name("wall_clock.c"), "-o", shim, "-ldl")
        self._env = screen_env | {
            "LD_PRELOAD": f"{screen_env['LD_PRELOAD']} {shim}",
            "WALL_CLOCK_STEP": str(self._step),
        }
        self._on_laptop = []
        self.controller = self.display = None
        if remote:
            self._lay_cable()
            configure(7520, f'listen = "{STATION_IP}"')
            pair_directly(f"tcp://{STATION_IP}:7520")

    def supervise(self):
        """Start what is not running, as systemd or the experimenter would."""
        if self._remote and (self.display is None or self.display.poll() is not None):
            self.display = self._start([*COMMAND, "display", "--kiosk"])
        if self.controller is None or self.controller.poll() is not None:
            self.controller = self._start(self._run_command(self.study))

    def inflict(self, kind, random):
        """Returns at the fault's end."""
        lasting_s = random.uniform(0.2, 2.8)  # on both sides of the two seconds after which a link counts as lost
        match kind.split(" ", 1):
            case "kill", victim:
                self._kill(victim)
            case "freeze", victim:
                process = self._find(victim)
                process.suspend()
                time.sleep(lasting_s)
                process.resume()
            case "fill", disk:
                filler = (self._store_disk if "store" in disk else self._station_disk) / "filler"
                with suppress(OSError), filler.open("wb", buffering=0) as file:
                    while True:
                        file.write(bytes(2**20))
                time.sleep(lasting_s)
                filler.unlink()
            case "step", _:
                with self._step.open("r+b") as file:
                    file.write(struct.pack("q", random.choice([-1, 1]) * random.choice([60, 3600, 86_400 * 400])))
            case "tear", _:
                self._kill("agent", "window", *([] if self._remote else ["controller"]))
                journal = self.state / "journal"
                record = journal.read_bytes().rpartition(b"\n")[2]
                with journal.open("ab") as file:  # a power cut leaves part of a record, or zeros in its place
                    file.write(b"\n" + record[: random.randrange(len(record))] + bytes(random.choice([0, 512])))
            case "second", study:
                second = self._start(self._run_command(self.study if "same" in study else self._other_study))
                assert second.wait(60) == 2, "the second controller was not refused"
            case "cut", _:
                run("ip", "link", "set", "station", "down")
                time.sleep(lasting_s)
                run("ip", "link", "set", "station", "up")
            case "delay", _:
                self._shape("add", "tbf rate 64kbit burst 2000 latency 2s")
                time.sleep(lasting_s)
                self._shape("del")

    def starts_processes(self, kind):
        """Whether this fault or the recovery from it does, which takes much of the machine for a second or two."""
        journal_disk = "fill the station's disk" if self._remote else "fill the store's disk"
        return kind.startswith(("kill", "tear", "second", journal_disk))

    def _shape(self, verb, queue=""):
        run(*self._on_laptop, *f"tc qdisc {verb} dev laptop root {queue}".split())

    def _find(self, victim):
        def found():
            self.supervise()
            with suppress(psutil.NoSuchProcess, IndexError, StopIteration):
                process = psutil.Process(
                    self.display.pid if self._remote and victim != "controller" else self.controller.pid
                )
                if victim != "controller" and not self._remote:
                    process = next(each for each in process.children() if "flickerlab.display" in each.cmdline())
                return process.children()[0] if victim == "agent" else process

        return until(found)

    def _kill(self, *victims):
        processes = [self._find(victim) for victim in victims]
        for harm in (psutil.Process.suspend, psutil.Process.kill):  # so that none reacts to another's death
            for process in processes:
                harm(process)
        until(lambda: all(map(gone, processes)))

    def _run_command(self, study):
        display = ["--display", "bench"] if self._remote else []
        return [*self._on_laptop, *COMMAND, "run", study, "--participant", "p1", "--pilot", *display]

    def _start(self, command):
        with self.log.open("a") as log:
            return subprocess.Popen(command, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def _lay_cable(self):
        holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec sleep inf"], stdout=subprocess.PIPE)
        holder.stdout.readline()
        self._on_laptop = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        run(*f"ip link add name station type veth peer name laptop netns {holder.pid}".split())
        for prefix, device, address in ([], "station", STATION_IP), (self._on_laptop, "laptop", LAPTOP_IP):
            run(*prefix, "ip", "address", "add", f"{address}/24", "dev", device)
            run(*prefix, "ip", "link", "set", device, "up")
        run(*self._on_laptop, "ip", "link", "set", "lo", "up")  # as on any real machine
