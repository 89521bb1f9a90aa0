"""A file of alloys to predict or describe, which needs no measured values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hea_core.arrays import BoolArray, IntArray
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.condition_matching import (
    add_dataset_roles,
    find_unused_columns,
    read_matching_conditions,
)
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.reading import build_samples
from hea_core.errors import TableError
from hea_core.tables.cells.text import quote_text
from hea_core.tables.columns.composition_checks import build_ratio_questions, check_missing_basis
from hea_core.tables.columns.compositions import get_formula_texts, read_compositions
from hea_core.tables.columns.conditions import ParsedConditions
from hea_core.tables.columns.roles import describe_excluded_columns
from hea_core.tables.input_file import InputFile
from hea_core.tables.presence_flags import get_presence_key
from hea_core.tables.row_labels import is_missing
from hea_core.tables.row_messages import build_row_messages, coalesce_texts
from hea_core.tables.table_selection import describe_file, require_columns, select_table


@dataclass(frozen=True, eq=False)
class SampleList:
    """The alloys in a file. Each array has one entry for every row, usable or not."""

    lines: IntArray
    formulas: np.ndarray  # The cell text, or a formula built from the element columns.
    problems: np.ndarray
    samples: Samples  # Only the usable rows.
    notes: tuple[str, ...]

    @property
    def is_usable(self) -> BoolArray:
        return self.problems == ""

    @property
    def statuses(self) -> np.ndarray:
        return np.where(self.is_usable, "ok", self.problems)

    def expand_to_all_rows(self, columns: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Expand `columns` from the usable rows to all rows, filling with NaN or None."""
        is_usable, expanded_columns = self.is_usable, {}
        for header, cells in columns.items():
            is_numeric = isinstance(cells, np.ndarray) and cells.dtype.kind == "f"
            expanded_columns[header] = np.full(len(is_usable), np.nan if is_numeric else None)
            expanded_columns[header][is_usable] = cells
        return expanded_columns


def read_samples(
    source: InputFile, choices: ReadingChoices, reference_dataset: Dataset | None = None
) -> SampleList:
    """Read the alloys in `source`, with any conditions of `reference_dataset` that it has.

    The column `choices.target`, if given, is excluded from the composition and is not read.
    """
    requires_target = choices.target is not None
    selection = select_table(
        source, add_dataset_roles(choices, reference_dataset), requires_target=requires_target
    )
    table, roles = selection.table, selection.roles
    require_columns(table, "role", choices.roles)
    compositions = read_compositions(table, roles, choices)
    conditions = ParsedConditions.create_empty(table)
    if reference_dataset is not None:
        conditions = read_matching_conditions(
            reference_dataset, table, roles, choices, compositions.problems == ""
        )
    row_errors = build_row_messages(table.row_errors, table)
    problems = coalesce_texts(row_errors, compositions.problems, conditions.problems)
    notes = (*describe_file(table, choices), *roles.notes, *compositions.notes, *conditions.notes)
    notes += (*check_missing_basis(table, compositions, problems),)
    questions = (*build_ratio_questions(table, compositions), *conditions.questions)
    notes += tuple(question.message for question in questions)
    notes += tuple(
        f"{quote_text(conditions.quantities[key].name)} is blank in {blank_count:,} rows, which "
        "take the value that you give, or else the default."
        for key, values in conditions.values.items()
        if get_presence_key(key) not in conditions.values
        and (blank_count := np.count_nonzero(is_missing(values) & (problems == "")))
    )
    if reference_dataset is None:
        roles = replace(roles, conditions=[], source=None)
    target = table.find_column(choices.target) if choices.target and reference_dataset else None
    notes += (*describe_excluded_columns(find_unused_columns(table, roles, conditions, target)),)
    if not np.any(problems == ""):
        line, needs_ratios = int(table.line_numbers[0]), bool(compositions.needs_ratios[0])
        hint = " If the amounts are atom counts, say so." if needs_ratios else ""
        raise TableError(
            f"No row can be read. Line {line}: {problems[0]}.{hint}",
            options=("--amounts ratio",) if needs_ratios else (),
            row=line,
        )
    if unreadable_count := np.count_nonzero(problems != ""):
        notes += (
            f"{unreadable_count:,} of {len(table):,} rows could not be read: "
            "their status says why.",
        )
    formulas = get_formula_texts(roles, compositions.alloys)
    samples = build_samples(compositions, conditions, problems == "")
    return SampleList(table.line_numbers, formulas, problems, samples, notes)
