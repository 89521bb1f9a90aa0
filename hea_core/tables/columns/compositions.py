"""Reading the composition of each row from a formula column, element columns or both."""

import functools
import re
from dataclasses import dataclass, replace

import numpy as np

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.chemistry.alloys import Alloys, Basis
from hea_core.chemistry.basis import convert_weights_to_alloys
from hea_core.chemistry.formula import parse_formula
from hea_core.errors import AmbiguousBasisError, FormulaError, HeaError
from hea_core.tables.cells.formulas import parse_alloy_elements
from hea_core.tables.cells.headers import parse_basis
from hea_core.tables.cells.text import quote_text
from hea_core.tables.choices import CompositionKind, TableChoices
from hea_core.tables.columns.amounts import ParsedAmounts, read_amounts
from hea_core.tables.columns.basis_detection import (
    FRACTION_TOLERANCE,
    describe_basis_override,
    find_caption_basis,
    find_row_bases,
    infer_basis_from_formulas,
)
from hea_core.tables.columns.composition_kinds import CompositionPair, is_measured
from hea_core.tables.columns.composition_source import CompositionSource, compute_deviation
from hea_core.tables.columns.conditions import read_sources
from hea_core.tables.columns.incomplete_formulas import find_incomplete_formulas
from hea_core.tables.columns.roles import ColumnRoles
from hea_core.tables.columns.specimen_columns import read_specimen_names
from hea_core.tables.files.table import Column, Table
from hea_core.tables.row_labels import FRACTION_DECIMALS, label_rows
from hea_core.tables.row_messages import coalesce_texts, join_remarks

MISSING_BASIS_MESSAGE = "the file does not say whether the amounts are at% or wt%"

_ALLOY_SYSTEM = re.compile(r"[A-Z][a-z]?(?:[-–][A-Z][a-z]?)+")


@dataclass(frozen=True, eq=False)
class ParsedCompositions:
    alloys: Alloys  # The fractions are zero in rows without a composition.
    problems: np.ndarray
    remarks: np.ndarray
    needs_basis: BoolArray  # Rows that would be usable if the basis were known.
    has_invalid_total: BoolArray
    notes: list[str]
    basis_label: str  # For display, such as 'at%' or 'at% or wt%'.
    needs_ratios: BoolArray  # Rows whose formula can be read only as atom counts.
    kind: CompositionKind | None = None  # Of `alloys`, if known.
    # Set if the table has both. The fractions are zero in rows that lack the composition.
    nominal: Alloys | None = None
    measured: Alloys | None = None


def read_compositions(
    table: Table, roles: ColumnRoles, choices: TableChoices
) -> ParsedCompositions:
    """Return the composition of each row of `table`."""
    if roles.composition_pair is not None:
        return _read_pair(table, roles, roles.composition_pair, choices)
    result = _read_columns(table, roles, choices)
    kind: CompositionKind | None = "measured" if is_measured(roles.composition[-1]) else None
    if choices.composition_kind in (None, kind):
        return replace(result, kind=kind)
    note = (
        "The table does not have both a nominal and a measured composition, so its only "
        "composition is used."
    )
    return replace(result, kind=kind or choices.composition_kind, notes=[*result.notes, note])


