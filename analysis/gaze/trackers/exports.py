"""Tables that trackers' programs export, with a row for each sample or for each event."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from ....errors import UserError
from ....model.gaze.recording import Message, Placement, Recording, Samples, Size, TimedFixations, Viewing, mean_of_eyes
from ....model.gaze.resampling import Floats, Integers
from ....tables.reading import Table, squashed
from .columns import (
    FIXATION_WORDS,
    MEDIA_FRACTIONS,
    MEDIA_PX,
    SCREEN_FRACTIONS,
    column_for,
    messages_in,
    movement_column,
    numbers_in,
    picture_column,
)
from .events import Event, one_eye, viewings_of

PAUSE_S = 1.0  # where an export has no clock, this parts trials, and stands for fixations that were taken out
SLOWEST_STEP_MS = 200  # a longer usual step between samples means that the time is in microseconds


def read_export(table: Table, screen_px: Size | None) -> list[Recording]:
    export = _Export(table)
    sessions = defaultdict(list)
    for at, session in enumerate(
        zip(export.codes("observer").tolist(), export.codes("recording").tolist(), strict=True)
    ):
        sessions[session].append(at)
    return [export.recording(rows, screen_px) for rows in sessions.values()]


class _Export:
    """`rows` are always those of one session, by their place in the table."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._image, self._movement = picture_column(table), movement_column(table)
        self._messages = messages_in(table)
        self.texts, self._numbers = cache(self._read_texts), cache(self._read_numbers)
        self.codes, self._points = cache(self._read_codes), cache(self._read_points)
        has = {name for name in ("x", "y", "time_ms", "start_ms") if column_for(table, name)}
        sampled = [name for name in ("gaze", "left", "right") if "time_ms" in has and self._has_position(f"{name}_")]
        self._eyes = ["gaze"] if "gaze" in sampled else sampled
        self._fixated = self._has_position("")
        if not table.rows:
            raise UserError(f"{table.path} has no fixations under its column names. Add a row for each.")
        if not (self._fixated or self._eyes):
            raise UserError(
                f"{table.path} has no column called {' or '.join(each for each in 'xy' if each not in has)} "
                f"(it has: {', '.join(name[:40] for name in list(table.written.values())[:20])}). Name a fixation's "
                "with --column x=NAME --column y=NAME, or a sample's with time_ms=, gaze_x= and gaze_y=."
            )
        self._has_clock = bool(has & {"time_ms", "start_ms"})

    def _has_position(self, prefix: str) -> bool:
        return all(column_for(self._table, f"{prefix}{axis}") for axis in "xy")

    def _read_texts(self, ours: str) -> list[str]:
        name = self._image if ours == "image" else column_for(self._table, ours)
        return [row[name] for row in self._table.rows] if name else [""] * len(self._table.rows)

    def _read_numbers(self, ours: str) -> Floats:
        return numbers_in(self._table, column_for(self._table, ours))

    def _read_codes(self, ours: str) -> Integers:
        """Equal for cells that differ only in letter case, spacing or the form of their characters."""
        texts = self.texts(ours)
        plain = {text: " ".join(unicodedata.normalize("NFKC", text).casefold().split()) for text in set(texts)}
        codes = {text: code for code, text in enumerate(sorted(set(plain.values())))}
        return np.array([codes[plain[text]] for text in texts])

    def _says(self, ours: str, *words: str) -> bool:
        """Whether the column's name, as the file has it, holds one of these."""
        name = self._table.written.get(column_for(self._table, ours) or "", "")
        return any(squashed(word) in squashed(name) for word in words)

    def recording(self, rows: list[int], screen_px: Size | None) -> Recording:
        screen_px = self._screen(rows) or screen_px
        time_s, timed = self._clock(rows)
        fixations = self._fixations(rows, time_s) if self._fixated else None
        position = "x" if fixations or not self._eyes else f"{self._eyes[0]}_x"
        on_media = self._says(position, MEDIA_PX, MEDIA_FRACTIONS)
        on_screen = not on_media or (self._says(position, MEDIA_PX) and bool(column_for(self._table, "media_x")))
        samples = self._samples(rows, time_s, screen_px) if self._eyes and timed else None
        if fixations is None and samples is None:
            fixations = TimedFixations(*np.empty((4, 0)))
        messages = sorted(Message(time_s[row], self._messages[row]) for row in rows if self._messages[row])
        viewings = list(self._viewings(rows, time_s, position))
        if not self._image and any(each.image for each in viewings_of(messages, [], fixations)):
            viewings = viewings_of(messages, [each.start_s for each in viewings], fixations)
        ages = self._numbers("age")[rows]
        return Recording(
            observer=self.texts("observer")[rows[0]] or self.texts("recording")[rows[0]] or self._table.path.stem,
            samples=samples if on_screen or not fixations else None,
            fixations=fixations,
            messages=messages,
            viewings=[each for each in viewings if each.image] or viewings,
            screen_px=screen_px,
            timed=timed,
            on_screen=on_screen,
            age=float(np.nanmax(ages)) if np.isfinite(ages).any() else None,
            age_group=self.texts("age_group")[rows[0]],
        )

    def _screen(self, rows: list[int]) -> Size | None:
        text = " ".join(self.texts(name)[rows[0]] for name in ("screen", "screen_width", "screen_height"))
        sides = [int(side) for side in re.findall(r"[1-9]\d{1,4}", text)]
        return (sides[0], sides[1]) if len(sides) == 2 else None

    def _durations_s(self) -> Floats:
        return self._numbers("duration_ms") / (1e6 if self._says("duration_ms", "μs", "durationus") else 1e3)

    def _runs(self, rows: list[int], *names: str) -> Iterator[list[int]]:
        changes = np.any([np.diff(self.codes(name)[rows]) for name in names], axis=0)
        edges = [0, *(np.flatnonzero(changes) + 1).tolist(), len(rows)]
        return (rows[first:end] for first, end in pairwise(edges) if rows)

    def _events(self, rows: list[int]) -> Iterator[list[int]]:
        """The rows of each fixation, saccade or loss. A row that holds only a message parts nothing."""
        movement, x = self.texts("movement"), self.texts("x")
        moving = [row for row in rows if movement[row] or x[row] or not self._messages[row]]
        moving.sort(key=self.texts("eye").__getitem__)
        numbered = "fix_index" if column_for(self._table, "fix_index") else "duration_ms"
        return self._runs(moving, "eye", "trial", "movement", numbered, "x", "y")

    def _clock(self, rows: list[int]) -> tuple[dict[int, float], bool]:
        """Each row's time, and whether those are the tracker's own."""
        if not self._has_clock:
            return self._made_up_clock(rows), False
        time_s: Floats
        if column_for(self._table, "start_ms"):
            in_trial = self._says("start_ms", "Trial Time", "CURRENT_FIX")
            time_s = (self._numbers("start_ms") + in_trial * np.nan_to_num(self._numbers("trial_start_ms")))[rows] / 1e3
        else:
            ticks = self._numbers("time_ms")[rows]
            steps = np.diff(ticks)[np.diff(ticks) > 0]
            by_sample = bool(self._eyes) or len(rows) > 2 * sum(1 for _ in self._events(rows))
            slow = by_sample and len(steps) > 0 and np.median(steps) > SLOWEST_STEP_MS
            time_s = ticks / (1e6 if slow or self._says("time_ms", "μs", "stampus", "system_time") else 1e3)
        if np.isnan(time_s).all():
            return self._made_up_clock(rows), False
        known = np.isfinite(time_s)  # a row without a time, such as a separator, takes that of the one before
        time_s[:] = time_s[np.maximum.accumulate(np.where(known, np.arange(len(rows)), known.argmax()))]
        timed, first, end_s = True, 0, -np.inf
        lasting_s = np.nan_to_num(self._durations_s()[rows]) * (not self._eyes)
        for trial in self._runs(rows, "trial"):
            own = slice(first, first := first + len(trial))
            if time_s[own].min() < time_s[: own.start].max(initial=-np.inf):  # each trial's clock starts anew
                time_s[own] += end_s + PAUSE_S - time_s[own].min()
                timed = False
            end_s = (time_s[own] + lasting_s[own]).max()
        return dict(zip(rows, time_s.tolist(), strict=True)), timed

    def _made_up_clock(self, rows: list[int]) -> dict[int, float]:
        """One event follows another."""
        time_s, now_s, last = dict.fromkeys(rows, 0.0), 0.0, np.nan
        lasting_s, numbers = self._durations_s(), self._numbers("fix_index")
        for viewing in self._runs(rows, "trial", "image"):
            now_s += PAUSE_S
            for event in self._events(viewing):
                if self._is_fixation(event[0]):
                    now_s += PAUSE_S * bool(numbers[event[0]] > last + 1)
                    last = numbers[event[0]]
                time_s.update(dict.fromkeys(event, now_s))
                now_s += lasting_s[event[0]] if lasting_s[event[0]] > 0 else 1e-6
        return time_s

    def _is_fixation(self, row: int) -> bool:
        if self._movement:
            return self.texts("movement")[row].casefold() in FIXATION_WORDS
        return bool(self.texts("x")[row])

    def _read_points(self, prefix: str) -> Floats:
        """For every row of the table. Positions on the picture go onto the screen, if the export says where it lay."""
        points = np.column_stack([self._numbers(f"{prefix}x"), self._numbers(f"{prefix}y")])
        if self._says(f"{prefix}x", MEDIA_PX):
            points += np.nan_to_num(np.column_stack([self._numbers("media_x"), self._numbers("media_y")]))
        return points

    def _fixations(self, rows: list[int], time_s: dict[int, float]) -> TimedFixations | None:
        points, lasting_s = self._points(""), self._durations_s()
        by_eye: dict[str, list[Event]] = defaultdict(list)
        for first, *others in self._events(rows):
            if self._is_fixation(first):
                start_s, last_s = time_s[first], time_s[others[-1] if others else first]
                end_s = start_s + lasting_s[first] if lasting_s[first] > 0 else max(last_s, start_s + 1e-6)
                by_eye[self.texts("eye")[first]].append((start_s, end_s, points[first, 0], points[first, 1]))
        return one_eye(by_eye)

    def _samples(self, rows: list[int], time_s: dict[int, float], screen_px: Size | None) -> Samples | None:
        eyes = [self._points(f"{eye}_")[rows] for eye in self._eyes]
        for eye in eyes:
            eye[(eye == 0).all(axis=1)] = np.nan  # as BeGaze writes a lost eye
        points = mean_of_eyes(eyes)
        if self._says(f"{self._eyes[0]}_x", SCREEN_FRACTIONS):
            if screen_px is None:
                raise UserError(f"{self._table.path} has fractions of the screen. Give its size: --screen 1920x1080.")
            points = points * screen_px
        # Rows of messages and of the mouse lie between the samples, and are no losses.
        is_sample = np.isfinite(points[:, 0]) | np.array([not self._messages[row] for row in rows])
        times_s = np.array([time_s[row] for row in rows])[is_sample]
        order = np.argsort(times_s, kind="stable")
        return Samples(times_s[order], *points[is_sample][order].T) if len(order) else None

    def _viewings(self, rows: list[int], time_s: dict[int, float], position: str) -> Iterator[Viewing]:
        image = self.texts("image")
        shown = [row for row in rows if image[row] or not (self._image and self._messages[row])]
        for run in self._runs(shown, "trial", "image", "media_x", "media_y"):
            left, top, width, height = (
                float(self._numbers(f"media_{name}")[run[0]]) for name in ("x", "y", "width", "height")
            )
            size = (width, height) if width > 0 and height > 0 else None
            placement = Placement(size, (left, top) if np.isfinite(left + top) else None)
            if self._says(position, MEDIA_FRACTIONS):
                placement = Placement((1, 1), (0, 0))
            elif self._says(position, MEDIA_PX):
                placement = Placement(size, placement.corner or (0, 0))
            times_s = [time_s[row] for row in run]
            yield Viewing(self.texts("image")[run[0]], min(times_s), max(times_s) + 1e-6, placement)
