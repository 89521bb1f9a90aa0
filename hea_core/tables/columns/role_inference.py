"""Inference of the remaining column roles from how values vary between rows of one alloy.

`groups` labels the rows that are equal in composition and in all conditions found so far.
A column "separates" the rows of a group if it has different values in them.
"""

import re
from dataclasses import replace

import numpy as np

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.chemistry.alloys import Alloys
from hea_core.tables.cells.headers import parse_element_header
from hea_core.tables.cells.known_properties import HARDNESS, find_property_by_quantity
from hea_core.tables.cells.text import quote_text
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns import header_rules
from hea_core.tables.columns.roles import ColumnRoles
from hea_core.tables.columns.target import ParsedTarget
from hea_core.tables.columns.variation import MAX_SMALL_INTEGER, ColumnVariation, get_levels
from hea_core.tables.files.table import Column, Table
from hea_core.tables.questions import ReadingAnswer, ReadingQuestion
from hea_core.tables.row_labels import FRACTION_DECIMALS, label_rows

# An unclassified column that separates at least this fraction of rows requires an answer.
MIN_BLOCKING_FRACTION = 0.25
MAX_LISTED_COLUMNS = 4
MIN_F_STATISTIC = 10  # Above this, a column's effect on the target is clearly significant.

REASON_USER_CHOICE = "ignored by your choice"
REASON_OUTCOME = "measured or computed"
REASON_IDENTIFIER = "identifier or position"
REASON_ALTERNATIVE_COMPOSITION = "another composition"
REASON_OTHER_TEST = "describes another test"
REASON_POSSIBLE_CONDITION = "may be a condition"
REASON_NO_EVIDENCE = "not needed to tell rows apart"

_SUBSCRIPTED_T = re.compile(r"[Tt]_?[a-z\d]{1,5}")  # Such as 'Tsol' or 'tage'.
_SERIAL_NUMBER = re.compile(r"[A-Za-z#]?[ -]?\d|[A-Za-z]")  # Such as '2', 'S2' or 'B'.


def infer_roles(
    table: Table,
    roles: ColumnRoles,
    target: ParsedTarget,
    alloys: Alloys,
    rows: BoolArray,
    choices: TableChoices,
) -> tuple[ColumnRoles, list[ReadingQuestion]]:
    """Return `roles` with the inferred conditions and exclusion reasons, and any open questions.

    Args:
        rows: A mask of the rows that have both a composition and a target value.
    """
    conditions, reasons = _classify_by_header(table, roles, target, choices)
    candidates: list[ColumnVariation] = []
    questions: list[ReadingQuestion] = []
    if rows.any() and set(reasons.values()) - {REASON_USER_CHOICE, REASON_OTHER_TEST}:
        alloy_labels = label_rows(list(alloys.fractions[rows].round(FRACTION_DECIMALS).T))
        groups = label_rows([alloy_labels, *(get_levels(column, rows) for column in conditions)])

        def build_variations(*exclusion_reasons: str) -> list[ColumnVariation]:
            columns = (c for c in reasons if reasons[c] in exclusion_reasons)
            return [ColumnVariation(column, rows, alloy_labels) for column in columns]

        variations = build_variations(REASON_NO_EVIDENCE)
        factors, groups = _select_conditions(variations, groups)
        conditions += factors
        candidates = [v for v in variations if v.column not in factors]
        candidates = [v for v in candidates if _is_possible_condition(v, groups)]
        if roles.reading_index:  # Each reading may have its own diagonal or depth.
            candidates = [v for v in candidates if not v.column.is_numeric or v.has_round_levels]
        blocking_columns = [v.column for v in candidates if _is_blocking_candidate(v, groups)]
        ambiguous_columns = [
            v.column for v in candidates if not _is_probable_measurement(v, groups)
        ]
        if roles.specimen:  # Re-melts of one alloy differ in their notes and mass losses.
            records = [v.column for v in candidates if _is_specimen_record(v)]
            ambiguous_columns = [column for column in ambiguous_columns if column not in records]
        # If many rows are still indistinguishable, reconsider the columns excluded by header.
        if len(groups) - groups.max() - 1 >= MIN_BLOCKING_FRACTION * len(groups) / 2:
            # 'Structure' or 'Energy density' may be a factor, and so may a second formula such
            # as a counterface, unless the user has selected the composition explicitly.
            if "composition" in choices.roles.values() or roles.composition_pair:
                variations = build_variations(REASON_OUTCOME)
            else:
                variations = build_variations(REASON_OUTCOME, REASON_ALTERNATIVE_COMPOSITION)
            measured_columns = {c for group in roles.measured for c in group.reserved_columns}
            variations = [v for v in variations if v.column not in measured_columns]
            blocking_columns += [v.column for v in variations if _is_factor(v, groups)]
            # 'Cycle no.', or a 'Sample' column with 'as-cast' and 'rolled', may also be a factor.
            blocking_columns += [
                v.column
                for v in build_variations(REASON_IDENTIFIER)
                if _is_factor_with_identifier_header(v, groups, target.values[rows])
            ]
        if columns := blocking_columns or ambiguous_columns:
            questions.append(_build_role_question(columns, is_blocking=bool(blocking_columns)))
        reasons |= dict.fromkeys((variation.column for variation in candidates), REASON_OUTCOME)
        reasons |= dict.fromkeys((*ambiguous_columns, *blocking_columns), REASON_POSSIBLE_CONDITION)
    roles = replace(
        roles,
        conditions=[column for column in table.columns if column in conditions],
        exclusion_reasons={
            column.header: reason
            for column, reason in reasons.items()
            if column not in conditions
            and not (column is roles.specimen and reason == REASON_IDENTIFIER)
        },
        possible_conditions=tuple(variation.column.header for variation in candidates),
    )
    roles, temperature_questions = _resolve_ambiguous_temperature(table, roles, target, choices)
    return roles, temperature_questions + questions


