"""How quickly one controller answers 16 stations."""

import heapq
import itertools
import multiprocessing
import random
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import zmq

from benchmarks.tools import table
from flickerlab.analysis.exchange.importing import import_trials
from flickerlab.controller.lab import Lab
from flickerlab.controller.stations.station import Station
from flickerlab.controller.study.creating import create_study
from flickerlab.protocol import wire
from flickerlab.protocol.handshake import DisplayEnd
from flickerlab.protocol.instruments import Probe, Recall
from flickerlab.protocol.keys import KeyPair
from flickerlab.protocol.messages import Abort, Answered, Began, Screen, Trial
from flickerlab.protocol.sockets import Listener
from tests.calibration.stations import Examined
from tests.scripted import INFO
from tests.studies import scene, write_pair, write_trial_table
from tests.trials import result_of

TITLE = "Sixteen stations"
STATIONS, PAIRS, SIZE = 16, 100, (1280, 800)
EARLIER_PARTICIPANTS, RUN_S, TRIALS = 40, 90, 10
SEARCH_S, SOLUTION_S = (1, 4), 2


class SimulatedStation(Examined):
    """The display's real end of the link, with no window behind it."""

    def __init__(self, keys, controller_key, later):
        self.listener = Listener("tcp://127.0.0.1:0", keys, {controller_key})
        self.answers_s, self.gaps_s = [], []
        self._end, self._later = DisplayEnd(), later
        self._lease = self._route = self._trial = self._solution_ends_s = None
        self._sent_s = {}

    def turn(self):
        self.listener.authenticate()
        for arrival in self.listener.receive():
            self._route = arrival.route
            outcome = self._end.receive(wire.decode_packet(arrival.frame), arrival.key, time.monotonic())
            if isinstance(outcome, wire.Welcome):
                self.listener.send(self._route, wire.encode_packet(outcome))
            if self._end.lease not in (None, self._lease):
                self._lease = self._end.lease
                self._report(wire.Ready(info=INFO))
            if isinstance(outcome, bytes):
                self._obey(wire.decode_to_display(outcome))
        self._flush()

    def _flush(self):
        for packet in self._end.outgoing(time.monotonic(), well=True):
            self.listener.send(self._route, wire.encode_packet(packet))

    def _report(self, message):
        self._lease.link.send(wire.encode(message))
        self._flush()

    def _obey(self, message):
        now_s = time.monotonic()
        match message:
            case Screen(answerable=True):
                self._solution_ends_s = None
                self._later(
                    random.uniform(0.5, 4), partial(self._report, Answered(screen_id=message.id, how="continued"))
                )
            case Trial():
                wait_s = self._solution_ends_s - now_s if self._solution_ends_s else 0
                if self._solution_ends_s:
                    self.gaps_s.append(max(-wait_s, 0))
                self._trial, search_s = message, random.uniform(*SEARCH_S)
                self._later(max(wait_s, 0), partial(self._report, Began(trial_id=message.id, onset_s=100)))
                self._later(max(wait_s, 0) + search_s, partial(self._finish, message, "click", search_s))
            case Abort() if self._trial:
                self._finish(self._trial, "aborted", 1)
            case wire.Acknowledge() if message.trial_id in self._sent_s:
                self.answers_s.append(now_s - self._sent_s.pop(message.trial_id))
            case Probe() | Recall():
                self._report(self.ask(message, 0))

    def _finish(self, trial, ending, search_s):
        if trial is self._trial:
            self._trial, result = None, result_of(trial, ending, search_s)
            if ending == "click":
                self._sent_s[trial.id] = time.monotonic()
            self._solution_ends_s = time.monotonic() + SOLUTION_S
            self._report(result)


def simulate(pipe, keys, controller_key):
    agenda, order = [], itertools.count()

    def later(after_s, action):
        heapq.heappush(agenda, (time.monotonic() + after_s, next(order), action))

    stations = [SimulatedStation(keys, controller_key, later) for _ in range(STATIONS)]
    pipe.send([station.listener.address for station in stations])
    poller = zmq.Poller()
    for station in stations:
        poller.register(station.listener.socket, zmq.POLLIN)
    beat_s = 0
    while not pipe.poll():
        ready, due = dict(poller.poll(5)), time.monotonic() > beat_s
        beat_s = time.monotonic() + 0.05 if due else beat_s
        for station in stations:
            if due or station.listener.socket in ready:
                station.turn()
        while agenda and agenda[0][0] < time.monotonic():
            heapq.heappop(agenda)[2]()
    pipe.send(([each for s in stations for each in s.answers_s], [each for s in stations for each in s.gaps_s]))


def _study(folder):
    for number in range(PAIRS):
        original = scene(number, *SIZE)
        changed = original.copy()
        changed[40 : 80 + number, 60:120, number % 3] += 10 + number % 40
        write_pair(folder / "source", f"s{number:02}", original, changed)
    settings = {"session.trials": TRIALS, "session.block": TRIALS, "trial.solution_s": SOLUTION_S}
    settings["model.predictor"] = "prior"
    study = create_study(folder / "study", source=folder / "source", settings=settings).study
    import_trials(study, write_trial_table(folder / "earlier.csv", study, EARLIER_PARTICIPANTS))
    return study


def run():
    keys, controller = KeyPair.generate(), KeyPair.generate()
    context = multiprocessing.get_context("spawn")
    pipe, far_end = context.Pipe()
    with tempfile.TemporaryDirectory(dir=Path(__file__).parents[1] / ".venv") as folder:  # on a disk, not in memory
        study = _study(Path(folder))
        (process := context.Process(target=simulate, args=(far_end, keys, controller.public), daemon=True)).start()
        sessions = 0
        with Lab(study, []) as lab:
            link = {"server_key": keys.public, "keys": controller, "store_id": lab.controller.store.id}
            for address in pipe.recv():
                lab.add(address, partial(Station.connect, address, **link))
            end_s = time.monotonic() + RUN_S
            while time.monotonic() < end_s:
                if idle := next((each for each in lab.stations.values() if each.state == "idle"), None):
                    idle.start(f"new{(sessions := sessions + 1)}")
                time.sleep(0.3)
        pipe.send("stop")
        answers_s, gaps_s = map(np.array, pipe.recv())
        process.join()

    rows = (
        [name, *(f"{each:.1f}" for each in 1000 * np.percentile(values_s, [50, 99, 100]))]
        for name, values_s in {"Result sent to commit acknowledged": answers_s, "Wait after a solution": gaps_s}.items()
    )
    return f"""{table(["ms", "median", "99th percentile", "worst"], rows)}

One controller ran {sessions} adaptive sessions and {len(answers_s)} trials in {RUN_S} s on {STATIONS} **simulated \
stations**: the display's real end
of the encrypted link, without a window, on the same machine. The study had {PAIRS} pairs of {SIZE[0]}×{SIZE[1]} and \
{EARLIER_PARTICIPANTS * PAIRS:,} earlier
trials. Refits and snapshots ran meanwhile."""
