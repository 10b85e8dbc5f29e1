"""What can be tried without taking this machine's screen. `./run bench bare` has the rest."""

import os
import socket

from flickerlab.controller.simulation.virtual_screen import virtual_screen
from tests.controller.stations.paired_display import configure_paired, display
from tests.studies import flickerlab


def test_bare_names_its_commands_and_what_the_machine_lacks():
    assert "one of run, doctor" in flickerlab("bare", "export", "--json", expect=2).stderr
    assert "apt install xserver-xorg" in flickerlab("bare", "doctor", expect=2, env=os.environ | {"PATH": ""}).stderr


def test_a_station_waits_for_its_monitor_says_so_and_can_be_stopped():
    configure_paired()
    with virtual_screen(320, 240) as monitor, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address := os.environ["XDG_CONFIG_HOME"] + "/notify")
        manager.settimeout(60)
        env = os.environ | {"DISPLAY": monitor.env["DISPLAY"], "NOTIFY_SOCKET": address, "FLICKERLAB_OWN_X": "1"}
        with display(env, "--screen", "3") as running:
            said = manager.recv(999).decode()
            assert "READY=1" in said and "no screen 3" in said and "0: screen. The display waits" in said
            running.terminate()
            assert running.wait(60) == 0
