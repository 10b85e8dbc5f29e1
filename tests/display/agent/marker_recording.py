"""Runs one trial with markers on, and prints what an LSL inlet received. It must run with loopback only."""

import json
import sys
import time
from pathlib import Path

import msgspec
import pylsl
from msgspec.structs import replace

from flickerlab.controller.simulation.virtual_screen import virtual_screen
from flickerlab.controller.stations.local import local_station
from flickerlab.protocol.messages import Ended, TrialResult
from tests.controller.stations.driving import events_until
from tests.controller.stations.paired_display import configure
from tests.faults.lab import mount_disk
from tests.protocol.samples import BLUE, PICTURES, trial
from tests.waiting import until

mount_disk("/tmp/.X11-unix")  # this X server cannot see which numbers those outside have taken
configure(0, "lsl = true")
with virtual_screen(320, 240) as monitor, local_station(Path(sys.argv[1]), store_id="s", env=monitor.env) as station:
    station.wait_ready()
    (stream,) = pylsl.resolve_byprop("name", "flickerlab bench", timeout=30)
    inlet = pylsl.StreamInlet(stream)
    inlet.open_stream(30)
    station.load(*PICTURES)
    station.send(replace(trial(solution_s=0.3), labels={"pair": "beach", "condition": "long"}))
    until(lambda: monitor.pixel(160, 120) == BLUE)
    monitor.click(160, 120)
    reports = [report for report in events_until(station, Ended) if isinstance(report, TrialResult | Ended)]
    offset_s = max(pylsl.local_clock() - time.monotonic() for _ in range(20))
    markers = []
    while not markers or markers[-1]["event"] != "solution_end":
        (text,), stamp_s = inlet.pull_sample(30)
        markers.append(json.loads(text) | {"time_s": stamp_s - offset_s})
    print(msgspec.json.encode({"type": stream.type(), "reports": reports, "markers": markers}).decode())
