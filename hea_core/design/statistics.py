"""How many alloys a search evaluated, and how many each constraint removed."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.datasets.dataset import Samples
from hea_core.design.grid import CompositionGrid
from hea_core.models.prediction import Support
from hea_core.specifications.constraints import SUPPORT_LABELS, Constraint

MIN_SCIENTIFIC_COUNT = 10**10
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True, eq=False)
class ViolationCounts:
    """Each array has one entry for each constraint."""

    evaluated_count: int
    first_violation_counts: IntArray  # Alloys that violate no earlier constraint.
    sole_violation_counts: IntArray  # Alloys that violate no other constraint.
    min_violations: FloatArray  # Among those, by magnitude; infinite if there are none.

    def __add__(self, other: ViolationCounts) -> ViolationCounts:
        is_smaller = np.abs(other.min_violations) < np.abs(self.min_violations)
        return ViolationCounts(
            self.evaluated_count + other.evaluated_count,
            self.first_violation_counts + other.first_violation_counts,
            self.sole_violation_counts + other.sole_violation_counts,
            np.where(is_smaller, other.min_violations, self.min_violations),
        )


def check_constraints(
    samples: Samples, constraints: Sequence[Constraint]
) -> tuple[BoolArray, ViolationCounts]:
    """Return which `samples` satisfy every constraint, and the violations of the others."""
    violations = np.zeros((len(constraints), len(samples)))
    violated_counts = np.zeros(len(samples), dtype=np.intp)
    first_counts = np.zeros(len(constraints), dtype=np.intp)
    for index, constraint in enumerate(constraints):
        # Relaxing one constraint cannot admit a sample that has already violated two.
        is_undecided = violated_counts < 2
        if is_undecided.any():
            rows = slice(None) if is_undecided.all() else is_undecided
            violations[index, rows] = constraint.compute_violations(samples.take(rows))
        is_violated = violations[index] != 0
        first_counts[index] = np.count_nonzero(is_violated & (violated_counts == 0))
        violated_counts += is_violated
    sole_violations = violations.compress(violated_counts == 1, axis=1)
    padded = np.column_stack(
        [np.where(sole_violations == 0, np.inf, sole_violations), np.full(len(constraints), np.inf)]
    )
    min_violations = padded[np.arange(len(constraints)), np.abs(padded).argmin(axis=1)]
    sole_counts = np.count_nonzero(sole_violations, axis=1)
    counts = ViolationCounts(len(samples), first_counts, sole_counts, min_violations)
    return violated_counts == 0, counts


@dataclass(frozen=True)
class ConstraintEffect:
    label: str
    removed_count: int
    remaining_count: int
    # None for a constraint on composition, since alloys beyond it are not evaluated.
    sole_violation_count: int | None = None
    nearest_value: str = ""  # Among the alloys that violate only this constraint.

    @property
    def is_support(self) -> bool:
        return self.label in SUPPORT_LABELS.values()


@dataclass(frozen=True)
class SearchStatistics:
    grid_size: int  # Within the constraints on composition.
    evaluated_count: int
    feasible_count: int
    constraint_effects: tuple[ConstraintEffect, ...]
    diversity_rules: tuple[str, ...] = ()
    relaxation: str = ""  # The cause and remedy, where lack of support left no alloy.

    @classmethod
    def from_counts(
        cls,
        grids: Mapping[str, CompositionGrid],
        constraints: Sequence[Constraint],
        counts: ViolationCounts,
    ) -> SearchStatistics:
        effects = [
            ConstraintEffect(label, outer_grid.size - grid.size, grid.size)
            for (_, outer_grid), (label, grid) in itertools.pairwise(grids.items())
        ]
        remaining_count = counts.evaluated_count
        for index, constraint in enumerate(constraints):
            removed_count = int(counts.first_violation_counts[index])
            remaining_count -= removed_count
            effects.append(
                ConstraintEffect(
                    constraint.label,
                    removed_count,
                    remaining_count,
                    int(counts.sole_violation_counts[index]),
                    constraint.format_nearest_value(counts.min_violations[index]),
                )
            )
        grid_size = [*grids.values()][-1].size
        return cls(grid_size, counts.evaluated_count, remaining_count, tuple(effects))

    @property
    def is_exhaustive(self) -> bool:
        return self.evaluated_count == self.grid_size

    @property
    def unsupported_count(self) -> int:
        """The number of alloys that were excluded only for lack of support."""
        effects = self.constraint_effects
        return sum(effect.sole_violation_count or 0 for effect in effects if effect.is_support)

    def format_summary(self) -> str:
        grid_size = format_count(self.grid_size)
        text = f"Searched all {grid_size} alloys of the grid"
        if not self.is_exhaustive:
            sample_size = format_count(self.evaluated_count)
            text = f"Not exhaustive: sampled and refined {sample_size} of {grid_size} alloys"
        if self.feasible_count < self.evaluated_count:
            text += f"; {format_count(self.feasible_count)} qualify"
        if count := self.unsupported_count:
            is_inside_only = self.constraint_effects[-1].label == SUPPORT_LABELS[Support.INSIDE]
            levels = "near or outside" if is_inside_only else "outside"
            text += f", and {format_count(count)} {levels} the data's support are left out"
        return f"{text}."

    def describe_constraints(self) -> str:
        labels = [effect.label for effect in self.constraint_effects]
        return "; ".join([*labels, *self.diversity_rules]) or "None"

    def find_blocking_constraint(self) -> ConstraintEffect | None:
        """Return the constraint whose removal would help most, if no alloy is feasible."""
        effects = self.constraint_effects
        if self.feasible_count or not effects:
            return None
        if not self.evaluated_count:
            return next((effect for effect in effects if not effect.remaining_count), effects[-1])
        # Support is relaxed last: that yields alloys, but not reliable predictions.
        return max(
            effects,
            key=lambda effect: (
                bool(effect.sole_violation_count),
                effect.sole_violation_count is not None and not effect.is_support,
                effect.sole_violation_count or effect.removed_count,
            ),
        )

    def describe_infeasibility(self) -> str:
        """Return what to change if no alloy is feasible, and otherwise an empty text."""
        if (effect := self.find_blocking_constraint()) is None:
            return ""
        subject = "No alloy" if self.is_exhaustive else "No sampled alloy"
        if effect.sole_violation_count is None:
            return f"{subject} fits the bounds at this step. Relax “{effect.label}”."
        if effect.is_support:
            text = f"{subject} that qualifies has enough support in the data."
            return f"{text} {self.relaxation}".strip()
        text = f"{subject} meets every constraint. Relax “{effect.label}”"
        if not effect.sole_violation_count:
            return f"{text} first: it removes the most, though others must be relaxed too."
        text += f": without it {format_count(effect.sole_violation_count)} would qualify"
        if effect.nearest_value:
            text += f", and the closest of them has {effect.nearest_value}"
        return f"{text}."

    def build_table(self) -> pd.DataFrame:
        """Return the counts as text, because a grid's size can overflow every numeric dtype."""
        rows = []
        for effect in self.constraint_effects:
            counts = (effect.removed_count, effect.remaining_count, effect.sole_violation_count)
            texts = ("" if count is None else format_count(count) for count in counts)
            rows.append([effect.label, *texts])
        headers = [
            "Constraint",
            "Alloys removed",
            "Alloys remaining",
            "Failing no other constraint",
        ]
        return pd.DataFrame(rows, columns=headers)


def format_count(count: int) -> str:
    if count < MIN_SCIENTIFIC_COUNT:
        return f"{count:,}"
    mantissa, exponent = f"{count:.1e}".split("e")
    return f"{mantissa} × 10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
