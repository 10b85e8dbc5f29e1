import os

import numpy as np
import pytest

from flickerlab.errors import UserError
from flickerlab.model.vision import PATCH_PX, Network, find_weights, resize_to_patches
from tests.model.vision import reference


def test_tokens_agree_with_the_reference_implementation(weights):
    network = Network(find_weights(weights), reference.LAYERS)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

    def tokens(pixels):
        layers = network(pixels).values()
        return np.array([np.vstack([each.whole, *each.patches])[:: reference.EVERY] for each in layers])

    for size, expected in zip(reference.SIZES, np.load(reference.FILE).values(), strict=True):
        pixels = reference.picture(*size)
        assert np.abs(tokens(pixels) - expected).max() < 2e-3
        assert np.abs(tokens(pixels ^ 1) - expected).max() > 2e-2  # so the bound would show one level's error


def test_only_the_published_weights_are_used(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="could not be downloaded"):
        find_weights()
    with pytest.raises(UserError, match="cannot be read"):
        find_weights(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(UserError, match="is damaged"):
        find_weights(tmp_path)
    monkeypatch.setenv("FLICKERLAB_VISION_MODEL", str(tmp_path))
    with pytest.raises(UserError, match="is damaged"):
        find_weights()


@pytest.mark.parametrize(("shape", "grid"), [((768, 1024), (16, 22)), ((1, 1), (19, 19)), ((2, 8000), (1, 64))])
def test_any_picture_becomes_a_bounded_grid(shape, grid):
    assert resize_to_patches(np.zeros((*shape, 3), np.uint8), 352).shape[:2] == tuple(PATCH_PX * each for each in grid)
