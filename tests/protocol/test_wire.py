import math
import re
from pathlib import Path

import msgpack
import msgspec.inspect
import pytest

from flickerlab.protocol import wire
from tests.protocol.samples import FIRST, INFO, clicked, new_id, screen, trial


def altered(message, **fields):
    return msgpack.packb(msgpack.unpackb(wire.encode(message)) | fields)


def test_messages_survive_the_wire():
    for command in (trial(), screen(title="見つけて", progress=0.5), wire.Load(picture=FIRST)):
        assert wire.decode_to_display(wire.encode(command)) == command
    for report in (clicked(new_id(), time_s=0.1 + 0.2), wire.Ready(info=INFO)):
        assert wire.decode_to_controller(wire.encode(report)) == report


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"ended_s": math.nan}, "finite"),
        ({"responses": [{"input": "click", "time_s": math.inf}]}, "finite"),
        ({"detail": msgpack.ExtType(5, b"code")}, "not plain msgpack"),
        ({"detail": msgpack.ExtType(5, b"")}, "Expected `str`"),
        ({"ended_s": msgpack.Timestamp(5)}, "not plain msgpack"),
        ({"ended_s": "1.5"}, "Expected `float`"),
        ({"trial_id": "../../journal"}, "trial_id"),
        ({"surprise": 1}, "unknown field"),
        ({"type": "Trial"}, "Invalid value"),
    ],
)
def test_a_wrong_value_is_refused_by_name(fields, words):
    with pytest.raises(wire.PeerError, match=words):
        wire.decode_to_controller(altered(clicked(new_id()), **fields))


@pytest.mark.parametrize(
    "data", [b"", b"\x91" * 100_000, b"\xdd\xff\xff\xff\xff", msgpack.packb([[[]] * 9_000] * 100), b"\x81\x90\x00"]
)
def test_bombs_are_refused(data):
    with pytest.raises(wire.PeerError):
        wire.decode_to_display(data)


def test_another_version_is_named_whatever_follows():
    with pytest.raises(wire.VersionError, match=f"version 99 .* version {wire.VERSION}"):
        wire.decode_packet(msgpack.packb([99, "something", "new"]))


def records_in(kind):
    if isinstance(kind, msgspec.inspect.StructType):
        yield kind.cls.__name__, [field.name for field in kind.fields]
    inner = [field.type for field in getattr(kind, "fields", ())] + [*getattr(kind, "types", ())]
    for each in inner + ([kind.item_type] if hasattr(kind, "item_type") else []):
        yield from records_in(each)


def test_the_protocol_page_has_every_field_of_every_message_and_the_version():
    page = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text()
    section = page.partition("\n## Fields\n")[2].partition("\n## ")[0]
    items = re.findall(r"^- `(\w+)`:(.*(?:\n  .*)*)", section, re.M)
    listed = {name: re.findall(r"`(\w+)`", fields) for name, fields in items}
    unions = wire.Packet, wire.ToDisplay, wire.ToController
    assert listed == {name: fields for each in unions for name, fields in records_in(msgspec.inspect.type_info(each))}
    assert f"version {wire.VERSION}" in page
