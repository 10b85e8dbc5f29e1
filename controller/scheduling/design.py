"""What a study compares, as the scheduler needs it."""

from collections.abc import Sequence

from ...stimuli.reading.pairs import folded
from ..storage.records import CataloguedPair


def levels_of(pairs: Sequence[CataloguedPair], factors: Sequence[str]) -> list[tuple[str, ...]]:
    """Each pair's level of each factor. Letter case is ignored, and a level is spelt as where it first occurs."""
    spellings: dict[tuple[str, str], str] = {}

    def level(pair: CataloguedPair, factor: str) -> str:
        cell = next((text.strip() for column, text in pair.extra.items() if folded(column) == factor), "")
        return spellings.setdefault((factor, folded(cell)), cell)

    return [tuple(level(pair, folded(factor)) for factor in factors) for pair in pairs]
