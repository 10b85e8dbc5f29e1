"""One station in walk-up mode."""

import secrets
import time
from contextlib import closing, nullcontext

from ..controller import Controller
from ..events import SessionEvent, TrialBegan
from ..procedures.kiosk import admission, result_page, visit_procedure
from ..storage.records import ParticipantRecord
from ..storage.store import Store
from .admission import Applicant
from .loop import StationLoop

CODE_LETTERS = "ACDEFHJKMNPRTWXY34679"  # none that is easily taken for another
PLAYED_BEFORE = "had played before, so may have seen a scene twice"


class Kiosk:
    def __init__(self, controller: Controller, loop: StationLoop) -> None:
        self._controller = controller
        self._loop = loop
        self._shown_s: dict[str, float] = {}  # when each scene was last on this screen
        loop.followers.append(self._note)

    def visit(self) -> None:
        """See one visitor through, from the age to the result."""
        controller, loop, settings = self._controller, self._loop, self._controller.settings
        if (visitor := loop.run(admission(settings))) is None:
            return
        with closing(Store(None)) if visitor.intake is None else nullcontext(controller.store) as store:
            code = f"{_letters(4)}-{_letters(4)}" if visitor.intake else None
            person = ParticipantRecord.new(
                f"visitor-{_letters(7)}",
                withdrawal_code=code,
                excluded=PLAYED_BEFORE if (visitor.intake or {}).get("seen_before") == "played" else None,
            )
            applicant = Applicant(person, visitor.age, visitor.intake or {})
            session = controller.open_session(loop, applicant, store, avoid=self._watched())
            session.run(
                visit_procedure(settings, session.plan, code),
                farewell=lambda: (
                    None if session.ending == "abandoned" else result_page(settings, session.trials(), code)
                ),
            )

    def _note(self, event: SessionEvent) -> None:
        if isinstance(event, TrialBegan):
            self._shown_s[event.trial.scene] = time.monotonic()

    def _watched(self) -> list[str]:
        """The scenes that the queue has just seen; in a small study, only as many as leave a whole visit free."""
        settings = self._controller.settings
        since_s = time.monotonic() - 60 * settings.kiosk.avoid_minutes
        latest_first = sorted(self._shown_s, key=self._shown_s.__getitem__, reverse=True)
        spare = len({each.scene for each in self._controller.study.stimuli()}) - settings.kiosk.trials
        return [scene for scene in latest_first if self._shown_s[scene] > since_s][: max(spare, 0)]


def _letters(count: int) -> str:
    return "".join(secrets.choice(CODE_LETTERS) for _ in range(count))
