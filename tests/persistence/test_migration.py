"""Files written by commit 0434ca2, on Python 3.11, open with every value."""

import copy
from pathlib import Path

import pytest

from hea_core.chemistry.descriptors import describe
from hea_core.chemistry.formula import parse_formulas
from hea_core.datasets import cleaning_steps
from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.dataset import Samples
from hea_core.datasets.design_points import DesignPoint
from hea_core.design.search import Goal, Limit, Objective, Search
from hea_core.errors import StudyFileError
from hea_core.models.recipe import Recipe
from hea_core.persistence import study_file
from hea_core.persistence.archive import pack_archive, unpack_archive
from hea_core.tables.choices import CellCorrection

FIXTURES = Path(__file__).parents[1] / "fixtures"
EVERY_FIELD = (FIXTURES / "format-1-every-field.hea").read_bytes()
TARGET = "YS (MPa)"


def list_objects(node):
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    nested = [descendant for child in children for descendant in list_objects(child)]
    return [node, *nested] if isinstance(node, dict) else nested


def assert_contains(actual, expected):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


def test_every_format_1_value_is_deserialized():
    study = study_file.deserialize_study(EVERY_FIELD).study
    assert (study.source.name, study.source.example) == ("invented.xlsx", "strength")
    assert study.source.content == unpack_archive(EVERY_FIELD)[1]
    assert study.choices == ReadingChoices(
        sheet="Tests",
        basis="wt",
        target=TARGET,
        roles={"Stress": "ignored", "Processing": "condition", "Yield strain (%)": "ignored"},
        units={"Test temperature": "K"},
        decimal=",",
        amounts="percent",
        base_element="Nb",
        corrections=(CellCorrection(3, TARGET, "812"),),
        check_values=False,
        check_totals=False,
    )
    conditions = {"temperature": 800, "processing": "cast"}
    assert study.added == (Measurement({"Mo": 0.5, "W": 0.5}, TARGET, 930, conditions),)
    assert study.cleaning == (
        cleaning_steps.KeepCategories(enabled=True, column="Stress", keep=("true", "engineering")),
        cleaning_steps.DropIncompleteRows(enabled=True),
        cleaning_steps.AssumeRoomTemperature(enabled=False),
        cleaning_steps.DropColumns(enabled=False, most_missing=0.5, most_categories=12),
        cleaning_steps.EngineeringStress(
            enabled=True,
            column="Stress",
            true_marks=("true",),
            test="tension",
            strain_column="Yield strain (%)",
        ),
        cleaning_steps.MergeDuplicates(enabled=False),
        cleaning_steps.RemoveSigmaOutliers(enabled=True, sigmas=2.5),
        cleaning_steps.RemoveDbscanOutliers(
            enabled=True, radius=2.5, min_points=4, scaling="minmax"
        ),
    )
    features = ("x_Mo", "x_W", "delta_G", "temperature")
    parameters = {"alpha": 0.5, "tuned_by": "grid"}
    assert study.recipe == Recipe("ridge", parameters, features, "printed", "minmax", "rows", 7)
    assert study.search == Search(
        elements=("Mo", "Nb", "W"),
        conditions=conditions,
        goals={TARGET: Goal("value", 700)},
        cautious=True,
        support="outside",
        step=2,
        top=7,
        spacing=8,
        bounds={"W": Limit(6, 60)},
        required=("Mo",),
        least_amount=4,
        min_elements=2,
        max_elements=3,
        limits={"density": Limit(9, 14)},
        rules=("bcc",),
        prices={"W": 40},
        objectives=(
            Objective("predicted Yield strain (%)/density@1000", False),
            Objective("density", False),
        ),
        batch_size=3,
        batch_spacing=12,
        batch_support="inside",
        ingot_grams=35,
        exhaustive_limit=5000,
        seed=3,
    )
    annealed = {"temperature": 1000, "processing": "annealed"}
    assert study.shortlist == (DesignPoint({"Mo": 0.2, "Nb": 0.3, "W": 0.5}, annealed),)
    assert study.pinned == (DesignPoint({"Nb": 0.6, "Ta": 0.4}, {"temperature": 25}),)


def test_migrated_study_preserves_predictions_and_round_trips():
    opened = study_file.deserialize_study(EVERY_FIELD)
    assert opened.describe_drift() is None
    saved = study_file.serialize_study(opened.study)
    expected = unpack_archive(EVERY_FIELD)[0]["study"]
    # Format 2 stores four fields of an objective as one name.
    expected["search"]["objectives"] = [
        {"property_name": "predicted Yield strain (%)/density@1000", "maximise": False},
        {"property_name": "density", "maximise": False},
    ]
    assert_contains(unpack_archive(saved)[0]["study"], expected)
    assert study_file.deserialize_study(saved).study == opened.study


