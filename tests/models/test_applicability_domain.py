import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.formula import parse_formulas
from hea_core.datasets.dataset import Samples
from hea_core.design.grid import build_simplex_grid
from hea_core.models.model import train_model
from hea_core.models.neighbours import MIN_TREE_POINTS, NeighbourIndex
from hea_core.models.prediction import Support
from hea_core.models.recipe import Recipe
from tests.models.synthetic import ELEMENTS, make_dataset, make_noisy_dataset, make_samples

GRID = Samples(Alloys(ELEMENTS, build_simplex_grid(4, 50)))


def get_support_levels(model, *formulas, **conditions):
    return model.predict(make_samples(*formulas, **conditions)).get_support_names().tolist()


def test_support_is_not_determined_by_element_ranges(films):
    support_levels = get_support_levels(films.model, "Mo30Nb44Ta13W13", "W", "Mo20Nb36Ta24W20")
    assert support_levels == ["outside", "outside", "inside"]


def test_top_supported_films_are_near_hardest_measurements(films):
    supported_samples = GRID.take(films.model.classify_support(GRID) != Support.OUTSIDE)
    top_samples = supported_samples.take(
        np.argsort(-films.model.predict_mean(supported_samples))[:10]
    )
    neighbours = films.dataset.target[films.model.find_nearest_rows(top_samples, 3)]
    assert (neighbours.mean(axis=1) > np.quantile(films.dataset.target, 0.85)).all()


def test_support_is_limited_to_neighbourhood_of_measured_alloy(strength):
    assert get_support_levels(strength.model, "MoNbTaW", "Mo28Nb22Ta25W25") == ["inside", "near"]
    assert get_support_levels(strength.model, *ELEMENTS, "MoW") == ["outside"] * 5
    assert 0.02 < np.mean(strength.model.classify_support(GRID) != Support.OUTSIDE) < 0.1


def test_unmeasured_system_is_never_inside(strength):
    assert get_support_levels(strength.model, "MoNbTaWZr0.1", "MoNbTaWV") == ["near", "inside"]
    assert "exactly these elements" in strength.model.support_reason(make_samples("MoNbTaWZr0.1"))


@pytest.mark.parametrize("example", ["strength", "hardness"])
def test_every_measurement_is_inside(example, request):
    model = request.getfixturevalue(example).model
    assert (model.classify_support(model.dataset.samples) == Support.INSIDE).all()


@pytest.mark.parametrize(
    ("formula", "conditions", "reason"),
    [
        ("MoNbTaW", {"temperature": 1700.0}, "beyond the measured"),
        ("Al3Ti", {"temperature": 1200.0}, "melting point"),
        ("MoNbTaW", {"processing": "printed"}, "never measured"),
        ("MoNbTaWC0.001", {}, "contains C"),
        ("MoNbTaWPo0.001", {}, "contains Po"),
        ("Nb50Ti50", {}, "extrapolation"),
        ("W", {}, "more than"),
    ],
)
def test_support_reason_explains_outside_sample(strength, formula, conditions, reason):
    assert get_support_levels(strength.model, formula, **conditions) == ["outside"]
    assert reason in strength.model.support_reason(make_samples(formula, **conditions))


def test_high_temperature_is_outside_without_temperature_column():
    model = train_model(make_noisy_dataset(40), Recipe())
    assert get_support_levels(model, "MoNbTaW", temperature=25.0) == ["inside"]
    assert get_support_levels(model, "MoNbTaW", temperature=800.0) == ["outside"]


@pytest.mark.parametrize("features", [None, ("x_W",)])
def test_room_temperature_alloy_is_outside_at_high_temperature(features):
    alloys = parse_formulas(["MoW"] * 4 + ["NbTa", "Nb3Ta", "NbTa3"])
    celsius = [25, 400, 800, 1200, 25, 25, 25]
    model = train_model(
        make_dataset(alloys, [9, 8, 7, 6, 3, 2, 4], temperature=celsius), Recipe(features=features)
    )
    assert get_support_levels(model, "MoW", "NbTa", temperature=1200.0) == ["inside", "outside"]
    assert "other conditions" in model.support_reason(make_samples("NbTa", temperature=1200.0))


