"""Column roles from the options and the headers. `role_inference` assigns the others."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from hea_core.tables.cells.text import quote_text
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns import header_rules
from hea_core.tables.columns.composition_kinds import CompositionPair, select_composition
from hea_core.tables.columns.element_columns import ElementColumn
from hea_core.tables.columns.measured_columns import MeasuredColumns, find_measured_columns
from hea_core.tables.columns.specimen_columns import find_reading_index_column, find_specimen_column
from hea_core.tables.files.table import Column, Table


@dataclass(frozen=True, eq=False)
class ColumnRoles:
    formula: Column | None  # Also the fallback for rows whose element columns are empty.
    elements: list[ElementColumn]
    temperature: Column | None
    processing: Column | None
    test_type: Column | None  # A condition by default, unless the target is hardness.
    conditions: list[Column]  # Includes `temperature`, `processing` and `test_type`.
    source: Column | None
    notes: list[str]
    unused_elements: list[ElementColumn]  # Element columns superseded by `formula`.
    alternative_columns: list[Column]  # The columns of other complete compositions.
    composition_pair: CompositionPair | None  # If there is a nominal and a measured composition.
    exclusion_reasons: dict[str, str] = field(default_factory=dict)  # By header.
    possible_conditions: tuple[str, ...] = ()  # Excluded headers that may be conditions.
    specimen: Column | None = None
    reading_index: Column | None = None  # Numbers the readings on a specimen, such as 'Indent'.
    measured: tuple[MeasuredColumns, ...] = ()  # Properties with several readings or an SD.

    @property
    def composition(self) -> list[Column]:
        return [*filter(None, [self.formula]), *(element.column for element in self.elements)]

    @property
    def block_columns(self) -> list[Column]:
        """The columns that may be written only beside the first reading of each specimen."""
        columns = [*self.composition, *self.alternative_columns, *self.conditions]
        return [*columns, *filter(None, [self.specimen, self.source])]

    @property
    def has_several_sources(self) -> bool:
        """Whether the table is a compilation of several publications."""
        return self.source is not None and len(set(self.source.sample_texts)) > 1

    def get_measured_columns(self, column: Column | None) -> MeasuredColumns | None:
        """Return the property whose mean or one of whose readings is `column`."""
        return next((group for group in self.measured if column in group.value_columns), None)

    def get_role(self, column: Column) -> str:
        if column in self.composition:
            return "composition"
        if column in self.conditions:
            return "condition"
        if column is self.specimen:
            return "specimen"
        if any(column is group.spread for group in self.measured):
            return "standard_deviation"
        return "source" if column is self.source else "ignored"


def assign_roles(table: Table, choices: TableChoices) -> ColumnRoles:
    """Return the roles that `choices` and the headers of `table` determine."""
    target = table.find_column(choices.target) if choices.target else None
    composition, composition_pair = select_composition(table, choices, target)
    used_columns = [target, composition.formula, *(e.column for e in composition.elements)]
    columns = [c for c in table.columns if c not in used_columns and c.sample_texts]
    explicit_conditions = [c for c in columns if choices.roles.get(c.header) == "condition"]
    other_columns = [c for c in table.columns if c is target or c not in used_columns]
    measured = find_measured_columns(table, other_columns, choices)
    measured_columns = {column for group in measured for column in group.reserved_columns}
    unassigned_columns = [
        c for c in columns if c.header not in choices.roles and c not in measured_columns
    ]
    specimen = find_specimen_column(table, unassigned_columns, choices)

    candidates = explicit_conditions + unassigned_columns
    text_columns = [column for column in candidates if not column.is_numeric]
    temperature = _find_test_temperature(candidates, choices)
    test_type = next(filter(header_rules.is_test_type, text_columns), None)
    route_columns = (c for c in text_columns if c.matches_header(header_rules.PROCESSING_PATTERN))
    processing = next((column for column in route_columns if column is not test_type), None)
    selected_columns = [temperature, processing, test_type, *explicit_conditions]
    selected_columns += [c for c in unassigned_columns if header_rules.is_controlled(c)]
    conditions = [column for column in columns if column in selected_columns]

    source_columns = [c for c in columns if choices.roles.get(c.header) == "source"] + [
        column
        for pattern in header_rules.SOURCE_PATTERNS
        for column in sorted(unassigned_columns, key=lambda c: -c.is_filled.sum())
        if column.matches_header(pattern) and column not in conditions
    ]
    return ColumnRoles(
        composition.formula,
        composition.elements,
        temperature,
        processing,
        test_type,
        conditions,
        next(iter(source_columns), None),
        composition.notes + ([] if temperature else _describe_temperature_headings(table)),
        composition.unused_elements,
        composition.alternative_columns,
        composition_pair,
        specimen=specimen,
        reading_index=find_reading_index_column(unassigned_columns),
        measured=measured,
    )


def _find_test_temperature(columns: list[Column], choices: TableChoices) -> Column | None:
    numeric_columns = [column for column in columns if column.is_numeric]
    if choices.test_temperature is not None:
        return next((c for c in numeric_columns if c.header == choices.test_temperature), None)
    candidates = filter(header_rules.is_test_temperature, numeric_columns)
    return max(candidates, key=header_rules.has_test_qualifier, default=None)


def _describe_temperature_headings(table: Table) -> list[str]:
    """Return a warning for section headings such as 'Tested at 800 C', which are not parsed."""
    headings = [text for text in table.captions.values() if re.search(r"\d ?°?[CK]\b", text)]
    warning = "is not read as the test temperature. To use it, add a column 'Test temperature'."
    return [f"{quote_text(headings[-1])} {warning}"] if len(headings) > 1 else []


def describe_excluded_columns(exclusion_reasons: Mapping[str, str]) -> list[str]:
    """Return a note that lists the columns in `exclusion_reasons`, grouped by reason."""
    headers_by_reason: dict[str, list[str]] = {}
    for header, reason in exclusion_reasons.items():
        headers_by_reason.setdefault(reason, []).append(quote_text(header))
    groups = (f"{', '.join(headers)} ({reason})" for reason, headers in headers_by_reason.items())
    return [f"Columns left out: {'; '.join(groups)}."] if exclusion_reasons else []
