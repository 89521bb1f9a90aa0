import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.chemistry import mixture
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptor_formulas import PRINTED_FORMULAS
from hea_core.chemistry.descriptors import (
    DESCRIPTORS,
    FILM_PAPER_DESCRIPTORS,
    PRINTED_FORMULA_LABELS,
    RADIUS_TABLES,
    build_descriptor_notes,
    describe,
    find_available_descriptors,
    find_excluded_elements,
)
from hea_core.chemistry.elements import METALS, get_element_property, get_pair_enthalpies
from hea_core.chemistry.formula import parse_formulas
from hea_core.chemistry.phase_rules import PHASE_RULES
from hea_core.errors import HeaError

FORMS = ("standard", "printed")
COMPLETE_METALS = sorted(METALS - {"Pr", "Dy", "Ho", "Er", "Tm", "Yb", "U"})
COMPOSITIONS = st.dictionaries(
    st.sampled_from(COMPLETE_METALS), st.floats(0.01, 1), min_size=2, max_size=12
)


def describe_formula(formula, **options):
    values = describe(parse_formulas([formula]), **options)
    return {key: value[0] for key, value in values.items()}


def compute_reference_descriptors(alloy, is_printed):
    """Compute each descriptor term by term, independently of the code under test."""
    c = alloy.fractions[0]

    def get_property(key):
        return get_element_property(key, alloy.elements)

    radii, moduli, chi = (
        get_property("radius_goldschmidt"),
        get_property("shear_modulus"),
        get_property("electronegativity"),
    )
    r, g, e, tm = (
        c @ radii,
        c @ moduli,
        c @ get_property("youngs_modulus"),
        c @ get_property("melting_point"),
    )
    delta = math.sqrt(c @ (1 - radii / r) ** 2)
    pairs = get_pair_enthalpies(alloy.elements)
    dh = sum(c[i] * c[j] * pairs[i, j] for i, j in itertools.combinations(range(len(c)), 2))
    dh *= 2 if is_printed else 4
    ds = -8.314462618 * c @ np.log(c)
    min_distance_squared, max_distance_squared = (r + radii.min()) ** 2, (r + radii.max()) ** 2
    m = 2 * (moduli - g) / (moduli + g)
    nu = 0.5 * e * delta if is_printed else c @ get_property("poisson_ratio")
    with np.errstate(divide="ignore"):
        return {
            "Tm": tm,
            "VEC": c @ get_property("valence"),
            "e_a": c @ get_property("outer_electrons"),
            "E": e,
            "G": g,
            "Ec": c @ get_property("cohesive_energy"),
            "delta_r": 100 * delta,
            "delta_G": math.sqrt(c @ (1 - moduli / g) ** 2),
            "delta_chi": math.sqrt(c @ (chi - c @ chi) ** 2),
            "gamma": (1 - math.sqrt((min_distance_squared - r**2) / min_distance_squared))
            / (
                1
                - math.sqrt(
                    (max_distance_squared - r**2)
                    / (min_distance_squared if is_printed else max_distance_squared)
                )
            ),
            "dH_mix": dh,
            "dS_mix": ds,
            "dG_mix": dh - tm * ds / 1000,
            "Omega": tm * ds / (1000 * abs(dh)),
            "Lambda": ds / (100 * delta) ** (1 if is_printed else 2) if np.ptp(radii) else math.inf,
            "eta": c @ m / (c @ (1 + 0.5 * abs(m)))
            if is_printed
            else sum(c * m / (1 + 0.5 * abs(c * m))),
            "mu": 0.5 * e * delta,
            "A": g * delta * (1 + nu) / (1 - nu),
            "F": 2 * g / (1 - nu),
            "w": (c @ get_property("work_function")) ** 6,
            "density": c @ get_property("mass") / (c @ get_property("molar_volume")),
        }


