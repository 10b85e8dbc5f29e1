"""Doing things as the users that the services run as."""

import os
import pwd
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

STATION_USER = "flickerlab"
STATION_HOME = Path("/var/lib/flickerlab")
STATION_CONFIG = STATION_HOME / ".config" / "flickerlab"
CONTROLLER_HOME = Path("/var/lib/flickerlab-controller")


def python_as(user: str, arguments: Sequence[str], *, quiet: bool = False) -> int:
    """Run this Python as that user, in that user's home, and return its exit status."""
    account = pwd.getpwnam(user)
    return subprocess.run(
        [sys.executable, "-P", *arguments],
        user=account.pw_uid,
        group=account.pw_gid,
        extra_groups=[],
        cwd="/",
        env={"HOME": account.pw_dir, "PATH": os.defpath, "LANG": "C.UTF-8"},
        capture_output=quiet,
    ).returncode


@contextmanager
def acting_as(user: str, home: Path) -> Iterator[None]:
    """Give that user `home`, and work with that user's rights: root must not follow links that the user planted."""
    account = pwd.getpwnam(user)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.chown(home, account.pw_uid, account.pw_gid, follow_symlinks=False)
    os.setegid(account.pw_gid)
    os.seteuid(account.pw_uid)
    try:
        yield
    finally:
        os.seteuid(os.getuid())
        os.setegid(os.getgid())
