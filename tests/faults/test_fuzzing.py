"""Whatever the bytes, the decoder refuses or returns a valid message, and the journal never invents or alters one."""

import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgpack
from hypothesis import given, settings
from hypothesis import strategies as st

from flickerlab.display.agent.journal import Journal
from flickerlab.errors import UserError
from flickerlab.protocol import wire
from flickerlab.protocol.handshake import DisplayEnd
from tests.protocol.samples import INFO, OUTLINE, clicked, screen, trial

ID = "a" * 32
HELLO = wire.Hello(controller=ID, attempt=1, store="store", name="laptop")
SEGMENT = wire.Segment(link=ID, serial=1, echo=0, received=0, well=True, index=0, last=True, data=b"data")
SAMPLES = [
    *((wire.decode_packet, wire.encode_packet, packet) for packet in (HELLO, SEGMENT)),
    *((wire.decode_to_display, wire.encode, each) for each in (trial(id=ID), screen(), wire.Load(picture=OUTLINE))),
    *((wire.decode_to_controller, wire.encode, each) for each in (clicked(ID), wire.Ready(info=INFO))),
]

edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=8)), min_size=1, max_size=4)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text()
    | st.binary()
    | st.builds(msgpack.ExtType, st.integers(0, 127), st.binary(max_size=4)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


def spliced(data, edits):
    for share, removed, inserted in edits:
        at = int(share * len(data))
        data = data[:at] + inserted + data[at + (removed if removed > 20 else len(inserted)) :]
    return data


def refused_or_valid(decode, encode, data):
    try:
        message = decode(data)
    except wire.PeerError as error:
        wire.decode_packet(wire.encode_packet(wire.Refused(reason="malformed", text=str(error))))
    else:
        assert decode(encode(message)) == message


@settings(max_examples=1000)
@given(st.sampled_from(SAMPLES), edits)
def test_damaged_bytes(sample, edits):
    decode, encode, message = sample
    refused_or_valid(decode, encode, spliced(encode(message), edits))


@settings(max_examples=500)
@given(st.sampled_from(SAMPLES), st.integers(0, 99), values)
def test_any_value_in_any_field(sample, choice, value):
    decode, encode, message = sample
    whole = msgpack.unpackb(encode(message))
    fields = whole[1] if isinstance(whole, list) else whole
    fields[list(fields)[choice % len(fields)]] = value
    refused_or_valid(decode, encode, msgpack.packb(whole))


counts = st.integers(0, 3)


@settings(max_examples=200)
@given(st.lists(st.tuples(counts, counts, counts, counts, st.booleans()), max_size=10))
def test_any_counters_on_a_live_link(packets):
    end = DisplayEnd()
    link_id = end.receive(HELLO, "key", 0).link
    end.lease.link.send(b"report")
    for serial, echo, received, index, last in packets:
        fields = {"serial": serial, "echo": echo, "received": received, "index": index, "last": last}
        outcome = end.receive(wire.Segment(link=link_id, well=True, data=b"x", **fields), "key", 0)
        assert outcome in (None, b"x") or end.lease is None
        for packet in end.outgoing(0, well=True):
            assert wire.decode_packet(wire.encode_packet(packet)) == packet


RESULTS = {f"{number:032x}": clicked(f"{number:032x}", time_s=11 + number / 7) for number in range(6)}


@cache
def whole_journal():
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder, "journal"))
        for trial_id, result in RESULTS.items():
            journal.start(trial_id, "store")
            journal.finish(result, "store")
        return Path(folder, "journal").read_bytes()


@settings(max_examples=100)
@given(edits)
def test_a_damaged_journal_keeps_every_whole_record_and_alters_none(edits):
    damaged = spliced(whole_journal(), edits)
    with tempfile.TemporaryDirectory() as folder, suppress(UserError):  # its heading may now name a newer format
        Path(folder, "journal").write_bytes(damaged)
        held = {result.trial_id: result for result in Journal(Path(folder, "journal")).held("store")}
        assert all(result == RESULTS[trial_id] or result.ending == "interrupted" for trial_id, result in held.items())
        for trial_id, line in zip(RESULTS, whole_journal().split(b"\n")[2::2], strict=True):
            if line in damaged.split(b"\n"):
                assert held[trial_id] == RESULTS[trial_id]
        assert Journal(Path(folder, "journal")).held("store") == list(held.values())
