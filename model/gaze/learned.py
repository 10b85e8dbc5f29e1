"""The default saliency map: a read-out of the vision model, fitted to adults' fixations."""

import logging
import os
import threading
from functools import cache
from pathlib import Path

import numpy as np

from ...errors import UserError
from ..vision import FOLDER_VARIABLE, MODEL, Network, find_weights, resize_to_patches
from .names import Saliency
from .readout import Readout
from .resampling import Floats, Pixels
from .weights import READOUT_FILE

LAYERS = (4, 8, 10, 12)
PATCHES = 768
MAX_CORES = 4

_REMEDY = f"Connect this machine once, or name a folder with the model.safetensors of {MODEL} in {FOLDER_VARIABLE}."
_log = logging.getLogger(__name__)
_loading = threading.Lock()


def learned_grid(pixels: Pixels) -> Floats:
    """Proportional to the chance of a fixation, with a peak of 1."""
    return _shipped().chances(features(pixels))


def features(pixels: Pixels) -> Floats:
    """Rows × columns of patches × the tokens of `LAYERS`."""
    with _loading:
        network = _network(require_weights())
    tokens = network(resize_to_patches(pixels, PATCHES))
    return np.concatenate([tokens[layer].patches for layer in LAYERS], axis=2)


def chosen_saliency(model: Saliency | str | None) -> Saliency:
    """The default is `learned`. Without the weights it is `combined`, with a warning; what was asked for never is."""
    if model is None:
        return _default(os.environ.get(FOLDER_VARIABLE, ""))
    if model == Saliency.LEARNED:
        require_weights()
    return Saliency(model)


def require_weights() -> Path:
    try:
        return _weights(os.environ.get(FOLDER_VARIABLE, ""))
    except UserError as error:
        raise UserError(f"{error} The {Saliency.LEARNED} saliency model needs them. {_REMEDY}") from None


@cache
def _default(folder: str) -> Saliency:
    try:
        _weights(folder)
    except UserError as error:
        if folder:
            raise UserError(f"{FOLDER_VARIABLE}: {error}") from None
        _log.warning(f"{error} The {Saliency.COMBINED} saliency model serves instead, and predicts far less. {_REMEDY}")
        return Saliency.COMBINED
    return Saliency.LEARNED


@cache
def _weights(folder: str) -> Path:
    """Checked once for each value of the variable."""
    return find_weights()


@cache
def _network(weights: Path) -> Network:
    return Network(weights, LAYERS, min(os.cpu_count() or 1, MAX_CORES))


@cache
def _shipped() -> Readout:
    return Readout.read(READOUT_FILE)
