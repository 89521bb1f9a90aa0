"""The array representation of alloy compositions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from hea_core.arrays import FloatArray, RowSelector
from hea_core.errors import FormulaError

Basis = Literal["at", "wt"]


@dataclass(frozen=True, eq=False)
class Alloys:
    """An (alloys x elements) array of atomic fractions; each row sums to one."""

    elements: tuple[str, ...]
    fractions: FloatArray

    def __len__(self) -> int:
        return len(self.fractions)

    @classmethod
    def from_amounts(cls, alloys: Iterable[Mapping[str, float]]) -> Alloys:
        """Build alloys from atomic amounts on any scale; an empty mapping gives a zero row.

        Elements are ordered by first appearance.
        """
        rows = list(alloys)
        symbols = list(chain.from_iterable(rows))
        columns = {element: i for i, element in enumerate(dict.fromkeys(symbols))}
        elements = tuple(columns)
        amounts = np.zeros((len(rows), len(elements)))
        amounts[
            np.repeat(np.arange(len(rows)), [len(row) for row in rows]),
            np.fromiter(map(columns.__getitem__, symbols), np.intp),
        ] = np.fromiter(chain.from_iterable(row.values() for row in rows), float)
        totals = amounts.sum(axis=1, keepdims=True)
        return cls(elements, amounts / np.where(totals == 0, 1, totals))

    def get_present_elements(self) -> tuple[str, ...]:
        """Return the elements with a nonzero fraction in at least one alloy."""
        return tuple(e for e, x in zip(self.elements, self.fractions.T, strict=True) if x.any())

    def take(self, rows: RowSelector) -> Alloys:
        return Alloys(self.elements, self.fractions[rows])

    def reindex_elements(self, elements: Sequence[str]) -> Alloys:
        """Return the alloys with `elements` as columns, which must include all those present."""
        if tuple(elements) == self.elements:
            return self
        fractions = np.zeros((len(self), len(elements)))
        for element, column in zip(self.elements, self.fractions.T, strict=True):
            if element in elements:
                fractions[:, elements.index(element)] = column
            elif column.any():
                raise FormulaError(f"{element} is not among {', '.join(elements)}.")
        return Alloys(tuple(elements), fractions)

    def formulas(self) -> list[str]:
        """Return the formula of each alloy in at%, such as 'Mo25Nb25Ta25W25'."""
        formulas = np.full(len(self), "", dtype=object)
        for element, column in zip(self.elements, self.fractions.T, strict=True):
            rows = np.flatnonzero(column > 0)
            amounts, amount_indices = np.unique(100 * column[rows], return_inverse=True)
            terms = [element + _format_amount(amount) for amount in amounts.tolist()]
            formulas[rows] += np.array(terms, dtype=object)[amount_indices]
        return list(formulas)

    def get_composition(self, row: int) -> dict[str, float]:
        """Return the nonzero atomic fractions of the alloy at index `row`."""
        return {e: x for e, x in zip(self.elements, self.fractions[row].tolist(), strict=True) if x}


def _format_amount(amount: float) -> str:
    """Format `amount` to four significant figures, with no exponent: formulas allow none."""
    if amount >= 1e-4:
        return f"{amount:.4g}"
    return np.format_float_positional(amount, precision=4, fractional=False, trim="-")
