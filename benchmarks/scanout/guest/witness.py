"""Sends the host each new picture on the screen of whichever Xorg is running. QEMU cannot see vkms."""

import os
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path

import psutil
from Xlib import X
from Xlib.display import Display

LOOK_EVERY_S = 0.1


def screens():
    for process in psutil.process_iter(["name", "cmdline"]):
        if process.info["name"] == "Xorg" and "-auth" in (words := process.info["cmdline"]):
            os.environ["XAUTHORITY"] = words[words.index("-auth") + 1]
            with closing(Display(words[1])) as server:
                root = server.screen().root
                while True:
                    size = root.get_geometry()
                    yield root.get_image(0, 0, size.width, size.height, X.ZPixmap, 0xFFFFFFFF).data


with Path("/dev/virtio-ports/witness").open("w") as port:
    last = None
    while True:
        with suppress(Exception):  # the server is starting, or has gone
            for pixels in screens():
                if last != (last := pixels):
                    print(zlib.compress(pixels, 1).hex(), file=port, flush=True)
                time.sleep(LOOK_EVERY_S)
        time.sleep(1)
