"""Reading an input file into a dataset, with a status for every row."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.composition_pairs import attach_compositions
from hea_core.datasets.condition_matching import (
    add_dataset_roles,
    find_unused_columns,
    read_matching_conditions,
)
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.row_reviews import apply_exclusions, find_confirmed_rows
from hea_core.datasets.specimen_detection import SpecimenAssignment, assign_specimens
from hea_core.datasets.specimens import describe_size, merge_readings
from hea_core.errors import Note, TableError
from hea_core.quantities import TEMPERATURE, Quantity
from hea_core.tables.cells.categories import compute_spelling_key
from hea_core.tables.cells.known_properties import find_property_by_quantity
from hea_core.tables.cells.text import quote_text
from hea_core.tables.columns.composition_checks import (
    build_ratio_questions,
    check_missing_basis,
    find_rows_needing_basis,
)
from hea_core.tables.columns.compositions import ParsedCompositions, read_compositions
from hea_core.tables.columns.conditions import (
    ParsedConditions,
    read_categories,
    read_conditions,
    read_ignored_column,
    read_sources,
)
from hea_core.tables.columns.positions import read_positions
from hea_core.tables.columns.reading_statistics import add_reading_statistics, read_primary_column
from hea_core.tables.columns.role_inference import infer_roles
from hea_core.tables.columns.roles import ColumnRoles, describe_excluded_columns
from hea_core.tables.columns.target import (
    ParsedTarget,
    detect_long_layout,
    find_range_violations,
    require_target,
)
from hea_core.tables.files.table import Table
from hea_core.tables.input_file import InputFile
from hea_core.tables.questions import ReadingQuestion, raise_blocking_question
from hea_core.tables.row_messages import build_row_messages, coalesce_texts, join_remarks
from hea_core.tables.table_selection import (
    describe_file,
    require_columns,
    resolve_series_name,
    select_table,
)

_PROPERTY_VARIANT = Quantity("measured property", "Measured property")


@dataclass(frozen=True, eq=False)
class Reading:
    """The result of reading a table. Each array has one entry for every row, usable or not."""

    table: Table
    roles: ColumnRoles
    choices: ReadingChoices
    targets: tuple[str, ...]
    target: ParsedTarget
    compositions: ParsedCompositions
    conditions: ParsedConditions
    range_violations: dict[int, str]
    problems: np.ndarray  # The reason for excluding each row; empty if the row is usable.
    remarks: np.ndarray  # The conversions and corrections applied to each row.
    notes: tuple[str, ...]  # Assumptions that apply to the entire file.
    questions: tuple[ReadingQuestion, ...]  # Unanswered; each states the default in use.
    specimens: SpecimenAssignment
    all_specimens: SpecimenAssignment  # Before the user's exclusions.

    @property
    def is_usable(self) -> BoolArray:
        return self.problems == ""

    @property
    def needs_basis(self) -> bool:
        return bool(find_rows_needing_basis(self.compositions, self.problems).any())

    @property
    def summary(self) -> str:
        """The row counts, such as '40 of 50 rows are usable; 10 set aside.'"""
        missing_count = int(np.sum(~self.target.has_value))
        excluded_count = int(np.sum(~self.is_usable)) - missing_count
        text = f"{int(self.is_usable.sum()):,} of {len(self.table):,} rows are usable"
        if bound_count := np.count_nonzero(self.target.censoring[self.is_usable]):
            text += f", {bound_count:,} of them as bounds"
        if missing_count:
            text += f"; {missing_count:,} without a value for {self.target.quantity.name}"
        if excluded_count:
            text += f"; {excluded_count:,} set aside"
        if self.is_usable.any() and (size := describe_size(self.dataset)).endswith("readings"):
            return f"{text}. They hold {size}."
        return f"{text}."

    @property
    def messages(self) -> list[str]:
        """The notes, questions and excluded columns that a command prints after the summary."""
        questions = [question.message for question in self.questions]
        return [*self.notes, *questions, *describe_excluded_columns(self.roles.exclusion_reasons)]

    def get_specimen_lines(self, line: int) -> list[int]:
        """Return the lines of all readings that are averaged with the one on `line`."""
        lines, labels = self.table.line_numbers, self.specimens.labels
        is_same_specimen = np.isin(labels, labels[lines == line]) & (labels >= 0)
        return lines[is_same_specimen].tolist() or [line]

    @cached_property
    def dataset(self) -> Dataset:
        """One row for each specimen under each set of test conditions."""
        rows, target = self.is_usable, self.target
        names, counts, stds = self.specimens.names, target.reading_counts, target.reading_stds
        dataset = replace(
            self._build_row_dataset(),
            specimen_names=None if names is None else names[rows],
            reading_counts=None if counts is None else counts[rows],
            reading_stds=None if stds is None else stds[rows],
        )
        return merge_readings(dataset, self.specimens.labels[rows])

    def _build_row_dataset(self) -> Dataset:
        rows, table = self.is_usable, self.table
        if not rows.any():
            raise TableError(f"No row is usable. {self.describe_most_common_problem()}")
        other_columns = {
            column.header: read_ignored_column(column, table, self.choices)[rows]
            for column in table.columns
            if self.roles.get_role(column) in ("ignored", "specimen", "standard_deviation")
            and column is not self.target.column
        }
        routes = {
            text: route
            for text, route in self.conditions.routes.items()
            if compute_spelling_key(text) != compute_spelling_key(route)
        }
        # Retain the original text, so that rows grouped into one route are not duplicates.
        if routes and (processing := self.roles.processing):
            other_columns[f"{processing.header} (as written)"] = read_categories(processing)[rows]
        column = self.roles.temperature
        unit = self.conditions.units.get(column.header) if column else None
        censoring = self.target.censoring[rows]
        fractions = self.compositions.alloys.fractions[rows]
        positions, position_unit = read_positions(table, self.roles, self.choices, rows, fractions)
        dataset = Dataset(
            build_samples(self.compositions, self.conditions, rows),
            self.target.values[rows],
            self.target.quantity,
            self.conditions.quantities,
            read_sources(self.roles.source, len(table))[rows],
            table.line_numbers[rows],
            other_columns,
            has_celsius_input=unit in (None, TEMPERATURE.unit),
            censoring=censoring if censoring.any() else None,
            possible_conditions=self.roles.possible_conditions,
            routes=routes,
            is_confirmed=find_confirmed_rows(
                self.choices, self.target.quantity.key, table.line_numbers[rows]
            ),
            positions=positions,
            position_unit=position_unit,
        )
        return attach_compositions(dataset, self.compositions, rows)

    def describe_most_common_problem(self) -> str:
        """Return the most frequent exclusion reason with its first line number, or ""."""
        rows = ~self.is_usable & (self.target.has_value | ~self.target.has_value.any())
        if not rows.any():
            return ""
        problem = Counter(self.problems[rows].tolist()).most_common(1)[0][0]
        return f"Line {self.table.line_numbers[np.argmax(self.problems == problem)]}: {problem}."


def read_measurements(
    source: InputFile,
    choices: ReadingChoices,
    *,
    reference_dataset: Dataset | None = None,
    raise_on_question: bool = True,
) -> Reading:
    """Read the compositions, conditions and target values in `source`.

    Args:
        reference_dataset: The dataset that the rows will be added to. Only its conditions are read.
        raise_on_question: If True, a blocking question raises AnswerNeededError.
            If False, it is only added to `Reading.questions`.
    """
    selection = select_table(source, add_dataset_roles(choices, reference_dataset))
    table, roles = selection.table, selection.roles
    require_columns(table, "role", choices.roles)
    name = resolve_series_name(choices.target, table, roles)
    name, layout = require_target(table, name, selection.targets), detect_long_layout(table, roles)
    target = read_primary_column(table, name, roles, layout, choices)
    compositions = read_compositions(table, roles, choices)
    target = add_reading_statistics(target, table, roles, layout, compositions.alloys, choices)
    row_errors = build_row_messages(table.row_errors, table)
    rows = (row_errors == "") & (target.problems == "") & (compositions.problems == "")
    questions = build_ratio_questions(table, compositions)
    raise_blocking_question(questions if raise_on_question else [])
    if reference_dataset is None:
        roles, role_questions = infer_roles(
            table, roles, target, compositions.alloys, rows, choices
        )
        questions += role_questions
        raise_blocking_question(questions if raise_on_question else [])
        conditions = read_conditions(table, roles, choices, rows, compositions.alloys)
    else:
        conditions = read_matching_conditions(reference_dataset, table, roles, choices, rows)
        reasons = find_unused_columns(table, roles, conditions, target.column)
        for column in filter(None, [roles.specimen, roles.reading_index, *target.columns]):
            reasons.pop(column.header, None)
        roles = replace(roles, exclusion_reasons=reasons)
    raise_blocking_question(conditions.questions if raise_on_question else [])
    if target.variants is not None:
        conditions.values[_PROPERTY_VARIANT.key] = target.variants
        conditions.quantities[_PROPERTY_VARIANT.key] = _PROPERTY_VARIANT

    range_violations = find_range_violations(target, compositions.alloys)
    problems = coalesce_texts(
        row_errors,
        target.problems,
        compositions.problems,
        conditions.problems,
        build_row_messages(range_violations if choices.check_values else {}, table),
    )
    samples = build_samples(compositions, conditions, problems == "")
    all_specimens = assign_specimens(
        table, roles, target, samples, problems == "", reference_dataset
    )
    all_samples = Samples(compositions.alloys, conditions.values)
    specimens = apply_exclusions(all_specimens, table.line_numbers, all_samples, choices.exclusions)
    problems = coalesce_texts(problems, specimens.problems)
    notes = [
        *describe_file(table, choices),
        *roles.notes,
        *compositions.notes,
        *check_missing_basis(table, compositions, problems),
        *target.notes,
        *conditions.notes,
        *specimens.notes,
    ]
    condition_headers = {column.header for column in roles.conditions}
    targets = tuple(name for name in selection.targets if name not in condition_headers)
    is_named_property = find_property_by_quantity(target.quantity) or target.name_column
    if choices.target is None and not is_named_property and len(targets) > 1:
        text = f"No header names a common property, so {quote_text(name)} is taken as the target."
        notes.append(Note(text, options=("--target COLUMN",)))
    correction_notes = build_row_messages(table.correction_notes, table)
    remarks = join_remarks(join_remarks(correction_notes, compositions.remarks), target.remarks)
    return Reading(
        table=table,
        roles=roles,
        choices=choices,
        targets=targets,
        target=target,
        compositions=compositions,
        conditions=conditions,
        range_violations=range_violations,
        problems=problems,
        remarks=remarks,
        notes=tuple(notes),
        questions=(*questions, *conditions.questions),
        specimens=specimens,
        all_specimens=all_specimens,
    )


def build_samples(
    compositions: ParsedCompositions, conditions: ParsedConditions, rows: BoolArray
) -> Samples:
    """Return the samples in `rows`, without the elements that none of them contains."""
    fractions: FloatArray = compositions.alloys.fractions[rows]
    is_present = fractions.any(axis=0)
    elements = tuple(np.array(compositions.alloys.elements, dtype=object)[is_present].tolist())
    values = {key: column[rows] for key, column in conditions.values.items()}
    return Samples(Alloys(elements, np.ascontiguousarray(fractions[:, is_present])), values)