def _read_pair(
    table: Table, roles: ColumnRoles, pair: CompositionPair, choices: TableChoices
) -> ParsedCompositions:
    """Read the composition that `roles` selects, and the other one in the rows that lack it."""
    kind: CompositionKind = "measured" if is_measured(roles.composition[-1]) else "nominal"
    other_kind = "nominal" if kind == "measured" else "measured"
    result = _read_pair_member(table, roles, getattr(pair, kind), pair.nominal.formula, choices)
    try:
        other = _read_pair_member(
            table, roles, getattr(pair, other_kind), pair.nominal.formula, choices
        )
    except HeaError:  # Its question is asked only if the user selects it.
        return replace(result, kind=kind)
    versions = {kind: _mask_unusable_rows(result), other_kind: _mask_unusable_rows(other)}
    is_missing = ~np.any([c.map_cells(_has_amount, bool) for c in roles.composition], axis=0)
    if kind == "measured":
        is_missing |= _find_incomplete_analyses(pair.measured, other.alloys) & ~result.needs_basis
    rows = is_missing & (result.problems != "") & (other.problems == "")
    elements = tuple(dict.fromkeys(result.alloys.elements + other.alloys.elements))
    chosen_fractions, other_fractions = (
        parsed.alloys.reindex_elements(elements).fractions for parsed in (result, other)
    )
    fractions = np.where(rows[:, None], other_fractions, chosen_fractions)
    remarks = np.where(rows, f"the {other_kind} composition is used", result.remarks)
    count = np.count_nonzero(rows)
    if kind == "measured" and roles.specimen and count:
        names, sources = read_specimen_names(roles.specimen), read_sources(roles.source, len(table))
        specimens = label_rows([names, sources, *other_fractions.round(FRACTION_DECIMALS).T])
        analyses = _average_analyses(fractions, specimens, (result.problems == "") & (names != ""))
        has_analysis = rows & analyses.any(axis=1)
        fractions[has_analysis] = analyses[has_analysis]
        remarks[has_analysis] = "the measured composition of the same specimen is used"
        count = np.count_nonzero(rows & ~has_analysis)
    note = (
        f"The {other_kind} composition is used in {count:,} row{'s' * bool(count > 1)} "
        f"without a {kind} one."
    )
    return replace(
        result,
        alloys=Alloys(elements, fractions),
        problems=np.where(rows, "", result.problems),
        remarks=remarks,
        notes=result.notes + [note] * bool(count),
        kind=kind,
        nominal=versions["nominal"],
        measured=versions["measured"],
    )


def _read_pair_member(
    table: Table,
    roles: ColumnRoles,
    source: CompositionSource,
    nominal_formula: Column | None,
    choices: TableChoices,
) -> ParsedCompositions:
    roles = replace(
        roles,
        formula=source.formula,
        elements=source.elements,
        unused_elements=source.unused_elements,
    )
    if source.formula is not None:
        return _read_columns(table, roles, choices)
    # The nominal formula may show the basis of an analysis, but is expected to differ from it.
    amounts = read_amounts(table, source.elements, choices)
    return _convert_amounts(table, replace(roles, formula=nominal_formula), amounts, choices)


def _average_analyses(
    fractions: FloatArray, labels: IntArray, is_analysed: BoolArray
) -> FloatArray:
    """Return, for each row, the mean of the analysed rows with its label, or zeros if none."""
    sums = np.zeros_like(fractions)
    np.add.at(sums, labels[is_analysed], fractions[is_analysed])
    counts = np.maximum(np.bincount(labels, is_analysed), 1)
    return np.asarray(sums[labels] / counts[labels, None])


def _find_incomplete_analyses(analysis: CompositionSource, nominal: Alloys) -> BoolArray:
    """Return a mask of the rows in which `analysis` is blank for an element of `nominal`."""
    is_incomplete = np.zeros(len(nominal.fractions), dtype=bool)
    for element in analysis.elements:
        if element.symbol in nominal.elements:
            fractions = nominal.fractions[:, nominal.elements.index(element.symbol)]
            is_incomplete |= ~element.column.is_filled & (fractions > 0)
    return is_incomplete


def _has_amount(text: str) -> bool:
    return bool(re.search("[1-9]", text) or parse_alloy_elements(text))


def _mask_unusable_rows(compositions: ParsedCompositions) -> Alloys:
    alloys = compositions.alloys
    return Alloys(alloys.elements, alloys.fractions * (compositions.problems == "")[:, None])


