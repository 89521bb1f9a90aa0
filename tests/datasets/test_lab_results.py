from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hea_core import export
from hea_core.datasets import lab_results
from hea_core.datasets.added_measurements import Measurement, append_measurements
from hea_core.datasets.design_points import DesignPoint
from hea_core.errors import AmbiguousBasisError, HeaError
from hea_core.study import Study
from hea_core.tables.choices import CellCorrection
from hea_core.tables.input_file import InputFile

ROOM_TEMPERATURE = {"temperature": 25.0}
MO50W50 = {"Mo": 0.5, "W": 0.5}


def read_csv_results(text, header, dataset, basis=None):
    return lab_results.read_results(
        InputFile("new.csv", text.encode()), header, dataset, ROOM_TEMPERATURE, basis
    )


def test_append_measurements_adds_rows_and_new_element(synthetic_dataset):
    measurement = Measurement({"Mo": 0.5, "Re": 0.5}, "YS (MPa)", 1234.0, ROOM_TEMPERATURE)
    extended_dataset = append_measurements(
        synthetic_dataset, [measurement, replace(measurement, conditions={})]
    )
    assert extended_dataset.target[-2:].tolist() == [1234, 1234]
    assert extended_dataset.alloys.formulas() == [
        *synthetic_dataset.alloys.formulas(),
        "Mo50Re50",
        "Mo50Re50",
    ]
    assert extended_dataset.samples.conditions["temperature"][-2:] == pytest.approx(
        [25, np.nan], nan_ok=True
    )
    assert (
        len(set(extended_dataset.lines))
        == len(extended_dataset.other_columns["note"])
        == len(extended_dataset.sources)
        == 62
    )


def test_added_measurements_stay_with_their_target(strength):
    first, second = strength.dataset.quantity.key, "Compressive strain (%)"
    study = replace(strength, added=(Measurement(MO50W50, first, 987.6, ROOM_TEMPERATURE),))
    switched = study.with_target(second)
    assert len(switched.dataset) == len(strength.with_target(second).dataset)
    assert 987.6 in switched.with_target(first).dataset.target


def test_added_measurement_changes_prediction_and_support(synthetic_dataset):
    table = pd.DataFrame(
        {"Formula": synthetic_dataset.alloys.formulas(), "YS (MPa)": synthetic_dataset.target}
    )
    study = Study.open(table, target="YS (MPa)")
    added = (lab_results.parse_result("Mo50Ti50", 2500, study.dataset, {}),)
    before, after = (s.predict(["Mo50Ti50"]) for s in (study, replace(study, added=added)))
    assert after["prediction"][0] > before["prediction"][0] + 100
    assert (before["support"][0], after["support"][0]) == ("outside", "inside")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_partly_filled_template_round_trips(strength, suffix):
    dataset = strength.dataset
    conditions = {"processing": "CAST", "temperature": 1000.0}
    template = lab_results.build_results_template(
        dataset, [DesignPoint(MO50W50, conditions), DesignPoint({"Nb": 0.5, "Ta": 0.5}, conditions)]
    )
    template.iloc[0, -1] = 640.0
    source = InputFile(f"form.{suffix}", getattr(export, f"serialize_{suffix}")(template))
    _, header = lab_results.find_result_columns(source, dataset)
    results = lab_results.read_results(source, header, dataset, dataset.get_default_conditions())
    assert results == lab_results.LabResults(
        (Measurement(MO50W50, dataset.quantity.key, 640.0, conditions),), ()
    )


def test_read_results_converts_units_and_notes_assumptions(synthetic_dataset):
    text = "Alloy,Strength (GPa)\nMoW,1.2\nMoXx,1.3\nNbTa,0.8\nMoNb,0.9\n"
    results = read_csv_results(text, "Strength (GPa)", synthetic_dataset)
    assert results.measurements[0] == Measurement(MO50W50, "YS (MPa)", 1200.0, ROOM_TEMPERATURE)
    assert len(results.measurements) == 3
    for expected_note in ("Line 3 is left out", "from GPa to MPa", "is taken as 25"):
        assert expected_note in " ".join(results.notes)


def test_element_columns_require_basis(synthetic_dataset):
    text = "Mo,W,YS (MPa)\n50,50,900\n40,60,950\n"
    with pytest.raises(AmbiguousBasisError):
        read_csv_results(text, "YS (MPa)", synthetic_dataset)
    first = read_csv_results(text, "YS (MPa)", synthetic_dataset, "wt").measurements[0]
    assert first.composition["Mo"] == pytest.approx(0.657, abs=0.001)


def test_read_results_rejects_incompatible_unit(synthetic_dataset):
    with pytest.raises(HeaError, match="cannot be turned into MPa"):
        read_csv_results("Alloy,Elongation (%)\nMoW,12\n", "Elongation (%)", synthetic_dataset)


