"""Where a pretrained model's weights come from. Only the one published file is ever used."""

import hashlib
import logging
import os
from pathlib import Path
from typing import NamedTuple

from ...errors import UserError

_log = logging.getLogger(__name__)

MODEL = "facebook/dinov2-small"
FILE_NAME = "model.safetensors"
FOLDER_VARIABLE = "FLICKERLAB_VISION_MODEL"  # for a machine that is offline


class Published(NamedTuple):
    """A model on the hub, pinned by its revision and the hash of its weights."""

    model: str
    revision: str
    sha256: str
    folder_variable: str = ""  # of the environment, which may name a folder that has the file


DINOV2 = Published(
    MODEL,
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    FOLDER_VARIABLE,
)


def find_weights(folder: Path | None = None, of: Published = DINOV2) -> Path:
    """The checked file in `folder`, or else in the model hub's cache, to which it is downloaded once."""
    if folder is None and (named := os.environ.get(of.folder_variable)):
        folder = Path(named).expanduser().resolve()
    path = _download(of) if folder is None else folder / FILE_NAME
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UserError(
            f"{path} cannot be read ({error.strerror}). Name a folder that has the {FILE_NAME} of {of.model}."
        ) from None
    if digest != of.sha256:
        raise UserError(f"{path} is damaged, or is not the {FILE_NAME} of {of.model}. Delete it and download it again.")
    return path


def _download(of: Published) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    try:
        if not isinstance(try_to_load_from_cache(of.model, FILE_NAME, revision=of.revision), str):
            # One request, since offline a download retries for half a minute.
            size = get_hf_file_metadata(hf_hub_url(of.model, FILE_NAME, revision=of.revision)).size or 0
            _log.warning("Downloading the weights of %s (%.0f MB). This is done once.", of.model, size / 1e6)
        return Path(hf_hub_download(of.model, FILE_NAME, revision=of.revision))
    except Exception as error:  # the hub's errors, its HTTP library's and the disk's have no common base
        raise UserError(f"The weights of {of.model} could not be downloaded ({type(error).__name__}).") from error
