import re
from dataclasses import replace

import numpy as np
import pytest

from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.reading.balance import balance_of
from flickerlab.stimuli.reading.contact_sheet import write_contact_sheet
from flickerlab.stimuli.reading.measuring import Problem, measure_pairs
from flickerlab.stimuli.reading.pictures import read_picture
from tests.stimuli.samples import altered, save_pair, scene


@pytest.fixture(scope="module")
def stimuli(tmp_path_factory):
    """Changes that grow in size and strength together."""
    folder = tmp_path_factory.mktemp("pairs")
    greys = [scene(seed).mean(axis=2, keepdims=True).repeat(3, axis=2).astype(np.uint8) for seed in range(6)]
    pairs = [
        save_pair(folder, f"p{at}", grey, altered(grey, (40, 30, 50 + 5 * at, 40 + 5 * at), 20 + 15 * at))
        for at, grey in enumerate(greys)
    ]
    return measure_pairs(pairs, space=load_colour_space(), cache=folder / "cache").stimuli


def test_each_change_is_ringed_where_it_is(tmp_path, stimuli):
    page = write_contact_sheet(
        tmp_path, stimuli[:1], predicted_s={"p0": 12.34}, reasons={"p0": "small & faint"}
    ).read_text(encoding="utf-8")
    assert "12.3 s" in page and "small &amp; faint" in page and "100 px" in page
    thumbnail = read_picture(tmp_path / re.search('<img src="(.*?)"', page)[1]).astype(int)[:, :480]
    rows, columns = np.nonzero(thumbnail[..., 1] - thumbnail[..., 2] > 150)
    scale = 320 / 120
    assert (columns.mean() - 26, rows.mean()) == pytest.approx((45 * scale, 35 * scale), abs=2)


def test_users_text_stays_text(tmp_path, stimuli):
    markup = '"><marquee>'
    named = replace(stimuli[0], pair=replace(stimuli[0].pair, name=markup, extra={markup: markup}))
    page = write_contact_sheet(tmp_path, [named], problems=[Problem(named.pair, markup, False)]).read_text(
        encoding="utf-8"
    )
    assert "<marquee>" not in page and "&lt;marquee&gt;" in page


def test_thumbnails_are_kept_while_needed(tmp_path, stimuli):
    write_contact_sheet(tmp_path, stimuli)
    before = {path: path.stat().st_ino for path in tmp_path.glob("*/*.jpg")}
    write_contact_sheet(tmp_path, stimuli[:2])
    after = {path: path.stat().st_ino for path in tmp_path.glob("*/*.jpg")}
    assert (len(before), len(after)) == (6, 2) and after.items() < before.items()


def test_a_study_with_nothing_usable_still_lists_its_problems(tmp_path, stimuli):
    page = write_contact_sheet(tmp_path, [], problems=[Problem(stimuli[0].pair, "x.png is missing", True)])
    assert "x.png is missing" in page.read_text(encoding="utf-8")


def test_balance_marks_factors_that_go_together(stimuli):
    relation = balance_of(stimuli, {}).relations[0]
    magnitudes, areas = zip(*((s.features.change_magnitude, s.features.area_px) for s in stimuli), strict=True)
    assert relation.confounded and relation.r == pytest.approx(np.corrcoef(np.log(magnitudes), np.log(areas))[0, 1])
    assert all(relation.r is None for relation in balance_of(stimuli[:1] * 5, {}).relations)
