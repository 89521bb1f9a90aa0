import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hea_core.datasets import cleaning_steps
from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.design_points import DesignPoint
from hea_core.design.search import Goal, Limit, Objective, Search
from hea_core.errors import StudyFileError
from hea_core.models.recipe import Recipe
from hea_core.persistence import study_file
from hea_core.study import Study
from hea_core.tables.choices import CellCorrection
from hea_core.tables.input_file import InputFile
from tests.samples import TARGET, make_synthetic_study

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1.hea"


def make_populated_study():
    """Return a study with non-default fields, equal to the one stored in `FORMAT_1`."""
    study = make_synthetic_study()
    return replace(
        study,
        choices=replace(
            study.choices,
            target=TARGET,
            roles={"Batch": "ignored"},
            corrections=(CellCorrection(3, TARGET, "512"),),
        ),
        added=(Measurement(target=TARGET, composition={"Mo": 0.5, "W": 0.5}, value=430.0),),
        cleaning=(
            cleaning_steps.KeepCategories(column="Batch", keep=("B0",)),
            cleaning_steps.AssumeRoomTemperature(enabled=False),
            cleaning_steps.DropColumns(most_missing=0.5),
            cleaning_steps.DropIncompleteRows(enabled=True),
            cleaning_steps.EngineeringStress(test="tension"),
            cleaning_steps.MergeDuplicates(),
            cleaning_steps.RemoveSigmaOutliers(enabled=True, sigmas=2.5),
            cleaning_steps.RemoveDbscanOutliers(radius=0.9),
        ),
        recipe=Recipe("ridge", {"alpha": 0.5}, ("x_Mo", "x_Nb", "x_W"), scaling="minmax", seed=7),
        search=Search(
            elements=("Mo", "Nb", "W"),
            goals={TARGET: Goal("value", 500.0)},
            bounds={"W": Limit(5, 60)},
            limits={"density": Limit(high=14.0)},
            prices={"W": 40.0},
            objectives=(Objective(), Objective("density", maximise=False)),
            step=5,
        ),
        shortlist=(DesignPoint({"Mo": 0.2, "Nb": 0.3, "W": 0.5}),),
        pinned=(DesignPoint({"Nb": 0.6, "Ta": 0.4}),),
    )


@pytest.fixture(scope="module")
def serialized_study():
    return study_file.serialize_study(make_populated_study())


def rewrite_archive(content, modify_record=lambda record: None, upload=None):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        record, upload = json.loads(archive.read("study.json")), upload or archive.read("upload")
    modify_record(record)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("study.json", json.dumps(record))
        archive.writestr("upload", upload)
    return buffer.getvalue()


def test_study_round_trips(serialized_study):
    opened = study_file.deserialize_study(serialized_study)
    assert opened.study == make_populated_study()
    assert opened.describe_drift() is None
    assert study_file.serialize_study(opened.study) == serialized_study


def test_format_1_file_opens_with_all_fields():
    opened = study_file.read_study_file(FORMAT_1)
    assert opened.study == replace(make_populated_study(), source=opened.study.source)
    assert len(pd.read_csv(io.BytesIO(opened.study.source.content))) == 40
    assert opened.describe_drift() is None


def test_archive_contains_only_json_and_upload(serialized_study):
    with zipfile.ZipFile(io.BytesIO(serialized_study)) as archive:
        assert archive.namelist() == ["study.json", "upload"]
        assert archive.read("upload") == make_populated_study().source.content
        assert json.loads(archive.read("study.json"))["format"] == 2


def test_load_study_warns_of_drift_and_names_changed_library(serialized_study, tmp_path):
    def simulate_older_libraries(record):
        record["predictions"][0] += 12
        record["versions"]["numpy"] = "1.0"

    (tmp_path / "old.hea").write_bytes(rewrite_archive(serialized_study, simulate_older_libraries))
    with pytest.warns(UserWarning, match=rf"up to 12\.0 HV.*numpy 1\.0 to {np.__version__}"):
        study_file.load_study(tmp_path / "old.hea")


