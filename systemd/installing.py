"""Installing and removing the units. A plan is a list of steps, which a dry run prints instead of taking."""

import os
import pwd
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..controller.stations_pairing import as_peer
from ..display import own_server
from ..display.options import LOOPBACK, load_options, tcp_address
from ..errors import UserError
from ..files import replacing
from ..protocol.keyring import Keyring
from ..protocol.pairing import Introduction
from .accounts import CONTROLLER_HOME, STATION_CONFIG, STATION_HOME, STATION_USER, acting_as, python_as

X, DISPLAY, CONTROLLER = (f"flickerlab-{name}.service" for name in ("x", "display", "controller"))
UNITS = Path("/etc/systemd/system")
OWN_STATION = "kiosk"
OWN_CONTROLLER = "walk-up kiosk"

_HERE = Path(__file__).parent
_FILES = {
    "xorg.conf": Path("/etc/X11/flickerlab.conf"),
    "logind.conf": Path("/etc/systemd/logind.conf.d/flickerlab.conf"),
    "sysusers.conf": Path("/etc/sysusers.d/flickerlab.conf"),
    X: UNITS / X,
    DISPLAY: UNITS / DISPLAY,
}


@dataclass(frozen=True)
class Step:
    summary: str
    take: Callable[[], None]
    path: Path | None = None  # of the file that it writes
    text: str = ""


def is_installed() -> bool:
    return (UNITS / DISPLAY).exists()


def installation(study: Path | None = None) -> list[Step]:
    """With a study, the machine also runs that study's walk-up controller."""
    python = _environment(FLICKERLAB_PYTHON=sys.executable)
    steps = [_write(path, (_HERE / name).read_text()) for name, path in _FILES.items()]
    steps += [
        _write(_drop_in(DISPLAY), f"[Service]\n{python}\n"),
        _run("systemd-sysusers", str(_FILES["sysusers.conf"])),
        Step(f"make the station's key, in {STATION_CONFIG}", _make_key),
    ]
    if study:
        study, owner = study.resolve(), _owner(study)
        where = _environment(FLICKERLAB_STUDY=str(study), FLICKERLAB_STATION=OWN_STATION)
        drop_in = f"[Service]\nUser={owner}\n{python}\n{where}\nReadWritePaths={_quoted(str(study))}\n"
        steps += [
            _write(UNITS / CONTROLLER, (_HERE / CONTROLLER).read_text()),
            _write(_drop_in(CONTROLLER), f"[Unit]\nRequiresMountsFor={_quoted(str(study))}\n\n{drop_in}"),
            Step(f"pair the controller, run as {owner}, with this station", lambda: _pair_with_itself(owner)),
        ]
    elif (UNITS / CONTROLLER).exists():
        steps += [_run("systemctl", "disable", "--now", CONTROLLER), *_remove(UNITS / CONTROLLER, _drop_in(CONTROLLER))]
    return [
        *steps,
        _run("systemctl", "daemon-reload"),
        _run("systemctl", "enable", DISPLAY, *([CONTROLLER] if study else [])),
        _run("systemctl", "set-default", "multi-user.target"),
    ]


def removal() -> list[Step]:
    """Keys, calibrations and the journal stay, since the journal may hold results that no store has yet."""
    units = [unit for unit in (CONTROLLER, DISPLAY) if (UNITS / unit).exists()]
    if not units:
        raise UserError("No station is installed on this machine.")
    return [
        _run("systemctl", "disable", "--now", *units),
        _run("systemctl", "stop", X),
        *_remove(*_FILES.values(), UNITS / CONTROLLER, _drop_in(DISPLAY), _drop_in(CONTROLLER)),
        _run("systemctl", "daemon-reload"),
    ]


def obstacles() -> list[str]:
    """What would keep the installed station from starting."""
    found = own_server.obstacles()
    places = (Path(sys.executable), Path(sys.executable).resolve(), _HERE.resolve())
    hidden = any(place.is_relative_to(top) for place in places for top in ("/home", "/root", "/tmp", "/var/tmp"))
    if hidden or (os.geteuid() == 0 and not _all_can_import()):
        found.append(
            "The station's user could not read this flickerlab or its Python. Install it for all users, in "
            "/opt/flickerlab with the system's python3, and run this command from there."
        )
    return found


def restart_display() -> None:
    _run("systemctl", "try-restart", DISPLAY).take()


def _all_can_import() -> bool:
    try:
        return python_as("nobody", ["-c", "import flickerlab"], quiet=True) == 0
    except PermissionError:
        return False


def _owner(study: Path) -> str:
    if not (study / "study.toml").is_file():
        raise UserError(f"{study} has no study.toml; make the study first, with `flickerlab init`.")
    try:
        owner = pwd.getpwuid(study.stat().st_uid)
    except KeyError:
        owner = None
    if owner is None or owner.pw_uid == 0:
        raise UserError(f"The controller runs as the owner of {study}. Give it to an ordinary user, with `chown -R`.")
    return owner.pw_name


def _make_key() -> None:
    with acting_as(STATION_USER, STATION_HOME):
        Keyring(STATION_CONFIG, "station").own()


def _pair_with_itself(owner: str) -> None:
    station, controller = Keyring(STATION_CONFIG, "station"), Keyring(CONTROLLER_HOME / "flickerlab", "controller")
    if CONTROLLER_HOME.exists() and CONTROLLER_HOME.owner() != owner:  # the keys of an earlier study's owner
        shutil.rmtree(CONTROLLER_HOME)
    with acting_as(owner, CONTROLLER_HOME):
        controller_key = controller.own().public
    with acting_as(STATION_USER, STATION_HOME):
        station.remove(OWN_CONTROLLER)
        station.add(as_peer(Introduction(name=OWN_CONTROLLER, key=controller_key)))
        station_key, options = station.own().public, load_options(STATION_CONFIG)
    address = tcp_address(LOOPBACK if options.listens_everywhere else options.listen, options.port)
    with acting_as(owner, CONTROLLER_HOME):
        controller.remove(OWN_STATION)
        controller.add(as_peer(Introduction(name=OWN_STATION, key=station_key), address))


def _drop_in(unit: str) -> Path:
    return UNITS / f"{unit}.d" / "installed.conf"


def _environment(**variables: str) -> str:
    return "Environment=" + " ".join(_quoted(f"{name}={value}") for name, value in variables.items())


def _quoted(text: str) -> str:
    """Settings differ in how they read a backslash, so what would need one is refused."""
    if not text.isprintable() or set(text) & set('"\\'):
        raise UserError(f"A unit cannot name {text!r}. Use a path without quotes, backslashes or control characters.")
    return '"' + text.replace("%", "%%") + '"'


def _write(path: Path, text: str) -> Step:
    def take() -> None:
        with replacing(path, durable=True) as draft:
            draft.write_text(text, encoding="utf-8")
            draft.chmod(0o644)

    return Step(f"write {path}", take, path, text)


def _remove(*paths: Path) -> list[Step]:
    return [Step(f"remove {path}", path.unlink) for path in paths if path.exists()]


def _run(*command: str) -> Step:
    def take() -> None:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise UserError(f"`{shlex.join(command)}` failed: {done.stderr.strip()}")

    return Step(f"run {shlex.join(command)}", take)