def _read_columns(table: Table, roles: ColumnRoles, choices: TableChoices) -> ParsedCompositions:
    """Read the composition columns of `roles`. Element columns take precedence."""
    formula = roles.formula
    if not roles.elements:
        assert formula is not None
        result = _read_formula_column(table, formula, np.ones(len(table), dtype=bool), choices)
        problems = find_incomplete_formulas(table, roles, formula, result.alloys)
        return replace(result, problems=coalesce_texts(result.problems, problems))
    amounts = read_amounts(table, roles.elements, choices, formula)
    result = _convert_amounts(table, roles, amounts, choices)
    if formula is not None:
        result = _add_name_mismatch_remarks(formula, amounts, result)
    if formula is None or not amounts.is_empty.any():
        return result
    rows = amounts.is_empty.copy()
    rows[rows] = [bool(parse_alloy_elements(text)) for text in formula.texts[rows]]
    fallback = _read_formula_column(table, formula, rows, choices)
    elements = tuple(dict.fromkeys(result.alloys.elements + fallback.alloys.elements))
    fractions = result.alloys.reindex_elements(elements).fractions
    return replace(
        result,
        alloys=Alloys(elements, fractions + fallback.alloys.reindex_elements(elements).fractions),
        problems=np.where(rows, fallback.problems, result.problems),
        remarks=np.where(rows, f"composition from {quote_text(formula.header)}", result.remarks),
        needs_basis=fallback.needs_basis | result.needs_basis,
        needs_ratios=fallback.needs_ratios,
    )


def _read_formula_column(
    table: Table, column: Column, rows: BoolArray, choices: TableChoices
) -> ParsedCompositions:
    """Parse the formulas of `column` in `rows`, each distinct formula and basis only once."""
    column_basis = parse_basis(choices.units.get(column.header, "")) or parse_basis(
        " ".join((*column.header_parts, column.group_header))
    )
    row_bases, has_basis_column = find_row_bases(table, column)
    caption_basis, notes = find_caption_basis(table)
    indices_by_formula: dict[tuple[str, Basis | None], int] = {}
    rows = rows & column.is_filled
    keys = zip(column.texts[rows].tolist(), row_bases[rows].tolist(), strict=True)
    indices = np.zeros(len(table), dtype=np.intp)  # Index 0 means no formula.
    indices[rows] = [
        indices_by_formula.setdefault(key, len(indices_by_formula) + 1) for key in keys
    ]

    allows_ratios = choices.amounts == "ratio"
    needs_ratios = [False]
    compositions: list[dict[str, float]] = [{}]
    problems, needs_basis = ["no composition: every row needs its own formula"], [False]
    for text, row_basis in indices_by_formula:
        try:
            explicit_basis = (row_basis if has_basis_column else None) or column_basis
            composition = parse_formula(
                text,
                row_basis or caption_basis or choices.basis,
                declared_basis=explicit_basis,
                as_ratios=allows_ratios,
            )
            error = None
        except HeaError as parse_error:
            composition, error = {}, parse_error
        compositions.append(composition)
        problems.append(str(error or "").removesuffix("."))
        needs_basis.append(isinstance(error, AmbiguousBasisError))
        needs_ratios.append(isinstance(error, FormulaError) and bool(parse_alloy_elements(text)))
    notes = notes if any("-" in text for text, _ in indices_by_formula) else []
    systems = (
        text
        for text, _ in indices_by_formula
        if _ALLOY_SYSTEM.fullmatch(text) and parse_alloy_elements(text)
    )
    if system := next(systems, None):
        notes.append(
            f"A name without amounts, such as {quote_text(system)}, is read as equiatomic."
        )
    return ParsedCompositions(
        Alloys.from_amounts(compositions).take(indices),
        np.array(problems, dtype=object)[indices],
        np.full(len(table), "", dtype=object),
        np.array(needs_basis)[indices],
        np.zeros(len(table), dtype=bool),
        describe_basis_override(column_basis, choices) + notes,
        f"{column_basis}%" if column_basis else "",
        np.array(needs_ratios)[indices],
    )


