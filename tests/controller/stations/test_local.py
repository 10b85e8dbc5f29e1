"""A station with the real display, on a virtual screen."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from flickerlab.controller.simulation.virtual_screen import virtual_screen
from flickerlab.controller.stations.connection import LinkLost, LinkRestored
from flickerlab.controller.stations.local import local_station
from flickerlab.controller.stations.station import MAX_CACHED
from flickerlab.display.agent.picture_store import new_pixel_folder
from flickerlab.errors import UserError
from flickerlab.protocol.instruments import Recall, Recalled, TryDisk
from flickerlab.protocol.link import LOST_AFTER_S
from flickerlab.protocol.messages import Abort, Picture, TrialResult
from tests.controller.stations.driving import begin, events_until, gone, kept, next_of, processes
from tests.protocol.samples import OUTLINE, RED, new_id, screen, trial
from tests.waiting import until


@pytest.fixture(scope="module")
def monitor():
    with virtual_screen(640, 480) as monitor:
        yield monitor


@pytest.fixture
def station(monitor, tmp_path):
    with local_station(tmp_path, store_id="store", env=monitor.env) as station:
        yield station


def pixel_files(state_folder):
    sample = new_pixel_folder(state_folder)
    return list(sample.parent.glob(sample.name.rpartition("-")[0] + "*/*"))


def test_a_result_is_kept_until_it_is_acknowledged(monitor, tmp_path):
    with local_station(tmp_path, store_id="store", env=monitor.env) as station:
        begin(station)
        monitor.click(320, 240)
        result = next_of(station, TrialResult)
        assert (result.responses[0].x, result.responses[0].y) == (32, 24)
        cut_short = begin(station)
    assert pixel_files(tmp_path) == []
    with local_station(tmp_path, store_id="store", env=monitor.env) as station:
        first, second = kept(station)
        assert first == result and (second.trial_id, second.ending) == (cut_short.id, "aborted")
        station.acknowledge(result.trial_id)
    with local_station(tmp_path, store_id="store", env=monitor.env) as station:
        assert [result.trial_id for result in kept(station)] == [cut_short.id]


@pytest.mark.parametrize("victims", [["window"], ["agent"], ["agent", "window"]])
def test_a_killed_display_comes_back_and_owns_up_to_its_trial(station, monitor, tmp_path, victims):
    played = begin(station)
    old, old_files = processes(station.pid), pixel_files(tmp_path)
    for name in victims:
        old[name].kill()
    events = events_until(station, LinkLost)
    station.send(trial())  # meant for the earlier life
    lost, result, restored = events + events_until(station, LinkRestored)
    assert isinstance(lost, LinkLost) and restored.restarted
    assert (result.trial_id, result.ending) == (played.id, "interrupted")
    assert all(map(gone, old.values())) and old_files and not any(path.exists() for path in old_files)
    again = begin(station)
    monitor.click(320, 240)
    assert next_of(station, TrialResult).trial_id == again.id


def test_a_display_closed_on_purpose_stays_closed_and_its_result_comes_first(station):
    played = begin(station)
    processes(station.pid)["window"].terminate()
    result = next_of(station, TrialResult)
    assert (result.trial_id, result.ending) == (played.id, "aborted")
    with pytest.raises(UserError, match="was closed"):
        events_until(station, LinkRestored)


def test_a_frozen_window_is_noticed_though_its_agent_answers(station):
    station.wait_ready()
    window = processes(station.pid)["window"]
    window.suspend()
    try:
        assert isinstance(next_of(station, LinkLost), LinkLost) and not station.linked
    finally:
        window.resume()
    assert next_of(station, LinkRestored) == LinkRestored(restarted=False)


CONTROLLER = """
import pathlib, sys, time
from flickerlab.controller.stations.local import local_station
from tests.controller.stations.driving import begin
station = local_station(pathlib.Path(sys.argv[1]), store_id="store")
begin(station)
print(station.pid, flush=True)
time.sleep(60)
"""


@pytest.mark.parametrize(("death", "ending"), [(signal.SIGINT, "click"), (signal.SIGKILL, "aborted")])
def test_an_orphan_finishes_its_trial_or_makes_way(monitor, tmp_path, death, ending):
    with subprocess.Popen(
        [sys.executable, "-c", CONTROLLER, tmp_path],
        cwd=Path(__file__).parents[3],
        env=os.environ | monitor.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as controller:
        orphans = processes(int(controller.stdout.readline())).values()
        os.killpg(controller.pid, death)  # as a terminal sends Ctrl-C
    if ending == "click":
        until(lambda: monitor.pixel(320, 240) != RED)
        until(lambda: monitor.pixel(320, 240) == RED)
        monitor.click(320, 240)
        until(lambda: all(map(gone, orphans)))
    with local_station(tmp_path, store_id="store", env=monitor.env) as successor:
        assert [result.ending for result in kept(successor)] == [ending]
        until(lambda: all(map(gone, orphans)))


@pytest.mark.parametrize(("screen_number", "words"), [(None, "no screen answers"), (7, "There is no screen 7")])
def test_a_display_that_cannot_start_says_why(monitor, tmp_path, screen_number, words):
    env = monitor.env if screen_number else {}
    with (
        local_station(tmp_path, store_id="store", screen=screen_number, env=env) as station,
        pytest.raises(UserError, match=words),
    ):
        station.wait_ready()
    assert pixel_files(tmp_path) == []


def test_the_agents_trouble_reaches_the_controller_too(monitor, tmp_path):
    (tmp_path / "journal").write_text("flickerlab journal 99")
    with local_station(tmp_path, store_id="store", env=monitor.env) as station, pytest.raises(UserError, match="newer"):
        station.wait_ready()


def test_the_display_stays_lean_over_200_trials(station, tmp_path):
    """The trials name a missing outline, so they are answered at once: this is about the link and the agent."""
    station.wait_ready()
    display, sizes = processes(station.pid), []
    for _ in range(200):
        first, second = (Picture.of(os.urandom(30) * 7680, width=320, height=240) for _ in range(2))
        station.load(first)
        station.load(second)
        station.send(trial(first=first.digest, second=second.digest))
        result = next_of(station, TrialResult)
        assert OUTLINE.digest[:12] in result.detail
        station.acknowledge(result.trial_id)
        sizes.append(display["agent"].memory_info().rss)
    assert max(sizes[150:]) < max(sizes[:50]) + 10e6
    assert 0 < sum(path.stat().st_size for path in pixel_files(tmp_path)) <= MAX_CACHED * len(first.pixels)
    assert display["agent"].nice() > display["window"].nice() or display["window"].nice() == 19
    assert not any("numpy" in region.path for process in display.values() for region in process.memory_maps())


def test_a_reply_goes_to_its_request_and_a_late_one_to_nobody(station):
    station.send(TryDisk(id=new_id()))
    station.send(unplayable := trial())
    request = Recall(id=new_id(), monitor="0" * 64)
    assert station.ask(request, 30) == Recalled(id=request.id, profile=b"", verifications=(), other_profiles=0)
    assert [result.trial_id for result in station.poll(0)] == [unplayable.id]


def test_any_thread_posts_to_the_inbox_and_a_wrong_command_is_the_senders_error(station):
    station.wait_ready()
    threading.Timer(0.05, station.post, ["mine"]).start()
    assert station.receive(3600) == "mine"
    with pytest.raises(ValueError, match="body"):
        station.send(screen(body="x" * 10_001))


def test_the_link_outlives_a_caller_that_is_busy_with_something_else(station):
    played = begin(station)
    threading.Event().wait(1.5 * LOST_AFTER_S)
    station.send(Abort(trial_id=played.id))
    assert [type(event) for event in events_until(station, TrialResult)] == [TrialResult]
