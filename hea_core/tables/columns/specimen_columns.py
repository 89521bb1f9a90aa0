"""The columns that name each row's specimen and number the readings taken on it."""

from dataclasses import replace

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.errors import TableError
from hea_core.tables.cells.statistics import parse_statistic
from hea_core.tables.cells.text import is_blank, quote_text
from hea_core.tables.cells.values import parse_value
from hea_core.tables.choices import TableChoices
from hea_core.tables.files.table import Column, Table

MIN_INTEGER_FRACTION = 0.9

_SUFFIX = r"( ?(id|no|nr|num|number|name|label|code|index))?"
# In order of precedence: several specimens may be cut from one ingot.
_SPECIMEN_PATTERNS = (
    rf"^(specimen|coupon|éprouvette|试样|試験片){_SUFFIX}$",
    rf"^(sample|proben?|échantillon|muestra|образец|样品|試料)(编号)?{_SUFFIX}$",
    rf"^(button|ingot|melt|heat|casting){_SUFFIX}$",
)
_GENERIC_NAME_PATTERN = r"^(id|code|alloy (id|no|number|code))$"
# Unlike 'Replicate' or 'Run', these cannot number separate melts.
_READING_INDEX_PATTERN = rf"^(indent(ation)?|impression|reading|point|spot|eindruck){_SUFFIX}$"


def find_reading_index_column(columns: list[Column]) -> Column | None:
    """Return the column that numbers the readings on a specimen, such as 'Indent'."""
    for column in columns:
        if column.matches_header(_READING_INDEX_PATTERN):
            fraction = column.compute_match_fraction(lambda t: t.isdecimal() or parse_statistic(t))
            # A column 'Reading' may also hold the measured values.
            if fraction >= MIN_INTEGER_FRACTION and (read_reading_indices(column) == 1).any():
                return column
    return None


def read_reading_indices(column: Column) -> FloatArray:
    return column.map_cells(lambda text: parse_value(text).number, float)


def find_specimen_column(
    table: Table, columns: list[Column], choices: TableChoices
) -> Column | None:
    """Return the column with the role 'specimen', or else one of `columns` that is headed so.

    Raises:
        TableError: Several columns have the role.
    """
    explicit_columns = [c for c in table.columns if choices.roles.get(c.header) == "specimen"]
    if len(explicit_columns) > 1:
        headers = " and ".join(quote_text(column.header) for column in explicit_columns)
        raise TableError(f"Only one column can have the role 'specimen', but {headers} do.")
    matches = [c for pattern in _SPECIMEN_PATTERNS for c in columns if c.matches_header(pattern)]
    # An 'ID' that never repeats may be a row number.
    matches += [
        column
        for column in columns
        if column.matches_header(_GENERIC_NAME_PATTERN)
        and 1 < len(column.unique_texts) <= column.is_filled.sum() / 2
        and np.mean(column.codes[1:] == column.codes[:-1]) >= 0.5
    ]
    return next(iter(explicit_columns + matches), None)


def read_specimen_names(column: Column) -> np.ndarray:
    return column.map_cells(lambda text: "" if is_blank(text) else " ".join(text.split()))


def mark_summary_rows(table: Table, index_column: Column) -> Table:
    """Return `table` with an error for each row that has 'Mean' or 'SD' as its reading index."""
    rows = np.flatnonzero(index_column.map_cells(parse_statistic, bool)).tolist()
    texts = index_column.texts
    row_errors = {row: f"a summary row ({quote_text(texts[row])})" for row in rows}
    return replace(table, row_errors=row_errors | table.row_errors) if rows else table


def fill_reading_blocks(table: Table, index_column: Column, columns: list[Column]) -> Table:
    """Return `table` with `columns` filled in where only a specimen's first reading has them.

    A row continues a block if all of `columns` are empty and its reading index has increased.
    """
    is_empty = ~np.any([column.map_cells(bool, bool) for column in columns], axis=0)
    is_continuation = is_empty & (np.diff(read_reading_indices(index_column), prepend=np.inf) > 0)
    if not is_continuation.any():
        return table
    first_rows = np.maximum.accumulate(np.where(is_continuation, 0, np.arange(len(table))))
    filled_columns = (
        replace(c, codes=c.codes[first_rows]) if c in columns else c for c in table.columns
    )
    return replace(table, columns=tuple(filled_columns))
