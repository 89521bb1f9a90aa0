"""Grids of compositions, which are counted and indexed without being held in memory."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.chemistry.alloys import Alloys
from hea_core.design.search import Search
from hea_core.errors import SizeLimitError
from hea_core.properties.protocol import LIMIT_TOLERANCE
from hea_core.specifications.constraints import format_limits

MAX_MATERIALIZED_POINTS = 5_000_000


def build_simplex_grid(element_count: int, divisions: int) -> FloatArray:
    """Return every composition in steps of 1/`divisions`, as rows of atomic fractions."""
    grid = CompositionGrid.build_unbounded(("",) * element_count, divisions)
    if grid.size > MAX_MATERIALIZED_POINTS:
        raise SizeLimitError(
            f"{element_count} elements in {divisions} steps make {grid.size:,} alloys; "
            f"at most {MAX_MATERIALIZED_POINTS:,} are held at once."
        )
    return grid.get_points(np.arange(grid.size)) / divisions


@dataclass(frozen=True)
class CompositionGrid:
    """A grid within bounds. A point is a row of integer step counts that sum to `divisions`."""

    elements: tuple[str, ...]
    divisions: int
    min_steps: tuple[int, ...]
    max_steps: tuple[int, ...]
    min_elements: int
    max_elements: int
    min_present_steps: tuple[int, ...]  # Of each element, where it is present.

    @classmethod
    def build_unbounded(cls, elements: tuple[str, ...], divisions: int) -> CompositionGrid:
        element_count = len(elements)
        return cls(
            elements,
            divisions,
            (0,) * element_count,
            (divisions,) * element_count,
            1,
            element_count,
            (1,) * element_count,
        )

    def restrict_element(self, element: str, low: int, high: int) -> CompositionGrid:
        min_steps, max_steps, column = (
            list(self.min_steps),
            list(self.max_steps),
            self.elements.index(element),
        )
        min_steps[column], max_steps[column] = (
            max(min_steps[column], low),
            min(max_steps[column], high),
        )
        return replace(self, min_steps=tuple(min_steps), max_steps=tuple(max_steps))

    @property
    def size(self) -> int:
        return int(self._completion_counts[0][0, self.divisions])

    def build_alloys(self, points: IntArray) -> Alloys:
        return Alloys(self.elements, points / self.divisions)

    def contains(self, points: IntArray) -> BoolArray:
        element_counts = np.count_nonzero(points, axis=1)
        return (
            ((points >= self.min_steps) & (points <= self.max_steps)).all(axis=1)
            & ((points == 0) | (points >= self.min_present_steps)).all(axis=1)
            & (points.sum(axis=1) == self.divisions)
            & (element_counts >= self.min_elements)
            & (element_counts <= self.max_elements)
        )

    def get_points(self, indices: IntArray) -> IntArray:
        """Return the points at `indices`, from 0 to `size`, decoding one element at a time."""
        width = self.divisions + 1
        points = np.empty((len(indices), len(self.elements)), dtype=np.intp)
        present_count = np.zeros(len(indices), dtype=np.intp)
        remaining_steps = np.full(len(indices), self.divisions)
        for column, cumulative in enumerate(self._cumulative_counts):
            # Points without this element come first, then those with it, highest amount first.
            state = present_count * width + remaining_steps
            absent_count = (
                cumulative[state + 1] - cumulative[state] if self.min_steps[column] == 0 else 0
            )
            is_present = indices >= absent_count
            present_count = present_count + is_present
            first_state = present_count * width + np.maximum(
                remaining_steps - self.max_steps[column], 0
            )
            position = np.where(
                is_present,
                cumulative[first_state] + indices - absent_count,
                cumulative[state] + indices,
            )
            state = np.searchsorted(cumulative, position, side="right") - 1
            indices = position - cumulative[state]
            points[:, column] = remaining_steps - (state - present_count * width)
            remaining_steps = remaining_steps - points[:, column]
        points[:, -1] = remaining_steps
        return points

    def hash_points(self, points: IntArray) -> IntArray:
        """Return a pseudo-random 64-bit hash of each point. Collisions are negligible."""
        weights = np.random.default_rng(0).integers(2**63, size=len(self.elements))
        hashes = points @ weights
        return (hashes ^ ((hashes >> 32) & 0xFFFFFFFF)) * (weights[0] | 1)

    @cached_property
    def _completion_counts(self) -> list[np.ndarray]:
        """Entry [i][p, r] counts the ways to distribute r steps among elements i onward, given that
        p earlier elements are present. The counts are Python integers, which cannot overflow."""
        counts = np.zeros((self.max_elements + 2, self.divisions + 1), dtype=object)
        counts[self.min_elements : self.max_elements + 1, 0] = 1
        tables = [counts]
        remaining_steps = np.arange(self.divisions + 1)
        for low, high, min_present in zip(
            self.min_steps[::-1], self.max_steps[::-1], self.min_present_steps[::-1], strict=True
        ):
            prefix_sums = np.hstack(
                [np.zeros((len(counts), 1), dtype=object), counts.cumsum(axis=1)]
            )
            stop = np.maximum(remaining_steps - max(low, min_present) + 1, 0)
            start = np.clip(remaining_steps - high, 0, stop)
            counts = counts.copy() if low == 0 else np.zeros_like(counts)
            counts[:-1] += prefix_sums[1:, stop] - prefix_sums[1:, start]
            tables.append(counts)
        return tables[::-1]

    @cached_property
    def _cumulative_counts(self) -> list[IntArray]:
        # No point passes through a state with more completions than the whole grid has,
        # so capping those changes nothing, and lets the totals fit machine integers.
        return [
            np.append(0, np.minimum(table, self.size).astype(np.intp).cumsum())
            for table in self._completion_counts[1:-1]
        ]


def build_nested_grids(search: Search) -> dict[str, CompositionGrid]:
    """Return the whole grid, then what remains after each composition constraint, by its label."""
    grid = CompositionGrid.build_unbounded(search.elements, search.divisions)
    grids = {"": grid}
    for element, bound in search.bounds.items():
        high = 100 if bound.high is None else bound.high
        min_steps = math.ceil((bound.low or 0) / search.step - LIMIT_TOLERANCE)
        max_steps = math.floor(high / search.step + LIMIT_TOLERANCE)
        if bound.low or max_steps < search.divisions:
            grid = grid.restrict_element(element, min_steps, max_steps)
            grids[f"{element} {format_limits(bound.low, bound.high)} at%"] = grid
    for element in search.required:
        grid = grids[f"Contains {element}"] = grid.restrict_element(element, 1, search.divisions)
    amounts = [search.get_least_amount(element) for element in search.elements]
    if max(amounts) > search.step:
        steps = [max(math.ceil(amount / search.step - LIMIT_TOLERANCE), 1) for amount in amounts]
        grid = replace(grid, min_present_steps=tuple(steps))
        rounded_amounts = [step_count * search.step for step_count in steps]
        grids[_describe_least_amounts(search.elements, rounded_amounts)] = grid
    if search.min_elements > 1:
        grid = replace(grid, min_elements=search.min_elements)
        grids[f"At least {search.min_elements} elements"] = grid
    if search.max_elements is not None and search.max_elements < len(search.elements):
        grid = replace(grid, max_elements=search.max_elements)
        grids[f"At most {search.max_elements} element{'s' * (search.max_elements > 1)}"] = grid
    return grids


def _describe_least_amounts(elements: tuple[str, ...], amounts: list[float]) -> str:
    """Return a label such as 'No element under 5 at% (C: 0.5; Ta, W: 8)'."""
    groups: dict[float, list[str]] = {}
    for element, amount in zip(elements, amounts, strict=True):
        groups.setdefault(round(amount, 6), []).append(element)
    mode = max(groups, key=lambda amount: len(groups[amount]))
    exceptions = "; ".join(
        f"{', '.join(groups[amount])}: {amount:g}" for amount in sorted(groups) if amount != mode
    )
    return f"No element under {mode:g} at%" + (f" ({exceptions})" if exceptions else "")
