"""Detection of element columns: headers give the candidates, and row totals select among them."""

import itertools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.chemistry.alloys import Basis
from hea_core.chemistry.formula_stoichiometry import MAX_RATIO, SUM_TOLERANCE
from hea_core.errors import TableError
from hea_core.tables.cells.formulas import NON_ALLOYING_ELEMENTS
from hea_core.tables.cells.headers import (
    ElementHeader,
    parse_basis,
    parse_element_header,
    parse_header_basis,
    split_qualifier,
)
from hea_core.tables.cells.known_properties import find_property_by_name
from hea_core.tables.cells.text import quote_text
from hea_core.tables.cells.values import parse_value
from hea_core.tables.choices import TableChoices
from hea_core.tables.files.table import Column, Table

MAX_SAMPLED_ROWS = 200
MAX_AMBIGUOUS_COLUMNS = 10
EXACT_TOTAL_TOLERANCE = 0.005

# Element symbols that can also denote a coordinate, a modulus, a volume or a serial number.
_AMBIGUOUS_MAJOR_SYMBOLS = {"W", "V"}
_AMBIGUOUS_MINOR_SYMBOLS = {"B", "C", "N", "O", "P", "S", "Y", "Sn", "Sr", "In", "As", "Pr"}
_AMBIGUOUS_RARE_SYMBOLS = {"H", "K", "U", "Tm", "Cs", "Th", "Tc"}
_AMBIGUOUS_SYMBOLS = _AMBIGUOUS_MAJOR_SYMBOLS | _AMBIGUOUS_MINOR_SYMBOLS | _AMBIGUOUS_RARE_SYMBOLS


@dataclass(frozen=True, eq=False)
class ElementColumn:
    column: Column
    header: ElementHeader
    basis: Basis | None
    qualifier: str = ""  # For example 'BCC' in the header 'BCC_Mo'.

    @property
    def symbol(self) -> str:
        return self.header.symbol


@dataclass(frozen=True, eq=False)
class ElementColumnSelection:
    columns: list[ElementColumn]
    is_complete: bool  # Whether most rows sum to 100 or 1, or have a balance element.
    is_binary: bool  # Whether all amounts are 0 or 1, and so may be presence indicators.
    notes: list[str]
    complete_sets: list[list[ElementColumn]]  # Each set is a complete composition.


def find_element_columns(
    table: Table, choices: TableChoices, target: Column | None, *, has_formula: bool
) -> ElementColumnSelection:
    """Return the columns of `table`, other than `target`, that hold amounts of elements."""
    candidates = [
        c for column in table.columns if (c := _parse_element_column(column, choices, target))
    ]
    complete_sets = _find_complete_sets(candidates)
    preferred_set = max(
        complete_sets,
        key=lambda members: (
            any(choices.roles.get(c.column.header) for c in members),
            not members[0].qualifier,
            members[0].basis == "at",
        ),
        default=[],
    )
    is_qualified = bool(preferred_set and preferred_set[0].qualifier)
    has_explicit_role = any(choices.roles.get(c.column.header) for c in preferred_set)
    if is_qualified and has_formula and not has_explicit_role:
        preferred_set, is_qualified = [], False
    other_set_members = {
        c for members in complete_sets if members is not preferred_set for c in members
    }
    candidates = [
        c
        for c in candidates
        if c in preferred_set
        or choices.roles.get(c.column.header)
        or not (c in other_set_members or c.qualifier or is_qualified)
    ]
    candidates, notes = _deduplicate_elements(candidates, preferred_set, choices)
    if not candidates:
        return ElementColumnSelection([], False, False, [], complete_sets)
    amounts, has_balance = _sample_amounts(candidates)
    is_required = np.array(
        [choices.roles.get(c.column.header) == "composition" for c in candidates]
    )
    block_indices = _count_preceding_properties(table, candidates)
    is_selected, is_complete = _select_best_subset(
        candidates, amounts, has_balance, is_required, block_indices
    )
    leading_count = _count_leading_complete_columns(table, candidates, amounts)
    is_remainder_miscased = all(c.header.is_miscased for c in candidates[leading_count:])
    if leading_count and (not is_complete or is_remainder_miscased):
        is_selected, is_complete = is_required | (np.arange(len(candidates)) < leading_count), True
    notes += [
        f"{quote_text(c.column.header)} is not read as the element {c.symbol}: its numbers do not "
        "fit with the other amounts."
        for c in itertools.compress(candidates, ~is_selected)
        if c.column.header == c.symbol and c.symbol not in _AMBIGUOUS_RARE_SYMBOLS
    ]
    is_binary = bool(np.isin(amounts[:, is_selected], (0, 1)).all())
    selected_columns = list(itertools.compress(candidates, is_selected))
    if is_complete and len(selected_columns) > 1:
        disjoint_sets = filter(set(selected_columns).isdisjoint, complete_sets)
        complete_sets = [selected_columns, *disjoint_sets]
    return ElementColumnSelection(selected_columns, is_complete, is_binary, notes, complete_sets)


