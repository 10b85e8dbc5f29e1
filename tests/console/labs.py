"""A console over scripted stations."""

from contextlib import contextmanager
from dataclasses import dataclass

from flickerlab.console.client import Client
from flickerlab.console.server import Console, serving
from flickerlab.controller.lab import Lab
from flickerlab.protocol.messages import Trial
from tests.scripted import ScriptedStation
from tests.trials import result_of
from tests.waiting import until


def searching(**options):
    """A station whose trials run until the test ends them."""
    return ScriptedStation(otherwise=lambda trial: [], **options)


def click(station, **result):
    station.report(result_of(station.shown(Trial)[-1], **result))


@dataclass
class Served:
    lab: Lab
    console: Console
    token: str
    client: Client

    def add(self, name, station):
        added = self.lab.add(name, lambda: station)
        until(lambda: added.state == "idle")
        return station

    def sit(self, station, participant, **options):
        self.client.start(station, participant, **options)
        return list(self.client.follow(station))

    def in_trial(self, station, position):
        def running():
            picture = self.client.station(station).picture
            return picture and picture.trial.position == position and not picture.solved and picture

        return until(running)


@contextmanager
def served(study, lab=None, **options):
    lab = lab or Lab(study, [])
    with serving(lab, **{"port": 0} | options) as console:
        token = console.token_file.read_text().strip()
        yield Served(lab, console, token, Client(console.url, token, fingerprint=console.fingerprint))
