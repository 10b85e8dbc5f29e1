"""The files of the selection model: its weights, and the embeddings that it has made."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from ...errors import UserError
from ...files import replacing
from ...model.vision.weights import FILE_NAME, Published, find_weights
from ..reading.pictures import Pixels
from .sam import Floats, Sam

SAM = Published(
    "facebook/sam-vit-base",
    "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f",
    "892c410e496344e527255ccdcb2cb7244a609acb5389c7c4fdba1288f861c579",
)
FOLDER_VARIABLE = "FLICKERLAB_SELECTION_MODEL"
KEPT_EMBEDDINGS = 100  # of 2 MB each


def load_sam(folder: Path | None = None) -> Sam:
    """The published model, downloaded once (375 MB), or any Segment Anything in a folder."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    path = folder / FILE_NAME if folder else find_weights(of=SAM)
    try:
        return Sam({name: each.astype(np.float32, copy=False) for name, each in load_file(path).items()})
    except (OSError, SafetensorError, KeyError, TypeError):
        raise UserError(
            f"{path} is missing, or holds no Segment Anything model. Name a folder with the {FILE_NAME} of {SAM.model}."
        ) from None


def embedding_of(pixels: Pixels, model: Sam) -> Floats:
    """Kept in the user's cache, so that each later try at a picture answers at once."""
    from PIL import Image

    scale = model.side_px / max(pixels.shape[:2])
    size = max(round(pixels.shape[1] * scale), 1), max(round(pixels.shape[0] * scale), 1)
    scaled = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))
    key = hashlib.sha256(f"{model.key} {size}".encode() + scaled.tobytes()).hexdigest()
    path = platformdirs.user_cache_path("flickerlab", appauthor=False) / "embeddings-1" / f"{key}.npy"
    try:
        embedding = np.load(path)
    except (OSError, ValueError, EOFError):
        embedding = model.encode(scaled).astype(np.float16)
        with suppress(OSError):  # without a cache it is only slower
            with replacing(path) as draft:
                np.save(draft, embedding)
            for old in sorted(path.parent.iterdir(), key=lambda file: file.stat().st_mtime_ns)[:-KEPT_EMBEDDINGS]:
                old.unlink()
    return np.asarray(embedding, np.float32)
