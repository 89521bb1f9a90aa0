"""Conversion of element columns (percentages, fractions, ratios or additions) to fractions."""

import re
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.tables.cells.formulas import get_base_element, parse_alloy_elements
from hea_core.tables.cells.headers import parse_element_header
from hea_core.tables.cells.text import is_unavailable, is_unreadable, normalize_text, quote_text
from hea_core.tables.cells.values import parse_value
from hea_core.tables.choices import AmountScale, TableChoices
from hea_core.tables.columns.element_columns import (
    ElementColumn,
    compute_total_error,
    matches_total,
)
from hea_core.tables.columns.header_rules import BASE_ELEMENT_PATTERN
from hea_core.tables.columns.numbers import read_numbers
from hea_core.tables.files.table import Column, Table
from hea_core.tables.questions import AmbiguousAmountsError, AmbiguousScaleError

MAX_TRACE_PERCENT = 0.1
MAX_TYPICAL_RATIO = 5
ROUNDING_TOLERANCE = 0.0101  # A larger relative error of the total adds a remark.

_BASE_STATEMENT = re.compile(
    r"\b([A-Za-z]{1,10})(?:[- ]based?\b|(?: is the| as the| as|:| =)? \(?bal(?:ance|\.|\b))"
    r"|\b(?:[Bb]al(?:ance|\.)?|[Rr]emainder|[Bb]ase(?: element| metal)?)(?: is|:| =)? ([A-Za-z]+)"
)


@dataclass(frozen=True, eq=False)
class ParsedAmounts:
    elements: tuple[str, ...]
    fractions: FloatArray  # Each usable row sums to 1, in the basis of the file.
    problems: np.ndarray
    remarks: np.ndarray
    is_empty: BoolArray
    has_invalid_total: BoolArray
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _AmountCells:
    elements: tuple[str, ...]
    amounts: FloatArray
    is_balance: BoolArray  # Shape (rows, elements).
    problems: np.ndarray
    remarks: np.ndarray
    notes: list[str]


def read_amounts(
    table: Table,
    columns: list[ElementColumn],
    choices: TableChoices,
    name_column: Column | None = None,
) -> ParsedAmounts:
    """Return the fractions in `columns`. Alloy names in `name_column` may give the base element."""
    cells = _read_amount_cells(table, columns, choices)
    totals = cells.amounts.sum(axis=1)
    is_empty = (totals == 0) & (cells.problems == "")
    cells.problems[list(table.row_errors)] = list(table.row_errors.values())
    is_valid = ~is_empty & (cells.problems == "")
    bases, base_origin = _find_base_elements(table, choices)
    if name_column is not None and not any(bases):
        symbols = frozenset(cells.elements)
        name_bases = name_column.map_cells(lambda text: _find_unlisted_base(text, symbols))
        if 2 * np.sum(name_bases[is_valid] != "") >= is_valid.sum():
            bases = name_bases
        base_origin = f"as {quote_text(name_column.header)} says"
    scale = choices.amounts or _infer_scale(table, columns, cells, is_valid, any(bases), choices)
    expected_totals = (
        totals if scale == "ratio" else np.full(len(totals), 100.0 if scale == "percent" else 1.0)
    )
    # If most totals are already complete, 'Ni-based' in a title does not imply a balance.
    is_complete = matches_total(totals, 100) | (matches_total(totals, 1) & (scale == "fraction"))
    is_mostly_incomplete = is_complete[is_valid].sum() < is_valid.sum() / 2
    if scale != "ratio" and (choices.base_element or is_mostly_incomplete):
        bases = np.where(is_valid & (totals < expected_totals), bases, "")
        cells = _assign_base_elements(cells, bases, base_origin)

    amounts, problems, remarks = cells.amounts, cells.problems, cells.remarks
    has_balance = cells.is_balance.any(axis=1)
    remainders = expected_totals - totals
    problems[has_balance & (remainders <= 0)] = "the other amounts leave nothing for the balance"
    problems[cells.is_balance.sum(axis=1) > 1] = "more than one element is the balance"
    amounts = amounts + cells.is_balance * np.maximum(remainders, 0)[:, None]
    # Accept a row of fractions in a percent table, unless it could be a 1% addition to a base.
    is_complete |= matches_total(totals, 1) & (np.count_nonzero(amounts, axis=1) > 2)
    has_total = is_valid & ~has_balance & (scale != "ratio")
    has_invalid_total = has_total & ~is_complete
    is_inexact = compute_total_error(totals) > ROUNDING_TOLERANCE
    for row in np.flatnonzero(has_invalid_total | (has_total & is_inexact)):
        if has_invalid_total[row] and choices.check_totals:
            problems[row] = _describe_invalid_total(totals[row], expected_totals[row])
        else:
            remarks[row] = f"rescaled from a total of {totals[row]:.4g}"
    problems[is_empty] = "no composition"
    sums = amounts.sum(axis=1, keepdims=True)
    notes = cells.notes + ["The element columns are read as ratios."] * (scale == "ratio")
    if has_balance.any():
        notes += _describe_ignored_elements(table, cells.elements, choices)
    fractions = amounts / np.where(sums > 0, sums, 1)
    return ParsedAmounts(
        cells.elements, fractions, problems, remarks, is_empty, has_invalid_total, notes
    )


