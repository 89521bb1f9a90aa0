import itertools

import numpy as np
import pytest
from hea_bench.descriptors.data.elemental import ELEMENTAL_DATA
from hea_bench.descriptors.data.pair_enthalpies import pair_enthalpy
from hea_bench.properties.data.element_prices import PRICE_ASOF
from hea_bench.properties.tier_a import cost_per_kg as peer_cost
from hypothesis import given
from hypothesis import strategies as st

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.basis import compute_weight_fractions, convert_weights_to_alloys
from hea_core.chemistry.cost import PRICE_DATE, compute_cost_per_kg, read_price_notes
from hea_core.chemistry.elements import (
    ELEMENT_NAMES,
    ELEMENT_PROPERTIES,
    METALS,
    SYMBOLS,
    get_element_property,
    get_pair_enthalpies,
    read_data_table,
)
from hea_core.chemistry.formula import parse_formula, parse_formulas
from hea_core.chemistry.strength import BCC_TABLE_ELEMENTS
from hea_core.errors import HeaError

ALL_METALS = sorted(METALS)


def test_every_element_has_name_and_mass():
    assert len(SYMBOLS) == len(set(ELEMENT_NAMES.values())) == 118
    assert (SYMBOLS[73], ELEMENT_NAMES["W"]) == ("W", "Tungsten")
    assert (get_element_property("mass", SYMBOLS) > 1).all()
    with pytest.raises(HeaError, match="Xx is not"):
        get_element_property("mass", ["Xx"])


def test_every_column_has_source():
    assert list(read_data_table("elements.csv")[0])[2:] == list(ELEMENT_PROPERTIES)
    assert all(quantity.source for quantity in ELEMENT_PROPERTIES.values())


def test_missing_element_data_matches_documentation():
    missing_by_key = {
        key: set(np.array(ALL_METALS)[np.isnan(get_element_property(key, ALL_METALS))])
        for key in ELEMENT_PROPERTIES
    }
    assert {key: missing for key, missing in missing_by_key.items() if missing} == {
        "work_function": {"Pr", "Dy", "Ho", "Er", "Tm", "Yb"},
        "radius_lattice": {"Ge", "Pr", "Nd", "Tm", "Th", "U"},
        **dict.fromkeys(("bcc_volume", "c11", "c12", "c44"), METALS - set(BCC_TABLE_ELEMENTS)),
    }


def test_element_tables_match_hea_bench():
    assert set(ELEMENTAL_DATA) == METALS
    for key, name in [
        ("radius_goldschmidt", "radius_pm"),
        ("melting_point", "melting_K"),
        ("valence", "valence"),
        ("electronegativity", "electronegativity"),
    ]:
        expected = [getattr(ELEMENTAL_DATA[metal], name) for metal in ALL_METALS]
        assert get_element_property(key, ALL_METALS).tolist() == expected
    pairs = get_pair_enthalpies(ALL_METALS)
    for (i, first), (j, second) in itertools.product(enumerate(ALL_METALS), repeat=2):
        if {first, second} == {"Th", "U"}:
            assert np.isnan(pairs[i, j])
        else:
            assert pairs[i, j] == pair_enthalpy(first, second)


def test_moduli_satisfy_isotropic_relation():
    young, shear, nu = (
        get_element_property(key, ALL_METALS)
        for key in ("youngs_modulus", "shear_modulus", "poisson_ratio")
    )
    np.testing.assert_allclose(young / (2 * (1 + nu)), shear, rtol=0.15)
    assert 115 < get_element_property("shear_modulus", ["Mo"])[0] < 126  # Some tables say 20.


def test_shear_moduli_match_elastic_constants():
    bcc = ["V", "Nb", "Ta", "Cr", "Mo", "W"]
    c11, c12, c44 = (get_element_property(key, bcc) for key in ("c11", "c12", "c44"))
    expected = np.sqrt(c44 * (c11 - c12) / 2)
    np.testing.assert_allclose(get_element_property("shear_modulus", bcc), expected, rtol=0.15)


def test_weight_fractions_match_reference_alloy():
    weights = compute_weight_fractions(parse_formulas(["MoNbTaW"]))
    np.testing.assert_allclose(weights, [[0.17331, 0.16781, 0.32683, 0.33205]], atol=1e-5)


@given(st.dictionaries(st.sampled_from(SYMBOLS), st.floats(1e-6, 100), min_size=1))
def test_weight_fractions_round_trip_at_any_scale(amounts):
    alloy = Alloys.from_amounts([amounts])
    round_tripped = convert_weights_to_alloys(alloy.elements, 20 * compute_weight_fractions(alloy))
    np.testing.assert_allclose(round_tripped.fractions, alloy.fractions)


def test_cost_is_mass_weighted_and_nan_only_for_unpriced_alloy():
    formulas = ["MoNbTaW", "HfNbTaTiZr", "NbC"]
    cost = compute_cost_per_kg(parse_formulas(formulas))
    assert cost[:2] == pytest.approx([peer_cost(parse_formula(text)) for text in formulas[:2]])
    assert np.isnan(cost[2])


def test_price_overrides_do_not_mutate_table():
    alloy = parse_formulas(["Nb-10C (wt%)"])
    assert compute_cost_per_kg(alloy, {"Nb": 100, "C": 10, "W": 1}) == pytest.approx([91])
    assert compute_cost_per_kg(parse_formulas(["Nb"])) == pytest.approx([40])
    with pytest.raises(HeaError, match="price of Nb"):
        compute_cost_per_kg(alloy, {"Nb": -1})


def test_every_price_has_date():
    assert PRICE_DATE == PRICE_ASOF
    assert set(read_price_notes()) == METALS
    assert read_price_notes()["Nb"] == "contained in ferroniobium (65% Nb) (USGS MCS 2026, 2025)"
