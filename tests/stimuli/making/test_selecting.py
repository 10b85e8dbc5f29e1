import numpy as np
import pytest
from safetensors.numpy import save_file

from flickerlab.errors import UserError
from flickerlab.stimuli.making import sam, sam_files, selecting
from flickerlab.stimuli.making.objects_bitmap import BitmapScene
from flickerlab.stimuli.making.selecting import Prompt, Selector
from tests.stimuli.making import tiny_sam
from tests.stimuli.samples import mask_of

SIZE = (256, 128)
BUTTON, SHIRT, PERSON, STREET = (100, 50, 108, 58), (92, 40, 120, 72), (88, 20, 124, 112), (0, 0, 200, 128)


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def drawing():
    pixels = np.full((*SIZE[::-1], 3), 200, np.uint8)
    pixels[40:72, 92:120], pixels[40:72, 130:150] = (200, 40, 40), (40, 40, 200)
    return pixels


def photograph(seed=0):
    return drawing() + np.random.default_rng(seed).integers(0, 3, (*SIZE[::-1], 3), np.uint8)


class StandIn:
    """Offers four boxes, whatever it is asked, at a quarter of the picture's scale."""

    side_px, key = 64, "stand-in"

    def __init__(self, expected=(0.9, 0.88, 0.5, 0.5)):
        self.logits = np.float32([mask_of(box, (256, 256))[::4, ::4] for box in (BUTTON, SHIRT, PERSON, STREET)]) - 127
        self.expected, self.encoded, self.asked = np.float32(expected), [], []

    def encode(self, pixels):
        self.encoded.append(pixels.shape)
        return np.zeros((16, 4), np.float32)

    def decode(self, embedding, points, kinds, earlier):
        self.asked.append((points * 256 - 0.5, kinds, earlier))
        return self.logits, self.expected


def select(monkeypatch, model, prompt, pixels=None, **options):
    monkeypatch.setattr(selecting, "load_sam", lambda folder: model)
    return Selector(BitmapScene(photograph() if pixels is None else pixels)).select(prompt, **options)


def box_of(mask):
    rows, columns = np.nonzero(mask)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


@pytest.mark.parametrize("count", [2, 4])
def test_the_network_agrees_with_its_reference_implementation(tmp_path, count):
    with np.load(tiny_sam.REFERENCE) as reference:
        save_file(tiny_sam.weights(reference["names"], reference["shapes"]), tmp_path / "model.safetensors")
        model = sam_files.load_sam(tmp_path)
        kinds = [sam.INSIDE, sam.OUTSIDE, sam.TOP_LEFT, sam.BOTTOM_RIGHT][:count]
        points, earlier = (tiny_sam.POINTS[:count] + 0.5) / 80, tiny_sam.EARLIER if count == 4 else None
        logits, expected = model.decode(model.encode(tiny_sam.PICTURE), points, kinds, earlier)
        assert np.abs(logits - reference[f"logits{count}"]).max() < 0.005 * logits.std()
        assert expected == pytest.approx(reference[f"expected{count}"], abs=1e-3)


@pytest.mark.parametrize(
    ("expected", "prompt", "box"),
    [
        ((0.9, 0.88, 0.5, 0.5), Prompt([(104, 54)]), SHIRT),  # the whole, where the model is about as sure of it
        ((0.9, 0.6, 0.5, 0.5), Prompt([(104, 54)]), BUTTON),
        ((0.5, 0.9, 0.5, 0.99), Prompt([(104, 54)]), SHIRT),  # but not the background
        ((0.9, 0.88, 0.5, 0.5), Prompt([(100, 100)]), PERSON),
    ],
)
def test_the_reading_that_holds_the_point_is_taken(monkeypatch, expected, prompt, box):
    assert box_of(select(monkeypatch, StandIn(expected), prompt).mask) == pytest.approx(box, abs=3)


def test_specks_are_dropped_and_the_rim_beyond_the_object_keeps_its_colour(monkeypatch):
    model = StandIn()
    model.logits[1, 28, 60] = 128
    selection = select(monkeypatch, model, Prompt([(104, 54)]))
    assert box_of(selection.mask) == (91, 39, 121, 73)
    assert box_of(selection.coverage) == SHIRT


def test_later_points_refine_the_first_reading(monkeypatch):
    monkeypatch.setattr(selecting, "load_sam", lambda folder: model)
    model, selector = StandIn(), Selector(BitmapScene(photograph()))
    selector.select(Prompt([(104, 54)]))
    assert box_of(selector.select(Prompt([(104, 54)], [(115, 68)])).mask) == pytest.approx(BUTTON, abs=3)
    _, (points, kinds, earlier) = model.asked
    assert (points.tolist(), kinds) == ([[104, 54], [115, 68]], [sam.INSIDE, sam.OUTSIDE])
    assert (earlier == model.logits[1]).all()
    selector.select(Prompt([(104, 54)], box=(90, 38, 122, 74)))
    corners = [sam.TOP_LEFT, sam.BOTTOM_RIGHT]
    assert [kinds for _, kinds, _ in model.asked[2:]] == [corners, [sam.INSIDE, *corners]]


def test_a_picture_is_encoded_once_and_the_cache_is_bounded_and_may_be_damaged(monkeypatch, tmp_path):
    monkeypatch.setattr(sam_files, "KEPT_EMBEDDINGS", 2)
    model, prompt = StandIn(), Prompt([(104, 54)])
    for seed in (0, 0, 1, 2):
        select(monkeypatch, model, prompt, photograph(seed))
    assert model.encoded == [(32, 64, 3)] * 3
    kept = list(tmp_path.rglob("*.npy"))
    assert len(kept) == 2
    for file in kept:
        file.write_bytes(b"")
    select(monkeypatch, model, prompt, photograph(2))
    assert len(model.encoded) == 4


def test_a_drawing_needs_no_model_unless_a_whole_thing_is_wanted(monkeypatch):
    model = StandIn()
    for prompt, box in [
        (Prompt([(104, 54)]), SHIRT),
        (Prompt([(104, 54), (140, 54)]), (92, 40, 150, 72)),
        (Prompt(outside=[(104, 54)], box=(80, 30, 160, 80)), (130, 40, 150, 72)),
    ]:
        assert box_of(select(monkeypatch, model, prompt, drawing()).mask) == box
    assert not model.encoded
    select(monkeypatch, model, Prompt([(104, 54)]), drawing(), whole=True)
    assert model.encoded


def test_without_the_model_colours_serve_and_that_is_said_but_a_named_folder_must_have_it(tmp_path):
    selector = Selector(BitmapScene(photograph()))
    assert box_of(selector.select(Prompt([(104, 54)])).mask) == SHIRT
    assert "could not be downloaded" in selector.notes[0] and "colours alone" in selector.notes[0]
    for content in (None, b"no model"):
        if content:
            (tmp_path / "model.safetensors").write_bytes(content)
        with pytest.raises(UserError, match="holds no Segment Anything"):
            Selector(BitmapScene(photograph()), tmp_path).select(Prompt([(104, 54)]))


@pytest.mark.parametrize(
    "prompt",
    [Prompt(outside=[(1, 1)]), Prompt([(1, np.nan)]), Prompt(box=(9, 0, 5, 5)), Prompt([(1, 1)] * 51)],
)
def test_a_senseless_prompt_is_refused_before_any_work(monkeypatch, prompt):
    with pytest.raises(UserError):
        select(monkeypatch, model := StandIn(), prompt)
    assert not model.encoded
