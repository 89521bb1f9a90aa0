"""Rankings with default settings, and their warnings and advice."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hea_core.chemistry.distance import compute_distances
from hea_core.design import screening
from hea_core.design.ranking import rank
from hea_core.design.readout import find_neighbours
from hea_core.design.resolution import resolve_search
from hea_core.design.search import Goal, Limit, Objective, Search
from hea_core.errors import SearchError
from hea_core.models.prediction import Support
from hea_core.study import Study

INPUTS = Path(__file__).parent / "inputs"


def rank_all_elements(study, **choices):
    return rank(study.model, Search(study.dataset.alloys.get_present_elements(), **choices))


def get_alloys(ranking):
    return ranking.candidates.samples.alloys


def assert_amounts_were_measured(study, alloys):
    measured = study.dataset.alloys.reindex_elements(alloys.elements).fractions
    min_fractions = np.where(measured > 0, measured, 1).min(axis=0)
    assert ((alloys.fractions == 0) | (alloys.fractions >= min_fractions - 0.005)).all()
    element_counts = np.count_nonzero(alloys.fractions, axis=1)
    assert element_counts.max() <= np.count_nonzero(measured, axis=1).max()


def test_wide_search_lists_no_trace_addition_or_unmeasured_pair(hardness):
    alloys = get_alloys(rank_all_elements(hardness))
    assert_amounts_were_measured(hardness, alloys)
    compositions = [alloys.get_composition(row) for row in range(len(alloys))]
    # Tin was only ever measured as a small addition.
    assert min(x for each in compositions for e, x in each.items() if e != "Sn") >= 0.05
    measured = [
        hardness.dataset.alloys.get_composition(row) for row in range(len(hardness.dataset))
    ]
    for composition in compositions:
        for pair in itertools.combinations(composition, 2):
            assert any(other.keys() >= set(pair) for other in measured)


def test_equiatomic_table_gives_no_small_addition(external_data_directory):
    study = Study.open(
        external_data_directory / "uploads/ge_refractory_atpct.csv", target="Hardness (GPa)"
    )
    fractions = get_alloys(rank_all_elements(study, top=20)).fractions
    assert fractions[fractions > 0].min() == pytest.approx(0.14)


def test_explicit_bounds_and_least_amount_override_default(strength):
    elements = ("Mo", "Nb", "Ta", "W", "V")
    bounded = get_alloys(rank(strength.model, Search(elements, bounds={"V": Limit(1, 3)}, step=1)))
    assert set((100 * bounded.fractions[:, 4]).round()) <= {1, 2, 3}
    assert len(bounded) > 0
    resolved_search = resolve_search(Search(elements, least_amount=2), strength.dataset)
    assert {resolved_search.get_least_amount(element) for element in elements} == {2}


def test_support_uses_the_displayed_distance(strength):
    candidates = rank_all_elements(strength, conditions={"temperature": 1200}).candidates
    measured = strength.dataset.alloys.reindex_elements(
        candidates.samples.alloys.elements
    ).fractions
    distances = compute_distances(candidates.samples.alloys.fractions, measured).min(axis=1)
    radius = strength.model.domain.near_radius
    assert distances.max() <= radius <= 16
    assert find_neighbours(strength.model, candidates.samples.take([0]), 1)[0].distance <= radius
    assert np.isnan(
        candidates.improvement_probability[candidates.prediction.support != Support.INSIDE]
    ).all()


def test_wide_search_spans_different_systems(strength):
    limits = {"density": Limit(high=10)}
    ranking = rank_all_elements(strength, conditions={"temperature": 1200}, limits=limits, top=12)
    fractions = get_alloys(ranking).fractions
    assert len({tuple(row > 0) for row in fractions}) == 12
    assert compute_distances(fractions, fractions)[np.triu_indices(12, 1)].min() >= 20 - 1e-9
    assert "Density ≤ 10 g/cm³" in ranking.table()["constraints"][0]


def test_indistinguishable_alloys_are_reported_first(run_cli, strength):
    result = run_cli("rank", "strength")
    # Line 0 describes how the table was read.
    first_line = result.err.splitlines()[1]
    assert first_line.startswith("The data cannot tell these 50 alloys apart.")
    assert f"measure the most different ones: {result.table['formula'][0]}," in first_line
    assert result.table["tied with first"].all()
    assert set(result.table["warning"]) == {first_line}


def test_distinguishable_alloys_get_no_warning(films):
    table = rank(films.model).table()
    assert "warning" not in table
    assert table["tied with first"].tolist()[::49] == [True, False]


@pytest.mark.parametrize(
    "options", [(), ("--next", 3), ("--objective", "prediction", "--objective", "cost")]
)
def test_model_without_skill_is_reported_first(run_cli, options):
    result = run_cli("rank", INPUTS / "no_skill_unwarned.csv", *options)
    assert result.err.index("is no better than the mean") < result.err.index("Maximise")
    assert result.table["warning"].str.contains("no better than the mean").all()
    assert result.table["Chance to beat best measured (%)"].isna().all()


def test_mass_gain_is_minimised_and_direction_is_stated(run_cli):
    result = run_cli("rank", INPUTS / "oxidation_default_goal.csv")
    measured = Study.open(INPUTS / "oxidation_default_goal.csv").dataset.target
    assert result.table["prediction"].is_monotonic_increasing
    assert result.table["prediction"][0] < np.quantile(measured, 0.2)
    assert result.table["goal"][0].startswith("Minimise Oxidation mass gain")
    assert result.table["goal"][0] in result.err


def test_rate_constant_is_ranked_by_its_logarithm(run_cli):
    predictions = run_cli("rank", INPUTS / "rate_constant_zero.csv").table["prediction"]
    assert predictions.is_monotonic_increasing
    assert 1e-16 < predictions.min() < 1e-13
    assert predictions.nunique() == len(predictions)


def test_percentage_stays_within_100(run_cli):
    table = run_cli("rank", INPUTS / "bounded_percentage.csv").table
    assert table["upper"].max() == 100
    assert 90 < table["prediction"][0] <= 100


def test_sampled_search_refines_from_nearly_feasible_points(strength):
    elements = tuple(e for e in strength.dataset.alloys.get_present_elements() if e != "Hf")
    limits = {"cost": Limit(high=18)}
    search = Search(elements, {"temperature": 1000}, max_elements=5, least_amount=0, limits=limits)
    properties = rank(strength.model, search).candidates.properties
    (cost,) = (item for item in properties if item.quantity.key == "cost")
    assert cost.values.max() <= 18


def test_long_sampled_list_draws_one_sample(hardness, monkeypatch):
    calls, screen_by_sampling = [], screening._screen_by_sampling
    monkeypatch.setattr(
        screening, "_screen_by_sampling", lambda *a: calls.append(a) or screen_by_sampling(*a)
    )
    ranking = rank_all_elements(hardness, step=0.1, top=2000)
    assert (len(ranking.candidates), len(calls)) == (2000, 1)


def test_advice_for_unsupported_bound_gives_feasible_amount(films):
    advice = rank(
        films.model, Search(bounds={"W": Limit(low=60)})
    ).statistics.describe_infeasibility()
    amount = float(re.search(r"“W ≥ 60 at%”. A bound that includes ([\d.]+)", advice)[1])
    assert len(rank(films.model, Search(bounds={"W": Limit(low=amount)})).candidates) > 0
    assert len(rank(films.model, Search(bounds={"W": Limit(low=amount + 1)})).candidates) == 0


def test_advice_for_unsupported_temperature_gives_supported_one(strength):
    advice = rank(
        strength.model, Search(conditions={"temperature": 2500})
    ).statistics.describe_infeasibility()
    assert "“2500 °C”" in advice
    assert "“1600 °C” works" in advice


def test_advice_for_limit_gives_feasible_value(films):
    advice = rank(
        films.model, Search(limits={"density": Limit(high=10)})
    ).statistics.describe_infeasibility()
    density = float(re.search(r"has ([\d.]+) g/cm³", advice)[1])
    assert len(rank(films.model, Search(limits={"density": Limit(high=density)})).candidates) > 0


@pytest.mark.parametrize(
    ("goal", "message"), [("400", "can only maximise or minimise"), ("minimise", "no effect")]
)
def test_goal_incompatible_with_objectives_is_rejected(run_cli, goal, message):
    objectives = ("--objective", "max:prediction", "--objective", "min:density")
    result = run_cli("rank", INPUTS / "goal_with_pareto.csv", "--goal", goal, *objectives)
    assert result.code == 2
    assert message in result.err


def test_goal_is_found_by_target_name(strength):
    search = Search(goals={"yield strength": Goal("minimise")}, step=5)
    by_header = replace(search, goals={strength.dataset.quantity.key: Goal("minimise")})
    table = rank(strength.model, search).table()
    assert table["prediction (MPa)"].is_monotonic_increasing
    assert table.equals(rank(strength.model, by_header).table())


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"objectives": (Objective(), Objective("density"))}, "search option 'objectives'"),
        ({"batch_size": 3}, "search option 'batch_size'"),
        ({"goals": {"Hardness": Goal("minimise")}}, "Unknown target 'Hardness'"),
        ({"limits": {"density": (None, 13)}}, "must be a Limit"),
        ({"elements": "MoNbTaW"}, "tuple of names"),
        ({"bounds": {"w": Limit(high=5)}}, "'w' is not an element"),
    ],
)
def test_study_rejects_choice_that_ranking_would_ignore(strength, choices, message):
    with pytest.raises(SearchError, match=message):
        strength.rank(**choices)


def test_predict_and_rank_warn_of_lack_of_skill(run_cli):
    result = run_cli("predict", INPUTS / "no_skill_unwarned.csv", "MoNbTaW")
    assert "no better than the mean" in result.err
    study = Study.open(INPUTS / "no_skill_unwarned.csv")
    with pytest.warns(UserWarning, match="no better than the mean"):
        study.predict(["MoNbTaW"])
    with pytest.warns(UserWarning, match="no better than the mean"):
        study.rank(top=3)


def test_search_conditions_follow_the_annealing_state():
    study = Study.open(INPUTS.parents[1] / "tables/fixtures/blank_annealing.csv")
    label = "Annealing temperature (°C)"
    as_cast = rank(study.model, Search(conditions={label: "none"}, step=5)).table()
    annealed = rank(study.model, Search(conditions={label: 1300}, step=5)).table()
    assert as_cast[label].isna().all()
    assert set(annealed[label]) == {1300}
    assert as_cast["prediction (HV)"][0] - annealed["prediction (HV)"][0] == pytest.approx(
        162, abs=25
    )


def test_next_batch_approaches_upper_bound_of_target(run_cli):
    table = run_cli("rank", INPUTS / "bounded_percentage.csv", "--next", 3).table
    assert (table["Expected improvement (%)"] > 0).all()
    assert table["prediction"].min() > 90


def test_improvement_probability_is_nan_for_censored_incumbent(strength):
    study = strength.with_target("Compressive strain (%)")
    ranking = rank_all_elements(study, support="inside", top=5)
    assert study.model.skill.is_better_than_mean
    assert ranking.incumbent.is_censored
    assert np.isnan(ranking.candidates.improvement_probability).all()


def test_advice_gives_feasible_element_count(strength):
    advice = rank(strength.model, Search(max_elements=3)).statistics.describe_infeasibility()
    assert advice.endswith("The cause is the maximum number of elements. Set it to 4.")


def test_step_too_coarse_for_an_interstitial_is_reported():
    pairs = [(nb, oxygen) for nb in range(20, 41, 4) for oxygen in (0.1, 0.2, 0.4, 0.6)]
    formulas = [f"Ti{100 - nb - oxygen}Nb{nb}O{oxygen}" for nb, oxygen in pairs]
    values = [700 + 5 * nb + 600 * oxygen for nb, oxygen in pairs]
    study = Study.open(pd.DataFrame({"Alloy": formulas, "YS (MPa)": values}))
    assert "amount of O is under the step of 1 at%" in rank(study.model).candidates.warning
    assert rank(study.model, Search(step=0.1)).table()["O (at%)"][0] >= 0.6
