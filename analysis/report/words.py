"""Numbers and lists as a report words them."""

import math
import re
from collections.abc import Iterable

from ...model.difficulty import Interval
from ..statistics.correlation import Correlation
from ..statistics.design import CONDITION, CUE, GROUP, SITE
from ..statistics.mixed import FTest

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


def counted_span(counts: Iterable[int], noun: str) -> str:
    """As in "1 trial" or "2 to 5 trials"."""
    text = span(counts)
    return f"{text} {noun}{'s' * (text != '1')}"


def ratio(effect: Interval) -> str:
    """An effect on log time, as a factor on time."""
    middle, low, high = (math.exp(each) for each in (effect.estimate, effect.low, effect.high))
    return f"by a factor of {number(middle)} ({interval(low, high)})"


def interval(low: float, high: float, pattern: str = ".2f") -> str:
    return f"95% CI {number(low, pattern)} to {number(high, pattern)}"


def t_test(t: float, df: float, p_value: float) -> str:
    return f"{f't({df:.1f})' if df < 1000 else 'z'} = {number(t)}, {p_is(p_value)}"


def f_test(test: FTest) -> str:
    return f"F({test.df_effect}, {min(test.df_error, 9999):.1f}) = {number(test.f)}, {p_is(test.p)}"


def where(factor: str, level: str) -> str:
    """The trials at one level, as the end of a sentence."""
    phrases = {GROUP: f"in the {level} group", CONDITION: f"in the {level} condition", SITE: f"at {level}"}
    phrases[CUE] = "without a cue" if level == "none" else f"after {level} cues"
    return phrases.get(factor, f"when {factor} was {level}")


def file_name(prefix: str, number: int, name: str) -> str:
    """Numbered, since users' names may be alike once they are made safe."""
    return f"{prefix}-{number:03}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:40]}".rstrip("-")


def correlation(result: Correlation | None, symbol: str = "r") -> str:
    return f"{symbol} = {number(result.r)} ({p_is(result.p_value)}, n = {result.n})" if result else "unknown"


def site_name(site: str) -> str:
    return site or "(no site given)"
