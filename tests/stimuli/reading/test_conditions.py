import pytest

from flickerlab.controller.study.creating import create_study
from flickerlab.errors import UserError
from flickerlab.stimuli.reading.conditions import TableOptions, read_conditions
from flickerlab.stimuli.reading.pairs import read_pairs
from flickerlab.stimuli.reading.pictures import write_picture
from tests.stimuli.samples import altered, scene

BOXES = [(20, 14, 40, 34), (110, 20, 130, 40), (30, 80, 50, 100)]


@pytest.fixture
def lab(tmp_path):
    """An experiment's folder, with its pictures in media/ and a place for tables in lists/."""
    for at, box in enumerate(BOXES):
        write_picture(tmp_path / "lab" / "media" / f"v{at}_x.png", scene(at))
        write_picture(tmp_path / "lab" / "media" / f"v{at}_y.png", altered(scene(at), box))
    (tmp_path / "lab" / "lists").mkdir()
    return tmp_path / "lab"


def listing(lab, header, row, encoding="utf-8"):
    path = lab / "lists" / "trials.csv"
    path.write_text("\n".join([header, *(row.format(at) for at in range(3))]), encoding=encoding)
    return path


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("pic_with,pic_without", "v{0}_x.png,v{0}_y.png"),
        ("pic_without,pic_with", "v{0}_y.png,v{0}_x.png"),
        ("first,second,blank", "media/v{0}_x.png,media/v{0}_y.png,grey.png"),
        ("first,second,n", "V{0}_X,v{0}_y,{0}"),
        ("original,other", r"C:\Users\me\v{0}_x.png,C:\Users\me\v{0}_y.png"),
    ],
)
def test_the_columns_and_the_folder_are_found_and_named(lab, header, row):
    pairs, _, notes = read_conditions(listing(lab, header, row), TableOptions())
    assert [pair.files for pair in pairs] == [
        (lab / "media" / f"v{at}_x.png", lab / "media" / f"v{at}_y.png") for at in range(3)
    ]
    assert "taken for the originals" in notes[0] and "pictures were found in" in notes[1]


def test_options_override_what_would_be_inferred(lab, tmp_path):
    far = (lab / "media").rename(tmp_path / "far")
    table = listing(lab, "Original,b,mask,who", "v{0}_x.png,v{0}_y.png,grey.png,Łoś{0}", "cp1250")
    with pytest.raises(UserError, match="--pictures"):
        create_study(tmp_path / "study", source=table, columns={"changed": "b"})
    columns = {"original": "B", "changed": "original", "mask": "", "pair": "who"}
    create_study(tmp_path / "study", source=table, columns=columns, pictures=far, encoding="cp1250")
    pair = read_pairs(tmp_path / "study" / "pairs.csv")[0]
    assert (pair.name, pair.original.name, pair.mask) == ("Łoś0", "v0_y.png", None)
    assert pair.extra == {"source mask": "grey.png"}


def test_what_is_ambiguous_is_refused(lab):
    with pytest.raises(UserError, match="--column original=NAME --column changed=NAME"):
        read_conditions(listing(lab, "p,q,s", "v{0}_x.png,v{0}_y.png,v{0}_z.png"), TableOptions())
    write_picture(lab / "old" / "v0_x.png", scene(0))
    write_picture(lab / "older" / "v0_x.png", scene(0))
    with pytest.raises(UserError, match=r"in both .*Choose with --pictures"):
        read_conditions(listing(lab, "original,changed", "v0_x.png,gone{0}.png"), TableOptions())


def test_a_list_of_trials_gives_each_pair_once(lab):
    table = listing(lab, "original,changed,block", "v{0}_x.png,v{0}_y.png,1\n,,pause\nv{0}_x.png,v{0}_y.png,2")
    pairs, _, notes = read_conditions(table, TableOptions())
    assert [pair.name for pair in pairs] == ["v0_y", "v1_y", "v2_y"]
    assert "no picture: 3, 6, 9" in notes[1] and "repeating a pair: 4, 7, 10" in notes[2]


@pytest.mark.parametrize(
    ("header", "cells", "shape", "words"),
    [
        ("x,y,radius", lambda x, y: (x, y, 15), "circle", "top left"),
        ("targetX,targetY,diameter", lambda x, y: (x - 80, 60 - y, 30), "circle", "y upwards"),
        ("pos,radius", lambda x, y: (f'"[{(x - 80) / 120}, {(60 - y) / 120}]"', 0.125), "circle", "heights"),
        ("x,y,w,h", lambda x, y: (x - 15, y - 15, 30, 30), "square", "at the top left corner"),
        ("x,y,width,height", lambda x, y: (x, y, 30, 30), "square", "at the centre"),
        ("x1,y1,x2,y2", lambda x, y: ((x - 15) / 160, (y - 15) / 120, (x + 15) / 160, (y + 15) / 120), "square", "sha"),
    ],
)
def test_targets_become_masks_in_whatever_coordinates_fit_the_changes(lab, header, cells, shape, words):
    rows = [f"v{at}_x.png,v{at}_y.png," + ",".join(map(str, cells(b[0] + 10, b[1] + 10))) for at, b in enumerate(BOXES)]
    (lab / "t.csv").write_text("\n".join([f"original,changed,{header}", *rows]))
    made = create_study(lab / "study", source=lab / "t.csv")
    assert any(words in note for note in made.notes if note.startswith("The targets were read"))
    assert "Warning" not in " ".join(made.notes)
    for stimulus, (left, top, right, bottom) in zip(made.study.stimuli(), BOXES, strict=True):
        assert stimulus.region.box == (left - 5, top - 5, right + 5, bottom + 5)
        assert stimulus.region.area_px == pytest.approx({"circle": 707, "square": 900}[shape], rel=0.02)


@pytest.mark.parametrize(("header", "cells"), [("x,y,r", "900,700,20"), ("x,y,width,height", "0,0,160,120")])
def test_targets_that_miss_the_changes_are_not_used(lab, header, cells):
    table = listing(lab, f"original,changed,{header}", "v{0}_x.png,v{0}_y.png," + cells)
    made = create_study(lab / "study", source=table)
    assert [each.region.box for each in made.study.stimuli()] == BOXES and "do not lie on the changes" in " ".join(
        made.notes
    )


def test_a_faulty_target_is_named_and_costs_no_other_row_its_own(lab):
    table = listing(lab, "original,changed,x,y,radius", "v{0}_x.png,v{0}_y.png,5,5,{0}")
    _, targets, notes = read_conditions(table, TableOptions())
    assert list(targets) == ["v1_y", "v2_y"] and "row 2: the target has no area" in notes[-1]
    with pytest.raises(UserError, match="row 2: the target has no area"):
        read_conditions(table, TableOptions({"radius": "radius"}))
