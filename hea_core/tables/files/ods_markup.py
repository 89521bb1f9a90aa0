"""The extent, hidden rows, percentages, errors and merged cells of every ods sheet."""

import itertools

from hea_core.tables.files.archive import Attributes, check_unpacked_size, read_member, scan_xml
from hea_core.tables.files.markup import UNCALCULATED, SheetMarkup
from hea_core.tables.limits import MAX_LINES, MAX_SHEET_CELLS, build_limit_error

_CELL_TAGS = ("table-cell", "covered-table-cell")
_VALUE_ATTRIBUTES = frozenset(
    f"office:{name}"
    for name in ("value-type", "value", "string-value", "date-value", "time-value", "boolean-value")
)


def read_ods_markup(content: bytes) -> dict[str, SheetMarkup]:
    """Scan a checked archive. The limits apply to all sheets together: calamine loads them all."""
    scanner = _ContentScanner()
    xml = read_member(content, "content.xml")
    scan_xml(xml, scanner.start_element, scanner.end_element, scanner.count_text)
    return scanner.sheets


class _ContentScanner:
    def __init__(self) -> None:
        self.sheets: dict[str, SheetMarkup] = {}
        self._markup = SheetMarkup()
        self._rows = self._columns = range(0)
        self._row_count = self._column_count = self._earlier_cell_count = self._text_length = 0
        self._is_hidden = False

    def start_element(self, tag: str, attributes: Attributes) -> None:
        if tag == "table":
            self._earlier_cell_count += self._row_count * self._column_count
            self._markup = self.sheets.setdefault(attributes.get("table:name", ""), SheetMarkup())
            self._rows, self._row_count, self._column_count = range(0), 0, 0
        elif tag == "table-row":
            self._rows = _advance(self._rows, attributes.get("table:number-rows-repeated"))
            self._columns = range(0)
            self._is_hidden = attributes.get("table:visibility") in ("collapse", "filter")
        elif tag in _CELL_TAGS:
            self._columns = _advance(self._columns, attributes.get("table:number-columns-repeated"))
            if "table:formula" in attributes or not _VALUE_ATTRIBUTES.isdisjoint(attributes):
                self._record_cell(attributes)
        elif tag == "s":  # A run of spaces.
            self._add_text_length(max(int(attributes.get("text:c", 1)), 0))

    def end_element(self, tag: str) -> None:
        if tag == "table-row" and self._is_hidden and self._row_count == self._rows.stop:
            self._markup.hidden_rows.update(self._rows[:MAX_LINES])

    def count_text(self, text: str) -> None:
        self._add_text_length(len(text.strip()))

    def _add_text_length(self, length: int) -> None:
        self._text_length += length * len(self._rows) * len(self._columns)
        check_unpacked_size(self._text_length)

    def _record_cell(self, attributes: Attributes) -> None:
        self._row_count = self._rows.stop
        self._column_count = max(self._column_count, self._columns.stop)
        if self._earlier_cell_count + self._row_count * self._column_count > MAX_SHEET_CELLS:
            raise build_limit_error("cells", MAX_SHEET_CELLS)
        names = ("office:string-value", "office:date-value", "office:time-value", "table:formula")
        self._add_text_length(sum(len(attributes.get(name, "")) for name in names))
        positions = itertools.product(self._rows, self._columns)
        if attributes.get("calcext:value-type") == "error":
            self._markup.error_cells |= dict.fromkeys(positions, "#ERROR!")
        elif _VALUE_ATTRIBUTES.isdisjoint(attributes) and "calcext:value-type" not in attributes:
            self._markup.error_cells |= dict.fromkeys(positions, UNCALCULATED)
        elif attributes.get("office:value-type") == "percentage":
            self._markup.percent_cells.update(positions)
        row_span = int(attributes.get("table:number-rows-spanned", 1))
        if row_span > 1:
            top, left = self._rows.start, self._columns.start
            right = left + int(attributes.get("table:number-columns-spanned", 1)) - 1
            self._markup.merged_ranges.append(((top, left), (top + row_span - 1, right)))


def _advance(previous: range, repeat_count: str | None) -> range:
    return range(previous.stop, previous.stop + max(int(repeat_count or 1), 1))
