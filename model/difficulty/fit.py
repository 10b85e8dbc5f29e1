"""A fitted detection-time model, its file format and its predictions.

log time = pair + age + position + condition + group + participant's speed + noise, each part normal. A pair that has
been seen has an estimate of its own; any other is predicted from its features.
"""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from statistics import NormalDist
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace
from numpy.typing import ArrayLike

from ...errors import UserError
from ...words import counted
from . import terms
from .normal import Floats, survival
from .terms import PairInfo

FIT_VERSION = 1
HARD_SHARE = 0.6  # of the timeout: the paper's classes part at 36 s of 60
MAX_FILE_BYTES = 50_000_000
# Fits without `term_names` have these, whatever `terms.TERMS` has become since.
_FIRST_TERMS = (
    *("level", "age", "age_curve", "position", "position_drift"),
    *("change_magnitude", "salience_imbalance", "area", "eccentricity", "clutter"),
)
_NO_VARIANCE = 1e-18  # of a term that a fit lacks; 0 would leave the covariance without a Cholesky factor
_Z90 = NormalDist().inv_cdf(0.95)

Spread = Annotated[float, Meta(gt=0, le=100)]
LogTime = Annotated[float, Meta(ge=-100, le=100)]
Covariance = Annotated[float, Meta(ge=-(100**2), le=100**2)]
Count = Annotated[int, Meta(ge=0, le=10**9)]
Years = Annotated[float, Meta(ge=0, le=200)]


class Prediction(Struct, frozen=True):
    """A new participant's median time, with 90% intervals for one trial's time and for that median."""

    predicted_s: float
    low_s: float
    high_s: float
    timeout_chance: float
    hard: bool
    median_low_s: float
    median_high_s: float


class SeenPair(Struct, frozen=True, array_like=True):
    """A pair's log time for the typical participant at the typical position."""

    log_mean: LogTime
    log_sd: Spread
    trials: Count  # in the study that made this fit


class _Header(Struct):
    version: int


