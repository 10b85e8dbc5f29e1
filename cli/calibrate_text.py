"""How `flickerlab calibrate` words its results."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from .common import print_json, print_table

if TYPE_CHECKING:
    from ..calibration.fitting import Fitted
    from ..calibration.settings import Target
    from ..calibration.verifying import Verification
    from ..controller.monitor.as_shown import Shown
    from ..controller.monitor.state import MonitorState

ADDITIVE_WITHIN_PERCENT = 3
POOR_FIT = 1.5  # mean CIEDE2000
WIDE_GAP_LEVELS = 40
NOT_MEASURED = "not measured"


def _aligned(rows: Mapping[str, str]) -> list[str]:
    return [f"{name:<16}{value}" for name, value in rows.items()]


def describe_fit(fitted: "Fitted", target: "Target", plot: Path, *, installed: bool) -> str:
    profile, summary = fitted.profile, fitted.profile.summary
    errors, additivity = summary.held_out, summary.additivity_percent
    channels = (
        "; red {:.2f}, green {:.2f}, blue {:.2f}".format(*summary.channel_gammas) if summary.channel_gammas else ""
    )
    contrast = (
        f", a contrast of {summary.luminance_cd_m2 / summary.black_cd_m2:.0f}:1" if summary.black_cd_m2 > 0.005 else ""
    )
    white = NOT_MEASURED
    if summary.cct_k and summary.white_xy:
        white = "{:.0f} K (target {:g}); x {:.4f}, y {:.4f}".format(summary.cct_k, target.cct_k, *summary.white_xy)
    simulated = ", simulated," if profile.origin.simulated else ""
    primaries = zip(("red", "green", "blue"), summary.primaries_xy or (), strict=False)
    rows = {
        "Readings": f"{profile.readings}{simulated} in {fitted.readings.source}",
        **({"Display type": profile.origin.display_type} if profile.origin.display_type else {}),
        "Gamma": f"{summary.gamma:.2f} (target {target.gamma:g}){channels}",
        "Luminance": f"{summary.luminance_cd_m2:.1f} cd/m² (target {target.luminance_cd_m2:g})",
        "Black": f"{summary.black_cd_m2:.2f} cd/m²{contrast}",
        "White": white,
        "Primaries": "; ".join(f"{name} {x:.3f}, {y:.3f}" for name, (x, y) in primaries)
        or f"{NOT_MEASURED}; taken as sRGB",
        "Additivity": NOT_MEASURED if additivity is None else f"white is {additivity:+z.1f}% from red + green + blue",
        "CIEDE2000": f"mean {errors.mean:.2f}, 95% under {errors.p95:.2f}, largest {errors.max:.2f}, "
        f"on {errors.patches} patches left out of the fit",
        "Plot": str(plot),
    }
    lines = [*_aligned(rows), ""]
    if abs(additivity or 0) > ADDITIVE_WITHIN_PERCENT or errors.mean > POOR_FIT:
        lines.append(
            "The profile describes this monitor poorly. Switch off dynamic contrast, local dimming and vivid modes."
        )
    if fitted.readings.widest_gap > WIDE_GAP_LEVELS:
        lines.append(f"The curves are a guess over {fitted.readings.widest_gap:.0f} levels. Measure levels between.")
    if misses := summary.misses(target):
        lines += ["Off target.", *(f"  {miss}" for miss in misses)]
        lines.append(
            "Then measure again" + (", or set calibration.correct in the study." if summary.primaries_xy else ".")
        )
    else:
        lines.append("Within tolerance of the target" + ("." if summary.cct_k else ", as far as luminance can tell."))
    lines.append(
        f"Profile {profile.id} is now in force."
        if installed
        else "No profile was put in force; `calibrate fit --install` does that."
    )
    return "\n".join(lines)


def describe_verification(verification: "Verification") -> str:
    from ..calibration import verifying as limits

    errors, white = verification.errors, NOT_MEASURED
    if verification.cct_k is not None:
        white = (
            f"{verification.cct_k:.0f} K, {verification.white_drift_uv:.4f} in u′v′ (limit {limits.WHITE_DRIFT_UV:g})"
        )
    rows = {
        "Luminance": f"{verification.luminance_cd_m2:.1f} cd/m², "
        f"{verification.luminance_drift_percent:+z.1f}% from the profile (limit {limits.LUMINANCE_DRIFT_PERCENT:g}%)",
        "Gamma": f"{verification.gamma:.2f}, {verification.gamma_drift:+z.2f} (limit {limits.GAMMA_DRIFT:g})",
        "White": white,
        "CIEDE2000": f"mean {errors.mean:.2f} (limit {limits.MEAN_ERROR:g}), "
        f"largest {errors.max:.2f} (limit {limits.MAX_ERROR:g})",
    }
    if verification.passed:
        return "\n".join([*_aligned(rows), "", "Passed. `flickerlab calibrate history` shows the drift over time."])
    remedy = "Let the monitor warm up, check its menu and verify again. If it has really changed, measure again."
    return "\n".join([*_aligned(rows), "", "Failed.", *(f"  {each}" for each in verification.failures), remedy])


def print_history(monitor: "MonitorState") -> None:
    profile, name = monitor.profile, monitor.probed.monitor_name
    print(
        f"Profile {profile.id} of {name}, fitted on {profile.fitted_at[:10]}."
        if profile
        else f"There is no profile of {name}."
    )
    if not monitor.history:
        print("It has never been verified.")
        return
    print_table(
        ("when (UTC)", "profile", "cd/m²", "drift", "gamma", "K", "mean ΔE", "result"),
        (
            (
                each.at[:16].replace("T", " "),
                each.profile,
                f"{each.luminance_cd_m2:.1f}",
                f"{each.luminance_drift_percent:+z.1f}%",
                f"{each.gamma:.2f}",
                each.cct_k and round(each.cct_k),
                f"{each.errors.mean:.2f}",
                "passed" if each.passed else "FAILED",
            )
            for each in monitor.history
        ),
    )


def print_pairs(shown: Mapping[str, "Shown"], *, corrected: bool, as_json: bool) -> None:
    rows = [
        {
            "pair": name,
            "meant_magnitude": each.meant_magnitude,
            "shown_magnitude": each.features.change_magnitude,
            "clipped_share": each.clipped_share,
            "remark": each.remark,
            "refused": corrected and each.lost,
        }
        for name, each in shown.items()
    ]
    if as_json:
        print_json(rows)
        return
    print(f"Change magnitudes, with the pixels {'corrected' if corrected else 'untouched'}:")
    print_table(
        ("pair", "on the target", "as shown", "pixels clipped", "remark"),
        (
            (
                name,
                f"{each.meant_magnitude:.2f}",
                f"{each.features.change_magnitude:.2f}",
                f"{each.clipped_share:.0%}",
                each.remark + (": refused" if corrected and each.lost else ""),
            )
            for name, each in shown.items()
        ),
    )
