import re
from dataclasses import replace

import numpy as np
import pytest

from flickerlab.model.colour_space import load_colour_space
from flickerlab.stimuli.reading.balance import balance_of
from flickerlab.stimuli.reading.contact_sheet import write_contact_sheet
from flickerlab.stimuli.reading.measuring import Problem, measure_pairs
from flickerlab.stimuli.reading.pictures import read_picture
from tests.console.browser import chromium, chromium_path
from tests.stimuli.samples import altered, mask_of, save_pair, scene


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
    assert (len(before), len(after)) == (18, 6) and after.items() < before.items()


def test_a_study_with_nothing_usable_still_lists_its_problems(tmp_path, stimuli):
    page = write_contact_sheet(tmp_path, [], problems=[Problem(stimuli[0].pair, "x.png is missing", True)])
    assert "x.png is missing" in page.read_text(encoding="utf-8")


def test_balance_marks_factors_that_go_together(stimuli):
    relation = balance_of(stimuli, {}).relations[0]
    magnitudes, areas = zip(*((s.features.change_magnitude, s.features.area_px) for s in stimuli), strict=True)
    assert relation.confounded and relation.r == pytest.approx(np.corrcoef(np.log(magnitudes), np.log(areas))[0, 1])
    assert all(relation.r is None for relation in balance_of(stimuli[:1] * 5, {}).relations)


def test_a_mask_over_half_a_change_shows_and_is_warned_of(tmp_path):
    pair = save_pair(tmp_path, "x", scene(0), altered(scene(0), (40, 30, 100, 60)), mask=mask_of((40, 30, 70, 60)))
    stimuli, problems = measure_pairs([pair], space=load_colour_space(), cache=tmp_path / "cache")
    page = write_contact_sheet(tmp_path, stimuli, problems=problems).read_text(encoding="utf-8")
    assert "47% of the change lies outside the mask" in page
    strip = read_picture(tmp_path / re.search('<img src="(.*?)"', page)[1])
    inside, outside, unchanged = (strip[45 * 8 // 3, 480 + 26 + x * 8 // 3] for x in (55, 85, 130))
    assert inside.min() > 240 and outside[0] > 240 and outside[1] < 70 and unchanged.max() < 10


_RECORD = """() => {
    window.steps = [];
    new MutationObserver(() => steps.push([performance.now(), document.querySelector("dialog .shown")?.alt ?? ""]))
        .observe(document.body, {subtree: true, attributeFilter: ["class"]});
}"""


@pytest.mark.skipif(not chromium_path(), reason="Chromium is not on the PATH")
def test_a_pair_flickers_only_on_request_and_within_the_flash_limit(tmp_path, stimuli):
    with chromium() as browser:
        page = browser.new_page()
        page.clock.install()
        page.goto(write_contact_sheet(tmp_path, stimuli).as_uri())
        page.evaluate(_RECORD)

        def steps_within(seconds):
            page.clock.run_for(1000 * seconds)
            return page.evaluate("steps.splice(0)")

        assert not steps_within(3)
        page.get_by_role("button", name="Flicker p2").click()
        steps = steps_within(3)
        assert [shown for _, shown in steps[:4]] == ["The original", "", "The changed picture", ""]
        assert np.diff([at_ms for at_ms, shown in steps if shown]).min() > 1000 / 3
        page.wait_for_function("[...document.querySelectorAll('dialog img')].every(each => each.naturalWidth == 160)")
        page.evaluate("dialog.addEventListener('close', () => window.stopped = true)")
        page.keyboard.press("Escape")
        page.wait_for_function("window.stopped")
        steps_within(0)
        assert not steps_within(3)
