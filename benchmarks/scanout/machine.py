"""The virtual machine: no network, a vkms monitor, a USB tablet and keyboard, and a port that takes commands."""

import compileall
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..flicker.programs import ROOT, VENV
from . import root

WIDTH, HEIGHT, HZ = 320, 240, 60
PROJECT = "/opt/project/flickerlab"
PYTHON = "/opt/flickerlab/bin/python"
FLICKERLAB = f"{PYTHON} -P -m flickerlab"
TIMEOUT_S = 1800
TABLET_SPAN = 0x8000
START_X = "modprobe vkms; udevadm settle; systemd-run -q -p Type=notify Xorg :0 -noreset -nolisten tcp -s 0 -dpms"

GUEST_FILES = {
    "/etc/fstab": """
        /dev/vdb /opt/project ext4 ro
        /dev/vdc /opt/flickerlab/lib/python3.11/site-packages/libraries ext4 ro
        /dev/vdd /opt/psychopy/lib/python3.11/site-packages ext4 ro
        out /mnt 9p trans=virtio
    """,
    "/opt/project/.keep": "",
    "/opt/flickerlab/lib/python3.11/site-packages/libraries/.keep": "",
    "/opt/flickerlab/lib/python3.11/site-packages/rig.pth": "/opt/project\nlibraries\n",
    # These give a software renderer DRI3, and with it page flips and their events.
    "/etc/systemd/system.conf.d/rig.conf": """
        [Manager]
        DefaultEnvironment=MESA_LOADER_DRIVER_OVERRIDE=kms_swrast force_gl_renderer=vkms-dri3 LP_NUM_THREADS=0
    """,
    "/etc/X11/xorg.conf.d/rig.conf": f"""
        Section "OutputClass"
            Identifier "vkms"
            MatchDriver "vkms"
            Driver "modesetting"
            Option "PrimaryGPU" "yes"
        EndSection
        Section "Monitor"
            Identifier "Virtual-1"
            Modeline "small" {400 * 260 * HZ / 1e6} {WIDTH} 328 360 400 {HEIGHT} 245 250 260
            Option "PreferredMode" "small"
        EndSection
    """,
    "/etc/systemd/system/multi-user.target.d/rig.conf": "[Unit]\nWants=rig.service\n",
    "/etc/systemd/system/rig.service": f"""
        [Service]
        WorkingDirectory={PROJECT}
        ExecStart=/usr/bin/python3 -IS benchmarks/scanout/guest/commands.py
    """,
}


class Machine:
    def __init__(self, process, monitor, commands, witness):
        self._process, self._monitor, self._commands = process, monitor.makefile("rw"), commands.makefile("rw")
        self.witness = witness.makefile()
        self._monitor.readline()
        self.control("qmp_capabilities")

    def wait_booted(self):
        self._commands.readline()

    def run(self, script, *, check=True):
        """Run a shell script as root in the guest, and return all that it printed."""
        print(json.dumps(script), file=self._commands, flush=True)
        status, output = json.loads(self._commands.readline())
        if check and status:
            raise RuntimeError(f"In the guest, `{script}` ended with status {status}:\n{output}")
        return output

    def await_output(self, script):
        """Run it again and again, until it prints something."""
        deadline_s = time.monotonic() + TIMEOUT_S
        while not (output := self.run(f"({script}) 2>/dev/null", check=False).strip()):
            if time.monotonic() > deadline_s:
                raise TimeoutError(f"`{script}` prints nothing. The guest says:\n{self.log()}")
            time.sleep(1)
        return output

    def log(self):
        return self.run("journalctl -b -n 40 --no-pager")

    def control(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._monitor, flush=True)
        while "event" in (reply := json.loads(self._monitor.readline())):
            pass
        if "error" in reply:
            raise RuntimeError(reply)

    def click(self, x, y):
        shares = {"x": (x + 0.5) / WIDTH, "y": (y + 0.5) / HEIGHT}
        self._input(*(("abs", {"axis": axis, "value": int(share * TABLET_SPAN)}) for axis, share in shares.items()))
        for down in (True, False):
            self._input(("btn", {"button": "left", "down": down}))

    def keys(self, *names, down):
        for name in names:
            self._input(("key", {"key": {"type": "qcode", "data": name}, "down": down}))

    def cut_power(self):
        self._process.kill()
        self._process.wait()

    def _input(self, *events):
        self.control("input-send-event", events=[{"type": kind, "data": data} for kind, data in events])


