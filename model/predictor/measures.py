"""What the shipped fits see of a pair, beyond its features.

Every number that moves a prediction comes from the picture that holds the object, and from the region. The other
picture is not looked at, so a stronger version of a change differs only in its features, whose slopes have one sign.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..colour_space import Pixels
from ..region import Mask, Region, widened
from ..vision import Network, resize_to_patches
from ..vision.network import Singles

PATCHES = 352  # 22 × 16 of a 4:3 picture; the lengths below are in pixels of that size
ODDNESS_LAYER, EMBEDDING_LAYER = LAYERS = 8, 12
_SURROUND_PX = (8, 20)
_NEAREST_PATCHES = 20
_EDGE_FLOOR = 0.5  # CIELAB units a pixel, so that a flat area has a logarithm
_SAME_EDGES = 0.85
_ADDED_ENERGY = 4  # of the edges; what a removal uncovers can have three times the object's
_DRAWING_SHARE = 0.7


@dataclass(frozen=True)
class Appearance:
    """`embedding` is 3 × 384: the object, its place with the object painted out, and the scene without it."""

    measures: dict[str, float]
    embedding: NDArray[np.float16] | None = None


def measure_appearance(original: Pixels, changed: Pixels, region: Region, network: Network | None) -> Appearance:
    """With a `network` of `LAYERS`, it has the vision model's measures too."""
    import cv2

    recoloured, added = _kind_of_change(original, changed, region)
    holder = changed if added else original
    small, mask = resize_to_patches(holder, PATCHES), region.mask()
    inside = _shares(mask, small.shape)
    covered = _grown(inside > 0)
    edges = np.linalg.norm(_gradients(small), axis=(2, 3))
    log_edges = np.log2(edges + _EDGE_FLOOR)
    # The small constant serves a region that leaves no surroundings.
    rings = [cv2.GaussianBlur(inside / inside.sum(), (0, 0), sd) * ~covered + 1e-12 for sd in _SURROUND_PX]
    measures = {
        "local_clutter": np.mean([np.log2(np.average(edges, weights=ring) + _EDGE_FLOOR) for ring in rings]),
        "distinctness": np.average(log_edges, weights=inside) - np.average(log_edges, weights=rings[0]),
        "lowness": (region.centre[1] + 0.5) / region.height,
        "recoloured": recoloured,
        "drawing": _is_drawing(holder),
    }
    embedding = None
    if network:
        without = np.asarray(cv2.inpaint(small, covered.view(np.uint8), 3, cv2.INPAINT_TELEA), np.uint8)
        views = [_view(network, small[:, ::step], without[:, ::step], inside[:, ::step]) for step in (1, -1)]
        measures["oddness"] = np.mean([oddness for oddness, _ in views])
        embedding = np.mean([tokens for _, tokens in views], axis=0).astype(np.float16)
    return Appearance({name: round(float(value), 4) for name, value in measures.items()}, embedding)


def _view(network: Network, picture: Pixels, without: Pixels, inside: Singles) -> tuple[float, Singles]:
    """How unlike the most similar patches elsewhere the object is, and the embedding."""
    whole, emptied = network(picture), network(without)[EMBEDDING_LAYER]
    shares = _shares(inside, emptied.patches.shape)

    def pooled(patches: Singles) -> Singles:
        return unit(np.tensordot(shares, unit(patches), 2))

    patches, elsewhere = whole[ODDNESS_LAYER].patches, ~_grown(shares > 0)
    others = patches[elsewhere | (elsewhere.sum() < _NEAREST_PATCHES)]
    likeness = np.sort(unit(others) @ pooled(patches))[-_NEAREST_PATCHES:].mean()
    embedding = [pooled(whole[EMBEDDING_LAYER].patches), pooled(emptied.patches), unit(emptied.whole)]
    return 1 - float(likeness), np.array(embedding)


def unit(vectors: Singles) -> Singles:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _kind_of_change(original: Pixels, changed: Pixels, region: Region) -> tuple[bool, bool]:
    """Whether the edges stay where they were, and if not, whether the changed picture has far more of them."""
    window = widened(region.window, 2)
    near = _grown(region.mask()[window])
    before, after = (_gradients(picture[window])[near] for picture in (original, changed))
    energies = [float(np.square(each).sum()) for each in (before, after)]
    # Any channel may go with any other, since a new colour moves an edge from one to another.
    shared = np.linalg.norm(np.einsum("nci,ndi->ncd", before, after), axis=(1, 2)).sum()
    recoloured = bool(shared > _SAME_EDGES * np.sqrt(energies[0] * energies[1]))
    return recoloured, not recoloured and energies[1] > _ADDED_ENERGY * energies[0]


def _is_drawing(pixels: Pixels) -> bool:
    """Whether most pixels equal their neighbour. That held for 0.9 of a cartoon, and at most 0.55 of a photograph."""
    rows = pixels[:: len(pixels) // 200 + 1]
    return bool(np.count_nonzero((rows[:, 1:] == rows[:, :-1]).all(axis=2)) > _DRAWING_SHARE * rows[..., 0].size)


def _gradients(pixels: Pixels) -> Singles:
    """Height × width × 3 × 2: the slopes of CIELAB across and down."""
    import cv2

    lab = cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    return np.stack([cv2.Sobel(lab, -1, across, 1 - across, scale=1 / 8) for across in (1, 0)], axis=-1)


def _shares(mask: Mask | Singles, shape: tuple[int, ...]) -> Singles:
    """How much of each cell of a grid the mask covers."""
    return np.asarray(Image.fromarray(mask.astype(np.float32)).resize((shape[1], shape[0]), Image.Resampling.BOX))


def _grown(mask: Mask) -> Mask:
    import cv2

    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8)), bool)
