"""All that a paradigm is given to build one trial from."""

from dataclasses import dataclass

from ...protocol.messages import Overlay
from .settings import TrialSettings


@dataclass(frozen=True, kw_only=True)
class TrialPlan:
    id: str
    settings: TrialSettings
    first: str  # the digest of the picture that is shown first
    second: str
    outline: Overlay
    backdrop: tuple[int, int, int] | None  # the grey as corrected for this monitor
    banner: str