def matches_total(totals: FloatArray, expected_total: float) -> BoolArray:
    """Return a mask of the `totals` that equal `expected_total` within `SUM_TOLERANCE`."""
    return np.abs(totals - expected_total) <= SUM_TOLERANCE * expected_total + 1e-9


def compute_total_error(totals: FloatArray) -> FloatArray:
    """Return the relative deviation of each total from 100 or 1, whichever is smaller."""
    return np.minimum(np.abs(totals / 100 - 1), np.abs(totals - 1))


def _parse_element_column(
    column: Column, choices: TableChoices, target: Column | None
) -> ElementColumn | None:
    role = choices.roles.get(column.header)
    if column is target or role not in (None, "composition"):
        return None
    # A duplicate header is prefixed with its column letter, which must not be parsed.
    header_parts = column.header_parts
    is_duplicate = len(header_parts) == 1 and column.header.endswith(f": {header_parts[0]}")
    texts = header_parts if is_duplicate else (column.header, *header_parts[::-1])
    header = next(filter(None, map(parse_element_header, texts)), None)
    qualifier = ""
    if header is None and (parts := split_qualifier(column.header)):
        qualifier, header = parts[0], parse_element_header(parts[1])
    if header is None or not (column.is_numeric or not column.sample_texts):
        if role and column.is_numeric:
            raise TableError(
                f"{quote_text(column.header)} cannot be part of the composition: its header "
                "names no element, and its cells are not formulas."
            )
        return None
    # Parts per million are analysed for a few samples only, so a blank does not mean zero.
    if not role and (header.symbol in NON_ALLOYING_ELEMENTS or header.is_ppm):
        return None
    if not role and _has_other_unit(column):
        return None
    basis = parse_basis(choices.units.get(column.header, ""))
    basis = basis or parse_header_basis(column.header) or parse_basis(" ".join(column.header_parts))
    return ElementColumn(column, header, basis or parse_basis(column.group_header), qualifier)


def _find_complete_sets(candidates: list[ElementColumn]) -> list[list[ElementColumn]]:
    """Return the groups of same-format headers whose amounts sum to 100 or 1."""
    groups: dict[tuple[object, ...], list[ElementColumn]] = {}
    occurrences: Counter[tuple[object, ...]] = Counter()
    for candidate in candidates:
        group_header = candidate.column.group_header
        style = (candidate.qualifier, group_header, candidate.basis, candidate.header.pattern)
        occurrences[*style, candidate.symbol] += 1
        groups.setdefault((*style, occurrences[*style, candidate.symbol]), []).append(candidate)
    if len(groups) == 1 and not candidates[0].qualifier:
        return []
    return [members for members in groups.values() if len(members) > 1 and is_complete_set(members)]


def is_complete_set(members: list[ElementColumn]) -> bool:
    """Return whether `members` sum to 100 or 1 in most of the rows that they fill."""
    amounts, has_balance = _sample_amounts(members)
    totals = amounts.sum(axis=1)
    is_complete = has_balance | matches_total(totals, 100) | matches_total(totals, 1)
    is_alloy = has_balance | (np.count_nonzero(amounts, axis=1) > 1)
    return bool(is_alloy.any() and is_complete.mean() >= 0.8)


