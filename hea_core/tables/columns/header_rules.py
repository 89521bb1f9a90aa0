"""Rules that classify a column by its header and the format of its cells."""

import re

from hea_core.chemistry.descriptors import DESCRIPTORS
from hea_core.quantities import Quantity
from hea_core.tables.cells.headers import (
    TREATMENT_PATTERN,
    is_basis,
    parse_element_header,
    split_unit,
)
from hea_core.tables.cells.known_properties import find_property_by_quantity
from hea_core.tables.cells.text import normalize_words
from hea_core.tables.cells.units import get_dimension, parse_unit
from hea_core.tables.columns.numbers import UNIT_PATTERN
from hea_core.tables.files.table import Column

IDENTIFIER_PATTERN = (
    r"\b(id|no|nr|num|number|index|sample|specimen|year|date|row|unnamed|total|sum)\b|^$"
)
DERIVED_PATTERN = (
    r"calc(?!in)|predict|\brom\b|estimat|theor|\b(model|std|sd|stdev|err|error|uncertainty)\b"
)
FREE_TEXT_PATTERN = r"note|comment|remark|info|topic|title"
BASE_ELEMENT_PATTERN = r"^(base|balance|bal|matrix)\b"
PROCESSING_PATTERN = (
    r"process|route|synthes|fabricat|treatment|preparation|^(\w+ )?(conditions?|state)$"
    r"|zustand|herstellung|traitement|^état$|обработка|工艺|状态"
)
SOURCE_PATTERNS = (r"\bdois?\b", r"^(\w+ )?(refs?|references?|citation|paper|publication|source)\b")

_TEMPERATURE = re.compile(
    r"(test|prüf|versuchs|umform|测试|试验|实验|变形|試験)?"
    r"(t|temp|temp[eé]ratur[ea]?|температура|温度)(test|def)?"
)
_TEST_QUALIFIER = re.compile(
    r"test(ing|ed)?|measure(ment|d)|def(ormation)?|tens(ile|ion)|compress(ion|ive)|indentation"
    r"|exp(eriment(al)?)?|essai|ensa[iy]o|prova|испытани[яй]"
)
_STOP_WORD = re.compile(r"of|at|d[ei]?|[ck]")
_TEST_TYPE = (
    r"type of test|test(ing)? (type|mode|method)|tension compression|^load(ing)?( mode| type)?$"
    r"|^test$"
)
_TIME = r"\b(time|duration|dwell|hours?)\b"
_DEFORMATION = r"\breduction\b(?! (of|in) area)|\broll|cold work|\bpre ?strain|^cr$"
_LOAD = r"\b(stress|load|pressure)\b"
_CONTROLLED = rf"{TREATMENT_PATTERN}|\b(test(ing)?|applied|exposure|hold(ing)?)\b"
# Excludes the creep rate and the rate sensitivity, which are measured.
_STRAIN_RATE = r"^(test |initial |nominal )?strain ?rate\b(?! (sens|exp))|^dehnrate|^应变速率$"
# Measured properties, including those in units of temperature, time or stress.
_OUTCOME = (
    r"^t ?[mlsgx]$|melt(ing)? (point|t)|solvus|solidus|liquidus|transus|transition|boil|dbtt|debye"
    r"|curie|life|rupture|failure|fracture|\b(peak|flow|ultimate) stress|phase|structure|grain"
    r"|\b(bcc|fcc|hcp)\b|\b(stress|strain|load) at\b|\btime to\b"
)
_POSITION = (
    r"^([xyz]|indent\w*|replicate|repeat|run|trial|(random )?seed)( \d+)?$"
    r"|\b(pos|position|coord\w*|spot|wafer)\b"
    r"|^(stage |location )?(pos)?[xy](pos|coord)?( location)?( [cmnuμ]m| microns?)?$"
)
_PROVENANCE = r"\b(authors?|journal|operator)$"
_DATE = re.compile(
    r"(19|20)\d\d([-/.]?)(0[1-9]|1[0-2])\2[0-3]\d([ T][\d:.]+)?|\d\d?([-/.])\d\d?\5(19|20)\d\d"
)
_PHASE_NAME = re.compile(r"\b(bcc|fcc|hcp|b2|laves)\d?\b", re.IGNORECASE)
_DESCRIPTOR_NAMES = {
    normalize_words(name) for key, quantity in DESCRIPTORS.items() for name in (key, quantity.name)
}


def get_name_words(column: Column) -> str:
    """Return the words of the header without its unit."""
    return normalize_words(split_unit(column.header)[0]) if column.header_parts else ""


def is_test_temperature(column: Column) -> bool:
    """Return whether the name consists of a word for temperature and optional test qualifiers."""
    name, unit = split_unit(column.header)
    if get_dimension(unit) == "time" or (name == "t" and get_dimension(unit) != "temperature"):
        return False
    content_words = [
        word
        for word in get_name_words(column).split()
        if not (_TEST_QUALIFIER.fullmatch(word) or _STOP_WORD.fullmatch(word))
    ]
    return bool(content_words) and all(map(_TEMPERATURE.fullmatch, content_words))


