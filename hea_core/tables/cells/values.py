"""Parsing of measured values: 594 ± 3, >50, 168 [57], 1,250, RT."""

import functools
import math
import re
from typing import Literal, NamedTuple

from hea_core.quantities import ROOM_TEMPERATURE_C
from hea_core.tables.cells.statistics import remove_count
from hea_core.tables.cells.text import is_blank, normalize_text, quote_text
from hea_core.tables.cells.units import parse_unit

CellKind = Literal["number", "blank", "balance", "bound", "range", "text"]

MAX_MAGNITUDE = 1e30  # The square of any smaller value is finite.
MAX_VALUE_LENGTH = 120  # Characters.

# All quantifiers are bounded, to limit backtracking.
_DIGITS = r"(?:\d{1,3}(?:[ ']\d{3}(?!\d)){1,6}|\d{1,40})(?:[.,]\d{1,40}){0,6}\.?|[.,]\d{1,40}"
_RANGE_END = rf"(?: ?- ?(?:{_DIGITS}))?"  # 72 (71-73) is a mean with its range.
_ERROR = rf"(?: ?± ?(?:{_DIGITS})?(?: ?%(?! ?$))?| ?\( ?±? ?(?:{_DIGITS}){_RANGE_END} ?\))?"
_VALUE = re.compile(
    r"(?P<about>~|≈|≃|ca?\.|approx\.?|about)? ?"
    r"(?P<bound>[<>]=?|[≤≥⩽⩾]|(?:less|more) than|over|under|above|below|at least|up to|max|min)?"
    rf"\.?? ?(?P<sign>[-+]?)(?P<digits>{_DIGITS})"
    r"(?:(?: ?e ?| ?[x×*·] ?10\^)(?P<power>(?:[-+] ?)?\d{1,3}))?"
    rf"{_ERROR}(?P<rest>.*)",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"(?: ?\[[\d ,;-]{1,30}\]| ?[*†‡§]{1,3}|\^[a-e]|(?<!10)\^\d{1,2}| ?\([a-e]\))+$"
)
_SECOND_NUMBER = re.compile(r" ?(?:°?[A-Za-z]{1,3} ?)?(?:\[\d+\] ?)?(?:-|~|to|/|;|,|and|or| ) ?\d")
_DURATION = re.compile(r"\d ?(h|min)")  # 700 °C/4 h is a heat treatment, not a range.
_ROOM_TEMPERATURE = re.compile(
    r"r\.? ?t\.?|room(?:[ -]?temp(?:erature|\.)?)?|ambient|室温", re.IGNORECASE
)
_BALANCE = re.compile(r"(?:bal(?:ance|anced)?|rem(?:ainder)?|rest|base|余量?)\.?", re.IGNORECASE)
_UPPER_BOUND = re.compile("[<≤⩽]|less|under|below|up to|max", re.IGNORECASE)
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}


class ParsedValue(NamedTuple):
    kind: CellKind
    number: float = math.nan  # A single point or comma is parsed as the decimal mark.
    unit: str = ""
    decimal_mark: str = ""  # The decimal mark, if the text determines it.
    ambiguous_mark: str = ""  # A mark that could also be a thousands separator, as in 1,250.
    note: str = ""
    censoring: int = 0  # 1 for a lower bound, such as >50; -1 for an upper bound.


def parse_value(text: str) -> ParsedValue:
    if is_blank(text):
        return ParsedValue("blank")
    return ParsedValue("text") if len(text) > MAX_VALUE_LENGTH else _parse_nonblank_value(text)


@functools.lru_cache(maxsize=4096)
def _parse_nonblank_value(text: str) -> ParsedValue:
    normalized = re.sub(r"^10\^", "1e", _FOOTNOTE.sub("", remove_count(normalize_text(text))))
    if _ROOM_TEMPERATURE.fullmatch(normalized):
        return ParsedValue("number", ROOM_TEMPERATURE_C, "°C")
    if _BALANCE.fullmatch(normalized):
        return ParsedValue("balance")
    match = _VALUE.fullmatch(normalized)
    if not match:
        return ParsedValue("text")
    power = (match["power"] or "0").replace(" ", "")
    number, decimal_mark, ambiguous_mark = _parse_digits(match["digits"], power)
    if not number < MAX_MAGNITUDE:
        return ParsedValue("text")
    if match["power"] and ambiguous_mark:
        decimal_mark, ambiguous_mark = ambiguous_mark, ""
    number = -number if match["sign"] == "-" else number
    suffix = match["rest"].strip()
    unit = parse_unit(suffix) if suffix else ""
    if suffix == "+" or (match["bound"] and (unit or not suffix)):
        censoring = -1 if _UPPER_BOUND.match(match["bound"] or "") else 1
        return ParsedValue("bound", number, unit, decimal_mark, ambiguous_mark, censoring=censoring)
    if suffix and not unit:
        is_range = _SECOND_NUMBER.match(match["rest"]) and not _DURATION.search(suffix)
        return ParsedValue("range" if is_range else "text")
    note = f"{quote_text(text)} is approximate" if match["about"] else ""
    return ParsedValue("number", number, unit, decimal_mark, ambiguous_mark, note)


def describe_non_numeric_value(text: str, kind: CellKind) -> str:
    if kind == "bound":
        return f"{quote_text(text)} is a bound, not a measurement"
    if re.match(r"\d{4}-\d\d-\d\d", text):
        return f"{quote_text(text)} is a date: a spreadsheet may have converted a number like 4.5"
    if kind == "range":
        return f"{quote_text(text)} is a range or several values, not one measurement"
    return f"{quote_text(text)} is not a number"


def _parse_digits(digits: str, power: str) -> tuple[float, str, str]:
    """Return the number, its unambiguous decimal mark and its ambiguous mark."""
    if match := _AMBIGUOUS_NUMBER.fullmatch(digits):
        return float(f"{digits.replace(',', '.')}e{power}"), "", match[1]
    digits = re.sub("[ ']", "", digits).removesuffix(".")
    marks = [character for character in digits if character in ".,"]
    if len(marks) <= 1:
        return float(f"{digits.replace(',', '.')}e{power}"), "".join(marks), ""
    for decimal_mark, grouped in _GROUPED.items():
        if grouped.fullmatch(digits):
            ungrouped = digits.replace("," if decimal_mark == "." else ".", "").replace(",", ".")
            return float(f"{ungrouped}e{power}"), decimal_mark, ""
    return math.nan, "", ""
