"""What a trial shows, and the results that a display would report for it."""

from flickerlab.protocol.messages import Flip, Response, TrialResult

CHANGE = (70, 50)  # inside the change of every pair of tests/studies.py


def pictures_of(trial):
    """The digests of the first picture, the second and the outline."""
    return tuple(dict.fromkeys(use.digest for use in trial.pictures()))


def result_of(trial, ending="click", after_s=2.0, at=CHANGE, **more):
    """A perfectly timed trial on a 100 Hz screen, with its onset at 100 s."""
    search = trial.stage("search")
    image_s, blank_s = (round(step.duration_ms / 10) / 100 for step in search.steps[:2])
    after_s = search.timeout_s if ending == "timeout" else after_s

    def flip(step, at_s):
        refreshes = round(step.duration_ms / 10)
        return Flip(
            phase=step.phase, due_s=at_s, shown_s=at_s, stage="search", refreshes=refreshes, photodiode=step.photodiode
        )

    flips = []
    for cycle in range(int(after_s / (image_s + blank_s)) + 1):
        onset_s = 100 + cycle * (image_s + blank_s)
        flips += flip(search.steps[1], onset_s - blank_s), flip(search.steps[cycle % 2 * 2], onset_s)
    return TrialResult(
        trial_id=trial.id,
        ending=ending,
        refresh_hz=100,
        flips=() if ending in ("unshown", "interrupted") else tuple(flips),
        responses=(Response(input="click", time_s=100 + after_s, x=at[0], y=at[1]),) if ending == "click" else (),
        ended_s=100 + after_s,
        **more,
    )
