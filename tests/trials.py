"""What a trial shows, and the results that a display would report for it."""

from flickerlab.protocol.messages import Click, Flip, TrialResult

CHANGE = (70, 50)  # inside the change of every pair of tests/studies.py


def pictures_of(trial):
    """The digests of the first picture, the second and the outline."""
    return trial.first, trial.second, trial.outline.digest


def result_of(trial, ending="click", after_s=2.0, at=CHANGE, **more):
    """A perfectly timed trial on a 100 Hz screen, with its onset at 100 s."""
    image_s, blank_s = round(trial.image_ms / 10) / 100, round(trial.blank_ms / 10) / 100
    after_s = trial.timeout_s if ending == "timeout" else after_s
    flips = []
    for cycle in range(int(after_s / (image_s + blank_s)) + 1):
        onset_s = 100 + cycle * (image_s + blank_s)
        flips.append(Flip(phase="blank", due_s=onset_s - blank_s, shown_s=onset_s - blank_s))
        flips.append(Flip(phase=("first", "second")[cycle % 2], due_s=onset_s, shown_s=onset_s))
    return TrialResult(
        trial_id=trial.id,
        ending=ending,
        refresh_hz=100,
        image_refreshes=round(image_s * 100),
        blank_refreshes=round(blank_s * 100),
        flips=() if ending in ("unshown", "interrupted") else tuple(flips),
        click=Click(time_s=100 + after_s, x=at[0], y=at[1]) if ending == "click" else None,
        ended_s=100 + after_s,
        **more,
    )
