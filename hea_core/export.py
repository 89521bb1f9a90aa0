"""CSV and xlsx export, with UTF-8 text and with spreadsheet formulas escaped."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
lazy import pandas as pd

_SPREADSHEET_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


class ColumnTable(Protocol):
    """A DataFrame, or a dict of arrays so that a command need not import pandas."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def format_csv(table: ColumnTable) -> str:
    columns = [[_escape_formula(header), *_format_column(cells)] for header, cells in table.items()]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue()


def serialize_csv(table: ColumnTable) -> bytes:
    """Return `table` as UTF-8 with a byte-order mark, which Excel needs to decode °C or Δ."""
    return format_csv(table).encode("utf-8-sig")


def serialize_xlsx(table: pd.DataFrame) -> bytes:
    buffer = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with pd.ExcelWriter(buffer, engine="xlsxwriter", engine_kwargs={"options": options}) as writer:
        table.to_excel(writer, index=False, freeze_panes=(1, 0))
        writer.sheets["Sheet1"].autofit()
    return buffer.getvalue()


def _format_column(column: Any) -> list[object]:
    """Return the CSV cells of `column`, formatting each distinct value once; NaN is empty."""
    if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind == "f":
        numbers, indices = np.unique(column, return_inverse=True)
        formatted = np.array([f"{number:.8g}" for number in numbers.tolist()], dtype=object)
        return list(np.where(np.isnan(numbers), "", formatted)[indices])
    cells = column.to_numpy(object, na_value=None) if hasattr(column, "to_numpy") else column
    texts = {cell: _escape_formula(cell) for cell in set(cells) if isinstance(cell, str)}
    return [texts.get(cell, cell) for cell in cells]


def _escape_formula(cell: object) -> object:
    if (
        isinstance(cell, str)
        and _SPREADSHEET_FORMULA.match(cell)
        and not _SIGNED_NUMBER.fullmatch(cell)
    ):
        return f"'{cell}"
    return cell
