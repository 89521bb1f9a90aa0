import pytest

from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.sample_list import read_samples
from hea_core.errors import AmbiguousBasisError, TableError
from hea_core.tables.questions import AmbiguousAmountsError, AmbiguousScaleError
from tests.tables.helpers import build_input_file, get_atomic_percentages, read_content

C103 = {"Nb": 92.57, "Hf": 5.41, "Ti": 2.02}  # Nb-10Hf-1Ti in wt%.


@pytest.mark.parametrize(
    "headers",
    [
        "Mo,Nb,W",
        "mo,nb,w",
        "MO,NB,W",
        "x_Mo,x_Nb,x_W",
        "xMo,xNb,xW",
        "C.mo,C.nb,C.w",
        "c(Mo),c(Nb),c(W)",
        "Mo %,Nb %,W %",
        "Mo content,Nb content,W content",
        "Molybdenum,Niobium,Tungsten",
        "Molybdenum (Mo),Niobium (Nb),Tungsten (W)",
    ],
)
def test_element_headers_without_basis_require_basis(headers):
    text = f"{headers},HV\n20,30,50,400\n50,,50,450\n"
    assert get_atomic_percentages(read_content(text, basis="at").dataset) == [
        {"Mo": 20, "Nb": 30, "W": 50},
        {"Mo": 50, "W": 50},
    ]
    with pytest.raises(AmbiguousBasisError, match="at% or wt%"):
        read_content(text)


@pytest.mark.parametrize(
    "pattern", ["{} (wt.%)", "{}_wt", "wt% {}", "{} [mass %]", "{}wt%", "{}_wt_pct", "{} (w/o)"]
)
def test_weight_percent_headers_are_converted(pattern):
    headers = ",".join(pattern.format(element) for element in C103)
    assert get_atomic_percentages(read_content(f"{headers},HV\n89,10,1,150\n").dataset) == [C103]


@pytest.mark.parametrize("pattern", ["{} (at.%)", "{}(at%)", "{}_at", "{} (mole fraction)"])
def test_header_basis_overrides_basis_option(pattern):
    reading = read_content(
        f"{pattern.format('Nb')},{pattern.format('W')},HV\n25,75,400\n", basis="wt"
    )
    assert get_atomic_percentages(reading.dataset) == [{"Nb": 25, "W": 75}]
    assert "states at%" in reading.notes[0]


@pytest.mark.parametrize(
    "rows", ["25,25,50,400\n40,40,20,450", ".25,.25,.5,400\n.4,.4,.2,450", "1,1,2,400\n1,1,0.5,450"]
)
def test_amount_scale_is_inferred(rows):
    assert get_atomic_percentages(read_content(f"Mo,Nb,W,HV\n{rows}", basis="at").dataset) == [
        {"Mo": 25, "Nb": 25, "W": 50},
        {"Mo": 40, "Nb": 40, "W": 20},
    ]


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("Nb,Hf,Ti,W,HV\nBal.,10,1,-,150\n", {"basis": "wt"}),
        ("Nb,Hf,Ti,C,HV\nbalance,10 ± 0.2,1,<0.01,150\n", {"basis": "wt"}),
        ("Hf,Ti,HV\n10,1,150\n", {"basis": "wt", "base_element": "Nb"}),
        ("Nb-based alloys (wt%)\nHf,Ti,HV\n10,1,150\n", {}),
        ("Hf,Ti,HV\n10,1,150\nAmounts in wt%; balance Nb\n", {}),
        ("Base,Hf (wt%),Ti (wt%),HV\nNb,10,1,150\n", {}),
        ("Alloy,Hf,Ti,HV\nNb-10Hf-1Ti,10,1,150\n", {"basis": "wt"}),
        ("Composition (wt%),HV\nNb-10Hf-1Ti,150\n", {}),
        ("Composition (wt%),HV\nNb89Hf10Ti1,150\n", {}),
        ("Alloy,Basis,HV\nNb-10Hf-1Ti,wt%,150\n", {}),
        ("Formula,Nb,Hf,Ti,HV\nNb92.57Hf5.41Ti2.02,89,10,1,150\n", {}),
    ],
)
def test_equivalent_notations_give_same_composition(text, choices):
    assert get_atomic_percentages(read_content(text, **choices).dataset) == [C103]


