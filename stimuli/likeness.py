"""Telling when two pairs show one scene.

A picture's signature is the mixed second difference of a small grey copy. That is zero on flat or smoothly shaded
ground and along horizons and walls, which unrelated scenes share, and large at the corners and slopes of objects.
It is clipped, so that every object has a like vote and one changed object cannot outweigh the rest.

Pictures on one layout have few corners, which may agree by chance or by design. So the signature also holds a map of
tints, and two pictures are not one scene if many of their corners lie in other colours, unless their
light and shade are all but equal.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .pictures import Pixels

SAME_SCENE_SIMILARITY = 0.5

_SIDE = 32
_TINT_SIDE = _SIDE // 2
SIGNATURE_BYTES = _SIDE**2 + 3 * _TINT_SIDE**2

_CLIP_LEVELS = 12
_BLOCK = 256
_ONE_SIGNATURE_SIMILARITY = 0.9
_GREY_TINT = 2  # on the map's scale, which ends at 127
_OTHER_TINT = 0.35  # of the two tints' strengths together
_MAX_RECOLOURED = 0.28  # the share of a scene's corners
_TONED_CORRELATION = 0.98  # of the lumas of a picture and its copy in sepia or other hues


def signature(pixels: Pixels) -> bytes:
    from PIL import Image

    image = Image.fromarray(pixels)
    image = image.reduce(max(min(image.size) // (4 * _SIDE), 1))
    grey = image.convert("F").resize((_SIDE + 1,) * 2, Image.Resampling.BILINEAR)
    corners = np.diff(np.diff(np.asarray(grey), axis=0), axis=1) / _CLIP_LEVELS
    cells = np.asarray(image.resize((_TINT_SIDE,) * 2, Image.Resampling.BILINEAR).convert("YCbCr"), float)
    # Dividing by luma undoes a darkening, and taking off the median undoes a colour cast.
    tints = 2 * (cells[..., 1:] - 128) / (cells[..., :1] + 16)
    tints -= np.median(tints, axis=(0, 1))
    parts = np.concatenate([corners, tints, cells[..., 0] / 255], axis=None)
    return bytes(np.rint(parts.clip(-1, 1) * 127).astype(np.int8).tobytes())


def signatures_of_pair(original: Pixels, changed: Pixels) -> list[bytes]:
    """One signature, or two if the change is so much of the scene that another pair might resemble only one picture."""
    both = [signature(original), signature(changed)]
    first, second = _unit_vectors(both)
    return both[:1] if first @ second > _ONE_SIGNATURE_SIMILARITY else both


def _unpacked(signatures: Sequence[bytes]) -> list[NDArray[np.int8]]:
    """The corners, the tints and the lumas, a row for each signature."""
    rows = np.frombuffer(b"".join(signatures), np.int8).reshape(-1, SIGNATURE_BYTES)
    return np.hsplit(rows, [_SIDE**2, SIGNATURE_BYTES - _TINT_SIDE**2])


def _unit_vectors(signatures: Sequence[bytes]) -> NDArray[np.float32]:
    vectors = _unpacked(signatures)[0].astype(np.float32)
    # The floor keeps nearly blank pictures, whose signatures are rounding noise, from matching anything.
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 127)[:, None]
    return vectors


def _halves(signatures: Sequence[bytes]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The part of each vector that mirroring the picture keeps, and the part whose sign it changes."""
    grids = _unit_vectors(signatures).reshape(-1, _SIDE, _SIDE) * np.float32(0.5**0.5)
    left, right = grids[:, :, : _SIDE // 2], grids[:, :, : _SIDE // 2 - 1 : -1]
    return (left - right).reshape(len(grids), -1), (left + right).reshape(len(grids), -1)


def _coloured_alike(one: bytes, others: Sequence[bytes]) -> NDArray[np.bool_]:
    """Whether each of the others, as it is or mirrored, has the first's tints at its corners. Grey suits any tint."""
    corners, packed, levels = _unpacked([one, *others])
    weights = np.abs(corners[0]).reshape(_TINT_SIDE, 2, _TINT_SIDE, 2).sum(axis=(1, 3))
    tints = packed.astype(np.float32).view(np.complex64).reshape(-1, _TINT_SIDE, _TINT_SIDE)
    strengths = np.abs(tints)
    lumas = (levels - levels.mean(axis=1, keepdims=True)).reshape(tints.shape)
    lumas /= np.maximum(np.linalg.norm(lumas, axis=(1, 2), keepdims=True), 1)
    alike = np.zeros(len(others), bool)
    for way in (1, -1):
        own, theirs = strengths[0], strengths[1:, :, ::way]
        apart = np.abs(tints[1:, :, ::way] - tints[0]) > _GREY_TINT + _OTHER_TINT * (own + theirs)
        recoloured = apart & (np.minimum(own, theirs) > _GREY_TINT)
        alike |= (recoloured * weights).sum(axis=(1, 2)) <= _MAX_RECOLOURED * weights.sum()
        alike |= (lumas[1:, :, ::way] * lumas[0]).sum(axis=(1, 2)) > _TONED_CORRELATION
    return alike


def look_alikes(signatures: Sequence[bytes]) -> list[tuple[int, int]]:
    """Links that join the places of signatures showing the same scene, as it is or mirrored."""
    links: list[tuple[int, int]] = []
    groups = np.arange(len(signatures))
    for start in range(0, len(signatures), _BLOCK):
        kept, flipped = _halves(signatures[start : start + _BLOCK])
        earlier = (_halves(signatures[first : first + _BLOCK]) for first in range(0, start + 1, _BLOCK))
        alike = np.hstack([kept @ k.T + np.abs(flipped @ f.T) > SAME_SCENE_SIMILARITY for k, f in earlier])
        for at, row in enumerate(alike, start):
            rivals = np.flatnonzero(row[:at])
            if rivals.size:
                rivals = rivals[_coloured_alike(signatures[at], [signatures[rival] for rival in rivals.tolist()])]
            # One link to each group is enough, and keeps a thousand copies from making half a million links.
            for group in np.unique(groups[rivals]):
                links.append((at, int(group)))
                groups[groups == group] = groups[at]
    return links


def looking_like(wanted: Sequence[bytes], signatures: Sequence[bytes]) -> list[int]:
    """The places of the signatures that show the scene of any of `wanted`."""
    if not signatures:
        return []
    (kept, flipped), (k, f) = _halves(wanted), _halves(signatures)
    found: list[int] = []
    for one, row in zip(wanted, kept @ k.T + np.abs(flipped @ f.T) > SAME_SCENE_SIMILARITY, strict=True):
        if (rivals := np.flatnonzero(row)).size:
            found += rivals[_coloured_alike(one, [signatures[rival] for rival in rivals.tolist()])].tolist()
    return found
