"""What each fact about a station means for a study, and what to do about it. Pure."""

from collections.abc import Iterator
from datetime import datetime
from statistics import median, quantiles
from typing import Literal

from msgspec import Struct

from ...calibration.photodiode import Verdict
from ...calibration.settings import CalibrationSettings
from ...protocol.instruments import LINEAR, UNREADABLE, Desktop, DiskTried, Surveyed
from ...protocol.messages import StationInfo, SwapKind
from ..paradigms.scoring import px_per_deg
from .state import LUT_REMEDY, MonitorState

Status = Literal["ok", "warn", "fail", "unknown"]

SLOWEST_HZ = 59
JITTER_MS = 1.0
MISSED_SHARE = 0.05
CLICK_ERROR_MS = 2.0
PX_PER_DEG = (15, 150)
FREE_MB = (100, 1000)  # below these: fail, warn
SYNC_MS = 100
STALE_DAYS = 30
X_COARSE_CLOCK_S = 0.001  # Xorg takes the kernel's coarse clock if its tick is this or less
TELEVISION_MODES = {(720, 480), (720, 576), (1280, 720), (1920, 1080), (3840, 2160), (4096, 2160)}
BUILT_IN_OUTPUTS = ("eDP", "LVDS", "DSI")

QUIET_REMEDY = "Close other programs, and let the display raise its priority (LimitNICE=-10, or limits.conf)."


class Finding(Struct, frozen=True):
    check: str
    status: Status
    found: str
    remedy: str = ""


def _judged(check: str, found: str, *, good: bool, remedy: str, otherwise: Status = "fail") -> Finding:
    return Finding(check, "ok", found) if good else Finding(check, otherwise, found, remedy)


def judge_timing(survey: Surveyed) -> Iterator[Finding]:
    locked, varying = survey.lock == "locked", survey.lock == "not_fixed"
    if survey.swaps == "copy" and not locked:  # the check of page flips names the cause
        for check in ("refresh", "jitter", "vsync lock", "variable refresh"):
            yield Finding(check, "unknown", "It cannot be told without page flips.")
        return
    if not locked:
        yield Finding("refresh", "unknown", "There is no steady refresh to measure.")
        yield Finding("jitter", "unknown", "There is no steady refresh to compare with.")
    else:
        yield _judged(
            "refresh",
            f"{survey.refresh_hz:.2f} Hz, measured.",
            good=survey.refresh_hz >= SLOWEST_HZ,
            remedy="Choose a video mode of 60 Hz or more (`xrandr --rate`); it may need a better cable.",
            otherwise="warn",
        )
        period_s, intervals_s = 1 / survey.refresh_hz, survey.swap_intervals_s
        missed = sum(interval_s > 1.5 * period_s for interval_s in intervals_s)
        off_ms = [1000 * abs(each_s - round(each_s / period_s) * period_s) for each_s in intervals_s]
        jitter_ms = quantiles(off_ms, n=10)[-1]
        yield _judged(
            "jitter",
            f"9 in 10 swaps are within {jitter_ms:.2f} ms of a refresh; {missed} of {len(intervals_s)} missed one.",
            good=jitter_ms <= JITTER_MS and missed <= MISSED_SHARE * len(intervals_s),
            remedy=QUIET_REMEDY,
            otherwise="warn",
        )
    found = "Swaps wait for the refresh." if locked else survey.lock_finding
    yield _judged("vsync lock", found, good=locked, remedy=survey.lock_remedy)
    capable = survey.desktop is not None and survey.desktop.vrr_capable
    if varying:
        remedy = "Switch off FreeSync, G-SYNC or Adaptive-Sync in the monitor's menu and in the driver."
        yield Finding("variable refresh", "fail", "The refresh follows the swaps, or a frame limiter does.", remedy)
    elif survey.lock == "not_blocking":
        yield Finding("variable refresh", "unknown", "It cannot be told while swaps do not wait.")
    else:
        yield Finding(
            "variable refresh",
            "ok",
            "Swaps keep to a fixed grid" + (", though the monitor could vary it." if capable else "."),
        )


def judge_flips(survey: Surveyed) -> Iterator[Finding]:
    source = "the driver" if survey.flip_clock == "driver" else "the swap's return, since the driver gives no times"
    if survey.swaps == "copy":
        yield Finding("page flips", "fail", survey.copy_finding, survey.copy_remedy)
    elif survey.swaps == "flip":
        yield Finding("page flips", "ok", f"Every swap was a page flip. Onsets come from {source}.")
    else:
        found = f"The driver does not say how it swaps, and nothing here forces a copy. Onsets come from {source}."
        yield Finding("page flips", "unknown", found, "Check the timing with a photodiode.")
    yield _judge_self_refresh(survey)


