"""How often each pair has been shown, where in the sequence, and in which condition."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...model.difficulty.normal import Floats

InCell = tuple[str, str, bool, int]  # a pair, a condition, whether as a catch trial, and how often


class Exposure:
    """By pair key. The sessions of one group share one. Catch trials count only by cell."""

    def __init__(self, snapshot: Mapping[str, Sequence[int]] | None = None, cells: Iterable[InCell] = ()) -> None:
        self._counts = {key: count for key, (count, _) in (snapshot or {}).items()}
        self._position_sums = {key: total for key, (_, total) in (snapshot or {}).items()}
        self._cells: Counter[tuple[str, str, bool]] = Counter()
        for key, condition, catch, count in cells:
            self._cells[key, condition, catch] += count

    def add(self, key: str, position: int, condition: str = "", catch: bool = False, *, times: int = 1) -> None:
        self._cells[key, condition, catch] += times
        if not catch:
            self._counts[key] = self._counts.get(key, 0) + times
            self._position_sums[key] = self._position_sums.get(key, 0) + times * position

    def remove(self, key: str, position: int, condition: str = "", catch: bool = False) -> None:
        """Undo one `add`."""
        self.add(key, position, condition, catch, times=-1)

    def snapshot(self) -> dict[str, tuple[int, int]]:
        """(count, position sum) of each pair that has been shown. From this and `cells`, `Exposure` makes a copy."""
        return {key: (count, self._position_sums[key]) for key, count in self._counts.items() if count}

    def cells(self) -> list[InCell]:
        return [(*cell, count) for cell, count in self._cells.items() if count]

    def counts(self, keys: Sequence[str]) -> Floats:
        return _look_up(self._counts, keys)

    def position_sums(self, keys: Sequence[str]) -> Floats:
        return _look_up(self._position_sums, keys)

    def by_cell(self, keys: Sequence[str], conditions: Sequence[str]) -> NDArray[np.int64]:
        """Keys x conditions x (with a change, as a catch trial)."""
        count = self._cells.get
        counts = [count((key, each, catch), 0) for key in keys for each in conditions for catch in (False, True)]
        return np.array(counts, np.int64).reshape(len(keys), len(conditions), 2)


def _look_up(values: Mapping[str, int], keys: Sequence[str]) -> Floats:
    return np.array([values.get(key, 0) for key in keys], float)
