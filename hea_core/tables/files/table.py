"""Tables of dictionary-encoded text columns, so that each distinct text is parsed only once."""

import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hea_core.arrays import BoolArray, IntArray
from hea_core.tables.cells.text import is_blank, normalize_words
from hea_core.tables.cells.values import parse_value
from hea_core.tables.choices import CellCorrection

SAMPLE_CELL_COUNT = 200


@dataclass(frozen=True, eq=False)
class Column:
    header: str  # Unique in its table.
    header_parts: tuple[str, ...]  # The raw header cells; empty if the column has no header.
    group_header: str  # A header that spans this column and adjacent ones.
    codes: IntArray  # Each row's index into `unique_texts`.
    unique_texts: list[str]

    @classmethod
    def from_cells(
        cls, header: str, parts: tuple[str, ...], group: str, cells: np.ndarray
    ) -> Column:
        texts = cells.tolist()
        code_by_text = dict(zip(dict.fromkeys(texts), itertools.count()))
        codes = np.fromiter(map(code_by_text.__getitem__, texts), np.intp, len(texts))
        return cls(header, parts, group, codes, [text.strip() for text in code_by_text])

    @property
    def texts(self) -> np.ndarray:
        return self.map_cells(str)

    def replace_cells(self, cells: np.ndarray) -> Column:
        return Column.from_cells(self.header, self.header_parts, self.group_header, cells)

    def mask_rows(self, rows: BoolArray) -> Column:
        """Return the column with blank cells where `rows` is false."""
        return self if rows.all() else self.replace_cells(np.where(rows, self.texts, ""))

    def fill_down(self) -> Column:
        """Return the column with each empty cell replaced by the last non-empty cell above it."""
        is_nonempty = self.map_cells(bool, bool)
        rows = np.maximum.accumulate(np.where(is_nonempty, np.arange(len(is_nonempty)), 0))
        return replace(self, codes=self.codes[rows])

    def map_cells(self, function: Callable[[str], object], dtype: type = object) -> np.ndarray:
        """Return `function` applied to every cell."""
        results: np.ndarray = np.fromiter(
            map(function, self.unique_texts), dtype=dtype, count=len(self.unique_texts)
        )
        return results[self.codes]

    @cached_property
    def is_filled(self) -> BoolArray:
        return self.map_cells(lambda text: text[:1].isdigit() or not is_blank(text), bool)

    @cached_property
    def sample_texts(self) -> list[str]:
        """Evenly spaced non-blank cells, from which the column's type is inferred."""
        codes = self.codes[self.is_filled]
        return [self.unique_texts[code] for code in codes[:: 1 + len(codes) // SAMPLE_CELL_COUNT]]

    def compute_match_fraction(self, predicate: Callable[[str], object]) -> float:
        matches = {text for text in set(self.sample_texts) if predicate(text)}
        return sum(text in matches for text in self.sample_texts) / max(len(self.sample_texts), 1)

    @cached_property
    def is_numeric(self) -> bool:
        return self.compute_match_fraction(lambda text: parse_value(text).kind != "text") >= 0.5

    @cached_property
    def normalized_header(self) -> str:
        return normalize_words(self.header) if self.header_parts else ""

    def matches_header(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.normalized_header))


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    line_numbers: IntArray
    row_errors: dict[int, str]  # The reason for each row that is not a measurement.
    captions: dict[str, str]  # Titles and footnotes, keyed by location.
    separator: str
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    correction_notes: dict[int, str] = field(default_factory=dict)
    encoding: str = ""  # Empty for a workbook.
    hidden_lines: frozenset[int] = frozenset()

    def __len__(self) -> int:
        return len(self.line_numbers)

    @cached_property
    def decimal_mark(self) -> str:
        """The decimal mark that the numeric cells imply, or "" if they imply none or both."""
        samples = (set(column.sample_texts) for column in self.columns if column.is_numeric)
        marks = {parse_value(text).decimal_mark for sample in samples for text in sample}
        return "".join(marks) if len(marks - {""}) == 1 else ""

    def find_column(self, name: str) -> Column | None:
        """Return the column whose header or header cell is `name`, preferring exact matches."""
        key = normalize_words(name)
        predicates: list[Callable[[Column], bool]] = [
            lambda column: name == column.header,
            lambda column: name.strip() in column.header_parts,
            lambda column: bool(key) and key == column.normalized_header,
            lambda column: bool(key) and key in map(normalize_words, column.header_parts),
        ]
        return next((c for predicate in predicates for c in self.columns if predicate(c)), None)

    def apply_corrections(self, corrections: Iterable[CellCorrection]) -> Table:
        columns = {column.header: column for column in self.columns}
        edited_cells: dict[str, np.ndarray] = {}
        notes: dict[int, str] = {}
        for correction in corrections:
            row = int(np.searchsorted(self.line_numbers, correction.line))
            if correction.column in columns and correction.line in self.line_numbers[row : row + 1]:
                if correction.column not in edited_cells:
                    edited_cells[correction.column] = columns[correction.column].texts
                edited_cells[correction.column][row] = correction.text
                notes[row] = f"{notes.get(row, 'corrected:')} {correction.column}"
        for header, cells in edited_cells.items():
            columns[header] = columns[header].replace_cells(cells)
        if not notes:
            return self
        row_errors = {row: error for row, error in self.row_errors.items() if row not in notes}
        return replace(
            self, columns=tuple(columns.values()), row_errors=row_errors, correction_notes=notes
        )
