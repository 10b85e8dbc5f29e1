"""Files laid out as PsychoPy, jsPsych, E-Prime and OpenSesame write them, with made-up people."""

import csv
import io
import json
import random
import shlex
import shutil

import pytest

from flickerlab.analysis.analyse import analyse
from flickerlab.analysis.exchange.export import export
from flickerlab.analysis.exchange.importing import Reading, import_trials
from flickerlab.analysis.exchange.merging import merge
from flickerlab.controller.study import Study
from flickerlab.controller.study.withdrawal import withdraw
from flickerlab.errors import UserError
from flickerlab.tables.reading import read_table
from tests.records import HEADER, copy_of, holding, imported, rows
from tests.studies import flickerlab, make_study, reopen

TRIAL = ("participant", "position", "pair", "outcome", "response_time_s")
EXPECTED = [("7", "1", "s02", "hit", "4.25"), ("7", "2", "s00", "timeout", ""), ("7", "3", "s01", "miss", "9.5")]

PSYCHOPY = """\ufeffimage,side,trials.thisN,trials.thisIndex,mouse.x,mouse.time,correct,participant,session,expName,
,,,,,,,7,001,flicker,
pics/s02.png,left,0,2,[-18.0],[np.float64(4.25)],1,7,001,flicker,
pics/s00.png,right,1,0,[],[],,7,001,flicker,
pics/s01.png,left,2,1,"[3.0, 31.0]","[2.0, 9.5]",0.0,7,001,flicker,
,,,,,,,7,001,flicker,
"""
OPENSESAME = r""""acc","correct","correct_response","image","note","practice","response","response_time",\
"response_time_click","response_time_welcome","side","subject_nr"
"100","1","1","s02.png","said \"there\", twice","no","1","4250","4250","812","left","7"
"50","0","1","s00.png","NA","no","None","60001.2","60001.2","812","right","7"
"33","0","1","s01.png","NA","no","3","9500","9500","812","left","7"
""".replace(",\\\n", ",")
EPRIME_EXPORT = """C:\\data\\flicker-7-1.edat3
ExperimentName\tSubject\tSession\tAge\tBlock\tTrial\tProcedure\timage\tside\tShow.ACC\tShow.RT\tShow.RTTime
flicker\t7\t1\t0\t1\t1\tPractice\t\t\t1\t7000\t9000
flicker\t7\t1\t0\t2\t1\tMain\ts02.bmp\tleft\t1\t4250\t19000
flicker\t7\t1\t0\t2\t2\tMain\ts00.bmp\tright\t0\t0\t0
flicker\t7\t1\t0\t3\t1\tMain\ts01.bmp\tleft\t0\t9500\t99000
"""


def jspsych():
    screens = [{"trial_type": "survey-text", "rt": 3000, "stimulus": "<p>Welcome</p>", "subject": 7}]
    for name, side, correct, rt in (
        ("s02", "left", True, 4250),
        ("s00", "right", False, None),
        ("s01", "left", False, 9500),
    ):
        shown = {"stimulus": f'<img src="img/{name}.png"><img src="img/{name}_changed.png">', "side": side}
        screens += [
            {"trial_type": "fixation", "rt": None, **shown},
            {"trial_type": "flicker", "rt": rt, "correct": correct, **shown},
            {"trial_type": "feedback", "rt": 500, **shown},
        ]
    return [each | {"trial_index": at} for at, each in enumerate(screens)]


def jspsych_csv(screens):
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(key for each in screens for key in each), quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows({k: v if isinstance(v, str) else json.dumps(v) for k, v in each.items()} for each in screens)
    return text.getvalue()


def eprime_log(*, crashed=False):
    def frame(level, **cells):
        lines = [
            f"Level: {level}",
            "*** LogFrame Start ***",
            *(f"{k.replace('_', '.')}: {v}" for k, v in cells.items()),
        ]
        return ["\t" * (level - 1) + line for line in (*lines, "*** LogFrame End ***")]

    def trial(image, accuracy, rt):
        return frame(3, Procedure="TrialProc", Running="Trials", image=image, Show_ACC=accuracy, Show_RT=rt)

    lines = [
        "*** Header Start ***",
        "VersionPersist: 1",
        *(f"LevelName: {each}" for each in ("Session", "Block", "Trial")),
    ]
    lines += ["SessionTime: 15:49:52", "Subject: 7", "Session: 1", "Age: 0", "*** Header End ***"]
    lines += trial("s02.bmp", 1, 4250) + frame(2, Running="Blocks", side="left")
    lines += trial("s00.bmp", 0, 0) + frame(2, Running="Blocks", side="right") + trial("s01.bmp", 0, 9500)
    if not crashed:
        lines += frame(2, Running="Blocks", side="left") + frame(1, Subject=7, Session=1)
    return "\r\n".join([*lines, ""]).encode("utf-16")


