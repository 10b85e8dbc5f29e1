"""How true a profile is, how surely drift and missed phases are caught, and what it all costs."""

import shutil
import subprocess
import tempfile
import time
from functools import partial
from itertools import product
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

from .tools import median_s, table

TITLE = "Calibration"

NOISE = 0.005
SEEDS = range(100, 105)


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


def accuracy(folder):
    def ours(readings, colours):
        started_s = time.perf_counter()
        profile = fit_profile(readings).profile
        return profile.response.xyz(colours), time.perf_counter() - started_s

    rows = []
    for name, fit, short, seeds in (
        ("flickerlab", ours, False, SEEDS),
        ("flickerlab", ours, True, SEEDS),
        ("`colprof -qm -as`", partial(colprof, folder), False, SEEDS[:1]),
    ):
        patches, found = profile_patches(colour=True, short=short), []
        for monitor, seed in product(MONITORS.values(), seeds):
            colours = np.random.default_rng(seed + 1000).integers(0, 256, (200, 3))
            xyz, took_s = fit(monitor.read(patches, noise=NOISE, seed=seed), colours)
            errors = difference(xyz, monitor.xyz(colours), monitor.xyz([255] * 3))
            found.append((errors.mean(), errors.max(), took_s))
        mean, _, took_s = np.median(found, axis=0)
        rows.append((name, len(patches), f"{mean:.2f}", f"{np.max(found, axis=0)[1]:.2f}", f"{took_s:.2f}"))
    return table(("Fit", "Patches", "Usual error", "Worst error", "Seconds"), rows)


def drift():
    profile = fit_profile(Monitor().read(noise=NOISE)).profile
    patches = verification_patches(colour=True, short=False)
    states = {
        "without drift": Monitor(),
        "when 2% dimmer": Monitor(white_cd_m2=78.4),
        "when 7% dimmer": Monitor(white_cd_m2=74.4),
        "with gamma up by 0.1": Monitor(power(2.3)),
        "with 10% less blue": Monitor(gains=(1, 1, 0.9)),
    }
    failed = (
        f"{sum(not verify(profile, now.read(patches, noise=NOISE, seed=seed)).passed for seed in range(1, 201))} {name}"
        for name, now in states.items()
    )
    return f"Of 200 verifications each, those that failed were {', '.join(failed)}."


def photodiode():
    logged, shown = session(trials=60, seed=5)
    blanks = [at for at, (_, phase) in enumerate(shown) if phase == "blank" and shown[at - 1][1] != "grey"]
    dropped = set(np.random.default_rng(0).choice(blanks[::3], 20, replace=False).tolist())
    trace = record([each for at, each in enumerate(shown) if at not in dropped], lag_s=0.023)
    same, own = (compare(Trace(at_s, trace.levels), logged) for at_s in (trace.times_s, (trace.times_s - 4000) * 1.001))
    others = sum(each.mistimed + each.unlogged + each.wrong_picture for each in (same, own))
    return (
        f"A photodiode's trace of 60 trials had a lag of 23 ms and 20 missed blanks planted in it. `doctor` found "
        f"{same.lag_ms} ms and {same.missed},\nand {own.missed} on a clock that ran 0.1% fast, "
        f"with {others} false faults."
    )


def correcting(folder):
    picture = np.random.default_rng(0).integers(0, 256, (97, 172, 3), np.uint8)
    picture = np.asarray(Image.fromarray(picture).resize((1720, 970), Image.Resampling.BICUBIC))
    correction = Correction(fit_profile(MONITORS["wavy"].read()).profile.response, Target())
    transform = ImageCms.buildTransform(ImageCms.createProfile("sRGB"), str(folder / "monitor.icc"), "RGB", "RGB")
    ours_s = median_s(lambda: correction(picture))
    theirs_s = median_s(lambda: np.asarray(ImageCms.applyTransform(Image.fromarray(picture), transform)))
    return f"Correcting a 1720×970 picture takes {1000 * ours_s:.0f} ms, and {1000 * theirs_s:.0f} ms in Little CMS."


def run() -> str:
    if not (shutil.which("colprof") and can_isolate()):
        return "Not measured: this needs ArgyllCMS, and namespaces to run it in."
    with tempfile.TemporaryDirectory() as name:
        return f"""\
All monitors, meters and traces here are simulated. The {len(MONITORS)} monitors, several with awkward curves, are
read with {NOISE:.1%} noise: {len(SEEDS)} times each for flickerlab, and once for ArgyllCMS's `colprof`. Errors are
CIEDE2000 on 200 unseen colours: the median fit's mean, and the worst colour of any fit.

{accuracy(Path(name))}

{correcting(Path(name))}
{drift()}

{photodiode()}
"""
