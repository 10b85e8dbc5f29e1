"""A whole session in each set-up: a real one if the station is accepted, or else a pilot."""

import shutil
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from Xlib import XK, X
from Xlib.display import Display

from flickerlab.controller.controller import Controller
from flickerlab.controller.study import Study
from flickerlab.errors import UserError

from .set_ups import NAMES, save, scanned_out, set_up


@contextmanager
def turning_pages():
    done = threading.Event()

    def press_space():
        with closing(Display()) as server:
            while not done.wait(0.5):
                for kind in (X.KeyPress, X.KeyRelease):
                    server.xtest_fake_input(kind, server.keysym_to_keycode(XK.XK_space))
                server.sync()

    (thread := threading.Thread(target=press_space)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def sit(controller, participant, after_first_trial):
    record = {"refusal": ""}
    with controller.connect() as station:
        try:
            session = controller.session(station, participant)
        except UserError as refusal:
            record["refusal"], session = str(refusal), controller.session(station, participant, mode="pilot")
        acknowledge, waiting = station.acknowledge, [after_first_trial]

        def note_trial(trial_id):
            acknowledge(trial_id)
            while waiting:
                waiting.pop()()

        station.acknowledge = note_trial
        with scanned_out(record), turning_pages():
            try:
                session.run()
            except UserError as refusal:
                record["stopped"] = str(refusal)
    record["trials"] = []
    for trial in session.trials():
        if not (result := controller.store.result(trial.id)):
            continue
        flips = [(flip.phase == "blank", flip.shown_s, flip.refreshes) for flip in result.flips[1:]]
        facts = {"notes": trial.timing_notes, "clock": result.flip_clock, "swaps": result.swaps}
        record["trials"].append({"good": trial.timing_ok, "flips": flips, **facts})
    return record


def main(names):
    records = {}
    with Controller(Study(Path(shutil.copytree("/opt/project/extras/study", "/run/study")))) as controller:
        for number, name in enumerate(names):
            with set_up(name) as after_first_trial:
                records[name] = sit(controller, f"P{number}", after_first_trial)
    shutil.rmtree("/run/study")
    save("flickerlab", records)


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
