"""Edits to `buttons.xlsx`, as a laboratory makes them from one batch to the next."""

import io
from pathlib import Path

import openpyxl

BUTTONS_PATH = Path(__file__).parent / "tables" / "fixtures" / "buttons.xlsx"
SECOND_BATCH_PATH = BUTTONS_PATH.with_name("buttons_second_batch.xlsx")
ELEMENTS = ("Mo", "Nb", "Ta", "W", "Ti", "V")
FIRST_DATA_LINE = 3
RETAINED_FRACTIONS = {"Ti": 0.89, "V": 0.8}  # Of each element, after melting.


def build_button_row(name, at_percent, hardness):
    """Return the cells of a button whose five indents have the mean `hardness`."""
    nominal = [at_percent.get(element) or None for element in ELEMENTS]
    retained = {e: x * RETAINED_FRACTIONS.get(e, 1) for e, x in at_percent.items() if x}
    total = sum(retained.values())
    eds = [round(100 * retained[e] / total, 1) if e in retained else None for e in ELEMENTS]
    indents = [hardness + offset for offset in (-10, -5, 0, 5, 10)]
    return [name, *nominal, *eds, *indents, hardness, 7.9, 8, 1.0, None]


def edit_buttons(edit_rows):
    """Return the workbook's content, with the data rows that `edit_rows` returns for its own."""
    workbook = openpyxl.load_workbook(BUTTONS_PATH)
    sheet = workbook.active
    rows = edit_rows([list(row) for row in sheet.iter_rows(FIRST_DATA_LINE, values_only=True)])
    sheet.delete_rows(FIRST_DATA_LINE, sheet.max_row)
    for line, row in enumerate(rows, FIRST_DATA_LINE):
        for column, value in enumerate(row, 1):
            sheet.cell(line, column, value)
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()
