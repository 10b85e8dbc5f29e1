"""The session machine against a made-up store and display, under seeded sequences of orders and faults."""

import heapq
import itertools
import random
from collections import Counter
from math import inf

import pytest
from msgspec.structs import replace

from flickerlab.controller.events import Alert, TrialEnded
from flickerlab.controller.procedures.lab import lab_procedure
from flickerlab.controller.procedures.steps import Plan
from flickerlab.controller.session import actions as do
from flickerlab.controller.session.actions import Order
from flickerlab.controller.session.machine import ABORT_WAIT_S, COMMIT_AHEAD_S, SessionMachine, Stopped
from flickerlab.controller.session.writes import WriteQueue
from flickerlab.controller.stations.connection import LinkLost, LinkRestored
from flickerlab.controller.storage.records import TrialRecord
from flickerlab.controller.study.settings import Settings
from flickerlab.protocol.messages import Abort, Answered, Began, Screen, TrialResult

TRIALS = 8
OUTCOMES = {"timeout": "timeout", "aborted": "aborted", "stopped": "aborted", "interrupted": "interrupted"}
UPSETS = ("pause", "skip", "disk", "link", "restart", "colours")


class World:
    """It checks each action as it comes. Replies and reports take their time, so that anything may come between."""

    def __init__(self, seed, solution_s):
        self.random, self.solution_s = random.Random(seed), solution_s
        settings = replace(Settings(), trial=replace(Settings().trial, solution_s=solution_s))
        self.numbers = itertools.count()
        self.self_paced = seed % 4 == 1
        self.machine = SessionMachine(settings, "real", "lab", WriteQueue(), self.new_id)
        self.machine.begin(lab_procedure(settings, Plan(practice=0, trials=TRIALS), lambda: 0))
        self.now_s, self.queue, self.finish = 0.0, [], None
        self.stored, self.reserved, self.results = {}, set(), {}  # outcomes; ids; what the display holds
        self.played, self.ended, self.alerts, self.gaps_s = [], [], [], []
        self.disk_full_until_s = self.colours_off_until_s = 0.0
        self.running = self.page = self.solution_ends_s = self.stopped_s = None
        self.paused = self.disturbed = self.checked = False
        self.later(0, do.Tick())

    def new_id(self):
        return f"{next(self.numbers):032x}"

    def later(self, after_s, event):
        heapq.heappush(self.queue, (self.now_s + after_s, next(self.numbers), event))

    def reply(self, event):
        self.later(self.random.choice([0, 0.002, 0.05]), event)

    def run(self):
        while self.finish is None:
            due_s = self.queue[0][0] if self.queue else inf
            assert min(due_s, self.machine.wake_s) < 1000, "it waits for nothing"
            if self.machine.wake_s < due_s:
                self.now_s, event = max(self.now_s, self.machine.wake_s), do.Tick()
            else:
                self.now_s, _, event = heapq.heappop(self.queue)
            if event := event() if callable(event) else event:
                self.hear(event)
                for action in self.machine.handle(event, self.now_s):
                    self.carry_out(action)
        return self

    def upset(self, kind):
        length_s = self.random.uniform(0.01, 3)
        if kind == "pause":
            self.later(length_s, Order.RESUME)
            return Order.PAUSE
        if kind == "link":
            self.later(length_s, LinkRestored(restarted=False))
            return LinkLost()
        if kind == "restart":
            self.page = None
            lost = self.end(self.running, "interrupted")
            self.later(0, lost if self.random.random() < 0.5 else None)
            self.later(0, LinkRestored(restarted=True))
        elif kind == "disk":
            self.disk_full_until_s = self.now_s + length_s
        elif kind == "colours":
            self.colours_off_until_s = self.now_s + length_s
        elif kind == "escape":
            return self.end(self.running, "stopped") or self.answer(self.page, "stopped")
        return {"skip": Order.SKIP, "stop": Order.STOP}.get(kind)

    def end(self, trial_id, ending):
        if trial_id is None or trial_id != self.running:
            return None
        self.running, self.results[trial_id] = None, TrialResult(trial_id=trial_id, ending=ending)
        return self.results[trial_id]

    def answer(self, screen, how="continued"):
        if screen is None or screen is not self.page:
            return None
        self.page = None
        return Answered(screen_id=screen.id, how=how)

    def hear(self, event):
        cut_short = isinstance(event, TrialResult) and event.ending != "timeout"
        self.paused = event is Order.PAUSE or (self.paused and event is not Order.RESUME)
        if isinstance(event, Answered):
            self.disturbed, self.solution_ends_s = False, None
        elif cut_short or isinstance(event, LinkLost | LinkRestored | do.WriteFailed):
            self.disturbed = True
        elif isinstance(event, TrialResult):
            self.solution_ends_s = self.now_s + self.solution_s
        escaped = "stopped" in (getattr(event, "how", ""), getattr(event, "ending", ""))
        if self.stopped_s is None and (event is Order.STOP or escaped):
            self.stopped_s = self.now_s

    def carry_out(self, action):
        if isinstance(action, do.Write) and self.now_s < self.disk_full_until_s:
            return self.reply(do.WriteFailed("The disk is full."))
        match action:
            case do.Draw():
                assert not self.reserved
                self.reserved.add(trial_id := self.new_id())
                self.checked = False
                self.reply(do.Drawn(trial_id, self.solution_s, self_paced=self.self_paced))
            case do.CheckStation():
                self.checked = self.now_s >= self.colours_off_until_s
                self.reply(do.StationChecked(None if self.checked else "Night light is on."))
            case do.Commit(trial_id):
                assert trial_id in self.reserved and trial_id not in self.stored and self.checked
                assert self.disturbed or self.now_s >= (self.solution_ends_s or 0) - COMMIT_AHEAD_S
                self.stored[trial_id] = "interrupted"
                self.reply(do.Written())
            case do.Play(trial_id):
                assert self.stored[trial_id] == "interrupted" and trial_id not in self.played and not self.running
                assert not (self.paused or self.disturbed or self.stopped_s)
                if self.solution_ends_s:
                    self.gaps_s.append(self.now_s - self.solution_ends_s)
                self.played.append(trial_id)
                self.running, self.page = trial_id, None
                self.later(0.08, lambda: Began(trial_id=trial_id, onset_s=0) if self.running == trial_id else None)
                self.later(self.random.uniform(0.1, 3), lambda: self.end(trial_id, "timeout"))
            case Abort(trial_id=trial_id):
                self.later(0.01, lambda: self.end(trial_id, "aborted"))
            case Screen() as screen:
                assert not self.running
                self.page, self.disturbed = screen, self.disturbed or not screen.answerable
                if screen.answerable:
                    self.later(self.random.uniform(0.1, 1), lambda: self.answer(screen))
            case do.Save(TrialResult(trial_id=trial_id, ending="unshown")):
                assert trial_id not in self.played
                del self.stored[trial_id]
                self.reply(do.Written())
            case do.Save(result):
                self.stored[result.trial_id] = OUTCOMES[result.ending]
                self.reply(do.Written())
            case do.Acknowledge(trial_id) if trial_id in self.results:
                assert self.stored[trial_id] == OUTCOMES[self.results.pop(trial_id).ending]
            case do.Settle(trial_id):
                self.reserved.remove(trial_id)
                names = dict.fromkeys(("session", "participant", "pair", "scene", "stimulus"), "")
                outcome = self.stored.get(trial_id)
                self.reply(do.Settled(outcome and TrialRecord(id=trial_id, position=1, outcome=outcome, **names)))
            case TrialEnded(trial):
                self.ended.append(trial.id)
            case Alert(text):
                self.alerts.append(text)
            case do.Finish():
                self.finish = action


