"""Changes of target, feature set and batch must preserve the study's data across a restart."""

from dataclasses import replace

import pytest

from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.design_points import DesignPoint
from hea_core.models.recipe import Recipe
from hea_core.persistence import study_file
from hea_core.study import Study
from hea_core.study_state import FeatureAdoption
from hea_core.ui.features import adoption
from tests.samples import TARGET, make_synthetic_table

MODULUS = "Modulus (GPa)"
STUDY = Study.open(make_synthetic_table().assign(**{MODULUS: range(200, 240)}))
RIDGE = Recipe("ridge", {"alpha": 0.5}, ("x_Mo", "x_W"))
BATCH = tuple(DesignPoint({"Mo": x, "W": 1 - x}, {"temperature": 1000.0}) for x in (0.2, 0.5, 0.8))


def save_and_load(study):
    content = study_file.serialize_study(study, with_predictions=False)
    return study_file.deserialize_study(content).study


@pytest.mark.parametrize("header", [TARGET, "hardness"])
def test_with_target_restores_recipe_of_each_target(header):
    modulus_study = replace(STUDY, recipe=RIDGE).with_target(MODULUS)
    assert modulus_study.recipe == Recipe("ridge")
    restored_study = save_and_load(replace(modulus_study, recipe=Recipe(seed=3))).with_target(
        header
    )
    assert restored_study.recipe == RIDGE
    assert restored_study.with_target(MODULUS).recipe == Recipe(seed=3)


def test_added_row_count_excludes_other_targets():
    study = STUDY.add_measurements([Measurement({"Mo": 0.5, "W": 0.5}, TARGET, 430.0)])
    assert (study.added_row_count, study.with_target(MODULUS).added_row_count) == (1, 0)


def test_adoption_is_undone_after_restart_and_change_of_target(session):
    previous_recipe = Recipe("lasso", {"alpha": 0.1}, ("x_Mo", "x_Nb", "x_W"))
    adoptions = {TARGET: FeatureAdoption(previous_recipe, RIDGE, "Ridge")}
    study = replace(STUDY, recipe=RIDGE, adoptions=adoptions).with_target(MODULUS)
    session.start_study(save_and_load(study).with_target(TARGET))
    adoption._undo_adoption(RIDGE)
    assert (session.study.recipe, session.study.adoptions) == (previous_recipe, {})


@pytest.mark.parametrize(
    ("mo_fraction", "temperature", "expected"),
    [
        (0.5, 1000.0, BATCH[::2]),
        (0.52, 1000.0, BATCH[::2]),
        (0.6, 1000.0, BATCH),
        (0.5, 25.0, BATCH),
    ],
)
def test_add_measurements_removes_only_measured_alloy_from_batch(
    mo_fraction, temperature, expected
):
    composition = {"Mo": mo_fraction, "W": 1 - mo_fraction}
    measurement = Measurement(composition, TARGET, 430.0, {"temperature": temperature})
    table = make_synthetic_table().assign(**{"Test temperature (°C)": [25, 1000] * 20})
    study = replace(Study.open(table), batch=BATCH)
    assert save_and_load(study.add_measurements([measurement])).batch == expected
