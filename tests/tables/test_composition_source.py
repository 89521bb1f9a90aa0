"""Selection of the composition columns and the default target in ambiguous tables."""

import pandas as pd
import pytest

from hea_core.chemistry.formula import parse_formula
from hea_core.cli.common import format_message
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.reading import read_measurements
from hea_core.datasets.sample_list import read_samples
from hea_core.errors import TableError
from hea_core.study import Study
from hea_core.tables.dataframes import serialize_frame
from hea_core.tables.questions import AnswerRequiredError
from tests.tables.helpers import (
    FIXTURE_DIRECTORY,
    build_input_file,
    get_atomic_percentages,
    read_content,
    read_fixture,
)


def test_unavailable_ratio_excludes_row():
    reading = read_fixture("ratio_na.csv")
    assert reading.is_usable.tolist() == [True, False, True, True, False, True]


def test_unavailable_amount_is_zero_if_total_is_complete():
    reading = read_content("Mo at%,Nb at%,W at%,HV\n40,NaN,60,400\nBal.,n/a,60,410\n")
    assert get_atomic_percentages(reading.dataset) == [{"Mo": 40, "W": 60}]


def test_conflicting_element_sets_require_answer():
    with pytest.raises(AnswerRequiredError, match='--role "B2_Ru=composition"'):
        read_fixture("two_phase_compositions.csv")
    for header, expected in (("B2_Ru", {"Ru": 50, "Ti": 50}), ("BCC_Ta", {"Mo": 20, "Ta": 80})):
        reading = read_fixture(
            "two_phase_compositions.csv", basis="at", roles={header: "composition"}
        )
        assert (get_atomic_percentages(reading.dataset)[0], reading.dataset.samples.conditions) == (
            expected,
            {},
        )


@pytest.mark.parametrize(
    "text",
    [
        "Formula,Mo at%,W at%,HV\nMo20W80,70,30,400\n",
        "Matrix,Coating,HV\nMo20W80,Nb70Ta30,400\n",
        "Mo,W,Mo,W,HV\n20,80,70,30,400\n",
    ],
)
def test_conflicting_compositions_require_answer(text):
    with pytest.raises(AnswerRequiredError, match="2 complete compositions"):
        read_content(text, basis="at")


@pytest.mark.parametrize(
    ("header", "column"),
    [
        ("Mo nominal,W nominal,Mo EDS,W EDS,HV", "W EDS"),
        ("Nominal (at%),,EDS (at%),,HV\nMo,W,Mo,W,", "W, EDS (at%)"),
    ],
)
def test_composition_role_selects_element_set(header, column):
    text = f"{header}\n20,80,22,78,400\n"
    assert get_atomic_percentages(read_content(text, basis="at").dataset) == [{"Mo": 20, "W": 80}]
    selected_reading = read_content(text, basis="at", roles={column: "composition"})
    assert get_atomic_percentages(selected_reading.dataset) == [{"Mo": 22, "W": 78}]


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [
        ("poisson_ratio_as_vanadium.csv", 0, {"Mo": 25.93, "Nb": 48.15, "Ta": 9.26, "W": 16.67}),
        ("supercell_counts.csv", 0, {"Mo": 11.11, "Nb": 51.85, "Ta": 20.37, "W": 16.67}),
        ("intermetallic_ratio_refused.csv", 4, {"Ta": 25, "W": 75}),
    ],
)
def test_ratio_scale_accepts_atom_counts(name, row, expected):
    messages = read_measurements(
        build_input_file((FIXTURE_DIRECTORY / name).read_bytes()),
        ReadingChoices(),
        raise_on_question=False,
    ).messages
    assert "--amounts ratio" in " ".join(map(format_message, messages))
    reading = read_fixture(name, amounts="ratio")
    assert (reading.is_usable.all(), get_atomic_percentages(reading.dataset)[row]) == (
        True,
        expected,
    )


@pytest.mark.parametrize("formula", ["Mo6Nb54", "Mo6-Nb54", "Mo-Nb9"])
def test_parse_formula_accepts_atom_counts_with_optional_dashes(formula):
    assert parse_formula(formula, as_ratios=True) == pytest.approx({"Mo": 0.1, "Nb": 0.9})


def test_parse_formula_preserves_base_element_with_ratios():
    assert parse_formula("Nb-10Hf", "at", as_ratios=True) == pytest.approx({"Nb": 0.9, "Hf": 0.1})


@pytest.mark.parametrize(
    ("name", "target", "excluded_header"),
    [
        ("atom_count_as_nitrogen.csv", "E_f", "N_AT"),
        ("total_elongation_as_tellurium.csv", "YS [MPa]", "TE [%]"),
    ],
)
def test_abbreviated_header_is_not_element_column(name, target, excluded_header):
    reading = read_fixture(name)
    assert (reading.is_usable.all(), reading.dataset.quantity.key) == (True, target)
    assert set(reading.dataset.alloys.elements) == {"Mo", "Nb", "Ta", "W"}
    assert list(reading.roles.exclusion_reasons) == [excluded_header]


