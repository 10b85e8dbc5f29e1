"""A photodiode's recording, and the moments at which its patch went dark or light."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import UserError
from ..tables.reading import read_table
from .profile import Floats

TIME_UNITS_S = {"time_s": 1.0, "time_ms": 1e-3, "time_us": 1e-6}
_ALIASES = {
    **dict.fromkeys(("time", "t", "t_s", "seconds", "time_sec", "timestamp"), "time_s"),
    **dict.fromkeys(("t_ms", "ms", "millis", "milliseconds"), "time_ms"),
    **dict.fromkeys(("t_us", "time_µs", "micros", "microseconds"), "time_us"),
    **dict.fromkeys(("value", "light", "photodiode", "luminance", "signal", "voltage", "volts"), "level"),
}
# Shares of the way from black to white. The second picture's patch gives about 0.35 and the grey between trials 0.2.
DARK_BELOW, LIGHT_ABOVE = 0.08, 0.14
SHORTEST_DARK_S = 0.0035  # a dimmed backlight's gaps are shorter, and a blank at 240 Hz is longer


@dataclass(frozen=True, eq=False)
class Trace:
    """Each level holds until the next sample, so a recorder may write only the changes."""

    times_s: Floats
    levels: Floats

    def brightness(self, *, inverted: bool) -> Floats:
        """The levels with black at 0 and white at 1."""
        levels = -self.levels if inverted else self.levels
        low, high = np.percentile(levels, (0.5, 99.5))
        black = np.median(levels[levels <= low + 0.1 * (high - low)])
        return np.asarray((levels - black) / max(high - black, 1e-12))

    def edges(self, brightness: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """When the patch changed between dark and light, and whether to light."""
        plain = np.flatnonzero((brightness < DARK_BELOW) | (brightness > LIGHT_ABOVE))
        light = brightness[plain] > LIGHT_ABOVE
        changes = np.flatnonzero(np.diff(light)) + 1
        times_s, rising = self.times_s[plain[changes]], light[changes]
        gaps = np.flatnonzero(~rising[:-1] & (np.diff(times_s) < SHORTEST_DARK_S))
        return np.delete(times_s, np.r_[gaps, gaps + 1]), np.delete(rising, np.r_[gaps, gaps + 1])


def read_trace(
    paths: Sequence[Path], *, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> Trace:
    """One recording, which may be split over files that follow each other."""
    samples: list[tuple[float, float]] = []
    for path in paths:
        table = read_table(
            path, optional=(*TIME_UNITS_S, "level"), aliases=_ALIASES, columns=columns, encoding=encoding
        )
        time = next((name for name in TIME_UNITS_S if name in table.columns), None)
        others = ["level"] if "level" in table.columns else [name for name in table.columns if name != time]
        if time is None or len(others) != 1:
            raise UserError(
                f"{path} has the columns {', '.join(table.columns[:20])}. A trace needs time_s (or time_ms or time_us) "
                "and level."
            )
        if not table.rows:
            raise UserError(f"{path} has no samples under its column names. Record again.")
        unit_s, last_s = TIME_UNITS_S[time], samples[-1][0] if samples else -np.inf
        for row in table.rows:
            at, level = row.number(time), row.number(others[0])
            if at is None or level is None:
                raise row.error(f"{time if at is None else others[0]} has no number. Fill it in, or remove the row.")
            if at * unit_s < last_s:
                raise row.error("time goes backwards here. Give one recording, sorted by time.")
            samples.append((last_s := at * unit_s, level))
    if len({level for _, level in samples}) < 2:
        raise UserError(f"The level in {paths[0]} never changes. Put the photodiode on the patch, and record again.")
    times_s, levels = np.array(samples).T
    return Trace(times_s, levels)
