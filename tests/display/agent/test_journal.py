import json
import logging
import stat
import zlib

import msgspec
import pytest
from msgspec.structs import replace

from flickerlab.display.agent.journal import Journal
from flickerlab.errors import UserError
from tests.display.agent.full_disk import files_limited_to
from tests.protocol.samples import clicked, new_id


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal"


def test_what_a_restart_finds(path):
    settled, finished, running = new_id(), new_id(), new_id()
    journal = Journal(path)
    for trial_id in (settled, finished):
        journal.start(trial_id, "store")
        journal.finish(clicked(trial_id), "store")
    journal.acknowledge(settled, "store")
    journal.acknowledge(finished, "another store")
    journal.start(running, "store")
    for _ in range(2):
        journal = Journal(path)
        assert [(result.trial_id, result.ending) for result in journal.held("store")] == [
            (finished, "click"),
            (running, "interrupted"),
        ]
        assert journal.held("store")[0] == clicked(finished)
        assert journal.held("another store") == []
        assert settled in journal and new_id() not in journal


def test_a_result_torn_at_any_byte_is_interrupted_and_spoils_nothing_else(path):
    whole, torn = new_id(), new_id()
    journal = Journal(path)
    journal.start(whole, "store")
    journal.finish(clicked(whole), "store")
    journal.start(torn, "store")
    before = path.stat().st_size
    journal.finish(clicked(torn), "store")
    data = path.read_bytes()
    for size in range(before, len(data), 7):
        path.write_bytes(data[:size])
        first, second = Journal(path).held("store")
        assert (first, second.trial_id, second.ending) == (clicked(whole), torn, "interrupted")


def test_a_full_disk_is_never_called_safe_and_is_made_good_later(path, monkeypatch):
    monkeypatch.setattr(logging.root.manager, "disable", logging.ERROR)
    journal, running, refused = Journal(path), new_id(), new_id()
    journal.start(running, "store")
    with files_limited_to(path.stat().st_size + 20):
        journal.finish(clicked(running), "store")
        journal.maintain()
        safe_while_full = journal.is_safe(running)
        with pytest.raises(OSError):
            journal.start(refused, "store")
    assert not safe_while_full and journal.held("store") == [clicked(running)] and refused not in journal
    journal.maintain()
    assert journal.is_safe(running)
    with files_limited_to(0):
        held = Journal(path).held("store")
    assert held == [clicked(running)]


def test_acknowledged_results_do_not_pile_up(path):
    journal, ids = Journal(path), [new_id() for _ in range(60)]
    for trial_id in ids:
        journal.start(trial_id, "store")
        journal.finish(replace(clicked(trial_id), flips=clicked(trial_id).flips * 500), "store")
        journal.acknowledge(trial_id, "store")
        journal.maintain()
    assert path.stat().st_size < 1_100_000
    reopened = Journal(path)
    assert all(trial_id in reopened for trial_id in ids) and reopened.held("store") == []


def test_a_newer_journal_is_refused_untouched(path):
    path.write_bytes(b"flickerlab journal 3\nunknown")
    with pytest.raises(UserError, match="newer flickerlab"):
        Journal(path)
    assert path.read_bytes() == b"flickerlab journal 3\nunknown"


def append(path, record):
    """Add a sound record, as another version of flickerlab might have written it. Returns its line."""
    body = json.dumps(record, separators=(",", ":")).encode()
    line = b"\n%08x %s" % (zlib.crc32(body), body)
    path.write_bytes(path.read_bytes() + line)
    return line


def test_a_result_with_fields_that_the_wire_lacks_is_delivered(path):
    Journal(path).start(trial_id := new_id(), "store")
    result = msgspec.to_builtins(clicked(trial_id))
    result |= {"pupil_mm": 3.5, "responses": [result["responses"][0] | {"button": 1}]}
    append(path, {"type": "Finished", "store": "store", "result": result, "at": "noon"})
    for _ in range(2):
        assert Journal(path).held("store") == [clicked(trial_id)]
        assert b'"pupil_mm":3.5' in path.read_bytes()


def test_a_sound_record_that_cannot_be_read_is_kept_whatever_follows(path):
    Journal(path).start(strange := new_id(), "store")
    lines = [
        append(path, {"type": "Finished", "store": "store", "result": {"trial_id": strange, "ending": "blink"}}),
        append(path, {"type": "Finished", "store": "store", "result": {"id": new_id()}}),
        append(path, {"type": "Gaze", "samples": [1, 2]}),
    ]
    for _ in range(2):
        journal = Journal(path)
        assert journal.held("store") == [] and strange in journal
        journal.start(usual := new_id(), "store")
        journal.finish(clicked(usual), "store")
        for trial_id in (strange, usual):
            journal.acknowledge(trial_id, "store")
        journal.maintain(at_leisure=True)
        assert [path.read_bytes().count(line) for line in lines] == [1, 1, 1]
    assert not path.with_suffix(".damaged").exists()


def test_the_journal_and_its_damaged_records_are_private(path):
    Journal(path).start(new_id(), "store")
    path.write_bytes(path.read_bytes() + b"\ntorn")
    Journal(path)
    assert [stat.S_IMODE(each.stat().st_mode) for each in path.parent.iterdir()] == [0o600, 0o600]
