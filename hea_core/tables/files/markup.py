"""Sheet properties that are in the XML but not reported by calamine. Positions are zero-based."""

from dataclasses import dataclass, field

from hea_core.tables.limits import MAX_COLUMNS, MAX_LINES, MAX_SHEET_CELLS, build_limit_error

UNCALCULATED = "#UNCALCULATED!"

type Position = tuple[int, int]


@dataclass
class SheetMarkup:
    hidden_rows: set[int] = field(default_factory=set)
    percent_cells: set[Position] = field(default_factory=set)
    error_cells: dict[Position, str] = field(default_factory=dict)
    merged_ranges: list[tuple[Position, Position]] = field(default_factory=list)


def check_extent(row_count: int, column_count: int) -> None:
    """Raise if the used range exceeds a limit, before calamine allocates memory for it."""
    if row_count > MAX_LINES:
        raise build_limit_error("rows")
    if column_count > MAX_COLUMNS:
        raise build_limit_error("columns", MAX_COLUMNS)
    if row_count * column_count > MAX_SHEET_CELLS:
        raise build_limit_error("cells", MAX_SHEET_CELLS)