def _classify_by_header(
    table: Table, roles: ColumnRoles, target: ParsedTarget, choices: TableChoices
) -> tuple[list[Column], dict[Column, str]]:
    """Return the conditions identified by header, and an exclusion reason for other columns."""
    known_property = find_property_by_quantity(target.quantity)
    conditions: list[Column] = []
    reasons: dict[Column, str] = {}
    for column in table.columns:
        role, has_explicit_role = roles.get_role(column), column.header in choices.roles
        is_target = column in (target.column, target.name_column, *target.columns)
        if is_target or not column.sample_texts or role in ("composition", "source"):
            continue
        if role == "specimen":
            # A 'Sample' column may hold a condition instead, such as 'as-cast' and 'rolled'.
            is_numbered = column.compute_match_fraction(_SERIAL_NUMBER.fullmatch) == 1
            if not (has_explicit_role or roles.reading_index or is_numbered):
                reasons[column] = REASON_IDENTIFIER
        elif column is roles.reading_index:
            continue
        elif any(column in group.reserved_columns for group in roles.measured):
            reasons[column] = REASON_OUTCOME
        elif column is roles.test_type and known_property is HARDNESS and not has_explicit_role:
            reasons[column] = REASON_OTHER_TEST
        elif role == "condition":
            conditions.append(column)
        elif has_explicit_role:
            reasons[column] = REASON_USER_CHOICE
        elif column in roles.alternative_columns:
            reasons[column] = REASON_ALTERNATIVE_COMPOSITION
        elif header_rules.is_annotation(column):
            continue
        elif header_rules.is_outcome(column):
            reasons[column] = REASON_OUTCOME
        elif header_rules.is_identifier(column):
            reasons[column] = REASON_IDENTIFIER
        # A target such as creep life or mass gain is defined only at a given stress or time.
        elif (
            known_property is None
            and column.is_numeric
            and header_rules.is_unqualified_setting(column)
        ):
            conditions.append(column)
        else:
            reasons[column] = REASON_NO_EVIDENCE
    return conditions, reasons


