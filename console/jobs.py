"""Reports, exports and the contact sheet, each made by a process of its own, so that no session waits for them."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import msgspec
from msgspec import Struct

from ..controller.study import Study
from ..controller.study.settings import Settings
from ..errors import UserError
from .views import Export, ExportFormat, Selection

Product = Literal["report", "contact sheet"] | ExportFormat


class Job(Struct, frozen=True, kw_only=True):
    study: str
    settings: Settings
    rescoring_deg: float | None
    mode: str | None
    venue: str | None
    product: Product
    out: str


class Done(Struct, frozen=True, kw_only=True):
    path: str = ""
    notes: list[str] = []
    refusal: str = ""


def start_worker(module: str, *, stderr: int | None) -> subprocess.Popen[bytes]:
    """A module of the console, on one thread, with pipes to and from it."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"flickerlab.console.{module}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )


def yield_to_displays() -> None:
    """For a worker: a display on this machine comes first."""
    if sys.platform != "win32":
        os.nice(10)


class Jobs:
    """One export and one contact sheet at a time."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._drawing, self._exporting, self._starting = threading.Lock(), threading.Lock(), threading.Lock()
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    def report(self, selection: Selection, page: Path) -> list[str]:
        """Returns what its reader should know."""
        return self._run(selection, "report", str(page)).notes

    def contact_sheet(self) -> None:
        with self._drawing:
            self._run(Selection(), "contact sheet", "")

    def export(self, wanted: Export) -> tuple[str, bytes, list[str]]:
        """A file's name and content, and notes on it. No copy stays behind for a withdrawal to miss."""
        with self._exporting, TemporaryDirectory() as scratch:
            done = self._run(wanted, wanted.format, scratch)
            return Path(done.path).name, Path(done.path).read_bytes(), done.notes

    def close(self) -> None:
        with self._starting:
            self._closed = True
            for process in tuple(self._processes):
                process.kill()

    def _run(self, selection: Selection, product: Product, out: str) -> Done:
        job = Job(
            study=str(self._study.folder),
            settings=self._study.settings,
            rescoring_deg=self._study.rescoring_deg,
            mode=selection.mode,
            venue=selection.venue,
            product=product,
            out=out,
        )
        with self._starting:
            if self._closed:
                raise UserError("The console is stopping.")
            process = start_worker("worker", stderr=subprocess.PIPE)
            self._processes.add(process)
        answer, errors = process.communicate(msgspec.json.encode(job))
        self._processes.discard(process)
        if process.returncode:
            last_words = errors.decode(errors="replace").strip().rpartition("\n")[2] or "it was stopped"
            command = {"report": "analyse", "contact sheet": "check"}.get(product, "export")
            raise UserError(
                f"That failed ({last_words}); `flickerlab {command}` on the controller's machine says more."
            )
        done = msgspec.json.decode(answer, type=Done)
        if done.refusal:
            raise UserError(done.refusal)
        return done
