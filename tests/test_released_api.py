"""Names that the released manual gives only in prose, checked against that release's output."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hea_core import AlloyRegressor, DescriptorTransformer, HeaError, Recipe, Study
from hea_core.chemistry.descriptors import describe
from hea_core.chemistry.formula import parse_formulas
from hea_core.chemistry.strength import isotropic_terms, maresca_curtin, thermal_yield
from hea_core.datasets.dataset import Samples
from hea_core.design.experiments import next_batch
from hea_core.design.pareto import pareto_front
from hea_core.design.search import Search
from hea_core.explain.coefficients import coefficients
from hea_core.explain.values import explain_samples
from hea_core.figures import selection as selection_figures
from hea_core.selection.options import Options
from hea_core.selection.select import select_features
from tests.samples import TARGET, make_synthetic_study, make_synthetic_table

EQUIATOMIC = parse_formulas(["MoNbTaW"])


@pytest.fixture(scope="module")
def study():
    return make_synthetic_study()


def build_samples(study, formula):
    conditions = study.dataset.get_default_conditions()
    return Samples.broadcast_conditions(parse_formulas([formula]), conditions)


def test_strength_functions_give_released_values():
    assert maresca_curtin(EQUIATOMIC, temperature_c=1000) == pytest.approx([399.8107])
    assert maresca_curtin(EQUIATOMIC, 1000, strain_rate=1e-2) == pytest.approx([475.5464])
    tau0, barrier = isotropic_terms(EQUIATOMIC)
    assert [*tau0, *barrier] == pytest.approx([412.4269, 2.454603])
    assert thermal_yield(tau0, barrier, 1000) == pytest.approx([327.4672])


def test_describe_gives_released_values_and_accepts_bounded():
    descriptors = describe(EQUIATOMIC)
    assert [*descriptors["VEC"], *descriptors["Omega"]] == pytest.approx([5.5, 5.599562])
    binary = parse_formulas(["MoW"])
    assert np.isinf(describe(binary)["Omega"][0])
    assert np.isfinite(describe(binary, bounded=True)["Omega"][0])


def test_model_probability_and_improvement_match_interval(study):
    model, samples = study.model, build_samples(study, "MoNbTaW")
    prediction = study.predict(formulas=["MoNbTaW"], conditions={}).iloc[0]
    value = prediction["prediction"]
    assert model.chance_above(samples, threshold=prediction["upper"]) == pytest.approx([0.05])
    assert model.expected_improvement(samples, best=value - 100) == pytest.approx([100], abs=2)
    improvement = model.expected_improvement(samples, value + 100, maximise=False)
    assert improvement == pytest.approx([100], abs=2)


def test_support_reason_names_unmeasured_element(study):
    assert "Ti" in study.model.support_reason(build_samples(study, "MoNbTaTi"))


def test_explain_samples_and_coefficients_recover_linear_model(study):
    ridge = replace(study, recipe=Recipe("ridge", features=("x_Mo", "x_Nb", "x_W")))
    explanation = explain_samples(ridge.model, build_samples(study, "MoNbTaW"))
    assert explanation.base + explanation.values.sum() == pytest.approx(500, abs=8)
    slopes = coefficients(ridge.model).set_index("feature")["per_unit"]
    assert slopes["x_W"] / slopes["x_Mo"] == pytest.approx(3 / 2, abs=0.2)


def test_pareto_front_and_next_batch_take_model_and_search(study):
    front = pareto_front(study.model, Search(step=10)).table()
    assert len(front) > 3
    assert front["prediction (HV)"].is_monotonic_decreasing
    assert front["Density (g/cm³)"].is_monotonic_decreasing
    batch = next_batch(study.model, Search(step=10)).table()
    assert batch["rank"].tolist() == [1, 2, 3, 4, 5]
    assert batch["W (at%)"][0] >= 50


def test_selection_figures_plot_selection_errors(study):
    selection = select_features(study.dataset, options=Options("fractions", ("forward",)))
    features = {quantity.key: quantity for quantity in study.model.features}
    figure = selection_figures.plot_error_curves(selection, study.dataset.quantity, features)
    assert min(figure.data[0].y) == pytest.approx(selection.table()["rmse"][0])


def test_study_open_accepts_basis_and_sheet(tmp_path):
    path = tmp_path / "alloys.xlsx"
    amounts = np.arange(50, 85, 5)
    table = pd.DataFrame({"Mo": 100 - amounts, "W": amounts, "Modulus (GPa)": 300 + amounts})
    table["HV"] = [400, 420, 430, 455, 460, 480, None]
    with pd.ExcelWriter(path) as workbook:
        make_synthetic_table().to_excel(workbook, sheet_name="First", index=False)
        table.to_excel(workbook, sheet_name="Second", index=False)
    study = Study.open(path, target="HV", basis="wt", sheet="Second")
    assert study.dataset.alloys.get_composition(0)["Mo"] == pytest.approx(0.657, abs=0.001)
    assert "6 of 7 rows" in study.reading.summary
    assert study.with_target("Modulus (GPa)").dataset.target.tolist() == list(300 + amounts)
    assert Study.open(path).reading.notes == ("Of the workbook's 2 sheets, 'First' is read.",)
    with pytest.raises(HeaError, match="no sheet 'Third'"):
        Study.open(path, sheet="Third").predict("MoW")


def test_estimators_accept_element_columns_with_basis():
    table = make_synthetic_table()
    amounts = table.filter(like="at%").rename(columns=lambda header: header.split()[0])
    query = pd.DataFrame([[25] * 4], columns=amounts.columns)
    assert DescriptorTransformer(["VEC"], basis="at").fit_transform(query)[0, 0] == 5.5
    regressor = AlloyRegressor(basis="at").fit(amounts, table[TARGET])
    ((lower, upper),) = regressor.predict_interval(query)
    assert 470 < lower < 500 < upper < 530
