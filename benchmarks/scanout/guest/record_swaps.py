"""Records what the driver says of each swap while a window measures its screen, in each set-up, for the tests.

In the guest: `python -m benchmarks.scanout.guest.record_swaps`. Copy /mnt/swaps.json to tests/display/window.
"""

from contextlib import closing
from unittest.mock import patch

from flickerlab.display.options import DisplayOptions
from flickerlab.display.window import clock, loop
from flickerlab.display.window.frames import Frame
from flickerlab.display.window.vsync import measure_vsync

from .set_ups import BARE, LOADED, MUTTER, PICOM, save, set_up


def record():
    with closing(loop._open_surface(DisplayOptions(), None)) as surface:
        from flickerlab.display.window import x11

        def swap():
            surface.draw(Frame(128))
            return surface.flip()

        with patch.object(x11, "read_swap", wraps=x11.read_swap) as read_swap:
            measure_vsync(swap, clock.sleep_until, None)
    calls = [call.args for call in read_swap.call_args_list]
    return {"stack": calls[0][0]._asdict(), "swaps": [[round(each, 6) for each in call[1:]] for call in calls]}


records = {}
for name in (BARE, LOADED, PICOM, MUTTER):
    with set_up(name):
        records[name] = record()
save("swaps", records)
