"""Statistics on how a column varies between rows, independent of its header."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import groupby

import numpy as np

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.tables.cells.values import parse_value
from hea_core.tables.files.table import Column
from hea_core.tables.row_labels import label_rows

MIN_CONSISTENT_FRACTION = 0.8
MAX_SMALL_INTEGER = 12  # Integers up to this may be a replicate index, a rank or a flag.
KELVIN_OFFSET = 273


class ColumnVariation:
    """The levels (distinct values) of `column` in `rows`, and their distribution over alloys.

    `alloy_labels` has one label for each selected row, equal for rows of the same composition.
    """

    def __init__(self, column: Column, rows: BoolArray, alloy_labels: IntArray) -> None:
        self.column, self._alloy_labels = column, alloy_labels
        self.levels = get_levels(column, rows)
        self.filled_count = int(np.count_nonzero(self.levels >= 0))
        distinct_levels = np.unique(self.levels[self.levels >= 0])
        self.level_count = len(distinct_levels)
        stride = 1 + self.level_count // 200
        sample = distinct_levels[::stride] if column.is_numeric else distinct_levels[:0]
        numbers = np.array([parse_value(column.unique_texts[code]).number for code in sample])
        self.numbers: FloatArray = numbers[~np.isnan(numbers)]

    def compute_separated_fraction(self, groups: IntArray) -> float:
        """Return the fraction of rows that share their group with a row at another level."""
        return float(np.mean(self._count_levels(groups)[groups] > 1))

    def compute_f_statistic(self, target: FloatArray, groups: IntArray) -> float:
        """Return the F statistic for the effect of the levels on `target` within `groups`."""
        residuals = target - (np.bincount(groups, target) / np.bincount(groups))[groups]
        levels = label_rows([self.levels])
        effects = (np.bincount(levels, residuals) / np.bincount(levels))[levels]
        degrees_of_freedom = len(target) - groups.max() - 1 - levels.max()
        if degrees_of_freedom < 1 or not levels.max() or not effects.any():
            return 0.0
        variance = np.sum((residuals - effects) ** 2) / degrees_of_freedom
        return float(np.sum(effects**2) / levels.max() / variance) if variance else np.inf

    @property
    def has_repeated_levels(self) -> bool:
        """Whether there are clearly fewer levels than independent observations."""
        return self.level_count == 1 < self.filled_count or (
            3 * self.level_count <= 2 * self._independent_count
        )

    @property
    def has_round_levels(self) -> bool:
        """Whether most numbers have at most two significant digits, or are multiples of 5 °C."""
        has_two_digits = [float(f"{number:.2g}") == number for number in self.numbers.tolist()]
        return bool(len(has_two_digits)) and bool(
            np.mean(has_two_digits | self._find_multiples_of_five()) >= MIN_CONSISTENT_FRACTION
        )

    @property
    def has_coarse_levels(self) -> bool:
        """Whether most numbers are rounder than a two-digit measurement such as 23 or 3.2."""
        is_coarse = [
            float(f"{2 * number:.1g}") == 2 * number or float(f"{number:.1g}") == number
            for number in self.numbers.tolist()
        ]
        return bool(len(is_coarse)) and bool(
            np.mean(is_coarse | self._find_multiples_of_five()) >= MIN_CONSISTENT_FRACTION
        )

    @property
    def has_few_set_points(self) -> bool:
        """Whether the column has only a few large, round levels, such as 600, 800 and 1000."""
        return (
            2 <= self.level_count <= min(self._independent_count / 3, MAX_SMALL_INTEGER)
            and bool(self.numbers.max(initial=0) > 2 * MAX_SMALL_INTEGER)
            and bool(self._find_multiples_of_five().all())
        )

    @property
    def is_consecutive(self) -> bool:
        """Whether the levels are consecutive integers, such as 101, 102 and 103."""
        numbers = np.unique(self.numbers)
        return len(numbers) > 1 and numbers[0] % 1 == 0 and bool((np.diff(numbers) == 1).all())

    @property
    def is_possible_index(self) -> bool:
        """Whether the numbers could be counters or signed coordinates."""
        numbers = self.numbers
        is_small = ((numbers % 1 == 0) & (numbers <= MAX_SMALL_INTEGER)).all()
        return bool(is_small or (numbers < 0).any() or self.is_consecutive)

    @property
    def has_within_alloy_variation(self) -> bool:
        """Whether the level varies in at least half of the alloys that have several rows."""
        is_repeated = np.bincount(self._alloy_labels) > 1
        varying_count = np.count_nonzero(self._count_levels(self._alloy_labels) > 1)
        return bool(varying_count and 2 * varying_count >= is_repeated.sum())

    @property
    def is_crossed_with_alloys(self) -> bool:
        """Whether most alloys have the same set of levels as another alloy."""
        return self._is_shared(frozenset)

    @property
    def is_designed(self) -> bool:
        """Whether alloys have the same levels with equal counts or in the same order.

        A rounded measurement can satisfy `is_crossed_with_alloys` by coincidence, but rarely this.
        """
        return self._is_shared(lambda levels: tuple(sorted(levels))) or self._is_shared(
            lambda levels: tuple(level for level, _ in groupby(levels))
        )

    @cached_property
    def _level_sequences(self) -> list[list[int]]:
        """The levels of each alloy that has several rows, in row order."""
        levels_by_alloy: dict[int, list[int]] = {}
        for alloy, level in zip(self._alloy_labels.tolist(), self.levels.tolist(), strict=True):
            levels_by_alloy.setdefault(alloy, []).append(level)
        return [levels for levels in levels_by_alloy.values() if len(levels) > 1]

    @cached_property
    def _independent_count(self) -> int:
        """The filled row count, or the alloy count if the level is constant for each alloy."""
        if (self._count_levels(self._alloy_labels) > 1).any():
            return self.filled_count
        return len(np.unique(self._alloy_labels[self.levels >= 0]))

    def _is_shared(self, compute_key: Callable[[list[int]], Hashable]) -> bool:
        """Return whether most alloys have several levels and the same key as another alloy."""
        counts = Counter(
            compute_key(levels) for levels in self._level_sequences if len(set(levels)) > 1
        )
        shared_count = sum(count for count in counts.values() if count > 1)
        return 0 < MIN_CONSISTENT_FRACTION * len(self._level_sequences) <= shared_count

    def _count_levels(self, groups: IntArray) -> IntArray:
        first_rows = np.unique(label_rows([groups, self.levels]), return_index=True)[1]
        return np.bincount(groups[first_rows])

    def _find_multiples_of_five(self) -> BoolArray:
        """Return a mask of the multiples of 5, as written or after conversion from K to °C."""
        celsius = np.floor(self.numbers) - KELVIN_OFFSET
        return (self.numbers % 5 == 0) | ((celsius % 5 == 0) & (celsius > 0))


def get_levels(column: Column, rows: BoolArray) -> IntArray:
    """Return the code of each cell in `rows`, or -1 for a blank."""
    return np.where(column.is_filled, column.codes, -1)[rows]