def _read_amount_cells(
    table: Table, columns: list[ElementColumn], choices: TableChoices
) -> _AmountCells:
    amounts = np.zeros((len(table), len(columns)))
    is_balance = np.zeros(amounts.shape, dtype=bool)
    problems, remarks, unavailable_symbols = np.full((3, len(table)), "", dtype=object)
    notes: list[str] = []
    for index, element in enumerate(columns):
        numbers = read_numbers(element.column, table, choices.decimal)
        notes += [] if notes else numbers.notes
        values = numbers.values / (1e4 if element.header.is_ppm else 1)
        amounts[:, index] = np.maximum(np.nan_to_num(values), 0)
        is_balance[:, index] = numbers.kinds == "balance"
        is_invalid = (
            (numbers.problems != "")
            | (values < 0)
            | ((numbers.units != "") & (numbers.units != "%"))
        )
        if not element.column.is_filled.all():
            blanks = element.column.mask_rows(~element.column.is_filled)
            is_invalid |= blanks.map_cells(is_unreadable, bool)
            unavailable_symbols[blanks.map_cells(is_unavailable, bool)] = element.symbol
        for row in np.flatnonzero(is_invalid & ~is_balance[:, index]):
            text = element.column.unique_texts[element.column.codes[row]]
            if _is_trace(text, element):
                remarks[row] = f"{element.symbol} {text} is taken as none"
            else:
                cause = numbers.problems[row] or f"{quote_text(text)} cannot be an amount"
                cause += ": it is negative" if values[row] < 0 else ""
                problems[row] = f"{element.symbol}: {cause}"
    # An n/a means zero only if the other amounts already sum to 100 or 1.
    totals = amounts.sum(axis=1)
    is_complete = compute_total_error(totals) <= ROUNDING_TOLERANCE
    is_complete &= ~is_balance.any(axis=1) & (choices.amounts != "ratio")
    is_undetermined = (unavailable_symbols != "") & (problems == "") & (totals > 0) & ~is_complete
    problems[is_undetermined] = (
        unavailable_symbols[is_undetermined] + ": the amount is not available; write 0 for none"
    )
    for column in table.columns:
        if column.matches_header(r"^others?( elements?| additions?|$| at| wt)"):
            has_other_elements = column.map_cells(_has_element_amounts, bool) & amounts.any(axis=1)
            problems[has_other_elements] = (
                f"{quote_text(column.header)} lists elements that have no column"
            )
    return _AmountCells(
        tuple(e.symbol for e in columns), amounts, is_balance, problems, remarks, notes
    )


def _is_trace(text: str, element: ElementColumn) -> bool:
    """Return whether `text` is a trace amount or a detection limit, such as '<0.01'."""
    if text.casefold().rstrip(".") in ("tr", "trace"):
        return True
    limit = MAX_TRACE_PERCENT * (1e4 if element.header.is_ppm else 1)
    return normalize_text(text)[:1] in ("<", "≤") and parse_value(text).number <= limit


def _has_element_amounts(text: str) -> bool:
    text = re.sub(r"\b[A-Z][a-z]?/[A-Z][a-z]?\b", "ratio", text[:500])  # Ti/Al is not an amount.
    pairs = re.findall(r"\d ?%? ?([A-Z][a-z]?)\b|\b([A-Z][a-z]?)'?[ :=']{0,4}\d", text)
    return any(parse_element_header(suffix or prefix) for suffix, prefix in pairs)


def _infer_scale(
    table: Table,
    columns: list[ElementColumn],
    cells: _AmountCells,
    is_valid: BoolArray,
    has_base: bool,
    choices: TableChoices,
) -> AmountScale:
    """Infer the scale of `cells` from the headers and row totals, or raise if it is ambiguous."""
    has_balance = cells.is_balance.any(axis=1)
    explicit_amounts = cells.amounts[is_valid & ~has_balance]
    totals = explicit_amounts.sum(axis=1)
    headers = " ".join(f"{e.column.header} {e.column.group_header}" for e in columns).casefold()
    has_percent_unit = bool(re.search("%|pct|percent", headers)) or any(
        "%" in text for element in columns for text in element.column.sample_texts
    )
    percent_row_count = matches_total(totals, 100).sum()
    fraction_row_count = matches_total(totals, 1).sum()
    if "ratio" in headers.replace("concentration", "") and not has_balance.any():
        return "ratio"
    if percent_row_count + fraction_row_count >= max(is_valid.sum() / 2, 1):
        return "percent" if percent_row_count >= fraction_row_count else "fraction"
    if not is_valid.any():
        return "percent"
    if (is_valid & has_balance).any() or has_base:
        # A workbook stores 10% as 0.1, so a percent unit is evidence only in a text file.
        if (has_percent_unit and table.separator) or cells.amounts[is_valid].sum(axis=1).max() > 1:
            return "percent"
        if re.search(r"frac|\bx[_ ]?[a-z]", headers):
            return "fraction"
        raise AmbiguousScaleError(
            "The amounts beside the balance are all under 1, so they could be fractions or "
            "percentages (a cell formatted as 10% holds 0.1). "
            "Say which they are.",
            options=("--amounts fraction", "--amounts percent"),
        )
    if percent_row_count >= max(len(totals) / 5, 1):
        return "percent"
    if not has_percent_unit and choices.basis != "wt" and _is_ratio_scale(explicit_amounts):
        return "ratio"
    low, high = np.percentile(totals, (5, 95))
    raise AmbiguousAmountsError(
        f"The element columns ({', '.join(cells.elements)}) add up to between {low:.3g} and "
        f"{high:.3g}, not to 100 or 1. If the remainder is a base element, name it; "
        "if they are ratios, say so. Otherwise a column is missing.",
        options=("--base ELEMENT", "--amounts ratio"),
    )


