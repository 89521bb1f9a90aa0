"""Blank condition cells, which may repeat the value of the row above."""

from dataclasses import replace

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.quantities import ROOM_TEMPERATURE_RANGE_C
from hea_core.tables.cells.text import quote_text
from hea_core.tables.choices import TableChoices
from hea_core.tables.files.table import Column, Table
from hea_core.tables.questions import ReadingAnswer, ReadingQuestion

MIN_BLOCKING_FRACTION = 0.1


def fill_blanks(table: Table, choices: TableChoices) -> Table:
    """Return `table` with each column filled down whose entry in `choices.blanks` is "above"."""
    if "above" not in choices.blanks.values():
        return table
    columns = (
        column.fill_down() if choices.blanks.get(column.header) == "above" else column
        for column in table.columns
    )
    return replace(table, columns=tuple(columns))


def find_blank_question(
    table: Table, column: Column, rows: BoolArray, celsius: FloatArray | None
) -> ReadingQuestion | None:
    """Return a question if empty cells of `column` in `rows` could repeat the value above.

    Args:
        celsius: The values of `column` in °C if it is the test temperature, and otherwise None.
    """
    if column.is_filled.all():
        return None
    is_nonempty = column.map_cells(bool, bool)
    previous_rows = np.maximum.accumulate(np.where(is_nonempty, np.arange(len(is_nonempty)), 0))
    is_ambiguous = rows & ~is_nonempty & column.is_filled[previous_rows]
    nonempty_codes = column.codes[is_nonempty]
    if celsius is not None:
        low, high = ROOM_TEMPERATURE_RANGE_C
        is_ambiguous &= (celsius[previous_rows] < low) | (celsius[previous_rows] > high)
        # Equal values in consecutive rows indicate that blanks do not mean "as above".
        is_repeat = is_nonempty[1:] & (column.codes[1:] == column.codes[:-1])
        is_blocking = is_ambiguous.sum() >= MIN_BLOCKING_FRACTION * rows.sum() and (
            is_repeat.sum() <= is_ambiguous.sum()
        )
    else:
        # If values are written once per block, they are rarely adjacent and never repeat.
        is_blocking = 2 * np.sum(is_nonempty[1:] & is_nonempty[:-1]) < len(nonempty_codes) - 1
        is_blocking = is_blocking and bool((nonempty_codes[1:] != nonempty_codes[:-1]).all())
    is_blocking = bool(is_blocking and is_nonempty[0])
    if not is_ambiguous.any() or not (is_blocking or celsius is not None):
        return None
    row, header = int(np.argmax(is_ambiguous)), column.header
    default_meaning = "not applied" if celsius is None else "room temperature"
    previous_text = column.unique_texts[column.codes[previous_rows[row]]]
    return ReadingQuestion(
        f"{quote_text(header)} is empty on line {table.line_numbers[row]}, below "
        f"{quote_text(previous_text)} ({is_ambiguous.sum():,} such rows). "
        f'That could mean "as above" or {default_meaning}.'
        + ("" if is_blocking else " It is not read as above."),
        f'--blank "{header}=above", or --blank "{header}=empty"',
        (
            ReadingAnswer("As above", {"blanks": {header: "above"}}),
            ReadingAnswer(default_meaning.capitalize(), {"blanks": {header: "empty"}}),
        ),
        is_blocking,
    )