def test_descriptor_columns_are_not_composition():
    with pytest.raises(TableError, match="No composition"):
        read_fixture("descriptors_as_elements.csv", basis="at")


@pytest.mark.parametrize("elements", ["Fe,Ni,Co", "FE,NI,CO"])
@pytest.mark.parametrize("descriptors", ["0.01,0.02,0.01", "41.2,0.7,910"])
def test_complete_fractions_exclude_trailing_symbol_columns(elements, descriptors):
    rows = "".join(f"{row},8.5,{descriptors},12\n" for row in (".6,.3,.1", ".5,.2,.3"))
    reading = read_content(f"{elements},VEC,SI,TI,TC,CTE\n{rows}", basis="at")
    assert get_atomic_percentages(reading.dataset)[0] == {"Fe": 60, "Ni": 30, "Co": 10}


def test_element_columns_override_dash_name():
    reading = read_fixture("name_vs_columns.csv")
    alloys = get_atomic_percentages(reading.dataset)
    assert alloys[0]["Nb"] == pytest.approx(12, abs=0.02)
    assert alloys[4]["O"] == pytest.approx(1.59, abs=0.02)
    assert "'Ti-12Nb-4Sn' matches them only as at%" in reading.remarks[0]
    assert reading.remarks[2] == "converted from wt%"


def test_row_comment_does_not_override_title_basis():
    reading = read_fixture("note_mentions_at.xlsx")
    alloy = get_atomic_percentages(reading.dataset)[reading.dataset.lines.tolist().index(10)]
    assert (alloy["Nb"], alloy["Mo"]) == (63.72, 12.99)
    assert set(reading.remarks) == {"converted from wt%"}


def test_ignored_element_with_balance_adds_note():
    reading = read_content("Nb,Hf at%,Ti at%,HV\nBal.,10,5,200\n", roles={"Ti at%": "ignored"})
    assert (
        "'Ti at%' is not read as composition, so its amount goes to the balance." in reading.notes
    )


def test_bracket_amount_applies_per_element_if_total_requires_it():
    alloys = get_atomic_percentages(read_fixture("bracket_each.csv").dataset)
    assert alloys[0] == {"Nb": 40, "Mo": 20, "Ta": 20, "W": 20}
    assert alloys[2] == {"Nb": 29.4, "Ti": 39.2, "Zr": 29.4, "O": 2}


def test_dataframe_index_provides_formulas():
    frame = pd.DataFrame({"HV": [400, 450]}, index=["MoW", "Nb25W75"])
    dataset = Study.open(frame).reading.dataset
    assert dataset.alloys.formulas() == ["Mo50W50", "W75Nb25"]
    assert serialize_frame(frame.reset_index()).content.startswith(b"index,HV")


@pytest.mark.parametrize("separator", [", ", "; ", "\t"])
def test_read_samples_splits_single_line_of_formulas(separator):
    formulas = ["MoNbTaW", "Mo20Nb30Ta25W25", "NbTaW"]
    sample_list = read_samples(build_input_file(separator.join(formulas)), ReadingChoices())
    assert (sample_list.formulas.tolist(), len(sample_list.samples)) == (formulas, 3)


def test_header_detection_skips_template_instructions():
    reading = read_fixture("template_example_row.xlsx")
    assert reading.table.line_numbers[0] == 6
    assert (reading.dataset.quantity.label, reading.dataset.target[0]) == ("Hardness (Pa)", 4.61e9)


def test_formation_energy_has_no_unit():
    assert read_fixture("formation_energy_as_fahrenheit.csv").dataset.quantity.label == "E f"


def test_exponent_with_spaces_is_parsed():
    assert read_fixture("spaced_exponent.csv").dataset.target[1:3].tolist() == [531, 364]


@pytest.mark.parametrize("target", [None, "compressive yield strength"])
def test_long_layout_merges_property_synonyms(target):
    dataset = read_fixture("long_synonyms.csv", target=target).dataset
    assert (len(dataset), dataset.samples.conditions) == (7, {})


def test_default_target_is_not_descriptor():
    assert read_fixture("default_target_descriptor.csv").dataset.quantity.key == "Elongation"


def test_atom_count_columns_provide_composition():
    dataset = read_content(
        "n_Mo,n_Nb,HV\n6,48,300\n18,36,350\n", amounts="ratio", basis="at"
    ).dataset
    assert get_atomic_percentages(dataset) == [
        {"Mo": 11.11, "Nb": 88.89},
        {"Mo": 33.33, "Nb": 66.67},
    ]
