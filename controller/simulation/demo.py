"""A small study with its session: played by hand on a screen, or by a simulated participant without one."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...progress import Progress, silent
from ..controller import Controller
from ..session.session import Session
from ..storage.records import Mode
from ..study import Study
from ..study.creating import create_study

PAIRS = 6
SETTINGS = {"session.trials": 5, "session.block": 3, "trial.timeout_s": 30}
SIMULATED_SETTINGS = {"trial.timeout_s": 5, "trial.solution_s": 1, "schedule.target_s": 3}  # to end within a minute
LARGEST = (1120, 700)


@contextmanager
def demo_session(
    folder: Path | None,
    *,
    settings: Mapping[str, object] | None = None,
    tell: Callable[[str], None] = print,
    progress: Progress = silent,
) -> Iterator[tuple[Study, Session]]:
    """Yield the study, and a session that is ready to `run`."""
    names = (Path(f"flickerlab-demo{f'-{number}' if number > 1 else ''}") for number in itertools.count(1))
    folder = folder or next(name for name in names if not name.exists())
    by_hand = bool(size := _size_for_this_screen())
    tell(f"Drawing {PAIRS} cartoon pairs into {folder}")
    made = create_study(
        folder,
        generate=PAIRS,
        size=size or LARGEST,
        magnitudes=(12, 22),
        areas=(0.004, 0.03),
        settings={**SETTINGS, **({} if by_hand else SIMULATED_SETTINGS), **(settings or {})},
        progress=progress,
    )
    study = made.study
    for note in made.notes:
        tell(note)
    with ExitStack() as stack:
        mode: Mode = "pilot" if by_hand else "simulated"
        screen = None
        if not by_hand:
            from .virtual_screen import virtual_screen

            tell("There is no screen, so a simulated participant plays on a virtual one.")
            screen = stack.enter_context(virtual_screen(1280, 800))
        controller = stack.enter_context(Controller(study))
        station = stack.enter_context(controller.connect(windowed=by_hand, env=screen.env if screen else None))
        session = controller.session(station, "demo", mode=mode)
        if screen:
            from .participant import SimulatedParticipant

            participant = SimulatedParticipant(screen, station.info, seed=study.settings.schedule.seed, typical_s=2.5)
            session.follow(stack.enter_context(participant))
        yield study, session


def _size_for_this_screen() -> tuple[int, int] | None:
    """None if there is no screen, also where DISPLAY names one that has gone."""
    import pyglet

    try:
        screen = pyglet.display.get_display().get_default_screen()
    except pyglet.display.xlib.NoSuchDisplayException:
        return None
    scale = min(1, 0.75 * screen.width / LARGEST[0], 0.75 * screen.height / LARGEST[1])
    return round(LARGEST[0] * scale), round(LARGEST[1] * scale)
