"""The station's clock."""

import time

# On Linux and macOS this is `time.monotonic`. On Windows before Python 3.13 that one ticks every 15.6 ms.
now_s = time.perf_counter


def sleep_until(at_s: float) -> None:
    time.sleep(max(0, at_s - now_s()))
