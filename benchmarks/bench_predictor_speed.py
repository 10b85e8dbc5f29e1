"""The vision model beside PyTorch, and a new study from cold."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from flickerlab.model.vision import Network, find_weights
from tests.model.vision import reference

from .timed_pairs import TABLE

TITLE = "The predictor's speed"

PAIRS, SIZE = 100, (1280, 800)
# The peak is the process's own: getrusage would report its parent's, if that was higher.
_COMMAND = """
import atexit, sys, time
from pathlib import Path
from flickerlab.cli.main import main
atexit.register(lambda: print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0], time.process_time()))
main()
"""


def _beside_pytorch() -> str:
    if not (python := os.environ.get("TORCH_PYTHON")):
        return "PyTorch was not timed: set `TORCH_PYTHON` to a Python that has torch and transformers."
    network, pixels = Network(find_weights(), reference.LAYERS), reference.picture(*reference.SIZES[0])
    ours_s, theirs_s = [], []
    command = [python, "-P", reference.__file__, "--time"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        for _ in range(21):
            print(file=peer.stdin, flush=True)
            theirs_s.append(float(peer.stdout.readline()))
            started_s = time.thread_time()
            network(pixels)
            ours_s.append(time.thread_time() - started_s)
    ours, theirs = statistics.median(ours_s), statistics.median(theirs_s)
    return (
        f"One picture of 308 × 224 takes {ours * 1000:.0f} ms of one core under ONNX Runtime, and "
        f"{theirs * 1000:.0f} ms under PyTorch with transformers, both in single precision (medians of 21, taking "
        f"turns). That is {theirs / ours:.1f} times as fast."
    )


def _write_pairs(folder: Path) -> None:
    originals = sorted(TABLE.parent.glob("scene???.jpg"))
    for number in range(PAIRS):
        original = originals[number % len(originals)]
        for ending in ("", "_changed"):
            pixels = np.asarray(Image.open(original.with_stem(original.stem + ending)).convert("RGB").resize(SIZE))
            mirrored = pixels[:, :: 1 if number < len(originals) else -1]
            Image.fromarray(mirrored).save(folder / f"p{number}{ending}.jpg", quality=92)


def _flickerlab(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, processor seconds and peak megabytes."""
    started_s = time.perf_counter()
    command = [sys.executable, "-P", "-c", _COMMAND, *map(str, arguments)]
    peak_kib, used_s = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-2:]
    return time.perf_counter() - started_s, float(used_s), int(peak_kib) * 1024 / 1e6


def run() -> str:
    find_weights()
    with tempfile.TemporaryDirectory() as name:
        source, study = Path(name, "pairs"), Path(name, "study")
        source.mkdir()
        _write_pairs(source)
        init = _flickerlab("init", study, "--from", source, "--set", "model.predictor=vision")
        predict = _flickerlab("predict", study)
    took = [f"{wall:.1f} s ({used:.1f} s of CPU) and {peak:.0f} MB" for wall, used, peak in (init, predict)]
    return f"""{_beside_pytorch()}

For {PAIRS} pairs of JPEG photographs at {SIZE[0]} × {SIZE[1]}, with no cache but the downloaded weights, `init` takes
{took[0]}. `predict` then takes {took[1]}.
"""
