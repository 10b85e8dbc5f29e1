"""Every word that a participant reads. A study changes them under [text], in any language."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from ...protocol.messages import Text


class Texts(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the participant reads. Names in braces, such as {timeout_s}, are filled in."""

    instructions_title: Text = "Spot the difference"
    instructions: Annotated[Text, Meta(description="If empty, they fit the paradigm and the response")] = ""
    flicker_warning: Text = (
        "The pictures flicker. Do not take part if you have epilepsy or if flashing light makes you unwell."
    )
    go_on: Text = "Press Space or click to go on"
    confidence: Text = "How sure are you?\n\nFrom {least} (guessing) to {most} (certain)"
    right: Text = "Correct"
    wrong: Text = "Wrong"
    no_change: Text = "Nothing changed"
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
    gaze_title: Text = "Eye tracker"
    gaze_check: Text = (
        "Crosses will appear, now and perhaps between pictures. Look at the middle of each until it goes."
    )
    gaze_failed: Text = "The eye tracker cannot follow your eyes well. Please ask the experimenter."
    gaze_again: Text = "Check again"
    gaze_go_on: Text = "Go on anyway"
    goodbye_title: Text = "Thank you"
    goodbye: Text = "That is the end of the session."
    waiting_title: Text = "Welcome"
    waiting: Text = "The experimenter will start your session."
    consent_title: Text = "Taking part"
    guardian_title: Text = "For a parent or guardian"
    agree: Text = "I agree"
    guardian_agrees: Text = "I am the parent or guardian, and I agree"
    decline: Text = "No, thank you"
    kiosk_attract_title: Text = "Can you spot the difference?"
    kiosk_attract: Text = "Big changes can hide in plain sight. Find out how quickly you see them."
    kiosk_start: Text = "Touch or click to start"
    kiosk_go_on: Text = "Touch or click to go on"
    kiosk_age: Text = "How old are you?"
    kiosk_back: Text = "Back"
    kiosk_consent: Text = (
        "This game is also a study of how people notice changes. If you agree, we keep your age, your answers, and "
        "when and where you click, but not your name. You get a code with which you can have it all erased."
    )
    kiosk_guardian: Text = "Your child is {age} and would like to play. Please read this, and decide for them."
    kiosk_guardian_consent: Annotated[
        Text, Meta(description="Unless you reword this, your own intake.consent or kiosk_consent takes its place")
    ] = (
        "This game is also a study of how people notice changes. If you and your child both agree, we keep your "
        "child's age, their answers, and when and where they click, but not their name. You get a code with which you "
        "can have it all erased."
    )
    kiosk_guardian_warning: Annotated[
        Text, Meta(description="Unless you reword this, your own flicker_warning takes its place")
    ] = "The pictures flicker. Your child should not play if they have epilepsy or if flashing light makes them unwell."
    kiosk_assent_title: Text = "Will you help our scientists?"
    kiosk_assent: Text = "Find what changes!\nWe would like to save how you play. You can stop whenever you like."
    kiosk_assent_yes: Text = "Yes, I will help"
    kiosk_assent_play: Text = "I just want to play"
    kiosk_play_only: Text = "Play, but keep nothing"
    kiosk_seen_before: Text = "Have you played or watched this before?"
    kiosk_seen_no: Text = "No"
    kiosk_seen_watched: Text = "I have watched"
    kiosk_seen_played: Text = "I have played"
    kiosk_demonstration_title: Text = "Try this one first"
    kiosk_task: Text = "One thing in the picture changes. Touch or click it!"
    kiosk_task_catch: Text = "In some pictures nothing changes. Then just wait."
    kiosk_task_cross: Text = "Look at the cross until the picture appears."
    kiosk_task_cue: Text = "A ring may show you where to look."
    kiosk_task_one_try: Text = "You have one try at each picture."
    kiosk_instructions: Annotated[Text, Meta(description="If empty, those of kiosk_task… that apply")] = ""
    kiosk_right: Text = "You found it!"
    kiosk_wrong: Text = "Not this time.\nThat one was tricky!"
    kiosk_still_there: Text = "Still there?"
    kiosk_result_title: Text = "You found {done} of {total}"
    kiosk_result: Text = "Your best time: {best_s} s"
    kiosk_result_none_title: Text = "Thank you for playing!"
    kiosk_result_none: Text = "These changes can be very hard to see."
    kiosk_others_found: Text = "On the same pictures, others of your age found about {found}."
    kiosk_others_slower: Text = "On {quicker} of {total} you were quicker than most others of your age."
    kiosk_others_missed: Text = "Your trickiest picture also fooled {missed} of {others} others of your age."
    kiosk_code: Text = "To have your results erased, give the staff this code: {code}"
    kiosk_nothing_kept: Text = "Nothing about you has been kept."
    kiosk_closed_title: Text = "The game is taking a break"
    kiosk_closed: Text = "Please come back a little later."
    too_much: Text = "This page has more text than the screen can hold. Please tell the experimenter."
    pilot_banner: Text = "PILOT: not part of the study's data"
    simulated_banner: Text = "SIMULATED: not part of the study's data"


def fill(text: str, **values: float | str) -> str:
    """Fill in the {names} that are given, and leave any other brace as the study wrote it."""

    def value(match: re.Match[str]) -> str:
        found = values.get(match[1], match[0])
        return found if isinstance(found, str) else f"{found:g}"

    return re.sub(r"\{(\w+)\}", value, text)
