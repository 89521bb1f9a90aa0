"""Synthetic film libraries, co-deposited from three sources."""

import numpy as np
import pandas as pd

from hea_core.study import Study

ELEMENTS = ["Mo", "Nb", "Ta"]


def build_wafer_table(rates=(1, 1, 1), x_header="x", y_header="y", offset=0.0):
    """Return 81 films whose hardness rises with Mo. `rates` multiply the sources' fluxes."""
    x, y = (grid.ravel() for grid in np.meshgrid(*[np.linspace(-20, 20, 9)] * 2))
    angles = np.radians([0, 120, 240])
    fluxes = rates * np.exp(0.015 * (np.outer(x, np.cos(angles)) + np.outer(y, np.sin(angles))))
    table = pd.DataFrame(100 * fluxes / fluxes.sum(axis=1, keepdims=True), columns=ELEMENTS)
    hardness = 4 + 0.1 * table["Mo"] + np.random.default_rng(0).normal(0, 0.1, len(table))
    columns = {x_header: x + offset, y_header: y + offset, "Hardness (GPa)": hardness}
    return table.assign(**columns).round(2)


def open_tables(*tables, **choices):
    return Study.open(pd.concat(tables, ignore_index=True), basis="at", **choices)