def test_missing_base_element_raises_error():
    text = "Hf,Ti,Zr,HV\n10,1,0,150\n20,2,1,170\n5,0,3,140\n"
    with pytest.raises(AmbiguousAmountsError, match="base element"):
        read_content(text, basis="at")
    ratios = read_content(text, basis="at", amounts="ratio").dataset
    assert get_atomic_percentages(ratios)[2] == {"Hf": 62.5, "Zr": 37.5}


def test_small_amounts_with_balance_require_scale():
    text = "Mo,Ti,Zr,HV\nBal.,0.5,0.1,250\n"
    with pytest.raises(AmbiguousScaleError):
        read_content(text, basis="at")
    assert (
        get_atomic_percentages(read_content(text, basis="at", amounts="percent").dataset)[0]["Mo"]
        == 99.4
    )
    assert (
        get_atomic_percentages(read_content(text, basis="at", amounts="fraction").dataset)[0]["Mo"]
        == 40
    )


def test_basis_column_applies_per_row():
    reading = read_content(
        "Nb,Hf,Ti,Unit,HV\nBal.,10,1,wt%,150\nBal.,10,1,at.%,160\nBal.,5,1,,170\n"
    )
    assert get_atomic_percentages(reading.dataset) == [C103, {"Nb": 89, "Hf": 10, "Ti": 1}]
    assert reading.dataset.quantity.unit == "HV"
    assert reading.needs_basis


def test_plain_formula_ignores_basis_option():
    dataset = read_content("Alloy,HV\nNb25W75,400\nNb-10Hf-1Ti,150\n", basis="wt").dataset
    assert get_atomic_percentages(dataset) == [{"Nb": 25, "W": 75}, C103]


def test_dash_names_require_basis_if_frequent():
    with pytest.raises(AmbiguousBasisError, match=r"Line 2.*Nb-10Hf-1Ti"):
        read_content("Alloy,HV\nNb-10Hf-1Ti,150\nNb-1Zr,90\n")
    reading = read_content("Alloy,HV\nMoNb,400\nMoW,450\nNb-1Zr,90\n")
    assert reading.is_usable.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("y", "-4.5 0 0.5"),
        ("y", "0.1 0.2 0.3"),
        ("Y", "-40.5 4.5 22"),
        ("T", "25 800 1000"),
        ("B", "210 230 250"),
        ("B", "1.1 1.3 0.9"),
        ("E", "210 230 250"),
        ("No.", "1 2 3"),
        ("No", "1 2 3"),
        ("N", "5 10 5"),
        ("H", "5.1 6.2 7.3"),
        ("V", "15.5 17.9 16.2"),
        ("Tm", "2900 3100 3000"),
        ("C11", "0.3 0.2 0.1"),
        ("B (GPa)", "0.3 0.2 0.1"),
    ],
)
def test_symbol_header_with_inconsistent_values_is_not_element(header, cells):
    rows = zip(cells.split(), ("20,30,50,400", "40,40,20,450", "10,10,80,500"), strict=True)
    text = f"{header},Mo,Nb,W,HV\n" + "\n".join(map(",".join, rows))
    dataset = read_content(text, basis="at", target="HV").dataset
    assert dataset.alloys.elements == ("Mo", "Nb", "W")
    assert len(dataset) == 3


def test_ambiguous_symbols_are_elements_if_total_matches():
    text = "Mo,Si,B,Y,C,HV\n83,9,8,0,0,700\n82.8,9,8,0.2,0,720\n89.9,5,5,0,0.1,600\n"
    dataset = read_content(text, basis="at").dataset
    assert get_atomic_percentages(dataset)[1] == {"Mo": 82.8, "Si": 9, "B": 8, "Y": 0.2}
    assert dataset.alloys.elements == ("Mo", "Si", "B", "Y", "C")


def test_ratio_columns_include_vanadium_and_tungsten():
    dataset = read_content("Mo,Nb,V,W,HV\n0.2,0.8,1,1,400\n0.5,0.5,1,1,450\n", basis="at").dataset
    assert get_atomic_percentages(dataset)[1] == {"Mo": 16.67, "Nb": 16.67, "V": 33.33, "W": 33.33}


