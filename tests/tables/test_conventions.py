"""Table conventions of other laboratories and languages that could be misparsed silently."""

import pytest

from hea_core.tables.questions import AmbiguousScaleError
from tests.tables.helpers import build_workbook, get_atomic_percentages, read_content


def get_temperatures(result):
    return result.dataset.samples.conditions["temperature"].tolist()


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Legierung;Prüftemperatur [°C];Streckgrenze [MPa];Dichte [g/cm³]", "cp1252"),
        ("Alliage;Température d'essai (°C);Limite d'élasticité (MPa);Densité", "cp1252"),
        ("Aleación;Temperatura de ensayo (°C);Límite elástico (MPa);Densidad", "utf-8"),
        ("Сплав;Температура испытания, °С;Предел текучести, МПа;Плотность", "cp1251"),
        ("合金;试验温度/℃;屈服强度/MPa;密度", "gb18030"),
        ("合金;試験温度(℃);降伏応力(MPa);密度", "cp932"),
        ("Alloy;T (°C);YS (MPa);Density", "cp1252"),
        ("Alloy;T (°C);σ₀.₂ (MPa);Density", "utf-8"),
        ("Alloy;Compression test temperature (C);YS (MPa);Density", "utf-8"),
        ("Alloy;Test temperature T (°C);YS (MPa);Density", "utf-8"),
        ("Alloy;TempC;YS (MPa);Density", "utf-8"),
    ],
)
def test_translated_and_alternative_headers_are_recognized(header, encoding):
    result = read_content(
        f"{header}\nMoNb;25;1058 ± 9;9,3\nMoW;800;552 ± 7;14,8\n".encode(encoding)
    )
    assert result.table.columns[2].header == header.split(";")[2]
    assert (result.dataset.quantity.unit, result.dataset.target.tolist()) == ("MPa", [1058, 552])
    assert get_temperatures(result) == [25, 800]


@pytest.mark.parametrize(
    "header",
    [
        "Mo (Gew.-%);W (Gew.-%);HV",
        "Mo (% massique);W (% massique);HV",
        "Mo (% en peso);W (% en peso);HV",
        "Mo, мас.%;W, мас.%;HV",
        "Zusammensetzung in Ma.-%\nMo;W;HV",
        "质量分数/%\nMo;W;HV",
        "合金成分(质量分数, %)\nMo;W;HV",
    ],
)
def test_translated_weight_percent_is_recognized(header):
    result = read_content(f"{header}\n50;50;400\n", basis="at")
    assert get_atomic_percentages(result.dataset) == [{"Mo": 65.71, "W": 34.29}]


def test_strength_to_weight_ratio_does_not_set_basis():
    result = read_content(
        "Alloys of high strength-to-weight ratio\nMo,W,HV\n50,50,400\n", basis="at"
    )
    assert get_atomic_percentages(result.dataset) == [{"Mo": 50, "W": 50}]


def test_annealing_temperature_is_not_test_temperature():
    result = read_content(
        "Alloy,Annealing,,Test,\n,Temperature (C),Time (h),Temperature (C),YS (MPa)\n"
        "MoNb,1400,24,25,900\nMoW,1200,2,800,500\n"
    )
    assert get_temperatures(result) == [25, 800]
    assert result.dataset.samples.conditions["Annealing Temperature (C)"].tolist() == [1400, 1200]


@pytest.mark.parametrize("header", ["Strain rate (1/s)", "strain_rate", "StrainRate [s-1]"])
def test_strain_rate_is_condition(header):
    result = read_content(
        f"Alloy,{header},YS (MPa)\nMoNb,1e-3,900\nMoNb,2500,1500\nMoW,0.001,500\n"
    )
    assert result.dataset.samples.conditions[header].tolist() == [0.001, 2500, 0.001]
    assert result.dataset.target.tolist() == [900, 1500, 500]


@pytest.mark.parametrize("header", ["Strain rate sensitivity", "Minimum creep strain rate (1/s)"])
def test_measured_rate_is_not_condition(header):
    result = read_content(f"Alloy,{header},YS (MPa)\nMoNb,0.01,900\nMoW,0.02,500\n")
    assert result.dataset.samples.conditions == {}


def test_temperature_and_value_use_separate_unit_columns():
    result = read_content(
        "Alloy,T,T unit,Property,Value,Unit\nMoNb,1000,K,YS,500,MPa\nMoW,800,C,YS,0.6,GPa\n"
    )
    assert (result.dataset.quantity.unit, result.dataset.target.tolist()) == ("MPa", [500, 600])
    assert get_temperatures(result) == pytest.approx([726.85, 800])


def test_minimum_temperature_298_implies_kelvin():
    result = read_content("Alloy,T,YS (MPa)\nMoW,298,900\nMoW,1000,500\nMoW,1200,400\n")
    assert get_temperatures(result) == pytest.approx([24.85, 726.85, 926.85])


def test_temperatures_in_section_headings_are_reported():
    text = "Alloy,YS (MPa)\nTested at 25 C,\nMoW,900\nTested at 800 C,\nMoW,500\n"
    (note,) = read_content(text).notes
    assert "'Tested at 800 C' is not read as the test temperature" in note