def _judge_self_refresh(survey: Surveyed) -> Finding:
    check = "self refresh"
    if not survey.late_after_still_s:
        return Finding(check, "unknown", "It cannot be told without locked page flips.")
    late_ms = 1000 * median(map(abs, survey.late_after_still_s))
    return _judged(
        check,
        f"After a long still picture, flips are {late_ms:.1f} ms from their refresh (median).",
        good=late_ms <= (JITTER_MS if survey.flip_clock == "driver" else 500 / survey.refresh_hz),
        remedy="A laptop's panel may be refreshing itself. Use an external monitor, or boot with i915.enable_psr=0 "
        "(Intel) or amdgpu.dcdebugmask=0x10 (AMD).",
        otherwise="warn",
    )


def judge_desktop(desktop: Desktop | None, info: StationInfo, swaps: SwapKind) -> Iterator[Finding]:
    if desktop is None:
        for check in ("compositor", "scaling", "signal range", "input clock", "screensaver"):
            yield Finding(check, "unknown", "Only X11 can be asked.", "Check this in the system's settings.")
        return
    if desktop.xwayland:
        remedy = "Put `bare` before the command: Wayland hides the timing, the LUT and any scaling."
        yield Finding("compositor", "fail", "The window runs through Xwayland.", remedy)
    elif desktop.compositor and swaps == "flip":
        remedy = "Switch off notifications, or put `bare` before the command."
        yield Finding("compositor", "warn", "One is running. It stands aside until something pops up.", remedy)
    elif desktop.compositor:
        remedy = "Put `bare` before the command, or switch compositing off."
        yield Finding("compositor", "fail", "One is running, and nothing shows that it stands aside.", remedy)
    else:
        yield Finding("compositor", "ok", "None is running.")
    yield _judge_scaling(desktop, info)
    yield _judge_range(desktop)
    yield _judge_input_clock(desktop)
    timers = [
        f"{name} after {idle_s} s"
        for name, idle_s in (("blanks", desktop.screensaver_s), ("sleeps", desktop.dpms_s))
        if idle_s
    ]
    if desktop.locker:
        remedy = "Stop it (`xscreensaver-command -exit`): it keeps its own timer, which the display cannot hold off."
        yield Finding("screensaver", "warn", "XScreenSaver has been started.", remedy)
    elif timers:
        found = f"The screen {' and '.join(timers)}. The display holds that off, but the monitor cools between runs."
        yield Finding("screensaver", "warn", found, "Run `xset s off -dpms`, and switch off the desktop's screen lock.")
    else:
        yield Finding("screensaver", "ok", "The X server's screensaver and DPMS are off.")


def _judge_range(desktop: Desktop) -> Finding:
    check, choice = "signal range", desktop.broadcast_rgb
    if not choice:
        return Finding(check, "unknown", "The driver does not say whether it sends all 256 levels.")
    television = desktop.mode_px in TELEVISION_MODES and not desktop.output.startswith(BUILT_IN_OUTPUTS)
    remedy = (
        f"Run `xrandr --output {desktop.output} --set 'Broadcast RGB' Full`, set the monitor to full range, and "
        "calibrate again."
    )
    if choice.startswith("Limited"):
        return Finding(check, "fail", "Levels are squeezed into 16 to 235, so some of them merge.", remedy)
    if choice == "Automatic" and television:
        return Finding(check, "warn", "For a television's mode such as this, the driver may send 16 to 235.", remedy)
    return Finding(check, "ok", "All levels from 0 to 255 are sent.")


def _judge_input_clock(desktop: Desktop) -> Finding:
    coarse = desktop.coarse_clock_s <= X_COARSE_CLOCK_S
    return _judged(
        "input clock",
        "X stamps input with the kernel's coarse clock, up to 1 ms early." if coarse else "X uses the fine clock.",
        good=not coarse,
        remedy="Searches of seconds need none. For the last millisecond, boot a kernel built with HZ=250, as Debian's.",
        otherwise="warn",
    )


def _judge_scaling(desktop: Desktop, info: StationInfo) -> Finding:
    window = f"{info.width_px}×{info.height_px}"
    if desktop.mode_px is None:
        return Finding("scaling", "unknown", f"The window is {window}; the X server has no RandR to name its mode.")
    mode = "{}×{}".format(*desktop.mode_px)
    if desktop.transformed:
        remedy = "Switch off fractional scaling (`xrandr --output NAME --scale 1x1`)."
        return Finding("scaling", "fail", f"The desktop is resampled to {mode}.", remedy)
    if desktop.native_px not in (None, desktop.mode_px):
        found = "The monitor stretches {} to its own {}×{}.".format(mode, *desktop.native_px or ())
        return Finding("scaling", "fail", found, "Choose its native mode (`xrandr --output NAME --auto`).")
    whole = info.fullscreen and sorted(desktop.mode_px) == sorted((info.width_px, info.height_px))
    return _judged(
        "scaling",
        f"{window}, unscaled." if whole else f"The window is {window} on a {mode} screen.",
        good=whole,
        remedy="Start the display without --windowed, and let no panel take room from it.",
    )


def judge_pixels(survey: Surveyed) -> Finding:
    source = "the X server" if survey.read_from == "server" else "OpenGL's buffer"
    if not survey.pixels_wrong:
        return Finding(
            "pixel read-back", "ok", f"All {survey.pixels_read:,} test pixels came back exact from {source}."
        )
    return Finding(
        "pixel read-back",
        "fail",
        f"{survey.pixels_wrong:,} of {survey.pixels_read:,} test pixels came back from {source} changed, by up to "
        f"{survey.largest_pixel_error} levels.",
        "Close any window that lies on top, switch off the desktop's effects and filters, and use 24-bit colour.",
    )


