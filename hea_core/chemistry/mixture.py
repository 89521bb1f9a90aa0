"""Blockwise, on-demand evaluation of formulas over many alloys."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from hea_core.arrays import FloatArray, RowSelector
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.elements import METALS, get_element_property, get_pair_enthalpies

RadiusTable = Literal["goldschmidt", "lattice", "miracle", "slater"]
FormulaTable = Mapping[str, Callable[["Mixture"], FloatArray]]

# Rows x elements per block, sized so that temporary arrays fit in the CPU cache.
BLOCK_CELL_COUNT = 32_768
# Bounded values must be finite even for a composition without any tabulated metal.
FALLBACK_METAL = "Fe"


class Mixture(dict[str, FloatArray]):
    """A block of alloys. `mixture[key]` evaluates that formula and caches the result."""

    def __init__(
        self,
        elements: tuple[str, ...],
        fractions: FloatArray,
        formulas: FormulaTable,
        radii: RadiusTable,
        bounded: bool,
    ) -> None:
        self.elements = elements
        self.fractions = fractions  # Elements x alloys, the faster layout for sums over elements.
        self.formulas = formulas
        self.radius_key = f"radius_{radii}"
        self.bounded = bounded

    def __missing__(self, key: str) -> FloatArray:
        value = self[key] = self.formulas[key](self)
        return value

    def get_column(self, key: str) -> FloatArray:
        """Return element property `key`, shaped to broadcast against `fractions`."""
        return _get_cached_property(key, self.elements)[:, None]

    def compute_mean(self, key: str) -> FloatArray:
        return _get_cached_property(key, self.elements) @ self.fractions

    def compute_variance(self, key: str) -> FloatArray:
        """Return the variance as a sum over pairs, so that equal values give exactly zero."""
        return self._sum_over_pairs(_compute_half_squared_differences(key, self.elements))

    def sum_pair_enthalpies(self) -> FloatArray:
        """Return the sum of cᵢ cⱼ Hᵢⱼ over i ≠ j."""
        return self._sum_over_pairs(_get_cached_pair_enthalpies(self.elements))

    def compute_weighted_sum(self, terms: FloatArray) -> FloatArray:
        return np.einsum("ij,ij->j", self.fractions, terms)

    def _sum_over_pairs(self, matrix: FloatArray) -> FloatArray:
        return self.compute_weighted_sum(matrix @ self.fractions)


def evaluate_formulas(
    alloys: Alloys,
    formulas: FormulaTable,
    keys: Sequence[str],
    *,
    radii: RadiusTable = "goldschmidt",
    bounded: bool = False,
) -> dict[str, FloatArray]:
    """Evaluate `formulas` for `keys` on each alloy's tabulated metals, rescaled to sum to one."""
    table = np.empty((len(keys), len(alloys)))
    block_size = BLOCK_CELL_COUNT // max(len(alloys.elements), 4)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for start in range(0, len(alloys), block_size):
            block = slice(start, start + block_size)
            elements, fractions = _select_metals(alloys.elements, alloys.fractions[block], bounded)
            for rows, symbols, amounts in _group_by_missing_data(elements, fractions, radii):
                mixture = Mixture(symbols, amounts, formulas, radii, bounded)
                for values, key in zip(table[:, block], keys, strict=True):
                    values[rows] = mixture[key]
    return dict(zip(keys, table, strict=True))


def _select_metals(
    elements: tuple[str, ...], fractions: FloatArray, bounded: bool
) -> tuple[tuple[str, ...], FloatArray]:
    metals, columns = _find_metal_columns(elements)
    amounts = np.ascontiguousarray(fractions.T[columns], dtype=float)
    total = amounts.sum(axis=0)
    if not total.all():
        fallback = np.where(total == 0, 1.0 if bounded else np.nan, 0.0)
        metals, amounts = (*metals, FALLBACK_METAL), np.vstack([amounts, fallback])
        total += fallback
    amounts /= total
    return metals, amounts


def _group_by_missing_data(
    elements: tuple[str, ...], fractions: FloatArray, radii: RadiusTable
) -> Iterator[tuple[RowSelector, tuple[str, ...], FloatArray]]:
    """Yield row groups, so that an element's NaN affects only the alloys that contain it."""
    incomplete = _find_incomplete_elements(elements, radii)
    if not incomplete:
        yield slice(None), elements, fractions
        return
    patterns = 2 ** np.arange(len(incomplete), dtype=np.int64) @ (fractions[incomplete] != 0)
    for pattern in np.unique(patterns):
        rows = np.flatnonzero(patterns == pattern)
        indices = np.flatnonzero(fractions[:, rows].any(axis=1))
        yield rows, tuple(elements[i] for i in indices), fractions[np.ix_(indices, rows)]


@functools.lru_cache(256)
def _find_metal_columns(elements: tuple[str, ...]) -> tuple[tuple[str, ...], list[int]]:
    columns = [i for i, element in enumerate(elements) if element in METALS]
    return tuple(elements[i] for i in columns), columns


@functools.lru_cache(256)
def _find_incomplete_elements(elements: tuple[str, ...], radii: RadiusTable) -> list[int]:
    """Return the indices of `elements` with missing data. Only these three tables have any."""
    total = sum(get_element_property(key, elements) for key in ("work_function", f"radius_{radii}"))
    return np.flatnonzero(np.isnan(total + get_pair_enthalpies(elements).sum(axis=1))).tolist()


@functools.lru_cache(1024)
def _compute_half_squared_differences(key: str, elements: tuple[str, ...]) -> FloatArray:
    values = _get_cached_property(key, elements)
    return 0.5 * (values[:, None] - values) ** 2


_get_cached_property = functools.lru_cache(4096)(get_element_property)
_get_cached_pair_enthalpies = functools.lru_cache(256)(get_pair_enthalpies)
