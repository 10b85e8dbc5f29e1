"""How earlier visitors did on each pair, by age, kept at hand so that a comparison never reads the whole record."""

import threading
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Sequence

from ..procedures.closing import Time, judged, time_to_find
from ..storage.records import SessionRecord, TrialRecord
from ..storage.store import Store

LATEST = 200  # visitors of one age on one pair
AGE_BANDS = (4, 6, 8, 10, 13, 18, 30, 45, 60, 75)  # where each begins
_REAL_VISITS = """
    SELECT sessions.id FROM sessions JOIN participants ON uid = participant
    WHERE mode = 'real' AND venue = 'kiosk' AND excluded IS NULL AND age NOT NULL AND ending NOT NULL
"""


class Peers:
    """Real visits under this `procedure`, of people who are not excluded. Stations may share it."""

    def __init__(self, store: Store, procedure: str) -> None:
        self._store, self._procedure = store, procedure
        self._times: defaultdict[tuple[int, str, str], deque[Time]] = defaultdict(lambda: deque(maxlen=LATEST))
        self._outside_writes: int | None = None
        self._lock = threading.Lock()

    def refresh(self) -> None:
        """Read the record again if another connection has written to it: that may be an exclusion or a withdrawal."""
        with self._lock:
            self._refresh()

    def meet(self, session: SessionRecord, trials: Sequence[TrialRecord]) -> list[list[Time]]:
        """The others' times on each of a finished visit's trials. Later visitors then meet this one too."""
        with self._lock:
            self._refresh(without=session.id)
            others = [list(self._times[_cell(session, trial)]) for trial in trials]
            if self._store.query(f"{_REAL_VISITS} AND sessions.id = ?", session.id):
                self._add(session, trials)
            return others

    def _refresh(self, without: str = "") -> None:
        if (outside_writes := self._store.value("PRAGMA data_version")) == self._outside_writes:
            return
        self._times.clear()
        for (visit,) in self._store.query(f"{_REAL_VISITS} ORDER BY sessions.rowid"):
            for session in self._store.select(SessionRecord, id=visit) if visit != without else ():
                self._add(session, judged(self._store.select(TrialRecord, session=visit)))
        self._outside_writes = outside_writes

    def _add(self, session: SessionRecord, trials: Sequence[TrialRecord]) -> None:
        if session.procedure == self._procedure:
            for trial in trials:
                self._times[_cell(session, trial)].append(time_to_find(trial))


def _cell(session: SessionRecord, trial: TrialRecord) -> tuple[int, str, str]:
    return bisect_right(AGE_BANDS, session.age or 0), trial.stimulus, trial.condition
