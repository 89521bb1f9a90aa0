"""Keeping the alloys of a list different from each other."""

from dataclasses import dataclass

import numpy as np

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.chemistry.distance import DISTANCE_TOLERANCE, compute_distances, encode_systems
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.systems import count_measured_systems
from hea_core.design.search import Search
from hea_core.specifications.constraints import Constraint

BLOCK_ROWS = 1024
LISTED_BLOCK_ROWS = 64
# A search is wide if it has this many elements, and this many measured systems lie within them.
MIN_WIDE_ELEMENTS = 6
MIN_WIDE_SYSTEMS = 5
# The data seldom supports more alloys that are so different, so a longer list is not wide.
MAX_WIDE_LIST_LENGTH = 200
RANKING_SPACING, BATCH_SPACING, WIDE_SPACING = 5.0, 10.0, 20.0  # In at%.


@dataclass(frozen=True)
class DiversityRule:
    spacing: float  # The least distance between two listed alloys, in at%.
    distinct_systems: bool = False  # Whether each set of elements is listed once at most.

    def list_labels(self) -> list[str]:
        labels = [f"Listed alloys at least {self.spacing:g} at% apart"] if self.spacing else []
        return labels + ["One alloy for each set of elements"] * self.distinct_systems

    def is_distinct(self, fractions: FloatArray, listed: FloatArray) -> BoolArray:
        """Return which rows of `fractions` differ enough from every row of `listed`."""
        rows = np.arange(len(fractions))
        if self.distinct_systems and len(listed):
            rows = rows[~np.isin(encode_systems(fractions), encode_systems(listed))]
        # Most rows are variants of the first listed alloys, so each block tests fewer.
        for start in range(0, len(listed), LISTED_BLOCK_ROWS):
            block = listed[start : start + LISTED_BLOCK_ROWS]
            distances = compute_distances(block, fractions[rows]).min(axis=0)
            rows = rows[distances >= self.spacing - DISTANCE_TOLERANCE]
        mask = np.zeros(len(fractions), dtype=bool)
        mask[rows] = True
        return mask

    def select_rows(self, fractions: FloatArray, count: int) -> IntArray:
        """Take, in order, up to `count` rows that differ enough from the rows already taken."""
        selected: list[int] = []
        for start in range(0, len(fractions), BLOCK_ROWS):
            rows = np.arange(start, min(start + BLOCK_ROWS, len(fractions)))
            rows = rows[self.is_distinct(fractions[rows], fractions[selected])]
            while len(rows) and len(selected) < count:
                selected.append(int(rows[0]))
                rows = rows[1:][self.is_distinct(fractions[rows[1:]], fractions[rows[:1]])]
            if len(selected) == count:
                break
        return np.array(selected, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class DiversityConstraint(Constraint):
    """Excludes, from a further pass over a grid, the alloys near those already listed."""

    rule: DiversityRule
    listed: FloatArray  # Atomic fractions, on the elements of the search.
    label = "Differs from the listed alloys"

    def compute_violations(self, samples: Samples) -> FloatArray:
        return np.where(self.rule.is_distinct(samples.alloys.fractions, self.listed), 0.0, 1.0)


def list_diversity_rules(
    search: Search, dataset: Dataset, spacing: float | None, default_spacing: float
) -> list[DiversityRule]:
    """List the rules to try, strictest first, until one gives enough alloys.

    Only defaults are relaxed: a `spacing` or `search.distinct_systems` that is not None holds.
    """
    is_wide = search.top <= MAX_WIDE_LIST_LENGTH and _is_wide(dataset, search.elements)
    max_spacing = WIDE_SPACING if is_wide else default_spacing
    spacings = [
        value for value in (WIDE_SPACING, BATCH_SPACING, RANKING_SPACING) if value <= max_spacing
    ]
    spacings = spacings if spacing is None else [spacing]
    is_default = search.distinct_systems is None
    distinct_systems = is_wide and spacing != 0 if is_default else bool(search.distinct_systems)
    rules = [DiversityRule(value, distinct_systems) for value in spacings]
    if is_default and distinct_systems:
        rules.append(DiversityRule(spacings[-1]))
    return rules


def select_most_distant(fractions: FloatArray, count: int) -> IntArray:
    """Return the first row, then repeatedly the row farthest from those already selected."""
    selected = [0]
    while len(selected) < min(count, len(fractions)):
        selected.append(int(compute_distances(fractions, fractions[selected]).min(axis=1).argmax()))
    return np.array(selected, dtype=np.intp)


def _is_wide(dataset: Dataset, elements: tuple[str, ...]) -> bool:
    if len(elements) < MIN_WIDE_ELEMENTS:
        return False
    system_count = sum(set(system) <= set(elements) for system in count_measured_systems(dataset))
    return system_count >= MIN_WIDE_SYSTEMS
