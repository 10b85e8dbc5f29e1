"""One viewing of two pictures, written as each tracker would, must come back in picture pixels."""

import numpy as np
import pytest

from flickerlab.analysis.gaze.fixation_table import read_fixations
from flickerlab.analysis.gaze.trackers import read_recordings
from flickerlab.errors import UserError
from tests.analysis.gaze.tracker_files import write, xdf_of
from tests.model.gaze.simulated_tracker import replay

SIZE, SCREEN, CORNER = (400, 300), (1000, 800), np.array([300, 250])
POINTS = np.array([(50, 60), (200, 150), (350, 40), (100, 250), (300, 200), (20, 20)])
NAMES = ["farm.jpg"] * 3 + ["old town.png"] * 3
# The picture, its start in ms, and x and y on the screen. Each lasts 200 ms, and a saccade 40.
ROWS = [(NAMES[at], 5000 + 240 * at + 1000 * (at > 2), *POINTS[at] + CORNER) for at in range(6)]
TRIALS = ROWS[:3], ROWS[3:]


def samples_of(trial, rate_hz):
    _, starts_ms, x, y = zip(*trial, strict=True)
    samples, _ = replay(x, y, [200] * 3, px_per_deg=20, rate_hz=rate_hz)
    return zip(starts_ms[0] + 1000 * samples.time_s, samples.x, samples.y, strict=True)


def asc(naming="!V IMGLOAD CENTER ..\\img\\{} 500 400", when="before", events=True, eyes="R"):
    lines = ["** CONVERTED FROM p7.edf", "MSG 10 DISPLAY_COORDS 0 0 999 799", "MSG 20 !CAL", "5051.9 116.27 -3"]
    for trial in TRIALS:
        name, start = trial[0][:2]
        at = {"before": start - 20, "onset": start + 5, "after": start + 750}[when]
        lines += [f"MSG\t{start - 50} TRIALID 1", f"MSG\t{at + 7} 7 {naming.format(name)}"]
        lines += [f"START\t{start} \t{'LEFT ' * len(eyes[1:])}RIGHT\tSAMPLES\tEVENTS"]
        if events:
            lines += [f"EFIX {eye}  {t}\t{t + 198}\t200\t {x}.0\t {y}.0\t 900" for _, t, x, y in trial for eye in eyes]
        else:
            lines += [f"{t:.0f}\t{x - 9}\t{y}\t900\t{x + 9}\t{y}\t900\t....." for t, x, y in samples_of(trial, 500)]
            lines += [f"{start + 700}\t .\t .\t0.0\t .\t .\t0.0\t....."]
        lines += [f"END\t{start + 720}"]
    return "\r\n".join([*lines, "EFIX R 99"])


def smi(separator):
    lines = ["[BeGaze]", "Subject:\tp7", "Calibration Area:\t1000\t800", "", "Table Header for Fixations:"]
    rows = [["Event Type", "Trial", "Number", "Start", "End", "Duration", "Location X", "Location Y"]]
    for number, trial in enumerate(TRIALS, 1):
        rows += [["UserEvent", number, 1, trial[0][1] * 1000 - 9, f"# Message: {trial[0][0]}"]]
        for _, t, x, y in trial:
            rows += [[f"Fixation {eye}", number, 1, t * 1000, t * 1000 + 200_000, 200_000, x, y] for eye in "LR"]
            rows += [["Saccade L", number, 1, t * 1000 + 200_000, t * 1000 + 240_000, 40_000, 1, 1, 2, 2]]
    return "\n".join(lines + [separator.join(map(str, row)) for row in rows])


def by_sample(header, fixation, saccade):
    lines = [header]
    for at, (name, t, x, y) in enumerate(ROWS, 1):
        cells = {"name": name, "at": at, "x": x, "y": y, "px": x - CORNER[0], "py": y - CORNER[1]}
        lines += [fixation.format(ms=ms, us=ms * 1000, **cells) for ms in range(t, t + 200, 20)]
        lines += [saccade.format(ms=ms, us=ms * 1000, **cells) for ms in (t + 200, t + 220)]
    return "\n".join(lines)


