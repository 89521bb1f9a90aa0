"""Selection and reading of the sheets of an input file."""

from collections.abc import Iterator
from dataclasses import replace

from hea_core.cache import cached
from hea_core.errors import TableError
from hea_core.tables.cells.text import quote_text
from hea_core.tables.choices import TableChoices
from hea_core.tables.files.grid import read_text_grid
from hea_core.tables.files.layout import extract_table
from hea_core.tables.files.table import Table
from hea_core.tables.files.workbook import Workbook, is_workbook
from hea_core.tables.input_file import InputFile
from hea_core.tables.limits import require_file_size


def read_tables(source: InputFile, choices: TableChoices) -> Iterator[Table]:
    """Yield the table of `choices.sheet` or, if that is None, of each sheet that has one."""
    require_file_size(len(source.content))
    sheets = read_sheet_names(source)
    if choices.sheet is not None:
        yield _read_table(source, _match_sheet_name(choices.sheet, sheets), None)
        return
    errors = []
    for name in sheets or [None]:
        try:
            yield _read_table(source, name, None if sheets else choices.encoding)
        except TableError as error:
            errors.append(error)
    if len(errors) == max(len(sheets), 1):
        raise errors[0]


@cached(4)
def read_sheet_names(source: InputFile) -> tuple[str, ...]:
    """Return the sheet names of a workbook, or an empty tuple for a text file."""
    if not is_workbook(source.content):
        return ()
    return Workbook(source.content).sheets


def _match_sheet_name(sheet: str, sheets: tuple[str, ...]) -> str:
    matches = [name for name in sheets if name.strip().casefold() == sheet.strip().casefold()]
    if not matches:
        detail = f"Its sheets are {', '.join(sheets)}." if sheets else "It is not a workbook."
        raise TableError(f"The file has no sheet {quote_text(sheet)}. {detail}")
    return matches[0]


@cached(4)
def _read_table(source: InputFile, sheet: str | None, encoding: str | None) -> Table:
    if sheet is None:
        return extract_table(read_text_grid(source.content, encoding))
    table = extract_table(Workbook(source.content).read_grid(sheet))
    captions = table.captions | {"the sheet's name": sheet}
    return replace(table, sheet=sheet, sheets=read_sheet_names(source), captions=captions)
