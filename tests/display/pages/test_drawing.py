import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flickerlab.display.pages.drawing import AMBER, Palette, render_banner, render_screen
from flickerlab.display.pages.layout import TOO_MUCH, Box, lay_out
from flickerlab.protocol.messages import Button, Screen

KEYS = [*"123456789", "⌫", "0", "OK"]
SENTENCE = "Two versions of a picture will alternate, and one thing differs. "


def screen(labels=(), **parts):
    buttons = tuple(Button(value=str(number), label=label) for number, label in enumerate(labels))
    return Screen(id="0" * 32, buttons=buttons, **parts)


def render(page, width=800, height=600):
    pixels, targets = render_screen(page, width, height)
    return np.frombuffer(pixels, np.uint8).reshape(height, width, 3), targets


def assert_whole(page, width, height):
    """Every part lies on the screen, and no two texts or buttons overlap."""
    layout = lay_out(page, Box(0, 0, width, height))
    texts = [Box(x, y, block.mask.width - 2 * block.bleed, block.height) for block, x, y in layout.texts]
    for boxes in (texts, layout.buttons):
        assert all(x >= 0 and y >= 0 and x + w <= width and y + h <= height for x, y, w, h in boxes)
        for a, b in combinations(boxes, 2):
            assert a.x + a.width <= b.x or b.x + b.width <= a.x or a.y + a.height <= b.y or b.y + b.height <= a.y
    return layout


@pytest.mark.parametrize("size", [(800, 600), (1081, 1920), (3840, 2160)])
def test_buttons_are_drawn_exactly_where_their_targets_are(size):
    pixels, targets = render(screen(["Yes", "No", "I do not know", "Rather not say"], grey=90), *size)
    expected = np.zeros(pixels.shape[:2], bool)
    for target in targets:
        expected[target.y : target.y + target.height, target.x : target.x + target.width] = True
        assert target.height >= min(size) / 12
    drawn = pixels[..., 0] != 90
    assert [target.value for target in targets] == ["0", "1", "2", "3"]
    assert not drawn[~expected].any()
    assert drawn[expected].mean() > 0.97


def test_text_keeps_its_contrast_on_every_grey():
    def luminance(level):
        return level / 255 / 12.92 if level <= 10 else ((level / 255 + 0.055) / 1.055) ** 2.4

    for grey in range(256):
        palette = Palette.on(grey)
        for ground in (grey, palette.panel[0], palette.button[0]):
            dark, light = sorted([luminance(ground), luminance(palette.ink[0])])
            assert (light + 0.05) / (dark + 0.05) >= 4.5


def test_a_leftward_page_mirrors_choices_but_not_digits():
    _, (yes, no) = render(screen(["نعم", "لا"], title="هل توافق؟"))
    _, (one, two, *_) = render(screen(KEYS, title="كم عمرك؟"))
    assert yes.x > no.x
    assert one.x < two.x


@pytest.mark.parametrize("labels", ["1234567", "12345", ["1 (never)", *"23456", "7 (always)"], map(str, range(11))])
def test_a_scale_is_one_row(labels):
    _, targets = render(screen(list(labels), title="How often?"), 600, 1024)
    assert len({target.y for target in targets}) == 1


def test_answers_on_a_card_leave_their_row_before_a_long_word_is_squeezed():
    page = screen(["Ich bin sorgeberechtigt", "Nur spielen", "Nein"], backdrop=b"any")
    wide, narrow = (lay_out(page, Box(0, 0, *size)).buttons for size in ((1200, 700), (700, 1200)))
    assert len({each.y for each in wide}) == len({each.x for each in narrow}) == 1


def test_a_page_is_drawn_without_a_picture_that_is_damaged():
    assert np.array_equal(render(screen(title="Hei", picture=b"\x89PNG\r\n"))[0], render(screen(title="Hei"))[0])


def test_the_bar_fills_with_progress():
    none, quarter, full = ((render(screen(progress=share))[0] == 0).sum() for share in (0, 0.25, 1))
    assert none == 0
    assert quarter / full == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("body", [SENTENCE * 150, "W" * 3000, "变化" * 1000, "line\n" * 200], ids=len)
def test_long_text_shrinks_to_fit(body):
    short, long = (
        assert_whole(screen(["Yes", "No"], title="Consent", body=text, notice=SENTENCE, hint="Tap"), 720, 540)
        for text in (SENTENCE, body)
    )
    assert long.em < short.em


def test_a_page_that_cannot_fit_says_so():
    pixels, targets = render(screen(["a\n" * 50] * 24, columns=1))
    assert targets == ()
    assert np.array_equal(pixels, render(screen(notice=TOO_MUCH))[0])


@settings(max_examples=12)
@given(
    st.fixed_dictionaries(dict.fromkeys(["title", "body", "notice", "hint", "banner"], st.text(max_size=60))),
    st.lists(st.text(max_size=20), max_size=24),
    st.integers(0, 8),
    st.sampled_from([(640, 480), (600, 1024)]),
)
def test_any_page_is_drawn_whole(texts, labels, columns, size):
    page = screen(labels, columns=columns, progress=0.001, **texts)
    assert_whole(page, *size)
    pixels, targets = render(page, *size)
    assert len(targets) == len(labels)
    assert (pixels[-5:] == 128).all()


@pytest.mark.parametrize("text", ["PILOT", SENTENCE * 20])
def test_the_banner_is_the_same_on_a_page_and_leaves_the_corners_free(text):
    raw, width, height = render_banner(text, 800)
    banner = np.frombuffer(raw, np.uint8).reshape(height, width, 3)
    left = (800 - width) // 2
    assert (render(screen(banner=text, body=SENTENCE * 30))[0][:height, left : left + width] == banner).all()
    assert left > 80 and height < 60
    assert (banner[:, [0, -1]] == AMBER).all() and (banner != AMBER).any()


def test_drawing_needs_no_numpy():
    script = """
import sys
from flickerlab.display.pages.drawing import Screen, render_screen
render_screen(Screen(id="0" * 32, title="Hei", notice="Obs"), 800, 600)
sys.exit("numpy" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
