"""The one way in which tests wait."""

import time

TIMEOUT_S = 60


def until(condition, timeout_s=TIMEOUT_S):
    """The condition's first true value."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "it never came true"
        time.sleep(0.01)
    return value
