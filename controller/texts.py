"""Every word that a participant reads. A study changes them under [text], in any language."""

import re

from msgspec import Struct

from ..protocol.messages import Text


class Texts(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the participant reads. {timeout_s}, {block}, {done} and {total} are filled in."""

    instructions_title: Text = "Spot the difference"
    instructions: Text = (
        "Two versions of a picture will take turns on the screen. They differ in one place.\n\n"
        "Click on the difference as soon as you see it. You have one click for each picture, and up to {timeout_s} "
        "seconds. The answer is then outlined, whether you found it or not.\n\n"
        "You can rest after every {block} pictures, and stop at any time by pressing Escape."
    )
    flicker_warning: Text = (
        "The pictures flicker. Do not take part if you have epilepsy or if flashing light makes you unwell."
    )
    go_on: Text = "Press Space or click to go on"
    practice_title: Text = "Practice"
    practice: Text = "The first pictures are for practice, and do not count."
    practice_over_title: Text = "That was the practice"
    practice_over: Text = "The pictures count from here on."
    break_title: Text = "Take a break"
    break_body: Text = "You have done {done} of {total}.\n\nRest for as long as you like, or press Escape to stop."
    paused_title: Text = "Paused"
    paused: Text = "Please wait. The session will go on shortly."
    ready_title: Text = "Ready to go on"
    ready: Text = "The next picture appears when you are ready."
    goodbye_title: Text = "Thank you"
    goodbye: Text = "That is the end of the session."
    pilot_banner: Text = "PILOT: not part of the study's data"
    simulated_banner: Text = "SIMULATED: not part of the study's data"


def fill(text: str, **values: float | str) -> str:
    """Fill in the {names} that are given, and leave any other brace as the study wrote it."""

    def value(match: re.Match[str]) -> str:
        found = values.get(match[1], match[0])
        return found if isinstance(found, str) else f"{found:g}"

    return re.sub(r"\{(\w+)\}", value, text)
