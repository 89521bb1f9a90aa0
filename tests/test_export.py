import io

import openpyxl
import pandas as pd
import pytest

from hea_core.export import serialize_csv, serialize_xlsx
from hea_core.quantities import format_number

TABLE = pd.DataFrame({"=1+1": ["=1+1", "@x", "-2.5", "-cmd", None], "T (°C)": [-196.0, 1, 2, 3, 4]})


def test_serialize_csv_escapes_formulas_and_preserves_numbers():
    lines = serialize_csv(TABLE).decode().splitlines()
    assert lines == ["\ufeff'=1+1,T (°C)", "'=1+1,-196", "'@x,1", "-2.5,2", "'-cmd,3", ",4"]


def test_serialize_xlsx_stores_formulas_as_strings():
    sheet = openpyxl.load_workbook(io.BytesIO(serialize_xlsx(TABLE))).active
    cells = [(sheet[name].value, sheet[name].data_type) for name in ("A1", "A2", "B2")]
    assert cells == [("=1+1", "s"), ("=1+1", "s"), (-196, "n")]


def test_serialize_xlsx_stores_array_formulas_as_strings():
    content = serialize_xlsx(pd.DataFrame({"{=1+1}": ["{=1+1}"]}))
    cells = [row[0] for row in openpyxl.load_workbook(io.BytesIO(content)).active]
    assert [(cell.value, cell.data_type) for cell in cells] == [("{=1+1}", "s")] * 2


@pytest.mark.parametrize(
    ("value", "text"),
    [(1045.3, "1,045"), (99.96, "100"), (6.5, "6.50"), (-0.03, "−0.0300"), (0, "0"), (1e999, "∞")],
)
def test_format_number_uses_three_significant_figures(value, text):
    assert format_number(value) == text
