import numpy as np
import pytest

from flickerlab.analysis.gaze.fixation_table import read_fixations
from flickerlab.analysis.gaze.groups import age_groups, parse_ages
from flickerlab.analysis.gaze.shipping import HELD_OUT, TUNING, learn_children, learn_shipped
from flickerlab.errors import UserError
from flickerlab.model.gaze.priors import Priors
from flickerlab.model.gaze.weights import ADULTS_FILE, CHILDREN_FILE, shipped_weights

HEADER = "image,observer,fix_index,x,y\n"


@pytest.fixture
def read(tmp_path):
    def read(text, size=(400, 300), **options):
        (tmp_path / "f.csv").write_text(text, encoding="utf-8")
        return read_fixations(tmp_path / "f.csv", size, **options)

    return read


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        (HEADER + "a.jpg,1,0,10.5,20\na.jpg,1,1,30,40\nb.jpg,1,0,50,60\n", 0),
        (HEADER + "b,1,7,51,61\nA.JPG,1,2,31,41\na.jpg,1,1,11.5,21\n", 1),
        ("Our study\n\nSubject;Stimulus;X;Y\n1;C:\\s\\a.jpg;10,5;20\n1;C:\\s\\a.jpg;30;40\n;;;\n1;b.png;50;60\n", 0),
    ],
)
def test_tables_as_people_save_them_read_alike(read, text, origin):
    table = read(text, origin=origin)
    assert [(name, looks.index.tolist(), looks.x.tolist(), looks.y.tolist()) for name, looks in table.by_picture()] == [
        ("a", [0, 1], [10.5, 30], [20, 40]),
        ("b", [0], [50], [60]),
    ]


def test_fixations_off_the_picture_or_lost_are_counted_and_break_the_chain(read):
    xs = [10, 20, 450, 30, 40, "", 50, 60, "."]
    table = read(HEADER + "".join(f"a,1,{index},{x},5\n" for index, x in enumerate(xs)))
    assert table.fixations.saccades(10).amplitude_deg.tolist() == [1, 1, 1]
    assert "2 of 9 fixations that lack x or y (the first is in row 7)" in table.notes[0]
    assert "1 of 9 fixations that are off the picture (the first is in row 4)" in table.notes[1]


def test_a_trial_column_tells_two_viewings_apart(read):
    table = read("image,observer,trial,fix_index,x,y\na,1,1,0,5,5\na,1,2,0,9,9\na,1,2,1,19,9\n")
    assert table.fixations.saccades(10).amplitude_deg.tolist() == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "no fixations"),
        ("image,observer,x\na,1,5\n", "no column called y"),
        (HEADER + "a,1,0,5,5\na,1,0,6,6\n", "row 3: this observer has that fix_index"),
        (HEADER + "a,,0,5,5\n", "row 2: observer is empty"),
        (HEADER + "a,1,,5,5\n", "row 2: fix_index is empty"),
        (HEADER + "a,1,0,left,5\n", "row 2: x is 'left'"),
        (HEADER + "a,1,0,,\n", "no fixation with both"),
        (HEADER + "a,1,0,-50,5\na,1,1,900,5\n", "2 of 2 fixations off the picture"),
        (HEADER + "a,1,0,0.4,0.5\n", "fractions"),
        (HEADER + "day/a.png,1,0,5,5\nnight/a.png,2,0,5,5\n", "its own name"),
        ("image,observer,x,y,age\na,1,5,5,1999\n", "row 2: the age"),
        ("image,observer,x,y,duration_ms\na,1,5,5,0.25\n", "as if in seconds"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def groups_of(read, column, cells, ranges=None):
    table = read(f"image,observer,x,y,{column}\n" + "".join(f"a,{at},5,5,{cell}\n" for at, cell in enumerate(cells)))
    members, notes = age_groups(table, ranges and [parse_ages(each) for each in ranges])
    return {group[1:]: np.flatnonzero(rows).tolist() for group, rows in members.items()}, notes


def test_groups_come_from_ages_labels_or_ranges(read):
    groups, notes = groups_of(read, "age", [2.5, 6.9, 7, 40, ""])
    assert groups == {(0, 3): [0], (4, 6): [1], (7, 12): [2], (13, 120): [3]} and "left out 1 " in notes[0]
    assert groups_of(read, "age", [5, 9, 30], ["18+", "4-9"])[0] == {(4, 9): [0, 1], (18, 120): [2]}
    labels = ["2 yo", "4-6", "6–10 years", "Adults"]
    assert groups_of(read, "age_group", labels)[0] == {(2, 2): [0], (4, 6): [1], (7, 10): [2], (13, 120): [3]}
    assert groups_of(read, "age_group", labels, ["2-10"])[0] == {(2, 10): [0, 1, 2]}
    assert groups_of(read, "age_group,age", ["kids,5", "kids,8"])[0] == {(5, 8): [0, 1]}
    assert "counts as adults" in groups_of(read, "note", ["x"])[1][0]


@pytest.mark.parametrize(
    ("column", "ranges", "message"),
    [
        ("age_group", None, "add a column called age"),
        ("note", ["1-4", "5+"], "no column called age"),
        ("note", ["9-4"], "not a range"),
    ],
)
def test_unclear_groups_are_refused(read, column, ranges, message):
    with pytest.raises(UserError, match=message):
        groups_of(read, column, ["kids"], ranges)


def test_overlapping_groups_are_refused(read):
    with pytest.raises(UserError, match="share ages"):
        groups_of(read, "age", [5], ["4-6", "6-10"])


def test_the_shipped_numbers_are_what_the_script_learns(outside_data):
    priors, weights = learn_shipped(outside_data / "gaze/osie")
    assert not set(TUNING) & set(HELD_OUT) and "600 pictures" in priors.groups[0].source
    assert (priors.groups[0].counts() == Priors.read(ADULTS_FILE).groups[0].counts()).all()
    assert weights.cues == pytest.approx(shipped_weights().cues, abs=0.02)
    assert np.array(weights.saccades.turns) == pytest.approx(np.array(shipped_weights().saccades.turns), abs=0.1)
    (learned,), (shipped,) = learn_children(outside_data / "gaze/children").groups, Priors.read(CHILDREN_FILE).groups
    assert (learned.counts() == shipped.counts()).all() and "160 pictures" in shipped.source
    assert learned.durations_ms == pytest.approx(shipped.durations_ms) and min(shipped.durations_ms) >= 50
