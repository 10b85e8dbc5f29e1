"""Deals a participant's trials into the design's cells, and says which pairs suit each.

A cell is a condition, a kind (change or catch) and a level, which stands for one level of every factor. Rows with
identical pictures are a last level of their own. Arrays over cells have those three axes.

Nothing is planned ahead and kept. Before each trial the *deck*, the trials that each cell still needs, is worked out
from those so far, so a crash, a pause or a second session needs no care. One cell is drawn from it. The pairs that suit
it are those that some best matching of scenes to the whole deck would put there.

Catch trials, cues and levels are held only loosely to their share, so that a run of one kind says little about the next
trial. Mixed conditions come in shuffled rounds and are drawn first, so they say nothing of a catch trial.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..storage.records import Cue
from .design import Design
from .exposure import Exposure, InCell
from .matching import HORIZON, Counts, Flags, best_places, cheapest_way
from .policy import Entry, Look

CHANGE, CATCH = 0, 1
# How far a count may stray from its share of the trials so far. The further, the less a participant can foresee.
CATCH_SLACK, LEVEL_SLACK = 2.0, 1.5
AVOIDED_COST, IMPOSSIBLE_COST = 10**4, 10**7
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Deal:
    condition: str
    catch: bool
    cue: Cue | None
    choices: tuple[Flags, ...]  # the pairs to choose from: the best for the balance, and then any that would do


class _Offers(NamedTuple):
    """What the pairs that are left would cost in the cells that are still open."""

    pairs: NDArray[np.intp]
    scene: NDArray[np.intp]  # of each of them, as a row of `costs`
    cells: tuple[NDArray[np.intp], ...]  # as indices on the three axes
    costs: Counts  # scenes x cells
    cheapest: Flags  # pairs x cells: whether it is its scene's best pair there


class Dealer:
    """`lot` seeds how this session rounds its shares."""

    def __init__(self, entries: Sequence[Entry], scenes: NDArray[np.intp], design: Design, lot: str) -> None:
        self._design, self._scenes = design, scenes
        self._keys = [entry.info.key for entry in entries]
        generator = random.Random(lot)
        self._rounding = generator.random()
        combinations = [tuple(entry.levels.values()) for entry in entries]
        levels = sorted({each for each, entry in zip(combinations, entries, strict=True) if not entry.identical})
        number = {level: at for at, level in enumerate(sorted(levels, key=lambda _: generator.random()))}
        self._identical = len(levels)
        self.levels = np.array(
            [self._identical if e.identical else number[each] for each, e in zip(combinations, entries, strict=True)]
        )
        self._level_of = dict(zip(self._keys, self.levels.tolist(), strict=True))
        self._shape = len(design.conditions), 2, len(levels) + 1
        self.needed = len(levels) > 1 or bool(
            design.conditions != ("",) or design.catch_share or design.valid_cue_shares
        )

    def blocks(self, looks: Sequence[Look], trials: int) -> tuple[tuple[str, int], ...]:
        """The conditions of the next so many trials, each with its number of them; none if they are mixed."""
        counts = _top_up(self._done(looks).sum(axis=(1, 2)), trials).tolist()
        blocks = zip(self._design.conditions, counts, strict=True)
        return tuple((name, count) for name, count in blocks if count and self._design.blocked)

    def practice(self, looks: Sequence[Look], generator: random.Random) -> Deal:
        """Mixed conditions take turns, and otherwise it is the first block's. The first two show both kinds."""
        design, done = self._design, sum(look.practice for look in looks)
        condition = design.conditions[0 if design.blocked else done % len(design.conditions)]
        catch = generator.random() < design.catch_share if done > 1 else bool(done and design.catch_share)
        cue: Cue | None = None
        if condition in design.valid_cue_shares:
            cue = "valid" if generator.random() < design.valid_cue_shares[condition] else "invalid"
        return Deal(condition, catch, cue, ())

    def deal(
        self,
        looks: Sequence[Look],
        generator: random.Random,
        *,
        pool: Flags,
        avoided: Flags,
        trials: int,
        exposure: Exposure,
        pair: int | None = None,
    ) -> Deal:
        """The next of so many `trials`, on the pairs of `pool`. A `pair` that must come next gets a cell to suit it."""
        done = self._done(looks)
        deck = self._deck(done, pool, trials)
        offers = self._offers(deck, done + deck, pool, avoided, exposure)
        suited = np.zeros((len(pool), *self._shape), bool)
        best = best_places(offers.costs, deck[offers.cells])[offers.scene]
        suited[offers.pairs[:, None], *offers.cells] = best & offers.cheapest
        possible = np.zeros(self._shape, bool)
        possible[:, :, np.unique(self.levels[pool] if pair is None else self.levels[pair])] = True
        possible[:, CHANGE, self._identical] = False

        per_condition = done.sum(axis=(1, 2))
        left = _top_up(per_condition, trials)
        if self._design.blocked:
            condition = int(np.argmax(left > 0))
        else:
            open_ = left > 0 if pair is None else _preferably(left > 0, suited[pair].any(axis=(1, 2)))
            condition = _draw(open_ & (per_condition == per_condition[open_].min()), generator)
        done, deck = done[condition], deck[condition]
        wanted = _preferably(possible[condition], deck > 0)
        wanted = wanted if pair is None else _preferably(wanted, suited[pair, condition])
        kind = _draw(_paced(done.sum(axis=1), deck.sum(axis=1), CATCH_SLACK, wanted.sum(axis=1) > 0), generator)
        level = _draw(_paced(done[kind], deck[kind], LEVEL_SLACK, wanted[kind]), generator)

        name, catch = self._design.conditions[condition], kind == CATCH
        cue = self._cue(looks, name, catch, max(int(deck[kind].sum()), 1), generator)
        return Deal(name, catch, cue, (suited[:, condition, kind, level], pool & (self.levels == level)))

    def claims(self, looks: Sequence[Look], *, pool: Flags, trials: int, exposure: Exposure) -> list[InCell]:
        """One best way to deal the rest of a session that needs every scene left, and so cannot give way to others."""
        if not 0 < self.count_scenes(pool) <= min(trials, HORIZON):
            return []
        done = self._done(looks)
        deck = self._deck(done, pool, trials)
        offers = self._offers(deck, done + deck, pool, np.zeros_like(pool), exposure)
        place = cheapest_way(offers.costs, deck[offers.cells])[offers.scene]
        chosen = np.argwhere(offers.cheapest & (place[:, None] == np.arange(offers.costs.shape[1]))).tolist()
        names, (conditions, kinds, _) = self._design.conditions, offers.cells
        by_scene = {offers.scene[at]: (offers.pairs[at], cell) for at, cell in chosen}
        return [(self._keys[pair], names[conditions[cell]], bool(kinds[cell]), 1) for pair, cell in by_scene.values()]

    def _done(self, looks: Sequence[Look]) -> Counts:
        done, conditions = np.zeros(self._shape, np.int64), self._design.conditions
        for look in looks:
            if look.dealt and look.condition in conditions:
                done[conditions.index(look.condition), int(look.catch), self._level_of.get(look.pair, 0)] += 1
        return done

    def _deck(self, done: Counts, pool: Flags, trials: int) -> Counts:
        """As even as the scenes that are left allow. Catch trials take rows with identical pictures first."""
        room = np.array([self.count_scenes(pool & (self.levels == level)) for level in range(self._shape[2])])
        trials = min(trials, self.count_scenes(pool))
        catches = self._share(self._design.catch_share, done.sum() + trials) - done[:, CATCH].sum()
        catches = min(max(catches, trials - self.count_scenes(pool & (self.levels < self._identical)), 0), trials)

        by_condition = np.zeros(self._shape[:2], np.int64)
        left = _top_up(done.sum(axis=(1, 2)), trials)
        by_condition[:, CATCH] = _top_up(done[:, CATCH].sum(axis=1), catches, left)
        by_condition[:, CHANGE] = left - by_condition[:, CATCH]

        by_level, so_far = np.zeros(self._shape[1:], np.int64), done.sum(axis=0)[:, :-1]
        by_level[CATCH, -1] = min(catches, room[-1])
        by_level[CHANGE, :-1] = _top_up(so_far[CHANGE], trials - catches, room[:-1])
        by_level[CATCH, :-1] = _top_up(so_far[CATCH], catches - by_level[CATCH, -1], (room - by_level[CHANGE])[:-1])

        totals = zip((by_condition + done.sum(axis=2)).T, by_level + done.sum(axis=0), strict=True)
        whole = np.stack([_crossed(*each) for each in totals], axis=1)
        return np.asarray(np.maximum(whole - done, 0))

    def _offers(self, deck: Counts, whole: Counts, pool: Flags, avoided: Flags, exposure: Exposure) -> _Offers:
        pairs = np.flatnonzero(pool)
        conditions, kinds, levels = cells = np.nonzero(deck)
        costs = self._costs(pairs, whole, exposure) + AVOIDED_COST * avoided[pairs, None, None]
        costs = np.where(self.levels[pairs, None] == levels, costs[:, conditions, kinds], IMPOSSIBLE_COST)
        scenes, scene = np.unique(self._scenes[pairs], return_inverse=True)
        cheapest = np.full((len(scenes), len(levels)), IMPOSSIBLE_COST)
        np.minimum.at(cheapest, scene, costs)
        return _Offers(pairs, scene, cells, cheapest, (costs == cheapest[scene]) & (costs < IMPOSSIBLE_COST))

    def _costs(self, pairs: NDArray[np.intp], whole: Counts, exposure: Exposure) -> Counts:
        """Pairs x conditions x kinds: how far one more showing would put the pair ahead, across the group's people."""
        shown = exposure.by_cell([self._keys[each] for each in pairs.tolist()], self._design.conditions)
        levels, by_kind = self.levels[pairs], shown.sum(axis=1)
        shares = whole.sum(axis=0) / np.maximum(whole.sum(axis=(0, 1)), 1)
        ahead = by_kind + 1 - shares.T[levels] * (by_kind.sum(axis=1, keepdims=True) + 1)
        of_kind = np.maximum(ahead + _ROUNDING, 0).astype(np.int64) * (shares.T[levels] < 1)
        if self._identical > 1:
            # A policy that could dwell on some of a level's pairs would pick those most like the other levels'.
            for sets in (levels, self._scenes[pairs]):
                least = np.full(sets.max() + 1, by_kind.max())
                np.minimum.at(least, sets, by_kind[:, CHANGE])
                of_kind[:, CHANGE] += by_kind[:, CHANGE] - least[sets]
        return np.asarray(2 * (shown - shown.min(axis=1, keepdims=True)) + of_kind[:, None, :])

    def _cue(
        self, looks: Sequence[Look], condition: str, catch: bool, left: int, generator: random.Random
    ) -> Cue | None:
        if (share := self._design.valid_cue_shares.get(condition)) is None:
            return None
        cues = [look.cue for look in looks if look.dealt and (look.condition, look.catch) == (condition, catch)]
        done = np.array([cues.count("valid"), cues.count("invalid")])
        valid = min(max(self._share(share, done.sum() + left) - done[0], 0), left)
        deck = np.array([valid, left - valid])
        return "invalid" if _draw(_paced(done, deck, CATCH_SLACK, deck > 0), generator) else "valid"

    def _share(self, share: float, trials: int) -> int:
        """Rounded up or down by lot, so that it is right on average even in sessions of a few trials."""
        return math.floor(round(share * trials, 9) + self._rounding)

    def count_scenes(self, pairs: Flags) -> int:
        return int(np.count_nonzero(np.bincount(self._scenes[pairs])))


