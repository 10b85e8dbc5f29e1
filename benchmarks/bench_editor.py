"""How soon the console's editor answers."""

import base64
import json
import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest.mock import patch

from flickerlab.console.editor import Editor
from flickerlab.controller.lab import Lab
from flickerlab.controller.study.creating import create_study
from flickerlab.model.vision import find_weights
from flickerlab.stimuli.making.sam_files import SAM

from .bench_photographs import FOLDER, held_out
from .tools import table

TITLE = "The editor"

PHOTOGRAPHS = 3
CLICKS = 10


def run(photographs: int = PHOTOGRAPHS) -> str:
    times_s: dict[str, list[float]] = {}

    def timed(label: str, action: str, **request: object) -> Any:
        started_s = time.perf_counter()
        answer = json.loads(editor.ask(action, json.dumps(request).encode()))
        times_s.setdefault(label, []).append(time.perf_counter() - started_s)
        return answer

    model = find_weights(of=SAM).parent
    with tempfile.TemporaryDirectory() as scratch:
        study = create_study(Path(scratch, "study"), generate=2).study
        study.predict()
        fresh = {"XDG_CACHE_HOME": scratch, "HF_HUB_CACHE": str(model.parents[2])}  # the weights, but no embeddings
        with patch.dict(os.environ, fresh), closing(editor := Editor(Lab(study, []))):
            for row in held_out()[:photographs]:
                content = base64.b64encode((FOLDER / row["original"]).read_bytes()).decode()
                draft = timed("Open a photograph", "open", name=row["original"], content=content)["draft"]
                timed("Encode it, once", "prepare", draft=draft)
                points = [(int(row["x"]) + step, int(row["y"])) for step in range(CLICKS)]
                for count in range(1, CLICKS + 1):
                    timed("Each click", "select", draft=draft, points=points[:count])
                timed("Recolour and predict", "make", draft=draft, points=points)
                timed("Remove and predict", "make", draft=draft, points=points, remove=True)
    rows = [[label, f"{statistics.median(each):.2f}", f"{max(each):.2f}"] for label, each in times_s.items()]
    return f"""{table(["Step", "Median, s", "Longest, s"], rows)}

Each time runs from the controller's request to the answer of the editor's process, which has one thread. There were
{photographs} photographs of 1024×768, with {CLICKS} clicks each.
"""
