"""Classification of columns as conditions, ambiguous columns and excluded columns."""

import itertools
import random

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.cleaning_steps import MergeDuplicates
from hea_core.datasets.reading import read_measurements
from hea_core.tables.choices import merge_choices
from hea_core.tables.questions import AnswerRequiredError
from tests.tables.helpers import (
    FIXTURE_DIRECTORY,
    build_input_file,
    build_series,
    get_conditions,
    read_content,
    read_fixture,
)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "oxidation_ignored.csv",
            {"Oxidation temperature (°C)": [1000, 1000, 1200], "Oxidation time (h)": [1, 100, 1]},
        ),
        ("stress_ignored.csv", {"temperature": [980, 980, 1050], "Stress (MPa)": [150, 300, 150]}),
        ("time_ignored.csv", {"Temperature (°C)": [180] * 3, "Time (h)": [0.1, 2, 20]}),
        ("cold_rolling_CR.csv", {"CR(%)": [0, 50, 80]}),
        (
            "heat_treatment_headers.csv",
            {
                "Tsol": [500, 510, 505],
                "Tage": [150, 180, 200],
                "tage": [2, 12, 48],
                "aging_step1_T/℃": [150, 180, 200],
                "aging_step1_t/h": [2, 12, 48],
                "HT1: T, C": [500, 510, 505],
                "Hom_Temp(K)": [770, 780, 790],
            },
        ),
    ],
)
def test_exposure_stress_ageing_and_rolling_are_conditions(name, expected):
    dataset = read_fixture(name, basis="at").dataset
    assert {key: values[:3] for key, values in get_conditions(dataset).items()} == expected
    assert len(MergeDuplicates().apply(dataset).dataset) == len(dataset)


def test_single_property_long_layout_preserves_conditions():
    dataset = read_fixture("single_property_long_layout.csv").dataset
    assert (dataset.quantity.label, dataset.target[0]) == ("Creep rate (1/s)", 2.8e-9)
    assert get_conditions(dataset).keys() == {"Stress (MPa)", "temperature"}
    assert get_conditions(dataset)["temperature"][0] == 1226.85


@pytest.mark.parametrize("header", ["q7", "Glühdauer", "응력", "Sample thickness", "No. of cycles"])
def test_shared_levels_imply_condition_for_any_header(header):
    dataset = read_content(build_series(header, (15, 137, 2400))).dataset
    assert get_conditions(dataset) == {header: [15, 137, 2400] * 3}


@pytest.mark.parametrize(
    ("header", "levels"),
    [("Gas", ("air", "argon")), ("q7", (1, 2, 3)), ("Structure", ("bcc", "fcc"))],
)
def test_ambiguous_column_requires_answer(header, levels):
    text = build_series(header, levels)
    with pytest.raises(AnswerRequiredError, match=f'--role "{header}=condition"') as exception_info:
        read_content(text)
    dataset_with_condition, dataset_without_condition = (
        read_measurements(
            build_input_file(text), merge_choices(ReadingChoices(), answer.changes)
        ).dataset
        for answer in exception_info.value.question.answers
    )
    assert (get_conditions(dataset_with_condition), get_conditions(dataset_without_condition)) == (
        {header: list(levels) * 3},
        {},
    )


@pytest.mark.parametrize(
    ("header", "levels"), [("x", (-18, 22.5)), ("Position (mm)", (15, 30)), ("Repeat", (1, 2))]
)
def test_position_and_replicate_index_are_not_inputs(header, levels):
    reading = read_content(build_series(header, levels))
    assert (get_conditions(reading.dataset), list(reading.roles.exclusion_reasons)) == (
        {},
        [header],
    )


def test_measured_and_derived_columns_are_not_inputs():
    generator = random.Random(0)
    rows = (
        f"{alloy},{time},{load},{time * load},{generator.uniform(20, 90):.2f},"
        f"{generator.randint(701, 799)},{generator.randint(300, 600)}\n"
        for alloy, time, load in itertools.product(("MoNb", "MoTa", "NbW"), (15, 45), (20, 70))
    )
    reading = read_content("Alloy,a1,a2,a3,a4,Tq (K),HV\n" + "".join(rows))
    assert list(get_conditions(reading.dataset)) == ["a1", "a2"]
    assert list(reading.roles.exclusion_reasons) == ["a3", "a4", "Tq (K)"]


@pytest.mark.parametrize("header", ["Stress at 5% (MPa)", "Residual stress (MPa)"])
def test_measured_stress_with_round_values_is_not_an_input(header):
    text = f"Alloy,T (°C),{header},YS (MPa)\n" + "".join(
        f"{alloy},{celsius},{stress},{stress - 90}\n"
        for alloy, stresses in (("MoW", (1200, 700, 700)), ("NbW", (1200, 900, 900)))
        for celsius, stress in zip((25, 600, 800), stresses, strict=True)
    )
    assert list(get_conditions(read_content(text).dataset)) == ["temperature"]


