"""Conversion between atomic and weight fractions."""

from collections.abc import Sequence

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.elements import get_element_property


def compute_weight_fractions(alloys: Alloys) -> FloatArray:
    weights = alloys.fractions * get_element_property("mass", alloys.elements)
    return weights / weights.sum(axis=1, keepdims=True)


def convert_weights_to_alloys(elements: Sequence[str], weights: FloatArray) -> Alloys:
    """Convert (alloys x elements) `weights` on any scale: fractions, wt% or grams."""
    moles = np.atleast_2d(weights) / get_element_property("mass", elements)
    return Alloys(tuple(elements), moles / moles.sum(axis=1, keepdims=True))
