"""A paired controller gone wrong, let loose on the test's own display."""

import random
import time
from contextlib import closing

import msgpack

from flickerlab.controller.stations import controller_keyring, known_stations
from flickerlab.protocol import wire
from flickerlab.protocol.sockets import Dialler
from tests.protocol.samples import new_id

STALE = wire.encode_packet(wire.Beat(link=new_id(), serial=1, echo=0, received=0, well=True))

# Each is the frames to keep sending, and the refusal to expect. An oversize frame only ends its connection.
MISDEEDS = {
    "malformed": ([b"", b"\xc1", random.Random(0).randbytes(5000), msgpack.packb([1, {"type": "Beat"}])], "malformed"),
    "another version": ([msgpack.packb([wire.VERSION + 1, {"type": "Hello"}])], "version"),
    "a link that is over": ([STALE], "stale"),
    "oversize": ([bytes(wire.MAX_FRAME_BYTES + 1)], None),
    "flooding": ([STALE] * 500, "flooding"),
}


def misbehave(name, *, until):
    """The refusals that came back, by reason. `until` is given them too."""
    (station,), refusals = known_stations(), {}
    keys, now = controller_keyring().own(), time.monotonic()
    with closing(Dialler(station.address, server_key=station.key, keys=keys, now=now)) as dialler:
        while not until(refusals):
            for frame in MISDEEDS[name][0]:
                dialler.send(frame)
            for frame in dialler.receive(time.monotonic()):
                dialler.confirm(time.monotonic())
                refusal = wire.decode_packet(frame)
                refusals[refusal.reason] = refusal.text
            time.sleep(0.005)
    return refusals
