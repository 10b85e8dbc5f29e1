"""Pairing and remote control, by the commands that users type."""

import json
import os
import shlex
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import psutil
import pytest

from flickerlab.controller.simulation.virtual_screen import virtual_screen
from flickerlab.controller.stations import connect_station, known_stations
from flickerlab.controller.stations.connection import LinkLost
from flickerlab.controller.stations_pairing import add_station, pair_controller, station_keyring
from flickerlab.display.options import config_folder, load_options
from flickerlab.errors import UserError
from flickerlab.protocol.messages import TrialResult
from tests.controller.stations.driving import begin, kept, next_of, poll_until, processes
from tests.controller.stations.paired_display import configure, configure_paired, display, free_port
from tests.studies import COMMAND, flickerlab
from tests.waiting import until


@pytest.fixture(scope="module")
def monitor():
    with virtual_screen(640, 480) as monitor:
        yield monitor


def environment(monitor, **more):
    return os.environ | {"DISPLAY": monitor.env["DISPLAY"]} | more


def test_pairing_controlling_and_revoking(monitor):
    configure(free_port())
    with display(environment(monitor)) as running:
        with subprocess.Popen([*COMMAND, "station", "pair"], stderr=subprocess.PIPE, text=True) as pairing:
            typed = next(line for line in pairing.stderr if "station add" in line)
            assert "Paired with bench" in flickerlab(*shlex.split(typed)[1:]).stdout
            assert pairing.wait(20) == 0
        listed = json.loads(flickerlab("station", "list", "--json").stdout)
        assert [station["name"] for station in listed["stations"]] == ["bench"]
        secrets = [*config_folder().glob("*.key"), *config_folder().glob("*.json")]
        assert [stat.S_IMODE(path.stat().st_mode) for path in secrets] == [0o600] * 4

        with connect_station("bench", store_id="one", timeout_s=30) as station, ThreadPoolExecutor() as pool:
            sockets = [each for process in processes(running.pid).values() for each in process.net_connections()]
            assert [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
            begin(station)
            second = pool.submit(connect_station, "bench", store_id="two")
            poll_until(station, second.done)
            with pytest.raises(UserError, match="obeys another controller"):
                second.result()
            monitor.click(320, 240)
            assert next_of(station, TrialResult).ending == "click"
        with connect_station("bench", store_id="two") as station:
            assert kept(station) == []
            flickerlab("station", "revoke", listed["controllers"][0]["name"])
            next_of(station, LinkLost)
        with pytest.raises(UserError, match="not paired with this machine"):
            connect_station("bench", store_id="two")


def test_a_code_is_forgiving_to_type_but_a_wrong_one_pairs_nothing():
    configure(free_port())
    shown = SimpleQueue()
    with ThreadPoolExecutor() as pool:
        pairing = pool.submit(pair_controller, lambda *words: shown.put(words), listen="127.0.0.2", timeout_s=30)
        host, code = shown.get(timeout=30)
        with pytest.raises(UserError, match="took this code"):
            add_station(host, "AAAA-AAAA-AAAA", timeout_s=0.5)
        assert known_stations() == station_keyring().peers() == [] and load_options().listen == "127.0.0.1"
        station = add_station(host, code.lower().replace("-", " ").replace("0", "o"), name="by the door")
        assert pairing.result().key == station_keyring().peers()[0].key
    assert (station.name, station.key) == ("by the door", station_keyring().own().public)
    assert station.address == load_options().address and load_options().listen == "127.0.0.2"
    assert "# by the door" in (config_folder() / "station.toml").read_text()
    with pytest.raises(UserError, match="took this code"):
        add_station(host, code, timeout_s=0.2)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: add_station("lab 3", "AAAA-AAAA-AAAA"), "not a host's name"),
        (lambda: add_station("127.0.0.1:99999", "AAAA-AAAA-AAAA"), "not a host's name"),
        (lambda: add_station("127.0.0.1", "AAAA"), "not a pairing code"),
        (lambda: pair_controller(print, listen="everywhere"), "IP addresses"),
        (lambda: pair_controller(print, timeout_s=0), "Nobody used the code"),
        (lambda: connect_station("bnech", store_id="store"), "It knows bench"),
        (lambda: connect_station("bench", store_id="store", timeout_s=0.2), "station bench at .* did not answer"),
    ],
)
def test_mistakes_are_named(attempt, words):
    configure_paired()
    with pytest.raises(UserError, match=words):
        attempt()


def test_a_port_in_use_is_named(monitor):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        configure(taken.getsockname()[1])
        assert "cannot listen on" in flickerlab("display", env=environment(monitor), expect=2).stderr


def test_escape_closes_an_idle_display(monitor):
    configure_paired()
    with display(environment(monitor)) as running:
        connect_station("bench", store_id="store", timeout_s=30).close()
        until(lambda: monitor.press("Escape") and running.poll() is not None)
        assert running.returncode == 0
