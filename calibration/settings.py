"""The [calibration] table of study.toml."""

from typing import Annotated

from msgspec import Meta, Struct


class Target(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The monitor that a study is meant for. Its primaries are sRGB's."""

    gamma: Annotated[float, Meta(ge=1, le=3.5, description="The target's tone curve")] = 2.2
    luminance_cd_m2: Annotated[float, Meta(ge=10, le=2000, description="The luminance of the target's white")] = 80.0
    cct_k: Annotated[float, Meta(ge=4000, le=12_000, description="The target's white, as daylight")] = 6500.0
    black_cd_m2: Annotated[
        float, Meta(ge=0, le=5, description="With correction, black; no site's monitor should be lighter")
    ] = 0.2


class CalibrationSettings(Target, frozen=True, kw_only=True):
    """The monitor that the study is meant for, and how strictly. See `flickerlab calibrate`."""

    correct: Annotated[
        bool, Meta(description="Change the pixels so that each measured monitor shows the target's colours")
    ] = False
    verify_within_days: Annotated[
        float, Meta(ge=0, le=3650, description="A real session needs a `calibrate verify` pass this recent; 0 for none")
    ] = 0.0

    @property
    def target(self) -> Target:
        return Target(**{name: getattr(self, name) for name in Target.__struct_fields__})
