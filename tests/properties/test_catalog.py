from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core import Goal, Limit, Objective, Recipe, load_study, save_study
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptors import describe
from hea_core.datasets.cleaning_steps import EngineeringStress, RemoveSigmaOutliers
from hea_core.datasets.dataset import Samples
from hea_core.design.search import Search
from hea_core.errors import PropertyError
from hea_core.properties.protocol import evaluate_property
from tests.properties.conftest import STRAIN, STRENGTH

ALLOYS = Alloys(("Mo", "Nb", "Ta", "W"), np.array([[0.25] * 4, [0.1, 0.5, 0.2, 0.2]]))
COLD, HOT = (Samples.broadcast_conditions(ALLOYS, {"temperature": value}) for value in (25, 800))


@pytest.mark.parametrize(
    ("text", "expected_key"),
    [
        ("DENSITY", "density"),
        (" Prediction ", f"predicted {STRENGTH}"),
        ("prediction/density@800", f"predicted {STRENGTH}/density@800"),
        ("uncertainty", f"uncertainty of {STRENGTH}"),
        (f"{STRAIN.lower()}@25.0", f"predicted {STRAIN}@25"),
    ],
)
def test_parse_reference_accepts_aliases_in_any_case(study, text, expected_key):
    assert study.build_catalog().parse_reference(text).key == expected_key


@given(st.floats(-200, 3000).map(lambda value: round(value, 3)), st.data())
def test_reference_key_round_trips(study, temperature, data):
    catalog = study.build_catalog()
    reference = data.draw(st.sampled_from(catalog.list_references()))
    if reference.header:
        reference = replace(reference, temperature=temperature)
    assert catalog.parse_reference(reference.key) == reference


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("colour", "no property 'colour'.*Compressive strain.*density"),
        ("density@25", "does not depend on temperature"),
        ("prediction@hot", "Expected a temperature"),
        ("prediction@nan", "Expected a temperature"),
        ("prediction@-400", "Cannot predict Yield strength"),
    ],
)
def test_parse_reference_names_the_cause_of_an_error(study, text, message):
    with pytest.raises(PropertyError, match=message):
        study.build_catalog().parse_reference(text)


def test_listing_properties_trains_no_model(study):
    untrained = replace(study, recipe=Recipe("ridge", seed=71))
    labels = [reference.label for reference in untrained.build_catalog().list_references()]
    assert {"Yield strength", STRAIN, "Density", "Raw-material cost"} <= set(labels)
    assert not untrained.has_trained_model


def test_own_temperature_overrides_that_of_the_samples(study):
    hot_strain = study.build_catalog().build_property(f"{STRAIN}@800")
    assert hot_strain.quantity.label == "Compressive strain at 800 °C (%)"
    assert hot_strain.compute_values(COLD) == pytest.approx(study.models[STRAIN].predict_mean(HOT))
    assert hot_strain.compute_values(COLD) == pytest.approx([31, 41], abs=2)


@pytest.mark.parametrize("name", ["prediction", "prediction/density", STRAIN])
def test_interval_holds_ninety_percent_of_the_probability(study, name):
    alloy_property = study.build_catalog().build_property(name)
    prediction = evaluate_property(alloy_property, COLD).prediction
    probabilities = alloy_property.compute_probabilities(COLD, prediction.lower, prediction.upper)
    assert probabilities == pytest.approx([0.9, 0.9])


def test_derived_properties_follow_the_prediction(study):
    catalog, prediction = study.build_catalog(), study.model.predict(COLD)
    ratios = catalog.build_property("prediction/density").compute_values(COLD)
    assert ratios == pytest.approx(prediction.value / describe(ALLOYS, ["density"])["density"])
    half_widths = catalog.build_property("uncertainty").compute_values(COLD)
    assert half_widths == pytest.approx((prediction.upper - prediction.lower) / 2)


def test_each_target_keeps_its_recipe_and_cleaning(study, tmp_path):
    cleaning = (EngineeringStress(enabled=True), RemoveSigmaOutliers(enabled=True))
    strength_study = replace(study, recipe=Recipe("ridge"), cleaning=cleaning)
    strain_study = strength_study.with_target(STRAIN)
    assert strain_study.cleaning == (EngineeringStress(), RemoveSigmaOutliers(enabled=True))
    save_study(replace(strain_study, recipe=Recipe("knn"), cleaning=()), tmp_path / "study.hea")
    restored = load_study(tmp_path / "study.hea").with_target(STRENGTH)
    assert (restored.recipe, restored.cleaning) == (Recipe("ridge"), cleaning)
    assert restored.models[STRAIN].recipe == Recipe("knn")
    assert restored.with_target(STRAIN).cleaning == ()


def test_limit_on_prediction_stays_with_its_column_after_a_switch(study):
    search = Search(
        step=10, limits={"prediction@800": Limit(low=900)}, objectives=(Objective("prediction"),)
    )
    switched = replace(study, search=search).with_target(STRAIN)
    assert switched.search.objectives == (Objective(f"predicted {STRENGTH}"),)
    assert switched.rank()["Yield strength at 800 °C (MPa)"].min() >= 900


def test_switching_target_merges_two_spellings_of_a_limit(study):
    limits = {"prediction": Limit(low=500), f"predicted {STRENGTH}": Limit(high=900)}
    search = replace(study, search=Search(limits=limits)).with_target(STRAIN).search
    assert search.limits == {f"predicted {STRENGTH}": Limit(500, 900)}


def test_goal_accepts_the_name_prediction(study):
    study = replace(study, search=Search(step=10, goals={"prediction": Goal("minimise")}))
    assert study.rank()["prediction (MPa)"].is_monotonic_increasing
    assert study.with_target(STRAIN).search.goals == {STRENGTH: Goal("minimise")}
