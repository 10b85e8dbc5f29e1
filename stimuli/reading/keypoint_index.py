"""Finding the few pictures that may overlap a given one, without trying them all.

This is an inverted file: descriptors are sorted into about √n cells, and each is compared only with those in the cells
nearest to it. A keypoint votes for the picture of its best match in each of those cells.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .keypoints import Keypoints

_PROBES = 3
_BLOCK = 512  # descriptors compared at once
_PICTURES_AT_ONCE = 400
_MIN_COSINE = 0.75
_MIN_VOTES = 2


class KeypointIndex:
    def __init__(self, pictures: Sequence[Keypoints]) -> None:
        self._descriptors, self._turned, self._owners = _columns(pictures)
        count = len(self._owners)
        self._centres = self._descriptors[:: max(int(count**0.5), 256)].astype(np.float32)
        cells = self._nearest_cells(self._descriptors, 1)[:, 0]
        self._members = _places_by_value(cells, len(self._centres))

    def candidates(
        self, pictures: Sequence[Keypoints], groups: tuple[NDArray[np.intp], NDArray[np.intp]] | None = None
    ) -> Iterator[list[tuple[int, bool]]]:
        """For each picture, places in the index and whether they seem mirrored, the likeliest first.

        `groups` numbers these pictures and the index's. Those of one group do not vote for each other.
        """
        for start in range(0, len(pictures), _PICTURES_AT_ONCE):
            batch = pictures[start : start + _PICTURES_AT_ONCE]
            descriptors, turned, owners = _columns(batch)
            cells = self._nearest_cells(descriptors, _PROBES)
            choices, cosines = np.zeros(cells.shape, np.int32), np.zeros(cells.shape, np.float32)
            for members, asking in zip(self._members, _places_by_value(cells, len(self._members)), strict=True):
                if not members.size:
                    continue
                known = self._descriptors[members].T.astype(np.float32)
                for first in range(0, len(asking), _BLOCK):
                    rows, probes = np.divmod(asking[first : first + _BLOCK], _PROBES)
                    products = descriptors[rows].astype(np.float32) @ known
                    if groups:
                        products[groups[0][start + owners[rows], None] == groups[1][self._owners[members]]] = 0
                    best = products.argmax(axis=1)
                    cosines[rows, probes] = products[np.arange(len(rows)), best] / 127**2
                    best = members[best]
                    choices[rows, probes] = 2 * self._owners[best] + (self._turned[best] != turned[rows])
            for rows in _places_by_value(owners, len(batch)):
                yield _ranked(choices[rows], cosines[rows])

    def _nearest_cells(self, descriptors: NDArray[np.int8], count: int) -> NDArray[np.int32]:
        cells = np.zeros((len(descriptors), count), np.int32)
        for start in range(0, len(descriptors) if len(self._centres) else 0, _BLOCK):
            products = descriptors[start : start + _BLOCK].astype(np.float32) @ self._centres.T
            for probe in range(count):
                cells[start : start + _BLOCK, probe] = best = products.argmax(axis=1)
                products[np.arange(len(best)), best] = -np.inf
        return cells


def _columns(pictures: Sequence[Keypoints]) -> tuple[NDArray[np.int8], NDArray[np.bool_], NDArray[np.int32]]:
    """Every keypoint's descriptor, whether it was turned, and its picture."""
    owners = np.repeat(np.arange(len(pictures), dtype=np.int32), [len(points) for points in pictures])
    descriptors, turned = (np.concatenate([points[name] for points in pictures]) for name in ("descriptor", "turned"))
    return descriptors, turned, owners


def _places_by_value(values: NDArray[np.int32], count: int) -> list[NDArray[np.intp]]:
    """For each number below `count`, its places among the flattened values."""
    ends = np.bincount(values.ravel(), minlength=count).cumsum()
    return np.split(np.argsort(values, axis=None, kind="stable"), ends)[:count]


def _ranked(choices: NDArray[np.int32], cosines: NDArray[np.float32]) -> list[tuple[int, bool]]:
    close = cosines > _MIN_COSINE
    named, which, votes = np.unique(choices[close], return_inverse=True, return_counts=True)
    scores = np.bincount(which, (cosines[close] - _MIN_COSINE) ** 2)
    order = np.argsort(-scores, kind="stable")
    return [(choice // 2, bool(choice % 2)) for choice in named[order][votes[order] >= _MIN_VOTES].tolist()]
