"""How true a profile is, how surely drift and missed phases are caught, and what it all costs."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

from flickerlab.calibration.colorimetry import difference
from flickerlab.calibration.correction import Correction
from flickerlab.calibration.fitting import fit_profile
from flickerlab.calibration.patches import profile_patches, verification_patches
from flickerlab.calibration.photodiode import compare
from flickerlab.calibration.settings import Target
from flickerlab.calibration.trace import Trace
from flickerlab.calibration.verifying import verify
from tests.calibration.monitors import MONITORS, Monitor, power
from tests.calibration.traces import record, session
from tests.rig.isolation import can_isolate, isolated

from .tools import median_s, table, verdict

TITLE = "Calibration"

NOISE = 0.005
SEEDS = range(100, 105)


def unseen(seed):
    return np.random.default_rng(seed + 1000).integers(0, 256, (200, 3))


def errors_of(xyz, monitor, seed):
    return difference(xyz, monitor.xyz(unseen(seed)), monitor.xyz([255] * 3))


def argyll(folder, *command, given=""):
    command = isolated(["timeout", "-s", "KILL", "120", *command])
    return subprocess.run(command, cwd=folder, input=given, capture_output=True, text=True, check=True).stdout


def colprof(folder, readings, colours):
    """What ArgyllCMS's shaper and matrix profile of these readings makes of the colours, and the time it took."""
    white = readings.xyz[(readings.rgb == 255).all(axis=1)].mean(axis=0)[1]
    rows = [
        " ".join(map(str, [at, *row]))
        for at, row in enumerate(np.c_[readings.rgb / 2.55, readings.xyz / white * 100], 1)
    ]
    (folder / "monitor.ti3").write_text(
        'CTI3\nDEVICE_CLASS "DISPLAY"\nCOLOR_REP "RGB_XYZ"\nNUMBER_OF_FIELDS 7\nBEGIN_DATA_FORMAT\n'
        "SAMPLE_ID RGB_R RGB_G RGB_B XYZ_X XYZ_Y XYZ_Z\nEND_DATA_FORMAT\n"
        f"NUMBER_OF_SETS {len(rows)}\nBEGIN_DATA\n" + "\n".join(rows) + "\nEND_DATA\n"
    )
    started_s = time.perf_counter()
    argyll(folder, "colprof", "-qm", "-as", "monitor")
    took_s = time.perf_counter() - started_s
    given = "".join(" ".join(map(str, rgb / 255)) + "\n" for rgb in colours)
    xyz = np.loadtxt(argyll(folder, "xicclu", "-v0", "-ia", "-px", "monitor.icc", given=given).splitlines())
    return xyz * white, took_s


def accuracy(folder, with_peer):
    rows, ours_s, theirs_s = [], [], []
    for name, monitor in MONITORS.items():
        worst = {}
        for short in (False, True):
            found = []
            for seed in SEEDS:
                readings = monitor.read(profile_patches(colour=True, short=short), noise=NOISE, seed=seed)
                started_s = time.perf_counter()
                profile = fit_profile(readings).profile
                ours_s += [] if short else [time.perf_counter() - started_s]
                errors = errors_of(profile.response.xyz(unseen(seed)), monitor, seed)
                found.append((abs(profile.summary.gamma - monitor.gamma), errors.mean(), errors.max()))
            worst[short] = np.max(found, axis=0)
        peer = "not run"
        if with_peer:
            xyz, took_s = colprof(folder, monitor.read(noise=NOISE, seed=SEEDS[0]), unseen(SEEDS[0]))
            errors = errors_of(xyz, monitor, SEEDS[0])
            peer = f"{errors.mean():.2f}, {errors.max():.2f}"
            theirs_s.append(took_s)
        gamma, mean, largest = worst[False]
        met = verdict(gamma <= 0.02 and mean <= 0.3 and largest <= 1)
        rows.append(
            [name, f"{gamma:.3f}", f"{mean:.2f}", f"{largest:.2f}", met, "{1:.2f}, {2:.2f}".format(*worst[True]), peer]
        )
    header = [
        "monitor",
        "gamma error (≤ 0.02)",
        "mean (≤ 0.3)",
        "max (≤ 1)",
        "",
        "32 patches: mean, max",
        "colprof: mean, max",
    ]
    return table(header, rows), float(np.median(ours_s)), float(np.median(theirs_s)) if theirs_s else None


