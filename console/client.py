"""Driving a running `flickerlab serve` from Python, on its machine or another."""

import hashlib
import json
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode, urlsplit

import msgspec

from ..errors import UserError
from ..files import PRIVATE, replacing
from . import views
from .refusals import STATUSES, NotLoggedIn

T = TypeVar("T")

TIMEOUT_S = 30.0
JOB_TIMEOUT_S = 3600.0
WAIT_S = 1.0
ASK_EVERY_S = 0.1


class Unreachable(UserError):
    """No answer came. An order may or may not have been carried out; `station` tells."""


class Client:
    """Any thread may call it. A refusal is raised as a `UserError` in the console's words.

    `fingerprint` pins the console's certificate, as `serve` prints it. Without it the system's authorities must
    vouch for the certificate.
    """

    def __init__(self, url: str, token: str, *, fingerprint: str | None = None) -> None:
        address = urlsplit(url)
        self._url, self._token, self._cookie = url, token, ""
        self._host, self._port = address.hostname or "", address.port
        self._pin = None if fingerprint is None else fingerprint.strip().replace(":", "").lower()
        self._tls = None
        if address.scheme == "https":
            self._tls = ssl.create_default_context() if self._pin is None else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            if self._pin is not None:  # `_connect` compares the certificate itself
                self._tls.check_hostname, self._tls.verify_mode = False, ssl.CERT_NONE
        elif address.scheme != "http" or self._host not in views.LOOPBACK_NAMES or self._pin is not None:
            raise UserError(f"{url} would carry the token unprotected; use the https:// address that `serve` printed.")
        self._log_in()

    def state(self) -> views.State:
        return self._get("state", views.State)

    def station(self, name: str) -> views.StationView:
        return _station_in(self.state(), name)

    def wait_until_idle(self, station: str, *, timeout_s: float = 60) -> None:
        """A station is offline while its display starts, and only an idle one can begin a session."""
        give_up_s = time.monotonic() + timeout_s
        while (now := self.station(station)).state != "idle":
            if time.monotonic() > give_up_s:
                raise UserError(f"{station} is still {now.state} after {timeout_s:g} s. {now.problem}".strip())
            time.sleep(ASK_EVERY_S)

    def start(
        self,
        station: str,
        participant: str,
        *,
        age: float | None = None,
        answers: Mapping[str, str] | None = None,
        group: str | None = None,
        pilot: bool = False,
        confirmed: bool = False,
        confirm_age: bool = False,
    ) -> None:
        """Begin a session. A returning or similar id raises `NeedsConfirmation`, unless `confirmed`.

        So does an age that the id's earlier sessions rule out, unless `confirm_age`.
        """
        start = views.Start(
            station=station,
            participant=participant,
            age=age,
            answers=dict(answers or {}),
            group=group,
            pilot=pilot,
            confirmed=confirmed,
            confirm_age=confirm_age,
        )
        self._ask("start", start)

    def pause(self, station: str) -> None:
        """Hold before the next trial. A running trial goes on, since its look is spent."""
        self._ask("pause", views.AtStation(station=station))

    def resume(self, station: str) -> None:
        self._ask("resume", views.AtStation(station=station))

    def skip(self, station: str) -> None:
        """Abort the running trial and go on to the next."""
        self._ask("skip", views.AtStation(station=station))

    def stop(self, station: str) -> None:
        """Abort the running trial and end the session."""
        self._ask("stop", views.AtStation(station=station))

    def follow(self, station: str) -> Iterator[views.Event]:
        """The events of the station's latest session from its start, until the station is free for the next."""
        first = self.state()
        began_after = _station_in(first, station).began_after
        for state in self._states(first.life, began_after):
            now = _station_in(state, station)
            superseded = now.began_after != began_after
            last = now.began_after if superseded else state.latest
            yield from (event for event in state.events if event.station == station and event.number <= last)
            if superseded or now.state in ("idle", "offline"):
                return

    def events(self) -> Iterator[views.Event]:
        """Every station's events from now on, without end."""
        first = self.state()
        return (event for state in self._states(first.life, first.latest) for event in state.events)

    def participant(self, id_or_code: str) -> views.ParticipantView:
        """Their sessions and trials as the store has them."""
        return self._get("participant", views.ParticipantView, participant=id_or_code)

    def participants(self, search: str = "") -> views.Participants:
        """Those whose id or withdrawal code has `search` in it: an exact id, then the latest."""
        return self._get("participants", views.Participants, search=search)

    def exposure(self, *, mode: str | None = None, venue: str | None = None) -> list[views.Exposure]:
        return self._get("exposure", list[views.Exposure], mode=mode or "", venue=venue or "")

    def set_notes(self, session: str, notes: str) -> None:
        self._ask("notes", views.Notes(session=session, notes=notes))

    def export(
        self, out: Path | str, *, format: views.ExportFormat = "csv", mode: str | None = None, venue: str | None = None
    ) -> list[str]:
        """Save an export on this machine. Returns what its reader should know."""
        content, headers = self._ask("export", views.Export(format=format, mode=mode, venue=venue), JOB_TIMEOUT_S)
        with replacing(Path(out), mode=PRIVATE) as draft:
            draft.write_bytes(content)
        return msgspec.json.decode(headers["Flickerlab-Notes"], type=list[str])

    def report(self, out: Path | str, *, mode: str | None = None, venue: str | None = None) -> None:
        """Make the report anew, and save it on this machine."""
        _, headers = self._ask("report", views.Selection(mode=mode, venue=venue), JOB_TIMEOUT_S)
        with replacing(Path(out), mode=PRIVATE) as draft:
            draft.write_bytes(self._send(headers.get("Flickerlab-Report", "/report.html"))[0])

    def _states(self, life: str, after: int) -> Iterator[views.State]:
        wait_s = 0.0
        while True:
            state = self._get("state", views.State, after=after, wait_s=wait_s)
            if state.life != life or state.oldest > after + 1:
                raise UserError("Events were missed: the console has restarted, or no longer keeps ones so old.")
            yield state
            after, wait_s = state.latest, WAIT_S

    def _get(self, route: str, kind: type[T], **query: object) -> T:
        return msgspec.json.decode(self._ask(f"{route}?{urlencode(query)}")[0], type=kind)

    def _ask(
        self, route: str, body: views.Request | None = None, timeout_s: float = TIMEOUT_S
    ) -> tuple[bytes, HTTPMessage]:
        try:
            return self._send(f"/api/{route}", body, timeout_s)
        except NotLoggedIn:  # a restart ends every login, and such a request was not carried out
            self._log_in()
            return self._send(f"/api/{route}", body, timeout_s)

    def _log_in(self) -> None:
        content, headers = self._send("/api/login", views.Login(token=self._token))
        if (version := json.loads(content)["api"]) != views.API_VERSION:
            raise UserError(
                f"{self._url} has API {version} and this client {views.API_VERSION}; upgrade the older one."
            )
        self._cookie = headers["Set-Cookie"].partition(";")[0]

    def _send(
        self, path: str, body: views.Request | None = None, timeout_s: float = TIMEOUT_S
    ) -> tuple[bytes, HTTPMessage]:
        headers = {"Content-Type": "application/json", "Cookie": self._cookie}
        try:
            with closing(self._connect(timeout_s)) as connection:
                connection.request(
                    "POST" if body else "GET", path, msgspec.json.encode(body) if body else None, headers
                )
                response = connection.getresponse()
                content = response.read()
        except ssl.SSLCertVerificationError as error:
            raise UserError(
                f"No authority vouches for {self._url}; pass the fingerprint that `serve` printed."
            ) from error
        except (OSError, HTTPException) as error:
            raise Unreachable(f"{self._url} does not answer ({error}); is `flickerlab serve` running there?") from error
        if response.status != 200:
            explained = response.headers.get_content_type() == "application/json"
            refusal = next((kind for kind, status in STATUSES.items() if status == response.status), UserError)
            raise refusal(json.loads(content)["error"] if explained else f"{self._url} says: {response.reason}.")
        return content, response.headers

    def _connect(self, timeout_s: float) -> HTTPConnection:
        if not self._tls:
            return HTTPConnection(self._host, self._port, timeout=timeout_s)
        connection = HTTPSConnection(self._host, self._port, timeout=timeout_s, context=self._tls)
        connection.connect()
        if self._pin is not None and hashlib.sha256(connection.sock.getpeercert(True) or b"").hexdigest() != self._pin:
            connection.close()
            raise UserError(f"{self._url} has another certificate than the one pinned, so nothing was sent to it.")
        return connection


def _station_in(state: views.State, name: str) -> views.StationView:
    stations = {each.name: each for each in state.stations}
    if name not in stations:
        raise UserError(f"The console has no station {name!r}; it has {', '.join(stations) or 'none'}.")
    return stations[name]
