"""Writes tests/released/v1 with release 0.1.0 (commit d1c69ab). The suite does not run it.

From a checkout of that commit, with its environment and Xvfb, since it uses that commit's test helpers:

    PYTHONPATH=. .venv/bin/python -P THIS_FILE NEW_FOLDER
"""

import gzip
import json
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
import psutil
from msgspec.structs import replace
from PIL import Image

import flickerlab as api
from flickerlab.console.access import load_token
from flickerlab.console.certificates import self_signed
from flickerlab.controller.kiosk import Kiosk
from flickerlab.controller.monitor.calibrating import install_fit, measure_monitor, open_station, verify_monitor
from flickerlab.controller.monitor.dossier import install
from flickerlab.controller.monitor.traces import verify_timing
from flickerlab.controller.records import Event, ParticipantRecord, SessionRecord, TrialRecord
from flickerlab.controller.station import LinkLost, LinkRestored
from flickerlab.controller.stations_pairing import add_station
from flickerlab.protocol.messages import Answered, Flip, Incident, SolutionShown
from tests.calibration import traces
from tests.calibration.monitors import MONITORS, Monitor, PixelMeter, profile_of
from tests.controller.paired_display import display, free_port
from tests.controller.stations import eventually
from tests.rig.screen import rig
from tests.studies import CHANGE, COMMAND, HEIGHT, INFO, WIDTH, ScriptedStation, result_of, scene, write_pairs
from tests.studies import flickerlab as command

SETTINGS = {
    "schedule.seed": 1,
    "trial.timeout_s": 5,
    "trial.solution_s": 0,
    "session.trials": 3,
    "session.practice": 1,
    "schedule.target_s": 3,
    "kiosk.trials": 2,
    "snapshots.keep": 1,
    "intake.consent": "This is a made-up study. Do you agree to take part?",
    "intake.questions": [{"id": "glasses", "text": "Do you wear glasses?", "answers": ["Yes", "No"]}],
}
SELECTIONS = {"real-lab": ("real", "lab"), "real-kiosk": ("real", "kiosk"), "pilot-lab": ("pilot", "lab")}
SELECTIONS["simulated-lab"] = ("simulated", "lab")
random = np.random.default_rng(0)


def at_home(home):
    os.environ.update({f"XDG_{kind}_HOME": str(home / kind.lower()) for kind in ("CONFIG", "STATE")})
    (folder := home / "config" / "flickerlab").mkdir(parents=True, exist_ok=True)
    return folder


def make_study(work, folder):
    source = write_pairs(work / "source", 8)
    other = scene(0)
    other[40:60, 60:85] = (250, 30, 30)
    Image.fromarray(other).save(source / "s00_second.png")
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[42:62, 60:82] = 255
    Image.fromarray(mask).save(source / "s01_mask.png")
    rows = [f"s{n:02},s{n:02}.png,s{n:02}_changed.png,{'s01_mask.png' * (n == 1)},,{'ab'[n % 2]}" for n in range(8)]
    rows = ["pair,original,changed,mask,scene,kind", *rows, "s00b,s00.png,s00_second.png,,s00,b"]
    (source / "pairs.csv").write_text("\n".join(rows))
    return api.create_study(folder, source=source, settings=SETTINGS).study


def shown(ending="click", later_s=0, **more):
    """A trial's script: its result, and its solution. It begins at 100 s on the station's clock, or later."""

    def reports(trial):
        result = result_of(trial, ending, **{"after_s": round(random.uniform(1.2, 4.2), 3)} | more)
        result = replace(
            result,
            flips=tuple(replace(f, due_s=f.due_s + later_s, shown_s=f.shown_s + later_s) for f in result.flips),
            click=result.click and replace(result.click, time_s=result.click.time_s + later_s),
            ended_s=result.ended_s + later_s,
        )
        if ending not in ("click", "timeout"):
            return [result]
        flips = (Flip(phase="first", due_s=result.ended_s + 0.1, shown_s=result.ended_s + 0.1),)
        return [result, SolutionShown(trial_id=trial.id, flips=flips, ended_s=result.ended_s + 0.2)]

    return reports


