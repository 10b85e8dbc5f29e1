"""XDF files from LabRecorder: one stream of gaze, and any streams of markers, on the recorder's clock."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ....errors import UserError
from ....model.gaze.channels import gaze_channels
from ....model.gaze.recording import Message, Recording, Size
from .events import viewings_of

_GAZE = re.compile("gaze|eye|tobii", re.IGNORECASE)
_SUBJECT = re.compile(r"sub-([^_]+)")  # LabRecorder names files as BIDS does


def read_xdf(path: Path, screen_px: Size | None) -> Recording:
    import pyxdf

    try:
        headers = pyxdf.resolve_streams(str(path))
        wanted = [each["stream_id"] for each in headers if _is_markers(each) or _GAZE.search(_title(each))]
        # Dejittering assumes that no sample is missing, but trackers drop them in blinks.
        streams = pyxdf.load_xdf(str(path), wanted, dejitter_timestamps=False)[0] if wanted else []
    except Exception as error:  # it lets through whatever its parsers raise
        raise UserError(f"{path} cannot be read as XDF ({type(error).__name__}). Copy it again.") from None
    messages, found = [], {}
    for stream in streams:
        info, time_s, values = _fields(stream["info"]), stream["time_stamps"], stream["time_series"]
        if _is_markers(info):
            messages += [Message(float(at), " ".join(map(str, row))) for at, row in zip(time_s, values, strict=True)]
        elif len(time_s):
            described = _child(_child(stream["info"], "desc"), "channels").get("channel", [])
            try:
                if channels := gaze_channels([_fields(each or {}) for each in described], values.shape[1]):
                    order = np.argsort(time_s, kind="stable")
                    found[stream["info"]["stream_id"]] = channels.samples(time_s[order], values[order], screen_px)
            except UserError as error:
                raise UserError(f"{path}: {error}") from None
    if len(found) != 1:
        listed = ", ".join(_title(each) for each in headers if not found or each["stream_id"] in found)
        raise UserError(
            f"{path} has {len(found) or 'no'} streams of gaze on a screen (it has: {listed or 'none'}). "
            "Record one, of type Gaze, whose channels have the types ScreenX and ScreenY."
        )
    messages.sort(key=lambda message: message.time_s)
    return Recording(
        observer=subject[1] if (subject := _SUBJECT.match(path.stem)) else path.stem,
        samples=next(iter(found.values())),
        messages=messages,
        viewings=viewings_of(messages, [], None),
        screen_px=screen_px,
    )


def _title(header: dict[str, Any]) -> str:
    return f"{header['name']} of type {header['type']}"


def _is_markers(header: dict[str, Any]) -> bool:
    return header.get("channel_format") == "string" or str(header.get("type")).casefold() in ("markers", "marker")


def _child(element: dict[str, Any], name: str) -> dict[str, Any]:
    """pyxdf gives each XML element as a list, and an empty one as None."""
    first = (element.get(name) or [None])[0]
    return first if isinstance(first, dict) else {}


def _fields(element: dict[str, Any]) -> dict[str, str]:
    return {
        name: each[0] for name, each in element.items() if isinstance(each, list) and each and isinstance(each[0], str)
    }
