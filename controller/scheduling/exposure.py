"""How often each pair has been shown, and where in the sequence."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...model.difficulty.normal import Floats


class Exposure:
    """Counts and position sums by pair key, of real trials only. The sessions of a study share one."""

    def __init__(self, snapshot: Mapping[str, Sequence[int]] | None = None) -> None:
        self._counts = {key: count for key, (count, _) in (snapshot or {}).items()}
        self._position_sums = {key: total for key, (_, total) in (snapshot or {}).items()}

    def add(self, key: str, position: int) -> None:
        self._counts[key] = self._counts.get(key, 0) + 1
        self._position_sums[key] = self._position_sums.get(key, 0) + position

    def remove(self, key: str, position: int) -> None:
        """Undo one `add`."""
        self._counts[key] -= 1
        self._position_sums[key] -= position

    def snapshot(self) -> dict[str, tuple[int, int]]:
        """(count, position sum) of each pair that has been shown, from which `Exposure` makes a copy."""
        return {key: (count, self._position_sums[key]) for key, count in self._counts.items() if count}

    def counts(self, keys: Sequence[str]) -> Floats:
        return _look_up(self._counts, keys)

    def position_sums(self, keys: Sequence[str]) -> Floats:
        return _look_up(self._position_sums, keys)


def _look_up(values: Mapping[str, int], keys: Sequence[str]) -> Floats:
    return np.array([values.get(key, 0) for key in keys], float)