def _count_leading_complete_columns(
    table: Table, candidates: list[ElementColumn], amounts: FloatArray
) -> int:
    """Return how many leading `candidates` sum to 100 or 1, or 0 if later ones may be amounts."""
    indices = [table.columns.index(candidate.column) for candidate in candidates]
    for count in range(len(candidates) - 1, 1, -1):
        totals, trailing_amounts = amounts[:, :count].sum(axis=1), amounts[:, count:]
        for expected_total in (1, 100):
            is_exact = np.abs(totals / expected_total - 1) <= EXACT_TOTAL_TOLERANCE
            if not len(totals) or is_exact.mean() < 0.9:
                continue
            # Adjacent small amounts may be ratios, like V and W in Mo(x)Nb(1-x)VW.
            has_gap = indices[count] > indices[count - 1] + 1
            is_out_of_range = (trailing_amounts < 0).any() or trailing_amounts.max() > MAX_RATIO
            if has_gap or expected_total == 100 or is_out_of_range:
                return count
    return 0


def _has_other_unit(column: Column) -> bool:
    """Return whether the last header row is a unit of another quantity, as in 'B' / '(GPa)'."""
    if len(column.header_parts) < 2:
        return False
    text = column.header_parts[-1]
    return not (parse_element_header(text) or parse_basis(text) or text.strip("()[]") in ("%", "-"))


def _deduplicate_elements(
    candidates: list[ElementColumn], preferred_set: list[ElementColumn], choices: TableChoices
) -> tuple[list[ElementColumn], list[str]]:
    """Return one column for each element, all in one basis, and a note on the dropped columns.

    A table may give each composition twice: in at% and wt%, or nominal and measured.
    """
    required_columns = [c for c in candidates if choices.roles.get(c.column.header)]
    basis_counts = Counter(c.basis for c in candidates if c.basis)
    if len({c.basis for c in required_columns} - {None}) > 1:
        raise TableError("The composition columns mix at% and wt%. Keep those of one basis.")
    basis = next((c.basis for c in required_columns if c.basis), None) or max(
        basis_counts, key=lambda basis: (basis_counts[basis], basis == "at"), default=None
    )
    columns_by_symbol: dict[str, ElementColumn] = {}
    for candidate in sorted(
        candidates,
        key=lambda c: (
            c not in required_columns,
            c not in preferred_set,
            c.basis != basis,
            c.header.is_miscased,
        ),
    ):
        if candidate.basis in (None, basis):
            columns_by_symbol.setdefault(candidate.symbol, candidate)
    unique_columns = [c for c in candidates if columns_by_symbol.get(c.symbol) is c]
    duplicates = (c for c in candidates if c not in unique_columns and not c.header.is_miscased)
    if not (duplicate_headers := ", ".join(quote_text(c.column.header) for c in duplicates)):
        return unique_columns, []
    return unique_columns, [
        "These columns are not read as composition, because they repeat an element or use "
        f"another basis: {duplicate_headers}."
    ]


def _count_preceding_properties(table: Table, candidates: list[ElementColumn]) -> IntArray:
    """Return the number of measured-property columns to the left of each candidate."""
    property_counts = np.cumsum(
        [find_property_by_name(column.header) is not None for column in table.columns]
    )
    return property_counts[[table.columns.index(candidate.column) for candidate in candidates]]


