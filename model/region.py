"""Where a pair changes: a set of pixels, and what scoring and the solution screen ask of it."""

import math
import struct
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..errors import UserError

Mask = NDArray[np.bool_]

FORMAT_VERSION = 1
_MAGIC = b"FLRG"
_HEADER = struct.Struct("<4sH6I")
_MAX_PIXELS = 1 << 28

# The ring, as distances from the nearest changed pixel: clear, dark, light, dark.
_RING_INNER_PX, _RING_OUTER_PX, _RING_EDGE_PX = 6.0, 14.0, 2.0
RING_LIGHT, RING_DARK = (255, 235, 60), (0, 0, 0)
_RING_REACH_PX = math.ceil(_RING_OUTER_PX) + 1


@dataclass(frozen=True, eq=False)
class Region:
    """The changed pixels of a `width` × `height` picture. Pixel (x, y) has its centre at those whole coordinates."""

    crop: Mask
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def from_mask(cls, mask: NDArray[np.generic]) -> Self:
        """The non-zero pixels of a picture-sized array, of which there must be at least one."""
        if mask.ndim != 2 or not mask.any():
            raise ValueError("A region needs a two-dimensional mask with at least one pixel set.")
        rows, columns = bounds(mask)
        crop = mask[rows, columns].astype(bool)
        crop.flags.writeable = False
        return cls(crop, columns.start, rows.start, mask.shape[1], mask.shape[0])

    def mask(self) -> Mask:
        full = np.zeros((self.height, self.width), bool)
        full[self.window] = self.crop
        return full

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom; the last two are exclusive."""
        return self.left, self.top, self.left + self.crop.shape[1], self.top + self.crop.shape[0]

    @property
    def window(self) -> tuple[slice, slice]:
        """The box as an index into the picture."""
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)

    def close_up_box(self, margin_px: int = 0) -> tuple[int, int, int, int]:
        """A square around the box, as far as the picture has room for one."""
        left, top, right, bottom = self.box
        side = max(48, round(1.4 * max(self.crop.shape)) + margin_px)
        width, height = min(side, self.width), min(side, self.height)
        x = min(max((left + right - width) // 2, 0), self.width - width)
        y = min(max((top + bottom - height) // 2, 0), self.height - height)
        return x, y, x + width, y + height

    @cached_property
    def area_px(self) -> int:
        return int(np.count_nonzero(self.crop))

    @cached_property
    def centre(self) -> tuple[float, float]:
        """The centroid (x, y), which lies outside a ring-shaped or split region."""
        x, y = (
            float(np.average(np.arange(self.crop.shape[1 - axis]), weights=self.crop.sum(axis=axis, dtype=np.int32)))
            for axis in (0, 1)
        )
        return self.left + x, self.top + y

    def distance_px(self, x: float, y: float) -> float:
        """From a point to the centre of the nearest changed pixel; 0 on any part of a changed pixel."""
        x, y = x - self.left, y - self.top
        column, row = math.floor(x + 0.5), math.floor(y + 0.5)
        if 0 <= row < self.crop.shape[0] and 0 <= column < self.crop.shape[1] and self.crop[row, column]:
            return 0.0
        rows, columns = _edge_pixels(self.crop)
        return math.sqrt(((columns - x) ** 2 + (rows - y) ** 2).min())

    def outline(self) -> tuple[NDArray[np.uint8], int, int]:
        """An RGBA ring around every part, and where its top left corner goes, which may be outside the picture."""
        shades = _ring_shades()
        squared = _squared_distances(np.pad(self.crop, _RING_REACH_PX))
        rgba = shades.take(squared).view(np.uint8).reshape(*squared.shape, 4)
        return rgba, self.left - _RING_REACH_PX, self.top - _RING_REACH_PX

    def to_bytes(self) -> bytes:
        """`FLRG`, a 16-bit version and six 32-bit numbers, all little-endian, and then the box's pixels.

        The numbers are the picture's width and height, and the left, top, width and height of the box. The pixels go
        row by row, one bit each with the first in the high bit, and are compressed with zlib.
        """
        rows, columns = self.crop.shape
        header = _HEADER.pack(_MAGIC, FORMAT_VERSION, self.width, self.height, self.left, self.top, columns, rows)
        return header + zlib.compress(np.packbits(self.crop).tobytes())

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        damaged = UserError("A stored change region is damaged; restore the file that holds it from a backup.")
        if not stored.startswith(_MAGIC):
            raise damaged
        # Before anything else of the header, which a newer format may lay out differently.
        if (version := int.from_bytes(stored[len(_MAGIC) :][:2], "little")) > FORMAT_VERSION:
            raise UserError(f"A change region was stored in format {version} by a newer flickerlab; upgrade this one.")
        if len(stored) < _HEADER.size:
            raise damaged
        _, _, width, height, left, top, columns, rows = _HEADER.unpack_from(stored)
        if not (0 < columns <= width - left and 0 < rows <= height - top and width * height <= _MAX_PIXELS):
            raise damaged
        size = -(-rows * columns // 8)
        inflater = zlib.decompressobj()
        try:
            bits = inflater.decompress(stored[_HEADER.size :], size + 1)
        except zlib.error:
            raise damaged from None
        if len(bits) != size or not inflater.eof:
            raise damaged
        crop = np.unpackbits(np.frombuffer(bits, np.uint8), count=rows * columns).view(bool).reshape(rows, columns)
        crop.flags.writeable = False
        return cls(crop, left, top, width, height)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Region)
            and (self.box, self.width, self.height) == (other.box, other.width, other.height)
            and np.array_equal(self.crop, other.crop)
        )

    def __hash__(self) -> int:
        return hash((self.box, self.area_px))


def bounds(mask: NDArray[np.generic]) -> tuple[slice, slice]:
    """The rows and columns that hold everything set in a mask that is not empty."""
    rows = np.flatnonzero(mask.any(axis=1))
    top, bottom = int(rows[0]), int(rows[-1]) + 1
    columns = np.flatnonzero(mask[top:bottom].any(axis=0))
    return slice(top, bottom), slice(int(columns[0]), int(columns[-1]) + 1)


def widened(window: tuple[slice, ...], margin_px: int) -> tuple[slice, ...]:
    """An index into a picture, with a margin on every side that has room for it."""
    return tuple(slice(max(span.start - margin_px, 0), span.stop + margin_px) for span in window)


def _edge_pixels(mask: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    edge = mask.copy()
    edge[1:-1, 1:-1] &= ~(mask[:-2, 1:-1] & mask[2:, 1:-1] & mask[1:-1, :-2] & mask[1:-1, 2:])
    return np.divmod(np.flatnonzero(edge), mask.shape[1])


def _squared_distances(padded: Mask) -> NDArray[np.uint8]:
    """Squared distance to the nearest set pixel, exact up to the ring's reach.

    scipy's transform costs an import and tens of milliseconds between two trials. A reach this short fits in bytes,
    and the padding lets both passes slide the flattened array without one row touching the next.
    """
    far = _RING_REACH_PX**2
    squared = (~padded).ravel().view(np.uint8) * np.uint8(far)
    for stride in (1, padded.shape[1]):
        source, ceiling = squared.copy(), np.empty_like(squared)
        for step in range(1, _RING_REACH_PX):
            ceiling.fill(far - step**2)
            moved = np.minimum(source, ceiling, out=ceiling)
            moved += step**2
            shift = step * stride
            np.minimum(squared[shift:], moved[:-shift], out=squared[shift:])
            np.minimum(squared[:-shift], moved[shift:], out=squared[:-shift])
    return squared.reshape(padded.shape)


def _ring_shades() -> NDArray[np.uint32]:
    """The packed RGBA for each squared distance, with every border blended over one pixel."""
    distance = np.sqrt(np.arange(_RING_REACH_PX**2 + 1))
    depth = np.minimum(distance - _RING_INNER_PX, _RING_OUTER_PX - distance)[:, None]
    light = np.clip(depth - _RING_EDGE_PX + 0.5, 0, 1)
    rgba = np.hstack([light * RING_LIGHT + (1 - light) * RING_DARK, 255 * np.clip(depth + 0.5, 0, 1)])
    return np.rint(rgba).astype(np.uint8).view(np.uint32).ravel()
