"""What the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

OUTSIDE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def median_s(job: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time of `job`, after one run to warm up."""
    job()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
