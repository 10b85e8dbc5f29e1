"""The report as a user gets it: through the store, the command, the files and a browser."""

import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace as changed

from flickerlab.analysis.analyse import analyse, select
from flickerlab.analysis.exchange.export import export
from flickerlab.analysis.exchange.importing import Reading, import_trials
from flickerlab.analysis.report import page
from flickerlab.calibration.photodiode import Verdict
from flickerlab.controller.monitor.state import install
from flickerlab.controller.storage.recorded import RecordedSettings
from flickerlab.controller.study import Study
from flickerlab.errors import UserError
from flickerlab.tables.reading import read_table
from tests.analysis.planted import results_of, store_in, with_outliers, world_of
from tests.calibration.monitors import Monitor, power, profile_of
from tests.scripted import INFO, ScriptedStation
from tests.studies import flickerlab, make_study, reopen, sit
from tests.trials import result_of

AWKWARD = "=<script>alert(1)</script> $\\frac{$ & 東京"
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture
def undrawn(monkeypatch):
    """For tests of the words and tables alone, as figures take most of a report's time."""
    monkeypatch.setattr(page, "render", lambda figure, mark: "<svg/>")


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("blank"), 20, model__gaze_search=False)


@pytest.fixture
def study(blank, tmp_path):
    return Study(shutil.copytree(blank.folder, tmp_path / "study"))


def planted(study, policy="random", **options):
    world = world_of(study, hard=7, median_s=8, pair_sd=0.15)
    return results_of(world, policy, **{"participants": 14, "study": study} | options)


def text_of(analysis):
    return analysis.report.read_text("utf-8")


@pytest.fixture(scope="module")
def full(blank, tmp_path_factory):
    """Every section has enough data, and every name is awkward."""
    study = reopen(Study(shutil.copytree(blank.folder, tmp_path_factory.mktemp("full") / "s")), model__gaze_search=True)
    results = with_outliers(planted(study, participants=20, sites=("_a\x07", AWKWARD)), guessers=["P02"])
    results.participants["P02"] = changed(results.participants["P02"], id=AWKWARD)
    results.participants["P03"] = changed(results.participants["P03"], excluded="<b>fell asleep</b>")
    pairs = {(key, AWKWARD + name): changed(pair, name=AWKWARD + name) for (key, name), pair in results.pairs.items()}
    trials = [changed(trial, pair=AWKWARD + trial.pair) for trial in results.trials]
    return analyse(study, results=replace(results, pairs=pairs, trials=trials), splits=3)


def test_a_full_report_has_every_part_as_a_file(full):
    assert full.needs == {} and 20 < full.t_crit_s < 50
    assert AWKWARD in full.excluded and "P03" not in full.excluded and "asleep" in full.reasons["P03"]
    assert len(list(full.folder.glob("clicks-*.svg"))) == 20
    for path in full.folder.glob("*.svg"):
        assert "SIMULATED DATA" in "".join(ElementTree.parse(path).getroot().itertext()), path
    assert AWKWARD[:26] in "".join(ElementTree.parse(full.folder / "sites.svg").getroot().itertext())
    for path in full.folder.glob("*.csv"):
        assert {row["data"] for row in read_table(path).rows} == {"simulated"}, path
    rows = read_table(full.folder / "pairs.csv").rows
    assert [(row["pair"], row.number("mode_s")) for row in rows] == [(each.pair, each.mode_s) for each in full.pairs]
    features = [row["feature"] for row in read_table(full.folder / "table-1-features.csv").rows if row["trial_plcc"]]
    assert len(features) == 9 and "extrapolated from free viewing" in features[-1]


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_stands_alone_in_a_browser(full, tmp_path):
    from playwright.sync_api import sync_playwright

    alone, requests = shutil.copy(full.report, tmp_path), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 700, "height": 900})
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(f"file://{alone}")
        widths = tab.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
        assert len(widths) == len(list(full.folder.glob("*.svg"))) and all(widths)
        assert tab.locator("table").count() == len(list(full.folder.glob("*.csv")))
        assert [url for url in requests if not url.startswith("data:")] == [f"file://{alone}"]
        assert tab.locator("script").count() == 0 and AWKWARD in tab.inner_text("#summary")
        assert "<b>fell asleep</b>" in tab.inner_text("#table-excluded")
        assert "Ma et al. (our reading)" in tab.inner_text("#prediction")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 700
        browser.close()