def test_treatment_text_and_route_are_separate_conditions():
    reading = read_content("Alloy,Route,Ageing,HV\nMoW,cast,700C/4h,400\nNbW,cast,none,380\n")
    assert get_conditions(reading.dataset) == {
        "processing": ["cast"] * 2,
        "Ageing": ["700C/4h", ""],
    }


def test_temperature_adjacent_to_treatment_columns_requires_answer():
    text = "Composition,Reduction,Temperature,Time,YS\n" + "".join(
        f"{alloy},{reduction},{celsius},{hours},{celsius + reduction}\n"
        for alloy in ("CoCrNi", "CoFeNi")
        for reduction, celsius, hours in ((50, 700, 1), (80, 900, 2))
    )
    with pytest.raises(AnswerRequiredError, match="heat treatment or of the test"):
        read_content(text)
    treatment_dataset = read_content(text, roles={"Temperature": "condition"}).dataset
    assert list(get_conditions(treatment_dataset)) == ["Reduction", "Temperature", "Time"]
    test_temperature_dataset = read_content(
        text, test_temperature="Temperature", units={"Temperature": "C"}
    ).dataset
    assert get_conditions(test_temperature_dataset)["temperature"] == [700, 900] * 2


def test_lower_case_t_is_not_the_test_temperature():
    assert list(get_conditions(read_content(build_series("t", (1, 24, 48))).dataset)) == ["t"]


def test_commands_report_excluded_columns_and_accept_roles(run_cli, tmp_path):
    file = tmp_path / "lab.csv"
    file.write_text(build_series("Gas", ("air", "argon")))
    error_result = run_cli("inspect", file)
    assert (error_result.code, '--role "Gas=ignored"' in error_result.err) == (2, True)
    assert run_cli("inspect", file, "--role", "Gas=condition").table["Gas"][1] == "argon"
    train_result = run_cli("train", file, "--role", "Gas=ignored", "--out", tmp_path / "lab.hea")
    assert "Columns left out: 'Gas'" in train_result.err
    assert "Columns left out: 'Gas'" in run_cli("describe", "--file", file).err
    assert "A role is given for 'Gaz'" in run_cli("inspect", file, "--role", "Gaz=ignored").err
    assert "must be one of" in run_cli("inspect", file, "--role", "Gas=input").err


def test_misdetected_encoding_requires_encoding_option(run_cli):
    error_result = run_cli("inspect", FIXTURE_DIRECTORY / "gb18030.csv")
    assert (error_result.code, "--encoding" in error_result.err) == (2, True)
    result = run_cli("inspect", FIXTURE_DIRECTORY / "gb18030.csv", "--encoding", "gb18030")
    assert result.table.loc[0, ["target", "temperature"]].tolist() == [320, 1000]
    assert "Encoding: gb18030." in result.err
    assert (
        "Unknown encoding"
        in run_cli("inspect", FIXTURE_DIRECTORY / "gb18030.csv", "--encoding", "hex").err
    )


LEVELS = st.one_of(
    st.lists(st.integers(0, 2000), min_size=2, max_size=4, unique=True),
    st.lists(st.sampled_from([0.001, 0.1, 0.5, 2, 24, 100, 873]), min_size=2, unique=True),
    st.lists(st.sampled_from(["air", "argon", "L", "LT", "空气"]), min_size=2, unique=True),
)
HEADERS = st.from_regex(r"[qzжξ가][a-z]{2,5}\d?", fullmatch=True)


@seed(13)
@settings(max_examples=300, deadline=None, database=None)
@given(
    factors=st.dictionaries(HEADERS, LEVELS, min_size=1, max_size=3),
    alloy_count=st.integers(1, 6),
    sampled_fraction=st.sampled_from([1, 0.7, 0.3]),
    random_seed=st.integers(0, 2**16),
)
def test_condition_with_random_header_is_used_or_reported(
    factors, alloy_count, sampled_fraction, random_seed
):
    generator = random.Random(random_seed)
    alloys = [f"Mo{10 * index + 15}W{85 - 10 * index}" for index in range(alloy_count)]
    design = list(itertools.product(alloys, *factors.values()))
    design = generator.sample(design, max(2, round(sampled_fraction * len(design))))
    # Only two target values, so that a dropped condition would create duplicate rows.
    lines = [[*row, generator.choice([400, 410])] for row in design]
    text = "\n".join(",".join(map(str, line)) for line in [["Alloy", *factors, "HV"], *lines])
    choices = ReadingChoices(encoding="utf-8")
    while True:
        try:
            reading = read_measurements(build_input_file(text), choices)
            break
        except AnswerRequiredError as error:
            answer = error.question.answers[0]
            assert answer.changes["roles"].keys() <= factors.keys()
            choices = merge_choices(choices, answer.changes)
    conditions = get_conditions(reading.dataset)
    for index, header in enumerate(factors, 1):
        if header in conditions:
            assert conditions[header] == [row[index] for row in design]
        else:
            assert f"'{header}'" in " ".join(reading.messages)
    assert len(MergeDuplicates().apply(reading.dataset).dataset) == len(design)


