from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptors import describe
from hea_core.datasets.dataset import Samples
from hea_core.datasets.design_points import DesignPoint, merge_points
from hea_core.design.candidates import evaluate_points
from hea_core.design.experiments import next_batch, select_batch_rows
from hea_core.design.grid import build_simplex_grid
from hea_core.design.search import Goal, Limit, Search
from hea_core.models.model import train_model
from hea_core.models.prediction import Support
from hea_core.models.recipe import Recipe
from hea_core.specifications import goals
from tests.models.synthetic import compute_true_strength, make_dataset

ELEMENTS = ("Mo", "Nb", "Ta", "W")
ROOM_TEMPERATURE = {"temperature": 25.0}
SEARCH = Search(ELEMENTS, ROOM_TEMPERATURE, step=4, least_amount=0)
GRID = Samples.broadcast_conditions(Alloys(ELEMENTS, build_simplex_grid(4, 25)), ROOM_TEMPERATURE)


def test_next_batch_is_diverse_and_starts_with_max_expected_improvement(model):
    batch = next_batch(model, SEARCH)
    fractions = batch.candidates.samples.alloys.fractions
    measured = model.dataset.take(slice(0, 40, 2))
    assert batch.incumbent.value == measured.target.max()
    assert len(fractions) == 5
    assert 50 * pdist(fractions, "cityblock").min() >= 10
    distances = 50 * cdist(GRID.alloys.fractions, measured.alloys.fractions[:, :4], "cityblock")
    is_eligible = (distances.min(axis=1) >= 2) & (model.classify_support(GRID) != Support.OUTSIDE)
    best_value = model.predict_mean(measured.samples).max()
    improvements = goals.compute_expected_improvement(model, GRID, Goal(), best_value)[is_eligible]
    assert batch.table()["Expected improvement (MPa)"][0] == pytest.approx(
        improvements.max(), rel=1e-4
    )


def test_batch_stays_supported_by_default(model):
    minimising_search = replace(SEARCH, goals={"YS (MPa)": Goal("minimise")})
    assert next_batch(model, minimising_search).candidates.unsupported_count == 0
    assert (
        next_batch(
            model, replace(minimising_search, batch_support="outside")
        ).candidates.unsupported_count
        > 0
    )


@pytest.mark.parametrize("algorithm", ["default", "ridge"])
def test_expected_improvement_excludes_measurement_noise(algorithm):
    alloys = Alloys(ELEMENTS, np.repeat(build_simplex_grid(4, 2), 30, axis=0))
    noise = np.random.default_rng(0).normal(0, 100, len(alloys))
    noisy_model = train_model(
        make_dataset(alloys, compute_true_strength(alloys) + noise), Recipe(algorithm)
    )
    best_row = int(noisy_model.predict_mean(noisy_model.dataset.samples).argmax())
    sample = noisy_model.dataset.samples.take([best_row])
    best_value = noisy_model.predict_mean(sample)[0]
    with_noise = noisy_model.expected_improvement(sample, best_value)[0]
    assert (
        goals.compute_expected_improvement(noisy_model, sample, Goal(), best_value)[0]
        < 0.3 * with_noise
    )


def test_default_spacing_shrinks_to_fill_batch_but_explicit_spacing_holds(hardness):
    assert len(next_batch(hardness.model).candidates) == 5
    alloys = next_batch(hardness.model, Search(batch_spacing=10)).candidates.samples.alloys
    assert 50 * pdist(alloys.fractions, "cityblock").min() >= 10 - 1e-9


def test_next_batch_stays_near_measured_films(films):
    candidates = next_batch(films.model).candidates
    measured = films.dataset.alloys.reindex_elements(candidates.samples.alloys.elements).fractions
    assert 50 * cdist(candidates.samples.alloys.fractions, measured, "cityblock").min(1).max() < 5
    assert candidates.prediction.value.max() < 1.1 * films.dataset.target.max()
    assert np.isnan(
        candidates.improvement_probability[candidates.prediction.support != Support.INSIDE]
    ).all()


