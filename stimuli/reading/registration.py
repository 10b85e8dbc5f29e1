"""Finding whether one picture of a pair is displaced against the other, and laying them on each other.

An object that moves is a change, and must not be undone. So pictures count as out of register only if moving one
improves most of the tiles that differ, worsens next to none that agreed, and leaves a change.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.change import find_region
from ...model.colour_space import load_colour_space
from ...model.region import Mask, bounds
from .pictures import Pixels

Matrix = NDArray[np.float64]  # 2 × 3: from a place in the original to the same place in the changed picture

_MAX_SHARE, _MIN_REACH_PX = 0.05, 8  # of a side: the most by which two sizes or places may differ
_MIN_DISPLACEMENT_PX = 0.25
_TILE_PX = 8
_DETAIL_LEVELS = 1.0  # a tile's mean step from one pixel to the next
_MIN_SUSPECT_SHARE = 0.12  # of the tiles with detail
_MAX_WORSENED_SHARE = 0.04  # of the improved tiles
_TRACKED_SIDE_PX = 1600
_RESIDUE_LEVELS = 10


class Alignment(NamedTuple):
    matrix: Matrix
    original_size: tuple[int, int]
    changed_size: tuple[int, int]

    @property
    def whole_pixels(self) -> bool:
        return bool(np.array_equal(self.matrix, _shift(*np.rint(self.matrix[:, 2]))))

    @property
    def displacements(self) -> NDArray[np.float64]:
        """Of the four corners."""
        corners = np.array([(x, y, 1) for x in (0, self.original_size[0] - 1) for y in (0, self.original_size[1] - 1)])
        return np.asarray(corners @ self.matrix.T - corners[:, :2])

    @property
    def window(self) -> tuple[slice, slice]:
        """The part of the original that the changed picture shows too."""
        moves = self.displacements
        left, top = np.ceil(-np.array([moves[:2, 0].min(), moves[::2, 1].min()]) - 0.05).clip(0).astype(int)
        ends = np.array(self.changed_size) - (moves[2:, 0].max(), moves[1::2, 1].max())
        right, bottom = np.minimum(np.floor(ends + 0.05), self.original_size).astype(int)
        return slice(int(top), int(bottom)), slice(int(left), int(right))

    def of_original(self, pixels: Pixels) -> Pixels:
        return pixels[self.window]

    def of_changed(self, pixels: Pixels) -> Pixels:
        import cv2

        # Whole pixels are only moved, and keep their values.
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if self.whole_pixels else cv2.INTER_LANCZOS4)
        moved = cv2.warpAffine(pixels, self.matrix, self.original_size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(moved, np.uint8)[self.window]

    def describe(self) -> str:
        """What is wrong, as a clause."""
        moves = self.displacements
        faults = []
        if self.original_size != self.changed_size:
            sizes = (f"{width}×{height}" for width, height in (self.original_size, self.changed_size))
            faults.append("the pictures are {} and {}".format(*sizes))
        if np.ptp(moves, axis=0).max() > 2 * _MIN_DISPLACEMENT_PX:
            farthest_px = np.linalg.norm(moves, axis=1).max()
            faults.append(f"the changed picture is stretched or turned, by up to {farthest_px:.1f} px")
        elif moves.any():
            ways = zip(moves.mean(axis=0).round(1), ("to the left", "up"), ("to the right", "down"), strict=True)
            steps = [f"{abs(px):g} px {back if px < 0 else on}" for px, back, on in ways if px]
            faults.append(f"the changed picture is displaced {' and '.join(steps)}")
        return ", and ".join(faults)


def nearly_one_size(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return all(abs(a - b) <= min(_reach_px(a), min(a, b) // 4) for a, b in zip(one, other, strict=True))


def find_alignment(original: Pixels, changed: Pixels) -> Alignment | None:
    """None if the pictures have one size and are in register, or are too unlike in size to be put right."""
    import cv2

    sizes = (original.shape[1], original.shape[0]), (changed.shape[1], changed.shape[0])
    if not nearly_one_size(*sizes):
        return None
    best = still = Alignment(_shift(0, 0), *sizes)
    one_size = sizes[0] == sizes[1]
    if min(*sizes[0], *sizes[1]) < 3 * _TILE_PX or (one_size and _mostly_equal(original, changed)):
        return None if one_size else still
    first, second = (np.asarray(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY), np.uint8) for each in (original, changed))
    for propose in (_whole_shifts, _tracked):
        if not _is_suspect(best.of_original(first), best.of_changed(second)):
            break
        proposed = (Alignment(matrix, *sizes) for matrix in propose(first, second))
        near = [each for each in proposed if (np.abs(each.displacements) <= [*map(_reach_px, sizes[0])]).all()]
        errors = [_errors(each, first, second) for each in near]
        if near:
            at = int(np.argmin([np.nanmean(np.minimum(each, 8)) for each in errors]))
            # Pictures of two sizes have no place that they are known to share, so the best shift needs no proof.
            needs_proof = one_size or propose is _tracked
            if not needs_proof or _improves(_errors(best, first, second), errors[at], first):
                best = near[at]
    if best is still:
        return None if one_size else still
    return None if one_size and _is_a_moved_object(best, original, changed, first) else best


def solid_change(original: Pixels, changed: Pixels) -> Mask | None:
    """The change, without the traces that resampling leaves along edges, or a palette in smooth parts."""
    import cv2
    from scipy import ndimage

    square = np.ones((3, 3), np.uint8)
    beyond = np.zeros(original.shape[:2], bool)
    for one, other in ((original, changed), (changed, original)):
        over, under = cv2.subtract(one, cv2.dilate(other, square)), cv2.subtract(cv2.erode(other, square), one)
        beyond |= np.maximum(over, under).max(axis=2) > _RESIDUE_LEVELS
    solid = ndimage.uniform_filter(beyond.astype(np.float32), 5) > 0.6
    if not solid.any():
        return None
    blurred = (cv2.GaussianBlur(each, (0, 0), 1) for each in (original, changed))
    differs = np.asarray(cv2.absdiff(*blurred)).max(axis=2) > _RESIDUE_LEVELS
    found = ndimage.binary_dilation(solid, iterations=3 * _TILE_PX, mask=differs | solid)
    window = bounds(found)
    found[window] = ndimage.binary_fill_holes(found[window])
    return np.asarray(found)


def _reach_px(side_px: int) -> float:
    return max(_MAX_SHARE * side_px, _MIN_REACH_PX)


def _shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y]], np.float64)


def _tiles(values: NDArray[np.generic]) -> NDArray[np.float32]:
    import cv2

    rows, columns = (size // _TILE_PX for size in values.shape)
    whole = values[: rows * _TILE_PX, : columns * _TILE_PX].astype(np.float32)
    return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)


def _mostly_equal(original: Pixels, changed: Pixels) -> bool:
    """The quick way out for a clean pair: nearly all its edges are exactly where they were."""
    one, other = original[:, :, 1], changed[:, :, 1]
    here = one[1::4, 1::4]
    edges = (here != one[:-1:4, 1::4]) | (here != one[1::4, :-1:4])
    return bool(np.count_nonzero(edges & (here != other[1::4, 1::4])) < 0.05 * np.count_nonzero(edges))


def _mismatch(first: Pixels, second: Pixels) -> Pixels:
    """Blurred first, which takes off more of a codec's noise than of a displacement."""
    import cv2

    return np.asarray(cv2.absdiff(cv2.blur(first, (3, 3)), cv2.blur(second, (3, 3))), np.uint8)


