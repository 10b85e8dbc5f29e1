"""A virtual screen with simulated vsync, clicked and watched from outside the program under test.

It tests scheduling and timestamps, and says nothing of a graphics driver or a monitor. A frame reaches the screen row
by row in the few milliseconds after its refresh, so a photodiode near the top sees it soonest.
"""

import os
from contextlib import contextmanager, suppress

from flickerlab.controller.simulation.virtual_screen import virtual_screen
from tests.rig.building import built
from tests.rig.photodiode import Photodiode


class Rig:
    """All that a `VirtualScreen` has, and photodiodes. Refreshes fall on multiples of 1/hz of the monotonic clock."""

    def __init__(self, screen, hz, vsync):
        self._screen = screen
        self.hz = hz
        self.env = dict(screen.env)
        if vsync:
            with suppress(PermissionError):  # a monitor does not wait for its turn on the processor
                os.sched_setscheduler(screen.pid, os.SCHED_FIFO, os.sched_param(1))
            self.env |= {"LD_PRELOAD": str(built("vsync", "-shared", "-fPIC", "-ldl")), "RIG_REFRESH_HZ": str(hz)}

    def __getattr__(self, name):
        return getattr(self._screen, name)

    def photodiode(self, x, y):
        return Photodiode(self._screen.framebuffer, self._screen.offset(x, y))


@contextmanager
def rig(hz=60, width=1920, height=1200, vsync=True):
    with virtual_screen(width, height, hz=hz) as screen:
        yield Rig(screen, hz, vsync)
