"""The selection of the nominal or the measured composition."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hea_core.datasets.design_points import DesignPoint
from hea_core.errors import TableError
from hea_core.study import Study
from tests.tables.helpers import FIXTURE_DIRECTORY, get_atomic_percentages, read_content

BUTTONS = FIXTURE_DIRECTORY / "buttons.xlsx"
SECOND_BATCH = FIXTURE_DIRECTORY / "buttons_second_batch.xlsx"


@pytest.mark.parametrize(
    "text",
    [
        "Mo nominal,W nominal,Mo EDS,W EDS,HV\n20,80,22,78,400\n40,60,,,450",
        "Mo (EPMA),W (EPMA),Mo,W,HV\n22,78,20,80,400\n,,40,60,450",
        "Mo_nom,W_nom,Mo_xrf,W_xrf,HV\n20,80,22,78,400\n40,60,n/a,n/a,450",
        "Aim (at%),,ICP-OES (at%),,HV\nMo,W,Mo,W,\n20,80,22,78,400\n40,60,,,450",
        "Nominal composition,Analysed composition,HV\nMo20W80,Mo22W78,400\nMo40W60,,450",
        "Alloy,Actual composition,HV\nMo20W80,Mo22W78,400\nMo40W60,-,450",
        "Alloy,Mo EDS (at%),W EDS (at%),HV\nMo20W80,22,78,400\nMo40W60,,,450",
    ],
)
@pytest.mark.parametrize(("kind", "molybdenum"), [("nominal", 20), ("measured", 22)])
def test_composition_kind_selects_columns_with_fallback(text, kind, molybdenum):
    reading = read_content(text, basis="at", composition_kind=kind)
    dataset = reading.dataset
    column = dataset.alloys.elements.index("Mo")
    assert [alloy["Mo"] for alloy in get_atomic_percentages(dataset)] == [molybdenum, 40]
    assert dataset.nominal_fractions[:, column] == pytest.approx([0.2, 0.4])
    assert dataset.measured_fractions[:, column] == pytest.approx([0.22, np.nan], nan_ok=True)
    assert (dataset.composition_kind, reading.targets) == (kind, ("HV",))
    note = "The nominal composition is used in 1 row without a measured one."
    assert (note in reading.notes) == (kind == "measured")


def test_measured_composition_has_its_own_basis():
    text = "Mo (at%),W (at%),Mo EDS (wt%),W EDS (wt%),HV\n50,50,34.29,65.71,400"
    dataset = read_content(text, composition_kind="measured").dataset
    assert dataset.alloys.fractions[0] == pytest.approx([0.5, 0.5], abs=1e-3)


@pytest.mark.parametrize("cell", ["", "n/a"])
def test_incomplete_analysis_falls_back_to_nominal(cell):
    rows = "20,80,0,22,78,,400\n" * 10 + "20,70,10,21,69,10,420\n" * 10
    rows += f"40,60,0,{cell},59,,450\n40,60,0,4.1,59,,450"
    text = f"Mo,W,Nb,Mo EDS,W EDS,Nb EDS,HV\n{rows}"
    reading = read_content(text, basis="at", composition_kind="measured")
    assert reading.is_usable.tolist() == [True] * 21 + [False]
    assert get_atomic_percentages(reading.dataset)[-1]["Mo"] == 40
    assert "The nominal composition is used in 1 row without a measured one." in reading.notes


def test_invalid_analysis_does_not_fall_back():
    rows = "20,80,22,78,400\n" * 5 + "40,60,4.1,59,450"
    reading = read_content(f"Mo,W,Mo EDS,W EDS,HV\n{rows}", basis="at", composition_kind="measured")
    assert reading.is_usable.tolist() == [True] * 5 + [False]


@pytest.mark.parametrize(
    "text",
    [
        "Alloy,Measured hardness (HV)\nMo20W80,400",
        "Alloy,Dendrite composition (EDS),HV\nMo20W80,Mo18W82,400",
        "Alloy,Mo EDS (at%),W EDS (at%),HV\nMoW,22,78,400\nMoW,80,20,450",
    ],
)
def test_table_with_one_composition_has_no_pair(text):
    reading = read_content(text, composition_kind="nominal")
    assert (reading.roles.composition_pair, reading.dataset.nominal_fractions) == (None, None)
    assert any("its only composition is used" in note for note in reading.notes)


def test_unknown_composition_kind_raises():
    with pytest.raises(TableError, match="composition_kind must be"):
        Study.open(BUTTONS, composition_kind="EDS")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("initial_kind", [None, "measured"])
def test_added_results_follow_composition_kind_and_clear_batch(initial_kind):
    nominal = {"Nb": 0.2, "Ta": 0.18, "W": 0.32, "V": 0.3}
    study = Study.open(BUTTONS, composition_kind=initial_kind)
    study = replace(study, batch=(DesignPoint(nominal),)).add_measurements(SECOND_BATCH)
    assert study.batch == ()
    assert dict(study.added[0].nominal_composition) == pytest.approx(nominal)
    for kind, vanadium in (("measured", 25.6), ("nominal", 30)):
        dataset = replace(study, choices=replace(study.choices, composition_kind=kind)).dataset
        assert get_atomic_percentages(dataset)[-2]["V"] == vanadium


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_predicted_table_follows_composition_kind():
    frame = pd.DataFrame({"Nominal composition": ["Mo50W50"], "EDS composition": ["Mo48W52"]})
    for kind, formula in (("measured", "Mo48W52"), ("nominal", "Mo50W50")):
        table = Study.open(BUTTONS, composition_kind=kind).predict(frame)
        assert table["formula"].tolist() == [formula]
