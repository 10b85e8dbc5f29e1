"""Joining numbered things that links connect. scipy can do it, but would slow the start of every session."""

from collections.abc import Hashable, Iterable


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
