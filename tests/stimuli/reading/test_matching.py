import numpy as np
import pytest

from flickerlab.errors import UserError
from flickerlab.stimuli.reading.importing import find_pairs
from flickerlab.stimuli.reading.pictures import write_picture
from tests.stimuli.samples import BOX, altered, mask_of, save_pair, scene


def found_in(folder):
    found = find_pairs(folder)
    return {pair.name: [file.relative_to(folder).as_posix() for file in pair.files] for pair in found.pairs}


@pytest.mark.parametrize(
    ("original", "changed", "name"),
    [
        ("Room{0}_ODD.png", "Room{0}_TYP.png", "Room{0}"),
        ("set{0}/first.jpg", "set{0}/second.jpg", "set{0}"),
        ("IMG_{1}.png", "IMG_{2}.png", "IMG_{1}"),
        ("street{0}.png", "street{0} copy.png", "street{0}"),
        ("q{0}k.png", "z{2}.png", "q{0}k"),
    ],
)
def test_pictures_pair_by_content_whatever_their_names(tmp_path, original, changed, name):
    numbers = [(at, 41 + 2 * at, 42 + 2 * at) for at in range(4)]
    for each in numbers:
        write_picture(tmp_path / original.format(*each), scene(each[0]))
        write_picture(tmp_path / changed.format(*each), altered(scene(each[0]))[each[0] % 2 :])
    write_picture(tmp_path / "lonely.png", scene(9))
    assert found_in(tmp_path) == {name.format(*n): [original.format(*n), changed.format(*n)] for n in numbers}
    assert find_pairs(tmp_path).left_over == [tmp_path / "lonely.png"]


def test_names_divide_pictures_that_are_all_alike_and_bring_their_masks(tmp_path):
    for at in (1, 2):
        write_picture(tmp_path / f"t{at}_p.png", altered(scene(0), (10 * at, 5, 10 * at + 6, 11)))
        write_picture(tmp_path / f"t{at}_q.png", altered(scene(0), (10 * at, 25, 10 * at + 6, 31)))
        write_picture(tmp_path / f"t{at}_mask.png", mask_of(BOX))
    assert found_in(tmp_path) == {f"t{at}": [f"t{at}_{end}.png" for end in ("p", "q", "mask")] for at in (1, 2)}


def test_three_of_a_kind_are_not_guessed_at(tmp_path):
    for name, step in (("red", 0), ("green", 40), ("blue", 80)):
        write_picture(tmp_path / f"car_{name}.png", altered(scene(0), step=step))
    with pytest.raises(UserError, match=r"unclear which are pairs: car_blue\.png, car_green\.png, car_red\.png"):
        find_pairs(tmp_path)


def test_copies_solutions_blanks_and_other_scenes_are_no_pairs(tmp_path):
    save_pair(tmp_path, "x", scene(0))
    others = {"x_hint": altered(scene(0), step=20), "x_solution": altered(scene(0), step=90)}
    others |= {"one": scene(1), "same": scene(1), "view_east": scene(2), "view_west": scene(3)}
    others |= {f"grey_{word}": np.full((120, 160, 3), level, np.uint8) for word, level in (("p", 128), ("q", 130))}
    for name, pixels in others.items():
        write_picture(tmp_path / f"{name}.png", pixels)
    assert list(found_in(tmp_path)) == ["x"]