def _select_conditions(
    variations: list[ColumnVariation], groups: IntArray
) -> tuple[list[Column], IntArray]:
    """Return the columns that clearly are conditions, and `groups` split by them."""
    numeric_variations = [v for v in variations if v.column.is_numeric and v.filled_count]
    factors = [variation for variation in numeric_variations if _has_set_points(variation)]
    groups = label_rows([groups, *(variation.levels for variation in factors)])
    # Ascending level count, so that a product of two factors is rejected as redundant.
    for variation in sorted(numeric_variations, key=lambda variation: variation.level_count):
        is_eligible = not variation.is_possible_index and _is_eligible_condition(variation.column)
        if is_eligible and _is_factor(variation, groups) and variation.is_designed:
            factors.append(variation)
            groups = label_rows([groups, variation.levels])
    return [variation.column for variation in factors], groups


def _is_factor(variation: ColumnVariation, groups: IntArray) -> bool:
    """Return whether the column separates many rows of `groups`, by levels that alloys share."""
    return (
        variation.has_repeated_levels
        and variation.compute_separated_fraction(groups) >= MIN_BLOCKING_FRACTION
        and variation.is_crossed_with_alloys
    )


def _is_factor_with_identifier_header(
    variation: ColumnVariation, groups: IntArray, target: FloatArray
) -> bool:
    """Return whether a column with an identifier header varies like a condition."""
    column = variation.column
    if header_rules.is_position(column) or not _is_factor(variation, groups):
        return False
    is_series = variation.has_round_levels and not variation.is_consecutive
    is_series = is_series and not column.matches_header("year|date")
    return is_series or variation.compute_f_statistic(target, groups) > MIN_F_STATISTIC


def _has_set_points(variation: ColumnVariation) -> bool:
    """Return whether both the header and the values indicate a controlled variable."""
    if _SUBSCRIPTED_T.fullmatch(variation.column.header) and variation.is_crossed_with_alloys:
        return True
    # A column headed 'Annealed' holds either a temperature or the target after annealing.
    if header_rules.is_unqualified_treatment(variation.column):
        return variation.has_coarse_levels or variation.is_designed
    if not (header_rules.is_controllable(variation.column) and variation.has_repeated_levels):
        return False
    # A measured stress also varies between the tests of one alloy.
    if variation.column.matches_header("stress"):
        return variation.is_crossed_with_alloys
    return variation.has_round_levels or variation.has_within_alloy_variation


def _is_eligible_condition(column: Column) -> bool:
    """Return False for the amount of an element, which belongs in the composition."""
    header = parse_element_header(column.header)
    return header is None or not header.is_explicit


def _is_possible_condition(variation: ColumnVariation, groups: IntArray) -> bool:
    if not variation.filled_count:
        return False
    is_controlled = header_rules.is_controllable(variation.column) and (
        variation.has_round_levels or variation.has_repeated_levels
    )
    return (
        is_controlled
        or variation.has_few_set_points
        or variation.compute_separated_fraction(groups) > 0
    )


def _is_probable_measurement(variation: ColumnVariation, groups: IntArray) -> bool:
    """Return whether the numbers are neither round nor repeated, and separate few rows."""
    column = variation.column
    if not column.is_numeric or header_rules.is_controllable(column) or variation.has_round_levels:
        return False
    is_rare = variation.compute_separated_fraction(groups) < MIN_BLOCKING_FRACTION
    return is_rare and not variation.has_repeated_levels


def _is_specimen_record(variation: ColumnVariation) -> bool:
    """Return whether the column holds remarks, or numbers that are not shared by specimens."""
    column = variation.column
    if not column.is_numeric:
        return column.matches_header(header_rules.FREE_TEXT_PATTERN)
    is_setting = header_rules.is_controllable(column) or variation.has_coarse_levels
    return not (is_setting or variation.has_repeated_levels)


def _is_blocking_candidate(variation: ColumnVariation, groups: IntArray) -> bool:
    """Return whether excluding the column could make many distinct tests indistinguishable."""
    column = variation.column
    if column.matches_header(header_rules.FREE_TEXT_PATTERN) or not _is_eligible_condition(column):
        return False
    separated_fraction = variation.compute_separated_fraction(groups)
    if separated_fraction < MIN_BLOCKING_FRACTION:
        is_filled = 2 * variation.filled_count >= len(groups)
        return (
            variation.has_few_set_points and is_filled and not variation.has_within_alloy_variation
        )
    if not column.is_numeric:
        return variation.has_repeated_levels
    if header_rules.is_controllable(column):
        return True
    if variation.is_possible_index:
        return separated_fraction >= 2 * MIN_BLOCKING_FRACTION and variation.is_crossed_with_alloys
    has_few_levels = variation.has_repeated_levels and variation.level_count <= MAX_SMALL_INTEGER
    return variation.has_coarse_levels or has_few_levels or variation.is_crossed_with_alloys


