"""Runs other people's programs with loopback only and no serial or USB devices.

PsychoPy's iohub listens on every interface, and ArgyllCMS opens every serial port. Files and X sockets stay in reach.
"""

import os
import subprocess
from functools import cache

SET_UP = """
devices=$(mktemp -d)
mount -t tmpfs -o mode=755 devices "$devices"
for name in null zero random urandom; do
    touch "$devices/$name"
    mount --bind "/dev/$name" "$devices/$name"
done
mkdir "$devices/shm"
mount --bind /dev/shm "$devices/shm"
ln -s /proc/self/fd "$devices/fd"
mount --no-mtab --move "$devices" /dev
rmdir "$devices"
PATH=$PATH:/usr/sbin:/sbin ip link set lo up
"$@"
"""


def isolated(command):
    """The command line that runs `command` in isolation. Killing it (SIGKILL) kills all that it started."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    namespaces = ["--net", "--mount", "--pid", "--mount-proc", "--fork", "--kill-child"]
    return ["unshare", *as_root, *namespaces, "sh", "-ec", SET_UP, "isolated", *map(str, command)]


@cache
def can_isolate():
    """Containers often forbid new namespaces."""
    try:
        return subprocess.run(isolated(["true"]), capture_output=True).returncode == 0
    except FileNotFoundError:
        return False
