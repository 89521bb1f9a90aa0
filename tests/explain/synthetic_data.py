"""Synthetic datasets and models for explanation tests."""

import numpy as np

from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.models.model import train_model
from hea_core.models.recipe import Recipe
from hea_core.quantities import PROCESSING, TEMPERATURE, Quantity

STRENGTH = Quantity("strength", "Strength", "MPa")


def make_linear_dataset(row_count=80, quantity=STRENGTH, routes=("cast", "wrought")):
    """Return data with strength 2000 + 1000 W − 400 Nb − T MPa, plus 150 for `routes[1]`."""
    rng = np.random.default_rng(0)
    fractions = rng.dirichlet(np.full(4, 6.0), row_count)
    celsius = rng.choice([25.0, 400, 800, 1200], row_count)
    route = rng.choice(np.array(routes, dtype=object), row_count)
    return Dataset(
        Samples(
            Alloys(("Mo", "Nb", "Ta", "W"), fractions),
            {TEMPERATURE.key: celsius, PROCESSING.key: route},
        ),
        2000 + fractions @ [0, -400, 0, 1000] - celsius + 150 * (route == routes[1]),
        quantity,
        {TEMPERATURE.key: TEMPERATURE, PROCESSING.key: PROCESSING},
        np.full(row_count, "", dtype=object),
        np.arange(2, row_count + 2),
    )


def train_linear_model():
    """Return a model that fits `make_linear_dataset` exactly."""
    keys = ("x_Nb", "x_Ta", "x_W", TEMPERATURE.key, PROCESSING.key)
    return train_model(make_linear_dataset(), Recipe("linear", features=keys))
