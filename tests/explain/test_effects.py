import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.formula import parse_formula
from hea_core.datasets.dataset import Samples
from hea_core.design.slider_state import find_central_alloy
from hea_core.errors import ModelError
from hea_core.explain.effects import element_paths, swaps

EQUIATOMIC = dict.fromkeys(["Mo", "Nb", "Ta", "W"], 0.25)
CAST_AT_25C = {"temperature": 25.0, "processing": "cast"}
SLOPES = {"Mo": 0, "Nb": -400, "Ta": 0, "W": 1000}

compositions = st.dictionaries(st.sampled_from(list(EQUIATOMIC)), st.integers(1, 97), min_size=1)


def compute_expected_strength(composition):
    return 1975 + sum(SLOPES[element] * fraction for element, fraction in composition.items())


@given(compositions, st.sampled_from([1.0, 5.0, 100.0]))
def test_swaps_match_linear_model(linear_model, composition, at_percent):
    table = swaps(linear_model, composition, CAST_AT_25C, at_percent=at_percent)
    assert len(table) == 3 * len(composition)
    for swap in table.itertuples():
        available_at_percent = 100 * composition[swap.remove] / sum(composition.values())
        assert swap.at_percent == pytest.approx(min(at_percent, available_at_percent))
        expected_change = (SLOPES[swap.add] - SLOPES[swap.remove]) * swap.at_percent / 100
        assert swap.change == pytest.approx(expected_change, abs=1e-6)
        assert swap.prediction == pytest.approx(
            compute_expected_strength(parse_formula(swap.formula)), abs=0.2
        )


@given(compositions, st.booleans())
def test_element_paths_are_normalised_and_include_base_alloy(
    linear_model, composition, has_balance_element
):
    fractions = {element: n / sum(composition.values()) for element, n in composition.items()}
    balance = next(iter(composition)) if has_balance_element else None
    paths = element_paths(
        linear_model, composition, CAST_AT_25C, elements=list(EQUIATOMIC), balance=balance
    )
    skipped_elements = (
        {balance} if has_balance_element else set(composition) if len(composition) == 1 else set()
    )
    assert set(paths["element"]) == set(EQUIATOMIC) - skipped_elements
    for element, path in paths.groupby("element"):
        balance_fractions = {
            e: x for e, x in fractions.items() if e != element and balance in (None, e)
        }
        balance_slope = sum(SLOPES[e] * x for e, x in balance_fractions.items()) / sum(
            balance_fractions.values()
        )
        fraction_changes = path["at_percent"] / 100 - fractions.get(element, 0)
        np.testing.assert_allclose(
            path["change"], fraction_changes * (SLOPES[element] - balance_slope), atol=1e-6
        )
        assert path["at_percent"].iloc[0] == 0
        assert fraction_changes.max() <= sum(balance_fractions.values()) + 1e-12
        assert path.loc[path["current"], "prediction"].tolist() == pytest.approx(
            [compute_expected_strength(fractions)]
        )


def test_swaps_apply_conditions(linear_model):
    predictions_at_25c, predictions_at_825c = (
        swaps(linear_model, EQUIATOMIC, conditions).set_index("swap")["prediction"]
        for conditions in (CAST_AT_25C, {**CAST_AT_25C, "temperature": 825.0})
    )
    np.testing.assert_allclose(predictions_at_25c - predictions_at_825c, 800)


def test_swaps_remove_element_completely_despite_rounding(linear_model):
    table = swaps(linear_model, {"Mo": 0.95, "Nb": 1 - 0.95}, CAST_AT_25C)
    assert not table.loc[table["remove"] == "Nb", "formula"].str.contains("Nb").any()


def test_swaps_sort_unsupported_rows_last(linear_model):
    table = swaps(linear_model, EQUIATOMIC, CAST_AT_25C, at_percent=15)
    is_outside = (table["support"] == "outside").tolist()
    assert is_outside == sorted(is_outside)
    assert 0 < sum(is_outside) < len(is_outside)


def test_swaps_flag_unmeasured_systems(strength):
    table = swaps(strength.model, EQUIATOMIC).set_index("swap")["system_measured"]
    assert table["5 at% W in place of Nb"]
    assert table["5 at% V in place of Nb"]
    assert not table["5 at% Hf in place of Nb"]


def test_swaps_inherit_support_of_unsupported_base_alloy(linear_model):
    assert set(swaps(linear_model, {"W": 1.0}, CAST_AT_25C, at_percent=50)["support"]) == {
        "outside"
    }


@pytest.mark.parametrize(
    ("compute_effects", "expected_message"),
    [
        (lambda model: swaps(model, EQUIATOMIC, at_percent=0), "above 0"),
        (lambda model: element_paths(model, EQUIATOMIC, elements=["Re"]), "no Re"),
        (lambda model: element_paths(model, {"Mo": 1, "W": 1}, balance="Nb"), "Nb cannot"),
    ],
)
def test_effects_reject_invalid_arguments(linear_model, compute_effects, expected_message):
    with pytest.raises(ModelError, match=expected_message):
        compute_effects(linear_model)


def test_replacing_nb_with_w_increases_film_hardness(films):
    alloy = find_central_alloy(films.dataset, list(EQUIATOMIC))
    table = swaps(films.model, alloy).set_index("swap")
    assert table.loc["5 at% W in place of Nb", "change"] > 0.05
    assert table.loc["5 at% Nb in place of W", "change"] < 0

    # That swap leaves the measured region. A smaller swap within the region agrees on average.
    measured_alloys = films.dataset.alloys.reindex_elements(list(EQUIATOMIC))
    swapped_samples = Samples(
        Alloys(measured_alloys.elements, measured_alloys.fractions + np.array([0, -0.02, 0, 0.02]))
    )
    prediction = films.model.predict(swapped_samples)
    is_supported = prediction.get_support_names() != "outside"
    changes = (prediction.value - films.model.predict_mean(Samples(measured_alloys)))[is_supported]
    assert len(changes) > 200
    assert changes.mean() > 0.05

    path = element_paths(films.model, alloy, elements=["W"], balance="Nb")
    supported_predictions = path.loc[path["support"] != "outside", "prediction"]
    assert supported_predictions.iloc[-1] > supported_predictions.iloc[0]
    assert (path["lower"] < path["prediction"]).all()
    assert (path["prediction"] < path["upper"]).all()
