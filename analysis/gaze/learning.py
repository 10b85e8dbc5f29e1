"""A lab's own viewing biases, from its table of fixations."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from ...errors import UserError
from ...files import replacing
from ...model.gaze.ages import AgeGroup
from ...model.gaze.biases import MIN_IN_CELL, learn_biases
from ...model.gaze.distributions import compare_groups
from ...model.gaze.fixations import check_px_per_deg
from ...model.gaze.priors import Priors
from .fixation_table import FixationTable
from .groups import age_groups
from .plots import plot_biases

MAX_GROUPS = 12


@dataclass(frozen=True)
class Difference:
    """The 2D Kolmogorov-Smirnov test between two groups' saccades, with observers as its units."""

    first: str
    second: str
    statistic: float
    p_value: float


@dataclass(frozen=True)
class Summary:
    group: str
    youngest: int
    oldest: int
    saccades: int
    median_amplitude_deg: float
    horizontal_share: float
    crowns: list[float]
    bandwidths_deg: tuple[float, float]  # of amplitude and direction


@dataclass(frozen=True)
class Learning:
    priors: Priors
    differences: list[Difference]
    notes: list[str]

    def summaries(self) -> list[Summary]:
        return [
            Summary(
                *each.group,
                each.saccades,
                each.median_amplitude_deg,
                each.horizontal_share,
                each.crowns,
                each.bandwidths,
            )
            for each in self.priors.groups
        ]

    def plot(self, path: Path) -> Path:
        groups = self.priors.groups
        plot_biases(path, [each.biases() for each in groups], {each.group.name: each.crowns for each in groups})
        return path

    def save(self, path: Path) -> None:
        if path.suffix.lower() != ".json":
            raise UserError(f"{path} is not a name for priors. End it with .json.")
        with replacing(path, mode=0o600) as draft:
            draft.write_bytes(self.priors.to_json())


def learn_priors(
    table: FixationTable, *, px_per_deg: float, groups: list[AgeGroup] | None = None, keep_first: bool = False
) -> Learning:
    """Learn each age group that has enough saccades, and test every two for a difference."""
    check_px_per_deg(px_per_deg)
    members, notes = age_groups(table, groups)
    if len(members) > MAX_GROUPS:
        raise UserError(f"There are {len(members)} age groups, over the limit of {MAX_GROUPS}. Give wider ranges.")
    source = f"learned from {table.path.name}"
    if table.simulated_with:
        source += f", which holds simulated scanpaths with the biases of {', '.join(table.simulated_with)}"
    learned, kept, refusals = [], {}, []
    for group, rows in members.items():
        fixations = table.fixations[rows] if keep_first else table.fixations[rows].without_first()
        try:
            biases = learn_biases(fixations, px_per_deg=px_per_deg, group=group, source=source)
        except UserError as error:
            refusals.append(f"{table.path}: {error}")
            continue
        learned.append(biases)
        kept[group.name] = fixations
        if sparse := biases.cell_bandwidths.count(None):
            notes.append(
                f"The group {group.name} has under {MIN_IN_CELL} saccades in {sparse} of the 9 cells; "
                "those use the whole picture's distribution."
            )
    if not learned:
        raise UserError("\n".join(refusals))
    differences = [
        Difference(a, b, *compare_groups(kept[a], kept[b], px_per_deg=px_per_deg)) for a, b in combinations(kept, 2)
    ]
    return Learning(Priors.of(learned), differences, [*table.notes, *notes, *refusals])