STUDIO = by_sample(
    "ParticipantName,MediaName,RecordingTimestamp,FixationIndex,GazeEventType,GazeEventDuration,"
    "FixationPointX (MCSpx),FixationPointY (MCSpx)",
    "p7,{name},{ms},{at},Fixation,200,{px},{py}",
    "p7,{name},{ms},,Saccade,40,,",
)
PRO_LAB = by_sample(
    "Recording timestamp\tParticipant name\tRecording resolution width\tRecording resolution height\tEvent\t"
    "Presented Stimulus name\tPresented Media name\tPresented Media width\tPresented Media height\t"
    "Presented Media position X (DACSpx)\tPresented Media position Y (DACSpx)\tEye movement type\t"
    "Gaze event duration\tEye movement type index\tFixation point X\tFixation point Y\t"
    "Fixation point X (MCSnorm)\tFixation point Y (MCSnorm)\tGaze point X\tGaze point Y",
    "{us}\tp7\t1000\t800\t\ts\t{name}\t400\t300\t300\t250\tFixation\t200\t{at}\t{x}\t{y}\t0,5\t0,5\t{x}\t{y}",
    "{us}\tp7\t1000\t800\tKeyboardEvent\ts\t{name}\t400\t300\t300\t250\tSaccade\t40\t{at}\t\t\t\t\t\t",
)
DATA_VIEWER = "\n".join(
    [
        "RECORDING_SESSION_LABEL\tTRIAL_INDEX\tTRIAL_START_TIME\tscene\tCURRENT_FIX_START\tCURRENT_FIX_DURATION\t"
        "CURRENT_FIX_X\tCURRENT_FIX_Y"
    ]
    + [
        f"p7\t{number}\t{trial[0][1]}\t{name}\t{t - trial[0][1]}\t200\t{x}\t{y}"
        for number, trial in enumerate(TRIALS)
        for name, t, x, y in trial
    ]
)
SAMPLE_REPORT = "\n".join(
    ["RECORDING_SESSION_LABEL,TRIAL_INDEX,TIMESTAMP,LEFT_GAZE_X,LEFT_GAZE_Y,RIGHT_GAZE_X,RIGHT_GAZE_Y,SAMPLE_MESSAGE"]
    + [
        f"p7,{number},{t:.0f},.,.,{x:.1f},{y:.1f},{'.' if at else 'show ' + trial[0][0].replace('old ', 'old_')}"
        for number, trial in enumerate(TRIALS)
        for at, (t, x, y) in enumerate(samples_of(trial, 250))
    ]
)
BEGAZE = "\n".join(
    [
        "Trial,Stimulus,Participant,Category,Eye L/R,Event Start Trial Time [ms],Event Duration [ms],"
        "Fixation Position X [px],Fixation Position Y [px]"
    ]
    + [
        f"Trial00{number},{name},p7,Fixation,{eye},{t - trial[0][1]},200,{x},{y}"
        for number, trial in enumerate(TRIALS)
        for name, t, x, y in trial
        for eye in ("Left", "Right")
    ]
)


def xdf(kind="Gaze"):
    samples = [(t / 1000, x / 1000, y / 800) for trial in TRIALS for t, x, y in samples_of(trial, 120)]
    return xdf_of(samples, [(trial[0][1] / 1000, f'{{"image": "{trial[0][0]}"}}') for trial in TRIALS], kind)


@pytest.fixture
def saved(tmp_path):
    return lambda content, name="p7.txt": write(tmp_path / name, content)