FILES = {
    "psychopy.csv": PSYCHOPY,
    "opensesame.csv": OPENSESAME,
    "eprime-export.txt": EPRIME_EXPORT.encode("utf-16"),
    "eprime-log.txt": eprime_log(),
    "jspsych.json": json.dumps(jspsych(), indent=1),
    "jspsych.csv": jspsych_csv(jspsych()),
}


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, 4, trial__solution_s=0)


def saved(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("name", FILES)
def test_a_raw_file_imports_without_options_and_its_export_imports_elsewhere(study, tmp_path, name):
    fresh, path = copy_of(study, "fresh"), saved(tmp_path, name, FILES[name])
    done, again = import_trials(study, path), import_trials(study, path)
    assert rows(study, *TRIAL) == EXPECTED and rows(study, "side") == [("left",), ("right",), ("left",)]
    assert done.added + done.skipped == len(read_table(path, optional=["subject", "trial_index"]).rows)
    assert (again.added, again.already_there) == (0, 3)
    first = export(study, tmp_path / "first.csv").path
    import_trials(fresh, first)
    assert export(fresh, tmp_path / "second.csv").path.read_bytes() == first.read_bytes()


def test_an_eprime_log_has_each_levels_attributes_even_after_a_crash(study, tmp_path):
    import_trials(study, saved(tmp_path, "log.txt", eprime_log(crashed=True)))
    assert rows(study, *TRIAL) == EXPECTED
    assert rows(study, "Block", "Running", "Running[Block]", "SessionTime") == [
        ("1", "Trials", "Blocks", "15:49:52"),
        ("2", "Trials", "Blocks", "15:49:52"),
        ("", "Trials", "", "15:49:52"),
    ]


def test_a_folder_is_imported_whole_or_not_at_all(study, tmp_path):
    header = "image,loop.thisN,key.corr,key.rt,expName\n"
    saved(tmp_path, "data/ann.csv", f"{header}s00.png,0,1,2.5,x\ns01.png,1,,,x\n")  # stopped during a trial
    saved(tmp_path, "data/bob.csv", "image,loop.thisN,key.corr,expName\ns00.png,0,0,x\n")  # never pressed a key
    saved(tmp_path, "data/cy.csv", "\ufeff")
    saved(tmp_path, "data/ann.log", "0.1\tEXP\tCreated window")
    bad = saved(tmp_path, "data/dee.csv", f"{header}s09.png,0,1,2.5,x\n")
    with pytest.raises(UserError, match=r"dee\.csv, row 2.*no pair"):
        import_trials(study, tmp_path / "data")
    assert not study.results().participants
    done = import_trials(study, [tmp_path / "data", bad], Reading(skip=["unknown-pairs"]))
    assert rows(study, "participant", "outcome") == [("ann", "hit"), ("ann", "aborted"), ("bob", "timeout")]
    assert done.skipped == 1 and "each file's name is the id" in " ".join(done.notes)


def test_a_second_day_follows_the_first_together_or_apart(study, tmp_path):
    header, apart = "image,trials.thisN,correct,rt,participant,session\n", copy_of(study, "apart")
    days = [saved(tmp_path, f"{n}.csv", f"{header}s0{n},0,1,2,A,{n + 9}\ns0{n + 2},1,1,3,A,{n + 9}\n") for n in (0, 1)]
    import_trials(study, days[::-1])
    assert "follow them" in [import_trials(apart, day) for day in days][1].notes[0]
    assert rows(study, "position", "pair") == [("1", "s00"), ("2", "s02"), ("3", "s01"), ("4", "s03")]
    assert rows(apart, "position", "pair") == rows(study, "position", "pair")
    assert import_trials(apart, days).added == import_trials(study, days[1]).added == 0


@pytest.mark.parametrize(
    ("counter", "renumber", "positions"),
    [
        ([1, 2, 4, 5], None, [1, 2, 4, 5]),
        ([1, 2, 4, 5], True, [1, 2, 3, 4]),
        ([9, 12, 15, 18], None, [1, 2, 3, 4]),
        ([9, 12, 15, 18], False, [9, 12, 15, 18]),
        ([1, 2, 1, 2], None, [1, 2, 3, 4]),
        ([3, 0, 2, 1], None, [4, 1, 3, 2]),
    ],
)
def test_a_counter_is_kept_only_if_it_counts_trials(study, counter, renumber, positions):
    text = "participant,n,pair,outcome,rt\n" + "".join(f"A,{n},s0{at},hit,3\n" for at, n in enumerate(counter))
    done = imported(study, text, columns={"position": "n"}, renumber=renumber)
    assert [int(position) for _, position in sorted(rows(study, "pair", "position"))] == positions
    assert ("--renumber" in " ".join(done.notes)) == (max(positions) > 4)
    assert imported(study, text, columns={"position": "n"}, renumber=True).added == 0


def test_skipped_rows_show_that_a_counter_starts_again(study):
    lines = ["1,1,catch,1,900", "1,2,s00,1,900", "1,1,s01,1,900", "1,2,catch,1,900"]
    text = "\n".join(["Subject,Trial,image,Show.ACC,Show.RT", *lines])
    assert imported(study, text, columns={"position": "Trial"}, skip=["image=cat*"]).skipped == 2
    assert rows(study, "pair") == [("s00",), ("s01",)]


def test_rows_in_any_order_are_sorted_by_jspsychs_counter(study):
    screens = [each | {"subject": 7} for each in jspsych() if "correct" in each]
    for seed in range(3):
        imported(copy := copy_of(study, f"copy{seed}"), jspsych_csv(random.Random(seed).sample(screens, 3)))
        assert rows(copy, *TRIAL) == EXPECTED


def test_a_trial_of_two_timed_screens_needs_a_word_on_which_is_the_search(study):
    text = "subject,trial_index,trial_type,image,rt,correct\nA,1,key,s00,4250,\nA,2,click,s00,{},true\n"
    with pytest.raises(UserError, match=r"rows 2 and 3.*--time-from"):
        imported(study, text.format(600))
    imported(study, text.format(600), time_from="trial_type=key")
    imported(study, text.format("").replace("A,", "B,"))
    assert rows(study, "outcome", "response_time_s") == [("hit", "4.25")] * 2


def test_a_second_look_is_refused_or_skipped_but_never_taken_for_the_first(study):
    text = "subject,trial_index,image,rt,correct\nA,1,s00,null,null\nA,2,s01,900,true\nA,3,s00,800,true\n"
    with pytest.raises(UserError, match="--skip repeats"):
        imported(study, text)
    assert imported(study, text, skip=["repeats"]).skipped == 1
    assert rows(study, "pair", "outcome") == [("s00", "timeout"), ("s01", "hit")]


@pytest.mark.parametrize(
    ("text", "reading", "message"),
    [
        ("Subject,image,A.ACC,A.RT,B.RT\n1,s00,1,900,300", {}, "several columns.*A.RT, B.RT"),
        ("Subject,image,cue,A.ACC,A.RT\n1,s00,s01,1,900", {}, "several columns.*image, cue"),
        ("subject,image,correct,rt\n1,s00,1,3", {}, "no column called position.*--renumber"),
        ("subject,trial_index,image,correct,rt\n1,1,s00,1,3", {"outcomes": {"2": "hit"}}, "--outcome 1=hit"),
        ("subject,trial_index,image,correct,rt\n1,1,s00,,3", {}, "no outcome"),
        ("subject,trial_index,image,correct,rt\n1,1,s00,1,3", {"only": ["blok=2"]}, "no file has a column called blok"),
        ("subject,trial_index,image,correct,rt\n1,1,s00,1,3", {"only": ["subject=2"]}, "No row is a trial"),
        ("subject,trial_index,image,correct,rt,mode\n1,1,s00,1,3,easy", {}, "--column mode= with"),
        (f"{HEADER}A,1,s00,hit,3\n" + "".join(f"A,{n + 1},s0{n},miss,20.01\n" for n in (1, 2, 3)), {}, "timeout_s=20"),
        (OPENSESAME.replace("60001.2", "30001"), {}, r"trial\.timeout_s=30"),
    ],
)
def test_what_could_be_misread_is_refused(study, text, reading, message):
    with pytest.raises(UserError, match=message):
        imported(study, text, **reading)


def test_a_column_that_only_shares_our_name_is_kept(study):
    imported(study, f"mode,{HEADER}easy,A,1,s00,hit,3\n", columns={"mode": ""})
    assert rows(study, "mode", "imported_mode") == [("real", "easy")]


def test_misses_at_a_limit_that_was_not_stated_are_pointed_out(study):
    text = f"{HEADER}A,1,s00,miss,30.01\nA,2,s01,hit,4\nA,3,s02,miss,30\n"
    short = reopen(copy_of(study, "short"), trial__timeout_s=30)
    assert "2 misses lie at 30 s" in " ".join(imported(study, text).notes)
    imported(short, text)
    assert rows(short, "outcome") == [("timeout",), ("hit",), ("timeout",)]
    # The first study holds them as misses, and still knows the same rows, and the same person after a withdrawal.
    study = reopen(study, trial__timeout_s=30)
    assert imported(study, text).already_there == 3
    withdraw(study, "A")
    assert imported(study, text, site="Lima").withdrawn == 3


def test_the_labs_columns_pass_through_a_merge_and_go_with_a_withdrawal(study, tmp_path):
    other = copy_of(study, "other")
    imported(other, f"Name,remark,response_time,{HEADER}Zebedee,=sneezed,3000,A,1,s00,hit,3\n", drop=["name"])
    merge(study, other.folder)
    assert rows(study, "remark", "imported_response_time") == [("=sneezed", "3000")]
    assert holding(b"sneezed", study.folder) and not holding(b"Zebedee", study.folder, other.folder)
    withdraw(study, "A")
    merge(other, study.folder)
    assert not holding(b"sneezed", study.folder, other.folder)


@pytest.mark.parametrize(("policy", "label", "adaptive"), [(None, "unknown", True), ("random", "random", False)])
def test_an_unknown_order_is_labelled_and_not_taken_for_a_fixed_one(study, policy, label, adaptive):
    imported(study, f"{HEADER}A,1,s00,hit,3\n", policy=policy)
    assert rows(study, "policy") == [(label,)]
    assert [session.adaptive for session in study.results().sessions.values()] == [adaptive]


def test_a_dry_run_stores_nothing_and_an_order_can_be_stated_later(study, tmp_path):
    path = saved(tmp_path, "t.csv", PSYCHOPY)
    tried = import_trials(study, path, dry_run=True)
    assert tried.added == 3 and not study.results().participants
    assert import_trials(study, path) == tried
    assert [import_trials(study, path, Reading(policy=each)).added for each in ("random", "fixed")] == [0, 0]
    assert set(rows(study, "policy")) == {("random",)}


def test_a_studys_own_table_as_excel_saves_it(study):
    lines = (study.folder / "pairs.csv").read_text("utf-8-sig").replace(",", ";").splitlines()
    text = "\r\n".join([f"{lines[0]};artist", *(f"{line};Hélène O’Brien" for line in lines[1:])])
    (study.folder / "pairs.csv").write_bytes(text.encode("cp1252"))
    imported(study := Study(study.folder), f"{HEADER}A,1,s00,hit,3\n")
    assert rows(study, "artist") == [("Hélène O’Brien",)]


def test_the_methods_call_an_unknown_order_unknown(study):
    imported(study, f"{HEADER}A,1,s00,hit,3\nA,2,s01,hit,4\n")
    text = analyse(study).report.read_text("utf-8")
    assert "chosen in an unknown way" in text and "independent of the answers" not in text


def test_the_command_takes_a_fast_flicker_and_an_encoding(study, tmp_path):
    path = saved(tmp_path, "t.csv", f"{HEADER}Łukasz,1,s00,hit,3\n".encode("cp1250"))
    flickerlab("import", study.folder, path, "--set", "trial.image_ms=240", "--encoding", "windows-1250")
    assert [(who, how[:9]) for who, how in rows(study, "participant", "procedure")] == [("Łukasz", "240/80 ms")]


@pytest.mark.parametrize(
    ("sample", "trials"),
    [
        ("eprime-results", "1 hit 4.1, 2 hit 8.8, 3 timeout"),
        ("first-image-column", "1 original hit 3.5, 2 original hit 4.5"),
        ("psychopy-raw-results", "1 hit 4.25, 2 miss 9.5, 3 timeout"),
        ("timeouts-become-misses", "1 hit 4.1, 2 timeout, 3 miss 9, 4 timeout"),
        ("trial-index-as-position", "1 hit 2.5, 2 hit 3.2, 3 hit 3.9, 4 hit 4.6"),
    ],
)
def test_ordinary_files(outside_data, tmp_path, monkeypatch, sample, trials):
    shutil.copytree(outside_data / "ordinary-files" / sample, tmp_path / "sample")
    (tmp_path / "sample").chmod(0o755)
    monkeypatch.chdir(tmp_path / "sample")
    for line in (tmp_path / "sample" / "note.txt").read_text().splitlines():
        if line.startswith(("$ flickerlab init", "$ flickerlab import")):
            flickerlab(*shlex.split(line)[2:])
    found = rows(Study("study"), "position", "first_image", "outcome", "response_time_s")
    assert ", ".join(" ".join(filter(None, row)) for row in found) == trials
