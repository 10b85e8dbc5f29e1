"""Telling which thumbnails show one scene.

An index of keypoints names a few candidates for each picture, the keypoints say how each would lie on it, and the
pixels of that overlap decide. All is derived from thumbnails, so a deleted pair is judged like any other.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import msgspec
import numpy as np

from ..cache import Cache
from .comparing import View, differ_little, show_the_same
from .groups import first_of_group, sharing
from .keypoint_index import KeypointIndex
from .keypoints import KEYPOINT, Keypoints, find_keypoints, find_overlap
from .thumbnails import read_thumbnail

LIKENESS_VERSION = 2  # raise it when keypoints are found, or pictures compared, differently

_MAX_FAILURES = 3  # candidates that may prove wrong before the rest are given up


def look_alikes(thumbnails: Sequence[bytes], store: Cache) -> list[tuple[int, int]]:
    """Links that join the places of thumbnails showing one scene."""
    key = _key("scenes", thumbnails)
    if (known := store.get(key)) is None:
        store.put(key, known := msgspec.msgpack.encode(_links(_Pictures(thumbnails, store))))
    return msgspec.msgpack.decode(known, type=list[tuple[int, int]])


def looking_like(wanted: Sequence[bytes], thumbnails: Sequence[bytes], store: Cache) -> list[list[int]]:
    """For each of `wanted`, the places of the thumbnails that show its scene."""
    among = _key("among", thumbnails)
    keys = [_key(among, [thumbnail]) for thumbnail in wanted]
    found = {key: msgspec.msgpack.decode(known, type=list[int]) for key in keys if (known := store.get(key))}
    if new := {key: thumbnail for key, thumbnail in zip(keys, wanted, strict=True) if key not in found}:
        matches = _matches(_Pictures(list(new.values()), store), _Pictures(thumbnails, store))
        for key, places in zip(new, matches, strict=True):
            found[key] = sorted(places)
            store.put(key, msgspec.msgpack.encode(found[key]))
    return [found[key] for key in keys]


def keypoints_of(thumbnail: bytes, store: Cache) -> list[Keypoints]:
    """The original's, and the changed picture's too if another pair might resemble only that."""
    key = _key("keypoints", [thumbnail])
    if (known := store.get(key)) is None:
        frames = read_thumbnail(thumbnail)
        if differ_little(frames[0], frames[-1]):
            del frames[1:]
        store.put(key, known := msgspec.msgpack.encode([find_keypoints(frame).tobytes() for frame in frames]))
    return [np.frombuffer(points, KEYPOINT) for points in msgspec.msgpack.decode(known, type=list[bytes])]


def _key(kind: str, thumbnails: Iterable[bytes]) -> str:
    digest = hashlib.sha256(f"{kind} {LIKENESS_VERSION}".encode())
    for thumbnail in thumbnails:
        digest.update(thumbnail)  # each states its own length
    return digest.hexdigest()


class _Pictures:
    """The one or two pictures that stand for each thumbnail, in one row. `owners` has the thumbnails' places."""

    def __init__(self, thumbnails: Sequence[bytes], store: Cache) -> None:
        self.thumbnails = thumbnails
        self.owners: list[int] = []
        self.keypoints: list[Keypoints] = []
        self._frames: list[int] = []
        self._store = store
        for owner, thumbnail in enumerate(thumbnails):
            for frame, points in enumerate(keypoints_of(thumbnail, store)):
                self.owners.append(owner)
                self.keypoints.append(points)
                self._frames.append(frame)

    def confirmed(self, at: int, candidates: Iterable[tuple[int, bool]], among: "_Pictures") -> Iterator[int]:
        """The candidates that show the scene of the picture `at`."""
        failures = 0
        for other, mirrored in candidates:
            # Verdicts are kept, so that a large study with one new pair needs few new ones.
            key = _key(
                f"alike {self._frames[at]} {among._frames[other]} {mirrored}",
                [self._thumbnail(at), among._thumbnail(other)],
            )
            if (verdict := self._store.get(key)) is None:
                overlap = find_overlap(self.keypoints[at], among.keypoints[other], mirrored=mirrored)
                alike = overlap is not None and show_the_same(self._view(at), among._view(other), overlap)
                self._store.put(key, verdict := bytes([alike]))
            if verdict[0]:
                yield other
            elif (failures := failures + 1) == _MAX_FAILURES:
                return

    def _thumbnail(self, at: int) -> bytes:
        return self.thumbnails[self.owners[at]]

    def _view(self, at: int) -> View:
        return _decoded(self._thumbnail(at), self._frames[at])


@lru_cache(maxsize=4)
def _decoded(thumbnail: bytes, frame: int) -> View:
    return View(read_thumbnail(thumbnail)[frame])


def _links(pictures: _Pictures) -> list[tuple[int, int]]:
    count = len(pictures.owners)
    if not count:
        return []
    index = KeypointIndex(pictures.keypoints)
    groups = np.array(first_of_group(count, sharing([owner] for owner in pictures.owners)), np.intp)
    asking = np.arange(count)
    # Near copies take all of each other's votes, so a group that has grown asks again among the rest.
    while asking.size:
        before = groups.copy()
        named = index.candidates([pictures.keypoints[at] for at in asking], (before[asking], before))
        for at, candidates in zip(asking.tolist(), named, strict=True):
            apart = (candidate for candidate in candidates if groups[candidate[0]] != groups[at])
            for other in pictures.confirmed(at, apart, pictures):
                groups[groups == groups[other]] = groups[at]
        asking = np.flatnonzero(np.isin(groups, groups[groups != before]))
    links = ((pictures.owners[at], pictures.owners[group]) for at, group in enumerate(groups.tolist()))
    return [(one, other) for one, other in links if one != other]


def _matches(wanted: _Pictures, known: _Pictures) -> list[set[int]]:
    matches: list[set[int]] = [set() for _ in wanted.thumbnails]
    if known.keypoints:
        for at, candidates in enumerate(KeypointIndex(known.keypoints).candidates(wanted.keypoints)):
            matches[wanted.owners[at]].update(known.owners[other] for other in wanted.confirmed(at, candidates, known))
    return matches