def test_the_command_on_an_imported_table(study, tmp_path):
    trials = [t for t in with_outliers(planted(study), guessers=["P05"]).trials if t.pair < "s12"]
    lines = [f"{t.participant},{t.position},{t.pair},{t.outcome},{t.response_time_s or ''}" for t in trials]
    (table := tmp_path / "trials.csv").write_text(
        "\n".join(["participant,position,pair,outcome,response_time_s", *lines])
    )
    import_trials(study, table, Reading(policy="random"))
    data = json.loads(flickerlab("analyse", study.folder, "--json").stdout)
    assert (data["excluded"], data["basis"], data["mode"]) == (["P05"], "raw", "real")
    assert [each["pair"] for each in data["pairs"] if each["mode_s"] > data["t_crit_s"]] == [f"s0{n}" for n in range(7)]
    text = (study.folder / "report.html").read_text("utf-8")
    assert "No timing was recorded" in text and "No click positions" in text and "ages, and none was" in text
    assert not any(claim in text for claim in ("800 ms", "viewing distance", "DATA", "fixed order"))


def test_one_pilot_session_gives_a_marked_report_that_says_what_it_needs(study):
    station = ScriptedStation(
        lambda trial: [result_of(trial, "timeout")], lambda trial: [result_of(trial, at=(70, 20))]
    )
    sit(reopen(study, session__trials=6), station=station, mode="pilot")
    analysis = analyse(study)
    assert (analysis.excluded, analysis.t_crit_s, analysis.adaptive) == ([], None, True)
    assert "4 hits, 1 wrong click and 1 timeout" in analysis.summary[0]
    assert analysis.needs["Screening"].startswith("at least 6 participants")
    assert all(each in text_of(analysis) for each in ("PILOT DATA", "not verified by photodiode", "each for 800 ms"))
    assert (analysis.folder / "trial-by-trial.svg").exists()


def test_an_adaptive_study_uses_the_model_unless_told_not_to(study, monkeypatch):
    results = planted(study, "target", trials=10)
    analysis = analyse(study, results=results, splits=2)
    assert analysis.basis == "model" and "adaptively, aiming at a detection time of 10 s" in text_of(analysis)
    known = [each for each in analysis.pairs if each.difficulty_s]
    assert known and all(each.difficulty_s == pytest.approx(min(each.median_s, 60)) for each in known)
    monkeypatch.setattr(page, "render", lambda figure, mark: "<svg/>")
    assert any("biased" in note for note in analyse(study, results=results, basis="raw", splits=2).notes)


def test_rescoring_and_what_is_left_out(study, undrawn):
    sit(reopen(study, session__trials=3), "A", ScriptedStation(lambda trial: [result_of(trial, at=(70, 20))]))
    sit(reopen(study, trial__timeout_s=30, session__trials=2), "B")
    sit(reopen(study, session__trials=1), "C", mode="pilot")
    plain = analyse(study)
    assert plain.trials == 3 and sum("Left out" in note for note in plain.notes) == 2
    wide = analyse(study, results=select(study.results(), pool=True, hit_tolerance_deg=3))
    assert "5 hits" in wide.summary[0] and "within 3°" in text_of(wide)
    assert any("changed 1 " in note for note in wide.notes) and any("are pooled" in note for note in wide.notes)
    with pytest.raises(UserError, match="never analysed together"):
        analyse(study, results=study.results())


def test_sites_that_differ_are_named(study, undrawn):
    short = reopen(study, session__trials=1)
    sit(short, "A")
    sit(short, "B", ScriptedStation(info=changed(INFO, site="annex", viewing_distance_cm=80)))
    assert any("Sites that differ" in note and "a degree was" in note for note in analyse(study).notes)


def test_removed_pictures_and_stale_files(study, undrawn):
    trials = sit(reopen(study, session__trials=3))
    folder = analyse(study).folder
    (folder / "mine.csv").write_text("kept")
    next(each for each in study.stimuli() if each.pair.name == trials[0].pair).pair.original.unlink()
    assert "pictures of 1 pair are no longer" in analyse(reopen(study)).notes[0]
    (study.folder / "pairs.csv").unlink()
    analysis = analyse(reopen(study), results=replace(study.results(), trials=trials[:1]))
    assert len(list(folder.glob("clicks-*"))) == 1 and (folder / "mine.csv").exists()
    assert analysis.pairs[0].lucky_hit_chance > 2 * study.results().pair(trials[0]).features.area_fraction


def test_calibration_and_photodiode_are_reported_as_recorded(study, undrawn):
    counts = dict.fromkeys(("trials", "trials_covered", "phases", "missed", "mistimed", "unlogged", "wrong_picture"), 1)
    verdict = Verdict(verified=False, text="a phase was missed", lag_ms=None, jitter_ms=0.1, faults=(), **counts)
    station = ScriptedStation()
    profile = profile_of(Monitor(curve=power(2.4), white_cd_m2=120))
    install(station, profile)
    (trial,) = sit(reopen(study, session__trials=1), station=station)
    with study.store() as store:
        store.verify_timing(trial.session, msgspec.to_builtins(verdict))
    text = text_of(analyse(study))
    for words in ("disagreed with the log in 1", "a phase was missed", "gamma 2.40", "120 cd/m²", "off target"):
        assert words in text