def _build_role_question(columns: list[Column], *, is_blocking: bool) -> ReadingQuestion:
    headers = [column.header for column in columns]
    listed_headers = headers[:MAX_LISTED_COLUMNS]
    names = ", ".join(map(quote_text, listed_headers))
    if omitted_count := len(headers) - len(listed_headers):
        names += f" and {omitted_count} more"
    subject = f"{names} may be {'a condition' if len(headers) == 1 else 'conditions'}"
    answers = [
        ReadingAnswer(f"Use {quote_text(h)}", {"roles": {h: "condition"}}) for h in listed_headers
    ]
    ignore_changes = {"roles": dict.fromkeys(headers, "ignored")}
    answers += [ReadingAnswer("Ignore it" if len(headers) == 1 else "Ignore them", ignore_changes)]
    return ReadingQuestion(
        f"{subject} of the test{'' if is_blocking else ', left out for now'}. Use a column only "
        "if it was set beforehand, not if it was measured or is a label.",
        f'--role "{headers[0]}=condition", or --role "{headers[0]}=ignored"'
        + "; likewise for each" * (len(headers) > 1),
        tuple(answers),
        is_blocking,
    )


def _resolve_ambiguous_temperature(
    table: Table, roles: ColumnRoles, target: ParsedTarget, choices: TableChoices
) -> tuple[ColumnRoles, list[ReadingQuestion]]:
    """Return updated roles and a question if 'Temperature' may be that of a heat treatment.

    This applies if the header has no qualifier and `table` has a time or deformation column.
    """
    column = roles.temperature
    if (
        column is None
        or choices.test_temperature is not None
        or header_rules.has_test_qualifier(column)
    ):
        return roles, []
    other_columns = [c for c in table.columns if c.is_numeric and c not in (column, target.column)]
    other_columns = [
        c for c in other_columns if c not in roles.composition and not header_rules.is_outcome(c)
    ]
    # Skip the columns of a treatment that already has its own temperature column.
    if any(header_rules.is_controlled(c) and header_rules.is_temperature(c) for c in other_columns):
        other_columns = [c for c in other_columns if not header_rules.is_controlled(c)]
    treatment_columns = [
        c for c in other_columns if header_rules.is_time(c) or header_rules.is_deformation(c)
    ]
    known_property = find_property_by_quantity(target.quantity)
    if not treatment_columns:
        return roles, []
    if column.header in choices.roles:
        return replace(roles, temperature=None), []
    if known_property is None:  # Creep and oxidation tests have a duration of their own.
        return roles, []
    distances = [
        abs(table.columns.index(c) - table.columns.index(column)) for c in treatment_columns
    ]
    is_adjacent = min(distances) == 1
    # Hardness against temperature and time is an ageing curve.
    is_ageing = (
        is_adjacent
        and known_property is HARDNESS
        and all(map(header_rules.is_time, treatment_columns))
    )
    header, is_blocking = column.header, is_adjacent and not is_ageing
    assumption = "that of a heat treatment" if is_ageing else "the test temperature"
    nearest_column = treatment_columns[int(np.argmin(distances))]
    question = ReadingQuestion(
        f"{quote_text(header)} stands beside {quote_text(nearest_column.header)}, "
        "so it could be the temperature of a heat treatment or of the test."
        + ("" if is_blocking else f" It is read as {assumption}."),
        f'--role "{header}=condition" for a heat treatment, or --test-temperature "{header}"',
        (
            ReadingAnswer("Heat treatment", {"roles": {header: "condition"}}),
            ReadingAnswer("Test temperature", {"test_temperature": header}),
        ),
        is_blocking,
    )
    return replace(roles, temperature=None) if is_ageing else roles, [question]
