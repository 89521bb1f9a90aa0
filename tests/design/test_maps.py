import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.datasets.dataset import Samples
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.systems import find_measured_alloys
from hea_core.design import maps
from hea_core.design.grid import build_simplex_grid

ELEMENTS = ("Mo", "Nb", "Ta", "W")
POINT = DesignPoint(dict.fromkeys(ELEMENTS, 0.25), {"temperature": 25.0, "processing": "CAST"})
HARDNESS = "Hardness (HV)"


@pytest.fixture
def alloys():
    ternary = maps.CompositionSlice.from_composition(POINT.composition, ELEMENTS[:3])
    return ternary.build_alloys(build_simplex_grid(3, 6))


@given(st.integers(0, 10**6), st.permutations(ELEMENTS))
def test_zoomed_slice_keeps_fixed_element_and_contains_every_alloy(seed, order):
    anchor, *measured = np.random.default_rng(seed).dirichlet([8] * 4, 6)
    composition, fixed_index = dict(zip(ELEMENTS, anchor, strict=True)), ELEMENTS.index(order[3])
    ternary = maps.CompositionSlice.from_composition(composition, order[:3])
    ternary = ternary.zoom_to_alloys(np.array(measured))
    fractions = ternary.build_alloys(build_simplex_grid(3, 5)).fractions
    np.testing.assert_allclose(fractions.sum(axis=1), 1)
    np.testing.assert_allclose(fractions[:, fixed_index], anchor[fixed_index])
    assert (ternary.compute_shares(np.array([anchor, *measured])) >= ternary.min_shares).all()
    assert 1 - ternary.min_shares.sum() >= maps.MIN_ZOOM_SPAN - 1e-9


def test_measured_alloy_has_mean_only_under_its_own_conditions(strength):
    measured = find_measured_alloys(strength.dataset, ELEMENTS)
    assert measured.alloys.formulas() == ["Mo25Nb25Ta25W25"]
    assert measured.compute_means({"temperature": 1600.0, "processing": "CAST"}).tolist() == [405]
    assert np.isnan(measured.compute_means({"temperature": 300.0, "processing": "CAST"})).all()


def test_build_slice_stack_fixes_fourth_element_at_each_level(strength):
    composition = {"Mo": 0.2, "Nb": 0.2, "Ti": 0.2, "V": 0.1, "Zr": 0.3}
    quaternary = maps.CompositionSlice.from_composition(composition, ["Mo", "Nb", "Ti", "V"])
    measured = find_measured_alloys(strength.dataset, quaternary.elements).alloys
    for level, alloys in maps.build_slice_stack(quaternary, measured).items():
        np.testing.assert_allclose(alloys.fractions[:, 3:], [[level, 0.3]] * len(alloys))
        np.testing.assert_allclose(alloys.fractions.sum(axis=1), 1)


def test_evaluate_map_is_finite_for_every_property(strength, alloys):
    catalog = strength.build_catalog(ELEMENTS)
    for reference in catalog.list_references():
        property_map = maps.evaluate_map(catalog, reference.name, alloys, POINT.conditions)
        assert np.isfinite(property_map.value).all(), reference.name


def test_map_of_other_column_has_its_own_support_and_markers(strength, alloys):
    catalog, model = strength.build_catalog(ELEMENTS), strength.models[HARDNESS]
    property_map = maps.evaluate_map(catalog, HARDNESS, alloys, POINT.conditions)
    expected = model.predict(Samples.broadcast_conditions(alloys, POINT.conditions))
    np.testing.assert_allclose(property_map.value, expected.value)
    np.testing.assert_array_equal(property_map.support, expected.support)
    means = find_measured_alloys(model.dataset, ELEMENTS).compute_means(POINT.conditions)
    assert np.isfinite(means).all()
    np.testing.assert_allclose(maps.find_markers(catalog, HARDNESS, POINT).map_values, means)
    assert maps.find_markers(catalog, "cost", POINT).map_values is None
