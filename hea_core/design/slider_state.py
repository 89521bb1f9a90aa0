"""The alloy and the elements that the sliders display."""

from collections.abc import Sequence

import numpy as np

from hea_core.cache import cached
from hea_core.datasets.conditions import adapt_conditions
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.systems import (
    MAX_DEFAULT_ELEMENTS,
    count_measured_systems,
    find_measured_alloys,
    get_default_elements,
)
from hea_core.design.search import Search
from hea_core.errors import FormulaError

PRESET_COUNT = 4


def get_starting_point(
    dataset: Dataset, search: Search, previous_point: DesignPoint | None = None
) -> DesignPoint:
    """Return `previous_point` if `dataset` has all its elements, else a measured alloy."""
    measured_elements = set(dataset.alloys.get_present_elements())
    if previous_point is not None and measured_elements.issuperset(previous_point.composition):
        return assign_slider_elements(dataset, previous_point, list(previous_point.composition))
    is_search_usable = len(search.elements) > 1 and measured_elements.issuperset(search.elements)
    elements = search.elements if is_search_usable else get_default_elements(dataset)
    return DesignPoint(
        find_central_alloy(dataset, elements), adapt_conditions(dataset, search.conditions)
    )


def find_central_alloy(dataset: Dataset, elements: Sequence[str]) -> dict[str, float]:
    """Return the measured alloy of `elements` nearest to their centroid, else the equiatomic."""
    rows = find_measured_alloys(dataset, tuple(elements)).rows
    fractions = dataset.alloys.take(rows).reindex_elements(elements).fractions
    if len(fractions) == 0:
        return dict.fromkeys(elements, 1 / len(elements))
    element_counts = (fractions > 0).sum(axis=1)
    candidates = fractions[element_counts == element_counts.max()]
    central = candidates[np.abs(candidates - candidates.mean(axis=0)).sum(axis=1).argmin()]
    return dict(zip(elements, central.tolist(), strict=True))


def project_point(point: DesignPoint, elements: Sequence[str]) -> DesignPoint:
    """Return `point` normalised over `elements`, or equiatomic if it contains none of them."""
    amounts = np.array([point.composition.get(element, 0.0) for element in elements])
    amounts = amounts if amounts.any() else np.ones(len(elements))
    composition = dict(zip(elements, (amounts / amounts.sum()).tolist(), strict=True))
    return DesignPoint(composition, point.conditions)


def assign_slider_elements(
    dataset: Dataset, point: DesignPoint, slider_elements: Sequence[str]
) -> DesignPoint:
    """Return `point` over `slider_elements` if they include its elements, else over its own."""
    measured_elements = dataset.alloys.get_present_elements()
    present_elements = [element for element, amount in point.composition.items() if amount > 0]
    if unmeasured_elements := [
        element for element in present_elements if element not in measured_elements
    ]:
        raise FormulaError(f"The data has no alloy with {', '.join(unmeasured_elements)}.")
    if not set(present_elements) <= set(slider_elements):
        slider_elements = [element for element in point.composition if element in measured_elements]
    unused_elements = [element for element in measured_elements if element not in slider_elements]
    elements = [*slider_elements, *unused_elements][: max(len(slider_elements), 2)]
    return project_point(
        DesignPoint(point.composition, adapt_conditions(dataset, point.conditions)), elements
    )


@cached(16)
def list_preset_systems(dataset: Dataset) -> dict[tuple[str, ...], int]:
    """Return the alloy counts of the most measured systems that fit on the sliders."""
    systems = [
        (tuple(sorted(system)), count)
        for system, count in count_measured_systems(dataset).items()
        if len(system) <= MAX_DEFAULT_ELEMENTS
    ]
    return dict(systems[:PRESET_COUNT])
