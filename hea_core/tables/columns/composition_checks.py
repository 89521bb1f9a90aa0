"""Checks for compositions that cannot be read without the basis or the scale."""

import numpy as np

from hea_core.arrays import BoolArray
from hea_core.errors import AmbiguousBasisError, Note
from hea_core.tables.columns.compositions import MISSING_BASIS_MESSAGE, ParsedCompositions
from hea_core.tables.files.table import Table
from hea_core.tables.questions import ReadingAnswer, ReadingQuestion


def find_rows_needing_basis(compositions: ParsedCompositions, problems: np.ndarray) -> BoolArray:
    """Return a mask of the rows whose entry in `problems` is the unknown basis."""
    return compositions.needs_basis & (problems == compositions.problems)


def check_missing_basis(
    table: Table, compositions: ParsedCompositions, problems: np.ndarray
) -> list[str]:
    """Return a note on the rows that are excluded because their basis is unknown.

    Raises:
        AmbiguousBasisError: These rows are more than twice as many as the usable rows.
    """
    needs_basis = find_rows_needing_basis(compositions, problems)
    if not needs_basis.any():
        return []
    row = int(np.argmax(needs_basis))
    message = f"Line {table.line_numbers[row]}: {problems[row]}"
    if problems[row] == MISSING_BASIS_MESSAGE and not np.any(problems == ""):
        message = MISSING_BASIS_MESSAGE.capitalize()
    message += ". Say which"
    options = ("--basis at", "--basis wt")
    if needs_basis.sum() > 2 * np.sum(problems == ""):
        raise AmbiguousBasisError(f"{message}.", options=options, row=int(table.line_numbers[row]))
    message += f"; until then, such rows are set aside ({needs_basis.sum():,} in all)."
    return [Note(message, options=options)]


def build_ratio_questions(table: Table, compositions: ParsedCompositions) -> list[ReadingQuestion]:
    """Return a question if many formulas parse only as atom counts; a few are probably typos."""
    ratio_count = compositions.needs_ratios.sum()
    readable_count = np.sum(compositions.problems == "")
    if 4 * ratio_count <= readable_count or not ratio_count:
        return []
    row = int(np.argmax(compositions.needs_ratios))
    text = (
        f"Line {table.line_numbers[row]}: {compositions.problems[row]}. "
        f"Such formulas ({ratio_count:,} rows) are read only if you say that they give atom "
        "counts or molar ratios."
    )
    answers = (ReadingAnswer("They are ratios", {"amounts": "ratio"}),)
    is_blocking = bool(ratio_count > 2 * readable_count)
    return [ReadingQuestion(text, "--amounts ratio", answers, is_blocking)]
