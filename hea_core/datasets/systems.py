"""The alloy systems that a dataset covers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.cache import cached
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.conditions import match_conditions
from hea_core.datasets.dataset import Dataset

FEATURED_ELEMENTS = ("Mo", "Nb", "Ta", "W")
MAX_DEFAULT_ELEMENTS = 10
MIN_SYSTEM_ALLOYS = 10


@dataclass(frozen=True, eq=False)
class MeasuredAlloys:
    """The distinct measured alloys that are made only of given elements."""

    dataset: Dataset
    rows: IntArray
    alloys: Alloys
    alloy_indices: IntArray  # For each of `rows`, its index in `alloys`.

    def compute_means(self, conditions: Mapping[str, float | str]) -> FloatArray:
        """Return each alloy's mean under `conditions`, or NaN if it was not measured so."""
        is_matching = match_conditions(self.dataset, conditions)[self.rows]
        alloy_count = len(self.alloys)
        totals = np.bincount(
            self.alloy_indices, is_matching * self.dataset.target[self.rows], alloy_count
        )
        with np.errstate(invalid="ignore"):
            return np.asarray(totals / np.bincount(self.alloy_indices, is_matching, alloy_count))


@cached(32)
def find_measured_alloys(dataset: Dataset, elements: tuple[str, ...]) -> MeasuredAlloys:
    other_columns = [
        index for index, element in enumerate(dataset.alloys.elements) if element not in elements
    ]
    rows = np.flatnonzero(~dataset.alloys.fractions[:, other_columns].any(axis=1))
    alloys = dataset.alloys.take(rows).reindex_elements(elements)
    _, first_rows, alloy_indices = np.unique(
        alloys.fractions.round(4), axis=0, return_index=True, return_inverse=True
    )
    return MeasuredAlloys(dataset, rows, alloys.take(first_rows), alloy_indices.ravel())


def count_measured_systems(dataset: Dataset) -> dict[tuple[str, ...], int]:
    """Return the number of distinct alloys in each set of two or more elements, largest first."""
    elements = dataset.alloys.elements
    is_present = find_measured_alloys(dataset, elements).alloys.fractions.round(4) > 0
    systems = Counter(map(tuple, is_present[is_present.sum(axis=1) > 1].tolist()))
    return {
        tuple(compress(elements, mask)): alloy_count for mask, alloy_count in systems.most_common()
    }


@cached(16)
def get_default_elements(dataset: Dataset) -> tuple[str, ...]:
    """Return Mo-Nb-Ta-W or the most measured system if it is covered, else the main elements.

    The examples all open on Mo-Nb-Ta-W, to be compared there.
    """
    present_elements = dataset.alloys.get_present_elements()

    def is_covered(elements: tuple[str, ...]) -> bool:
        system_alloys = find_measured_alloys(dataset, elements).alloys
        has_enough_alloys = len(system_alloys) >= MIN_SYSTEM_ALLOYS or len(elements) == len(
            present_elements
        )
        return has_enough_alloys and system_alloys.get_present_elements() == elements

    if set(FEATURED_ELEMENTS) <= set(present_elements) and (
        dataset.is_example or is_covered(FEATURED_ELEMENTS)
    ):
        return FEATURED_ELEMENTS
    most_measured = next(iter(count_measured_systems(dataset)), present_elements)
    elements = most_measured if is_covered(most_measured) else present_elements
    total_fractions = dict(
        zip(dataset.alloys.elements, dataset.alloys.fractions.sum(axis=0), strict=True)
    )
    main_elements = sorted(elements, key=lambda element: -total_fractions[element])[
        :MAX_DEFAULT_ELEMENTS
    ]
    return tuple(element for element in elements if element in main_elements)


def get_element_fractions(alloys: Alloys, elements: Sequence[str]) -> FloatArray:
    """Return the atomic fractions of `elements`, without normalising them."""
    return alloys.fractions[:, [alloys.elements.index(element) for element in elements]]
