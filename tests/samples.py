"""A small synthetic table, for tests that need an upload."""

import numpy as np
import pandas as pd

from hea_core.study import Study

TARGET = "Hardness (HV)"


def make_synthetic_table(row_count=40):
    rng = np.random.default_rng(0)
    percent = rng.multinomial(100, rng.dirichlet([3] * 4, row_count))
    mo, nb, _, w = percent.T
    table = pd.DataFrame(percent, columns=[f"{e} (at%)" for e in ("Mo", "Nb", "Ta", "W")])
    table["Batch"] = [f"B{row % 3}" for row in range(row_count)]
    table[TARGET] = (400 + 2 * mo - nb + 3 * w + rng.normal(0, 8, row_count)).round()
    return table


def make_synthetic_study():
    return Study.open(make_synthetic_table())
