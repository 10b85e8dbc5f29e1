"""`flickerlab serve` as a process, over a real paired display on a virtual screen."""

import json
import os
import subprocess
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import pytest

from flickerlab.console.client import Client
from flickerlab.console.views import State
from tests.controller.stations.paired_display import configure_paired, display, free_port
from tests.rig.screen import rig
from tests.studies import COMMAND
from tests.waiting import until

STATION = "bench"
SCREEN = (320, 240)


class PairedLab:
    def __init__(self, study, screen, env):
        self.study, self.screen, self._env, self._port = study, screen, env, free_port()

    def serve(self, *options):
        command = [*COMMAND, "serve", self.study.folder, "--port", str(self._port), "--display", STATION, "--json"]
        self._process = subprocess.Popen([*command, *options], env=self._env, stdout=subprocess.PIPE, text=True)
        said = json.loads("".join(takewhile(lambda line: line != "}\n", self._process.stdout)) + "}")
        self.url, self.token = said["url"], Path(said["token_file"]).read_text().strip()
        self.client, self._latest = Client(self.url, self.token), 0

    def kill(self):
        with self._process:
            self._process.kill()

    @property
    def station(self):
        """After an event or a moment, so that waiting for something does not keep two processes busy."""
        state = self.client._get("state", State, after=self._latest, wait_s=0.2)
        self._latest = state.latest
        return state.stations[0]

    def start(self, participant, **options):
        self.client.wait_until_idle(STATION)
        self.client.start(STATION, participant, confirmed=True, **options)
        return until(lambda: self.station.session)

    def enter_trial(self):
        def running():
            if (now := self.station).page:
                self.screen.press("space")
            return now.picture and not now.picture.solved and now.picture.trial

        return until(running)

    def stop(self):
        """Leaves the station idle."""
        if self.station.state not in ("idle", "offline"):
            self.client.stop(STATION)
        until(lambda: self.screen.press("space") and self.station.state == "idle")


@contextmanager
def paired_lab(study, home):
    with pytest.MonkeyPatch.context() as patched:
        for kind in ("CONFIG", "STATE", "DATA"):
            patched.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
        configure_paired()
        env = dict(os.environ)
    with rig(hz=30, width=SCREEN[0], height=SCREEN[1]) as screen:
        own = {key: value for key, value in env.items() if key.startswith("XDG_")}
        with display(screen.env | own):
            lab = PairedLab(study, screen, env)
            try:
                lab.serve()
                yield lab
            finally:
                lab.kill()
