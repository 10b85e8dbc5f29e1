"""Telling when two pairs show one scene.

A picture's signature is the mixed second difference of a small grey copy. That is zero on flat or smoothly shaded
ground and along horizons and walls, which unrelated scenes share, and large at the corners and slopes of objects.
It is clipped, so that every object has a like vote and one changed object cannot outweigh the rest.
"""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from .pictures import Pixels

SAME_SCENE_SIMILARITY = 0.5

_SIDE = 32
_CLIP_LEVELS = 12
_BLOCK = 256
_ONE_SIGNATURE_SIMILARITY = 0.9


def signature(pixels: Pixels) -> bytes:
    from PIL import Image

    grey = Image.fromarray(pixels).convert("L").convert("F").resize((_SIDE + 1,) * 2, Image.Resampling.BILINEAR)
    corners = np.diff(np.diff(np.asarray(grey), axis=0), axis=1)
    return bytes(np.rint(np.clip(corners / _CLIP_LEVELS, -1, 1) * 127).astype(np.int8).tobytes())


def signatures_of_pair(original: Pixels, changed: Pixels) -> list[bytes]:
    """One signature, or two if the change is so much of the scene that another pair might resemble only one picture."""
    both = [signature(original), signature(changed)]
    first, second = _unit_vectors(both)
    return both[:1] if first @ second > _ONE_SIGNATURE_SIMILARITY else both


def _unit_vectors(signatures: Sequence[bytes]) -> NDArray[np.float32]:
    vectors = np.frombuffer(b"".join(signatures), np.int8).reshape(-1, _SIDE * _SIDE).astype(np.float32)
    # The floor keeps nearly blank pictures, whose signatures are rounding noise, from matching anything.
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 127)[:, None]
    return vectors


def _halves(signatures: Sequence[bytes]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The part of each vector that mirroring the picture keeps, and the part whose sign it changes."""
    grids = _unit_vectors(signatures).reshape(-1, _SIDE, _SIDE) * np.float32(0.5**0.5)
    left, right = grids[:, :, : _SIDE // 2], grids[:, :, : _SIDE // 2 - 1 : -1]
    return (left - right).reshape(len(grids), -1), (left + right).reshape(len(grids), -1)


def look_alikes(signatures: Sequence[bytes]) -> list[tuple[int, int]]:
    """Links that join the places of signatures showing the same scene, as it is or mirrored."""
    links: list[tuple[int, int]] = []
    groups = np.arange(len(signatures))
    for start in range(0, len(signatures), _BLOCK):
        kept, flipped = _halves(signatures[start : start + _BLOCK])
        earlier = (_halves(signatures[first : first + _BLOCK]) for first in range(0, start + 1, _BLOCK))
        alike = np.hstack([kept @ k.T + np.abs(flipped @ f.T) > SAME_SCENE_SIMILARITY for k, f in earlier])
        for at, row in enumerate(alike, start):
            # One link to each group is enough, and keeps a thousand copies from making half a million links.
            for group in np.unique(groups[:at][row[:at]]):
                links.append((at, int(group)))
                groups[groups == group] = groups[at]
    return links


def sharing(labels: Iterable[Iterable[Hashable]]) -> list[tuple[int, int]]:
    """Links between the places that have a label in common."""
    first: dict[Hashable, int] = {}
    return [(at, first.setdefault(label, at)) for at, own in enumerate(labels) for label in own]


def first_of_group(count: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """For each of `count` places, the earliest that a chain of links joins it to."""
    parents = list(range(count))

    def root(at: int) -> int:
        while parents[at] != at:
            parents[at] = at = parents[parents[at]]
        return at

    for link in links:
        low, high = sorted(map(root, link))
        parents[high] = low
    return [root(at) for at in range(count)]
