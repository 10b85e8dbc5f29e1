"""A participant outside the virtual machine, who knows only what is on its screen and answers with its USB tablet."""

import threading
import time
import zlib
from contextlib import suppress

import numpy as np
from PIL import Image
from scipy import ndimage

from flickerlab.display.pages.drawing import KEY_COLOURS, ON_CARD
from tests.trials import CHANGE

from .machine import HEIGHT, PYTHON, TIMEOUT_S, WIDTH

READING_S, PRESS_AGAIN_S = 1.0, 4.0  # a click any sooner would come before the change
SMALLEST_BUTTON_PX = 100


class Visitor:
    """`seen` has the pairs that appeared, in order, and `solved` those whose solution did."""

    def __init__(self, machine, pairs_folder):
        self._machine = machine
        self._pictures = [(path.stem[:3], np.array(Image.open(path))) for path in sorted(pairs_folder.glob("*.png"))]
        height, width, _ = self._pictures[0][1].shape
        self._left, self._top = (WIDTH - width) // 2, (HEIGHT - height) // 2
        self._crop = np.s_[self._top : self._top + height, self._left : self._left + width]
        self.seen, self.solved = [], []
        self.page, self._page_s = None, 0.0
        machine.run(f"systemd-run -q --unit=witness --collect --same-dir {PYTHON} -m benchmarks.scanout.guest.witness")
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def wait(self, condition, *, pressing=False):
        """`pressing` takes the first button of each page meanwhile, or clicks anywhere on one without."""
        deadline_s, pressed_s = time.monotonic() + TIMEOUT_S, 0.0
        while not condition():
            now_s, page = time.monotonic(), self.page
            if now_s > deadline_s:
                log = self._machine.log()
                raise TimeoutError(f"The visitor has seen {self.seen} and waits in vain. The guest says:\n{log}")
            due_s = pressed_s + PRESS_AGAIN_S if pressed_s > self._page_s else self._page_s + READING_S
            if pressing and page is not None and now_s > due_s:
                self._machine.click(*_first_button(page))
                pressed_s = now_s
            time.sleep(0.005)

    def await_trial(self):
        self.wait(lambda: len(self.seen) > len(self.solved), pressing=True)
        time.sleep(READING_S)

    def click_change(self):
        self._machine.click(self._left + CHANGE[0], self._top + CHANGE[1])

    def solve_trial(self):
        self.await_trial()
        trials = len(self.seen)
        self.click_change()
        self.wait(lambda: len(self.solved) == trials)

    def cut_power(self):
        """All that the screen had shown until then counts as seen."""
        self._machine.cut_power()
        self._watcher.join()

    def leave(self):
        """The witness is a client too, which would keep a server from ending."""
        self._machine.run("systemctl stop witness; echo left > /dev/virtio-ports/witness")

    def _watch(self):
        with suppress(OSError, ValueError, zlib.error):  # the power is cut
            for line in self._machine.witness:
                if line == "left\n":
                    return
                pixels = np.frombuffer(zlib.decompress(bytes.fromhex(line)), np.uint8)
                if pixels.size == 4 * WIDTH * HEIGHT:
                    self._look(pixels.reshape(HEIGHT, WIDTH, 4)[..., 2::-1])

    def _look(self, screen):
        share, pair = max(((screen[self._crop] == picture).mean(), pair) for pair, picture in self._pictures)
        if share > 0.5:
            self.page, pairs = None, self.seen if share == 1 else self.solved  # an outline changes some pixels
            if pair not in pairs[-1:]:
                pairs.append(pair)
        else:
            self.page, self._page_s = screen if screen.std() else None, time.monotonic()


def _first_button(page):
    labels, _ = ndimage.label((page == ON_CARD.button).all(axis=2) | (page == KEY_COLOURS[0]).all(axis=2))
    boxes = [box for box in ndimage.find_objects(labels) if labels[box].size > SMALLEST_BUTTON_PX]
    return [(side.start + side.stop) // 2 for side in reversed(boxes[0])] if boxes else (5, HEIGHT // 2)
