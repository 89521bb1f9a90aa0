import numpy as np
import pytest

from hea_core.datasets.design_points import DesignPoint
from hea_core.design.readout import (
    build_sample,
    compute_readout,
    compute_temperature_curve,
    select_default_columns,
)
from hea_core.models.prediction import Support
from hea_core.study import Study
from tests.samples import TARGET, make_synthetic_table

EQUIATOMIC = dict.fromkeys(("Mo", "Nb", "Ta", "W"), 0.25)


@pytest.mark.parametrize("temperature", [25.0, 1000.0])
def test_compute_readout_matches_model_of_every_column(strength, temperature):
    point = DesignPoint(EQUIATOMIC, {"temperature": temperature, "processing": "CAST"})
    readout = compute_readout(strength.build_catalog(), point)
    for header, model in strength.models.items():
        entry, expected = readout[f"predicted {header}"], model.predict(build_sample(point))
        assert [entry.value, entry.lower, entry.upper] == pytest.approx(
            [expected.value[0], expected.lower[0], expected.upper[0]]
        )
        assert entry.support == expected.support[0]
        assert bool(entry.support_reason) == (entry.support == Support.OUTSIDE)
    assert {"density", "cost", "VEC"} <= readout.keys()


@pytest.mark.parametrize(
    "conditions",
    [{"temperature": 25.0, "processing": "WROUGHT"}, {"temperature": 800.0, "processing": "CAST"}],
)
@pytest.mark.parametrize("is_recorded", [True, False])
def test_compute_readout_is_outside_under_condition_that_column_lacks(conditions, is_recorded):
    table = make_synthetic_table(60).drop(columns="Batch")
    has_modulus = table.index < 30
    table["Processing"] = np.where(has_modulus, "CAST", ["CAST", "WROUGHT"] * 30)
    temperatures = np.where(has_modulus, 25 if is_recorded else np.nan, [25, 400, 800] * 20)
    table["Test temperature (°C)"] = temperatures
    table["Modulus (GPa)"] = (table[TARGET] / 2).where(has_modulus)
    study = Study.open(table).with_target(TARGET)
    point = DesignPoint(study.dataset.alloys.get_composition(0), conditions)
    entry = compute_readout(study.build_catalog(), point)["predicted Modulus (GPa)"]
    assert entry.support == Support.OUTSIDE
    assert entry.support_reason


def test_select_default_columns_is_bounded_by_columns_and_rows():
    headers = [*(f"x{index}" for index in range(30)), "Modulus (GPa)", "HV_ROM"]
    assert select_default_columns(headers, {"x7"}, 100) == ["x7", "Modulus (GPa)"]
    assert len(select_default_columns(headers, set(headers), 100)) == 5
    assert select_default_columns(["x0", "Modulus (GPa)"], (), 100) == ["Modulus (GPa)", "x0"]
    assert select_default_columns(headers, {"x7"}, 100_000) == []


def test_compute_temperature_curve_has_physics_only_for_tabulated_elements(strength):
    curve = compute_temperature_curve(strength.model, DesignPoint(EQUIATOMIC))
    assert np.interp(26.85, curve["temperature"], curve["physics"]) == pytest.approx(954, rel=0.01)
    aluminium_alloy = DesignPoint({"Al": 0.2, "Nb": 0.4, "Ti": 0.4})
    assert "physics" not in compute_temperature_curve(strength.model, aluminium_alloy)
