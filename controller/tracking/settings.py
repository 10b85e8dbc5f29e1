"""The [tracking] table of study.toml."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class TrackingSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An eye tracker that streams over Lab Streaming Layer."""

    record: Annotated[bool, Meta(description="Record gaze with every trial")] = False
    targets: Annotated[
        Literal[0, 5, 9], Meta(description="Crosses of the accuracy check, before the first trial and after a pause")
    ] = 5
    target_ms: Annotated[float, Meta(ge=400, le=5000, description="How long each cross stays")] = 1200
    drift_check: Annotated[bool, Meta(description="One cross in the middle before each trial")] = True
    max_error_deg: Annotated[float, Meta(gt=0, le=20, description="A check with a larger error has failed")] = 1.5
    on_change_deg: Annotated[
        float, Meta(ge=0, le=20, description="In the report, a fixation this near to the change is on it")
    ] = 1
