"""The agent with its real journal and pictures, between a scripted controller and a scripted window."""

import logging
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from flickerlab.display.agent import journal, station_files
from flickerlab.display.agent.commands import Agent
from flickerlab.display.agent.journal import Journal
from flickerlab.display.agent.picture_store import MAX_PICTURES, PictureStore, hand_over
from flickerlab.display.agent.trial_queue import MAX_WAITING
from flickerlab.display.pages.drawing import render_banner, render_screen
from flickerlab.display.pages.typesetting import letter_without_font
from flickerlab.display.pipe_messages import Alive, Measure, Measured, Opened, Play, Quit, Saved, Show
from flickerlab.protocol import wire
from flickerlab.protocol.handshake import ControllerEnd
from flickerlab.protocol.instruments import Keep, Recall
from flickerlab.protocol.messages import Abort, Answered, Began, Ended, Standby, TrialResult
from flickerlab.protocol.sockets import Arrival
from tests.display.agent.full_disk import files_limited_to
from tests.protocol.samples import FIRST, INFO, PICTURES, clicked, flat, new_id, screen, trial

PAGES = SimpleNamespace(  # in this process
    render_screen=render_screen, render_banner=render_banner, letter_without_font=letter_without_font, rest=lambda: None
)


class Bench:
    def __init__(self, folder, info=INFO):
        self.now, self.cut, self.window_alive = 0.0, False, True
        self.journal_path, self.pixels = folder / "journal", folder / "pixels"
        self.told, self.reports, self.on_disk, self._replies = [], [], [], []
        self.agent = Agent(
            Journal(self.journal_path),
            PictureStore(self.pixels),
            PAGES,
            idle=None,
            escape_quits=False,
            tell=self._tell,
            send=lambda _, frame: self._replies.append(frame),
            answer=lambda request: station_files.answer(request, folder),
            now=0.0,
        )
        self.agent.from_window(Opened(info), 0.0)
        self.connect("store")
        self.send(*(wire.Load(picture=picture) for picture in PICTURES))
        self.reports.clear()

    def _tell(self, message):
        self.told.append(message)
        self.on_disk.append(self.journal_path.read_text())

    def connect(self, store):
        self.end, self.cut = ControllerEnd(store_id=store, name="laptop", now=self.now), False
        self.wait(0.5)

    def send(self, *commands):
        for command in commands:
            self.end.link.send(wire.encode(command))
        self.wait(0.25)

    def window(self, *reports):
        for report in reports:
            self.agent.from_window(report, self.now)
        self.wait(0.25)

    def wait(self, duration_s):
        for _ in range(round(duration_s / 0.25)):
            self.now += 0.25
            if self.window_alive:
                self.agent.from_window(Alive(), self.now)
            for packet in [] if self.cut else self.end.outgoing(self.now):
                self.agent.from_network(Arrival(b"route", "key", wire.encode_packet(packet)), self.now)
            self.agent.turn(self.now)
            for frame in [] if self.cut else self._replies:
                if message := self.end.receive(wire.decode_packet(frame), self.now):
                    self.reports.append(wire.decode_to_controller(message))
            self._replies.clear()

    def finish(self, played):
        self.window(clicked(played.id), Ended(trial_id=played.id, flips=(), ended_s=12.0))

    def shown(self):
        return [m.trial.id if isinstance(m, Play) else m.screen.title for m in self.told if isinstance(m, Play | Show)]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_the_journal_is_ahead_of_the_window_at_both_ends_of_a_trial(bench):
    bench.send(played := trial())
    assert bench.told[0].pictures[FIRST.digest].path.read_bytes() == FIRST.pixels
    bench.window(Began(trial_id=played.id, onset_s=10.0), clicked(played.id))
    assert bench.told[1] == Saved(played.id)
    assert played.id in bench.on_disk[0] and "click" not in bench.on_disk[0] and "click" in bench.on_disk[1]
    assert bench.reports == [Began(trial_id=played.id, onset_s=10.0), clicked(played.id)]


def test_replies_do_not_pile_up_for_a_controller_that_confirms_none(bench, monkeypatch):
    monkeypatch.setattr(wire, "MAX_WAITING_BYTES", 1_000_000)
    bench.send(Keep(id=new_id(), monitor="a" * 64, kind="profile", document=bytes(100_000)))
    for _ in range(30):
        bench.end.link.send(wire.encode(Recall(id=new_id(), monitor="a" * 64)))
    bench.wait(0.25)
    assert bench.end.refusal.reason == "stale"


def test_nothing_is_handed_over_or_spent_during_a_trial(bench):
    one, two = trial(), trial()
    bench.send(one, two, screen(title="replaced"), screen(title="break"))
    assert bench.shown() == [one.id] and two.id not in bench.journal_path.read_text()
    bench.finish(one)
    bench.finish(two)
    assert bench.shown() == [one.id, two.id, "break"]


def test_an_id_never_runs_twice_and_is_never_called_unshown(bench):
    bench.send(played := trial(), played)
    bench.finish(played)
    bench.send(played)
    assert bench.reports[-1] == clicked(played.id)
    bench.send(wire.Acknowledge(trial_id=played.id), played)
    assert bench.reports[-1].ending == "interrupted"
    assert bench.shown() == [played.id]