@pytest.mark.parametrize("header", [None, "Compressive strain (%)"])
@pytest.mark.parametrize("temperature", [None, 1000.0])
@pytest.mark.parametrize("is_per_density", [False, True])
def test_format_1_objective_keeps_its_meaning(strength, header, temperature, is_per_density):
    record, upload = unpack_archive(EVERY_FIELD)
    record["study"]["search"]["objectives"][0].update(
        target=header, temperature=temperature, per_density=is_per_density
    )
    objective = study_file.deserialize_study(pack_archive(record, upload)).study.search.objectives[
        0
    ]
    alloys = parse_formulas(["MoNbTaW"])
    samples = Samples.broadcast_conditions(alloys, {"temperature": 25.0})
    actual = (
        strength.build_catalog().build_property(objective.property_name).compute_values(samples)
    )

    study = strength.with_target(header) if header else strength
    expected = study.model.predict_mean(
        Samples.broadcast_conditions(alloys, {"temperature": temperature or 25.0})
    )
    divisor = describe(alloys, ("density",))["density"] if is_per_density else 1
    assert actual == pytest.approx(expected / divisor)
    assert not objective.maximise


def test_format_1_search_defaults_become_current_defaults():
    assert study_file.read_study_file(FIXTURES / "format-1-autosave.hea").study.search == Search()


@pytest.mark.parametrize("is_migrated", [False, True])
def test_renamed_field_is_an_error(is_migrated):
    study = study_file.deserialize_study(EVERY_FIELD).study
    record, upload = unpack_archive(
        study_file.serialize_study(study) if is_migrated else EVERY_FIELD
    )
    # These keys identify schema objects; other objects are mappings with user-defined keys.
    field_names = {"format", "source", "name", "sheet", "line", "kind", "algorithm", "elements"}
    field_names |= {"direction", "low", "quantity", "property_name", "composition"}
    indices = [i for i, node in enumerate(list_objects(record)) if field_names & node.keys()]
    assert len(indices) > 20
    for index in indices:
        for add_only in (True, False):
            changed = copy.deepcopy(record)
            node = list_objects(changed)[index]
            node["renamed"] = 1 if add_only else node.pop(list(node)[-1])
            with pytest.raises(StudyFileError, match="damaged"):
                study_file.deserialize_study(pack_archive(changed, upload))


def test_prediction_drift_names_changed_library():
    message = study_file.read_study_file(FIXTURES / "format-1-xgboost.hea").describe_drift()
    assert message.startswith(
        "The predictions have moved: they differ from the saved ones by up to"
    )
    assert "Changed since: xgboost" in message
    assert "pandas" not in message


def test_autosave_without_predictions_names_changed_library():
    message = study_file.read_study_file(FIXTURES / "format-1-autosave.hea").describe_drift()
    assert message.startswith("The predictions may have moved")
    assert "3.2.0 to " in message


def test_python_version_is_recorded():
    study = study_file.deserialize_study(EVERY_FIELD).study
    assert unpack_archive(study_file.serialize_study(study))[0]["versions"]["python"].startswith(
        "3."
    )


def test_ambiguous_column_stays_ignored_with_notice():
    opened = study_file.read_study_file(FIXTURES / "format-1-unclear-column.hea")
    assert opened.study.choices.roles == {"Environment": "ignored"}
    assert opened.study.model.predict_mean(opened.study.dataset.samples) == pytest.approx(
        opened.predictions
    )
    assert opened.describe_drift().startswith("'Environment' may be a condition")


def test_default_model_with_unused_parameters_opens():
    record, upload = unpack_archive(EVERY_FIELD)
    record["study"]["recipe"]["algorithm"] = "default"
    recipe = study_file.deserialize_study(pack_archive(record, upload)).study.recipe
    assert (recipe.algorithm, recipe.parameters, recipe.seed) == ("default", {}, 7)


def test_result_and_goal_of_a_series_member_move_to_the_series():
    study = study_file.read_study_file(FIXTURES / "format-1-indent-series.hea").study
    assert study.dataset.target[[0, -1]].tolist() == [457, 512]
    assert study.search.goals == {study.dataset.quantity.key: Goal("minimise")}
