"""Detection of a wrongly guessed text encoding from unrecognized headers."""

import re

from hea_core.tables.cells.headers import ALLOY_PATTERN, parse_basis
from hea_core.tables.cells.known_properties import find_property_by_name
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns.header_rules import PROCESSING_PATTERN, is_test_temperature
from hea_core.tables.files.grid import CODE_PAGES
from hea_core.tables.files.table import Column, Table
from hea_core.tables.questions import AnswerRequiredError, ReadingAnswer, ReadingQuestion

_NON_LATIN = re.compile(r"(?=[^\W\d])[^\x00-\u03ff]|[\x80-\u024f]{4}")


def check_encoding(table: Table, choices: TableChoices) -> None:
    """Raise AnswerNeededError if `table` has non-Latin headers and none is recognized."""
    if choices.encoding is not None or table.encoding not in CODE_PAGES:
        return
    non_latin_columns = [column for column in table.columns if _NON_LATIN.search(column.header)]
    if not non_latin_columns or any(map(_has_recognized_header, non_latin_columns)):
        return
    headers = ", ".join(column.header for column in non_latin_columns[:4])
    answers = (ReadingAnswer(f"{CODE_PAGES[n]} ({n})", {"encoding": n}) for n in CODE_PAGES)
    question = ReadingQuestion(
        f"Decoded as {table.encoding}, the headers {headers} are not understood, "
        "so the encoding may be wrong. Which one is it?",
        f"--encoding NAME, one of {', '.join(CODE_PAGES)} or any other",
        tuple(answers),
    )
    raise AnswerRequiredError(question)


def _has_recognized_header(column: Column) -> bool:
    non_ascii = re.sub("[A-Za-z]", " ", column.header)
    has_keyword = re.search(f"{ALLOY_PATTERN}|{PROCESSING_PATTERN}", non_ascii.casefold())
    return bool(
        has_keyword
        or find_property_by_name(non_ascii)
        or parse_basis(non_ascii)
        or is_test_temperature(column)
    )