LARGE, LARGE_TOO = flat((1, 2, 3), 321, 10), flat((3, 2, 1), 321, 10)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"first": "0" * 64}, "does not have"),
        ({"first": PICTURES[2].digest}, "does not have the RGB picture"),
        ({"first": LARGE.digest}, "differ in size"),
        ({"first": LARGE.digest, "second": LARGE_TOO.digest}, "321×10, too large"),
        ({"image_ms": 240, "blank_ms": 80}, "3.12 flashes"),
    ],
)
def test_a_trial_that_cannot_run_is_answered(bench, changes, words):
    bench.send(wire.Load(picture=LARGE), wire.Load(picture=LARGE_TOO), trial(**changes))
    (result,) = bench.reports
    assert result.ending == "unshown" and words in result.detail and bench.told == []


def test_fast_flicker_runs_with_the_override(bench):
    bench.send(played := trial(image_ms=240, blank_ms=80, allow_fast_flicker=True))
    assert bench.shown() == [played.id]


@pytest.mark.parametrize("pixels", [bytes(len(FIRST.pixels)), FIRST.pixels[1:]])
def test_a_picture_that_is_not_what_it_claims_is_dropped(bench, pixels):
    bench.send(wire.Forget(digest=FIRST.digest), wire.Load(picture=replace(FIRST, pixels=pixels)), trial())
    complaint, result = bench.reports
    assert FIRST.digest[:12] in complaint.text and result.ending == "unshown"


@pytest.mark.parametrize("pixels", [FIRST.pixels, FIRST.pixels[:-1], None])
def test_a_picture_is_handed_over_as_a_file_of_its_size(bench, pixels):
    file = hand_over(replace(FIRST, pixels=pixels), bench.pixels) if pixels else "0" * 32
    bench.send(wire.Forget(digest=FIRST.digest), wire.Load(picture=replace(FIRST, pixels=b""), file=file), trial())
    if pixels == FIRST.pixels:
        assert bench.told[-1].pictures[FIRST.digest].path.read_bytes() == pixels and not bench.reports
    else:
        complaint, result = bench.reports
        assert FIRST.digest[:12] in complaint.text and result.ending == "unshown"


def test_aborting(bench):
    bench.send(running := trial())
    bench.send(waiting := trial(), Abort(trial_id=waiting.id), Abort(trial_id=running.id))
    assert [(result.trial_id, result.ending) for result in bench.reports] == [(waiting.id, "unshown")]
    assert bench.told[1:] == [Abort(trial_id=running.id)]


def test_standby_follows_the_trial_and_no_trial_follows_standby(bench):
    one, two = trial(), trial()
    bench.send(Standby(screen=screen(title="Un instant")), one, two)
    bench.cut = True
    bench.wait(5)
    assert bench.shown() == [one.id]
    bench.finish(one)
    assert bench.shown() == [one.id, "Un instant"] and not bench.told[-1].screen.answerable
    bench.cut = False
    bench.wait(1)
    assert bench.shown() == [one.id, "Un instant", ""] and bench.reports[0] == clicked(one.id)
    assert bench.reports[-1] == TrialResult(trial_id=two.id, ending="unshown")


@pytest.mark.parametrize("asked", [False, True])
def test_a_controller_that_missed_the_standby_must_show_a_page_before_its_trial(bench, asked):
    bench.cut = True
    bench.wait(3)
    bench.cut = False
    if asked:
        bench.send(screen(title="Ready?"))
    bench.send(played := trial())
    assert (played.id in bench.shown()) == asked
    assert bench.reports == [TrialResult(trial_id=played.id, ending="unshown")] * (not asked)


def test_an_unlocked_screen_is_measured_again_for_the_next_controller(tmp_path):
    bench = Bench(tmp_path, replace(INFO, vsync_locked=False))
    assert bench.told == []  # it had only just been measured
    for info in (replace(INFO, vsync_locked=False, vsync_detail="still"), INFO, None):
        bench.cut = True
        bench.wait(3)
        bench.reports.clear()
        bench.connect("store")
        assert (bench.told[-1] == Measure()) == (bench.reports == []) == bool(info)
        if info:
            bench.window(Measured(info))
        assert bench.reports == [wire.Ready(info=info or INFO)]


def test_the_controller_hears_of_a_letter_that_no_font_has(bench):
    bench.send(screen(title="Blåbær 变化 “בחר”\u200f", body="a\xa0b"))
    assert bench.reports == []
    bench.send(screen(title="Blåbær", hint="ø\u0378ж"))  # Unicode has not assigned it
    (complaint,) = bench.reports
    assert "no font" in complaint.text and "U+0378" in complaint.text
    bench.send(screen(title="\u0378"))
    assert bench.reports == [complaint]
    bench.cut = True
    bench.wait(1)
    bench.connect("store")
    bench.send(screen(title="\u0378"))
    assert bench.reports == [complaint, wire.Ready(info=INFO), complaint]


