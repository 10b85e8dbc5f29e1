"""The age groups, in completed years. The paper has no ages 3 or 11 to 17; those join the nearest group."""

import math
from typing import NamedTuple

from ...errors import UserError

OLDEST = 120
ADULT_AGE = 25  # stands in where no age is given


class AgeGroup(NamedTuple):
    name: str
    youngest: int
    oldest: int

    def holds(self, age: float) -> bool:
        return self.youngest <= age < self.oldest + 1


TODDLERS = AgeGroup("2 years", 0, 3)
YOUNG_CHILDREN = AgeGroup("4-6 years", 4, 6)
OLDER_CHILDREN = AgeGroup("6-10 years", 7, 12)
ADULTS = AgeGroup("adults", 13, OLDEST)
AGE_GROUPS = (TODDLERS, YOUNG_CHILDREN, OLDER_CHILDREN, ADULTS)


def completed_years(age: float | None) -> int:
    if age is None:
        return ADULT_AGE
    if not 0 <= age <= OLDEST:
        raise UserError(f"The age is {age:g}. Give it in years, from 0 to {OLDEST}.")
    return math.floor(age)


def age_group(age: float | None) -> AgeGroup:
    return next(group for group in AGE_GROUPS if group.holds(completed_years(age)))


def usual_candidates(age: float | None) -> int:
    """The paper's Nc."""
    return 5 if completed_years(age) <= YOUNG_CHILDREN.oldest else 4
