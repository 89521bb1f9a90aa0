"""A sheet as a two-dimensional array of text, before its headers are identified."""

import codecs
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import chardet
import numpy as np

from hea_core.arrays import IntArray
from hea_core.errors import TableError
from hea_core.tables.cells.formulas import is_formula_like, parse_alloy_elements
from hea_core.tables.limits import (
    MAX_BYTES,
    MAX_COLUMNS,
    MAX_LINES,
    MAX_SHEET_CELLS,
    build_limit_error,
)

SEPARATORS = "\t;|,"  # In priority order: the comma is last because it also occurs in numbers.
SPACE_SEPARATORS = ("  ", " ")
SAMPLE_LINE_COUNT = 200
# The code pages that spreadsheets write. Unrestricted detection mistakes ± for a Polish letter.
CODE_PAGES = frozendict(
    cp1252="Western", cp1251="Cyrillic", gb18030="Chinese", cp932="Japanese", cp949="Korean"
)
_UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
ENCODINGS = ("ascii", *_UNICODE_ENCODINGS, *CODE_PAGES)

# A line that is one formula with decimal commas, such as Mo0,5NbTaW.
_DECIMAL_COMMA_FORMULA = re.compile(r"(?=.*,\d+[A-Z(])(?:[A-Za-z()]++(?:\d++(?:,\d++)?+)?+)++\s*")
_CONTROL_CHARACTERS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff]")


@dataclass(frozen=True, eq=False)
class CellGrid:
    cells: np.ndarray  # Strings, with shape (rows, columns).
    line_numbers: IntArray  # The one-based line on which each row starts.
    field_counts: IntArray  # The number of fields in each row, before padding.
    separator: str = ""  # Empty for a workbook.
    encoding: str = ""  # Empty for a workbook.
    hidden_lines: frozenset[int] = frozenset()


def build_grid(
    rows: Sequence[Sequence[str]], lines: Sequence[int], separator: str = ""
) -> CellGrid:
    lengths = np.array([len(row) for row in rows], dtype=np.intp)
    width = int(lengths.max(initial=0))
    if width * len(rows) > MAX_SHEET_CELLS:
        raise build_limit_error("cells", MAX_SHEET_CELLS)
    cells = np.full((len(rows), width), "", dtype=object)
    for index, row in enumerate(rows):
        cells[index, : len(row)] = row
    return CellGrid(cells, np.array(lines, dtype=np.intp), lengths, separator)


def read_text_grid(content: bytes, encoding: str | None = None) -> CellGrid:
    """Decode `content` as `encoding`, which is detected if None, and split it into cells."""
    if encoding is None:
        detection = chardet.detect(content, max_bytes=MAX_BYTES, include_encodings=ENCODINGS)
        encoding = detection["encoding"]
    if encoding is None:
        raise TableError(
            "This is neither text nor a workbook. Save it as CSV, xlsx, xls or ods, or name its "
            "encoding.",
            options=("--encoding NAME",),
        )
    text = _CONTROL_CHARACTERS.sub("", content.decode(encoding, "replace"))
    separator = _detect_separator(text)
    rows: list[list[str]] = []
    lines = []
    for line, row in _read_records(text, separator):
        if any(row):
            if any(row[MAX_COLUMNS:]):
                raise build_limit_error("columns", MAX_COLUMNS)
            if len(rows) == MAX_LINES:
                raise build_limit_error("rows")
            rows.append(row[:MAX_COLUMNS])
            lines.append(line)
    if _is_formula_list(rows):
        lines = [line for line, row in zip(lines, rows, strict=True) for cell in row if cell]
        rows = [[cell] for row in rows for cell in row if cell]
    return replace(build_grid(rows, lines, separator), encoding=codecs.lookup(encoding).name)


def _is_formula_list(rows: list[list[str]]) -> bool:
    """Return whether `rows` contain only formulas, with several per line: MoNbTaW, NbTaW."""
    sample = rows[:SAMPLE_LINE_COUNT]
    cells = [cell.strip() for row in sample for cell in row if cell]
    if len(cells) <= len(sample) or not all(re.match(r"[^\d.+-]", cell) for cell in cells):
        return False
    if len(rows) > 1 and not all(map(is_formula_like, cells)):
        return False
    return 2 * sum(bool(parse_alloy_elements(cell)) for cell in cells) >= len(cells)


def _read_records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    file = io.StringIO(text, None)
    if separator.startswith(" "):
        yield from enumerate((re.split(f"{separator}+", row.strip()) for row in file), 1)
        return
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if reader.line_num > line + 1 and _has_unclosed_quote(row, separator):
                raise csv.Error
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise TableError(
            f"Line {line} opens a quotation mark that is not closed, or a cell is too long."
        ) from None


def _has_unclosed_quote(row: list[str], separator: str) -> bool:
    """Return whether a multiline cell of `row` contains the rows after an unclosed quote."""
    pattern = re.compile(rf"{re.escape(separator)}\d")
    return any(sum(bool(pattern.search(s)) for s in cell.split("\n")[1:]) > 1 for cell in row)


def _detect_separator(text: str) -> str:
    """Return the separator that splits the most lines into the most consistent field count."""
    sample = itertools.islice(io.StringIO(text, None), SAMPLE_LINE_COUNT)
    lines = [line[:20_000] for line in sample if line.strip()]

    def compute_regularity(counts: list[int]) -> int:
        histogram = Counter(count for count in counts if count > 1)
        return histogram.total() + max(histogram.values(), default=0)

    unquoted = re.sub(r'"[^"]*"', "", "".join(lines)).split("\n")
    scores = {s: compute_regularity([line.count(s) + 1 for line in unquoted]) for s in SEPARATORS}
    if all(map(_DECIMAL_COMMA_FORMULA.fullmatch, (line for line in unquoted if "," in line))):
        scores[","] = 0
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best] > len(lines):
        return best
    # Try space-aligned columns, unless the lines are formulas such as 'Mo25 Nb75'.
    numeric_line_count = sum(bool(re.search(r" -?[\d.]+(?: |$)", line)) for line in lines)
    if 2 * numeric_line_count >= len(lines):
        for spaces in SPACE_SEPARATORS:
            field_counts = [len(re.split(f"{spaces}+", line.strip())) for line in lines]
            scores[spaces] = compute_regularity(field_counts)
    return max(scores, key=lambda separator: scores[separator])
