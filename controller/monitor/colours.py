"""What a station's calibration means for a session."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec

from ...calibration.profile import LUMINANCE_TOLERANCE, Profile
from ...calibration.settings import CalibrationSettings
from ...errors import UserError
from ...progress import Progress, silent
from ...protocol.instruments import LINEAR, UNREADABLE, Probe, Probed
from ...stimuli.reading.pictures import Pixels
from ..session.building import TrialBuilder
from ..stations.station import Station
from ..storage.records import CataloguedPair, Mode, new_id
from ..study import Study
from .as_shown import Shown, Viewing
from .state import LUT_REMEDY, MonitorState, read_monitor_state

if TYPE_CHECKING:
    from ...calibration.correction import Correction

PROBE_TIMEOUT_S = 2.0


@dataclass(frozen=True)
class SessionColours:
    probed: Probed  # at the session's start
    catalogue: list[CataloguedPair]
    builder: TrialBuilder  # of trials in these colours
    warnings: list[str] = field(default_factory=list)
    record: dict[str, Any] | None = None  # None: no profile is in force
    show: Callable[[Pixels], Pixels] | None = None  # None: pixels pass untouched

    def disturbance(self, station: Station) -> str | None:
        """Why the next trial would not have the colours that the session began with, if it would not."""
        now = station.ask(Probe(id=new_id()), PROBE_TIMEOUT_S)
        if not isinstance(now, Probed):
            return "The display did not say whether its video LUT is unchanged."
        if now.monitor != self.probed.monitor:
            return f"The monitor has changed to {now.monitor_name}. Put back {self.probed.monitor_name}."
        if now.lut != self.probed.lut:
            return f"The video LUT has changed since the session began. {now.lut_detail} {LUT_REMEDY}"
        return None


def colours_for(study: Study, station: Station, mode: Mode, progress: Progress = silent) -> SessionColours:
    """Raises UserError if the station falls short of the study's demands. Of a pilot, that is only a warning."""
    settings, monitor = study.settings.calibration, read_monitor_state(station)
    profile = None if monitor.lut_problem else monitor.profile
    catalogue, warnings, faults = study.catalogue(), _warnings(monitor, settings), _faults(monitor, settings)
    correction = None
    if profile and settings.correct:
        try:
            correction = correction_for(profile, settings)
        except UserError as error:
            faults.append(str(error))
    if mode == "real" and faults:
        raise UserError("\n".join(faults))
    catch = study.settings.design.catch_share > 0 or any(pair.identical for pair in catalogue)
    builder = TrialBuilder(study.settings, study.folder, station.info, correction, catch=catch)
    if profile is None:
        return SessionColours(monitor.probed, catalogue, builder, faults + warnings)

    viewing = Viewing(profile.response, settings.target, correct=correction is not None)
    shown = viewing.measure(study.stimuli(), study.space, study.cache, progress)
    lost = [_describe_loss(pair.name, each) for pair, each in zip(catalogue, shown, strict=True) if each.lost]
    if mode == "real" and correction and lost:
        raise UserError("\n".join(lost))
    return SessionColours(
        monitor.probed,
        [msgspec.structs.replace(pair, features=each.features) for pair, each in zip(catalogue, shown, strict=True)],
        builder,
        faults + warnings + lost,
        _record(monitor, profile, settings, corrected=correction is not None),
        correction,
    )


def pairs_as_shown(study: Study, profile: Profile, progress: Progress = silent) -> dict[str, Shown]:
    """Each pair's change on this monitor, by name, corrected if the study asks for that."""
    settings, stimuli = study.settings.calibration, study.stimuli(progress)
    if settings.correct:
        correction_for(profile, settings)
    viewing = Viewing(profile.response, settings.target, correct=settings.correct)
    shown = viewing.measure(stimuli, study.space, study.cache, progress)
    return {stimulus.pair.name: each for stimulus, each in zip(stimuli, shown, strict=True)}


def correction_for(profile: Profile, settings: CalibrationSettings) -> "Correction":
    from ...calibration.correction import Correction

    if profile.summary.primaries_xy is None:
        raise UserError(
            "calibration.correct needs the monitor's colours, and its profile has no measured primaries. Measure with "
            "a colorimeter, or set the monitor to the target at its menu and switch correction off."
        )
    correction = Correction(profile.response, settings.target)
    if correction.reach < 1 - LUMINANCE_TOLERANCE:
        raise UserError(
            f"At {settings.cct_k:g} K this monitor reaches {correction.reach * settings.luminance_cd_m2:.0f} cd/m², "
            f"so correction to {settings.luminance_cd_m2:g} would clip its light colours. Turn its brightness up and "
            "measure again, or lower calibration.luminance_cd_m2."
        )
    return correction


def _faults(monitor: MonitorState, settings: CalibrationSettings) -> list[str]:
    if monitor.lut_problem:
        return [monitor.lut_problem]
    demands = [f"calibration.{name}" for name in ("correct", "verify_within_days") if getattr(settings, name)]
    if demands:
        try:
            monitor.require_profile()
        except UserError as error:
            return [f"The study sets {' and '.join(demands)}. {error}"]
    if not settings.verify_within_days:
        return []
    if (last := monitor.last_verification) is None:
        state = "has not been verified since it was measured"
    elif not last.passed:
        state = f"failed its last verification, on {last.at[:10]}"
    elif not last.is_within(settings.verify_within_days, datetime.now(UTC)):
        state = f"last passed on {last.at[:10]}"
    else:
        return []
    return [
        f"The study needs a pass within {settings.verify_within_days:g} days (calibration.verify_within_days), and "
        f"{monitor.probed.monitor_name} {state}. Run `flickerlab calibrate verify`."
    ]


def _warnings(monitor: MonitorState, settings: CalibrationSettings) -> list[str]:
    probed, last = monitor.probed, monitor.last_verification
    if monitor.profile is None:
        found = [] if probed.lut in (LINEAR, UNREADABLE) else [f"{probed.lut_detail} Is night light on?"]
        if monitor.other_profiles:
            found.append(f"The station has a profile, but not of {probed.monitor_name}, so none is in force.")
        return found
    found = [] if settings.correct else [f"Off target. {miss}" for miss in monitor.profile.summary.misses(settings)]
    if last and not last.passed and not settings.verify_within_days:
        found.append(f"The monitor failed its last verification, on {last.at[:10]}. {last.failures[0]}")
    return found


def _describe_loss(name: str, shown: Shown) -> str:
    return (
        f"Pair {name}: on this monitor its change is {shown.remark}, from {shown.meant_magnitude:.2f} to "
        f"{shown.features.change_magnitude:.2f}. Remove the pair, or give it a stronger change in less extreme colours."
    )


def _record(
    monitor: MonitorState, profile: Profile, settings: CalibrationSettings, *, corrected: bool
) -> dict[str, Any]:
    """The first fields are for reports. `profile` and `target` give every pixel and feature again."""
    summary, last = profile.summary, monitor.last_verification
    record = {
        "profile_id": profile.id,
        "monitor": monitor.probed.monitor_name,
        "gamma": summary.gamma,
        "luminance_cd_m2": summary.luminance_cd_m2,
        "cct_k": summary.cct_k,
        "within_tolerance": not summary.misses(settings),
        "corrected": corrected,
        "simulated": profile.origin.simulated,
        "verified_at": last and last.at,
        "verification_passed": last and last.passed,
        "target": settings.target,
        "verification": last,
        "profile": profile,
    }
    return msgspec.json.decode(msgspec.json.encode(record), type=dict[str, Any])
