"""The designs that `init --design` starts from. Each is only settings, from which its instructions follow."""

from ...errors import UserError

_BALANCED = {"schedule.policy": "balanced"}  # an experiment wants every pair seen equally often

NAMED_DESIGNS: dict[str, dict[str, object]] = {
    # The defaults of [trial] and [session] are this paper's.
    "le-moan-2019": {**_BALANCED, "analysis.screening": "paper"},
    "rensink-1997": {
        **_BALANCED,
        "trial.image_ms": 240,
        "trial.blank_ms": 80,
        "trial.repeats": 2,
        "trial.allow_fast_flicker": True,
        "trial.response": "key-click",
        "trial.feedback": "none",
        "session.block": 12,
    },
    "one-shot": {
        **_BALANCED,
        "trial.paradigm": "one-shot",
        "trial.response": "yes-no",
        "trial.fixation_ms": 500,
        "trial.image_ms": 1000,
        "trial.blank_ms": 200,
        "trial.timeout_s": 10,
        "trial.feedback": "none",
        "design.catch_share": 0.5,
        "session.block": 25,
    },
    "mudsplash": {**_BALANCED, "trial.paradigm": "mudsplash", "trial.image_ms": 3000, "trial.timeout_s": 40},
    "gradual": {**_BALANCED, "trial.paradigm": "gradual", "trial.timeout_s": 20},
}


def named_design(name: str) -> dict[str, object]:
    if (key := "-".join(name.lower().replace("_", " ").split())) not in NAMED_DESIGNS:
        raise UserError(f"There is no design {name!r}; choose from {', '.join(NAMED_DESIGNS)}.")
    return NAMED_DESIGNS[key]
