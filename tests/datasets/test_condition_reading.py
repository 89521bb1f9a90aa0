"""Constant, blank, default and impossible conditions, routes, and censored targets."""

from dataclasses import replace

import numpy as np
import pytest

from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.cleaning import DEFAULT_CLEANING, clean_dataset
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.lab_results import build_results_template, read_results
from hea_core.datasets.report_tables import build_dataset_table
from hea_core.datasets.sample_list import read_samples
from hea_core.errors import ModelError
from hea_core.export import serialize_csv
from hea_core.study import Study
from hea_core.tables.questions import AnswerRequiredError
from tests.tables.helpers import (
    FIXTURE_DIRECTORY,
    build_input_file,
    get_conditions,
    read_content,
    read_fixture,
)

ANNEALING_HEADER = "Annealing temperature (°C)"
BLOCK_TEMPERATURES = [25] * 3 + [800] * 3 + [1200] * 3


def test_constant_temperature_applies_to_added_rows():
    study = Study.open(FIXTURE_DIRECTORY / "constant_temperature.csv")
    key = study.dataset.quantity.key
    results = build_input_file((FIXTURE_DIRECTORY / "results_1200C.csv").read_bytes())
    added = read_results(results, key, study.dataset, {}).measurements
    study = replace(study, added=(*added, Measurement({"Mo": 0.5, "W": 0.5}, key, 420.0)))
    assert get_conditions(study.dataset) == {"temperature": [1200] * 27}
    assert study.predict(["Mo22Nb32Ta17W29"])["support"][0] == "inside"
    assert study.predict(["Mo22Nb32Ta17W29"], {"temperature": 25})["support"][0] == "outside"


def test_blank_annealing_temperature_is_a_separate_state():
    study = Study.open(FIXTURE_DIRECTORY / "blank_annealing.csv")
    annealed, as_cast = (
        study.predict(["Mo22Nb32Ta17W29"], {"Annealing temperature": value}).iloc[0]
        for value in (1300, "none")
    )
    assert annealed["prediction"] == pytest.approx(378, abs=8)
    assert as_cast["prediction"] == pytest.approx(541, abs=8)
    assert np.isnan(as_cast[ANNEALING_HEADER])


def test_results_form_round_trip_preserves_presence_flags():
    dataset = Study.open(FIXTURE_DIRECTORY / "blank_annealing.csv").dataset
    states = [
        {f"{ANNEALING_HEADER} given": "no"},
        {ANNEALING_HEADER: 1400.0, f"{ANNEALING_HEADER} given": "yes"},
    ]
    form = build_results_template(
        dataset, [DesignPoint({"Mo": 0.5, "W": 0.5}, state) for state in states]
    )
    form[dataset.quantity.label] = [500.0, 380.0]
    parsed_results = read_results(
        build_input_file(serialize_csv(form)),
        "Hardness (HV)",
        dataset,
        dataset.get_default_conditions(),
    )
    assert [measurement.conditions for measurement in parsed_results.measurements] == states


@pytest.mark.parametrize("untreated_text", ["", "-", "as-cast"])
def test_sparse_annealing_temperature_is_not_dropped(untreated_text):
    rows = "".join(f"Mo{x}W{100 - x},{untreated_text},{400 + x}\n" for x in range(10, 18))
    annealed = "".join(f"Nb{x}W{100 - x},1200,{300 + x}\n" for x in range(10, 18))
    rows += annealed if untreated_text == "as-cast" else "NbW,1200,300\nTaW,1400,310\n"
    dataset = clean_dataset(
        read_content(f"Alloy,{ANNEALING_HEADER},HV\n{rows}").dataset, DEFAULT_CLEANING
    ).dataset
    assert get_conditions(dataset)[f"{ANNEALING_HEADER} given"][7:9] == ["no", "yes"]
    assert get_conditions(dataset)[ANNEALING_HEADER][8] == 1200


def test_temperature_once_per_block_requires_answer(run_cli):
    file = FIXTURE_DIRECTORY / "temperature_once_per_block.csv"
    with pytest.raises(AnswerRequiredError, match="line 6, below '800'"):
        read_fixture(file.name)
    table = run_cli("inspect", file, "--blank", "Test temperature (°C)=above").table
    assert table["temperature"].tolist() == BLOCK_TEMPERATURES
    study = Study.open(file, blanks={"Test temperature (°C)": "empty"})
    assert get_conditions(study.dataset)["temperature"][3:6] == [800, 25, 25]


def test_durations_with_cell_units_are_numeric():
    dataset = read_content("Alloy,Ageing time (h),Life\nMoW,30 min,910 h\nMoW,2 h,42 h\n").dataset
    assert get_conditions(dataset) == {"Ageing time (h)": [0.5, 2]}
    assert (dataset.quantity.label, dataset.target.tolist()) == ("Life (h)", [910, 42])


def test_route_once_per_block_requires_answer():
    text = "Route,Alloy,HV\ncast,MoW,400\n,NbW,410\nannealed,MoW,350\n,NbW,360\n"
    with pytest.raises(AnswerRequiredError, match="as above"):
        read_content(text)
    routes = get_conditions(read_content(text, blanks={"Route": "above"}).dataset)["processing"]
    assert routes == ["cast", "cast", "annealed", "annealed"]


def test_merged_temperature_cells_are_filled_in_ods():
    assert (
        get_conditions(read_fixture("temperature_merged.ods").dataset)["temperature"]
        == BLOCK_TEMPERATURES
    )


