"""A mixed session in a real window, played by the simulated participant and watched from outside."""

import numpy as np

from flickerlab.controller.controller import Controller
from flickerlab.controller.monitor.traces import verify_timing
from flickerlab.controller.simulation.participant import SimulatedParticipant
from tests.rig.screen import rig
from tests.studies import HEIGHT, WIDTH, make_study
from tests.trials import CHANGE

CONDITIONS = {
    "noise": {"blank": "noise", "response": "key-click", "confidence_keys": [1, 2], "cue_ms": 200},
    "direct": {"blank_ms": 0, "response": "key", "key": "enter", "self_paced": True},
    "once": {"paradigm": "one-shot", "response": "yes-no", "feedback": "right-wrong", "fixation_ms": 100},
    "mud": {"paradigm": "mudsplash", "splash_deg": 0.5, "end_on_wrong_click": False},
    "slow": {"paradigm": "gradual", "fade_ms": 150, "feedback": "none"},
}


def test_every_paradigm_and_response_agrees_with_the_photodiodes(tmp_path):
    settings = {f"conditions.{name}.{key}": value for name, each in CONDITIONS.items() for key, value in each.items()}
    settings |= {"trial.image_ms": 250, "trial.blank_ms": 100, "trial.solution_s": 0.2, "trial.timeout_s": 10}
    study = make_study(tmp_path, len(CONDITIONS), trial__photodiode="top-left", **settings)
    spans = {}
    with rig(60, 480, 360) as screen, Controller(study) as controller, controller.connect(env=screen.env) as station:
        left, top = (screen.width - WIDTH) // 2, (screen.height - HEIGHT) // 2
        session = controller.session(station, "P1", mode="simulated")
        with (
            screen.photodiode(3, 3) as patch,
            screen.photodiode(left + CHANGE[0], top + CHANGE[1]) as change,
            SimulatedParticipant(screen, station.info, seed=3, typical_s=0.5) as participant,
        ):
            session.follow(participant)
            session.run(farewell=lambda: None)
        for trial in session.trials():
            spans[trial.condition] = trial, controller.store.result(trial.id)

    assert {trial.outcome for trial, _ in spans.values()} <= {"hit", "miss"} and len(spans) == len(CONDITIONS)
    assert spans["noise"][0].confidence and spans["noise"][0].locate_time_s and spans["mud"][0].outcome == "hit"

    def at_change(condition):
        _, result = spans[condition]
        seen = [each.colour for each in change if result.flips[1].shown_s - 0.05 < each.time_s < result.ended_s]
        return [colour for colour in seen if colour != (128, 128, 128)]

    assert len(set(at_change("mud"))) == len(set(at_change("direct"))) == 2
    steps = np.diff(at_change("slow"), axis=0).sum(axis=1)
    assert len(steps) > 2 and abs(np.sign(steps).sum()) == len(steps)

    rows = ((time_s, level) for (time_s, (level, _, _)) in patch)
    (trace := tmp_path / "trace.csv").write_text(_sampled(list(rows)))
    _, verdict = verify_timing(study, [trace])
    assert verdict.trials_covered == len(CONDITIONS) and verdict.lag_ms is not None
    assert verdict.wrong_picture == 0 and verdict.missed + verdict.unlogged <= verdict.phases / 4, verdict


def _sampled(changes):
    """Light is not linear in the level: a page's grey is far below both pictures' patches."""
    times_s = np.arange(changes[0][0], changes[-1][0] + 0.2, 0.001)
    levels = np.array([level for _, level in changes])[np.searchsorted([at for at, _ in changes], times_s, "right") - 1]
    return "time_s,level\n" + "\n".join(map("{:.4f},{:.3f}".format, times_s, (levels / 255) ** 2.2))