def test_near_radius_is_larger_for_sparse_dataset():
    sparse_dataset = make_dataset(
        parse_formulas(["Mo", "Nb", "Ta", "MoNb", "NbTa", "MoTa"]), [3, 4, 5, 6, 4, 5]
    )
    support_levels = get_support_levels(
        train_model(sparse_dataset, Recipe()), "Mo51Nb49", "Mo65Nb35", "Mo70Nb30"
    )
    assert support_levels == ["inside", "near", "outside"]


def test_trace_element_above_measured_fraction_is_outside():
    formulas = [f"Nb{x}Ti{100 - x - c}C{c}" for x in (20, 50, 80) for c in (0.2, 1)]
    model = train_model(make_dataset(parse_formulas(formulas), [3, 4, 5, 6, 4, 5]), Recipe())
    assert get_support_levels(model, "Nb51Ti48C1", "Nb49Ti49C2") == ["inside", "outside"]


def test_find_nearest_rows_uses_composition_and_conditions(strength):
    rows = strength.model.find_nearest_rows(
        make_samples("MoNbTaW", "HfNbTaTiZr", temperature=1200.0), 3
    )
    first = strength.dataset.samples.take(rows[:, 0])
    assert rows.shape == (2, 3)
    assert first.conditions["temperature"].tolist() == [1200, 1200]
    assert first.alloys.fractions.max(axis=1) == pytest.approx([0.25, 0.2])


@pytest.mark.parametrize("count", [500, MIN_TREE_POINTS])
@pytest.mark.parametrize("constant_columns", [0, 2, 5])
def test_distances_match_brute_force(count, constant_columns):
    rng = np.random.default_rng(0)
    points, queries = rng.random((count, 5)), rng.random((600, 5))
    queries[:, :constant_columns] = 0.3
    expected, index = cdist(queries, points, "cityblock").min(axis=1), NeighbourIndex(points)
    assert index.find_distances(queries) == pytest.approx(expected)
    assert np.minimum(index.find_distances(queries, 0.4), 0.4) == pytest.approx(
        expected.clip(0, 0.4)
    )


def test_inside_requires_interpolation_in_conditions(strength):
    # The one similar alloy was annealed, and tested only to 1000 °C.
    assert get_support_levels(
        strength.model, "Ta23Ti22Mo30Cr25", temperature=1200.0, processing="CAST"
    ) == ["near"]
    assert get_support_levels(strength.model, "MoNbTaW", temperature=900.0, processing="CAST") == [
        "inside"
    ]


def test_inside_requires_bracketing_rows_of_the_same_category():
    alloys = parse_formulas(["MoW"] * 4 + ["NbTa"] * 3)
    celsius, routes = [25, 400, 800, 1000, 25, 600, 1200], ["cast"] * 3 + ["annealed"] * 4
    dataset = make_dataset(alloys, [9, 8, 7, 6, 5, 4, 3], temperature=celsius, processing=routes)
    model = train_model(dataset, Recipe())
    support_levels = [
        get_support_levels(model, "MoW", temperature=t, processing="cast")[0]
        for t in (600.0, 900.0)
    ]
    assert support_levels == ["inside", "near"]


def test_inside_requires_interpolation_in_composition():
    alloys = parse_formulas([f"Mo{x}W{100 - x}" for x in (30, 40, 50, 60, 70)])
    model = train_model(make_dataset(alloys, [3, 4, 5, 6, 7]), Recipe())
    assert get_support_levels(model, "Mo65W35", "Mo75W25") == ["inside", "near"]


def test_elements_never_measured_together_are_outside(hardness):
    assert get_support_levels(hardness.model, "MoNbTaWLi0.05") == ["outside"]
    assert "both" in hardness.model.support_reason(make_samples("MoNbTaWLi0.05"))


def test_approximate_distances_are_upper_bounds():
    rng = np.random.default_rng(0)
    points, queries = rng.random((MIN_TREE_POINTS, 10)), rng.random((200, 10))
    expected = cdist(queries, points, "cityblock").min(axis=1)
    distances = NeighbourIndex(points).find_distances(queries)
    assert ((expected - 1e-9 <= distances) & (distances <= 2 * expected)).all()


def test_midway_between_two_measured_temperatures_is_near():
    alloys = parse_formulas([f"Mo{x}W{100 - x}" for x in (30, 40, 50, 60)] * 2)
    model = train_model(make_dataset(alloys, range(8), temperature=[25] * 4 + [1200] * 4), Recipe())
    assert get_support_levels(model, "Mo45W55", "Mo90W10", temperature=600.0) == ["near", "outside"]