def _add_name_mismatch_remarks(
    name_column: Column, amounts: ParsedAmounts, compositions: ParsedCompositions
) -> ParsedCompositions:
    """Return `compositions` with a remark on each row whose name contradicts `amounts`."""
    remarks = np.full(len(compositions.remarks), "", dtype=object)
    has_amounts = name_column.map_cells(
        lambda text: re.search(r"\d", text) and parse_alloy_elements(text), bool
    )
    parse_name = functools.cache(lambda text: parse_formula(text, "at", as_ratios=True))
    for row in np.flatnonzero(has_amounts & (compositions.problems == "")).tolist():
        text = name_column.unique_texts[name_column.codes[row]]
        name_fractions = parse_name(text)
        column_fractions = dict(zip(amounts.elements, amounts.fractions[row].tolist(), strict=True))
        atomic_fractions = compositions.alloys.get_composition(row)
        # A dash name such as Nb-10Hf uses the basis of the columns, unless it specifies one.
        expected = column_fractions if "-" in text and "%" not in text else atomic_fractions
        deviation = min(compute_deviation(name_fractions, x) for x in (expected, column_fractions))
        additions = [e for e, x in column_fractions.items() if x > 0 and e not in name_fractions]
        if deviation > FRACTION_TOLERANCE:
            is_atomic = compute_deviation(name_fractions, atomic_fractions) <= FRACTION_TOLERANCE
            cause = "matches them only as at%" if is_atomic else "differs from them"
            remarks[row] = f"the element columns are used; {quote_text(text)} {cause}"
        elif additions:
            remarks[row] = f"the element columns add {', '.join(additions)} to {quote_text(text)}"
    if not (mismatch_count := np.count_nonzero(remarks != "")):
        return compositions
    note = (
        f"The element columns are used, but {quote_text(name_column.header)} differs in "
        f"{mismatch_count:,} row{'s' * bool(mismatch_count > 1)}."
    )
    remarks = join_remarks(compositions.remarks, remarks)
    return replace(compositions, remarks=remarks, notes=[*compositions.notes, note])


def _convert_amounts(
    table: Table, roles: ColumnRoles, amounts: ParsedAmounts, choices: TableChoices
) -> ParsedCompositions:
    """Convert `amounts` to atomic fractions, using the basis of each row."""
    is_usable = amounts.problems == ""
    column_basis = next((element.basis for element in roles.elements if element.basis), None)
    file_basis, notes = (column_basis, []) if column_basis else find_caption_basis(table)
    if file_basis is None and roles.formula:
        file_basis, notes = infer_basis_from_formulas(roles.formula, amounts, is_usable)
    bases = np.full(len(table), file_basis or choices.basis, dtype=object)
    row_bases, has_basis_column = find_row_bases(table, None)
    has_row_basis = row_bases.astype(bool) & (has_basis_column or column_basis is None)
    bases[has_row_basis] = row_bases[has_row_basis]

    needs_basis = is_usable & ~bases.astype(bool)
    fractions = np.where((is_usable & ~needs_basis)[:, None], amounts.fractions, 0.0)
    is_weight_basis = is_usable & (bases == "wt")
    fractions[is_weight_basis] = convert_weights_to_alloys(
        amounts.elements, fractions[is_weight_basis]
    ).fractions
    conversion_remarks = np.where(is_weight_basis, "converted from wt%", "").astype(object)
    return ParsedCompositions(
        Alloys(amounts.elements, fractions),
        np.where(needs_basis, MISSING_BASIS_MESSAGE, amounts.problems),
        join_remarks(amounts.remarks, conversion_remarks),
        needs_basis,
        amounts.has_invalid_total,
        [*amounts.notes, *notes, *describe_basis_override(file_basis, choices)],
        " or ".join(f"{basis}%" for basis in sorted(set(bases[is_usable].tolist()) - {None})),
        np.zeros(len(table), dtype=bool),
    )


def get_formula_texts(roles: ColumnRoles, alloys: Alloys) -> np.ndarray:
    """Return the formula of each row: the cell text, or one built from the element columns."""
    if roles.formula is not None and not roles.elements:
        return roles.formula.texts
    formulas = np.array(alloys.formulas(), dtype=object)
    return formulas if roles.formula is None else coalesce_texts(formulas, roles.formula.texts)
