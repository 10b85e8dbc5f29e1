"""The [trial] table of study.toml."""

from typing import Annotated

from msgspec import Meta, Struct

from ...protocol.messages import MAX_FLASHES_PER_S, Corner, flashes_per_s


class TrialSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One trial. Durations are rounded to whole refreshes of the screen."""

    image_ms: Annotated[float, Meta(ge=10, le=60_000, description="How long each picture stays up")] = 800
    blank_ms: Annotated[float, Meta(ge=5, le=60_000, description="The grey blank between pictures")] = 80
    timeout_s: Annotated[float, Meta(gt=0, le=3600, description="The time allowed for the one click")] = 60
    solution_s: Annotated[float, Meta(ge=0, le=600, description="How long the change is outlined afterwards")] = 2
    hit_tolerance_deg: Annotated[
        float, Meta(ge=0, le=20, description="How far from the changed region a click still hits")
    ] = 1
    grey: Annotated[int, Meta(ge=0, le=255, description="The level of the blank and the margins")] = 128
    photodiode: Annotated[Corner, Meta(description="The corner for a photodiode's patch")] = "none"
    allow_fast_flicker: Annotated[
        bool, Meta(description="Allow more than three flashes a second, which can cause seizures; sessions record it")
    ] = False

    @property
    def fast(self) -> bool:
        return flashes_per_s(self.image_ms, self.blank_ms) > MAX_FLASHES_PER_S

    def conflicts(self) -> list[str]:
        """What is wrong with settings that are each valid alone."""
        found = []
        if self.fast and not self.allow_fast_flicker:
            found.append(
                f"trial.image_ms and trial.blank_ms give {flashes_per_s(self.image_ms, self.blank_ms):.1f} flashes a "
                f"second, and more than {MAX_FLASHES_PER_S} can cause seizures; lengthen them, or set "
                "trial.allow_fast_flicker = true, which each session records."
            )
        if self.timeout_s * 1000 <= self.image_ms + self.blank_ms:
            found.append(
                f"trial.timeout_s ({self.timeout_s:g} s) ends before the second picture appears; make it longer than "
                "trial.image_ms and trial.blank_ms together."
            )
        return found
