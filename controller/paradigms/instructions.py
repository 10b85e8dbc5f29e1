"""What participants are told, unless the study has words of its own."""

from collections.abc import Sequence

from ..storage.recorded import RecordedSettings, RecordedTrialSettings
from .plan import Paradigm
from .timeline import BUILT_IN, find_paradigm

_CLOSING = "You can rest after every {block} pictures, and stop at any time by pressing Escape."
# Release 0.1.0 wrote these into every study.toml, where they are no choice of the study's.
_WRITTEN_BY_INIT = (
    "Two versions of a picture will take turns on the screen. They differ in one place.\n\n"
    "Click on the difference as soon as you see it. You have one click for each picture, and up to {timeout_s} "
    f"seconds. The answer is then outlined, whether you found it or not.\n\n{_CLOSING}",
    "Two versions of a picture will take turns. They differ in one place.\n\n"
    "Touch or click the difference as soon as you see it. You have one try at each picture.",
)
_FEEDBACK = {
    "outline": "The answer is then outlined, whether you found it or not.",
    "right-wrong": "You are then told whether you were right.",
}


def instructions(settings: RecordedSettings, conditions: Sequence[str] | None = None, *, as_run: bool = True) -> str:
    """For these conditions, or all. Unless `as_run`, a lab's paradigm is not imported for its sentence."""
    return own_words(settings.text.instructions) or f"{_composed(settings, conditions, as_run)}\n\n{_CLOSING}"


def flickers(settings: RecordedSettings) -> bool:
    """Whether participants need the warning."""
    return any(trial.paradigm != "gradual" for trial in settings.conditions.values() or [settings.trial])


def key_label(key: str) -> str:
    if key in ("left", "right", "up", "down"):
        return f"the {key} arrow"
    return key.replace("num_", "keypad ").capitalize() if len(key) > 1 else key.upper()


def own_words(text: str) -> str:
    return "" if text in _WRITTEN_BY_INIT else text


def _composed(settings: RecordedSettings, conditions: Sequence[str] | None, as_run: bool) -> str:
    trials = [settings.trial_in(name) for name in conditions or settings.conditions or [""]]
    kinds = (find_paradigm(each.paradigm) if as_run else BUILT_IN.get(each.paradigm, Paradigm) for each in trials)
    tasks = list(dict.fromkeys(kind.task for kind in kinds))
    catch = settings.design.catch_share > 0 or any(trial.offers_no for trial in trials)
    scene = [
        *tasks[:1],
        *(f"At other times: {task[0].lower()}{task[1:]}" for task in tasks[1:]),
        "In some pictures, though, nothing changes." * catch,
        *(sentence for trial in trials for sentence in _before(trial)),
    ]
    limits_s = sorted({trial.timeout_s for trial in trials})
    limit = f"up to {limits_s[0]:g} seconds" if len(limits_s) == 1 else "a limited time"
    asked = zip(*(_asked(trial, limit, catch) for trial in trials), strict=True)
    paragraphs = scene, [sentence for alike in asked for sentence in alike]
    return "\n\n".join(" ".join(filter(None, dict.fromkeys(sentences))) for sentences in paragraphs)


def _before(trial: RecordedTrialSettings) -> list[str]:
    share = trial.cue_valid_share
    cue = "shows where the change will be" if share == 1 else f"marks the change in {share:.0%} of the pictures"
    return [
        "The change may take a while to start." * trial.has_random_onset,
        "Look at the cross until the picture appears." * bool(trial.fixation_ms),
        f"A ring before the picture {cue}." * bool(trial.cue_ms),
    ]


def _asked(trial: RecordedTrialSettings, limit: str, catch: bool) -> list[str]:
    key, no_key = key_label(trial.change_key), key_label(trial.no_key)
    respond = {
        "click": "Click on the difference as soon as you see it.",
        "key-click": f"Press {key} as soon as you see the difference, and then click on it.",
        "key": f"Press {key} as soon as you see the difference.",
        "yes-no": f"Press {key} if something changes, and {no_key} if nothing does.",
    }[trial.response]
    nothing = f"If nothing changes, press {no_key}." if trial.accept_no else "If nothing changes, just wait." * catch
    tries = "You have one click for each picture, and" if trial.end_on_wrong_click else "You can try again, and have"
    return [
        respond,
        nothing * (trial.response != "yes-no"),
        f"{tries if trial.clicks else 'You have'} {limit}.",
        "You then say how sure you are." * bool(trial.confidence_keys),
        _FEEDBACK.get(trial.feedback, "") * bool(trial.solution_s),
    ]
