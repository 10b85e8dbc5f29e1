"""Finds when a trial's video LUT or monitor was not the one expected. It is handed its clock and its readings.

X11 announces no change of a LUT, so it has to be read again and again.
"""

from collections.abc import Callable

from ...protocol.messages import Incident
from .colour_path import ColourPath

READING_SLACK_S = 0.015  # a reading is taken only when the next swap is further off than this
MIN_INTERVAL_S = 0.02


class ColourWatch:
    """Begins with a reading. If nothing is `expected`, that reading is."""

    def __init__(self, read: Callable[[], ColourPath], clock: Callable[[], float], expected: ColourPath | None) -> None:
        self._read, self._clock = read, clock
        self._read_s = self._good_s = clock()  # when the last reading began, and the last that was as expected
        first = read()
        self._expected = expected or first
        self._changed = first != self._expected
        self._incidents: list[Incident] = []

    def use_slack(self, until_s: float) -> None:
        """Take a reading, if one is due and can be over well before this time."""
        if self._read_s + MIN_INTERVAL_S <= self._clock() < until_s - READING_SLACK_S:
            self._take_reading()

    def finish(self) -> list[Incident]:
        """Each incident spans all the time in which the change may have held: from one good reading to the next."""
        self._take_reading()
        if self._changed:
            self._end_incident()
        return self._incidents

    def _take_reading(self) -> None:
        self._read_s = self._clock()
        if self._read() != self._expected:
            self._changed = True
            return
        if self._changed:
            self._end_incident()
        self._good_s = self._read_s

    def _end_incident(self) -> None:
        self._changed = False
        duration_s = self._clock() - self._good_s
        self._incidents.append(Incident(kind="colours_changed", time_s=self._good_s, duration_s=duration_s))