def _sample_amounts(candidates: list[ElementColumn]) -> tuple[FloatArray, BoolArray]:
    """Return the amounts in evenly spaced rows, and a mask of those with a balance element."""
    rows = np.flatnonzero(np.any([c.column.is_filled for c in candidates], axis=0))
    rows = rows[:: 1 + len(rows) // MAX_SAMPLED_ROWS]
    cells = [
        [parse_value(c.column.unique_texts[c.column.codes[r]]) for c in candidates] for r in rows
    ]
    shape = (len(rows), len(candidates))
    amounts = np.array([[v.number if v.kind == "number" else 0 for v in row] for row in cells])
    has_balance = np.array([any(v.kind == "balance" for v in row) for row in cells], dtype=bool)
    return amounts.reshape(shape).astype(float), has_balance


def _select_best_subset(
    candidates: list[ElementColumn],
    amounts: FloatArray,
    has_balance: BoolArray,
    is_required: BoolArray,
    block_indices: IntArray,
) -> tuple[BoolArray, bool]:
    """Return a mask of the `candidates` that maximize the number of rows with a complete total.

    Ties go to the subset closest to the probable elements. The second value is whether the
    subset is a complete composition.
    """
    # If other headers are cased like 'Al' and 'Co', then 'TI' or 'SI' is an abbreviation.
    has_proper_case = sum(len(c.symbol) == 2 and not c.header.is_miscased for c in candidates) > 1
    is_abbreviation = np.array([has_proper_case and c.header.is_miscased for c in candidates])
    is_element = [c.header.is_explicit or c.symbol not in _AMBIGUOUS_SYMBOLS for c in candidates]
    is_certain = is_required | (~is_abbreviation & is_element)
    if not len(amounts):
        return is_certain, False
    is_major = np.array([c.symbol in _AMBIGUOUS_MAJOR_SYMBOLS for c in candidates])
    # Require the same block as a metal: an 'N' after the hardness column is an indent count.
    is_in_block = np.isin(block_indices, block_indices[is_certain | is_major])
    is_similar = _find_probable_elements(candidates, amounts, is_certain, is_major)
    is_probable = is_certain | (is_similar & is_in_block)
    ambiguous_indices = np.flatnonzero(~is_certain)[:MAX_AMBIGUOUS_COLUMNS]
    subsets = np.tile(is_probable, (2 ** len(ambiguous_indices), 1))
    subsets[:, ambiguous_indices] = list(
        itertools.product((True, False), repeat=len(ambiguous_indices))
    )
    totals = np.abs(amounts[~has_balance]) @ subsets.T
    # A total of 1 must include V and W: in Mo(x)Nb(1-x)VW, Mo and Nb alone sum to 1.
    includes_metals = subsets[:, is_probable & is_major].all(axis=1)
    is_complete = matches_total(totals, 100) | (matches_total(totals, 1) & includes_metals)
    complete_fractions = is_complete.sum(axis=0) / max(len(is_complete), 1)
    if complete_fractions.max() < 0.5:
        return is_probable, bool(has_balance.mean() >= 0.3)
    is_best = complete_fractions >= complete_fractions.max() - 0.02
    # Prefer exact totals: if the other columns sum to exactly 100, a 'B' of 1.5 is not boron.
    exact_fractions = (compute_total_error(totals) <= EXACT_TOTAL_TOLERANCE).mean(axis=0)
    if exact_fractions[is_best].max() >= 0.9:
        is_best &= exact_fractions >= 0.5
    differences = np.where(is_best, (subsets != is_probable).sum(axis=1), np.inf)
    return subsets[np.argmin(differences)], True


def _find_probable_elements(
    candidates: list[ElementColumn], amounts: FloatArray, is_certain: BoolArray, is_major: BoolArray
) -> BoolArray:
    """Return a mask of the `candidates` with the header format and magnitude of certain ones."""
    is_reference = is_certain if is_certain.any() else is_major
    if not is_reference.any():
        return is_reference
    patterns = {c.header.pattern for c in itertools.compress(candidates, is_reference)}
    row_maxima = amounts[:, is_reference].max(axis=1)
    is_probable = []
    for candidate, column, is_metal in zip(candidates, amounts.T, is_major, strict=True):
        numbers = [parse_value(text).number for text in candidate.column.sample_texts]
        median_amount = np.median([number for number in numbers if number > 0] or [0])
        limit = min(100, 5 * row_maxima.max()) if is_metal else np.median(row_maxima)
        limit = limit / 100 if candidate.symbol in _AMBIGUOUS_RARE_SYMBOLS else limit
        is_row_counter = len(column) > 3 and (np.diff(column) >= 1).all() and not (column % 1).any()
        is_probable.append(
            candidate.header.pattern in patterns
            and (column < 0).mean() < 0.1
            and median_amount <= limit
            and not (is_row_counter and column[0] == 1 and not is_metal)
        )
    return np.array(is_probable, dtype=bool)
