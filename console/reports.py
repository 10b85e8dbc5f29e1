"""One report for each kind of data, and whether it still shows what the record holds."""

import hashlib
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import msgspec

from ..controller.storage.results import MODES, VENUES, Results
from ..controller.storage.store import Store
from ..controller.study import Study
from ..controller.study.folder import OTHER_REPORTS, REPORT_FILE
from ..errors import UserError
from .browsing import holdings
from .jobs import Jobs
from .saved_state import ReportStamp, SavedState
from .views import ReportView, Selection

Kind = tuple[str, str]  # a mode and a venue

KINDS: list[Kind] = list(product(MODES, (*VENUES, "all")))

_INPUTS = """
SELECT sessions.id, excluded, ending, photodiode, count(trials.id), total(outcome = 'interrupted'), total(abandoned)
FROM sessions JOIN participants ON sessions.participant = uid LEFT JOIN trials ON session = sessions.id
WHERE mode = ? AND ? IN (venue, 'all') GROUP BY sessions.id
"""


def page_of(kind: Kind) -> str:
    """Its path in the study, which is also its address."""
    return REPORT_FILE if kind == ("real", "lab") else f"{OTHER_REPORTS}/{'-'.join(kind)}/{REPORT_FILE}"


class Reports:
    """`revised` is called whenever `views` would say something new."""

    def __init__(self, study: Study, jobs: Jobs, saved: SavedState, revised: Callable[[], None]) -> None:
        self._study, self._jobs, self._saved, self._revised = study, jobs, saved, revised
        self._making: list[Kind] = []
        self._turn = threading.Lock()
        # What the last try said, with the withdrawals until then: it may name someone who withdraws later.
        self._said: dict[Kind, tuple[int, list[str], str]] = {}
        pairs = [(each.pair.name, each.fingerprint, each.pair.extra) for each in study.stimuli()]
        self._setup = msgspec.json.encode([study.settings, study.rescoring_deg, pairs])

    def make(self, selection: Selection) -> tuple[str, list[str]]:
        """Returns the page's path in the study, and what its reader should know."""
        kind = self._kind(selection)
        self._making.append(kind)
        self._revised()
        try:
            with self._turn:
                return page_of(kind), self._make(kind)
        finally:
            self._making.remove(kind)
            self._revised()

    def views(self, store: Store) -> list[ReportView]:
        """Of each kind that has trials, and of a report.html that was made elsewhere."""
        held = {(each.mode, each.venue) for each in holdings(store)}
        views = [self._view(store, kind) for kind in KINDS if kind in held or self._stamp(kind)]
        if (page := self._study.folder / REPORT_FILE).is_file() and not self._stamp(("real", "lab")):
            views.append(ReportView(mode=None, venue=None, page=REPORT_FILE, made_at=modified_at(page)))
        return views

    def pages(self) -> dict[Path, str]:
        """Those that exist, and when each was made."""
        return {page: at for kind in KINDS if (at := modified_at(page := self._study.folder / page_of(kind)))}

    def latest(self) -> Path:
        """The page that was made last."""
        pages = self.pages()
        return max(pages, key=pages.__getitem__, default=self._study.folder / REPORT_FILE)

    def _kind(self, selection: Selection) -> Kind:
        """By default the first that has trials, as `Results.select` has it."""
        Results({}, {}, [], {}).select(mode=selection.mode, venue=selection.venue)  # refuses other names
        with self._study.store() as store:
            held = holdings(store)
        mode = (selection.mode or next((each.mode for each in held), "real")).lower()
        return mode, (selection.venue or next((each.venue for each in held if each.mode == mode), "lab")).lower()

    def _make(self, kind: Kind) -> list[str]:
        with self._study.store() as store:
            withdrawals, inputs = store.withdrawals(), self._inputs(store, kind)
        page = self._study.folder / page_of(kind)
        try:
            notes = self._jobs.report(Selection(mode=kind[0], venue=kind[1]), page)
        except UserError as error:
            self._said[kind] = withdrawals, [], str(error)
            raise
        self._said[kind] = withdrawals, notes, ""
        if made_at := modified_at(page):  # unless a withdrawal has deleted it already
            with self._saved.changing() as saved:
                saved.reports[page_of(kind)] = ReportStamp(made_at=made_at, inputs=inputs)
        return notes

    def _view(self, store: Store, kind: Kind) -> ReportView:
        withdrawals, notes, problem = self._said.get(kind, (0, [], ""))
        if withdrawals != store.withdrawals():
            notes, problem = [], ""
        page, stamp = self._study.folder / page_of(kind), self._stamp(kind)
        exists = bool(stamp) or (page_of(kind) != REPORT_FILE and page.is_file())
        return ReportView(
            mode=kind[0],
            venue=kind[1],
            page=page_of(kind) if exists else None,
            made_at=modified_at(page) if exists else None,
            current=bool(stamp and stamp.inputs == self._inputs(store, kind)),
            making=kind in self._making,
            notes=notes,
            problem=problem,
        )

    def _stamp(self, kind: Kind) -> ReportStamp | None:
        page, stamp = self._study.folder / page_of(kind), self._saved.now.reports.get(page_of(kind))
        return stamp if stamp and modified_at(page) == stamp.made_at else None

    def _inputs(self, store: Store, kind: Kind) -> str:
        return hashlib.sha256(self._setup + msgspec.json.encode(store.query(_INPUTS, *kind))).hexdigest()


def modified_at(path: Path) -> str | None:
    """None for a file that is not there. A withdrawal may delete one at any moment."""
    try:
        return datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
    except OSError:
        return None
