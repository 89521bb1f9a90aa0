"""Detection of valid formulas that omit amounts given in another column."""

import re

import numpy as np

from hea_core.chemistry.alloys import Alloys
from hea_core.tables.cells.headers import parse_basis
from hea_core.tables.cells.text import quote_text
from hea_core.tables.cells.values import parse_value
from hea_core.tables.columns.roles import ColumnRoles
from hea_core.tables.files.table import Column, Table

MAX_IMPURITY_PERCENT = 0.5

_AMOUNT_LIST = re.compile(r"[\d.,]{1,8}(?: ?[-:/] ?[\d.,]{1,8}){1,29}")


def find_incomplete_formulas(
    table: Table, roles: ColumnRoles, formula: Column, alloys: Alloys
) -> np.ndarray:
    """Return an error message for each row whose `formula` is incomplete, and "" for others."""
    problems = np.full(len(table), "", dtype=object)
    for element in roles.unused_elements:
        column, symbol = element.column, element.symbol
        full_header = " ".join((*column.header_parts, column.group_header))
        has_basis = element.basis == "wt" or parse_basis(full_header)
        # Skip other quantities: N_AT is an atom count, TE [%] an elongation, V (%) a volume.
        if has_basis or ("%" in column.header and symbol != "V" and not element.header.is_miscased):
            amounts = column.map_cells(lambda text: parse_value(text).number, float)
            is_absent = ~alloys.fractions[:, [e == symbol for e in alloys.elements]].any(axis=1)
            problems[is_absent & (amounts >= MAX_IMPURITY_PERCENT)] = (
                f"{quote_text(column.header)} adds {symbol}, which the formula lacks: "
                "put it in the formula, or give that column another role"
            )
    for column in table.columns:
        if column.matches_header("ratio|composition|fraction|amount|content|^(at|wt)\\b|^x$"):
            has_no_amounts = ~formula.map_cells(re.compile(r"\d").search, bool)
            element_counts = np.count_nonzero(alloys.fractions, axis=1)
            amount_counts = column.map_cells(_count_unequal_amounts, int)
            problems[has_no_amounts & (element_counts > 1) & (amount_counts == element_counts)] = (
                f"the amounts are in {quote_text(column.header)}: put them in the formula, "
                "as in Mo30Nb30Ta40"
            )
    return problems


def _count_unequal_amounts(text: str) -> int:
    """Return the length of a list such as '30:30:40'; 0 for equal amounts or other text."""
    amounts = re.findall(r"[\d.,]+", text) if _AMOUNT_LIST.fullmatch(text) else []
    return len(amounts) if len(set(amounts)) > 1 else 0