def upset_world(seed, kinds):
    world = World(seed, solution_s=(0, 0.3, 2)[seed % 3])
    for kind in kinds(world.random):
        world.later(world.random.uniform(0, 20), lambda kind=kind: world.upset(kind))
    return world.run()


def test_whatever_passes_the_session_completes_and_spends_only_what_it_showed():
    seen = Counter()
    for seed in range(600):
        world = upset_world(seed, lambda chance: chance.choices(UPSETS, k=chance.randint(1, 25)))
        assert world.finish == do.Finish("completed"), seed
        assert world.played == world.ended == list(world.stored) and len(world.played) == TRIALS, seed
        assert all(result.ending == "interrupted" for result in world.results.values()) and not world.reserved, seed
        seen.update([*world.stored.values(), *(text.split()[1] for text in world.alerts)])
    assert min(seen[each] for each in ("aborted", "interrupted", "disk", "light", "display", "link")) > 50


@pytest.mark.parametrize(("kind", "ending"), [("stop", "stopped"), ("escape", "participant_stopped")])
def test_a_stop_at_any_moment_is_obeyed_soon_and_leaves_nothing_spent_unseen(kind, ending):
    stopped = 0
    for seed in range(600):
        world = upset_world(seed, lambda chance: [kind, *chance.choices(UPSETS, k=chance.randint(0, 10))])
        if isinstance(error := world.finish.error, Stopped):
            stopped += 1
            assert error.ending == ending and world.played == world.ended == list(world.stored), seed
            assert not world.reserved, seed
        elif error:
            assert kind == "stop" and "disk is full" in str(error), seed
        else:
            assert len(world.played) == TRIALS, seed
        assert kind == "escape" or world.now_s - (world.stopped_s or inf) <= ABORT_WAIT_S + 0.5, seed
    assert stopped > 200


def test_the_next_trial_is_committed_late_in_the_solution_and_follows_it_without_a_gap():
    gaps_s = World(0, solution_s=2).run().gaps_s
    assert len(gaps_s) == TRIALS - 2 and all(-COMMIT_AHEAD_S <= gap_s < 0 for gap_s in gaps_s)
