"""Pictures of a fit and of a monitor's drift."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from ..figures import save_figure
from . import verifying
from .fitting import Fitted
from .profile import LEVELS, Floats
from .settings import Target

RAMPS = {
    "grey": ((1, 1, 1), "#333333"),
    "red": ((1, 0, 0), "#d1352b"),
    "green": ((0, 1, 0), "#1b8a3c"),
    "blue": ((0, 0, 1), "#2962d9"),
}
GUIDE = {"color": "#888888", "linestyle": "--", "linewidth": 1}


def plot_fit(fitted: Fitted, target: Target, path: Path) -> None:
    summary = fitted.profile.summary
    figure = Figure(figsize=(11, 8.5), layout="constrained")
    white = f", {summary.cct_k:.0f} K" if summary.cct_k else ""
    made_up = " (simulated readings)" if fitted.profile.origin.simulated else ""
    figure.suptitle(f"Gamma {summary.gamma:.2f}, {summary.luminance_cd_m2:.1f} cd/m²{white}{made_up}")
    (curves, powers), (gamut, errors) = figure.subplots(2, 2)
    _plot_curves(curves, powers, fitted, target)
    _plot_gamut(gamut, fitted, target)
    readings = fitted.readings
    errors.scatter(
        readings.xyz[:, 1], fitted.held_out, c=(readings.rgb / 255).clip(0, 1), edgecolors="#333333", linewidths=0.5
    )
    errors.axhline(summary.held_out.mean, label=f"mean {summary.held_out.mean:.2f}", **GUIDE)
    errors.set(
        title="Patches left out of the fit", xlabel="Luminance (cd/m²)", ylabel="CIEDE2000, with the meter's noise"
    )
    errors.set_ylim(0, max(1.0, summary.held_out.max * 1.15))
    errors.legend(frameon=False)
    save_figure(figure, path)


def _plot_curves(curves: Any, powers: Any, fitted: Fitted, target: Target) -> None:
    response, readings = fitted.profile.response, fitted.readings
    curves.plot(LEVELS, target.luminance_cd_m2 * (LEVELS / 255) ** target.gamma, label="target", **GUIDE)
    powers.axhline(target.gamma, **GUIDE)
    for name, (channels, colour) in RAMPS.items():
        levels = readings.rgb.max(axis=1)
        on_ramp = (np.abs(readings.rgb - np.outer(levels, channels)) < 0.5).all(axis=1)
        if name != "grey" and fitted.profile.summary.channel_gammas is None:
            continue
        ramp = response.xyz(np.outer(LEVELS, channels))[:, 1]
        curves.plot(LEVELS, ramp, color=colour, label=name)
        curves.plot(levels[on_ramp], readings.xyz[on_ramp, 1], "o", color=colour, markersize=3.5)
        powers.plot(*_powers(LEVELS.astype(float), ramp, ramp), color=colour)
        powers.plot(*_powers(levels[on_ramp], readings.xyz[on_ramp, 1], ramp), "o", color=colour, markersize=3.5)
    curves.set(title="Tone curves: fitted, and as read", xlabel="Level", ylabel="Luminance (cd/m²)")
    curves.legend(frameon=False)
    gammas = (target.gamma, fitted.profile.summary.gamma)
    powers.set(title="Gamma at each level", xlabel="Level", ylabel="log(light) / log(level)", xlim=curves.get_xlim())
    low, high = powers.get_ylim()
    powers.set_ylim(np.clip(low, min(gammas) - 1, min(gammas) - 0.2), np.clip(high, max(gammas) + 0.2, max(gammas) + 1))


def _powers(levels: Floats, luminances: Floats, ramp: Floats) -> tuple[Floats, Floats]:
    """Near either end the ratio is all noise."""
    shares = (luminances - ramp[0]) / (ramp[-1] - ramp[0])
    usable = (levels >= 12) & (levels <= 240) & (shares > 0)
    return levels[usable], np.log(shares[usable]) / np.log(levels[usable] / 255)


def _plot_gamut(axes: Any, fitted: Fitted, target: Target) -> None:
    from .colorimetry import SRGB_PRIMARIES_XY, chromaticity, daylight, spectral_locus

    summary, closed = fitted.profile.summary, [0, 1, 2, 0]
    locus = spectral_locus()
    axes.fill(*locus.T, facecolor="#f3f3f3", edgecolor="#bbbbbb")
    axes.plot(*SRGB_PRIMARIES_XY[closed].T, label="target (sRGB)", zorder=3, **GUIDE)
    axes.plot(*chromaticity(daylight(target.cct_k)), "+", color="#888888", markersize=14, label="target white")
    if summary.primaries_xy:
        axes.plot(*np.array(summary.primaries_xy)[closed].T, "o-", color="#333333", markersize=4, label="monitor")
    if summary.white_xy:
        axes.plot(*summary.white_xy, "o", color="#d1352b", markersize=4, label="monitor's white")
    title = "Primaries and white" if summary.primaries_xy else "Primaries: not measured"
    axes.set(title=title, xlabel="x", ylabel="y", aspect="equal", xlim=(0, 0.9), ylim=(0, 0.9))
    axes.legend(frameon=False)


def plot_history(history: Sequence[verifying.Verification], path: Path) -> None:
    panels = (
        (
            "Luminance drift (%)",
            [each.luminance_drift_percent for each in history],
            verifying.LUMINANCE_DRIFT_PERCENT,
            True,
        ),
        ("Gamma drift", [each.gamma_drift for each in history], verifying.GAMMA_DRIFT, True),
        ("White drift (u′v′)", [each.white_drift_uv for each in history], verifying.WHITE_DRIFT_UV, False),
        ("Mean CIEDE2000", [each.errors.mean for each in history], verifying.MEAN_ERROR, False),
    )
    dates = np.array([datetime.fromisoformat(each.at) for each in history])
    profiles, failed = np.array([each.profile for each in history]), np.array([not each.passed for each in history])
    figure = Figure(figsize=(9, 8), layout="constrained")
    figure.suptitle(
        "Drift from the profile: green is the tolerance, red a failed check, and each profile has its own line"
    )
    for axes, (label, values, limit, signed) in zip(figure.subplots(len(panels), sharex=True), panels, strict=True):
        drifts = np.array(values, float)
        axes.axhspan(-limit if signed else 0, limit, color="#e2f2e4")
        for profile in dict.fromkeys(profiles):
            axes.plot(dates[profiles == profile], drifts[profiles == profile], "o-", color="#333333", markersize=4)
        axes.plot(dates[failed], drifts[failed], "o", color="#d1352b")
        axes.set_ylabel(label)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
    save_figure(figure, path)
