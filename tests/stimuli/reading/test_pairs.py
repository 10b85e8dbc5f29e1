import unicodedata

import pytest

from flickerlab.errors import UserError
from flickerlab.stimuli.reading.pairs import Pair, read_pairs, write_pairs


@pytest.mark.parametrize("name", ["pairs.csv", "pairs.xlsx"])
def test_pairs_survive_the_round_trip(tmp_path, name):
    pairs = [
        Pair("007", "Gjøvik", tmp_path / "s/a.png", tmp_path / "s/b.png", tmp_path / "m.png", {"My note": "=1+1"}),
        Pair("7", "7", tmp_path / "-c.png", tmp_path / "d.png", None, {"My note": ""}, distinct=True),
    ]
    write_pairs(tmp_path / name, pairs)
    assert read_pairs(tmp_path / name) == pairs


def test_paths_typed_on_another_system_are_found(tmp_path):
    file = tmp_path / "Pics" / unicodedata.normalize("NFD", "Café.JPG")
    file.parent.mkdir()
    file.touch()
    (tmp_path / "pairs.csv").write_text("Original;Changed\npics\\café.jpg;x_changed.jpg\n", encoding="utf-8")
    (pair,) = read_pairs(tmp_path / "pairs.csv")
    assert pair.original.samefile(file) and (pair.name, pair.changed) == ("x", tmp_path / "x_changed.jpg")


def test_every_faulty_row_is_named_at_once(tmp_path):
    (tmp_path / "pairs.csv").write_text('pair,original,changed\nx,a,b\nX,c,d\ny,,f\n"z\nz",g,h\n')
    with pytest.raises(UserError, match=r"(?s)row 3.*row 2 too.*row 4.*original.*row 5.*line break"):
        read_pairs(tmp_path / "pairs.csv")
