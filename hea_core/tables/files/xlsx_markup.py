"""The extent, hidden rows, percentages and uncalculated formulas of one xlsx sheet."""

import re

from hea_core.tables.files.archive import Attributes, check_unpacked_size, read_member, scan_xml
from hea_core.tables.files.markup import UNCALCULATED, Position, SheetMarkup, check_extent
from hea_core.tables.limits import MAX_LINES, MAX_SHEET_CELLS, MAX_UNPACKED_BYTES, build_limit_error

BUILT_IN_PERCENT_FORMATS = ("9", "10")

# Any cell that is not in canonical form, or lies beyond column AZ or row 199,999.
_NON_CANONICAL_CELL_PATTERN = re.compile(
    rb'<c(?![a-zA-Z]| r="A?[A-Z]1?\d{1,5}"(?: s="\d+")?(?: t="[a-zA-Z]+")? ?/?>)'
)
_SCAN_TRIGGER_PATTERNS = (rb":c[\s>/]", rb"<f[\s>/]", rb"""hidden=["'][1t]""")
_REFERENCE = re.compile(r"([A-Za-z]{1,7})(\d{1,10})")
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


def check_shared_strings(content: bytes) -> None:
    """Raise if the string table declares a count that calamine could not reserve memory for."""
    xml = read_member(content, "xl/sharedStrings.xml")
    counts = re.findall(rb"""uniqueCount\s*=\s*["']\+?0*(\d{1,30})""", xml)
    if any(int(count) > MAX_SHEET_CELLS for count in counts):
        raise build_limit_error("cells", MAX_SHEET_CELLS)


def read_xlsx_markup(content: bytes, sheet: str) -> SheetMarkup:
    """Scan `sheet` of a checked archive, and raise if loading it would exceed a limit."""
    path, is_calculation_pending = _locate_sheet(content, sheet)
    xml = read_member(content, path)
    if not xml or not path.casefold().endswith(".xml"):
        raise ValueError(f"missing worksheet {path}")
    percent_styles = _read_percent_styles(content)
    string_lengths = _read_string_lengths(content)
    # calamine copies a shared string into each cell that refers to it.
    max_text_length = max(string_lengths, default=0) * xml.count(b"<c ")
    if not (
        percent_styles
        or max_text_length > MAX_UNPACKED_BYTES
        or _NON_CANONICAL_CELL_PATTERN.search(xml)
        or any(re.search(pattern, xml) for pattern in _SCAN_TRIGGER_PATTERNS)
    ):
        return SheetMarkup()
    scanner = _SheetScanner(percent_styles, string_lengths)
    scan_xml(xml, scanner.start_element, scanner.end_element, scanner.append_text)
    # Writers without a formula engine store 0 as every result, and set `fullCalcOnLoad`.
    if is_calculation_pending and not scanner.has_formula_result:
        scanner.markup.error_cells |= dict.fromkeys(scanner.zero_formulas, UNCALCULATED)
    return scanner.markup


class _SheetScanner:
    def __init__(self, percent_styles: set[str], string_lengths: list[int]) -> None:
        self.markup = SheetMarkup()
        self.zero_formulas: list[Position] = []
        self.has_formula_result = False
        self._percent_styles, self._string_lengths = percent_styles, string_lengths
        self._row = self._column = -1
        self._cell_row = self._row_count = self._column_count = self._text_length = 0
        self._cell: Attributes = {}
        self._children: set[str] = set()
        self._tag = self._value = ""

    def start_element(self, tag: str, attributes: Attributes) -> None:
        self._tag = tag
        if tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            if attributes.get("hidden") in ("1", "true") and self._row < MAX_LINES:
                self.markup.hidden_rows.add(self._row)
        elif tag == "c":
            self._cell_row, self._column = self._row, self._column + 1
            if "r" in attributes:
                self._cell_row, self._column = _parse_reference(attributes["r"])
            self._cell, self._children, self._value = attributes, set(), ""
        elif tag in ("f", "v", "is"):
            self._children.add(tag)

    def append_text(self, text: str) -> None:
        if self._tag == "v":
            self._value = (self._value + text.strip())[:40]

    def end_element(self, tag: str) -> None:
        self._tag = ""
        if tag != "c" or not self._children:
            return
        position = (self._cell_row, self._column)
        self._row_count = max(self._row_count, self._cell_row + 1)
        self._column_count = max(self._column_count, self._column + 1)
        check_extent(self._row_count, self._column_count)
        cell_type = self._cell.get("t", "n")
        if cell_type == "s" and self._value:
            self._text_length += self._string_lengths[int(self._value)]
            check_unpacked_size(self._text_length)
        if self._cell.get("s", "0") in self._percent_styles:
            self.markup.percent_cells.add(position)
        if "f" not in self._children or "is" in self._children:
            return
        if self._value == "0":
            self.zero_formulas.append(position)
        elif self._value or (cell_type == "str" and "v" in self._children):
            self.has_formula_result = True
        else:
            self.markup.error_cells[position] = UNCALCULATED


def _parse_reference(reference: str) -> Position:
    match = _REFERENCE.fullmatch(reference)
    if match is None:
        raise ValueError(f"invalid cell reference {reference!r}")
    column = 0
    for letter in match[1].upper():
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(match[2]) - 1, column - 1


def _locate_sheet(content: bytes, sheet: str) -> tuple[str, bool]:
    """Return the member path of `sheet`, and whether the workbook requests a calculation."""
    relationship_ids: list[str] = []
    targets: dict[str, str] = {}
    is_calculation_pending = False

    def handle_start(tag: str, attributes: Attributes) -> None:
        nonlocal is_calculation_pending
        if tag == "sheet" and attributes.get("name") == sheet and not relationship_ids:
            relationship_ids.extend(v for name, v in attributes.items() if name.endswith(":id"))
        elif tag == "calcPr":
            is_calculation_pending = attributes.get("fullCalcOnLoad") in ("1", "true")
        elif tag == "Relationship" and attributes["Id"] in relationship_ids:
            targets[attributes["Id"]] = attributes["Target"].removeprefix("/")

    for path in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"):
        scan_xml(read_member(content, path), handle_start)
    (target,) = targets.values()
    return f"xl/{target.removeprefix('xl/')}", is_calculation_pending


def _read_percent_styles(content: bytes) -> set[str]:
    """Return the indices of the cell styles that display a number times 100."""
    formats, styles = set(BUILT_IN_PERCENT_FORMATS), set()
    index: int | None = None

    def handle_start(tag: str, attributes: Attributes) -> None:
        nonlocal index
        if tag == "numFmt" and index is None:
            if "%" in _FORMAT_LITERAL.sub("", attributes.get("formatCode", "")[:255]):
                formats.add(attributes.get("numFmtId", ""))
        elif tag == "cellXfs":
            index = 0
        elif tag == "xf" and index is not None:
            if attributes.get("numFmtId") in formats:
                styles.add(str(index))
            index += 1

    scan_xml(read_member(content, "xl/styles.xml"), handle_start)
    return styles


def _read_string_lengths(content: bytes) -> list[int]:
    lengths: list[int] = []

    def handle_start(tag: str, attributes: Attributes) -> None:
        if tag == "si":
            lengths.append(0)

    def handle_text(text: str) -> None:
        if lengths:
            lengths[-1] += len(text)

    scan_xml(read_member(content, "xl/sharedStrings.xml"), handle_start, on_text=handle_text)
    return lengths