def test_incumbent_is_best_feasible_measurement(model):
    batch = next_batch(model, replace(SEARCH, limits={"density": Limit(high=13)}))
    measured = model.dataset.take(slice(0, 40, 2))
    is_feasible = describe(measured.alloys, ("density",))["density"] <= 13
    assert batch.incumbent.value == measured.target[is_feasible].max() < measured.target.max()


def test_next_batch_accepts_unmeasured_conditions(model):
    batch = next_batch(model, replace(SEARCH, conditions={"temperature": 400}))
    assert batch.incumbent is None
    assert batch.table()["Expected improvement (MPa)"][0] > 0


def test_select_batch_rows_maximises_improvement_and_keeps_spacing(model):
    selected_rows = select_batch_rows(model, GRID, SEARCH)
    improvements = goals.compute_expected_improvement(
        model, GRID, Goal(), model.predict_mean(model.dataset.samples).max()
    )
    assert selected_rows[0] == improvements.argmax()
    assert 50 * pdist(GRID.alloys.fractions[selected_rows], "cityblock").min() >= 10


@pytest.mark.parametrize("goal", [Goal(), Goal("minimise"), Goal("value", 20)])
def test_improvement_and_its_probability_match_numerical_integration(model, goal):
    sample = GRID.take(slice(1500, 1501))
    centre = model.predict_mean(sample)[0]
    goal, best_value = replace(goal, value=centre + goal.value), centre - 15
    edges = centre + np.linspace(-600, 600, 1201)
    weights = -np.diff([model.chance_above(sample, edge)[0] for edge in edges])
    improvement = goals.compute_utility(goal, edges[1:] - 0.5) - goals.compute_utility(
        goal, np.array(best_value)
    )
    assert goals.compute_improvement_probability(model, sample, goal, best_value)[
        0
    ] == pytest.approx(weights[improvement > 0].sum(), abs=0.01)
    distribution = model.predict_noise_free(sample)
    weights = -np.diff([distribution.compute_probability_above(edge)[0] for edge in edges])
    assert goals.compute_expected_improvement(model, sample, goal, best_value)[0] == pytest.approx(
        weights @ np.maximum(improvement, 0), rel=0.05
    )


def test_merge_points_deduplicates_by_composition_and_conditions():
    first = DesignPoint({"Mo": 0.5, "W": 0.5}, ROOM_TEMPERATURE)
    duplicate, point_at_800 = (
        DesignPoint({"W": 1, "Nb": 0, "Mo": 1}, ROOM_TEMPERATURE),
        replace(first, conditions={"temperature": 800}),
    )
    assert [point.conditions for point in merge_points([first], [duplicate, point_at_800])] == [
        ROOM_TEMPERATURE,
        point_at_800.conditions,
    ]


def test_evaluate_points_uses_conditions_of_each_point(model):
    equiatomic = dict.fromkeys(ELEMENTS, 0.25)
    points = (
        DesignPoint(equiatomic, {"temperature": 800.0, "processing": "of other data"}),
        DesignPoint(equiatomic, ROOM_TEMPERATURE),
        DesignPoint({"Mo": 0.5, "Re": 0.5}, ROOM_TEMPERATURE),
    )
    table = evaluate_points(model, Search(ingot_grams=50), points).build_table()
    assert table["Test temperature (°C)"].tolist() == [800, 25, 25]
    assert table["prediction (MPa)"][1] - table["prediction (MPa)"][0] == pytest.approx(310, abs=40)
    assert table["support"][2] == "outside"
    assert table["Re (g)"].tolist() == pytest.approx([0, 0, 33.0], abs=0.01)


def test_evaluate_points_preserves_formulas_and_accepts_empty_list(model):
    points = (
        DesignPoint({"Mo": 0.5, "Nb": 0, "W": 0.5, "Ti": 0}),
        DesignPoint({"Mo": 0.2, "Nb": 0.4, "W": 0.4}),
    )
    table = evaluate_points(model, Search(), points).build_table()
    assert table["formula"].tolist() == ["Mo50W50", "Mo20Nb40W40"]
    assert "Ti (g)" not in table
    assert evaluate_points(model, Search(), ()).build_table().empty
