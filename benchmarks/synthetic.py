"""Synthetic tables of any size: random alloys with a smooth, noisy strength function."""

import numpy as np
import pandas as pd

ELEMENTS = ("Mo", "Nb", "Ta", "W", "Ti", "Zr", "Hf", "V", "Cr", "Al")


def make_table(row_count, element_count, seed=0):
    rng = np.random.default_rng([seed, row_count, element_count])
    weights = rng.gamma(1.5, size=(row_count, element_count))
    # As in the literature, an alloy has four or five elements however many the table has.
    weights *= rng.random((row_count, element_count)).argsort(axis=1) < rng.integers(
        4, 6, (row_count, 1)
    )
    percent = rng.multinomial(1000, weights / weights.sum(axis=1, keepdims=True)) / 10
    fractions = percent / 100
    pair_coefficients = rng.normal(600, 500, (element_count, element_count))
    base_strength = fractions @ rng.uniform(400, 900, element_count) + (
        (fractions @ pair_coefficients) * fractions
    ).sum(1)
    celsius = rng.choice([25, 400, 600, 800, 1000, 1200], row_count)
    strength = base_strength * np.exp(-((celsius / 1100) ** 2)) * rng.lognormal(0, 0.07, row_count)
    frame = pd.DataFrame(
        percent, columns=[f"{element} (at%)" for element in ELEMENTS[:element_count]]
    )
    return frame.assign(**{"Temperature (C)": celsius, "Yield strength (MPa)": strength.round(1)})


def make_csv(row_count, element_count, seed=0):
    return make_table(row_count, element_count, seed).to_csv(index=False).encode()
