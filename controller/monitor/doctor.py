"""Whether a station is fit for a study."""

import textwrap
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from ...calibration.photodiode import NOT_VERIFIED, Verdict
from ...calibration.profile import Profile
from ...calibration.settings import CalibrationSettings
from ...display.agent import station_files
from ...errors import UserError
from ...files import replacing
from ...protocol.instruments import DiskTried, Failed, Replies, Survey, Surveyed, TryDisk
from ...protocol.messages import StationInfo
from ..stations.station import Station
from ..storage.recorded import RecordedStation
from ..storage.records import new_id
from ..study import Study
from . import findings
from .colours import correction_for
from .findings import Finding
from .state import ask, read_monitor_state
from .traces import verify_timing

SURVEY_TIMEOUT_S = 60.0
LISTED_FAULTS = 10
_INDENT = 27


class Diagnosis(msgspec.Struct, frozen=True, kw_only=True):
    """`fit` says that no check failed."""

    at: str
    fit: bool
    findings: list[Finding]
    station: StationInfo | RecordedStation | None = None
    survey: Surveyed | None = None
    session: str | None = None
    photodiode: Verdict | None = None

    def text(self, width: int = 110) -> str:
        station = self.station
        subject = f"Station {station.name}" if station else "The session"
        lines = [f"{subject}{' (a virtual screen)' if station and station.simulated else ''}, {self.at}"]
        lines += [f"Session {self.session}"] if self.session else [station.software] if station else []
        lines.append("")
        for each in self.findings:
            label = f"{each.status.upper() if each.status in ('fail', 'warn') else each.status:<9}{each.check}"
            for start, text in ((label, each.found), ("", each.remedy and f"Remedy: {each.remedy}")):
                lines += textwrap.wrap(
                    text,
                    width,
                    initial_indent=start.ljust(_INDENT),
                    subsequent_indent=" " * _INDENT,
                    break_on_hyphens=False,
                )
        for fault in self.photodiode.faults[:LISTED_FAULTS] if self.photodiode else ():
            by = "" if fault.error_ms is None else f" by {fault.error_ms:+.1f} ms"
            what = f"trial {fault.position}, {fault.phase} at {fault.time_s:.3f} s: {fault.kind.replace('_', ' ')}{by}"
            lines.append(" " * _INDENT + what)
        return "\n".join([*lines, "", self._conclusion()])

    def save(self, path: Path) -> None:
        """As JSON if the name ends in .json, and else as text."""
        as_json = path.suffix.lower() == ".json"
        with replacing(path) as draft:
            draft.write_bytes(
                (msgspec.json.format(msgspec.json.encode(self)) if as_json else self.text().encode()) + b"\n"
            )

    def _conclusion(self) -> str:
        if self.photodiode:
            return "The verdict is stored with the session, for its reports."
        failed, doubtful = ([each.check for each in self.findings if each.status == of] for of in ("fail", "warn"))
        if failed:
            return f"Not fit for a study: {', '.join(failed)}."
        return "Fit for a study" + (f", with warnings: {', '.join(doubtful)}." if doubtful else ".")


def examine(station: Station, study: Study | None = None) -> Diagnosis:
    """Takes the station's screen for a few seconds. With a study, its demands and its disk are checked too."""
    survey = ask(station, Survey(id=new_id()), Surveyed, SURVEY_TIMEOUT_S)
    monitor, now = read_monitor_state(station), datetime.now(UTC)
    found = [
        *findings.judge_timing(survey),
        *findings.judge_flips(survey),
        *findings.judge_desktop(survey.desktop, station.info, survey.swaps),
        findings.judge_pixels(survey),
        findings.judge_lut(monitor),
        findings.judge_profile(monitor, study.settings.calibration if study else CalibrationSettings(), now),
        findings.judge_clicks(survey),
        findings.judge_geometry(station.info),
        _judge_disk("disk", station.ask(TryDisk(id=new_id()), SURVEY_TIMEOUT_S)),
    ]
    if study and study.settings.calibration.correct and monitor.profile:
        found.append(_judge_correction(monitor.profile, study.settings.calibration))
    if study:
        found.append(_judge_disk("study's disk", station_files.answer(TryDisk(id=new_id()), study.folder)))
    remedy = "Record the patch during a session, then run `flickerlab doctor STUDY --photodiode TRACE.csv`."
    found.append(Finding("photodiode", "unknown", f"The timing is {NOT_VERIFIED} in this report.", remedy))
    fit = all(each.status != "fail" for each in found)
    return Diagnosis(at=now.isoformat(timespec="seconds"), fit=fit, findings=found, station=station.info, survey=survey)


def examine_trace(
    study: Study,
    traces: list[Path],
    *,
    session: str | None = None,
    offset_s: float = 0.0,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Diagnosis:
    """Compare a photodiode's trace with a session's flips, and store the verdict with the session."""
    record, verdict = verify_timing(
        study, traces, session=session, offset_s=offset_s, columns=columns, encoding=encoding
    )
    found = list(findings.judge_trace(verdict))
    at = datetime.now(UTC).isoformat(timespec="seconds")
    return Diagnosis(
        at=at, fit=verdict.verified, findings=found, station=record.station, session=record.id, photodiode=verdict
    )


def _judge_correction(profile: Profile, settings: CalibrationSettings) -> Finding:
    try:
        correction_for(profile, settings)
    except UserError as error:
        return Finding("correction", "fail", "The monitor cannot be corrected to the study's target.", str(error))
    return Finding("correction", "ok", "The target's white is in reach. `flickerlab calibrate pairs` checks each pair.")


def _judge_disk(check: str, reply: Replies | None) -> Finding:
    if isinstance(reply, DiskTried):
        return findings.judge_disk(check, reply)
    found = reply.text if isinstance(reply, Failed) else "A few small writes did not finish."
    return Finding(check, "fail", found, "Free some space, or mend the folder's permissions.")
