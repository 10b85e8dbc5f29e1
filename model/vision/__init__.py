"""A pretrained vision model, DINOv2-small, run without PyTorch. See docs/features.md."""

from .network import PATCH_PX, Network, Tokens, resize_to_patches
from .weights import FOLDER_VARIABLE, MODEL, find_weights

__all__ = ["FOLDER_VARIABLE", "MODEL", "PATCH_PX", "Network", "Tokens", "find_weights", "resize_to_patches"]
