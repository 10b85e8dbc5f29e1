"""Numbers and lists as a report words them."""

import math
from collections.abc import Iterable

from ...model.difficulty import Interval
from ..statistics.correlation import Correlation
from ..statistics.observers import Welch

ABSENT = "–"


def number(value: float | None, pattern: str = ".2f") -> str:
    if value is None or not math.isfinite(value):
        return ABSENT
    return format(value, "z" + pattern if pattern[0] == "." else pattern).replace("-", "−")


def p_cell(p_value: float | None) -> str:
    return "< 0.001" if p_value is not None and p_value < 0.001 else number(p_value, ".3f")


def p_is(p_value: float) -> str:
    return f"p {'' if p_value < 0.001 else '= '}{p_cell(p_value)}"


def listed(items: Iterable[str], joint: str = "and", most: int = 12) -> str:
    names = list(items)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} more"]
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def span(values: Iterable[float], pattern: str = "g") -> str:
    """One value, or the least and the greatest."""
    known = list(values)
    return " to ".join(dict.fromkeys(number(end(known), pattern) for end in (min, max)))


def ratio(effect: Interval) -> str:
    """An effect on log time, as a factor on time."""
    middle, low, high = (number(math.exp(each)) for each in (effect.estimate, effect.low, effect.high))
    return f"×{middle} (95% interval {low} to {high})"


def correlation(result: Correlation | None, symbol: str = "r") -> str:
    return f"{symbol} = {number(result.r)} ({p_is(result.p_value)}, n = {result.n})" if result else "unknown"


def welch_test(test: Welch) -> str:
    return f"Welch's t({test.df:.1f}) = {number(test.t)}, {p_is(test.p_value)}"


def site_name(site: str) -> str:
    return site or "(no site given)"