@pytest.mark.parametrize(
    ("formula", "enthalpy", "entropy", "vec", "omega", "delta_chi", "density"),
    [
        ("MoNbTaW", -6.50, 11.53, 5.5, 5.60, 0.364, 13.63),
        ("MoNbTaVW", -4.64, 13.38, 5.4, 8.54, 0.343, 12.34),
        ("HfNbTaTiZr", 2.72, 13.38, 4.4, 12.41, 0.118, 9.86),
        ("CoCrFeMnNi", -4.16, 13.38, 8.0, 5.79, 0.138, 8.01),
    ],
)
def test_describe_matches_published_values(
    formula, enthalpy, entropy, vec, omega, delta_chi, density
):
    values = describe_formula(formula)
    two_decimal_values = [values[key] for key in ("dH_mix", "dS_mix", "VEC", "Omega")]
    assert two_decimal_values == pytest.approx([enthalpy, entropy, vec, omega], abs=0.005)
    assert values["delta_chi"] == pytest.approx(delta_chi, abs=0.0005)
    # Molar volume tables differ by up to 1% per element; this one gives 9.905 for HfNbTaTiZr.
    assert values["density"] == pytest.approx(density, rel=0.005)


def test_describe_matches_monbtaw_free_energy_and_misfits():
    assert describe_formula("MoNbTaW")["dG_mix"] == pytest.approx(-42.9, abs=0.05)
    assert describe_formula("MoNbTaW")["e_a"] == 1.5
    misfits = {
        radii: round(describe_formula("MoNbTaW", radii=radii)["delta_r"], 1)
        for radii in RADIUS_TABLES
    }
    assert misfits == {"goldschmidt": 2.5, "lattice": 2.3, "miracle": 2.7, "slater": 3.0}


@given(COMPOSITIONS, st.sampled_from(FORMS))
def test_describe_matches_reference_implementation(amounts, form):
    alloy = Alloys.from_amounts([amounts])
    values = {key: value[0] for key, value in describe(alloy, form=form).items()}
    assert values == pytest.approx(
        compute_reference_descriptors(alloy, form == "printed"), rel=1e-7, abs=1e-9
    )


def test_descriptor_registry_is_complete():
    assert len(FILM_PAPER_DESCRIPTORS) == 20
    assert all(q.name and q.symbol and q.formula and q.source for q in DESCRIPTORS.values())
    assert DESCRIPTORS["dH_mix"].short_label == "ΔHmix (kJ/mol)"
    assert set(PRINTED_FORMULA_LABELS) == set(PRINTED_FORMULAS)


def test_printed_keys_override_single_descriptor():
    standard, overridden = (
        describe_formula("MoNbTaW"),
        describe_formula("MoNbTaW", printed_keys=["Lambda"]),
    )
    assert overridden == pytest.approx(
        standard | {"Lambda": standard["dS_mix"] / standard["delta_r"]}
    )


def test_unbounded_values_are_inf_or_nan_at_singularities():
    assert (
        describe_formula("Mo30W70")["Omega"] == describe_formula("Nb30Ta70")["Lambda"] == math.inf
    )
    assert describe_formula("Nb30Ta70")["delta_r"] == 0
    assert math.isnan(describe_formula("W")["Omega"])
    assert math.isnan(describe_formula("W")["Lambda"])


@pytest.mark.parametrize("form", FORMS)
def test_bounded_values_are_finite_on_simplex_edges_and_vertices(form):
    elements = (*COMPLETE_METALS, "C", "Cd")
    vertices = np.eye(len(elements))
    edges = [
        fraction * first + (1 - fraction) * second
        for first, second in itertools.combinations(vertices, 2)
        for fraction in (1e-300, 0.01, 0.5, 0.97)
    ]
    values = describe(Alloys(elements, np.vstack([vertices, edges])), form=form, bounded=True)
    assert all(np.isfinite(value).all() for value in values.values())
    assert values["Omega"].max() < 20
    assert values["Lambda"].max() < 6


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "endpoints",
    [("Mo", "W"), ("Nb", "Ta"), ("Mo", "Nb"), ("Cr", "Zr"), ("NbTa", "CrZr"), ("TiNb", "Mo")],
)
def test_bounded_values_are_continuous(endpoints, form):
    endpoints = parse_formulas(endpoints)
    # Steps are finest at the ends, where δr rises like a square root.
    fraction = np.sin(np.linspace(0, np.pi / 2, 20_001))[:, None] ** 2
    line = Alloys(
        endpoints.elements,
        (1 - fraction) * endpoints.fractions[0] + fraction * endpoints.fractions[1],
    )
    for key, value in describe(line, form=form, bounded=True).items():
        assert np.abs(np.diff(value)).max() <= 0.02 * np.ptp(value) + 1e-9, key


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("radii", RADIUS_TABLES)
def test_bounded_values_equal_unbounded_in_film_range(form, radii):
    amounts = np.random.default_rng(0).uniform([9, 20, 10, 12], [31, 59, 42, 32], (500, 4))
    alloys = Alloys(("Mo", "Nb", "Ta", "W"), amounts / amounts.sum(axis=1, keepdims=True))
    bounded = describe(alloys, form=form, bounded=True, radii=radii)
    for key, value in describe(alloys, form=form, radii=radii).items():
        np.testing.assert_allclose(bounded[key], value, rtol=1e-12, err_msg=key)


