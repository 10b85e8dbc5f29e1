"""A 1 kHz tracker on an eye that follows the station's markers: it looks at each target, and replays a scanpath in each
trial. When its input closes it saves what it sent, and an EyeLink ASC file with the markers stamped as they arrived."""

import json
import select
import sys
import time
from pathlib import Path

import numpy as np
import pylsl

from flickerlab.controller.tracking.targets import places
from tests.model.gaze.simulated_tracker import replay

RATE_HZ = 1000
NOISE_DEG = 0.03
REACTION_S = 0.1


def main(folder: Path) -> None:
    plan = json.loads((folder / "plan.json").read_text())
    screen, picture, px_per_deg = np.array(plan["screen"]), plan["picture"], plan["px_per_deg"]
    scanpaths, random = iter(plan["scanpaths"]), np.random.default_rng(0)
    info = pylsl.StreamInfo("simulated eye", "Gaze", 3, RATE_HZ, pylsl.cf_float32, source_id="eye")
    info.set_channel_types(["Diameter", "ScreenX", "ScreenY"])
    info.set_channel_units(["mm", "normalized", "normalized"])
    outlet = pylsl.StreamOutlet(info)
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("type", "Markers", timeout=60)[0])
    inlet.open_stream(60)
    print("ready", flush=True)

    path, path_s = np.array([screen // 2], float), 0.0  # where the eye is at each millisecond from then on
    sent, markers, fixations, count, start_s = [], [], {}, 0, pylsl.local_clock()
    while not select.select([sys.stdin], [], [], 0)[0]:
        text, _ = inlet.pull_sample(1 / RATE_HZ)
        now_s = pylsl.local_clock()
        due_s = start_s + np.arange(count, int((now_s - start_s) * RATE_HZ) + 1) / RATE_HZ
        if len(due_s):
            at = np.clip(np.rint((due_s - path_s) * RATE_HZ).astype(int), 0, len(path) - 1)
            points = path[at] + random.normal(0, NOISE_DEG * px_per_deg, (len(at), 2))
            outlet.push_chunk(np.c_[np.full(len(at), 4), points / screen].tolist(), due_s.tolist())
            sent.append(np.c_[due_s, points])
            count += len(due_s)
        if not text:
            continue
        markers.append((now_s, text[0]))
        marker = json.loads(text[0])
        if marker["event"].startswith("target_"):
            target = places(9, picture)[int(marker["event"].removeprefix("target_")) - 1]
            path = np.array([screen // 2 + (target.x, target.y)], float)
        elif marker["event"] == "trial_start":
            x, y, duration_ms = np.array(next(scanpaths))
            samples, true = replay(x, y, duration_ms, px_per_deg=px_per_deg, rate_hz=RATE_HZ)
            corner, path_s = (screen - picture) // 2, now_s + REACTION_S
            path = np.c_[samples.x, samples.y] + corner
            fixations[marker["trial"]] = np.array([true.start_s + path_s, true.end_s + path_s, x, y])
    rows = np.vstack(sent)
    own_clock_s = min(pylsl.local_clock() - time.monotonic() for _ in range(20))
    np.savez(folder / "sent.npz", samples=rows, own_clock_s=own_clock_s, markers=np.array(markers), **fixations)
    lines = [(at_s, f"{1000 * at_s:.1f}\t{x:.2f}\t{y:.2f}\t900.0\t...") for at_s, x, y in rows.tolist()]
    lines += [(at_s, f"MSG\t{1000 * at_s:.1f} {text}") for at_s, text in markers]
    head = [
        "** CONVERTED FROM eye.edf",
        f"MSG\t{1000 * start_s:.0f} DISPLAY_COORDS 0 0 {screen[0] - 1} {screen[1] - 1}",
        f"START\t{1000 * start_s:.0f}\tLEFT\tSAMPLES\tEVENTS",
        f"SAMPLES\tGAZE\tLEFT\tRATE\t{RATE_HZ}.00\tTRACKING\tCR\tFILTER\t2",
    ]
    (folder / "eye.asc").write_text("\n".join([*head, *(line for _, line in sorted(lines))]) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
