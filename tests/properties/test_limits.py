from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hea_core import Limit, Study, save_study
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Samples
from hea_core.datasets.design_points import DesignPoint
from hea_core.design.grid import build_simplex_grid
from hea_core.design.search import Search
from hea_core.errors import SearchError
from hea_core.models.prediction import Support
from tests.properties.conftest import STRAIN

GRID = Alloys(("Mo", "Nb", "Ta", "W"), build_simplex_grid(4, 20))
COLD, HOT = (Samples.broadcast_conditions(GRID, {"temperature": value}) for value in (25, 800))
SEARCH = Search(
    GRID.elements,
    {"temperature": 800},
    step=5,
    spacing=0,
    least_amount=0,
    limits={f"{STRAIN}@25": Limit(low=20)},
)


def test_ranking_with_a_predicted_limit_equals_brute_force(study):
    hot_strength, cold_strain = study.model.predict(HOT), study.models[STRAIN].predict(COLD)
    is_feasible = (cold_strain.value >= 20) & (
        np.maximum(hot_strength.support, cold_strain.support) != Support.OUTSIDE
    )
    rows = np.argsort(np.where(is_feasible, -hot_strength.value, np.inf))[:50]
    table = study.run_ranking(SEARCH).table()
    assert table["formula"].tolist() == GRID.take(rows).formulas()
    assert table["Compressive strain at 25 °C (%)"].to_numpy() == pytest.approx(
        cold_strain.value[rows]
    )
    expected = study.models[STRAIN].chance_above(COLD.take(rows), 20)
    assert table["feasibility_probability"].to_numpy() == pytest.approx(expected, abs=1e-4)
    assert table["feasibility_probability"].between(0.5, 1).all()


@pytest.mark.parametrize("method", ["run_pareto_search", "run_batch_search"])
def test_every_kind_of_list_meets_a_predicted_limit(study, method):
    table = getattr(study, method)(SEARCH).table()
    assert len(table) >= 5
    assert table["Compressive strain at 25 °C (%)"].min() >= 20


def test_two_names_of_one_prediction_give_one_range(study):
    limits = {"prediction": Limit(low=700, high=950), "yield strength (mpa)": Limit(high=900)}
    table = study.run_ranking(replace(SEARCH, limits=limits)).table()
    assert "Yield strength 700 to 900 MPa" in table["constraints"][0]
    assert 870 < table["prediction (MPa)"].max() <= 900
    assert table["feasibility_probability"].between(0.5, 1).all()


def test_unreachable_limit_reports_a_value_that_works(study):
    search = replace(SEARCH, limits={f"{STRAIN}@25": Limit(low=90)})
    statistics = study.run_ranking(search).statistics
    assert "Relax “Compressive strain at 25 °C ≥ 90 %”" in statistics.describe_infeasibility()
    nearest_value = float(statistics.find_blocking_constraint().nearest_value.split()[0])
    relaxed = replace(SEARCH, limits={f"{STRAIN}@25": Limit(low=nearest_value)})
    assert len(study.run_ranking(relaxed).candidates) > 0


def test_limit_at_an_unmeasured_temperature_is_named_as_the_cause(study):
    search = replace(SEARCH, limits={f"{STRAIN}@2000": Limit(low=1)})
    with pytest.raises(SearchError, match="The cause is Compressive strain at 2000 °C"):
        replace(study, search=search).rank()
    extrapolated = study.run_ranking(replace(search, support="outside")).candidates
    assert extrapolated.unsupported_count == len(extrapolated) == 50
    assert np.isnan(extrapolated.feasibility_probability).all()


def test_limit_on_a_model_without_skill_warns_and_gives_no_probability():
    generator = np.random.default_rng(0)
    fractions = generator.dirichlet([2] * 3, 60)
    columns = dict(zip(["Mo (at%)", "Nb (at%)", "W (at%)"], 100 * fractions.T, strict=True))
    columns |= {"Hardness (HV)": 300 + 300 * fractions[:, 2], STRAIN: generator.normal(20, 2, 60)}
    study = Study.open(pd.DataFrame(columns), target="Hardness (HV)")
    with pytest.warns(UserWarning, match="Compressive strain is no better than the mean"):
        table = study.rank(step=10, limits={STRAIN: Limit(low=10)})
    assert table["feasibility_probability"].isna().all()


def test_shortlist_states_whether_each_alloy_meets_the_limits(study):
    limited = replace(study, search=replace(SEARCH, limits={"density": Limit(high=12)}))
    points = [DesignPoint({"Nb": 0.8, "W": 0.2}), DesignPoint({"Nb": 0.2, "W": 0.8})]
    assert limited.evaluate_points(points).feasibility_probability.tolist() == [1, 0]


def test_commands_take_a_limit_on_a_measured_column(study, run_cli, tmp_path):
    path = tmp_path / "study.hea"
    save_study(replace(study, search=replace(SEARCH, limits={STRAIN: Limit(low=99)})), path)
    ranking = run_cli("rank", path, "--limit", f"{STRAIN.upper()}=30:")
    assert ranking.table[STRAIN].min() >= 30
    assert "Compressive strain: Held-out R²" in ranking.err

    formulas = ("Mo10Nb60Ta15W15", "Mo30Nb10Ta30W30")
    table = run_cli("predict", path, *formulas, "--limit", f"{STRAIN}@25=20:").table
    assert table["Compressive strain at 25 °C (%)"].tolist() == pytest.approx([29.5, 9.5], abs=2)
    assert table["feasibility_probability"].tolist() == pytest.approx([1, 0], abs=0.01)
    assert "no property 'colour'" in run_cli("predict", path, "MoW", "--limit", "colour=1:").err


@pytest.mark.parametrize(
    "redundant_limits",
    [{"prediction@800": Limit(low=880)}, {"prediction/density": Limit(low=1, high=900)}],
)
def test_redundant_limit_does_not_change_the_probability(study, redundant_limits):
    formulas, limits = ["Mo25Nb22Ta21W32", "Mo25Nb25Ta20W30"], {"prediction": Limit(low=880)}
    expected, actual = (
        study.predict(formulas, {"temperature": 800}, limits=each)["feasibility_probability"]
        for each in (limits, limits | redundant_limits)
    )
    assert expected.between(0.05, 0.95).all()
    assert actual.tolist() == pytest.approx(expected.tolist(), abs=1e-4)


def test_limits_on_strength_and_specific_strength_are_intersected(study):
    formula, conditions = "Mo25Nb22Ta21W32", {"temperature": 800}
    density = study.predict(formula, limits={"density": Limit(high=99)})["Density (g/cm³)"][0]
    expected, actual = (
        study.predict(formula, conditions, limits=limits)["feasibility_probability"][0]
        for limits in (
            {"prediction": Limit(870, 900)},
            {"prediction": Limit(low=870), "prediction/density": Limit(high=900 / density)},
        )
    )
    assert actual == pytest.approx(expected, abs=1e-4)