def _top_up(done: Counts, count: int, room: Counts | None = None) -> Counts:
    """So many more, each added to whichever has fewest and still has room. Ties go to the first."""
    steps = np.arange(count)
    which, step = np.nonzero(steps < (np.full(len(done), count) if room is None else room)[:, None])
    return np.bincount(which[np.argsort(done[which] + step, kind="stable")[:count]], minlength=len(done))


def _crossed(rows: Counts, columns: Counts) -> Counts:
    """A table with these sums, whose rows are as nearly in proportion as whole numbers allow."""
    column, step = np.nonzero(np.arange(columns.max()) < columns[:, None])
    in_turn = column[np.argsort((step + 0.5) / columns[column], kind="stable")]
    row = np.repeat(np.arange(len(rows)), rows)[: len(in_turn)]
    return np.bincount(row * len(columns) + in_turn, minlength=len(rows) * len(columns)).reshape(len(rows), -1)


def _paced(done: Counts, left: Counts, slack: float, among: Flags) -> Counts:
    """Weights as in a shuffled deck, but for options that would stray `slack` from their share of the trials so far."""
    behind = (done + left) * (done.sum() + 1) / max((done + left).sum(), 1) - done
    among = _preferably(_preferably(among, behind >= slack - _ROUNDING), 1 - behind < slack - _ROUNDING)
    return np.asarray(among * np.maximum(left, 1))


def _preferably(options: Flags, better: Flags) -> Flags:
    return both if (both := options & better).any() else options


def _draw(weights: Counts | Flags, generator: random.Random) -> int:
    return int(np.searchsorted(weights.cumsum(), generator.random() * weights.sum(), side="right"))