def _steps(grey: Pixels) -> NDArray[np.float32]:
    import cv2

    return _tiles(cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)))


def _is_suspect(first: Pixels, second: Pixels) -> bool:
    steps = _steps(first)
    detailed = steps > _DETAIL_LEVELS
    off = _tiles(_mismatch(first, second)) > 0.5 + 0.12 * steps
    return bool((off & detailed).sum() > _MIN_SUSPECT_SHARE * detailed.sum())


def _errors(alignment: Alignment, first: Pixels, second: Pixels) -> NDArray[np.float32]:
    """For each tile of the original; NaN where the changed picture does not reach."""
    errors = np.full(first.shape, np.nan, np.float32)
    errors[alignment.window] = _mismatch(alignment.of_original(first), alignment.of_changed(second))
    return _tiles(errors)


def _improves(before: NDArray[np.float32], after: NDArray[np.float32], first: Pixels) -> bool:
    differing = np.count_nonzero((before > 2) & ~np.isnan(after))
    improved = np.count_nonzero(before > 1.6 * after + 0.5)
    # Only an edge that agreed speaks against a move. The change itself may be moved into a plain tile.
    worsened = np.count_nonzero((after > 4 * before + 0.5) & (_steps(first) > _DETAIL_LEVELS))
    return bool(improved > max(3, 0.25 * differing) and worsened <= _MAX_WORSENED_SHARE * improved)