def test_default_conditions_are_a_measured_combination():
    dataset = read_fixture("default_pair_unmeasured.csv").dataset
    temperature, time = dataset.samples.conditions
    assert dataset.get_default_conditions() == {temperature: 0, time: 0}
    assert dataset.get_default_conditions({temperature: 750.0}) == {temperature: 750, time: 2}
    assert dataset.get_default_conditions({temperature: 910.0}) == {temperature: 910, time: 1}
    assert dataset.get_default_conditions({time: 2.0}) == {temperature: 750, time: 2}


def test_partial_conditions_are_completed_with_global_default(strength):
    conditions = strength.dataset.get_default_conditions({"temperature": 1000.0})
    assert conditions == {"processing": "CAST", "temperature": 1000}
    assert strength.dataset.get_default_conditions({"temperature": 23.0})["processing"] == "CAST"


@pytest.mark.parametrize("celsius", [-500, 1e9])
def test_out_of_range_temperature_is_rejected(strength, run_cli, tmp_path, celsius):
    with pytest.raises(ModelError, match="Impossible test temperature"):
        strength.predict(["MoW"], {"temperature": celsius})
    assert run_cli("predict", "strength", "MoW", f"--temperature={celsius}").code == 2
    file = tmp_path / "list.csv"
    file.write_text(f"Alloy,T (°C)\nMoW,25\nMoW,{celsius}\n")
    table = run_cli("predict", "strength", "--file", file).table
    assert table["prediction"].isna().tolist() == [False, True]
    assert "impossible test temperature" in table["status"][1]


def test_temperature_option_selects_the_only_exposure_temperature():
    table = Study.open(FIXTURE_DIRECTORY / "oxidation_ignored.csv").predict(
        ["MoW"], {"temperature": 1200}
    )
    assert table["Oxidation temperature (°C)"][0] == 1200


def test_processing_text_is_grouped_into_overridable_routes():
    texts = [f"annealed at {800 + 10 * i} C" for i in range(32)] + ["Arc melted", "MA + SPS"]
    content = "Alloy,Processing,HV\n" + "".join(
        f"MoW,{text},{400 + len(text) % 2}\n" for text in texts
    )
    dataset = clean_dataset(read_content(content).dataset, DEFAULT_CLEANING).dataset
    assert get_conditions(dataset)["processing"] == ["annealed"] * 32 + ["cast", "powder"]
    overridden_dataset = read_content(content, routes={"ma+sps": "sintered"}).dataset
    assert get_conditions(overridden_dataset)["processing"][-1] == "sintered"
    results = build_input_file("Alloy,Processing,HV\nNbW,MA + SPS,300\n")
    (added,) = read_results(results, "HV", overridden_dataset, {}).measurements
    assert added.conditions == {"processing": "sintered"}


def test_real_processing_text_is_grouped(external_data_directory):
    path = external_data_directory / "uploads" / "messy_mech.csv"
    study = Study.open(path, target="Yield strength (MPa)", basis="at")
    routes = set(get_conditions(study.dataset)["processing"])
    assert {"cast", "annealed", "wrought", "powder"} <= routes
    assert len(routes) <= 8


def test_stopped_compression_tests_are_lower_bounds(strength):
    dataset = strength.with_target("Compressive strain (%)").dataset
    assert (len(dataset), dataset.censoring.sum()) == (161, 56)
    assert (dataset.censoring == (dataset.target >= 50)).all()
    assert strength.dataset.censoring is None
    exported_dataset = read_content(serialize_csv(build_dataset_table(dataset))).dataset
    assert (exported_dataset.censoring == dataset.censoring).all()


def test_cached_example_arrays_are_read_only(strength):
    dataset = strength.dataset
    for array in (dataset.target, dataset.alloys.fractions, *dataset.samples.conditions.values()):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = array[1]


def test_blank_treatment_is_category_in_dataset_and_sample_list():
    text = "Alloy,Heat treatment,HV\n" + "".join(
        f"{alloy},{treatment},{hardness + 9 * index}\n"
        for index, alloy in enumerate(("MoW", "NbW", "TaW"))
        for treatment, hardness in (("", 300), ("1200C/24h", 500), ("1400C/24h", 600))
    )
    dataset = read_content(text).dataset
    assert get_conditions(dataset)["processing"][:3] == ["none", "1200C/24h", "1400C/24h"]
    input_file = build_input_file("Alloy,Heat treatment\nMoW,\nMoW,1200C/24h\n")
    sample_list = read_samples(input_file, ReadingChoices(), reference_dataset=dataset)
    assert sample_list.samples.conditions["processing"].tolist() == ["none", "1200C/24h"]


def test_route_blank_in_all_rows_of_alloy_is_missing():
    dataset = read_content("Alloy,Route,HV\nMoW,cast,500\nTaW,rolled,450\nNbW,,400\n").dataset
    assert get_conditions(dataset)["processing"] == ["cast", "rolled", ""]
    sample_list = read_samples(
        build_input_file("Alloy,Route\nMoW,\nNbW,cast\n"),
        ReadingChoices(),
        reference_dataset=dataset,
    )
    assert "'Processing' is blank in 1 rows" in " ".join(sample_list.notes)


def test_condition_unit_is_inferred_from_cells():
    dataset = read_content("Alloy,Ageing time,HV\nMoW,2 h,500\nMoW,24 h,520\nNbW,2 h,400\n").dataset
    input_file = build_input_file("Alloy,Ageing time\nMoW,30 min\nNbW,120 min\n")
    sample_list = read_samples(input_file, ReadingChoices(), reference_dataset=dataset)
    assert sample_list.samples.conditions["Ageing time"].tolist() == [0.5, 2]


def test_blank_route_in_a_compilation_is_unreported():
    dataset = read_content("Alloy,Route,HV,DOI\nMoW,cast,500,10.1/a\nMoW,,480,10.1/b\n").dataset
    assert get_conditions(dataset)["processing"] == ["cast", ""]