@pytest.mark.parametrize("escape", [False, True])
def test_a_pending_screen_comes_back_unless_escape_answered_it(bench, escape):
    bench.send(Standby(screen=screen(title="Un instant")), pending := screen(title="break"))
    bench.cut = True
    bench.wait(3)
    if escape:
        bench.window(Answered(screen_id=bench.told[-1].screen.id, how="stopped"))
    bench.cut = False
    bench.wait(1)
    assert bench.shown()[:2] == ["break", "Un instant"] and bench.shown()[-1] == ("" if escape else "break")
    assert bench.reports == [Answered(screen_id=pending.id, how="stopped")] * escape


def test_the_heartbeat_tells_of_a_stalled_window_which_is_given_no_trial(bench):
    bench.window_alive = False
    bench.wait(3)
    bench.send(played := trial())
    assert not bench.end.link.peer_well and bench.told == []
    bench.window_alive = True
    bench.wait(0.5)
    assert bench.end.link.peer_well and bench.shown() == [played.id]


def test_results_are_kept_for_the_store_that_started_them(bench):
    bench.send(one := trial(), two := trial())
    bench.cut = True
    bench.wait(11)
    bench.connect("another store")
    bench.finish(one)
    bench.send(wire.Acknowledge(trial_id=one.id))
    assert bench.reports == [wire.Ready(info=INFO)]
    bench.cut = True
    bench.wait(11)
    bench.connect("store")
    assert {result.trial_id: result.ending for result in bench.reports[1:-1]} == {one.id: "click", two.id: "unshown"}


def test_a_restarted_controller_gets_the_result_of_the_running_trial(bench):
    bench.send(played := trial())
    bench.cut = True
    bench.wait(1)
    bench.connect("store")
    bench.finish(played)
    assert bench.reports[:2] == [wire.Ready(info=INFO), clicked(played.id)]


def test_on_a_full_disk_the_solution_waits_for_the_store_and_no_trial_starts(bench, monkeypatch):
    monkeypatch.setattr(logging.root.manager, "disable", logging.ERROR)
    bench.send(played := trial())
    with files_limited_to(0):
        bench.window(clicked(played.id))
        told_before = len(bench.told)
        bench.send(wire.Acknowledge(trial_id=played.id), trial())
    assert told_before == 1 and bench.told[1:] == [Saved(played.id)]
    assert bench.reports[0] == clicked(played.id)
    assert bench.reports[1].ending == "unshown" and "cannot write its journal" in bench.reports[1].detail


def test_an_acknowledged_result_leaves_the_disk_at_the_next_page(bench):
    bench.send(played := trial())
    bench.finish(played)
    bench.send(wire.Acknowledge(trial_id=played.id), screen(title="Thank you"))
    bench.wait(0.25)
    assert played.id in bench.journal_path.read_text() and "click" not in bench.journal_path.read_text()


def test_ending_lets_the_trial_finish(bench):
    bench.send(played := trial(), trial())
    bench.agent.end(abort=False)
    bench.wait(1)
    assert len(bench.told) == 1
    bench.finish(played)
    assert bench.told[1:] == [Saved(played.id), Quit()]


def test_files_last_as_long_as_they_are_needed_and_no_longer(bench):
    bench.send(played := trial(banner="PILOT"), *(wire.Forget(digest=picture.digest) for picture in PICTURES))
    assert len(list(bench.pixels.iterdir())) == 4
    bench.finish(played)
    for number in range(20):
        bench.send(screen(title=str(number)))
    bench.wait(1)
    assert list(bench.pixels.iterdir()) == [bench.told[-1].page.path]
    bench.send(*(wire.Load(picture=picture) for picture in PICTURES), played := trial())
    bench.window(Began(trial_id=played.id, onset_s=10.0))
    assert len(list(bench.pixels.iterdir())) == len(PICTURES)


@pytest.mark.parametrize(("limit", "value"), [("MAX_HELD", 5), ("MAX_HELD_BYTES", 1000)])
def test_results_that_nobody_acknowledges_stop_the_station_and_not_fill_its_disk(bench, monkeypatch, limit, value):
    monkeypatch.setattr(journal, limit, value)
    bench.send(*(trial(first="0" * 64) for _ in range(10)))
    size_bytes = bench.journal_path.stat().st_size
    bench.send(*(trial() for _ in range(10)))
    assert bench.journal_path.stat().st_size == size_bytes and bench.shown() == []
    assert [result.ending for result in bench.reports] == ["unshown"] * 20 and "too many" in bench.reports[-1].detail
    bench.send(wire.Acknowledge(trial_id=bench.reports[0].trial_id), played := trial())
    assert bench.shown() == [played.id]


def test_a_greedy_controller_meets_limits(bench):
    bench.send(*(trial() for _ in range(MAX_WAITING + 3)))
    assert [result.ending for result in bench.reports] == ["unshown"] * 3
    bench.send(*(wire.Load(picture=flat((level, 1, 1))) for level in range(200)))
    assert len(list(bench.pixels.iterdir())) == MAX_PICTURES + len(PICTURES)
