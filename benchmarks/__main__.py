"""Runs the benchmarks. Each is a module with a `TITLE` and a `run()` that returns its section, method included."""

import importlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
FIRST = [
    *("flicker", "paradigms", "scanout", "bare", "boot", "faults", "stations", "console", "visits", "calibration"),
    *("predictor", "predictor_speed", "schedule", "schedule_model", "schedule_speed", "designs"),
    *("analysis", "effects", "replication", "power", "import"),
    *("generate", "features", "regions", "colour", "photographs", "editor"),
    *("gaze", "gaze_children", "gaze_speed", "gaze_trackers", "tracking"),
]
NAMES = list(dict.fromkeys([*FIRST, *(path.stem.removeprefix("bench_") for path in sorted(HERE.glob("bench_*.py")))]))
ON_REQUEST = {"boot"}  # most of an hour


def heading() -> str:
    machine = f"{platform.machine()} {platform.system()} machine with {os.cpu_count()} cores"
    return f"""# Benchmarks

`./run bench` writes every figure on this page, each peer beside flickerlab in the same run. They come from one
{machine}, {psutil.virtual_memory().total / 2**30:.0f} GiB and Python {platform.python_version()}.
Each section says what was simulated; none has met a real monitor or a live participant.
"""


def publish(name: str, title: str, body: str) -> None:
    written = re.split(r"(?m)^(?=## )", PAGE.read_text(encoding="utf-8"))[1:]
    sections = {re.findall(r"`\./run bench (\w+)`", each)[0]: each.strip() for each in written}
    sections[name] = f"## {title}\n\n`./run bench {name}`\n\n{body.strip()}"
    parts = (f"{sections[each]}\n" for each in NAMES if each in sections)
    PAGE.write_text("\n".join([heading(), *parts]), encoding="utf-8")


def run_one(name: str) -> None:
    started_s = time.monotonic()
    module = importlib.import_module(f"benchmarks.bench_{name}")
    with tempfile.TemporaryDirectory() as home:  # this machine's own station and monitor play no part
        os.environ.update(XDG_CONFIG_HOME=f"{home}/config", XDG_STATE_HOME=f"{home}/state")
        body = module.run()
    print(f"## {module.TITLE} ({time.monotonic() - started_s:.0f} s)\n\n{body}\n", flush=True)
    publish(name, module.TITLE, body)


def main() -> None:
    names = sys.argv[1:] or [name for name in NAMES if name not in ON_REQUEST]
    if unknown := set(names) - set(NAMES):
        sys.exit(f"No benchmark is called {', '.join(sorted(unknown))}. Choose from: {', '.join(NAMES)}.")
    if len(names) == 1:
        run_one(names[0])
        return
    # A process each, so that none inherits another's imports, threads or memory.
    if failed := [name for name in names if subprocess.run([sys.executable, "-m", "benchmarks", name]).returncode]:
        sys.exit(f"These failed, and their sections are unchanged: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
