"""These need the Noto fonts that `./run test` installs."""

import numpy as np
import pytest

from flickerlab.display.pages.typesetting import LINE_HEIGHT, Style, typeset

SIZE_PX = 40


def ink(text, width=600):
    return np.asarray(typeset(text, width, Style(SIZE_PX, centred=False)).mask, dtype=int)


def cropped(text):
    mask = ink(text)
    columns = np.flatnonzero(mask.any(axis=0))
    return mask[:, columns[0] : columns[-1] + 1]


@pytest.mark.parametrize("letters", ["æø", "بج", "אב", "कख", "กข", "变化", "あア", "차이", "தம", "አማ"])
def test_each_script_finds_a_font(letters):
    first, second = map(cropped, letters)  # a missing letter is always the same box
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(("joined", "apart"), [("سسس", "س\u200cس\u200cس"), ("क्ष", "क्\u200cष")])
def test_letters_join(joined, apart):
    assert cropped(joined).shape[1] < 0.9 * cropped(apart).shape[1]


def test_a_hebrew_sentence_starts_on_the_right_and_ends_on_the_left():
    word, sentence = (np.flatnonzero(ink(text).any(axis=0)) for text in ("שלום", "שלום OK!"))
    assert word[0] > 400
    assert np.array_equal(ink("שלום")[:, word[0] :], ink("שלום OK!")[:, word[0] :])
    assert sentence[0] < word[0] - SIZE_PX


def test_thai_breaks_between_words_though_it_has_no_spaces():
    assert np.array_equal(ink("ภาพเปลี่ยนแปลง", 260), ink("ภาพ\nเปลี่ยนแปลง", 260)) or np.array_equal(
        ink("ภาพเปลี่ยนแปลง", 260), ink("ภาพเปลี่ยน\nแปลง", 260)
    )


@pytest.mark.parametrize(
    "word", ["W" * 60, "Menneskerettighet", "变化" * 20, "。" * 40, "ก" * 60, "س" * 60], ids=range(6)
)
def test_a_word_wider_than_the_line_loses_no_ink(word):
    narrow, wide = ink(word, 300), ink(word, 4000)
    assert not narrow[:, [0, -1]].any()
    assert narrow.sum() > 0.42 * wide.sum()  # at worst set at 65% of the size


@pytest.mark.parametrize("markup", ["#panic()", "// a", "*a*", "$a$", "<b>", "&amp;", '"a\\n"', "a--b"])
def test_markup_is_shown_letter_for_letter(markup):
    assert ink(markup).sum() == pytest.approx(sum(ink(letter).sum() for letter in markup.replace(" ", "")), rel=0.03)


def test_line_ends_and_paragraphs():
    line, lines, paragraphs = (typeset(text, 300, Style(SIZE_PX)).height for text in ("a", "a\r\nb", "a\r\n \r\nb"))
    assert line == pytest.approx(LINE_HEIGHT * SIZE_PX, abs=1)
    assert lines == pytest.approx(2 * line, abs=1)
    assert paragraphs > lines + SIZE_PX / 2
