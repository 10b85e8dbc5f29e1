"""A recording as each tracker's software writes it.

Samples are rows of seconds and x and y in fractions of the screen, fixations of start, end and x and y in pixels, and
markers of seconds and text.
"""

import struct
from bisect import bisect_left


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def in_order(*heading, rows):
    return "\r\n".join([*heading, *(line for _, line in sorted(rows))])


def asc(samples, markers, screen):
    """Of a tracker that takes the screen for half its size."""
    width, height = (side // 2 for side in screen)
    rows = [(t, f"{1000 * t:.2f}\t{x * width:.2f}\t{y * height:.2f}\t9.0\t...") for t, x, y in samples]
    rows += [(t, f"MSG\t{1000 * t:.2f} {text}") for t, text in markers]
    return in_order(f"MSG\t1 DISPLAY_COORDS 0 0 {width - 1} {height - 1}", "START\t1\tLEFT\tSAMPLES", rows=rows)


def sample_report(samples, markers, screen):
    """A message has no row of its own, but shares a sample's."""
    messages, times_s = [[] for _ in samples], [t for t, _, _ in samples]
    for t, text in markers:
        messages[min(bisect_left(times_s, t - 1e-4), len(samples) - 1)].append(text)
    rows = [
        (t, f"p0\t1\t{1000 * t:.0f}\t.\t.\t{x * screen[0]:.2f}\t{y * screen[1]:.2f}\t{';'.join(texts) or '.'}")
        for (t, x, y), texts in zip(samples, messages, strict=True)
    ]
    names = (
        "RECORDING_SESSION_LABEL TRIAL_INDEX TIMESTAMP LEFT_GAZE_X LEFT_GAZE_Y RIGHT_GAZE_X RIGHT_GAZE_Y SAMPLE_MESSAGE"
    )
    return in_order(names.replace(" ", "\t"), rows=rows).encode("utf-16")


def tobii(names, ticks_per_s):
    """`names` are those of the time, the participant, any that stay empty, the event, its value, x and y."""

    def content(samples, markers, screen):
        rows = [(t, f"\t\t{x * screen[0]:.2f}\t{y * screen[1]:.2f}".replace(".", ",")) for t, x, y in samples]
        rows += [(t, f"Custom\t{text}\t\t") for t, text in markers]
        tabs = "\t" * (len(names) - 5)
        return in_order("\t".join(names), rows=[(t, f"{t * ticks_per_s:.0f}\tp0{tabs}{rest}") for t, rest in rows])

    return content


def tobii_sdk(samples, markers, screen):
    """As a lab's script saves what the SDK gives it."""
    rows = [(t, f"{t * 1e6:.0f},{x:.6f},{y:.6f},nan,nan,") for t, x, y in samples]
    rows += [(t, f'{t * 1e6:.0f},,,,,"{quoted}"') for t, text in markers for quoted in [text.replace('"', '""')]]
    names = [f"{eye}_gaze_point_on_display_area_{axis}" for eye in ("left", "right") for axis in "xy"]
    return in_order(",".join(["system_time_stamp", *names, "event"]), rows=rows)


def xdf_of(samples, markers, kind="Gaze"):
    """The tracker's machine has a clock of its own."""

    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    def stream(number, kind, form, channels, offset_s, rows):
        described = "".join(f"<channel><type>{each}</type><unit>normalized</unit></channel>" for each in channels)
        header = (
            f"<info><name>s{number}</name><type>{kind}</type><channel_count>{len(channels)}</channel_count>"
            f"<nominal_srate>0</nominal_srate><channel_format>{form}</channel_format>"
            f"<desc><channels>{described}</channels></desc></info>"
        )
        own = struct.pack("<I", number)
        body = b"".join(struct.pack("<Bd", 8, t - offset_s) + values for t, values in rows)
        offsets = b"".join(chunk(4, own + struct.pack("<dd", rows[0][0] + t - offset_s, offset_s)) for t in (0, 5, 10))
        return chunk(2, own + header.encode()) + chunk(3, own + struct.pack("<BI", 4, len(rows)) + body) + offsets

    gaze = [(t, struct.pack("<3f", 4, x, y)) for t, x, y in samples]
    texts = [(t, struct.pack("<BB", 1, len(text)) + text.encode()) for t, text in markers]
    return (
        b"XDF:"
        + chunk(1, b"<info><version>1.0</version></info>")
        + stream(1, kind, "float32", ["Diameter", "ScreenX", "ScreenY"], 100, gaze)
        + stream(2, "Markers", "string", ["Text"], 0, texts)
    )


def asc_events(fixations, markers):
    rows = [(t, f"EFIX L {1000 * t:.2f} {1000 * end:.2f} 200 {x} {y} 9") for t, end, x, y in fixations]
    return in_order("START\t1\tLEFT\tEVENTS", rows=rows + [(t, f"MSG\t{1000 * t:.2f} {text}") for t, text in markers])


def smi(separator):
    def content(fixations, markers):
        names = ["Event Type", "Trial", "Number", "Start", "End", "Duration", "Location X", "Location Y"]
        rows = [
            (t, ["Fixation L", 1, 1, round(t * 1e6), round(end * 1e6), 200_000, x, y]) for t, end, x, y in fixations
        ]
        rows += [(t, ["UserEvent", 1, 1, round(t * 1e6), f"# Message: {text}"]) for t, text in markers]
        lines = [(t, separator.join(map(str, cells))) for t, cells in rows]
        return in_order("[BeGaze]", "Table Header for Fixations:", separator.join(names), rows=lines)

    return content


PRO_LAB = "Recording timestamp,Participant name,Event,Event value,Gaze point X,Gaze point Y"
STUDIO = (
    "RecordingTimestamp,ParticipantName,StudioEvent,StudioEventData,ExternalEvent,ExternalEventValue,"
    "GazePointX (ADCSpx),GazePointY (ADCSpx)"
)
WITH_SAMPLES = {
    "asc": asc,
    "data viewer": sample_report,
    "tobii pro lab": tobii(PRO_LAB.split(","), 1e6),
    "tobii studio": tobii(STUDIO.split(","), 1e3),
    "tobii sdk": tobii_sdk,
    "xdf": lambda samples, markers, screen: xdf_of(samples, markers),
}
WITH_FIXATIONS = {"asc": asc_events, "smi": smi("\t"), "smi with commas": smi(",")}
