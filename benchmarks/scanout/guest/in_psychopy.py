"""The same trials in PsychoPy, as its manual has them: count frames, and have the window count the dropped ones."""

import os
import sys
import time
from itertools import cycle
from pathlib import Path

from PIL import Image
from psychopy import event, visual

from .set_ups import BLANK_MS, IMAGE_MS, NAMES, TRIAL_S, TRIALS, save, scanned_out, set_up

HZ = 60  # the true rate, so that a poor estimate of it costs PsychoPy nothing
DROPPED_AFTER_S = 1 / HZ + 0.004
PAUSE_REFRESHES = 10


def play(window, pictures):
    image, blank = (round(ms * HZ / 1000) for ms in (IMAGE_MS, BLANK_MS))
    for picture in pictures:  # the first drawing compiles a shader
        picture.draw()
    window.clearBuffer()
    for _ in range(PAUSE_REFRESHES):
        window.flip()
    flips, dropped, end_s = [], window.nDroppedFrames, time.monotonic() + TRIAL_S
    window.recordFrameIntervals = True
    for picture, refreshes in cycle([(pictures[0], image), (None, blank), (pictures[1], image), (None, blank)]):
        window.callOnFlip(lambda *flip: flips.append((flip[0], time.monotonic(), flip[1])), not picture, refreshes)
        for _ in range(refreshes):
            if picture:
                picture.draw()
            window.flip()
            event.getKeys()
        if time.monotonic() > end_s:
            break
    window.recordFrameIntervals = False
    window.flip()
    return {"good": window.nDroppedFrames == dropped, "flips": flips}


def sit(after_first_trial):
    window = visual.Window(fullscr=True, units="pix", gammaErrorPolicy="ignore", autoLog=False, checkTiming=False)
    window.refreshThreshold = DROPPED_AFTER_S
    record = {"refusal": "", "trials": []}
    with scanned_out(record):
        for number in range(TRIALS):
            paths = [Path("/opt/project/extras/pairs", f"s{number:02}{end}.png") for end in ("", "_changed")]
            images = [Image.open(path) for path in paths]
            pictures = [visual.ImageStim(window, image, size=image.size, autoLog=False) for image in images]
            record["trials"].append(play(window, pictures))
            if number == 0:
                after_first_trial()
        for _ in range(PAUSE_REFRESHES):
            window.flip()
    window.close()
    return record


def main(names):
    records = {}
    for name in names:
        with set_up(name) as after_first_trial:
            os.nice(-10)  # as flickerlab's window does
            records[name] = sit(lambda: (os.nice(10), after_first_trial(), os.nice(-10)))
            os.nice(10)
    save("PsychoPy", records)


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
