"""The sheets of an xlsx, xls or ods file."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import replace

lazy import python_calamine

from hea_core.errors import HeaError, TableError
from hea_core.tables.files.archive import check_archive, read_member
from hea_core.tables.files.grid import CellGrid, build_grid
from hea_core.tables.files.markup import SheetMarkup, check_extent
from hea_core.tables.files.ods_markup import read_ods_markup
from hea_core.tables.files.xlsx_markup import check_shared_strings, read_xlsx_markup

_ZIP_SIGNATURE, _OLE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    """Return whether `content` has a workbook signature. Text exports are often named .xls."""
    return content.startswith((_ZIP_SIGNATURE, _OLE_SIGNATURE))


class Workbook:
    """A workbook whose size is checked before calamine allocates memory for it."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._ods_markup: dict[str, SheetMarkup] = {}
        with _convert_reader_errors():
            if content.startswith(_ZIP_SIGNATURE):
                check_archive(content)
                check_shared_strings(content)
                self._ods_markup = read_ods_markup(content)
                if bool(self._ods_markup) == bool(read_member(content, "xl/workbook.xml")):
                    raise ValueError("expected exactly one of xlsx and ods")
            self._book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
            worksheet = python_calamine.SheetTypeEnum.WorkSheet
            sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == worksheet]
        sheets.sort(key=lambda sheet: sheet.visible != python_calamine.SheetVisibleEnum.Visible)
        self.sheets = tuple(sheet.name for sheet in sheets)

    def read_grid(self, name: str) -> CellGrid:
        with _convert_reader_errors():
            markup = self._read_markup(name)
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=not self._ods_markup)
            last_row, last_column = sheet.end or (0, 0)
            check_extent(last_row + 1, last_column + 1)
            rows = [
                [_format_cell(cell) for cell in row]
                for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
            ]
            if not self._ods_markup:
                markup.merged_ranges = sheet.merged_cell_ranges
            _apply_markup(markup, rows)
        lines = [line for line, row in enumerate(rows, 1) if any(row)]
        grid = build_grid([rows[line - 1] for line in lines], lines)
        return replace(grid, hidden_lines=frozenset(row + 1 for row in markup.hidden_rows))

    def _read_markup(self, name: str) -> SheetMarkup:
        if self._ods_markup:
            return self._ods_markup[name]
        is_xlsx = self._content.startswith(_ZIP_SIGNATURE)
        return read_xlsx_markup(self._content, name) if is_xlsx else SheetMarkup()


def _format_cell(cell: object) -> str:
    if not isinstance(cell, float):
        text = cell.value if isinstance(cell, python_calamine.CellError) else str(cell)
        return text.replace("\0", "")
    text = f"{cell:.15g}"  # Spreadsheet precision, at which 0.1 + 0.2 is 0.3.
    # A fourth decimal prevents 1.125 from being parsed as 1125 with a thousands separator.
    return f"{text}0" if text[-4:-3] == "." and 1 <= abs(cell) < 1000 else text


def _apply_markup(markup: SheetMarkup, rows: list[list[str]]) -> None:
    """Rewrite `rows`, in place, as a spreadsheet displays them."""
    height, width = len(rows), len(rows[0]) if rows else 0
    for row, column in markup.percent_cells:
        with contextlib.suppress(IndexError, ValueError):  # Text cells stay unchanged.
            rows[row][column] = f"{_format_cell(100 * float(rows[row][column]))}%"
    for (row, column), text in markup.error_cells.items():
        if row < height and column < width:
            rows[row][column] = text
    # A vertical merge applies to each of its rows. A horizontal merge is a title.
    for (top, left), (bottom, right) in markup.merged_ranges:
        if left == right and top < height and left < width:
            for cells in rows[top + 1 : bottom + 1]:
                cells[left] = rows[top][left]


@contextlib.contextmanager
def _convert_reader_errors() -> Iterator[None]:
    try:
        yield
    except HeaError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # A panic in the Rust reader is not an Exception.
        is_encrypted = type(error).__name__ == "PasswordError"
        cause = (
            "is protected by a password" if is_encrypted else "is damaged, or is not a spreadsheet"
        )
        raise TableError(f"The workbook {cause}. Save it again as xlsx or CSV.") from None
