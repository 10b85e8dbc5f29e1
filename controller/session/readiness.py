"""Whether a station can run a session, decided before anyone is seated."""

from collections.abc import Sequence

from ...errors import UserError
from ...protocol.messages import StationInfo
from ..storage.records import CataloguedPair, Mode


def require_ready(station: StationInfo, pairs: Sequence[CataloguedPair], mode: Mode) -> None:
    reasons = []
    if large := [pair for pair in pairs if pair.width > station.width_px or pair.height > station.height_px]:
        named = ", ".join(f"{pair.name} ({pair.width}×{pair.height})" for pair in large[:5])
        more = f" and {len(large) - 5} more" if len(large) > 5 else ""
        reasons.append(
            f"Too large for the {station.width_px}×{station.height_px} screen: {named}{more}. Pictures are never "
            f"scaled on show; choose a larger screen, or make the study with `init --fit "
            f"{station.width_px}x{station.height_px}`."
        )
    if mode == "real" and station.fullscreen and not station.vsync_locked:
        reasons.append(
            f"A real session needs page flips that are locked to the screen's refresh (vsync). {station.vsync_detail} "
            "To try the study here all the same, run a pilot (--pilot)."
        )
    if mode == "real" and not station.fullscreen:
        reasons.append("A real session needs the full screen; leave out --windowed, or run a pilot (--pilot).")
    if reasons:
        raise UserError("\n".join(reasons))
