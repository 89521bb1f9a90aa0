"""Synthetic datasets generated from known functions."""

import numpy as np

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.formula import parse_formulas
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.quantities import PROCESSING, TEMPERATURE, Quantity

ELEMENTS = ("Mo", "Nb", "Ta", "W")
EXTENDED_ELEMENTS = ("Mo", "Nb", "Ta", "W", "V", "Ti", "Zr", "Hf", "Cr", "Al")


def make_dataset(alloys, target, sources=None, **conditions):
    known_quantities = {quantity.key: quantity for quantity in (TEMPERATURE, PROCESSING)}
    columns = {
        key: np.array(values, dtype=object if isinstance(values[0], str) else float)
        for key, values in conditions.items()
    }
    return Dataset(
        Samples(alloys, columns),
        np.array(target, dtype=float),
        Quantity("strength", "Strength", "MPa"),
        {key: known_quantities.get(key, Quantity(key, key)) for key in columns},
        np.array([""] * len(alloys) if sources is None else sources, dtype=object),
        np.arange(len(alloys)),
    )


def make_random_alloys(alloy_count, elements=ELEMENTS, seed=0):
    return Alloys(elements, np.random.default_rng(seed).dirichlet([2] * len(elements), alloy_count))


def compute_true_strength(alloys):
    first, second, last = alloys.fractions[:, [0, 1, -1]].T
    return 400 + 600 * last + 1500 * first * second


def make_noisy_dataset(row_count, elements=ELEMENTS, noise=20.0, seed=0):
    alloys = make_random_alloys(row_count, elements, seed)
    return make_dataset(
        alloys,
        compute_true_strength(alloys)
        + np.random.default_rng(seed + 1000).normal(0, noise, row_count),
    )


def make_samples(*formulas, **conditions):
    return Samples.broadcast_conditions(parse_formulas(formulas), conditions)


def compute_rmse(predicted, measured):
    return float(np.sqrt(np.mean((predicted - measured) ** 2)))


def make_dataset_from_fractions(fractions, target=None, temperatures=None, sources=None):
    fractions = np.array(fractions, dtype=float)
    row_count = len(fractions)
    conditions = {} if temperatures is None else {TEMPERATURE.key: np.array(temperatures, float)}
    return Dataset(
        Samples(Alloys(EXTENDED_ELEMENTS[: fractions.shape[1]], fractions), conditions),
        np.arange(row_count, dtype=float) if target is None else np.array(target, dtype=float),
        Quantity("strength", "Strength", "MPa"),
        dict.fromkeys(conditions, TEMPERATURE),
        np.array([""] * row_count if sources is None else sources, dtype=object),
        np.arange(row_count) + 2,
    )


def make_linear_dataset(alloy_count, temperature_count=1, element_count=4, noise=20.0, seed=0):
    """Return strengths that are linear in composition and temperature, plus Gaussian `noise`."""
    rng = np.random.default_rng(seed)
    fractions = np.repeat(
        rng.dirichlet([2] * element_count, alloy_count), temperature_count, axis=0
    )
    temperatures_c = np.tile(25 + 300 * np.arange(temperature_count), alloy_count)
    target = 1200 + 900 * fractions[:, 0] - 700 * fractions[:, 1] - 0.3 * temperatures_c
    target += rng.normal(0, noise, len(target))
    return make_dataset_from_fractions(
        fractions, target, temperatures_c if temperature_count > 1 else None
    )
