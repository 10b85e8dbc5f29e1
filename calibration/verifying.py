"""Whether a monitor still does what its profile says."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

import numpy as np

from .profile import Errors, Origin, Profile, Versioned

if TYPE_CHECKING:
    from .readings import Readings

LUMINANCE_DRIFT_PERCENT = 5.0
GAMMA_DRIFT = 0.05
WHITE_DRIFT_UV = 0.004
MEAN_ERROR = 2.0
MAX_ERROR = 5.0
CLOCK_SLACK_DAYS = 1.0  # a pass may have been dated by another controller


class Verification(Versioned, frozen=True, kw_only=True):
    """Drifts are from the profile. `failures` is empty for a pass."""

    at: str
    profile: str
    origin: Origin
    passed: bool
    failures: tuple[str, ...]
    luminance_cd_m2: float
    luminance_drift_percent: float
    gamma: float
    gamma_drift: float
    cct_k: float | None
    white_drift_uv: float | None
    errors: Errors  # after allowing for the change in luminance
    readings: tuple[tuple[float | None, ...], ...]  # R, G, B, X, Y, Z

    def is_within(self, days: float, now: datetime) -> bool:
        return -CLOCK_SLACK_DAYS <= (now - datetime.fromisoformat(self.at)).total_seconds() / 86_400 <= days


def verify(profile: Profile, readings: "Readings") -> Verification:
    """Judge readings of `patches.verification_patches`."""
    from .colorimetry import difference, temperature, uv_distance
    from .fitting import fit_gamma

    rgb, white = readings.rgb, profile.response.white
    expected = profile.response.xyz(rgb)
    coloured = profile.summary.cct_k is not None and bool(readings.coloured[(rgb == 255).all(axis=1)].all())
    xyz = readings.completed(expected, trust_colour=coloured)
    now_white = xyz[(rgb == 255).all(axis=1)].mean(axis=0)
    gain = float(now_white[1] / white[1])

    colours, which = np.unique(rgb, axis=0, return_inverse=True)
    means = np.array([xyz[which.ravel() == at].mean(axis=0) for at in range(len(colours))])
    foreseen = profile.response.xyz(colours)
    errors = Errors.of(difference(means / gain, foreseen, white))
    # The same few greys go through the same fit twice, so that a curve that is no power law shows no drift.
    greys = np.ptp(colours, axis=1) == 0
    gamma_drift = fit_gamma(colours[greys, 0], means[greys, 1]) - fit_gamma(colours[greys, 0], foreseen[greys, 1])
    white_drift = uv_distance(now_white, white) if coloured else None

    checks = (
        ("White's luminance has moved by {:+.1f}%", 100 * (gain - 1), LUMINANCE_DRIFT_PERCENT),
        ("Gamma has moved by {:+.2f}", gamma_drift, GAMMA_DRIFT),
        ("White's colour has moved by {:.4f} in u′v′", white_drift or 0.0, WHITE_DRIFT_UV),
        ("The mean error is {:.1f} CIEDE2000", errors.mean, MEAN_ERROR),
        ("The largest error is {:.1f} CIEDE2000", errors.max, MAX_ERROR),
    )
    failures = tuple(f"{text.format(value)}." for text, value, top in checks if abs(value) > top)
    return Verification(
        at=datetime.now(UTC).isoformat(timespec="seconds"),
        profile=profile.id,
        origin=readings.origin,
        passed=not failures,
        failures=failures,
        luminance_cd_m2=float(now_white[1]),
        luminance_drift_percent=100 * (gain - 1),
        gamma=profile.summary.gamma + gamma_drift,
        gamma_drift=gamma_drift,
        cct_k=temperature(now_white)[0] if coloured else None,
        white_drift_uv=white_drift,
        errors=errors,
        readings=tuple(
            tuple(None if np.isnan(value) else value for value in row) for row in np.c_[rgb, readings.xyz].tolist()
        ),
    )
