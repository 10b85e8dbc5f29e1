import pytest
from Xlib import X

from flickerlab.controller.session.readiness import require_ready
from flickerlab.controller.stations.local import local_station
from flickerlab.errors import UserError
from tests.rig.screen import rig
from tests.waiting import until


def test_a_linked_station_is_refused_for_as_long_as_a_compositor_runs(tmp_path):
    with rig(width=320, height=240) as screen, local_station(tmp_path, store_id="store", env=screen.env) as station:
        require_ready(station.info, [], "real")
        compositor = screen.server.screen().root.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
        compositor.set_selection_owner(screen.server.intern_atom("_NET_WM_CM_S0"), X.CurrentTime)
        screen.server.sync()
        until(lambda: not station.info.vsync_locked)
        with pytest.raises(UserError, match=r"A compositor is running.*flickerlab bare.*--pilot"):
            require_ready(station.info, [], "real")
        require_ready(station.info, [], "pilot")
        compositor.destroy()
        screen.server.sync()
        until(lambda: station.info.vsync_locked)