def judge_clicks(survey: Surveyed) -> Finding:
    check = "click timestamps"
    if not survey.click_errors_s:
        return Finding(
            check, "unknown", "No test click could be made. That needs X11 with XTEST, and the window in view."
        )
    error_ms = 1000 * median(map(abs, survey.click_errors_s))
    if survey.click_clock == "dispatch":
        found = "The X server's times are not on the station's clock, so clicks are stamped when they are read."
        return Finding(check, "fail", found, "Run the display on the machine that has the screen, not through ssh.")
    found = f"{len(survey.click_errors_s)} test clicks were stamped {error_ms:.2f} ms from the truth (median)."
    return _judged(check, found, good=error_ms <= CLICK_ERROR_MS, remedy=QUIET_REMEDY, otherwise="warn")


def judge_geometry(info: StationInfo) -> Finding:
    density, guessed = px_per_deg(info), "size unknown" in info.monitor
    found = (
        f"{density:.1f}, for a screen {info.width_px / info.px_per_cm:.1f} cm wide at {info.viewing_distance_cm:g} cm."
    )
    return _judged(
        "pixels a degree",
        found + (" The monitor gives no size, so 96 dpi is assumed." if guessed else ""),
        good=not guessed and PX_PER_DEG[0] <= density <= PX_PER_DEG[1],
        remedy="Measure the screen, and set screen_width_cm and viewing_distance_cm in station.toml.",
        otherwise="warn",
    )


def judge_disk(check: str, disk: DiskTried) -> Finding:
    free_mb, sync_ms = disk.free_bytes / 1e6, disk.slowest_sync_s * 1000
    found = f"{free_mb / 1000:,.1f} GB free; a safe write takes up to {sync_ms:.0f} ms."
    if free_mb < FREE_MB[1]:
        return Finding(check, "fail" if free_mb < FREE_MB[0] else "warn", found, "Free at least 1 GB.")
    remedy = "Use a local SSD that nothing else keeps busy: each trial waits for such a write."
    return _judged(check, found, good=sync_ms <= SYNC_MS, remedy=remedy, otherwise="warn")


def judge_lut(monitor: MonitorState) -> Finding:
    probed = monitor.probed
    if monitor.lut_problem:
        found = f"{probed.lut_detail} The monitor was measured with another."
        return Finding("video LUT", "fail", found, f"{LUT_REMEDY} Or measure again.")
    if probed.lut == UNREADABLE:
        remedy = "Switch off night light yourself, since a change would go unnoticed."
        return Finding("video LUT", "unknown", probed.lut_detail, remedy)
    if monitor.profile:
        return Finding("video LUT", "ok", f"{probed.lut_detail} The monitor was measured with it.")
    return _judged("video LUT", probed.lut_detail, good=probed.lut == LINEAR, remedy=LUT_REMEDY, otherwise="warn")


def judge_profile(monitor: MonitorState, settings: CalibrationSettings, now: datetime) -> Finding:
    check, last = "calibration", monitor.last_verification
    demanded: Status = "fail" if settings.verify_within_days else "warn"
    if monitor.profile is None:
        found = f"There is no profile of {monitor.probed.monitor_name}."
        return Finding(check, "fail" if settings.correct else demanded, found, "Run `flickerlab calibrate measure`.")
    summary = monitor.profile.summary
    found = f"Gamma {summary.gamma:.2f}, {summary.luminance_cd_m2:.1f} cd/m²"
    found += f", {summary.cct_k:.0f} K" if summary.cct_k else ""
    found += f"; {'passed' if last.passed else 'failed'} on {last.at[:10]}." if last else "; never verified."
    if last and not last.passed:
        return Finding(check, demanded, found, "Let the monitor warm up and verify again; or measure again.")
    if last is None or not last.is_within(settings.verify_within_days or STALE_DAYS, now):
        return Finding(check, demanded, found, "Run `flickerlab calibrate verify`.")
    misses = [] if settings.correct else summary.misses(settings)
    return _judged(check, found, good=not misses, remedy=" ".join(misses), otherwise="warn")


def judge_trace(verdict: Verdict) -> Iterator[Finding]:
    if verdict.lag_ms is None:
        remedy = "Stamp it with the station's monotonic clock, or give --offset-s."
        yield Finding("lag", "unknown", "The trace is on a clock of its own.", remedy)
    else:
        found = f"Light follows a logged onset by {verdict.lag_ms:.1f} ms, which every response time includes."
        yield Finding("lag", "ok", found)
    yield _judged(
        "photodiode",
        f"The timing is {verdict.text}. Jitter is {verdict.jitter_ms:.2f} ms (SD).",
        good=verdict.verified,
        remedy="Switch off the compositor and the monitor's picture processing, check that the photodiode is firmly "
        "on the patch, and treat these trials as mistimed:",
    )
