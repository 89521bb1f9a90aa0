"""Helpers that build input files in memory and read them."""

import io
import itertools
from pathlib import Path

import openpyxl

from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.reading import read_measurements
from hea_core.tables.input_file import InputFile

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"


def build_input_file(content, name="table.csv"):
    return InputFile(name, content.encode() if isinstance(content, str) else content)


def read_content(content, **choices):
    return read_measurements(build_input_file(content), ReadingChoices(**choices))


def read_fixture(name, **choices):
    return read_content((FIXTURE_DIRECTORY / name).read_bytes(), **choices)


def get_conditions(dataset):
    return {key: values.tolist() for key, values in dataset.samples.conditions.items()}


def get_atomic_percentages(dataset):
    """Return the nonzero at% of each row, rounded to two decimals."""
    alloys = dataset.alloys
    return [
        {e: round(100 * x, 2) for e, x in zip(alloys.elements, row, strict=True) if x}
        for row in alloys.fractions.tolist()
    ]


def build_workbook(sheets, merged_ranges=()):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
            cell.data_type = "s"  # Store '=1+1' as text, not as a formula.
    for cell_range in merged_ranges:
        sheet.merge_cells(cell_range)
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def build_series(header, levels, alloys=("MoNb", "MoTa", "NbW")):
    """Return a CSV table with one row for each combination of `alloys` and `levels`."""
    rows = enumerate(itertools.product(alloys, levels))
    body = "".join(f"{alloy},{level},{403 + 17 * index}\n" for index, (alloy, level) in rows)
    return f"Alloy,{header},HV\n{body}"
