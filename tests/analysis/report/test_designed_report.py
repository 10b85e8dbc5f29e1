"""The report of a study with a design: what it leads with, what its methods say, and whether its labels can be read."""

import json
from dataclasses import replace
from itertools import combinations

import pytest
from matplotlib.text import Text
from msgspec.structs import replace as changed

from flickerlab.analysis.analyse import analyse
from flickerlab.analysis.report import drawing, page
from flickerlab.cli import analyse as command
from flickerlab.errors import UserError
from flickerlab.tables.reading import read_table
from tests.analysis.planted import INTEREST, MIXED, ONE_SHOT, SLOWER, designed, results_of, store_in, world_of
from tests.studies import make_study, reopen

LONG = "a really rather long name that <b>a lab</b> typed, number "
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("designed"), 12, model__gaze_search=False)


@pytest.fixture(scope="module")
def plain(study):
    return results_of(world_of(study), participants=16, study=study)


@pytest.fixture
def figures(monkeypatch):
    """Collected, and drawn only by a test that wants to."""
    found = {}
    monkeypatch.setattr(page, "render", lambda figure, mark: found.setdefault(figure.name, figure) and "<svg/>")
    return found


def test_the_report_opens_with_the_designs_effects_and_accounts_for_everybody(study, plain, figures, tmp_path):
    results = designed(
        plain, MIXED | {"design.catch_share": 0.2, "trial.response": "key-click"}, factors=INTEREST, slower=SLOWER
    )
    results = replace(
        results,
        participants=results.participants | {"P01": changed(results.participants["P01"], excluded="ill")},
        trials=[changed(t, practice=t.participant == "P02") for t in results.trials],
    )
    analysis = analyse(study, results=results, out=tmp_path)
    text, first = analysis.report.read_text("utf-8"), analysis.effects[0]
    assert analysis.summary[0].startswith(
        f"Changes took {first.ratio:.2f} times as long to find when interest was marg"
    )
    places = [text.index(f'<section id="{each}">') for each in ("effects", "accuracy", "people", "replication")]
    assert places == sorted(places) and analysis.basis == "model"
    assert {"effect-001-interest", "effect-002-group", "effect-003-condition", "people-speed"} <= figures.keys()
    assert read_table(analysis.folder / "design-effects.csv").rows[0].number("ratio") == first.ratio
    for words in (
        "16 participants took part. Of them, 1 was excluded by the experimenter and 1 answered no trial beyond "
        "practice, which left 14.",
        "7 participants in the control group",
        "In the long condition, the two pictures alternated, each for 800 ms with 320 ms of grey",
        "pressed a key on seeing the change, which gave the time, and then clicked",
        "nothing changed",
        "The change first appeared after 0.88 s in the brief condition and 1.12 s in the long condition",
        "slopes for interest, condition",
    ):
        assert words in text
    published = {row["result"]: row["published"] for row in read_table(analysis.folder / "replication.csv").rows}
    assert published["Critical time between easy and hard pairs"] == "36 s" and len(analysis.people) == 14


def test_a_one_shot_study_has_accuracy_and_no_replication(study, plain, figures, tmp_path):
    analysis = analyse(study, results=designed(plain, MIXED | ONE_SHOT), out=tmp_path)
    text = analysis.report.read_text("utf-8")
    assert "d′ = " in analysis.summary[0] and analysis.effects == [] and analysis.accuracy[0].d_prime_low > 0
    assert "shown once" in text and not any(each in text for each in ("Le Moan", "alternated", 'id="effects"'))


def test_by_takes_a_column_added_to_pairs_csv_after_the_sessions(tmp_path, figures, capsys):
    study = make_study(tmp_path / "study", 6, model__gaze_search=False)
    store_in(study, results_of(world_of(study), participants=4, study=study))
    header, *rows = (study.folder / "pairs.csv").read_text().splitlines()
    rows = [f"{row},{('near', 'far')[at % 2]}" for at, row in enumerate(rows)]
    (study.folder / "pairs.csv").write_text("\n".join([f"{header},Depth", *rows]))
    command.analyse(study.folder, by=["depth=near"], as_json=True)
    (effect,) = json.loads(capsys.readouterr().out)["effects"]
    assert (effect["factor"], effect["level"], effect["reference"]) == ("Depth", "far", "near")
    assert effect["low"] < effect["ratio"] < effect["high"] and 0 < effect["p"] <= 1
    with pytest.raises(UserError, match="no factor 'size'"):
        analyse(reopen(study), by="depth, size")


def test_no_label_overprints_or_is_cut_off(study, plain, figures, tmp_path):
    kinds = [f"{LONG}{number}" for number in range(4)]
    results = designed(plain, MIXED, factors={"kind " * 8 + "x": kinds}, slower={kinds[1]: 9})
    results = replace(
        results,
        participants={key: changed(each, id=LONG + key) for key, each in results.participants.items()},
        pairs={(key, LONG + name): changed(pair, name=LONG + name) for (key, name), pair in results.pairs.items()},
        trials=[changed(trial, pair=LONG + trial.pair) for trial in results.trials],
    )
    analysis, drawn = analyse(study, results=results, out=tmp_path), {}
    for name in (next(iter(figures)), "people-speed", "pair-difficulty"):
        with drawing.drawn(figures[name], "SIMULATED DATA") as canvas, pytest.MonkeyPatch.context() as patch:
            texts, draw = [], Text.draw
            patch.setattr(Text, "draw", lambda text, renderer: (texts.append(text), draw(text, renderer)))  # noqa: B023
            canvas.draw_without_rendering()
            boxes = {each: each.get_window_extent() for each in texts if each.get_text() and each.get_visible()}
            assert all(canvas.bbox.contains(*corner) for box in boxes.values() for corner in box.corners()), name
            assert not [(a, b) for a, b in combinations(boxes, 2) if boxes[a].padded(-1).overlaps(boxes[b].padded(-1))]
            drawn[name] = [each.get_text().strip()[-3:] for each in boxes if "really" in each.get_text()]
    by_median = sorted(analysis.pairs, key=lambda each: each.median_s)
    assert by_median[-2].median_s > 60 and drawn["pair-difficulty"] == [each.pair[-3:] for each in by_median]
