"""Builds a trial as a session does, and plays it through the display's own state machine on a simulated clock."""

from dataclasses import dataclass
from math import inf
from pathlib import Path

import numpy as np
from msgspec.structs import asdict, replace

from flickerlab.controller.paradigms.outcomes import answer, search_time
from flickerlab.controller.paradigms.scoring import score
from flickerlab.controller.session.building import TrialBuilder
from flickerlab.controller.session.picture_cache import Decoded
from flickerlab.controller.storage.recorded import RecordedResult
from flickerlab.controller.storage.records import TrialRecord
from flickerlab.controller.study.settings_file import make_settings
from flickerlab.display.window.pacing import RefreshRate
from flickerlab.display.window.trial_run import TrialRun, TrialState
from flickerlab.display.window.vsync import Vsync
from flickerlab.model.region import Region
from flickerlab.protocol.messages import Ended, Overlay, Response, TrialResult
from flickerlab.stimuli.reading.pictures import as_picture
from tests.protocol.samples import OUTLINE, flat
from tests.scripted import INFO

REGION = Region(np.ones((10, 20), bool), 60, 45, 200, 120)
ON, OFF = (70, 50), (150, 100)
A, B = flat((200, 0, 0), 200, 120), flat((0, 0, 200), 200, 120)


@dataclass
class Played:
    record: TrialRecord
    seen: list  # each flip's time from the first picture, and its step
    pointed: set  # the phases in which the pointer showed
    feedback: str
    caption: str
    answer: tuple | None
    search: tuple | None


class Builder(TrialBuilder):
    """A caption holds its words as its pixels, since typesetting is slow."""

    def _typeset(self, words, *, light):
        return np.frombuffer(words.encode(), np.uint8).repeat(4).reshape(1, -1, 4)


def build(*, number=1, catch=False, cue=None, region=REGION, folder=Path(), **changes):
    """The record, the settings, the timeline and its pictures by digest."""
    settings = make_settings({f"trial.{name}": value for name, value in ({"timeout_s": 10} | changes).items()})
    names = dict.fromkeys(("session", "participant", "pair", "scene", "stimulus"), "x")
    record = TrialRecord(id=f"{number:032x}", position=1, first_image="original", catch=catch, cue=cue, **names)
    pair = Decoded(A, B, OUTLINE, Overlay(digest=OUTLINE.digest, x=0, y=0), region)
    builder = Builder(settings, folder, INFO, None, catch=catch)
    trial, pictures = builder.build(record, settings.trial.recorded, pair, "")
    return record, settings.trial.recorded, trial, {picture.digest: picture for picture in pictures}


def pixels_of(picture):
    pixels = np.frombuffer(picture.pixels, np.uint8).reshape(picture.height, picture.width, -1)
    assert as_picture(pixels).digest == picture.digest
    return pixels


def covers(picture, x, y):
    return 0 <= x < picture.width and 0 <= y < picture.height and picture.pixels[4 * (y * picture.width + x) + 3] > 0


def play(*moves, hz=100, **options):
    """Each move is a time from the first picture, with a key's name, a click's place, or `escape`."""
    record, settings, trial, pictures = build(**options)
    reports, seen, moves, now_s, onset_s = [], [], sorted(moves, key=lambda move: move[0]), 100.0, inf
    pointed = set()
    run = TrialRun(trial, RefreshRate(Vsync(hz, "locked", "")), reports.append, None)
    while run.state is not TrialState.OVER:
        move_s = onset_s + moves[0][0] if moves else inf
        flip_s = float(np.ceil(max(run.swap_s, now_s + 1e-4) * hz)) / hz
        now_s = min(move_s, flip_s, run.end_s)
        if now_s == move_s and (what := moves.pop(0)[1]) == "escape":
            run.stop("stopped", now_s)
        elif now_s == move_s:
            x, y = (0, 0) if isinstance(what, str) else what
            response = Response(input=what if isinstance(what, str) else "click", time_s=now_s, x=x, y=y)
            run.respond(response, lambda at, x=x, y=y: covers(pictures[at.digest], x - at.x, y - at.y), now_s)
        elif now_s == flip_s:
            seen.append((now_s, step := run.upcoming))
            onset_s = min(onset_s, now_s) if step.phase == "first" else onset_s
            run.flipped(now_s)
            pointed |= {step.phase} if run.wants_pointer else set()
        else:
            run.tick(now_s)
        run.saved(now_s)
    (result,) = (each for each in reports if isinstance(each, TrialResult))
    scored = score(RecordedResult.of(result), None if record.catch else REGION, station=INFO, settings=settings)
    record, feedback = replace(record, **asdict(scored)), [each.stage for each in reports if isinstance(each, Ended)]
    seen = [(round(time_s - onset_s, 4), step) for time_s, step in seen]
    captions = (pictures[step.layers[0].digest].pixels[::4].decode() for _, step in seen if step.phase == "caption")
    return Played(
        record,
        seen,
        pointed,
        "".join(feedback),
        "".join(captions),
        answer(record, settings),
        search_time(record, settings),
    )
