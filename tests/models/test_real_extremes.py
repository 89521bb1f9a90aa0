"""Real values at the edge of the data keep their weight."""

import numpy as np
import pandas as pd
import pytest

from hea_core import Study

HEADERS = ["Mo (at%)", "Nb (at%)", "Ta (at%)", "W (at%)"]


def build_table(row_count):
    generator = np.random.default_rng(5)
    table = pd.DataFrame(100 * generator.dirichlet([4] * 4, row_count), columns=HEADERS)
    strengths = 900 + 6 * table["W (at%)"] + 4 * table["Mo (at%)"]
    return table.assign(**{"YS (MPa)": strengths + generator.normal(0, 10, row_count)})


@pytest.mark.parametrize("hot_test_count", [1, 3, 6])
def test_collapse_above_the_other_temperatures_is_not_suspect(hot_test_count):
    alloys = build_table(16)
    table = pd.concat(
        alloys.assign(**{"Temperature (°C)": temperature, "YS (MPa)": alloys["YS (MPa)"] * factor})
        for temperature, factor in ((25, 1), (600, 0.85), (800, 0.7), (1000, 0.15))
    )
    study = Study.open(table.iloc[: 48 + hot_test_count].reset_index(drop=True))
    assert study.model.suspect_rows == ()
    predictions = study.model.predict_mean(study.dataset.samples)
    assert predictions[-1] == pytest.approx(study.dataset.target[-1], rel=0.25)


@pytest.mark.parametrize(("strength", "suspect_count"), [(850, 0), (8000, 1)])
def test_first_binary_may_be_weaker_but_not_six_times_stronger(strength, suspect_count):
    table = build_table(40)
    table.loc[40] = [50, 0, 0, 50, strength]
    assert len(Study.open(table).model.suspect_rows) == suspect_count