def test_study_with_ambiguous_unit_opens_and_accepts_unit_option(run_cli, tmp_path):
    rows = [f"Mo{10 * w}W{100 - 10 * w},{t},{2000 - t}" for w in range(1, 9) for t in (600, 900)]
    upload = "\n".join(["Alloy,Temperature,YS (MPa)", *rows]).encode()
    study = Study(InputFile("t.csv", upload), ReadingChoices(units={"Temperature": "°C"}))
    path = tmp_path / "old.hea"
    path.write_bytes(
        rewrite_archive(
            study_file.serialize_study(study), lambda r: r["study"]["choices"].update(units={})
        )
    )
    assert "could be °C, K or °F" in study_file.read_study_file(path).describe_drift()
    assert run_cli("predict", path, "MoW").code == 2
    result = run_cli("predict", path, "MoW", "--unit", "Temperature=C", "--temperature", 900)
    assert result.table.prediction[0] == pytest.approx(1100, abs=10)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda serialized_study: serialized_study[: len(serialized_study) // 2], "cut short"),
        (lambda serialized_study: b"", "not a study"),
        (lambda serialized_study: b"formula,HV\nMoW,300\n", "not a study"),
        (lambda serialized_study: bytes(study_file.MAX_FILE_BYTES + 1), "limit of 40 MB"),
        (
            lambda serialized_study: rewrite_archive(
                serialized_study, upload=bytes(study_file.MAX_FILE_BYTES + 1)
            ),
            "40 MB",
        ),
        (
            lambda serialized_study: rewrite_archive(
                serialized_study, lambda r: r.update(format=3)
            ),
            "newer",
        ),
        (
            lambda serialized_study: rewrite_archive(serialized_study, lambda r: r.pop("study")),
            "at study: Field required",
        ),
        (
            lambda serialized_study: rewrite_archive(
                serialized_study, lambda r: r["study"]["search"].update(step=7)
            ),
            "7 at%",
        ),
    ],
)
def test_invalid_file_error_names_cause(serialized_study, corrupt, message):
    with pytest.raises(StudyFileError, match=message):
        study_file.deserialize_study(corrupt(serialized_study))


@settings(max_examples=400)
@given(position=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255))
def test_changed_byte_is_rejected_or_has_no_effect(serialized_study, position, byte):
    content = bytearray(serialized_study)
    content[int(position * len(content))] = byte
    try:
        opened = study_file.deserialize_study(bytes(content))
    except StudyFileError:
        return
    assert opened == study_file.deserialize_study(serialized_study)


def iterate_entries(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from iterate_entries(child)


@pytest.mark.parametrize(
    "value",
    [None, "x", -1, 1e308, 10**400, float("nan"), [], {"x": []}],
    ids=lambda value: str(value)[:9],
)
def test_arbitrary_record_value_opens_or_raises_study_file_error(serialized_study, value):
    with zipfile.ZipFile(io.BytesIO(serialized_study)) as archive:
        entry_count = len(list(iterate_entries(json.loads(archive.read("study.json")))))
    rejected_count = 0
    for position in range(entry_count):

        def modify_record(record, position=position):
            node, key = list(iterate_entries(record))[position]
            node[key] = value

        try:
            study_file.deserialize_study(rewrite_archive(serialized_study, modify_record))
        except StudyFileError:
            rejected_count += 1
    assert rejected_count > 10


def test_failed_save_preserves_existing_file(tmp_path, monkeypatch):
    path = tmp_path / "work.hea"
    study_file.save_study(make_populated_study(), path)

    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(StudyFileError, match="No space left"):
        study_file.save_study(make_synthetic_study(), path)
    assert study_file.read_study_file(path).study == make_populated_study()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("algorithm", "parameters", "message"),
    [
        ("lightgbm", {"machines": "127.0.0.1:1"}, "Unknown parameter 'machines'"),
        ("ridge", {"alpha": -1}, "Invalid alpha=-1"),
        ("xgboost", {"n_estimators": 10**9}, "Invalid n_estimators"),
    ],
)
def test_unsafe_parameters_are_rejected_before_training(
    serialized_study, algorithm, parameters, message
):
    def change_recipe(record):
        record["study"]["recipe"].update(algorithm=algorithm, parameters=parameters)

    with pytest.raises(StudyFileError, match=message):
        study_file.deserialize_study(rewrite_archive(serialized_study, change_recipe))


@pytest.mark.parametrize("method", [zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2])
def test_other_compression_methods_are_rejected(serialized_study, method):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(serialized_study)) as source,
        zipfile.ZipFile(buffer, "w", method) as copy,
    ):
        for name in source.namelist():
            copy.writestr(name, source.read(name))
    with pytest.raises(StudyFileError, match="expected stored or deflated"):
        study_file.deserialize_study(buffer.getvalue())


def test_corrupt_zstandard_member_is_rejected(run_cli):
    result = run_cli("inspect", FORMAT_1.with_name("damaged_zstd.hea"))
    assert result.code == 2
    assert "expected stored or deflated" in result.err
