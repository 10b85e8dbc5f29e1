"""Orders of conditions, in which each comes at every place, and after every other, equally often."""

from collections.abc import Sequence


def counterbalanced_orders(conditions: Sequence[str]) -> list[tuple[str, ...]]:
    """A Williams design: one Latin square, and for an odd number of conditions its mirror image too."""
    count = len(conditions)
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]  # 0, 1, -1, 2, -2, ...
    square = [tuple(conditions[(each + row) % count] for each in first) for row in range(count)]
    return list(dict.fromkeys([*square, *(order[::-1] for order in square if count % 2)]))
