"""From a picture to the vision model's tokens.

It runs in single precision. Eight-bit arithmetic was nearly twice as fast, but moved some tokens to a cosine of 0.9.
"""

import math
import os
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..colour_space import Pixels

Singles = NDArray[np.float32]

PATCH_PX = 14
LAYERS = 12
MAX_PATCHES_A_SIDE = 64
_MEAN, _SD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255  # as it was trained


class Tokens(NamedTuple):
    """One layer's output, after the model's final layer norm."""

    whole: Singles  # the class token: 384
    patches: Singles  # rows × columns × 384


def resize_to_patches(pixels: Pixels, patches: int) -> Pixels:
    """The whole picture in about so many patches, as near to its own shape as they allow."""
    aspect = pixels.shape[1] / pixels.shape[0]
    columns, rows = (min(max(round(math.sqrt(patches * each)), 1), MAX_PATCHES_A_SIDE) for each in (aspect, 1 / aspect))
    return np.asarray(Image.fromarray(pixels).resize((columns * PATCH_PX, rows * PATCH_PX), Image.Resampling.BICUBIC))


class Network:
    """The model as far as the last of `layers` (1 to 12). A call takes `cores`, and threads may call it at once."""

    def __init__(self, weights: Path, layers: Collection[int], cores: int = 1) -> None:
        if not layers or not set(layers) <= set(range(1, LAYERS + 1)):
            raise ValueError(f"The layers run from 1 to {LAYERS}.")
        # Its official builds report to their maker, unless told not to before they load (its Privacy.md).
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from safetensors.numpy import load_file

        from .graph import build_graph

        onnxruntime.disable_telemetry_events()
        self._layers = sorted(set(layers))
        arrays = load_file(weights)
        self._trained_places = arrays["embeddings.position_embeddings"][0]
        self._places = lru_cache(8)(self._interpolated_places)
        graph, constants = build_graph(arrays, self._layers)
        del arrays
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # other pictures need the cores
        self._constants = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in constants.values()]
        options.add_external_initializers(list(constants), self._constants)  # kept, as it may not copy them
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, pixels: Pixels) -> dict[int, Tokens]:
        """By layer. The picture's sides are whole patches, as `resize_to_patches` makes them."""
        rows, columns = pixels.shape[0] // PATCH_PX, pixels.shape[1] // PATCH_PX
        if pixels.shape != (rows * PATCH_PX, columns * PATCH_PX, 3):
            raise ValueError(f"A picture must be RGB with sides that are multiples of {PATCH_PX}, not {pixels.shape}.")
        patches = ((pixels - _MEAN) / _SD).reshape(rows, PATCH_PX, columns, PATCH_PX, 3).transpose(0, 2, 4, 1, 3)
        inputs = {"patches": patches.reshape(1, rows * columns, -1), "places": self._places(rows, columns)}
        return {
            layer: Tokens(tokens[0], tokens[1:].reshape(rows, columns, -1))
            for layer, (tokens,) in zip(self._layers, self._session.run(None, inputs), strict=True)
        }

    def _interpolated_places(self, rows: int, columns: int) -> Singles:
        """OpenCV's bicubic is PyTorch's, which the reference uses; Pillow's is another."""
        import cv2

        whole, patches = self._trained_places[:1], self._trained_places[1:]
        side = math.isqrt(len(patches))
        planes = np.ascontiguousarray(patches.T).reshape(-1, side, side)
        resized = [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel() for plane in planes]
        return np.vstack([whole, np.transpose(resized)])[None]
