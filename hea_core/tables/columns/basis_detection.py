"""Detection of the basis (at% or wt%) from cells, captions and formulas."""

import re

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.alloys import Basis
from hea_core.chemistry.basis import convert_weights_to_alloys
from hea_core.chemistry.formula import parse_formula
from hea_core.tables.cells.formulas import parse_alloy_elements
from hea_core.tables.cells.headers import is_basis, parse_basis
from hea_core.tables.cells.text import normalize_words, quote_text
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns.amounts import ParsedAmounts
from hea_core.tables.files.table import Column, Table

MAX_COMPARED_ROWS = 100
FRACTION_TOLERANCE = 0.01
_BASIS_STATEMENT = re.compile(r"((nominal|compositions?|amounts?|values?|given|is|are|in) )*\w+")


def find_row_bases(table: Table, formula: Column | None) -> tuple[np.ndarray, bool]:
    """Return the basis that each row specifies, or None, and whether `table` has a basis column."""
    bases = np.full(len(table), None, dtype=object)
    for column in table.columns:
        if column is formula or column.is_numeric or not column.header_parts:
            continue
        if column.compute_match_fraction(is_basis) >= 0.9:
            return column.map_cells(parse_basis), True
        # Accept a comment only if it states nothing but the basis, unlike 'EDS (at%) on file'.
        if column.matches_header("note|comment|remark"):
            column_bases = column.map_cells(
                lambda text: parse_basis(text) if _is_basis_statement(text) else None
            )
        elif column.matches_header("composition|element|alloy|material|basis"):
            column_bases = column.map_cells(lambda text: parse_basis(text) if "%" in text else None)
        else:
            continue
        bases = np.where(bases.astype(bool), bases, column_bases)
    return bases, False


def _is_basis_statement(text: str) -> bool:
    """Return whether `text` only states the basis: 'wt%', or 'composition in at%'."""
    return "%" in text and bool(_BASIS_STATEMENT.fullmatch(normalize_words(text)))


def find_caption_basis(table: Table) -> tuple[Basis | None, list[str]]:
    """Return the basis that the captions specify, with a note; None if they give none or both."""
    locations_by_basis = {parse_basis(text): location for location, text in table.captions.items()}
    locations_by_basis.pop(None, None)
    if len(locations_by_basis) != 1:
        return None, []
    basis, location = locations_by_basis.popitem()
    return basis, [f"Amounts are read as {basis}%, as {location} says."]


def infer_basis_from_formulas(
    formula: Column, amounts: ParsedAmounts, is_usable: BoolArray
) -> tuple[Basis | None, list[str]]:
    """Return the only basis in which `amounts` match the `formula` column, with a note, or None."""
    rows, formula_fractions = [], []
    for row in np.flatnonzero(is_usable & formula.is_filled)[:MAX_COMPARED_ROWS]:
        text = formula.unique_texts[formula.codes[row]]
        # Skip symbols without amounts (an alloy system) and dash names (no implied basis).
        if parse_alloy_elements(text) and re.search(r"\d", text) and "-" not in text:
            composition = parse_formula(text, "at", as_ratios=True)
            rows.append(row)
            formula_fractions.append(
                [composition.get(element, 0.0) for element in amounts.elements]
            )
    if not rows:
        return None, []
    fractions_by_basis: dict[Basis, FloatArray] = {
        "at": amounts.fractions[rows],
        "wt": convert_weights_to_alloys(amounts.elements, amounts.fractions[rows]).fractions,
    }
    matching_bases = [
        basis
        for basis, fractions in fractions_by_basis.items()
        if np.mean(np.abs(fractions - formula_fractions).max(axis=1) < FRACTION_TOLERANCE) >= 0.8
    ]
    if len(matching_bases) != 1:
        return None, []
    basis, header = matching_bases[0], quote_text(formula.header)
    return basis, [f"Amounts are read as {basis}%, because they then match {header}."]


def describe_basis_override(file_basis: Basis | None, choices: TableChoices) -> list[str]:
    """Return a note if `file_basis` overrides a different `choices.basis`."""
    if file_basis and choices.basis not in (None, file_basis):
        return [f"The file states {file_basis}%, so the choice of {choices.basis}% is not used."]
    return []