@pytest.mark.parametrize("header", ["Température de fusion (°C)", "Trx (K)"])
def test_temperature_constant_per_alloy_is_not_an_input(header):
    text = f"Alloy,{header},T (°C),HV\n" + "".join(
        f"{alloy},{2000 + 50 * index},{celsius},{900 - celsius + index}\n"
        for index, alloy in enumerate(("MoNb", "MoTa", "NbW", "TaW"))
        for celsius in (25, 400, 600)
    )
    assert list(get_conditions(read_content(text).dataset)) == ["temperature"]


def test_rounded_measurement_that_covers_all_levels_is_not_an_input():
    series = {
        "MoNb": (15, 20, 15, 25, 15),
        "MoTa": (25, 20, 20, 15, 20),
        "NbW": (20, 25, 25, 15, 25),
    }
    text = "Alloy,A (%),YS (MPa)\n" + "".join(
        f"{alloy},{strain},{1200 - 20 * strain}\n" for alloy in series for strain in series[alloy]
    )
    assert (
        get_conditions(
            read_measurements(
                build_input_file(text), ReadingChoices(), raise_on_question=False
            ).dataset
        )
        == {}
    )


def test_series_with_unequal_replicates_is_a_condition():
    series = {"MoNb": (15, 15, 40, 90), "MoTa": (15, 40, 40, 90), "NbW": (15, 40, 90)}
    text = "Alloy,q7,HV\n" + "".join(
        f"{alloy},{level},{400 + level}\n" for alloy in series for level in series[alloy]
    )
    assert list(get_conditions(read_content(text).dataset)) == ["q7"]


@pytest.mark.parametrize("levels", [range(1, 21), (101, 102, 103)])
def test_consecutive_integers_require_answer(levels):
    with pytest.raises(AnswerRequiredError, match="'q7' may be a condition"):
        read_content(build_series("q7", levels))


@pytest.mark.parametrize(
    "levels", [(20230105, 20240611), ("01.03.2024", "05.04.2024"), ("2024-01-03", "2024-02-17")]
)
def test_dates_are_identifiers_for_any_header(levels):
    assert read_content(build_series("q7", levels)).roles.exclusion_reasons == {
        "q7": "identifier or position"
    }


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Annealed", (412, 387, 533), []),
        ("Annealed", (800, 950, 1100), ["Annealed"]),
        ("Colour after ageing", ("grey", "black", "grey"), []),
    ],
)
def test_result_of_a_treatment_is_not_an_input(header, cells, expected):
    text = f"Alloy,HV,{header}\nMoW,450,{cells[0]}\nNbW,401,{cells[1]}\nTaW,560,{cells[2]}\n"
    assert list(get_conditions(read_content(text).dataset)) == expected


@pytest.mark.parametrize(
    ("header", "levels"),
    [("Cycle no.", (10, 20, 50)), ("Pass number", (1, 2, 3)), ("Sample", ("as-cast", "rolled"))],
)
def test_factor_with_identifier_header_requires_answer(header, levels):
    with pytest.raises(AnswerRequiredError, match=f'--role "{header}=condition"'):
        read_content(build_series(header, levels))


@pytest.mark.parametrize(
    ("header", "levels"), [("Specimen", (1, 2)), ("Sample", "AB"), ("Operator", ("Li", "Kay"))]
)
def test_identifier_without_target_effect_requires_no_answer(header, levels):
    targets = {"MoW": (500, 509), "NbW": (412, 405), "TaW": (450, 452), "MoNb": (390, 383)}
    text = f"Alloy,{header},HV\n" + "".join(
        f"{alloy},{level},{value}\n"
        for alloy, values in targets.items()
        for level, value in zip(levels, values, strict=True)
    )
    reading = read_content(text)
    assert (get_conditions(reading.dataset), reading.questions) == ({}, ())


def test_two_digit_replicate_measurement_requires_no_answer():
    text = "Alloy,El (%),HV\nMoW,23,500\nMoW,17,509\nNbW,31,412\nNbW,28,405\nTaW,14,450\n"
    reading = read_content(text)
    assert (get_conditions(reading.dataset), list(reading.roles.exclusion_reasons)) == (
        {},
        ["El (%)"],
    )


def test_calcination_is_not_a_calculated_value():
    header = "Calcination temperature (°C)"
    assert list(get_conditions(read_content(build_series(header, (600, 800))).dataset)) == [header]


def test_second_formula_varying_within_alloys_requires_answer():
    levels = ["WC", "Si3N4", "Al2O3"]
    text = build_series("Counterface", levels)
    with pytest.raises(AnswerRequiredError, match='--role "Counterface=condition"'):
        read_content(text)
    dataset = read_content(text, roles={"Counterface": "condition"}).dataset
    assert get_conditions(dataset) == {"Counterface": levels * 3}
