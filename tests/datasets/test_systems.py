import pandas as pd
import pytest

from hea_core.datasets.systems import get_default_elements
from hea_core.study import Study

QUATERNARIES = [f"Mo{x}Nb{50 - x}Ta25W25" for x in range(10, 22)]
TERNARIES = [f"Ti{x}Zr{60 - x}Hf40" for x in range(10, 25)]


@pytest.mark.parametrize(
    ("formulas", "expected"),
    [
        (QUATERNARIES + TERNARIES, "Mo Nb Ta W"),
        (QUATERNARIES[:2] + TERNARIES, "Ti Zr Hf"),
        (QUATERNARIES[:2] + TERNARIES[:4], "Mo Nb Ta W Ti Zr Hf"),
        ([f"W{x}Ta{50 - x}Nb25Mo25" for x in range(10, 16)], "Mo Nb Ta W"),
        ([f"Mo{x}W{100 - x}" for x in range(10, 22)] + ["NbTaTi"], "Mo W"),
    ],
)
def test_default_elements_come_from_best_measured_system(formulas, expected):
    table = pd.DataFrame({"Alloy": formulas, "Hardness (HV)": range(400, 400 + len(formulas))})
    assert get_default_elements(Study.open(table).dataset) == tuple(expected.split())


def test_default_elements_of_bulk_examples_are_mo_nb_ta_w(strength, hardness):
    for example in (strength, hardness):
        assert get_default_elements(example.dataset) == ("Mo", "Nb", "Ta", "W")
