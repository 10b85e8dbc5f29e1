"""Every statistic of the analysis, and what each rests on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from ...controller.study.settings import ScreeningRule
from ...model.difficulty import Effect, Estimates, Interval
from ...progress import Progress, silent
from .answers import Answers, fit_answers
from .basis import Basis
from .ceiling import Ceiling, noise_ceiling
from .classification import Classification, classify
from .correlation import Correlation, holm
from .design import Design
from .designed import Designed, fit_design
from .joint import Joint, fit_context, fit_joint, fit_with_features
from .joint_effects import effects_of, ranges_tested
from .modes import Clusters, Distribution, beyond_one_normal, distributions, find_clusters
from .needs import Missing, attempt, given, need
from .observers import (
    Agreement,
    Consistency,
    Welch,
    age_of_groups,
    by_site,
    consistency,
    experience_of_pairs,
    site_agreement,
)
from .people import PersonResult, Reliabilities, person_results, reliabilities
from .prediction import SPLITS, Prediction, Transfer, across_sites, compare_models
from .sample import Flags, Floats, Sample
from .screening import Screening, kept_by, screen
from .single_features import SingleFeatures, single_features
from .survival import Curve, survival_curves

BasisName = Literal["raw", "model"]
_CONTEXT = ("age", "age_curve", "position")
NEAR_LIMIT = 0.8  # of the time limit: the peak of a pile of timeouts lies a little below it


@dataclass(frozen=True)
class Findings:
    """Each part is worked out when first asked for, and is a `Missing` if the data cannot support it.

    All that follows `screening` is of those who passed it.
    """

    everyone: Sample
    basis_name: BasisName
    further: Callable[[], Mapping[str, Floats]] = dict  # more features by pair, for Table 1
    splits: int = SPLITS
    progress: Progress = silent
    screening_rule: ScreeningRule = "chance"
    design: Design = field(default_factory=Design)
    ma_terms: Callable[[], Floats | None] = lambda: None  # by pair, for our reading of Ma et al.

    def work_out(self) -> None:
        """Every part now, in the order below, which asks for what the pictures give last."""
        for name, member in vars(Findings).items():
            if isinstance(member, cached_property):
                getattr(self, name)

    @property
    def modelled(self) -> bool:
        return self.basis_name == "model"

    @cached_property
    def screening(self) -> Screening | Missing:
        return attempt(screen, self.everyone, self.screening_rule, modelled=self.modelled)

    @cached_property
    def reasons(self) -> dict[str, str]:
        """Why screening excluded each participant that it did, by id."""
        if isinstance(screening := self.screening, Missing):
            return {}
        return {self.everyone.people[at].id: screening.reason(at) for at in self.everyone.by_id(screening.outliers)}

    @cached_property
    def kept(self) -> Sample:
        return kept_by(self.screening, self.everyone)

    @cached_property
    def designed(self) -> Designed | Missing:
        """The effects of the design's factors on time, and each person's speed."""
        return attempt(fit_design, self.kept, self.design)

    @cached_property
    def answers(self) -> Answers | Missing | None:
        """None unless there are catch trials, one-shot trials or answers of "no"."""
        trials = self.kept.trials
        asked = (trials["catch"] | trials["brief"] | trials["said_no"]).any()
        return attempt(fit_answers, self.kept, self.design) if asked else None

    @cached_property
    def people(self) -> list[PersonResult]:
        return person_results(self.kept, self.designed, self.answers)

    @cached_property
    def reliabilities(self) -> Reliabilities:
        return reliabilities(self.designed, self.answers)

    @cached_property
    def sample(self) -> Sample:
        """The searches, which are all that the paper's statistics take."""
        return self.kept.searches

    @cached_property
    def hard_in_model(self) -> Flags | None:
        """The hard pairs, where the basis is the model and the pairs' log times fall into two clusters.

        The model takes pairs as normal, so it would underrate the hard ones. A schedule that leaves those to the end
        would then make later trials seem slower.
        """
        if not self.modelled or isinstance(joint := attempt(fit_joint, self.sample), Missing):
            return None
        clusters = attempt(find_clusters, joint.pairs[:, 0], self.sample, joint)
        return clusters.hard if isinstance(clusters, Clusters) else None

    @cached_property
    def told(self) -> Joint | None:
        """On the model's basis, the fit for age and position."""
        fitted = attempt(fit_context, self.sample, self.hard_in_model) if self.modelled else None
        return fitted if isinstance(fitted, Joint) else None

    @cached_property
    def joint(self) -> Joint | Missing:
        return attempt(fit_joint, self.sample, self.told.estimates.fit if self.told else None)

    @cached_property
    def estimates(self) -> Estimates | Missing:
        """The joint model with the pictures' features."""
        return attempt(fit_with_features, self.sample)

    @property
    def context(self) -> Estimates | Missing:
        """The fit that age and position are read from."""
        return self.told.estimates if self.told else self.estimates

    @cached_property
    def effects(self) -> dict[str, Effect]:
        """Of the pictures' features, age and position."""
        if isinstance(self.estimates, Missing):
            return {}
        effects = effects_of(self.estimates, self.sample)
        context = effects_of(self.told.estimates, self.sample) if self.told else {}
        return {name: context.get(name, each) if name in _CONTEXT else each for name, each in effects.items()}

    @cached_property
    def over_range(self) -> dict[str, Interval]:
        """Each of `effects` from one end of the range tested to the other."""
        if isinstance(self.estimates, Missing):
            return {}
        units = ranges_tested(self.estimates.fit, self.sample)
        return {
            name: Interval(*(units[name] * end for end in (each.estimate, each.low, each.high)))
            for name, each in self.effects.items()
        }

    @cached_property
    def corrected_p(self) -> dict[str, float]:
        """The p value of each of `effects`, after Holm's correction for their number."""
        p_values = holm(np.array([each.p_value for each in self.effects.values()]))
        return dict(zip(self.effects, p_values.tolist(), strict=True))

    @cached_property
    def basis(self) -> Basis | Missing:
        if not self.modelled:
            return Basis(self.sample)
        if isinstance(self.joint, Missing):
            return Missing(f"the joint model first, and that needs {self.joint.needs}")
        return Basis(self.sample, self.joint)

    @cached_property
    def difficulty_s(self) -> Floats:
        return self.basis.difficulty_s if isinstance(self.basis, Basis) else np.full(len(self.sample.pairs), np.nan)

    @cached_property
    def distributions(self) -> list[Distribution]:
        return distributions(self.sample)

    @cached_property
    def clusters(self) -> Clusters | Missing:
        return attempt(self._clusters)

    def _clusters(self) -> Clusters:
        """The time limit piles a long tail of difficulty into a peak, so such a peak must show without it too."""
        clusters = find_clusters(self.difficulty_s, self.sample, given(self.basis).joint)
        if (self.difficulty_s > NEAR_LIMIT * self.sample.timeout_s).any():
            known = np.isfinite(self.difficulty_s)
            need(
                beyond_one_normal(given(self.joint).pairs[known, 0], self.sample.scenes[known]),
                "two clusters of pairs; the peak at the time limit may be only the tail of one, cut off there",
            )
        return clusters

    @property
    def t_crit_s(self) -> float | None:
        return self.clusters.t_crit_s if isinstance(self.clusters, Clusters) else None

    @cached_property
    def survival(self) -> dict[str, dict[str, Curve]] | Missing:
        return attempt(survival_curves, self.sample, self.clusters, compare_people=not self.modelled)

    @cached_property
    def consistency(self) -> Consistency | Missing:
        return attempt(lambda: consistency(given(self.basis)))

    @cached_property
    def age_groups(self) -> Welch | Missing:
        return attempt(age_of_groups, self.sample, self.consistency)

    @cached_property
    def experience(self) -> Correlation | Missing:
        return attempt(lambda: experience_of_pairs(given(self.basis)))

    @cached_property
    def by_site(self) -> dict[str, Basis] | Missing:
        if (sites := len(self.sample.largest_sites())) < 2:
            return Missing(f"at least 2 sites; the data has {sites}")
        return attempt(lambda: by_site(given(self.basis)))

    @cached_property
    def sites(self) -> list[Agreement] | Missing:
        return attempt(lambda: site_agreement(given(self.by_site), given(self.basis)))

    @cached_property
    def classification(self) -> Classification | Missing:
        return attempt(lambda: classify(given(self.basis), given(self.clusters)))

    @cached_property
    def ceiling(self) -> Ceiling | Missing:
        return attempt(lambda: noise_ceiling(given(self.basis), self.progress))

    @cached_property
    def prediction(self) -> Prediction | Missing:
        return attempt(
            lambda: compare_models(given(self.basis), self.ma_terms, splits=self.splits, progress=self.progress)
        )

    @cached_property
    def transfers(self) -> list[Transfer] | Missing:
        return attempt(lambda: across_sites(given(self.by_site), given(self.basis), self.ma_terms()))

    @cached_property
    def single_features(self) -> SingleFeatures | Missing:
        return attempt(lambda: single_features(given(self.basis), self.further(), self.effects, self.told))