class Computer:
    """Disks that outlast a power cut. `out` is /mnt in the guest, and `extras` is copied to /opt/project/extras."""

    def __init__(self, folder, extras):
        self.folder, self.out = folder, folder / "out"
        self.out.mkdir()
        files = {name: "\n".join(map(str.strip, text.splitlines())) + "\n" for name, text in GUEST_FILES.items()}
        base = root.root_disk(files)
        subprocess.run(["qemu-img", "create", "-qf", "qcow2", "-Fraw", "-b", base, folder / "root"], check=True)
        self._disks = [
            self._project_disk(extras),
            root.library_disk("libraries", Path(sys.prefix)),
            root.library_disk("psychopy", VENV),
        ]

    @contextmanager
    def switched_on(self, *, counted, kernel_options=""):
        """A `counted` guest's clock gains a nanosecond an instruction, so that the host's load cannot reach it."""
        debian, ports = root.debian_root(), ("commands", "witness")
        with ExitStack() as stack:
            pairs = {name: [stack.enter_context(end) for end in socket.socketpair()] for name in ("monitor", *ports)}
            options = [
                *("-nodefaults", "-nic", "none", "-vga", "none", "-display", "none", "-m", "2G", "-no-reboot"),
                *("-accel", "tcg,tb-size=1024", "-cpu", "Nehalem", "-serial", f"file:{self.folder}/console.log"),
                *(("-icount", "shift=0,sleep=off", "-rtc", "clock=vm") if counted else ()),
                *("-kernel", debian / "vmlinuz", "-initrd", debian / "initrd.img", "-append"),
                f"root=/dev/vda rw console=ttyS0 quiet nohz=off mitigations=off tsc=reliable {kernel_options}",
                *("-drive", f"if=virtio,format=qcow2,file={self.folder}/root"),
                *(word for disk in self._disks for word in ("-drive", f"if=virtio,format=raw,readonly=on,file={disk}")),
                *("-virtfs", f"local,path={self.out},mount_tag=out,security_model=none"),
                *("-device", "qemu-xhci", "-device", "usb-tablet", "-device", "usb-kbd", "-device", "virtio-serial"),
                *(
                    word
                    for name, ends in pairs.items()
                    for word in ("-chardev", f"socket,id={name},fd={ends[1].fileno()}")
                ),
                *(word for name in ports for word in ("-device", f"virtserialport,chardev={name},name={name}")),
                *("-mon", "monitor,mode=control"),
            ]
            command = ["qemu-system-x86_64", *options]
            theirs = [ends[1] for ends in pairs.values()]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[end.fileno() for end in theirs])
            stack.enter_context(process)
            stack.callback(process.kill)
            for ours, end in pairs.values():
                end.close()
                ours.settimeout(TIMEOUT_S)
            machine = Machine(process, *(ours for ours, _ in pairs.values()))
            machine.wait_booted()
            yield machine

    def _project_disk(self, extras):
        with tempfile.TemporaryDirectory() as name:
            Path(name).chmod(0o755)
            listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard", ":!tests", ":!docs"]
            for file in subprocess.run(
                listed, cwd=ROOT, check=True, capture_output=True, text=True
            ).stdout.splitlines():
                (copy := Path(name, "flickerlab", file)).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    shutil.copy(ROOT / file, copy)
            compileall.compile_dir(name, ddir="/opt/project", quiet=1)
            shutil.copytree(extras, Path(name, "extras"))
            root.make_disk(name, self.folder / "project")
        return self.folder / "project"
