"""Small studies for tests."""

import subprocess
import sys

import numpy as np
from PIL import Image

from flickerlab.controller.controller import Controller
from flickerlab.controller.study import Study
from flickerlab.controller.study.creating import create_study
from tests.scripted import ScriptedStation

WIDTH, HEIGHT = 161, 121
COMMAND = [sys.executable, "-P", "-m", "flickerlab"]


def scene(seed, width=WIDTH, height=HEIGHT):
    blocks = np.random.default_rng(seed).integers(40, 200, (6, 8, 3), np.uint8)
    return np.array(Image.fromarray(blocks).resize((width, height), Image.Resampling.NEAREST))


def write_pair(folder, name, original, changed):
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(original).save(folder / f"{name}.png")
    Image.fromarray(changed).save(folder / f"{name}_changed.png")


def write_pairs(folder, count):
    for number in range(count):
        original = scene(number)
        changed = original.copy()
        changed[45 : 56 + number % 9, 65 : 76 + number % 13, number % 3] += 15 + 7 * number % 40
        write_pair(folder, f"s{number:02}", original, changed)
    return folder


def make_study(tmp_path, count=6, name="study", **settings):
    """Settings are named with two underscores for the dot. It starts from the prior, to save time."""
    source = write_pairs(tmp_path / f"{name}-source", count)
    return create_study(
        tmp_path / name, source=source, settings={"schedule.seed": 1, "model.predictor": "prior"} | dotted(settings)
    ).study


def reopen(study, **settings):
    return Study(study.folder, dotted(settings))


def dotted(settings):
    return {key.replace("__", "."): value for key, value in settings.items()}


def flickerlab(*arguments, expect=0, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=180, **options)
    assert done.returncode == expect and "Traceback" not in done.stderr, done.stderr
    return done


def sit(study, participant="P1", station=None, venue="lab", **options):
    """Run one session to its end, with no waiting for solutions."""
    with Controller(study, venue=venue) as controller:
        session = controller.session(station or ScriptedStation(), participant, **options)
        session.run()
        return session.trials()


def write_trial_table(path, study, participants, seed=0):
    """Every participant on every pair, with simulated log-normal times."""
    random = np.random.default_rng(seed)
    difficulty = {each.pair.name: random.normal(2.7, 0.8) for each in study.stimuli()}
    lines = ["participant,age,position,pair,outcome,response_time_s"]
    for number in range(participants):
        speed, age = random.normal(0, 0.45), random.integers(18, 66)
        for position, pair in enumerate(random.permutation(list(difficulty)), 1):
            time_s = 1 + np.exp(difficulty[pair] + speed + random.normal(0, 0.7))
            lines.append(f"T{number},{age},{position},{pair}," + (f"hit,{time_s:.3f}" if time_s < 60 else "timeout,"))
    path.write_text("\n".join(lines))
    return path