def late(trial):
    """A hit with a mistimed flip, and a click that has no event time."""
    result = result_of(trial, after_s=3.3)
    flips = list(result.flips)
    flips[3] = replace(flips[3], shown_s=flips[3].shown_s + 0.03)
    return [replace(result, flips=tuple(flips), click=replace(result.click, clock="dispatch"))]


def answering(*choices, leaves_at=None):
    def answer(screen):
        if screen.title == leaves_at:
            return [Answered(screen_id=screen.id, how="timeout")]
        if not (values := [button.value for button in screen.buttons]):
            return [Answered(screen_id=screen.id, how="continued")]
        value = next((each for each in choices if each in values), values[0])
        return [Answered(screen_id=screen.id, how="button", value=value)]

    return answer


def station(*trials, site="North", answer=None, **info):
    info = replace(INFO, site=site, **info)
    return ScriptedStation(*trials, info=info, answer=answer or answering(), otherwise=shown())


def sit(study, participant, at, settings=None, **options):
    with api.Controller(api.Study(study.folder, settings)) as controller:
        session = controller.session(at, participant, **options)
        session.run()
    return session


def visit(study, at):
    with api.Controller(study, venue="kiosk") as controller:
        Kiosk(controller, controller.conductor(at)).visit()
        return controller.store.select(ParticipantRecord)[-1]


def import_rows(study, work, site, *people):
    rows = ["participant,age,position,pair,outcome,response_time_s"]
    for person in people:
        rows += [f"{person},41,1,s02,hit,2.5", f"{person},41,2,s03,timeout,", f"{person},41,3,s05,miss,3.25"]
    (work / "table.csv").write_text("\n".join(rows))
    api.import_trials(study, work / "table.csv", api.Reading(site=site))


def withdrawals(study, work):
    """First, since a withdrawal erases the fits of the sessions before it. Returns the visitor's code."""
    sit(study, "007", station(), age=52)
    sit(study, "P00", station(), age=28)
    import_rows(study, work, "Lima", "L9")
    import_rows(study, work, "", "X9")
    code = visit(study, station(answer=answering("33", "30"))).withdrawal_code
    for person in ("007", "L9", "X9", code):
        api.withdraw(study, person)
    return code


def scripted_sessions(study, work):
    incidents = tuple(
        Incident(kind=kind, time_s=101.5 + n / 10, duration_s=0.25)
        for n, kind in enumerate(("stall", "focus_lost", "hidden", "resized"))
    )
    first = sit(study, "P01", station(shown(), shown(), shown(at=(5, 110)), shown("timeout")), age=31)
    with study.store() as store:
        store.set_notes(first.record.id, "Made-up notes.\nA second line, with ünïcödé.")

    def lost(trial):
        return [LinkLost(reason="The link was cut."), LinkRestored(restarted=True)]

    faults = (shown(), shown("unshown"), shown("aborted"), lost, shown(after_s=3.0, incidents=incidents), late)
    faults += (shown(after_s=0.4), shown("interrupted"))
    sit(study, "P02", station(*faults), {"session.trials": 6}, age=9, answers={"glasses": "No"})
    sit(study, "Try1", station(), {"schedule.policy": "balanced", "session.practice": 0}, age=40, mode="pilot")
    sit(study, "Sim1", station(), {"session.trials": 1, "session.practice": 0}, mode="simulated")
    sit(study, "P03", station(shown(), shown(), shown("stopped")), {"schedule.policy": "measure"}, age=67)
    api.exclude(study, "P03", "did not follow the instructions")
    import_rows(study, work, "Lima", "L1")
    gone = answering("12", "10", leaves_at=study.settings.text.kiosk_still_there)
    visit(study, station(shown(), shown("timeout"), answer=gone))
    sit(study, "P01", station(), {"session.trials": 2})

    calibrated = station(*(shown(later_s=7 * n, after_s=4.1 - n / 2) for n in range(3)))
    install(calibrated, profile_of(Monitor()))
    session = sit(study, "P04", calibrated, {"trial.photodiode": "top-left", "session.practice": 0}, age=24)
    photodiode(study, session, work / "trace.csv")


