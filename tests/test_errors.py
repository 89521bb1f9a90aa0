import pickle

import pytest

from hea_core import HeaError, Study
from hea_core.errors import AmbiguousBasisError, Note
from hea_core.tables.questions import (
    AmbiguousTemperatureUnitError,
    AnswerRequiredError,
    ReadingQuestion,
)


@pytest.mark.parametrize(
    "error",
    [
        AmbiguousBasisError("Say which.", options=("--basis at", "--basis wt"), row=3),
        AnswerRequiredError(ReadingQuestion("Are they ratios?", "--amounts ratio", ())),
        AmbiguousTemperatureUnitError("'T' has no unit.", "T"),
        Note("The file is decoded as cp1252.", options=("--encoding NAME",)),
    ],
)
def test_pickling_preserves_message_and_fields(error):
    restored = pickle.loads(pickle.dumps(error))
    assert (type(restored), str(restored), vars(restored)) == (type(error), str(error), vars(error))
    assert restored.options


@pytest.mark.parametrize(
    ("text", "option", "row"),
    [
        ("Mo,Nb,HV\n20,80,300\n30,70,320\n", "--basis at", 2),
        ("Hf (at%),Ti (at%),HV\n10,1,300\n12,2,320\n", "--base ELEMENT", None),
        ("Alloy,T,YS (MPa)\nMoW,600,900\nMoNb,900,700\n", "--unit HEADER=C, K or F", None),
    ],
)
def test_only_commands_name_the_option(run_cli, tmp_path, text, option, row):
    path = tmp_path / "table.csv"
    path.write_text(text)
    with pytest.raises(HeaError) as error_info:
        Study.open(path).predict("MoW")
    error = error_info.value
    assert (error.options[0], error.row) == (option, row)
    assert "--" not in str(error)
    assert f"Error: {error} ({option}" in run_cli("inspect", path).err


def test_only_commands_name_the_option_of_a_note(run_cli, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("Alloy,First,Second\nMoW,1.5,7.5\nMoNb,2.5,9.5\n")
    (note,) = Study.open(path).reading.notes
    assert "--" not in note
    assert f"{note} (--target COLUMN)" in run_cli("inspect", path).err
