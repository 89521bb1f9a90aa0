"""Synthetic datasets for feature selection tests."""

import numpy as np

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptors import describe
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.quantities import Quantity

ELEMENTS = ("Ti", "Zr", "Hf", "V", "Nb", "Ta", "Cr", "Mo", "W")


def make_descriptor_dataset(weights, row_count=120, noise=0.2, elements=ELEMENTS, seed=0):
    """Return rng alloys whose target is standardised descriptors times `weights`, plus noise."""
    rng = np.random.default_rng(seed)
    alloys = Alloys(elements, rng.dirichlet(np.full(len(elements), 0.7), row_count))
    target = 20 + noise * rng.normal(size=row_count)
    for key, weight in weights.items():
        values = describe(alloys, [key], bounded=True)[key]
        target += weight * (values - values.mean()) / values.std()
    quantity = Quantity("hardness", "Hardness", "GPa")
    sources = np.full(row_count, "", dtype=object)
    return Dataset(Samples(alloys), target, quantity, {}, sources, np.arange(row_count))
