"""The [schedule] table of study.toml."""

from typing import Annotated

from msgspec import Meta, Struct


class ScheduleSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How the next pair is chosen."""

    policy: Annotated[
        str,
        Meta(
            description="target, measure, calibrate, balanced, random, fixed, or your own as module:Class.",
            pattern=r"^(target|measure|calibrate|balanced|random|fixed|[\w.]+:\w+)$",
        ),
    ] = "target"
    target_s: Annotated[float, Meta(description="target: the detection time to aim for.", ge=0.5, le=3600)] = 10.0
    ramp_from_s: Annotated[
        float,
        Meta(description="target: start at this time and reach target_s on the last trial; 0 for none.", ge=0, le=3600),
    ] = 0.0
    exposure_floor: Annotated[
        float,
        Meta(
            description="target, measure: catch up on pairs seen less than this share of the average pair.", ge=0, le=1
        ),
    ] = 0.15
    precision: Annotated[
        float,
        Meta(description="measure: stop when log speed has this standard error; 0 never stops.", ge=0, le=1),
    ] = 0.15
    order: Annotated[
        tuple[str, ...], Meta(description="fixed: the pairs' names in order; empty for the order of pairs.csv.")
    ] = ()
    seed: Annotated[int, Meta(description="Seeds every random choice, so that a schedule can be replayed.", ge=0)] = 0