class Fit(Struct, frozen=True, kw_only=True, dict=True):
    """The model's state. It names no participant and holds none of their times or speeds.

    It is also the stored form: unknown fields are passed over, and a new one needs a default that is true of old fits.
    """

    version: int = FIT_VERSION
    trials: Count
    participants: Count
    pair_sd: Spread  # of what the features leave unexplained
    participant_sd: Spread
    trial_sd: Spread
    level_sd: Spread  # the doubt that all pairs share
    term_names: tuple[str, ...] = _FIRST_TERMS
    coefficients: tuple[LogTime, ...]  # of `term_names`, then of `extras`
    covariance: tuple[tuple[Covariance, ...], ...]
    typical: tuple[LogTime, LogTime, LogTime, LogTime]  # the data's means of terms.CONTEXT_TERMS
    age_range: tuple[Years, Years] | None
    last_position: Annotated[int, Meta(ge=1, le=10**9)]
    extras: dict[str, tuple[float, Annotated[float, Meta(gt=0)]]]  # centre and scale
    extra_order: tuple[str, ...] = ()  # in the stored form only, since a JSON tool may sort the keys of `extras`
    pairs: dict[str, SeenPair]
    trial_marks: tuple[str, ...] = ()  # hashes by which it recognises trials that it has learnt from
    origin: str = ""  # in words, the shipped fit that it started from
    unfamiliar_ratio: Spread = 1  # of `pair_sd`, for kinds of pair that the shipped fit has never met
    lookalikes: dict[str, LogTime] = {}  # what similar pairs' trials add to the log time of an unseen pair
    shifts: dict[str, dict[str, LogTime]] = {}  # of each "condition" and "group", against the average one

    @cached_property
    def id(self) -> str:
        """Of the fit as it was stored, so that a later field cannot part it from the trials that it chose."""
        return _id(self.to_json())

    @property
    def is_prior(self) -> bool:
        """Whether it has learnt from no study's trials. A shipped fit is the prior of a study that starts from it."""
        return self.trials == 0

    @property
    def label(self) -> str:
        if self.is_prior and not self.origin:
            return "the prior (not fitted to any trials)"
        own = f"{counted(self.trials, 'trial')} of {counted(self.participants, 'participant')}"
        if not self.origin:
            return f"a fit to {own}"
        return f"{self.origin}, refined by {own}" if self.trials else self.origin

    def to_json(self) -> bytes:
        return msgspec.json.encode(replace(self, extra_order=tuple(self.extras)))

    @classmethod
    def from_json(cls, data: bytes | str, *, source: str = "The fit") -> "Fit":
        """Read what `to_json` wrote. `source` names the file in errors."""
        if len(data) > MAX_FILE_BYTES:
            raise UserError(f"{source} is over {MAX_FILE_BYTES // 10**6} MB, too large to be a fitted model.")
        try:
            version = msgspec.json.decode(data, type=_Header).version
            if version > FIT_VERSION:
                raise UserError(f"{source} has format {version}, newer than this flickerlab reads; upgrade flickerlab.")
            fit = msgspec.json.decode(data, type=cls)
            extras = sorted(fit.extras, key=fit.extra_order.index) if fit.extra_order else fit.extras
            fit = replace(fit, extras={name: fit.extras[name] for name in extras}, extra_order=())
            size = len(fit.term_names) + len(fit.extras)
            if len(set(fit.term_names)) < len(fit.term_names) or not fit.term_names:
                raise ValueError("its terms need a name each")
            if {len(fit.coefficients), len(fit.covariance), *map(len, fit.covariance)} != {size}:
                raise ValueError(f"it should have {size} coefficients")
            if fit.age_range and fit.age_range[0] > fit.age_range[1]:
                raise ValueError("its age range runs backwards")
            if fit.covariance != tuple(zip(*fit.covariance, strict=True)):
                raise ValueError("its covariance is not symmetric")
            np.linalg.cholesky(fit.covariance)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise UserError(f"{source} is not a fitted model ({error}); save it again from its study.") from None
        vars(fit)["id"] = _id(data.encode() if isinstance(data, str) else data)
        return fit

    def predict(
        self, pairs: Sequence[PairInfo], *, age: float | None = None, position: int = 1, timeout_s: float = 60
    ) -> list[Prediction]:
        """Predict each pair for a participant of whom only the age, at most, is known."""
        mean, variance = self.pair_log_times(pairs)
        for shift, doubt in (self.age_effect(age), self.position_effect(position)):
            mean, variance = mean + shift, variance + doubt
        sd = np.sqrt(variance + self.participant_sd**2 + self.trial_sd**2)
        columns = (
            np.exp(mean),
            np.exp(mean - _Z90 * sd),
            np.exp(mean + _Z90 * sd),
            survival((math.log(timeout_s) - mean) / sd),
            mean >= math.log(HARD_SHARE * timeout_s),
            np.exp(mean - _Z90 * np.sqrt(variance)),
            np.exp(mean + _Z90 * np.sqrt(variance)),
        )
        return [Prediction(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]

    def pair_log_times(self, pairs: Sequence[PairInfo]) -> tuple[Floats, Floats]:
        """The mean and variance of each pair's log median time, for the typical participant and position."""
        mean, variance = self.from_features(pairs)
        for index, pair in enumerate(pairs):
            if seen := self.pairs.get(pair.key):
                mean[index], variance[index] = seen.log_mean, seen.log_sd**2
            else:
                mean[index] += self.lookalikes.get(pair.key, 0)
        return mean, variance

    def from_features(self, pairs: Sequence[PairInfo]) -> tuple[Floats, Floats]:
        """The same, as if none of the pairs had been seen."""
        coefficients, covariance = self.arrays
        rows = terms.pair_rows(pairs, self.extras)
        return rows @ coefficients, ((rows @ covariance) * rows).sum(axis=1) + self.residual_variances(pairs)

    def residual_variances(self, pairs: Sequence[PairInfo]) -> Floats:
        """Of what the features leave unexplained. A pair that no predictor has measured is unfamiliar."""
        unfamiliar = np.array([pair.measures.get(terms.UNFAMILIAR, 1) for pair in pairs], bool)
        return np.where(unfamiliar, self.pair_sd * self.unfamiliar_ratio, self.pair_sd) ** 2

    def age_effect(self, age: float | None) -> tuple[float, float]:
        """The mean and variance that an age adds to log time. The fitted curve stops where the data stops."""
        if age is None:
            return 0.0, 0.0
        youngest, oldest = self.age_range or (terms.QUICKEST_AGE, terms.QUICKEST_AGE)
        known = min(max(age, youngest), oldest)
        mean, variance = self._effect(terms.AGE, terms.age_terms(known) - self.typical[:2])
        allowance, doubt = terms.age_allowance(age, known)
        return float(mean) + allowance, float(variance) + doubt

    def position_effect(self, position: int) -> tuple[float, float]:
        """The mean and variance that a position adds to log time, level beyond the last position in the data."""
        mean, variance = self.position_effects([position])
        return float(mean[0]), float(variance[0])

    def position_effects(self, positions: ArrayLike) -> tuple[Floats, Floats]:
        """`position_effect` of many positions at once."""
        values = terms.position_terms(np.minimum(positions, self.last_position))
        return self._effect(terms.POSITION, values - self.typical[2:])

    def cell_shift(self, condition: str, group: str) -> float:
        """What a condition and a group add to log time. One that the fit has not met adds nothing."""
        return self.shifts.get("condition", {}).get(condition, 0) + self.shifts.get("group", {}).get(group, 0)

    def own_variance(self, variance: Floats) -> Floats:
        """The part of seen pairs' variance that they do not share."""
        return np.maximum(variance - self.level_sd**2, variance / 10)

    @cached_property
    def arrays(self) -> tuple[Floats, Floats]:
        """The coefficients of `terms.TERMS` and `extras`, and their covariance. A term that the fit lacks is 0."""
        stored = {name: index for index, name in enumerate(self.term_names)}
        extras = range(len(self.term_names), len(self.coefficients))
        places = [*(stored.get(term.name, -1) for term in terms.TERMS), *extras]
        covariance = np.pad(self.covariance, (0, 1))[np.ix_(places, places)]
        covariance += np.diag(np.equal(places, -1) * _NO_VARIANCE)
        return np.append(self.coefficients, 0)[places], covariance

    def _effect(self, which: slice, values: Floats) -> tuple[Floats, Floats]:
        coefficients, covariance = self.arrays
        return values @ coefficients[which], (values @ covariance[which, which] * values).sum(axis=-1)


def _id(stored: bytes) -> str:
    return hashlib.sha256(msgspec.json.format(stored, indent=-1)).hexdigest()[:16]


def prior() -> Fit:
    """The model before any data.

    Its SDs are measured, and each weighs as five observations: between pairs on the CB Database's scenes, and between
    people and trials on the finds of eight people (see docs/benchmarks.md). Walk-up visitors may differ more.
    """
    return Fit(
        trials=0,
        participants=0,
        pair_sd=0.48,
        participant_sd=0.21,
        trial_sd=0.56,
        level_sd=terms.LEVEL.prior_sd,
        term_names=tuple(term.name for term in terms.TERMS),
        coefficients=tuple(float(term.prior_mean) for term in terms.TERMS),
        covariance=tuple(map(tuple, np.diag([term.prior_sd**2 for term in terms.TERMS]).tolist())),
        typical=(0.0, 0.0, 0.0, 0.0),
        age_range=None,
        last_position=1,
        extras={},
        pairs={},
    )


def first_prior() -> Fit:
    """The prior of release 0.1.0, whose studies keep it. Its spreads were judged, and are wider than those measured."""
    return replace(prior(), pair_sd=0.75, participant_sd=0.45, trial_sd=0.7)