def _is_ratio_scale(amounts: FloatArray) -> bool:
    """Return whether `amounts` resemble molar ratios (Al0.5CoCrFeNi), not additions (10 Hf)."""
    is_small = np.median(amounts.max(axis=1)) <= MAX_TYPICAL_RATIO
    is_multicomponent = np.median(np.count_nonzero(amounts, axis=1)) >= 3
    return bool(is_small and is_multicomponent and np.median(amounts.sum(axis=1)) > 1.5)


def _find_base_elements(table: Table, choices: TableChoices) -> tuple[np.ndarray, str]:
    """Return the base element of each row, or "", and a phrase that names its origin."""
    if choices.base_element:
        return np.full(len(table), choices.base_element, dtype=object), "as chosen"
    for column in table.columns:
        if (
            column.matches_header(BASE_ELEMENT_PATTERN)
            and column.compute_match_fraction(_parse_element_symbol) >= 0.8
        ):
            return column.map_cells(_parse_element_symbol), f"as {quote_text(column.header)} says"
    texts = table.captions | {"the header": " ".join({c.group_header for c in table.columns})}
    locations_by_symbol = {
        symbol: location
        for location, text in texts.items()
        for match in _BASE_STATEMENT.findall(text[:1000])
        if (symbol := _parse_element_symbol("".join(match)))
    }
    symbol, location = locations_by_symbol.popitem() if len(locations_by_symbol) == 1 else ("", "")
    return np.full(len(table), symbol, dtype=object), f"as {location} says"


def _find_unlisted_base(name: str, symbols: frozenset[str]) -> str:
    """Return the base element of the dash name `name`, if no other is missing from `symbols`."""
    base = get_base_element(name)
    return base if base and parse_alloy_elements(name) - symbols == {base} else ""


def _describe_ignored_elements(
    table: Table, elements: tuple[str, ...], choices: TableChoices
) -> list[str]:
    ignored_columns = (
        c for c in table.columns if choices.roles.get(c.header, "composition") != "composition"
    )
    return [
        f"{quote_text(column.header)} is not read as composition, "
        "so its amount goes to the balance."
        for column in ignored_columns
        if column.is_numeric
        and (header := parse_element_header(column.header))
        and header.symbol not in elements
    ]


def _parse_element_symbol(text: str) -> str:
    """Return the element that `text` names. Symbols are case-sensitive, to reject 'in' and 'as'."""
    header = parse_element_header(text)
    return header.symbol if header and (len(text) > 2 or text == header.symbol) else ""


def _assign_base_elements(cells: _AmountCells, bases: np.ndarray, origin: str) -> _AmountCells:
    """Mark each row's entry of `bases` as the balance, unless it has an amount or a balance."""
    has_no_balance = ~cells.is_balance.any(axis=1)
    base_symbols = sorted(set(bases[has_no_balance].tolist()) - {""})
    elements = tuple(dict.fromkeys((*cells.elements, *base_symbols)))
    padding = ((0, 0), (0, len(elements) - len(cells.elements)))
    amounts, is_balance = np.pad(cells.amounts, padding), np.pad(cells.is_balance, padding)
    for symbol in base_symbols:
        index = elements.index(symbol)
        is_balance[:, index] |= has_no_balance & (bases == symbol) & (amounts[:, index] == 0)
    notes = list(cells.notes)
    if is_balance.sum() > cells.is_balance.sum():
        notes.append(f"The remainder is {' or '.join(base_symbols)}, {origin}.")
    return _AmountCells(elements, amounts, is_balance, cells.problems, cells.remarks, notes)


def _describe_invalid_total(total: float, expected_total: float) -> str:
    cause = (
        "an element, such as the base, is probably missing"
        if total < expected_total
        else "an amount is probably mistyped"
    )
    return f"the amounts add up to {total:.4g}, not {expected_total:g}: {cause}"