def _whole_shifts(first: Pixels, second: Pixels) -> list[Matrix]:
    """What phase correlation finds, and the commonest slips, which a regular texture may hide from it."""
    import cv2

    height, width = np.minimum(first.shape, second.shape) // 2 * 2
    one, other = (each[:height, :width].astype(np.float32) for each in (first, second))
    taper = cv2.createHanningWindow((int(width), int(height)), cv2.CV_32F)
    (x, y), _ = cv2.phaseCorrelate(one - one.mean(), other - other.mean(), taper)
    down, across = np.subtract(second.shape, first.shape)
    shifts = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (across, 0), (0, down), (across, down), (round(x), round(y))]
    shifts += [np.rint(matrix[:, 2]).tolist() for matrix in _tracked(first, second)[:1]]
    return [_shift(*shift) for shift in dict.fromkeys(map(tuple, shifts))]


def _tracked(first: Pixels, second: Pixels) -> list[Matrix]:
    """The shift that most corners agree on, and any stretch or turn that they show."""
    import cv2

    height, width = np.minimum(first.shape, second.shape)
    one, other = (np.ascontiguousarray(each[:height, :width]) for each in (first, second))
    stride = -(-max(height, width) // _TRACKED_SIDE_PX)
    corners = cv2.goodFeaturesToTrack(one[::stride, ::stride], 400, 0.01, max(4, width / stride / 50))
    if corners is None:
        return []
    corners = (corners * stride).astype(np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(one, other, corners, corners.copy(), maxLevel=4)
    here, there = (each[found.ravel() == 1, 0] for each in (corners, moved))
    if not len(here):
        return []
    shift = _shift(*np.median(there - here, axis=0))
    affine = cv2.estimateAffine2D(here, there, ransacReprojThreshold=0.5)[0] if len(here) >= 12 else None
    if affine is None or np.abs(affine[:, :2] - np.eye(2)).max() * max(height, width) < _MIN_DISPLACEMENT_PX:
        return [shift] if np.abs(shift[:, 2]).max() >= _MIN_DISPLACEMENT_PX else []
    return [shift, np.asarray(affine, np.float64)]


def _is_a_moved_object(alignment: Alignment, original: Pixels, changed: Pixels, grey: Pixels) -> bool:
    """Whether the picture is mostly plain, and all that is on it has moved together, with no other change."""
    if (_steps(grey) > _DETAIL_LEVELS).mean() > 0.5:
        return False
    one, other = alignment.of_original(original), alignment.of_changed(changed)
    if alignment.whole_pixels:
        return find_region(one, other, load_colour_space()) is None
    return solid_change(one, other) is None
