"""Prints what the agent says of trackers that come and go. It must run with loopback only."""

import json
import time

import pylsl

from flickerlab.display.agent.gaze import GazeInlet
from flickerlab.protocol.messages import Tracker
from tests.waiting import until


def outlet(name):
    return pylsl.StreamOutlet(pylsl.StreamInfo(name, "Gaze", 2, 100, pylsl.cf_float32, source_id=name))


def hear(inlet, *outlets, stamp_s=0.0):
    def said():
        for each in outlets:
            each.push_sample([1, 2], stamp_s)
        return next((each for each in inlet.take() if isinstance(each, Tracker)), None)

    tracker = until(said)
    print(json.dumps(tracker.problem or tracker.name))


left, right = outlet("left"), outlet("right")
hear(inlet := GazeInlet(""), left, right)
inlet.close()
hear(inlet := GazeInlet("Right"), left, right)
del right
hear(inlet, left)
hear(inlet, right := outlet("right"))
inlet.close()
hear(inlet := GazeInlet("left"), left, stamp_s=time.time())
inlet.close()
