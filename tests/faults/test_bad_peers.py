import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import msgpack
import pytest

from flickerlab.controller.stations import connect_station
from flickerlab.controller.stations.connection import Outgoing
from flickerlab.controller.stations.station import Station
from flickerlab.errors import UserError
from flickerlab.protocol import wire
from flickerlab.protocol.keys import KeyPair
from flickerlab.protocol.messages import TrialResult
from flickerlab.protocol.sockets import Listener
from tests.controller.stations.driving import begin, next_of, poll_until
from tests.controller.stations.paired_display import configure_paired, display
from tests.faults.bad_peers import MISDEEDS, misbehave
from tests.protocol.samples import BLUE, RED, trial
from tests.rig.screen import rig


def test_bad_peers_are_refused_in_words_while_a_trial_goes_on(caplog):
    configure_paired()
    homes = {name: value for name, value in os.environ.items() if name.startswith("XDG_")}
    with (
        rig(60, 320, 240) as screen,
        display(screen.env | homes),
        connect_station("bench", store_id="store", timeout_s=30) as station,
        screen.photodiode(160, 100) as photodiode,
        ThreadPoolExecutor() as pool,
    ):
        played = begin(station, timeout_s=600)
        for name, (_, reason) in MISDEEDS.items():
            end_s = time.monotonic() + (30 if reason else 0.5)
            peer = pool.submit(
                misbehave, name, until=lambda got, r=reason, end_s=end_s: r in got or time.monotonic() > end_s
            )
            poll_until(station, peer.done)
            assert peer.result()[reason] if reason else not peer.result()
        # The controller itself, past the check that `send` makes.
        station._send(Outgoing(wire.encode(trial(timeout_s=float("nan"))), None))
        poll_until(station, lambda: "numbers must be finite" in caplog.text)
        clicked_s = screen.click(160, 120)
        sent_s = time.monotonic()
        result = next_of(station, TrialResult)
    assert (result.trial_id, result.ending) == (played.id, "click")
    assert clicked_s - 0.001 <= result.responses[0].time_s <= sent_s + 0.001
    logged = [flip for flip in result.flips if flip.phase != "blank"]
    seen = [change for change in photodiode if change.colour in (RED, BLUE)]
    assert [{"first": RED, "second": BLUE}[flip.phase] for flip in logged] == [change.colour for change in seen]


def test_a_display_of_another_version_is_named():
    server, client = KeyPair.generate(), KeyPair.generate()
    with closing(Listener("tcp://127.0.0.1:0", server, {client.public})) as newer, ThreadPoolExecutor() as pool:
        connecting = pool.submit(
            Station.connect, newer.address, server_key=server.public, keys=client, store_id="s", timeout_s=30
        )
        while not connecting.done():
            newer.authenticate()
            for arrival in newer.receive():
                newer.send(arrival.route, msgpack.packb([wire.VERSION + 1, "anything"]))
            time.sleep(0.01)
        with pytest.raises(UserError, match=rf"speaks version {wire.VERSION + 1} .* Install the same flickerlab"):
            connecting.result()
