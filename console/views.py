"""What the console's HTTP API sends and takes. The server, the page and the client all speak these."""

from typing import Literal

from msgspec import Struct

from ..protocol.messages import Screen, StationInfo

API_VERSION = 1
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

Order = Literal["pause", "resume", "skip", "stop"]
EventKind = Literal["session_began", "page", "trial_began", "trial_ended", "session_ended", "alert"] | Order
ExportFormat = Literal["csv", "xlsx", "columns", "bids"]


class View(Struct, frozen=True, kw_only=True):
    pass


class TrialView(View, frozen=True, kw_only=True):
    """Fields of the trial's record. A trial stands as `interrupted` until its result is committed."""

    id: str
    position: int
    practice: bool
    pair: str
    outcome: str
    predicted_s: float | None
    response_time_s: float | None
    click_x: float | None
    click_y: float | None
    timing_ok: bool | None
    timing_notes: str
    condition: str = ""
    catch: bool = False
    locate_time_s: float | None = None
    confidence: int | None = None
    wrong_clicks: int = 0


class CalibrationView(View, frozen=True, kw_only=True):
    gamma: float
    luminance_cd_m2: float
    cct_k: float | None
    within_tolerance: bool
    corrected: bool
    simulated: bool
    verification_passed: bool | None


class SessionView(View, frozen=True, kw_only=True):
    id: str
    participant: str
    mode: str
    venue: str
    age: float | None
    planned_trials: int
    timeout_s: float
    intake: dict[str, str]
    calibration: CalibrationView | None
    notes: str
    started_at: str | None
    ending: str | None
    trials: list[TrialView]
    stored: bool = True  # false for a visitor who plays with nothing kept
    incidents: list[str] = []
    group: str = ""
    timeouts_s: dict[str, float] = {}  # by condition


class PictureView(View, frozen=True, kw_only=True):
    """The pair on the participant's screen. `elapsed_s` is by the controller's clock, for the eye alone."""

    trial: TrialView
    solved: bool  # the solution is up
    elapsed_s: float
    width: int
    height: int
    box: tuple[int, int, int, int]


class GazeView(View, frozen=True, kw_only=True):
    """The last second or so, in pixels from the screen's top left. It is empty while the eyes are lost."""

    trail: tuple[tuple[float, float], ...]
    accuracy_deg: float | None


class StationView(View, frozen=True, kw_only=True):
    name: str
    state: str
    linked: bool
    problem: str
    info: StationInfo | None
    participant: str  # of the latest start
    began_after: int  # the last event before that start
    session: SessionView | None  # the running one, or else the last
    page: Screen | None
    picture: PictureView | None
    gaze: GazeView | None = None  # while a session records it
    added: bool = False  # from the page, which can also remove it


class AlertView(View, frozen=True, kw_only=True):
    number: int
    at: str
    station: str
    text: str
    count: int
    participant: str = ""


class Event(View, frozen=True, kw_only=True):
    """`text` is a page's title, a session's ending or an alert."""

    number: int
    at: str
    station: str
    kind: EventKind
    participant: str = ""
    text: str = ""
    trial: TrialView | None = None


class State(View, frozen=True, kw_only=True):
    life: str  # differs after a restart, when events count from 1 again
    latest: int  # the last event's number
    oldest: int  # the first that is still kept
    revision: int  # grows when stored results or reports change
    stations: list[StationView]
    alerts: list[AlertView]
    events: list[Event]
    withdrawals: int = 0


class QuestionView(View, frozen=True, kw_only=True):
    id: str
    text: str
    answers: tuple[str, ...]


class StudyView(View, frozen=True, kw_only=True):
    name: str
    mode: str
    kiosk: bool
    pairs: int
    procedure: str
    policy: str
    consent: str
    consent_age: int
    questions: list[QuestionView]
    paired_stations: list[str]
    store: str = ""  # the record's random id
    groups: tuple[str, ...] = ()


class ParticipantRow(View, frozen=True, kw_only=True):
    id: str
    excluded: str | None
    modes: str
    sessions: int
    last_started_at: str | None
    trials: int
    hits: int
    mistimed: int


class Participants(View, frozen=True, kw_only=True):
    total: int
    rows: list[ParticipantRow]


class ParticipantView(View, frozen=True, kw_only=True):
    id: str
    excluded: str | None
    sessions: list[SessionView]


class Exposure(View, frozen=True, kw_only=True):
    pair: str
    shown: int = 0
    hits: int = 0
    misses: int = 0
    timeouts: int = 0
    mean_position: float | None = None
    catch_trials: int = 0  # among those shown; they count as nothing else
    found_share: float | None = None  # of the hits, misses and timeouts
    median_time_s: float | None = None  # of the hits


class Holding(View, frozen=True, kw_only=True):
    """How much the store has of one kind of data."""

    mode: str
    venue: str
    participants: int
    trials: int


class ReportView(View, frozen=True, kw_only=True):
    """Without a mode it was made elsewhere, and only the page itself says of what."""

    mode: str | None
    venue: str | None
    page: str | None
    made_at: str | None
    current: bool = False  # nothing that it was made from has changed
    making: bool = False
    notes: list[str] = []
    problem: str = ""  # of the last try


class SheetView(View, frozen=True, kw_only=True):
    page: str | None
    current: bool


class ResultsView(View, frozen=True, kw_only=True):
    holdings: list[Holding]
    report_at: str | None  # of the latest
    reports: list[ReportView] = []


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Login(Request, frozen=True, kw_only=True):
    token: str


class AtStation(Request, frozen=True, kw_only=True):
    station: str


class Start(AtStation, frozen=True, kw_only=True, omit_defaults=True):
    participant: str
    age: float | None = None
    answers: dict[str, str] = {}
    group: str | None = None  # by default the participant's own, or else the smallest
    pilot: bool = False
    confirmed: bool = False  # that a returning or similar id is meant
    confirm_age: bool = False  # that the age is right, though the id had another before


class Dismiss(Request, frozen=True, kw_only=True):
    number: int


class Notes(Request, frozen=True, kw_only=True):
    session: str
    notes: str
    was: str | None = None  # refuses to overwrite anything else


class Person(Request, frozen=True, kw_only=True):
    participant: str  # an id or a withdrawal code


class Exclude(Person, frozen=True, kw_only=True):
    reason: str | None


class Selection(Request, frozen=True, kw_only=True):
    mode: str | None = None
    venue: str | None = None


class Export(Selection, frozen=True, kw_only=True):
    format: ExportFormat = "csv"
