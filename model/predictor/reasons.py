"""A few words on why a fit expects a pair to be harder or easier than the others, and on what it cannot know."""

from collections.abc import Sequence

import numpy as np

from ..difficulty import Fit, PairInfo, terms
from .shipped import NOVELTIES

MIN_EFFECT = 0.05  # in log time
MAX_CAUSES = 2
# For a low and a high value of each term. Terms with the same words are one cause.
_WORDS = {
    "change_magnitude": ("weak change", "strong change"),
    "faintness": ("strong change", "weak change"),
    "salience_imbalance": ("little effect on salience", "large effect on salience"),
    "area": ("small", "large"),
    "eccentricity": ("central", "near the edge"),
    "clutter": ("plain scene", "busy scene"),
    "local_clutter": ("plain surroundings", "busy surroundings"),
    "distinctness": ("blends in", "stands out"),
    "lowness": ("high in the picture", "low in the picture"),
    "oddness": ("like other things in the scene", "unlike the rest of the scene"),
    "context": ("a quickly found kind of object or place", "a slowly found kind of object or place"),
    terms.UNFAMILIAR: ("its kind of pair", "its kind of pair"),
    "gaze_search": ("gaze reaches it early", "gaze reaches it late"),
}
_OWN_TRIALS = "found quickly so far", "found slowly so far"
_LOOKALIKES = "like pairs that were found quickly", "like pairs that were found slowly"


def reasons(fit: Fit, pairs: Sequence[PairInfo]) -> list[str]:
    """The largest parts of each pair's distance from the mean of `pairs`, such as "harder: small, blends in"."""
    if not pairs:
        return []
    names = [*(term.name for term in terms.TERMS), *fit.extras][terms.FEATURES]
    residuals = fit.pair_log_times(pairs)[0] - fit.from_features(pairs)[0]
    values = np.column_stack([terms.pair_rows(pairs, fit.extras)[:, terms.FEATURES], residuals])
    values -= values.mean(axis=0)
    words = [_WORDS.get(name, (f"low {name}", f"high {name}")) for name in names]
    return [
        _reason([*words, _OWN_TRIALS if pair.key in fit.pairs else _LOOKALIKES], row.tolist(), effects.tolist())
        for pair, row, effects in zip(pairs, values, values * np.append(fit.arrays[0][terms.FEATURES], 1), strict=True)
    ]


def _reason(words: Sequence[tuple[str, str]], values: Sequence[float], effects: Sequence[float]) -> str:
    if abs(total := sum(effects)) < MIN_EFFECT:
        return "about average"
    causes: dict[str, float] = {}
    for either, value, effect in zip(words, values, effects, strict=True):
        causes[either[value > 0]] = causes.get(either[value > 0], 0) + effect * total / abs(total)
    first, *others = sorted(causes, key=causes.__getitem__, reverse=True)[:MAX_CAUSES]
    named = [first, *(each for each in others if causes[each] >= MIN_EFFECT)]
    return f"{'harder' if total > 0 else 'easier'}: {', '.join(named)}"


def novelties(fit: Fit, pair: PairInfo) -> list[str]:
    """Why the pair's interval is wider: what it is that the shipped fit has never met."""
    if terms.UNFAMILIAR not in fit.extras:
        return []
    return [words for name, words in NOVELTIES.items() if pair.measures.get(name)]
