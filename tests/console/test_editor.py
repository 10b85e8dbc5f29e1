"""The editor of pairs and masks: its page in Chromium, and its process."""

import base64
import io
import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

from flickerlab.console import editor
from flickerlab.console.pair_edits import PairEdits
from flickerlab.controller.lab import Lab
from flickerlab.errors import UserError
from flickerlab.stimuli.reading.pairs import read_pairs, write_pairs
from flickerlab.stimuli.reading.pictures import read_picture, write_picture
from tests.console.browser import chromium_path, press
from tests.console.labs import served
from tests.studies import reopen, sit
from tests.waiting import until

NAME = "=<i>Zoë</i>/../x"
WATCH = """() => {
  window.shown = [];
  const picture = document.querySelector(".easel > svg");
  new MutationObserver(() => shown.push([picture.dataset.shown, performance.now()]))
    .observe(picture, { attributeFilter: ["data-shown"] });
}"""


def drawing():
    pixels = np.full((150, 200, 3), (220, 210, 170), np.uint8)
    pixels[40:70, 50:80], pixels[100:120, 140:170] = (190, 50, 40), (40, 60, 180)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def on_screen(page, x, y):
    return page.locator(".easel > svg").evaluate(
        "(svg, [x, y]) => (({ x, y }) => [x, y])(new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()))", [x, y]
    )


@pytest.mark.skipif(not chromium_path(), reason="Chromium is not on the PATH")
def test_a_pair_is_made_flickered_added_and_its_mask_corrected(study, page):
    table = study.folder / "pairs.csv"
    write_pairs(table, before := [replace(pair, extra={"Rated by": "Ann, 1"}) for pair in read_pairs(table)])
    fast = {"trial__image_ms": 50, "trial__blank_ms": 50, "trial__allow_fast_flicker": True}
    with served(reopen(study, **fast)) as service:
        page.goto(service.console.link())
        page.get_by_role("link", name="Editor").click()
        upload = page.get_by_label("Make a pair from")
        upload.set_input_files({"name": "<b>.png", "mimeType": "image/png", "buffer": bytes(600_000)})
        expect(page.get_by_text("<b>.png is not a readable")).to_be_visible()
        upload.set_input_files({"name": "room.png", "mimeType": "image/png", "buffer": drawing()})
        expect(page.get_by_text("Click an object.")).to_be_visible()
        page.mouse.click(*on_screen(page, 60, 50))
        expect(page.get_by_text("Selected 3.00% of the picture.")).to_be_visible()
        page.get_by_label("New hue").select_option("Green")
        press(page, "Make the change")
        predicted = page.locator(".editor dd").first.inner_text()

        page.evaluate(WATCH)
        press(page, "Flicker")
        until(lambda: page.evaluate("shown.length") >= 5)
        press(page, "Stop")
        names, times_ms = zip(*page.evaluate("shown")[:5], strict=True)
        assert names == ("original", "blank", "changed", "blank", "original")
        assert times_ms[4] - times_ms[0] >= 2 * 1000 / 3 - 2  # the browser rounds its clock

        page.get_by_label("Name of the pair").fill(NAME)
        press(page, "Add to the study")
        expect(page.locator(".saved-pair")).to_contain_text(f"Added {NAME} to pairs.csv.")
        expect(page.locator(".saved-pair")).to_contain_text("once flickerlab serve is started again")
        *kept, added = read_pairs(table)
        assert kept == before and added.name == NAME and added.changed.parent == study.folder / "stimuli"
        assert read_picture(added.changed)[50, 60].argmax() == 1
        assert predicted == f"{reopen(study, **fast).predict()[NAME].predicted_s:.1f} s"

        page.get_by_label("Or correct the mask").select_option(NAME)
        expect(page.get_by_text("Where a click is a hit")).to_be_visible()
        page.mouse.move(*on_screen(page, 70, 55))
        page.mouse.down()
        page.mouse.move(*on_screen(page, 100, 55))
        page.mouse.up()
        press(page, "Save the mask")
        expect(page.locator(".saved-pair")).to_contain_text(f"Saved the mask of {NAME}.")
        assert reopen(study).stimuli()[-1].region.box == pytest.approx((50, 40, 109, 70), abs=1)

        page.get_by_label("Or correct the mask").select_option(before[0].name)
        expect(page.get_by_text("may get some from the running lab")).to_be_visible()
        expect(page.get_by_label("Name of the pair")).to_have_value(f"{before[0].name}-2")


def test_a_pair_with_data_gets_a_mask_only_under_a_new_name_and_is_not_seen_again(study, tmp_path):
    sit(study)
    seen = study.results().trials[0].pair
    stimulus = next(each for each in study.stimuli() if each.pair.name == seen)
    write_picture(mask := tmp_path / "mask.png", stimulus.region.mask() * np.uint8(255))
    edits, files = PairEdits(reopen(study, schedule__order=[seen]), []), set(study.folder.glob("stimuli/*"))
    other = next(pair.name for pair in edits.pairs() if pair.name != seen)
    for name, refusal in ((seen, "has data"), (other.upper(), "used the name"), ("", "1 to 200")):
        with pytest.raises(UserError, match=refusal):
            edits.set_mask(seen, name, mask)
    write_picture(wrong := tmp_path / "wrong.png", np.eye(9, dtype=np.uint8) * 255)
    with pytest.raises(UserError, match="Save it at their size"):
        edits.set_mask(seen, "second", wrong)
    assert set(study.folder.glob("stimuli/*")) == files

    _, notes = edits.set_mask(seen, "second", mask)
    assert f"study.toml lists {seen}" in notes[-1] and edits.free_name(seen) != seen
    sit(again := reopen(study, session__trials=6))
    shown = [trial.pair for trial in again.results().trials]
    assert len(shown) == 6 and seen in shown and "second" not in shown


def test_the_work_is_another_process_that_may_die_or_idle_and_leaves_nothing(study, monkeypatch):
    def ask(action, **request):
        return json.loads(apart.ask(action, json.dumps(request).encode()))

    def workers():
        return [each for each in psutil.Process().children() if each not in earlier]

    earlier = psutil.Process().children()
    with closing(apart := editor.Editor(Lab(study, []))):
        draft = ask("open", name="room.png", content=base64.b64encode(drawing()).decode())["draft"]
        picture = apart.picture(draft, "original")
        for action, request, refusal in [
            ("select", {"draft": "../.."}, "not understood"),
            ("select", {"draft": "0" * 16}, "no longer open"),
            ("select", {"draft": draft, "points": [[500, 1]]}, "outside the picture"),
            ("make", {"draft": draft}, "Nothing is selected"),
            ("make", {"draft": draft, "points": [[60, 50]], "magnitude": 0}, "not possible"),
            ("add", {"draft": draft, "version": "0" * 16, "name": "x"}, "Make this one again"),
        ]:
            with pytest.raises(UserError, match=refusal):
                ask(action, **request)
        (worker,) = workers()
        worker.kill()
        worker.wait()
        monkeypatch.setattr(editor, "IDLE_S", 0)
        dab = {"path": [[20, 20]], "radius_px": 5, "adds": True}
        assert ask("select", draft=draft, strokes=[dab])["area_fraction"] == pytest.approx(81 / 30_000, rel=0.2)
        until(lambda: not workers())
    assert not picture.parents[1].exists()
