"""What a station knows of the monitor that it has now."""

from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import msgspec

from ...calibration.profile import Origin, Profile, decode
from ...calibration.verifying import Verification
from ...errors import UserError
from ...protocol.instruments import UNREADABLE, Failed, Keep, Probe, Probed, Recall, Recalled, Replies, Requests
from ..stations.station import Station
from ..storage.records import new_id

TIMEOUT_S = 10.0
LUT_REMEDY = (
    "Switch off night light, redshift and the desktop's colour profile, or put back the LUT that was in force "
    "(`xrandr --output NAME --gamma 1:1:1` makes it linear)."
)

R = TypeVar("R", bound=Replies)


def ask(station: Station, request: Requests, kind: type[R], timeout_s: float = TIMEOUT_S) -> R:
    station.wait_ready()
    reply: Any = station.ask(request, timeout_s)
    if isinstance(reply, kind):
        return reply
    silence = f"The station {station.info.name} stopped answering. Check its display and the network, and try again."
    raise UserError(reply.text if isinstance(reply, Failed) else silence)


def probe(station: Station) -> Probed:
    return ask(station, Probe(id=new_id()), Probed)


def taken_at(probed: Probed, origin: Origin) -> Origin:
    return msgspec.structs.replace(origin, monitor=f"m-{probed.monitor[:16]}", lut=probed.lut)


@dataclass(frozen=True)
class MonitorState:
    probed: Probed
    profile: Profile | None
    history: list[Verification]  # oldest first, of this and earlier profiles
    other_profiles: int

    @property
    def last_verification(self) -> Verification | None:
        """Of the profile in force."""
        profile_id = self.profile and self.profile.id
        return next((each for each in reversed(self.history) if each.profile == profile_id), None)

    @property
    def lut_problem(self) -> str | None:
        if self.profile is None or self.profile.origin.lut == self.probed.lut:
            return None
        return (
            f"The video LUT is not the one that {self.probed.monitor_name} was measured with. "
            f"{self.probed.lut_detail} {LUT_REMEDY} Or measure again."
        )

    def require_profile(self) -> Profile:
        if self.lut_problem:
            raise UserError(self.lut_problem)
        if self.profile is None:
            others = " The station has one for another monitor, output or station name." if self.other_profiles else ""
            raise UserError(
                f"There is no profile of {self.probed.monitor_name}.{others} Run `flickerlab calibrate measure`."
            )
        return self.profile


def read_monitor_state(station: Station) -> MonitorState:
    probed = probe(station)
    kept = ask(station, Recall(id=new_id(), monitor=probed.monitor), Recalled)
    return MonitorState(
        probed,
        decode(kept.profile, Profile, probed.monitor_name) if kept.profile else None,
        [decode(each, Verification, probed.monitor_name) for each in kept.verifications],
        kept.other_profiles,
    )


def install(station: Station, profile: Profile) -> Profile:
    """Put a profile in force. Readings that do not say where they were taken count as this monitor's, as it is now."""
    probed, taken = probe(station), profile.origin
    here = taken_at(probed, taken)
    if taken.monitor not in ("", here.monitor):
        raise UserError(f"These readings are not of {probed.monitor_name} at {station.info.name}. Measure that one.")
    if taken.lut not in ("", here.lut) and UNREADABLE not in (taken.lut, here.lut):
        raise UserError(f"These readings were taken under another video LUT. {probed.lut_detail} {LUT_REMEDY}")
    refuse_simulated(station, taken.simulated)
    profile = msgspec.structs.replace(profile, origin=here)
    keep(station, probed, "profile", profile)
    return profile


def forget(station: Station) -> str:
    """Remove the monitor's profile, and name the monitor. Its history stays."""
    probed = probe(station)
    keep(station, probed, "profile", None)
    return probed.monitor_name


def refuse_simulated(station: Station, simulated: bool) -> None:
    if simulated and not station.info.simulated:
        raise UserError(f"Simulated readings cannot stand for the real monitor of {station.info.name}. Use a meter.")


def keep(
    station: Station, probed: Probed, kind: Literal["profile", "verification"], what: Profile | Verification | None
) -> None:
    document = msgspec.json.encode(what) if what else b""
    ask(station, Keep(id=new_id(), monitor=probed.monitor, kind=kind, document=document), Recalled)