def test_duplicate_element_sets_are_read_once():
    text = "Nb (wt%),W (wt%),Nb (at%),W (at%),HV\n33.6,66.4,50,50,400\n"
    assert get_atomic_percentages(read_content(text).dataset) == [{"Nb": 50, "W": 50}]


@pytest.mark.parametrize(
    "text",
    [
        "System,Formula,HV\nMo-Nb,Mo25Nb75,400\nMo-Nb,Mo50Nb50,450\n",
        "Formula,Mo,Nb,HV\nMo25Nb75,1,1,400\nMo50Nb50,1,1,450\n",
        "Formula,O (wppm),C (wt%),HV\nMo25Nb75,90,0.01,400\nMo50Nb50,,,450\n",
        "Alloy,Mo at%,Nb at%,HV\nMoNb,25,75,400\nMoNb,50,50,450\n",
        "Alloy,Phase,Mo at%,Nb at%,HV\nA1,BCC,25,75,400\nA2,BCC,50,50,450\n",
    ],
)
def test_most_complete_composition_source_is_selected(text):
    assert read_content(text).dataset.alloys.formulas() == ["Mo25Nb75", "Mo50Nb50"]


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("20,30,41,", "add up to 91, not 100"),
        ("20,300,50,", "mistyped"),
        ("Bal.,Bal.,50,", "more than one"),
        ("Bal.,60,50,", "nothing for the balance"),
        ("20-25,30,50,", "Mo: '20-25' is a range"),
        ("-5,55,50,", "cannot be an amount"),
        ("Bal.,30,50,3 Re", "elements that have no column"),
        (",,,", "no composition"),
    ],
)
def test_invalid_composition_excludes_row_with_reason(row, expected_message):
    reading = read_content(
        f"Mo,Nb,W,Others,HV\n20,30,50,,400\n40,40,20,,450\n{row},500\n", basis="at"
    )
    assert reading.is_usable.tolist() == [True, True, False]
    assert expected_message in reading.problems[2]


def test_total_check_can_be_disabled():
    text = "Mo,W,HV\n20,80,400\n40,60,450\n20,60,500\n"
    assert get_atomic_percentages(read_content(text, basis="at", check_totals=False).dataset)[
        2
    ] == {"Mo": 25, "W": 75}


def test_composition_role_requires_element_header():
    with pytest.raises(TableError, match="names no element"):
        read_content("Mo,W,x,HV\n20,80,1,400\n", basis="at", roles={"x": "composition"})


@pytest.mark.parametrize("header", ["", "Formula\n"])
def test_read_samples_preserves_order_and_invalid_rows(header):
    sample_list = read_samples(
        build_input_file(f"{header}MoNbTaW\nMo25 Nb75\nMoXx\nW\n"), ReadingChoices()
    )
    assert sample_list.formulas.tolist() == ["MoNbTaW", "Mo25 Nb75", "MoXx", "W"]
    assert sample_list.is_usable.tolist() == [True, True, False, True]
    assert sample_list.samples.alloys.formulas() == ["Mo25Nb25Ta25W25", "Mo25Nb75", "W100"]


@pytest.mark.parametrize("first_formula", ["W", "monbtaw", "MoNbX", "Mo0,5NbTaW", "Madeupstuff"])
@pytest.mark.parametrize("header", ["", "Alloy\n", "Next melts\nComposition\n"])
def test_read_samples_does_not_treat_first_alloy_as_header(header, first_formula):
    sample_list = read_samples(
        build_input_file(f"{header}{first_formula}\nMoNb\nNb\nTa\n"), ReadingChoices()
    )
    assert sample_list.formulas.tolist() == [first_formula, "MoNb", "Nb", "Ta"]


def test_read_samples_converts_conditions_to_dataset_units(strength):
    input_file = build_input_file("Mo,W,T (K)\n20,80,1273\n")
    sample_list = read_samples(
        input_file, ReadingChoices(basis="at"), reference_dataset=strength.dataset
    )
    assert sample_list.samples.conditions["temperature"] == pytest.approx([999.85])