@pytest.mark.parametrize("policy", ["random", "target"])
@pytest.mark.parametrize(
    "alike",
    [
        {"outcome": "aborted"},
        {"outcome": "timeout", "response_time_s": None},
        {"outcome": "miss", "response_time_s": 3.0},
        {"outcome": "hit", "response_time_s": 3.0, "position": 1},
    ],
)
def test_data_that_does_not_vary_gives_a_report_and_no_finding(study, undrawn, policy, alike):
    results = planted(study, policy, participants=6)
    analysis = analyse(study, results=replace(results, trials=[changed(t, **alike) for t in results.trials]), splits=2)
    assert (analysis.excluded, analysis.t_crit_s) == ([], None)
    assert not any(word in sentence for sentence in analysis.summary for word in ("depended on", "nan", "best"))


def test_a_small_adaptive_study_of_hits_excludes_nobody_and_claims_no_null_result(study, undrawn):
    results = planted(study, "target", participants=6)
    few = [t for t in results.trials if t.pair < "s08"]
    times_s = np.random.default_rng(0).lognormal(0, 0.5, len(few)).tolist()
    hits = [
        changed(t, outcome="hit", response_time_s=time_s * (12 if t.participant == "P01" else 2))
        for t, time_s in zip(few, times_s, strict=True)
    ]
    analysis = analyse(reopen(study, analysis__screening="paper"), results=replace(results, trials=hits), splits=2)
    rates = analysis.findings.screening.non_detections
    slowest = np.argmax(rates.rate)
    assert rates.rate[slowest] > rates.limit[slowest] and analysis.excluded == []
    assert "clutter" not in analysis.findings.effects and "The model's use of features" in analysis.needs
    assert any("too little data" in sentence and "age" in sentence for sentence in analysis.summary)


def test_a_null_is_judged_over_the_range_tested(study, undrawn):
    analysis = analyse(study, results=results_of(world_of(50, correlation=0, pair_sd=0.5), participants=20), splits=2)
    area, whole = analysis.findings.effects["area"], analysis.findings.over_range["area"]
    fractions = [pair.features.area_fraction for pair in analysis.findings.sample.pairs]
    assert whole.high == pytest.approx(area.high * np.log2(max(fractions) / min(fractions)))
    assert max(-area.low, area.high) < np.log(1.5) < max(-whole.low, whole.high)
    (absent,), (undecided,) = (
        [each for each in analysis.summary if words in each] for words in ("no eff", "too little")
    )
    assert "area" in undecided and "area" not in absent and "position" in absent


@pytest.mark.parametrize("policy", ["random", "target"])
def test_the_export_names_those_whom_the_report_screens_out(study, undrawn, tmp_path, policy):
    results = with_outliers(planted(study, policy, participants=16), guessers=["P02", "P03"], sleepers=["P09"])
    results.participants["P03"] = changed(results.participants["P03"], excluded="fell asleep")
    other = results.sessions["P16"].settings.written
    other = RecordedSettings({**other, "trial": {**other["trial"], "timeout_s": 90}})
    results.sessions["P16"] = changed(results.sessions["P16"], settings=other)
    store_in(study, with_outliers(results, guessers=["P16"]))  # alone in their procedure, so not screened

    def named(path):
        return sorted({row["participant"] for row in read_table(path).rows if row["screened_out"].lower() == "true"})

    for rule, expected in (("chance", ["P02", "P09"]), ("paper", None), ("none", [])):
        chosen = reopen(study, analysis__screening=rule)
        analysis = analyse(chosen, splits=2)
        assert named(export(chosen, tmp_path / "trials.csv").path) == analysis.excluded
        assert analysis.excluded == expected if expected is not None else "P02" in analysis.excluded
        assert ("by two standard deviations" in text_of(analysis)) == (rule == "paper")
    assert named(export(study, tmp_path / "bids", format="bids").path / "participants.tsv") == ["P02", "P09"]
    imported = import_trials(study, export(study, tmp_path / "trials.csv").path)
    assert (imported.added, imported.already_there) == (0, len(results.trials))


def test_mistakes_are_explained(study, tmp_path, undrawn):
    with pytest.raises(UserError, match="no trials to analyse"):
        analyse(study)
    store_in(study, planted(study, participants=1))
    (tmp_path / "taken").touch()
    with pytest.raises(UserError, match="cannot be written"):
        analyse(study, out=tmp_path / "taken")
    with pytest.raises(UserError, match="only one of them"):
        select(study.results(), pool=True, procedure="any")
    with pytest.raises(UserError, match="0 to 20"):
        select(study.results(), hit_tolerance_deg=float("nan"))
    with pytest.raises(UserError, match="is a study"):
        analyse(study, out=shutil.copytree(study.folder, tmp_path / "report").parent)
    assert analyse(study, out=tmp_path / "study.html").folder == tmp_path / "study-files"
    assert not (study.folder / "report.html").exists()