@pytest.mark.parametrize(
    ("formula", "value", "message"), [("MoXx", 900, "Xx"), ("MoW", -900, "900")]
)
def test_parse_result_validates_formula_and_value(synthetic_dataset, formula, value, message):
    with pytest.raises(HeaError, match=message):
        lab_results.parse_result(formula, value, synthetic_dataset, ROOM_TEMPERATURE)


def test_hardness_is_not_converted_to_strength(synthetic_dataset):
    with pytest.raises(HeaError, match="is in HV, which cannot be turned into MPa"):
        read_csv_results("Alloy,Hardness (HV)\nMoW,400\n", "Hardness (HV)", synthetic_dataset)


@pytest.mark.parametrize("header", ["Hardness (MPa)", "Hardness", "UTS (MPa)"])
def test_other_property_in_compatible_unit_is_rejected(synthetic_dataset, header):
    with pytest.raises(HeaError, match=r"holds (hardness|strength), but the target is"):
        read_csv_results(f"Alloy,{header}\nMoW,5200\n", header, synthetic_dataset)


@pytest.mark.parametrize(("text", "route"), [("as-cast", "CAST"), ("Annealed", "ANNEAL")])
def test_route_spelling_maps_to_measured_category(strength, text, route):
    results = read_csv_results(
        f"Alloy,Processing,YS (MPa)\nMoW,{text},900\n", "YS (MPa)", strength.dataset
    )
    assert results.measurements[0].conditions["processing"] == route


def test_repeated_upload_adds_only_new_rows(strength):
    text = "Alloy,Processing,YS (MPa)\nMoW,cast,900\nNbW,cast,950\n"
    study = replace(
        strength, added=read_csv_results(text, "YS (MPa)", strength.dataset).measurements
    )
    with pytest.raises(HeaError, match="already in the data"):
        read_csv_results(text, "YS (MPa)", study.dataset)
    results = read_csv_results(f"{text}TaW,cast,990\n", "YS (MPa)", study.dataset)
    assert [measurement.value for measurement in results.measurements] == [990]
    assert "Line 2 is left out: it is already in the data." in results.notes


def test_duplicate_upload_is_detected_with_default_conditions(synthetic_dataset):
    dataset = append_measurements(
        synthetic_dataset, [Measurement(MO50W50, "YS (MPa)", 900.0, ROOM_TEMPERATURE)]
    )
    with pytest.raises(HeaError, match="already in the data"):
        lab_results.read_results(
            InputFile("new.csv", b"Alloy,YS (MPa)\nMoW,900\n"), "YS (MPa)", dataset, {}
        )
    assert lab_results.parse_result("MoW", 900, dataset, {"temperature": 800.0}).value == 900


def test_duplicate_upload_is_detected_among_rows_removed_by_cleaning(synthetic_dataset):
    source = InputFile("new.csv", b"Alloy,YS (MPa)\nMoW,900\n")
    added = lab_results.read_results(
        source, "YS (MPa)", synthetic_dataset, ROOM_TEMPERATURE
    ).measurements
    with pytest.raises(HeaError, match="already in the data"):
        lab_results.read_results(
            source, "YS (MPa)", synthetic_dataset, ROOM_TEMPERATURE, added=added
        )


def test_uploaded_bound_stays_censored(synthetic_dataset):
    results = read_csv_results("Alloy,YS (MPa)\nMoW,>900\nNbW,800\n", "YS (MPa)", synthetic_dataset)
    assert append_measurements(synthetic_dataset, results.measurements).censoring[-3:].tolist() == [
        0,
        1,
        0,
    ]


@pytest.mark.parametrize("has_corrected_value", [False, True])
def test_corrected_and_excluded_rows_are_not_new_results(has_corrected_value):
    header = "Hardness (HV)"
    table = pd.DataFrame(
        [(f"Mo{10 + 3 * i}Nb{60 - 3 * i}Ta30", 400 + 11 * i) for i in range(16)],
        columns=["Formula", header],
    )
    study = Study.open(table[:-1].copy())
    corrections = (CellCorrection(2, header, "392"), CellCorrection(4, header, "425"))
    study = replace(study, choices=replace(study.choices, corrections=corrections))
    study = study.exclude_rows([4], "cracked")
    if has_corrected_value:
        table.loc[2, header] = 425

    with pytest.warns(Warning, match="Line") as records:
        updated = study.add_measurements(table)
    assert [result.value for result in updated.added] == [565]
    notes = " ".join(str(record.message) for record in records)
    assert all(f"Line {line} is left out: the study's file has it" in notes for line in (2, 4))
    assert study.validate_predictions(table)["in_training"].tolist() == [True] * 15 + [False]