def has_test_qualifier(column: Column) -> bool:
    """Return whether a temperature header has a qualifier such as 'test' or 'tensile'."""
    return any(
        _TEST_QUALIFIER.fullmatch(word)
        or ((match := _TEMPERATURE.fullmatch(word)) and match[2] != word)
        for word in f"{get_name_words(column)} {normalize_words(column.group_header)}".split()
    )


def is_test_type(column: Column) -> bool:
    match_test_type = re.compile("(?i)tens(ion|ile)|compress(ion|ive)").fullmatch
    return column.matches_header(_TEST_TYPE) or column.compute_match_fraction(match_test_type) > 0.8


def is_temperature(column: Column) -> bool:
    name, unit = split_unit(column.header)
    return get_dimension(unit) == "temperature" or bool(
        re.search(r"\btemp(erature)?\b", normalize_words(name))
        or re.search(r"(?<![^\W_])T(?![^\W_])", name)
    )


def is_time(column: Column) -> bool:
    name, unit = split_unit(column.header)
    has_symbol = re.search(r"(?<![^\W_])t(?![^\W_])", name) and get_dimension(unit) != "temperature"
    return bool(get_dimension(unit) == "time" or column.matches_header(_TIME) or has_symbol)


def is_deformation(column: Column) -> bool:
    return bool(re.search(_DEFORMATION, get_name_words(column)))


def is_controllable(column: Column) -> bool:
    """Return whether the header names a kind of quantity that an experimenter can set."""
    is_load = column.matches_header(_LOAD)
    return is_load or is_temperature(column) or is_time(column) or is_deformation(column)


def is_controlled(column: Column) -> bool:
    """Return whether the header identifies `column` as a controlled variable."""
    if is_outcome(column) or is_annotation(column):
        return False
    if not column.is_numeric:
        # In 'Colour after ageing', only 'Colour' names the quantity.
        subject = column.normalized_header.partition(" after ")[0]
        is_treatment = re.search(f"{TREATMENT_PATTERN}|{PROCESSING_PATTERN}", subject)
        return bool(is_treatment) and not column.matches_header(FREE_TEXT_PATTERN)
    return column.matches_header(_STRAIN_RATE) or (
        is_controllable(column) and column.matches_header(_CONTROLLED)
    )


def is_unqualified_treatment(column: Column) -> bool:
    """Return whether the name is a single treatment word, such as 'Annealed' or 'Sintering'."""
    return bool(re.fullmatch(rf"({TREATMENT_PATTERN})\w*", get_name_words(column)))


def is_outcome(column: Column) -> bool:
    """Return whether `column` is a measured property or a computed descriptor."""
    name = get_name_words(column)
    has_phase_names = column.compute_match_fraction(_PHASE_NAME.search) >= 0.5
    if has_phase_names or re.search(f"{DERIVED_PATTERN}|{_OUTCOME}", name):
        return True
    if column.matches_header(_CONTROLLED) and is_controllable(column):
        return False
    is_descriptor = column.is_numeric and name in _DESCRIPTOR_NAMES and len(name) > 1
    quantity = Quantity("", *split_unit(column.header))
    return is_descriptor or find_property_by_quantity(quantity) is not None


def is_unqualified_setting(column: Column) -> bool:
    """Return whether the name is an unqualified test setting, such as 'Time' or 'Stress'."""
    return bool(
        re.fullmatch(r"time|duration|load|stress( amplitude| range)?", get_name_words(column))
    )


def is_identifier(column: Column) -> bool:
    """Return whether `column` names a specimen, a replicate, a position or a publication."""
    if _is_date_column(column):
        return True
    if not column.header_parts:
        is_unique = len(column.unique_texts) == len(column.codes)
        return is_unique and column.compute_match_fraction(str.isdigit) == 1
    # Test the last word, to match 'Sample no.' but not 'Sample thickness' or 'No. of passes'.
    name = get_name_words(column)
    last_word = re.sub(r"^.* |\d+$", "", re.sub(r"( (\d+|name|label|code))+$", "", name))
    if is_controllable(column) or not name:
        return False
    return bool(last_word and re.search(IDENTIFIER_PATTERN, last_word)) or any(
        re.search(pattern, name) for pattern in (_POSITION, _PROVENANCE, *SOURCE_PATTERNS)
    )


def is_position(column: Column) -> bool:
    """Return whether `column` holds the position, date or replicate number of a test."""
    return _is_date_column(column) or bool(re.search(_POSITION, get_name_words(column)))


def _is_date_column(column: Column) -> bool:
    return column.compute_match_fraction(_DATE.fullmatch) >= 0.9


def is_annotation(column: Column) -> bool:
    """Return whether `column` gives the unit, basis or base element for other columns."""
    if column.is_numeric:
        return False
    is_base = (
        column.matches_header(BASE_ELEMENT_PATTERN)
        and column.compute_match_fraction(parse_element_header) >= 0.8
    )
    is_unit = column.matches_header(UNIT_PATTERN) and (
        column.compute_match_fraction(parse_unit) >= 0.5
        or bool(re.search(r"\bunits?$", get_name_words(column)))
    )
    return is_base or is_unit or column.compute_match_fraction(is_basis) >= 0.9
