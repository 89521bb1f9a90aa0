"""Selection of the table to read from an input file."""

from collections.abc import Iterable
from dataclasses import dataclass

from hea_core.errors import Note, TableError
from hea_core.tables.cells.text import normalize_words, quote_text
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns.blanks import fill_blanks
from hea_core.tables.columns.encoding_check import check_encoding
from hea_core.tables.columns.roles import ColumnRoles, assign_roles
from hea_core.tables.columns.specimen_columns import fill_reading_blocks, mark_summary_rows
from hea_core.tables.columns.target import (
    detect_long_layout,
    rank_target_candidates,
    require_target,
)
from hea_core.tables.files.grid import CODE_PAGES
from hea_core.tables.files.sheets import read_tables
from hea_core.tables.files.table import Table
from hea_core.tables.input_file import InputFile
from hea_core.tables.questions import AnswerRequiredError


@dataclass(frozen=True, eq=False)
class TableSelection:
    """A table with its initial column roles and target candidates, before any cell is converted."""

    table: Table
    roles: ColumnRoles
    targets: tuple[str, ...]


def select_table(
    source: InputFile, choices: TableChoices, *, requires_target: bool = True
) -> TableSelection:
    """Return the table on `choices.sheet`, or else on the first sheet that is valid.

    A valid sheet has a composition and, if `requires_target`, the target.
    """
    errors = []
    for table in read_tables(source, choices):
        try:
            check_encoding(table, choices)
            table = fill_blanks(table.apply_corrections(choices.corrections), choices)
            roles = assign_roles(table, choices)
            if roles.reading_index:
                table = mark_summary_rows(table, roles.reading_index)
                filled_table = fill_reading_blocks(table, roles.reading_index, roles.block_columns)
                if filled_table is not table:
                    table, roles = filled_table, assign_roles(filled_table, choices)
            targets = rank_target_candidates(table, roles, detect_long_layout(table, roles))
            require_columns(table, "unit", choices.units.keys() - set(targets))
            require_columns(table, "meaning of blanks", choices.blanks.keys())
            require_columns(table, "role", filter(None, [choices.test_temperature]))
        except AnswerRequiredError:
            raise  # This sheet has a table, so do not fall back to a later sheet.
        except TableError as error:
            errors.append(error)
            continue
        try:
            if requires_target:
                require_target(table, resolve_series_name(choices.target, table, roles), targets)
            return TableSelection(table, roles, targets)
        except TableError as error:
            errors.insert(0, error)  # Prefer the error of a sheet that has a composition.
    raise errors[0]


def resolve_series_name(name: str | None, table: Table, roles: ColumnRoles) -> str | None:
    """Return the key of the series that `name` describes, such as 'HV1' for 'Hardness (HV)'.

    Any other `name` is returned unchanged.
    """
    if name is None or table.find_column(name):
        return name
    for group in roles.measured:
        names = map(normalize_words, (group.name, f"{group.name} {group.unit}"))
        if normalize_words(name) in names:
            return group.primary.header
    return name


def require_columns(table: Table, option_name: str, headers: Iterable[str]) -> None:
    """Raise TableError if one of `headers`, used in option `option_name`, is not in `table`."""
    table_headers = [column.header for column in table.columns]
    if unknown_headers := sorted(set(headers) - set(table_headers)):
        raise TableError(
            f"A {option_name} is given for {quote_text(unknown_headers[0])}, but the columns are "
            f"{', '.join(map(quote_text, table_headers[:20]))}."
        )


def describe_file(table: Table, choices: TableChoices) -> list[str]:
    """Return notes on the selected sheet, the detected encoding and hidden rows."""
    notes: list[str] = []
    if not choices.sheet and len(table.sheets) > 1:
        sheet = quote_text(str(table.sheet))
        notes.append(f"Of the workbook's {len(table.sheets)} sheets, {sheet} is read.")
    if choices.encoding is None and table.encoding in CODE_PAGES:
        notes.append(
            Note(f"The file is decoded as {table.encoding}.", options=("--encoding NAME",))
        )
    if hidden_lines := sorted(table.hidden_lines.intersection(table.line_numbers.tolist())):
        lines = ", ".join(map(str, hidden_lines[:10])) + ", …" * (len(hidden_lines) > 10)
        notes.append(f"Rows that are hidden in the workbook are read too, on lines {lines}.")
    return notes