def drift():
    profile = fit_profile(Monitor().read(noise=NOISE)).profile
    patches = verification_patches(colour=True, short=False)
    states = {
        "none": Monitor(),
        "2% dimmer": Monitor(white_cd_m2=78.4),
        "7% dimmer": Monitor(white_cd_m2=74.4),
        "gamma 2.3": Monitor(power(2.3)),
        "10% less blue": Monitor(gains=(1, 1, 0.9)),
    }
    failed = {
        name: sum(not verify(profile, now.read(patches, noise=NOISE, seed=seed)).passed for seed in range(1, 201))
        for name, now in states.items()
    }
    return table(["real drift", "verifications failed, of 200"], failed.items())


def photodiode():
    logged, shown = session(trials=60, seed=5)
    blanks = [at for at, (_, phase) in enumerate(shown) if phase == "blank" and shown[at - 1][1] != "grey"]
    dropped = set(np.random.default_rng(0).choice(blanks[::3], 20, replace=False).tolist())
    trace = record([each for at, each in enumerate(shown) if at not in dropped], lag_s=0.023)
    rows = []
    for name, times_s in (("the station's", trace.times_s), ("its own, 0.1% fast", (trace.times_s - 4000) * 1.001)):
        started_s = time.perf_counter()
        found = compare(Trace(times_s, trace.levels), logged)
        others = found.mistimed + found.unlogged + found.wrong_picture
        rows.append([name, found.lag_ms or "unknown", found.missed, others, f"{time.perf_counter() - started_s:.2f} s"])
    header = ["trace's clock", "lag found (23 ms planted)", "missed blanks (20 planted)", "other faults (0)", "time"]
    return f"A simulated trace of 60 trials, {len(trace.times_s):,} samples at 1 kHz:\n\n{table(header, rows)}"


def speeds(folder, ours_s, theirs_s):
    picture = np.random.default_rng(0).integers(0, 256, (97, 172, 3), np.uint8)
    picture = np.asarray(Image.fromarray(picture).resize((1720, 970), Image.Resampling.BICUBIC))
    correction = Correction(fit_profile(MONITORS["wavy"].read()).profile.response, Target())
    jobs = [["Fitting 147 readings, with cross-validation; imports aside", ours_s, "colprof -qm -as", theirs_s]]
    if theirs_s:
        transform = ImageCms.buildTransform(ImageCms.createProfile("sRGB"), str(folder / "monitor.icc"), "RGB", "RGB")
        theirs_s = median_s(lambda: np.asarray(ImageCms.applyTransform(Image.fromarray(picture), transform)))
    jobs.append(["Correcting a 1720×970 picture", median_s(lambda: correction(picture)), "Little CMS", theirs_s])
    return table(
        ["job", "flickerlab", "peer", "peer's time", "twice as fast"],
        (
            [
                job,
                f"{ours * 1000:.0f} ms",
                peer,
                *((f"{theirs * 1000:.0f} ms", verdict(2 * ours <= theirs)) if theirs else ("not run", "")),
            ]
            for job, ours, peer, theirs in jobs
        ),
    )


def run() -> str:
    with tempfile.TemporaryDirectory() as name:
        fits, ours_s, theirs_s = accuracy(Path(name), bool(shutil.which("colprof")) and can_isolate())
        timings = speeds(Path(name), ours_s, theirs_s)
    method = (
        f"All monitors, meters and traces here are simulated. Readings have {NOISE:.1%} independent noise on each of "
        "X, Y and Z. Errors are CIEDE2000 from the noiseless truth on 200 unseen colours, and each is the worst of "
        f"{len(SEEDS)} fits to the 147 patches of `calibrate measure`. ArgyllCMS's `colprof -qm -as` had one of those "
        "sets."
    )
    return "\n\n".join([method, fits, drift(), photodiode(), timings])
