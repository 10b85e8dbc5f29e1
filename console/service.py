"""All that the experimenter can ask of a running lab, with no word of HTTP."""

import threading
from functools import lru_cache, partial

import msgspec

from ..controller.lab import Lab, LabStation
from ..controller.session.returning import AgeConflict
from ..controller.stations import known_stations
from ..controller.storage.records import Mode, SessionRecord
from ..controller.study.cells import FilledCell, filled_cells
from ..controller.study.folder import PAIRS_FILE
from ..controller.study.withdrawal import Withdrawn, exclude, withdraw
from ..errors import UserError
from ..stimuli.reading.contact_sheet import PAGE_NAME
from . import browsing
from .editor import Editor
from .jobs import Jobs
from .refusals import AgeNeedsConfirmation, NeedsConfirmation, NotesChanged, PilotNeedsConfirmation
from .reports import Reports, modified_at
from .saved_state import SavedState
from .stills import Still, still
from .views import (
    AtStation,
    Exclude,
    Exposure,
    Notes,
    Order,
    Participants,
    ParticipantView,
    Person,
    QuestionView,
    ResultsView,
    SheetView,
    Start,
    StudyView,
)
from .watch import Watch

KEPT_STILLS = 64
READ_EVERY_S = 0.5


class ConsoleService:
    """Reads go through connections of their own, so that they never hold up a trial's commit."""

    def __init__(self, lab: Lab) -> None:
        self._saved = saved = SavedState(lab.study)
        self.watch = Watch(lab, saved)
        self.jobs = Jobs(lab.study)
        self.editor = Editor(lab)
        self.reports = Reports(lab.study, self.jobs, saved, self.watch.revised)
        self.folder = lab.study.folder
        self.still = lru_cache(KEPT_STILLS)(self._still)
        self._lab, self._study = lab, lab.study
        self._stimuli = {each.pair.name: each for each in lab.study.stimuli()}

    def study(self) -> StudyView:
        settings = self._lab.controller.settings
        return StudyView(
            name=self._study.folder.resolve().name,
            mode=self._lab.mode,
            kiosk=self._lab.kiosk,
            pairs=len(self._stimuli),
            procedure=settings.procedure,
            policy=settings.schedule.policy,
            consent=settings.intake.consent,
            consent_age=settings.intake.consent_age,
            questions=msgspec.convert(settings.intake.questions, list[QuestionView], from_attributes=True),
            paired_stations=[each.name for each in known_stations()],
            store=self._lab.controller.store.id,
            groups=settings.design.groups,
        )

    def connect(self, wanted: AtStation) -> None:
        """Take a paired station into the lab, or try again with one that has gone offline for good."""
        name = wanted.station
        if name in self._lab.stations:
            self._lab.stations[name].reconnect()
        elif name in (each.name for each in known_stations()):
            self._lab.add(name, partial(self._lab.controller.connect, name))
            with self._saved.changing() as saved:
                saved.added[name] = self._lab.controller.venue
        else:
            raise UserError(f"This machine is not paired with {name[:100]!r}; see `flickerlab station`.")

    def restore_stations(self) -> None:
        """Those added before a restart. A lab's booth does not become a kiosk unasked, nor a kiosk a booth."""
        for name in (each.name for each in known_stations()) if self._saved.now.added else ():
            if self._saved.now.added.get(name) == self._lab.controller.venue:
                self.connect(AtStation(station=name))

    def disconnect(self, wanted: AtStation) -> None:
        self._lab.remove(self._station(wanted.station).name)
        with self._saved.changing() as saved:
            saved.added.pop(wanted.station, None)

    def start(self, start: Start) -> None:
        station, after = self._station(start.station), self.watch.latest
        mode = "pilot" if start.pilot and self._lab.mode == "real" else self._lab.mode
        if station.state == "idle" and not (start.confirmed or self._lab.kiosk) and (doubt := self._doubt(start, mode)):
            # Nobody is asked about a session that would then be refused.
            admission = self._lab.controller.admission
            admission.vet(start.participant, start.age, start.answers, mode, confirm_age=True, group=start.group)
            raise doubt
        try:
            station.start(
                start.participant,
                age=start.age,
                mode=mode,
                answers=start.answers,
                confirm_age=start.confirm_age,
                group=start.group,
            )
        except AgeConflict as conflict:
            raise AgeNeedsConfirmation(f"{conflict} {conflict.question}") from None
        self.watch.started(station.name, start.participant, after=after)

    def _doubt(self, start: Start, mode: Mode) -> NeedsConfirmation | None:
        store, doubt = self._lab.controller.store, self._lab.controller.admission.doubt_about(start.participant)
        if mode == "real" and (person := store.participant(start.participant)):
            modes = {session.mode for session in store.select(SessionRecord, participant=person.uid)}
            if "pilot" in modes and "real" not in modes:
                return PilotNeedsConfirmation(
                    f"{person.id} has only been a pilot so far, but this session would count as real data, on scenes "
                    "that the id has not seen. Is it a pilot, or real?"
                )
        return NeedsConfirmation(" ".join(doubt)) if doubt else None

    def order(self, order: Order, at: AtStation) -> None:
        station = self._station(at.station)
        if order == "skip" and not ((picture := self.watch.station(station).picture) and not picture.solved):
            raise UserError(f"{station.name} is not in a trial, so there is nothing to skip.")
        getattr(station, order)()
        self.watch.note(station.name, order)

    def participants(self, search: str) -> Participants:
        with self._study.store() as store:
            return browsing.participants(store, search)

    def participant(self, person: Person) -> ParticipantView:
        with self._study.store() as store:
            return browsing.participant(store, person.participant)

    def exposure(self, mode: str | None, venue: str | None) -> list[Exposure]:
        with self._study.store() as store:
            mode, venue = mode or self._lab.mode, venue or self._lab.controller.venue
            return browsing.exposure(store, self._stimuli, mode=mode, venue=venue)

    def cells(self, mode: str | None, venue: str | None) -> list[FilledCell]:
        with self._study.store() as store:
            mode, venue = mode or self._lab.mode, venue or self._lab.controller.venue
            return filled_cells(store, self._study.settings, self._study.catalogue(), mode=mode, venue=venue)

    def results(self) -> ResultsView:
        with self._study.store() as store:
            holdings, reports = browsing.holdings(store), self.reports.views(store)
        return ResultsView(holdings=holdings, report_at=modified_at(self.reports.latest()), reports=reports)

    def contact_sheet(self) -> SheetView:
        made_at, edited_at = modified_at(self.folder / PAGE_NAME), modified_at(self.folder / PAIRS_FILE)
        return SheetView(page=made_at and PAGE_NAME, current=(made_at or "") >= (edited_at or ""))

    def make_contact_sheet(self) -> None:
        self.jobs.contact_sheet()
        self.watch.revised()

    def set_notes(self, notes: Notes) -> None:
        store = self._lab.controller.store
        with store.transaction():
            if not (sessions := store.select(SessionRecord, id=notes.session)):
                raise UserError("The study has no such session; its participant may have withdrawn.")
            if notes.was is not None and sessions[0].notes not in (notes.was, notes.notes):
                raise NotesChanged("These notes were changed elsewhere meanwhile.")
            store.set_notes(notes.session, notes.notes)

    def exclude(self, wanted: Exclude) -> None:
        exclude(self._study, wanted.participant, wanted.reason)

    def withdraw(self, wanted: Person) -> Withdrawn:
        return withdraw(self._study, wanted.participant)

    def follow_record(self, closing: threading.Event) -> None:
        """Until `closing`, so that whoever withdraws is forgotten though no page is open."""
        pages = self.reports.pages()
        while not closing.wait(READ_EVERY_S):
            self.watch.read_record()
            if pages != (pages := self.reports.pages()):  # a withdrawal deletes them after the record has changed
                self.watch.revised()

    def _station(self, name: str) -> LabStation:
        if name not in self._lab.stations:
            raise UserError(
                f"There is no station {name[:100]!r} here; there is {', '.join(self._lab.stations) or 'none'}."
            )
        return self._lab.stations[name]

    def _still(self, pair: str, kind: Still) -> bytes:
        if pair not in self._stimuli:
            raise UserError(f"The study has no pair {pair[:100]!r}.")
        return still(self._stimuli[pair], kind)
