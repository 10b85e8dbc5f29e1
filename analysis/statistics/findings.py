"""Every statistic of the analysis, in the order that they rest on each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...model.difficulty import Estimates
from ...progress import Progress, silent
from .basis import Basis
from .ceiling import Ceiling, noise_ceiling
from .classification import Classification, classify
from .correlation import Correlation, holm
from .joint import Joint, fit_joint, fit_with_features
from .modes import Clusters, Distribution, distributions, find_clusters
from .needs import Missing, attempt, given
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
from .prediction import SPLITS, Prediction, Transfer, across_sites, compare_models
from .sample import Floats, Sample
from .screening import Screening, screen
from .single_features import SingleFeatures, single_features
from .survival import Curve, survival_curves

BasisName = Literal["raw", "model"]


@dataclass(frozen=True)
class Findings:
    """A part that the data cannot support is a `Missing`. Everything after `screening` is of those who passed it."""

    everyone: Sample
    screening: Screening | Missing
    sample: Sample
    basis_name: BasisName
    basis: Basis | Missing
    distributions: list[Distribution]
    joint: Joint | Missing
    estimates: Estimates | Missing  # the joint model with the pictures' features
    clusters: Clusters | Missing
    consistency: Consistency | Missing
    age_groups: Welch | Missing
    experience: Correlation | Missing
    sites: list[Agreement] | Missing
    single_features: SingleFeatures | Missing
    prediction: Prediction | Missing
    transfers: list[Transfer] | Missing
    classification: Classification | Missing
    ceiling: Ceiling | Missing
    survival: dict[str, dict[str, Curve]] | Missing

    @property
    def difficulty_s(self) -> Floats:
        return self.basis.difficulty_s if isinstance(self.basis, Basis) else np.full(len(self.sample.pairs), np.nan)

    @property
    def t_crit_s(self) -> float | None:
        return self.clusters.t_crit_s if isinstance(self.clusters, Clusters) else None

    @property
    def reasons(self) -> dict[str, str]:
        """Why screening excluded each participant that it did, by id."""
        if isinstance(screening := self.screening, Missing):
            return {}
        return {self.everyone.people[each].id: screening.reason(each) for each in np.flatnonzero(screening.excluded)}

    @property
    def corrected_p(self) -> dict[str, float]:
        """The joint model's p values by effect, after Holm's correction for their number."""
        effects = {} if isinstance(self.estimates, Missing) else self.estimates.effects
        return dict(zip(effects, holm(np.array([each.p_value for each in effects.values()])).tolist(), strict=True))


def find(
    everyone: Sample,
    basis_name: BasisName,
    further: Mapping[str, Floats],
    *,
    splits: int = SPLITS,
    progress: Progress = silent,
) -> Findings:
    """`further` has more features by pair, for Table 1."""
    modelled = basis_name == "model"
    screening = attempt(lambda: screen(everyone, fit_joint(everyone) if modelled else None))
    sample = everyone if isinstance(screening, Missing) else everyone.where(~screening.excluded[everyone.person])
    joint = attempt(fit_joint, sample)
    basis = attempt(lambda: Basis(sample, given(joint) if modelled else None))
    clusters = attempt(lambda: find_clusters(given(basis).difficulty_s, sample, given(basis).joint))
    groups = attempt(lambda: consistency(given(basis)))
    sites = attempt(lambda: by_site(given(basis)))
    return Findings(
        everyone=everyone,
        screening=screening,
        sample=sample,
        basis_name=basis_name,
        basis=basis,
        distributions=distributions(sample),
        joint=joint,
        estimates=attempt(fit_with_features, sample),
        clusters=clusters,
        consistency=groups,
        age_groups=attempt(age_of_groups, sample, groups),
        experience=attempt(lambda: experience_of_pairs(given(basis))),
        sites=attempt(lambda: site_agreement(given(basis), sites)),
        single_features=attempt(lambda: single_features(given(basis), further)),
        prediction=attempt(lambda: compare_models(given(basis), splits=splits, progress=progress)),
        transfers=attempt(lambda: across_sites(given(basis), sites)),
        classification=attempt(lambda: classify(given(basis), clusters)),
        ceiling=attempt(lambda: noise_ceiling(given(basis))),
        survival=attempt(survival_curves, sample, clusters, compare_people=not modelled),
    )
