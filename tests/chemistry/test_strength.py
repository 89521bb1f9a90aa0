import numpy as np
import pytest

from hea_core.chemistry.formula import parse_formulas
from hea_core.chemistry.strength import isotropic_terms, maresca_curtin, thermal_yield

TEMPERATURE_C = 26.85  # 300 K.
SENKOV_ALLOYS = parse_formulas(["MoNbTaW", "MoNbTaVW"])


def test_maresca_curtin_matches_published_strengths():
    assert maresca_curtin(SENKOV_ALLOYS, TEMPERATURE_C) == pytest.approx([954, 1347], abs=0.5)


def test_maresca_curtin_is_nan_only_for_untabulated_alloys():
    alloys = parse_formulas(["AlNbTi", "MoNbTaW", "MoNbTaWC0.1", "Fe", "W"])
    expected = [np.nan, 954, np.nan, np.nan, 0]
    np.testing.assert_allclose(maresca_curtin(alloys, TEMPERATURE_C), expected, atol=0.5)
    assert np.isnan(maresca_curtin(parse_formulas(["CoNi"]), TEMPERATURE_C)).all()


def test_strength_decreases_with_temperature_and_increases_with_rate():
    alloy = parse_formulas(["MoNbTaW"])
    curve = maresca_curtin(alloy, np.linspace(-273.15, 2000, 500))
    change = curve[1:] / curve[:-1] - 1
    # The only increase is the published 5% discontinuity between the two regimes.
    assert change[change >= 0] == pytest.approx([0.05], abs=0.01)
    assert maresca_curtin(alloy, TEMPERATURE_C, strain_rate=1)[0] > 955


def test_isotropic_form_approximates_published_strengths():
    estimate = thermal_yield(*isotropic_terms(SENKOV_ALLOYS), TEMPERATURE_C)
    assert estimate == pytest.approx([954, 1347], rel=0.1)


def test_thermal_yield_matches_analytic_values():
    tau0, barrier = np.array([500.0]), np.array([8.617333262e-5 * 1000 * np.log(1e7)])
    assert thermal_yield(tau0, barrier, -273.15) == pytest.approx([1530])
    assert thermal_yield(tau0, barrier, 726.85) == pytest.approx([1530 * np.exp(-1 / 0.55)])


@pytest.mark.parametrize("temperature", [-273.15, 25, 3000])
def test_isotropic_form_is_finite_for_any_alloy(temperature):
    alloys = parse_formulas(["W", "C100", "NbTa", "AlLiMg", "DyThU", "NbTiC0.1", "NbTi"])
    estimate = thermal_yield(*isotropic_terms(alloys), temperature)
    assert np.isfinite(estimate).all()
    assert estimate[:2].tolist() == [0, 0]
    assert estimate[-2] == pytest.approx(estimate[-1])
