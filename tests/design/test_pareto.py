from dataclasses import replace

import numpy as np
import pytest

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptors import describe
from hea_core.datasets.dataset import Samples
from hea_core.design.grid import build_simplex_grid
from hea_core.design.pareto import pareto_front
from hea_core.design.reliability import summarize_accuracy
from hea_core.design.search import Limit, Objective, Search
from hea_core.errors import SearchError
from hea_core.models.model import train_model
from hea_core.models.prediction import Support
from hea_core.models.recipe import Recipe
from hea_core.quantities import Quantity

ELEMENTS = ("Mo", "Nb", "Ta", "W")
GRID = Alloys(ELEMENTS, build_simplex_grid(4, 20))
SAMPLES_AT_25, SAMPLES_AT_800 = (
    Samples.broadcast_conditions(GRID, {"temperature": celsius}) for celsius in (25, 800)
)
SEARCH = Search(ELEMENTS, {"temperature": 25.0}, step=5)
MINIMISE_DENSITY = Objective("density", maximise=False)


def find_nondominated_formulas(scores, feasible_mask):
    feasible_scores = scores[feasible_mask]
    return {
        formula
        for formula, row, is_feasible in zip(GRID.formulas(), scores, feasible_mask, strict=True)
        if is_feasible
        and not ((feasible_scores >= row).all(axis=1) & (feasible_scores > row).any(axis=1)).any()
    }


@pytest.fixture(scope="module")
def strain_model(synthetic_dataset):
    strains = (
        5 + 40 * synthetic_dataset.alloys.fractions[:, 1] + np.random.default_rng(0).random(60)
    )
    quantity = Quantity("strain", "Strain", "%")
    return train_model(replace(synthetic_dataset, target=strains, quantity=quantity), Recipe())


def test_default_objectives_are_target_and_density(model, small_chunks):
    front = pareto_front(model, SEARCH)
    scores = np.column_stack(
        [model.predict_mean(SAMPLES_AT_25), -describe(GRID, ("density",))["density"]]
    )
    expected = find_nondominated_formulas(
        scores, model.classify_support(SAMPLES_AT_25) != Support.OUTSIDE
    )
    assert set(front.table()["formula"]) == expected
    assert len(expected) > 10
    assert (np.diff(front.values, axis=0) < 0).all()


def test_three_objectives_of_two_models_equal_brute_force(model, strain_model, small_chunks):
    objectives = (Objective("prediction@800"), Objective("prediction/density"), Objective("strain"))
    front = pareto_front(
        model, replace(SEARCH, objectives=objectives), models={"strain": strain_model}
    )
    density = describe(GRID, ("density",))["density"]
    scores = np.column_stack(
        [
            model.predict_mean(SAMPLES_AT_800),
            model.predict_mean(SAMPLES_AT_25) / density,
            strain_model.predict_mean(SAMPLES_AT_25),
        ]
    )
    levels = np.max(
        [
            model.classify_support(SAMPLES_AT_800),
            model.classify_support(SAMPLES_AT_25),
            strain_model.classify_support(SAMPLES_AT_25),
        ],
        axis=0,
    )
    table = front.table()
    assert set(table["formula"]) == find_nondominated_formulas(scores, levels != Support.OUTSIDE)
    rows = [GRID.formulas().index(formula) for formula in table["formula"]]
    labels = [
        "Yield strength at 800 °C (MPa)",
        "Yield strength / density at 25 °C (MPa·cm³/g)",
        "Strain at 25 °C (%)",
    ]
    assert table[labels].to_numpy() == pytest.approx(scores[rows], rel=1e-5)
    assert (table["Strain at 25 °C: lower 90% (%)"] < table[labels[2]]).all()


def test_cautious_front_uses_worse_interval_end(model):
    front = pareto_front(model, replace(SEARCH, cautious=True))
    assert front.values[:, 0] == pytest.approx(front.candidates.prediction.lower)


def test_sampled_front_approximates_exhaustive_front(model):
    search = replace(SEARCH, elements=(*ELEMENTS, "Ti"), step=2)
    exhaustive_values = pareto_front(model, search).values
    sampled_values = pareto_front(model, replace(search, exhaustive_limit=1)).values
    for strength, density in exhaustive_values:
        assert (
            (sampled_values[:, 0] > 0.99 * strength) & (sampled_values[:, 1] < 1.01 * density)
        ).any()


def test_objective_accepts_infinite_descriptor(model):
    search = replace(SEARCH, objectives=(Objective("Omega"), MINIMISE_DENSITY), support="outside")
    assert pareto_front(model, search).values[0, 0] == np.inf


def test_empty_front_names_infeasible_constraint(model):
    front = pareto_front(model, replace(SEARCH, limits={"density": Limit(high=1)}))
    assert front.table().empty
    assert "Density" in front.statistics.describe_infeasibility()


def test_unknown_objective_is_replaced_and_reported(model):
    front = pareto_front(model, replace(SEARCH, objectives=(Objective("gone"), MINIMISE_DENSITY)))
    assert {objective.quantity.unit for objective in front.objectives} == {"MPa", "g/cm³"}
    assert "Not every objective" in front.candidates.ignored_choices[0]


def test_objectives_keep_their_column_after_with_target(strength):
    search = Search(
        ELEMENTS, step=10, objectives=(Objective(), Objective("Compressive strain (%)"))
    )
    study = replace(strength, search=search)
    switched = study.with_target("Compressive strain (%)")
    before, after = (each.run_pareto_search(each.search) for each in (study, switched))
    assert [objective.quantity.name for objective in after.objectives] == [
        "Yield strength at 25 °C",
        "Compressive strain at 25 °C",
    ]
    assert len(after.candidates) > 0
    assert after.values == pytest.approx(before.values)


def test_duplicate_objective_is_rejected(model):
    with pytest.raises(SearchError, match="chosen twice"):
        pareto_front(model, replace(SEARCH, objectives=(Objective(), Objective("prediction@25"))))


def test_summarize_accuracy_flags_model_without_skill(model, synthetic_dataset):
    noise = replace(synthetic_dataset, target=np.random.default_rng(0).normal(100, 10, 60))
    summary = summarize_accuracy(train_model(noise, Recipe("knn")))
    assert summary.is_weak
    assert "no better than the mean" in summary.text
    assert not summarize_accuracy(model).is_weak