FILES = {
    "asc": (asc(), {}),
    "asc of both eyes, named at onset": (asc("!V IMGLOAD TOP_LEFT {} 300 250", "onset", eyes="LR"), {}),
    "asc named afterwards": (asc("!V TRIAL_VAR scene {}", "after"), {}),
    "asc of samples": (asc(events=False, eyes="LR"), {}),
    "smi": (smi("\t"), {}),
    "smi with commas": (smi(","), {}),
    "begaze": (BEGAZE, {"screen": SCREEN}),
    "tobii studio": (STUDIO, {"screen": SCREEN}),
    "tobii pro lab": (PRO_LAB.replace("farm.jpg", "Farm.JPG", 1).replace("Fixation\t", "FIXATION\t", 1), {}),
    "data viewer": (DATA_VIEWER.encode("utf-16"), {"shown": "400x300+300+250"}),
    "sample report": (SAMPLE_REPORT, {"screen": SCREEN}),
    "xdf": (xdf(), {"screen": SCREEN}),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_fixations_in_picture_pixels(saved, kind):
    content, options = FILES[kind]
    table = read_fixations(saved(content), SIZE, px_per_deg=20, **options)
    assert [name.replace("_", " ") for name in table.pictures] == ["farm", "old town"]
    assert np.column_stack([table.fixations.x, table.fixations.y]) == pytest.approx(POINTS, abs=0.5)
    assert table.fixations.index.tolist() == [0, 1, 2] * 2
    assert table.fixations.duration_ms == pytest.approx([200] * 6, abs=15)


@pytest.mark.parametrize("kind", FILES)
def test_a_recording_is_on_the_trackers_screen_and_clock(saved, kind):
    (recording,) = read_recordings(saved(FILES[kind][0]), screen_px=SCREEN)
    times_s, *_, x, _ = recording.fixations or recording.samples
    assert (recording.observer, recording.screen_px) == ("p7", SCREEN)
    assert (recording.timed, recording.on_screen) == (kind != "begaze", kind != "tobii studio")
    assert times_s[0] == pytest.approx(5 * recording.timed, abs=1e-3)
    assert x[0] == pytest.approx(50 + 300 * recording.on_screen)


def test_messages_come_with_their_offsets_and_clocks_corrected(saved):
    (eyelink,), (streams,) = read_recordings(saved(asc("go {}"))), read_recordings(saved(xdf()), screen_px=SCREEN)
    assert (4.98, "go farm.jpg") in eyelink.messages
    assert streams.messages[0] == (pytest.approx(5), '{"image": "farm.jpg"}')


def test_a_folder_holds_several_people_and_a_blink_is_no_saccade(saved, tmp_path):
    saved(asc(), "a.asc")
    saved(asc().replace("5240\t5438\t200", "5400\t5438\t40"), "b.ASC")
    fixations = read_fixations(tmp_path, SIZE).fixations
    assert [len(each.saccades(20).cell) for each in fixations.by_observer()] == [4, 3]


def test_scaled_pictures_are_converted_and_assumptions_are_said(saved):
    assert read_fixations(saved(asc("!V IMGLOAD FILL {}")), (500, 400)).fixations.x[0] == 175
    table = saved("image,observer,x,y\na,1,500,400\na,1,750,25\n")
    fitted = read_fixations(table, SIZE, screen=SCREEN, shown="fit")
    assert (fitted.fixations.x.tolist(), fitted.fixations.y.tolist(), fitted.notes) == ([200, 300], [150, 0], [])
    assert "another shape" in read_fixations(saved(PRO_LAB), (400, 400)).notes[0]
    assert "centred" in read_fixations(saved(smi("\t")), SIZE).notes[0]
    assert "screen's size is not given" in read_fixations(saved(DATA_VIEWER), SCREEN).notes[0]
    assert "does not name its pictures" in read_fixations(saved(asc("go")), SIZE).notes[-1]


@pytest.mark.parametrize(("scale", "corner"), [(1, (112, 84)), (1.28, (0, 0))])
def test_screen_pixels_do_not_pass_for_picture_pixels(saved, scale, corner):
    def table(points):
        return saved("image,observer,x,y\n" + "".join(f"a,1,{x:.1f},{y:.1f}\n" for x, y in points))

    points = np.random.default_rng(0).normal((400, 300), (190, 140), (1000, 2))
    assert "off the picture" in read_fixations(table(points), (800, 600)).notes[0]
    inside = points[((points > 0) & (points < (800, 600))).all(axis=1)]
    with pytest.raises(UserError, match="give --screen"):
        read_fixations(table(inside * scale + corner), (800, 600))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"SR_RESEARCH_1000FILE\n", {}, "edf2asc"),
        (asc().replace("5240\t", "soon\t"), {}, "line 9 is not as EyeLink"),
        ("MSG 1 hello", {}, "neither fixations nor samples"),
        ("START 1 RIGHT\nEVENTS\tHREF\tRIGHT\n", {}, "HREF positions"),
        (asc(), {"shown": "big"}, "give fit, fill"),
        (smi("\t").replace("1000\t800", "320\t240"), {}, "larger than the screen"),
        (xdf(), {}, "fractions of the screen"),
        (xdf(kind="EEG"), {}, "no streams of gaze"),
        (xdf()[:60], {}, "XDF|no streams"),
        (STUDIO, {"columns": {"scene": "x"}}, "put our name first"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_mistakes_are_named(saved, content, options, message):
    with pytest.raises(UserError, match=message):
        read_fixations(saved(content), SIZE, **options)


@pytest.mark.parametrize("name", ["data-viewer/report.txt", "event-file/p1.asc", "tobii-export/export.tsv"])
def test_ordinary_exports_load(outside_data, name):
    fixations = read_fixations(outside_data / f"ordinary-files/gaze-{name}", (800, 600)).fixations
    assert (len(fixations), len(fixations.without_first().saccades(30).cell)) == (300, 276)
