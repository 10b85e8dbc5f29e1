"""Where the vision model's weights come from. Only the one published file is ever used."""

import hashlib
from pathlib import Path

from ...errors import UserError

MODEL = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE_NAME = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"


def find_weights(folder: Path | None = None) -> Path:
    """The checked file in `folder`, or else in the model hub's cache, to which it is downloaded once (88 MB)."""
    path = _download() if folder is None else folder / FILE_NAME
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UserError(
            f"{path} cannot be read ({error.strerror}). Name a folder that has the {FILE_NAME} of {MODEL}."
        ) from None
    if digest != SHA256:
        raise UserError(f"{path} is damaged, or is not the {FILE_NAME} of {MODEL}. Delete it and download it again.")
    return path


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(MODEL, FILE_NAME, revision=REVISION))
    except Exception as error:  # the hub's errors, its HTTP library's and the disk's have no common base
        raise UserError(f"The weights of {MODEL} could not be downloaded ({type(error).__name__}).") from error