def photodiode(study, session, path):
    phases = [(99, "grey")]
    with study.store() as store:
        for trial in store.select(TrialRecord, session=session.record.id):
            result = store.result(trial.id)
            phases += [*((flip.shown_s, flip.phase) for flip in result.flips), (result.ended_s + 0.5, "grey")]
    trace = traces.record(phases)
    times_s, levels = vars(trace).values()
    path.write_text("time_s,level\n" + "".join(f"{t},{level}\n" for t, level in zip(times_s, levels, strict=True)))
    verify_timing(study, [path], session=session.record.id)


def crash(study, screen, participant, journal, *options):
    """A real session whose controller dies in its second trial, before the click."""
    arguments = ["run", study.folder, "--participant", participant, "--age", 35, "--set", "session.practice=0"]
    arguments += ["--answer", "consent=participant", "--answer", "glasses=Yes", *options]
    env = screen.env | {name: value for name, value in os.environ.items() if name.startswith("XDG_")}

    def count(kind):
        return journal.read_bytes().count(f'"{kind}"'.encode()) if journal.exists() else 0

    def click():
        time.sleep(1.6)
        screen.click((screen.width - WIDTH) // 2 + CHANGE[0], (screen.height - HEIGHT) // 2 + CHANGE[1])

    with subprocess.Popen([*COMMAND, *map(str, arguments)], env=env, stdin=subprocess.DEVNULL) as controller:
        eventually(lambda: count("Started") or not screen.press("space"), 120)
        click()
        eventually(lambda: count("Started") == 2)
        controller.send_signal(signal.SIGSTOP)
        click()
        eventually(lambda: count("Finished") == 2)
        for process in psutil.Process(controller.pid).children(recursive=True):
            process.kill()
        controller.kill()


def real_sessions(study, out):
    with rig(width=640, height=480) as screen:
        text = f'name = "booth"  # by the door\nsite = "North"\nviewing_distance_cm = 60\nport = {free_port()}\n'
        (at_home(out / "station") / "station.toml").write_text(text + "screen_width_cm = 30\n")
        env = screen.env | {name: value for name, value in os.environ.items() if name.startswith("XDG_")}
        config = at_home(out / "controller")
        (config / "station.toml").write_text('name = "laptop"\nsite = "North"\n')
        load_token(config / "console" / "token")
        self_signed(config / "console" / "tls.pem", ["laptop"])
        with subprocess.Popen([*COMMAND, "station", "pair"], env=env, stderr=subprocess.PIPE, text=True) as pairing:
            add_station(*shlex.split(next(line for line in pairing.stderr if "station add" in line))[-2:])
            pairing.wait()
        with display(env) as running:
            eventually(lambda: screen.pixel(1, 1) != (0, 0, 0), 120)
            with open_station("booth") as booth:
                meter = PixelMeter(screen, MONITORS["gamma 2.2"])
                readings = measure_monitor(booth, meter, out / "readings.csv", short=True)
                profile = install_fit(booth, readings).profile
                verify_monitor(booth, PixelMeter(screen, Monitor(white_cd_m2=60)))
                verify_monitor(booth, meter)
            history = command("calibrate", "history", "--display", "booth", "--json").stdout
            crash(study, screen, "P05", out / "station/state/flickerlab/display/journal", "--display", "booth")
            for process in psutil.Process(running.pid).children(recursive=True):
                process.kill()
        crash(study, screen, "P06", study.folder / ".display" / "journal")
    with study.store():  # closing it moves the write-ahead log into the file
        pass
    return {"profile_id": profile.id, "history": json.loads(history)}


def gaze_priors(work, path):
    rows = ["image,observer,age_group,x,y,duration_ms"]
    for group, spread in (("4-6", 60), ("18+", 110)):
        for observer in range(20):
            points = np.clip(random.normal((400, 300), spread, (14, 2)), 0, (799, 599))
            rows += [f"a,{group}{observer},{group},{x:.0f},{y:.0f},{random.integers(150, 400)}" for x, y in points]
    (work / "fixations.csv").write_text("\n".join(rows))
    command("gaze", "learn", work / "fixations.csv", "--size", "800x600", "--px-per-deg", 24, "--out", work / "p.json")
    shutil.copy(work / "p.json", path)


def whole_record(folder):
    with api.Study(folder).store() as store:
        sessions, trials = store.select(SessionRecord), store.select(TrialRecord)
        return {
            "participants": store.select(ParticipantRecord),
            "sessions": sessions,
            "catalogues": {each.catalogue: store.catalogue(each.catalogue) for each in sessions},
            "trials": trials,
            "events": store.select(Event),
            "results": {each.id: store.result(each.id) for each in trials},
            "solutions": {each.id: store.solution(each.id) for each in trials},
            "decisions": {each.id: store.decision(each.id) for each in trials},
        }


def expectations(out, work, known):
    """What this release reads from copies of the files."""

    def copy(name, *, journal=True):
        folder = Path(tempfile.mkdtemp(dir=work)) / name
        return shutil.copytree(out / name, folder, ignore=None if journal else shutil.ignore_patterns(".display"))

    def printed(*arguments):
        return json.loads(command(*arguments, "--json").stdout)

    def exported(folder, mode="real", venue="all"):
        study = api.Study(folder)
        api.export(study, work / "trials.csv", results=study.results().select(mode=mode, venue=venue))
        return (work / "trials.csv").read_text("utf-8-sig")

    north, restored = copy("north"), copy("north", journal=False)
    api.restore(api.Study(restored))
    exports = {f"north-{name}": exported(north, *choice) for name, choice in SELECTIONS.items()}
    exports |= {"north-undelivered": exported(copy("north", journal=False)), "north-restored": exported(restored)}
    exports["south"] = exported(copy("south"))
    for ours, theirs in (("north", "south"), ("south", "north")):
        api.merge(api.Study(merged := copy(ours)), [copy(theirs)], accept_differences=True)
        exports[f"{theirs}-into-{ours}"] = exported(merged)
    fresh = copy("south")
    shutil.rmtree(fresh / "snapshots", ignore_errors=True)
    (fresh / "results.sqlite").unlink()
    known |= {
        "exports": exports,
        "record": {"north": whole_record(north), "south": whole_record(copy("south"))},
        "status": printed("status", north),
        "replay": {"north": printed("replay", north), "south": printed("replay", copy("south"))},
        "predict": printed("predict", north, "--age", 30),
        "predict_from_model": printed("predict", fresh, "--set", f"model.start_from={out / 'model.json'}"),
        "gaze_priors": printed("gaze", "priors", "--priors", out / "gaze-priors.json"),
        "calibrate_fit": printed("calibrate", "fit", out / "readings.csv", "--plot", work / "fit.png"),
        "stations": printed("station", "list"),
    }
    text = msgspec.json.format(msgspec.json.encode(known), indent=1)
    for folder in (out, work):
        text = text.replace(f"{folder}/".encode(), b"")
    (out / "expected.json.gz").write_bytes(gzip.compress(text, mtime=0))


def tidy(out):
    """Caches, locks and logs name this machine's paths, and hold nothing that lasts."""
    for pattern in (".cache", "*.lock", "lock", "*.log", "contact-sheet*", "pixels*"):
        for path in list(out.rglob(pattern)):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def main(out, work):
    platform.node = lambda: "laptop"
    at_home(work / "scripted")
    north = make_study(work, out / "north")
    south, west = (api.Study(shutil.copytree(north.folder, to)) for to in (out / "south", work / "west"))
    known = {"withdrawn": ["007", "L9", "X9", withdrawals(north, work)]}
    sit(south, "P01", station(site="South"), age=45)
    sit(south, "S02", station(shown(), shown("timeout"), site="South"), age=19)
    sit(west, "P02", station(site="West", px_per_cm=13), {"session.trials": 1}, age=58)
    scripted_sessions(north, work)
    api.merge(north, [west.folder], accept_differences=True)
    known["calibration"] = real_sessions(north, out)
    shutil.rmtree(south.folder / "snapshots")
    tidy(out)
    taught = shutil.copytree(north.folder, work / "taught")
    command("predict", taught, "--save-model", out / "model.json")
    gaze_priors(work, out / "gaze-priors.json")
    expectations(out, work, known)
    tidy(out)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