@pytest.mark.parametrize(
    ("text", "elements"),
    [
        ("Nb,Hf,HV,N\nBal.,10,200,5\nBal.,5,180,5\n", {"Nb", "Hf"}),
        ("Mo,W,HV,N\n49,49.5,400,3\n40,58,410,3\n", {"Mo", "W"}),
        ("Mo,W,N,HV\n49,49.5,3,400\n40,58,3,410\n", {"Mo", "W", "N"}),
        ("Mo,W,HV,N\n45,45,400,10\n40,52,410,8\n", {"Mo", "W", "N"}),
    ],
)
def test_n_column_after_target_is_nitrogen_only_if_total_requires_it(text, elements):
    assert set(read_content(text, basis="at").dataset.alloys.elements) == elements


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Alloy,O (at%),HV\nHfNbTiZr,0.1,280\nHfNbTiZr,2,390\n", "adds O"),
        ("Base alloy,Ti (at%),HV\nMoNbTaW,0,450\nMoNbTaW,5,480\n", "adds Ti"),
        ("Elements,Ratio,HV\nMo-Nb-Ta,1:1:1,400\nMo-Nb-W,2:3:5,450\n", "amounts are in 'Ratio'"),
        ("System,Composition,HV\nMo-W,50-50,400\nMo-W,20-80,450\n", "amounts are in"),
    ],
)
def test_amount_column_conflicting_with_formula_is_reported(text, message):
    first, second = read_content(text).problems
    assert first == ""
    assert message in second


def test_volume_column_is_not_vanadium():
    assert read_content("Alloy,V (%),HV\nAlCoCrFeNi,30,480\n").is_usable.all()


def test_element_column_accepts_condition_role():
    text = "Alloy,O (at%),HV\nHfNbTiZr,0.1,280\nHfNbTiZr,2,390\n"
    assert read_content(text, roles={"O (at%)": "condition"}).is_usable.all()


def test_element_ratio_is_not_additional_element():
    result = read_content("Mo at%,W at%,Others,HV\n20,80,Mo/W: 0.25,400\n20,79,Re: 1,410\n")
    assert result.is_usable.tolist() == [True, False]


def test_mean_of_replicates_is_default_target():
    assert read_content("Alloy,HV1,HV2,Mean HV\nMoW,450,460,455\n").dataset.target.tolist() == [455]


def test_value_with_range_parses_as_mean():
    assert read_content("Alloy,HV\nMoW,455 (450-460)\n").dataset.target.tolist() == [455]


def test_workbook_fraction_under_percent_header_requires_scale():
    content = build_workbook({"Melts": [["Nb", "Hf (at%)", "HV"], ["Bal.", 0.1, 200]]})
    with pytest.raises(AmbiguousScaleError, match="formatted as 10%"):
        read_content(content)
    assert get_atomic_percentages(read_content(content, amounts="fraction").dataset) == [
        {"Nb": 90, "Hf": 10}
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Alloy,Nominal,HV\nMoW,Mo20W80,300\n",
        "Alloy,Nominal (at%),HV\nMoW2,Mo20W80,300\n",
        "Alloy,Dendrite composition,HV\nMoW4,Mo10W90,300\n",
        "Sample,Mo at%,W at%,HV\nNbW2,20,80,300\n",
    ],
)
def test_formula_like_label_or_phase_is_not_composition(text):
    assert get_atomic_percentages(read_content(text).dataset) == [{"Mo": 20, "W": 80}]


@pytest.mark.parametrize(
    "text",
    [
        "Alloy,Unit,Hardness\nMoW,HV,400\nMoW,HV,410\nMoNb,HRC,45\n",
        "Alloy,Hardness,Scale\nMoW,400,HV\nMoW,410,HV\nMoNb,45,HRC\n",
    ],
)
def test_unit_column_may_precede_or_follow_values(text):
    dataset = read_content(text).dataset
    assert (dataset.quantity.unit, dataset.target.tolist()) == ("HV", [400, 410])


def test_y_column_is_target_unless_coordinate():
    assert read_content("formula,VEC,y\nMoW,6,400\n").dataset.quantity.key == "y"
    assert read_content("formula,Kic,x,y\nMoW,6,1,2\n").dataset.quantity.key == "Kic"


def test_rescaled_total_is_reported():
    result = read_content("Mo at%,W at%,HV\n20,79.5,400\n20,78,410\n")
    assert result.is_usable.all()
    assert result.remarks.tolist() == ["", "rescaled from a total of 98"]


def test_date_in_numeric_column_is_reported():
    assert "is a date" in read_content("Alloy,H (GPa)\nMoW,5\nMoNb,2020-05-04\n").problems[1]


def test_unknown_amount_is_not_assigned_to_balance():
    result = read_content(
        "Nb,Hf at%,Ti at%,HV\nBal.,10,n.d.,200\nBal.,10,#REF!,210\nBal.,10,?,220\n"
    )
    assert result.is_usable.tolist() == [True, False, False]


def test_category_spellings_are_merged():
    result = read_content("Alloy,Route,HV\nMoW,cast,1\nMoW,cast,2\nMoW,Cast.,3\nMoW,\uff43ast,4\n")
    assert set(result.conditions.values["processing"]) == {"cast"}