@given(COMPOSITIONS, st.sampled_from(FORMS), st.booleans())
def test_describe_ignores_absent_elements_and_column_order(amounts, form, bounded):
    alloy = Alloys.from_amounts([amounts])
    padded_alloy = alloy.reindex_elements(
        sorted({*amounts, "C", "Og", "Dy", "Th", "U", "Be", "Sr"})
    )
    padded = describe(padded_alloy, form=form, bounded=bounded)
    for key, value in describe(alloy, form=form, bounded=bounded).items():
        np.testing.assert_allclose(padded[key], value, rtol=1e-8, atol=1e-12, err_msg=key)


@pytest.mark.parametrize("radii", ["goldschmidt", "lattice"])
def test_describe_is_independent_of_batch(radii, monkeypatch):
    formulas = ["MoNbTaW", "DyGd", "ThU", "UZr", "C100", "NbGe", "NbC", "W"] * 3
    monkeypatch.setattr(mixture, "BLOCK_CELL_COUNT", 60)
    batch_values = describe(parse_formulas(formulas), radii=radii)
    for key, value in batch_values.items():
        single_values = [describe_formula(formula, radii=radii)[key] for formula in formulas]
        np.testing.assert_allclose(value, single_values, atol=1e-12, err_msg=key)


def test_describe_excludes_interstitials_and_untabulated_elements():
    assert find_excluded_elements(["Mo", "C", "Cd", "Si"]) == ("C", "Cd")
    assert describe_formula("MoNbTaWC0.5Cd0.1") == pytest.approx(describe_formula("MoNbTaW"))
    assert np.isnan(list(describe_formula("C100").values())).all()


def test_missing_data_disables_only_dependent_descriptors():
    def find_unavailable(*elements):
        return set(DESCRIPTORS) - set(find_available_descriptors(elements))

    assert find_unavailable("Mo", "W", "C") == set()
    assert find_unavailable("Gd", "Dy") == {"w"}
    assert find_unavailable("Th", "U") == {"dH_mix", "dG_mix", "Omega"}
    assert find_unavailable("C", "N") == set(DESCRIPTORS)
    assert build_descriptor_notes(["Mo", "W"]) == []
    assert build_descriptor_notes(["Dy", "C"]) == [
        "Descriptors leave out C and describe the other elements.",
        "The element tables cannot give w for every alloy here.",
    ]


def test_describe_preserves_key_order_and_rejects_unknown_options():
    assert list(describe_formula("MoW", keys=["VEC", "Tm"])) == ["VEC", "Tm"]
    assert describe(parse_formulas([]), ["Tm"])["Tm"].shape == (0,)
    for options in ({"keys": ["x"]}, {"form": "x"}, {"radii": "x"}, {"printed_keys": ["x"]}):
        with pytest.raises(HeaError, match="'x' is not a"):
            describe_formula("MoW", **options)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("MoNbTaW", {"solid_solution", "enthalpy", "bcc"}),
        ("MoW", {"solid_solution", "enthalpy", "bcc"}),
        ("W", {"solid_solution", "enthalpy", "bcc"}),
        ("CoCrFeMnNi", {"solid_solution", "enthalpy", "fcc"}),
        ("CrFeNi", {"solid_solution", "enthalpy", "fcc"}),
        ("AlCoCrFeNi", {"solid_solution"}),  # ΔHmix −12.3, VEC 7.2
        ("CrZr", {"bcc"}),  # δr 10.7%
        ("AlNi", {"bcc"}),  # Ω 0.35
        ("C100", set()),
    ],
)
def test_phase_rules_classify_reference_alloys(formula, expected):
    alloy = parse_formulas([formula])
    assert {key for key, rule in PHASE_RULES.items() if rule.evaluate_alloys(alloy)[0]} == expected
