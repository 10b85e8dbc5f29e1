"""Finding real fixations in simulated samples, and reading an ASC file beside pymovements."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.gaze.measures import peer_python
from benchmarks.tools import OUTSIDE_DATA, table
from flickerlab.analysis.gaze import api as gaze
from flickerlab.analysis.gaze.shipping import HELD_OUT, PX_PER_DEG, read_osie
from flickerlab.model.gaze.recording import TimedFixations
from tests.model.gaze.simulated_tracker import recovered, replay

TITLE = "Finding fixations"

OSIE = OUTSIDE_DATA / "gaze" / "osie"
TRACKERS = ((1000, 0.3), (120, 0.15), (60, 0.2), (60, 0.5))


def timed(job):
    started = time.process_time()
    return job(), time.process_time() - started


def shares(true, found):
    return f"{recovered(true, found, PX_PER_DEG).mean():.1%}", f"{recovered(found, true, PX_PER_DEG).mean():.1%}"


def write_asc(path, samples):
    lines = (f"{1000 * t:.0f}\t{x:7.1f}\t{y:7.1f}\t 900.0\t...\n" for t, x, y in zip(*samples, strict=True))
    path.write_text(
        "MSG\t0 DISPLAY_COORDS 0 0 799 599\nMSG\t0 RECCFG CR 1000 2 1 R\nSTART\t0 \tRIGHT\tSAMPLES\tEVENTS\n"
        "SAMPLES\tGAZE\tRIGHT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2\n"
        + "".join(lines).replace("nan", "  .")
        + f"END\t{1000 * samples.time_s[-1]:.0f} \tSAMPLES\tEVENTS\tRES\t  24.00\t  24.00\n"
    )


def beside_pymovements(samples, true, path):
    write_asc(path, samples)
    (recording,), read_s = timed(lambda: gaze.read_recordings(path))
    found, detect_s = timed(lambda: gaze.detect_fixations(recording.samples, px_per_deg=PX_PER_DEG))
    script = Path(__file__).parent / "gaze" / "in_pymovements.py"
    command = [peer_python("pymovements", ["pymovements==0.28.0"]), "-P", script, path, str(PX_PER_DEG)]
    peer = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    start_s, end_s = np.array(peer["edges_ms"]) / 1000
    centres = [np.nanmean(samples.between(*edges)[1:], axis=1) for edges in zip(start_s, end_s, strict=True)]
    theirs = TimedFixations(start_s, end_s, *np.transpose(centres))
    their_recovered, their_real = shares(true, theirs)
    text = (
        f"Reading the first row's {len(samples.x):,} samples from an ASC file takes {read_s:.1f} s of CPU, and "
        f"detecting {detect_s:.2f} s.\npymovements {peer['version']} takes {peer['read_s']:.1f} s and "
        f"{peer['detect_s']:.2f} s. Its I-VT, untuned, recovers {their_recovered}, and {their_real} are real."
    )
    return found, text


def run():
    if not OSIE.is_dir():
        return "Not measured: this needs the OSIE data in `shared/data/gaze`."
    osie = read_osie(OSIE)
    people = osie.fixations[osie.showing(HELD_OUT[:15])]

    def tracked(rate_hz, noise_deg, **losses):
        columns = people.x, people.y, people.duration_ms
        return replay(*columns, px_per_deg=PX_PER_DEG, rate_hz=rate_hz, noise_deg=noise_deg, blinks=0.05, **losses)

    rows = []
    for rate_hz, noise_deg in TRACKERS:
        samples, true = tracked(rate_hz, noise_deg, dropped=0.02)
        rows.append((rate_hz, noise_deg, *shares(true, gaze.detect_fixations(samples, px_per_deg=PX_PER_DEG))))
    samples, true = tracked(1000, 0.02)
    with tempfile.TemporaryDirectory() as folder:  # timed last, so that imports do not count
        found, compared = beside_pymovements(samples, true, Path(folder, "samples.asc"))
    rows.insert(0, (1000, 0.02, *shares(true, found)))
    return f"""\
A simulated tracker replays {len(people):,} OSIE fixations that the detector was not tuned on, with white noise,
blinks and, after the first row, 2% of samples dropped. A fixation is recovered, and a found one is real, if the two
lie within 0.5° and share over half of each one's time.

{table(("Hz", "Noise (°)", "Recovered", "Real"), rows)}

{compared}
"""
