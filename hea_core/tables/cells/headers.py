"""Parsing of a header into its name, unit, element and basis (at% or wt%)."""

import re
from dataclasses import dataclass

from hea_core.chemistry.alloys import Basis
from hea_core.chemistry.elements import ELEMENT_NAMES, SYMBOLS
from hea_core.tables.cells.known_properties import find_property_by_name
from hea_core.tables.cells.text import normalize_text, normalize_words
from hea_core.tables.cells.units import get_dimension, parse_unit

# Processing steps, whose temperature is not the test temperature.
TREATMENT_PATTERN = (
    r"anneal|ageing|aging|homogeni[sz]|sinter|substrate|deposition|heat treat"
    r"|tempering|solution (t|h)"
)
ALLOY_PATTERN = (
    r"formul|composition|zusammensetzung|состав|成分"
    r"|alloy|material|\b[rm]?[hp]eas?\b|legierung|alliage|aleación|сплав|合金"
)

_FRACTION_UNIT = r"(?:%|pct|per ?cent(?:age)?s?|prozent|frac(?:tion)?s?|ratios?|ppm)"
_BASIS_WORDS: dict[Basis, str] = {
    "at": r"at|atom|atomic|mol|mole|molar|atomique|atómico|ат|原子分数|摩尔分数",
    "wt": r"wt|wgt|weight|mass|gew|ma|masse|massique|poids|peso|мас|масс|вес|质量分数",
}
_BASES = {
    basis: re.compile(
        # Excludes a match after a number ('2 wt% C added' does not state the basis of the other
        # amounts) and in 'strength-to-weight ratio'.
        r"(?<![a-zа-я\d])(?<!\d )(?<!to[- ])(?<!strength/)"
        rf"(?:(?:{word})[ .,/_-]*{_FRACTION_UNIT}|% ?(?:by |en )?(?:{word})\b(?! ?\d)"
        rf"|by (?:{word})\b|{basis[0]}/o\b|{basis[0]}ppm)",
        re.IGNORECASE,
    )
    for basis, word in _BASIS_WORDS.items()
}
_AMOUNT_WORDS = re.compile(
    rf"{_FRACTION_UNIT}|{'|'.join(_BASIS_WORDS.values())}|(?:at|wt|mol)(?:pct|p|perc|frac)|[aw]ppm"
    "|perc|pc|content|conc|concentration|amount|comp|composition|chemical|elem|element|elemental"
    "|nominal|measured|actual|ed[sx]|property|of|en|x"
)
_ELEMENTS = (
    {symbol.casefold(): symbol for symbol in SYMBOLS}
    | {name.casefold(): symbol for symbol, name in ELEMENT_NAMES.items()}
    | {"aluminum": "Al", "aluminium": "Al", "wolfram": "W", "columbium": "Nb", "sulphur": "S"}
)
_BRACKETED = re.compile(r"(.*?) ?[(\[]([^\[\]]{1,24}?)[)\]][ .*:]*")
_TRAILING = re.compile(r"(.*?\S)(?:[ ,/_-]+(?:in )?)(°? ?[^\s,_]{1,10}|deg[ _]?[CF])")
_VICKERS = re.compile(r"\b(?:hv\d*|vhn|vickers)\b")


@dataclass(frozen=True)
class ElementHeader:
    symbol: str
    pattern: str  # The header with the symbol replaced by its case; equal across element columns.
    is_explicit: bool  # The header mentions an amount or has the element's full name.
    is_ppm: bool
    is_miscased: bool = False  # TE or v, where the symbols are Te and V.


def split_unit(header: str) -> tuple[str, str]:
    """Return the name and unit of `header`: 'PROPERTY: YS (MPa)' gives ('YS', 'MPa')."""
    text = re.sub("^PROPERTY: ", "", normalize_text(header), flags=re.IGNORECASE)[:200]
    text = re.sub("(?<=[Tt]emp|ture)(?=[CK]$)", " ", text)
    name, unit = text, ""
    bracketed, trailing = _BRACKETED.fullmatch(text), _TRAILING.fullmatch(text)
    if bracketed and _is_possible_unit(bracketed[2]):
        name, unit = bracketed[1], parse_unit(bracketed[2]) or bracketed[2]
    elif trailing and _is_trailing_unit(trailing[1], trailing[2]):
        name, unit = trailing[1], parse_unit(trailing[2])
        name += " hardness" * (unit == "HV" and find_property_by_name(name) is None)
    else:
        unit = next(filter(None, map(parse_unit, re.findall(r"[(\[](.*?)[)\]]", text))), "")
    if not unit and _VICKERS.search(normalize_words(text)):
        unit = "HV"
    if parse_unit(name) == "HV":
        name = "Hardness"
    return " ".join(name.replace("_", " ").split()).rstrip(",") or text, unit


def is_unit(text: str) -> bool:
    """Return whether the header cell `text` contains only a unit."""
    normalized = normalize_text(text)
    return bool(
        (parse_unit(normalized) and normalized not in ("C", "F"))
        or re.fullmatch(r"[(\[].{0,20}[)\]]|-|[μnmc]?m|1/s|s\^?-1", normalized)
        or is_basis(normalized)
    )


def is_basis(text: str) -> bool:
    """Return whether `text` contains only a basis, such as 'wt%'."""
    is_short_basis = bool(parse_basis(text)) and len(normalize_words(text).split()) <= 2
    return is_short_basis and not parse_element_header(text)


def parse_basis(text: str) -> Basis | None:
    """Return the basis that `text` states, or None if it states neither or both."""
    if len(text) <= 6 and (stripped := text.casefold().strip(" .()")) in ("at", "atomic"):
        return "at"
    if len(text) <= 6 and stripped in ("wt", "weight", "mass"):
        return "wt"
    normalized = text if text.isascii() and "\\" not in text else normalize_text(text)
    bases = [basis for basis, pattern in _BASES.items() if pattern.search(normalized)]
    return bases[0] if len(bases) == 1 else None


def parse_header_basis(header: str) -> Basis | None:
    """Return the basis as `parse_basis` does, also accepting short forms such as Mo_wt."""
    tokens = {re.sub("(pct|perc|frac)$", "", word.casefold()) for word in _tokenize_header(header)}
    bases = [basis for basis, word in _BASIS_WORDS.items() if tokens & set(word.split("|"))]
    return parse_basis(header) or (bases[0] if len(bases) == 1 else None)


def parse_element_header(header: str) -> ElementHeader | None:
    """Parse headers such as Mo, mo, Mo (at.%), Mo_wt, x_Mo, C.mo and Molybdenum, or return None."""
    if len(header) > 60:
        return None
    tokens = _tokenize_header(header)
    names = [token for token in tokens if not _AMOUNT_WORDS.fullmatch(token.casefold())]
    if len(names) == 2 and names[0] in ("c", "C", "w", "f", "n"):
        names = names[1:]
    if len(names) == 2 and _ELEMENTS.get(names[0].casefold()) == _ELEMENTS.get(names[1].casefold()):
        names = [max(names, key=len)]
    if len(names) != 1 or names[0].casefold() not in _ELEMENTS:
        return None
    token = names[0]
    case = "lower" if token.islower() else "upper"
    return ElementHeader(
        symbol=_ELEMENTS[token.casefold()],
        pattern=" ".join(case if other == token else other for other in tokens),
        is_explicit=len(tokens) > 1 or len(token) > 2,
        is_ppm="ppm" in header.casefold(),
        is_miscased=len(token) <= 2 and token not in SYMBOLS,
    )


def split_qualifier(header: str) -> tuple[str, str] | None:
    """Split 'BCC_Mo' or 'Mo (EPMA)' into the qualifier and the element's own header."""
    parts = [part for part in re.split(r"[\s_:,()\[\]]+", header[:60]) if part]
    symbols = [part for part in parts if part in SYMBOLS]
    qualifiers = [
        part
        for part in parts
        if part not in symbols
        and not all(map(_AMOUNT_WORDS.fullmatch, _tokenize_header(part.casefold())))
    ]
    if len(symbols) != 1 or len(qualifiers) != 1 or parse_unit(qualifiers[0]):
        return None
    return qualifiers[0], " ".join(part for part in parts if part != qualifiers[0])


def _tokenize_header(header: str) -> list[str]:
    text = re.sub(r"\b([aw])/o\b", r"\1t %", normalize_text(header))
    text = re.sub(r"^([xcw]|X(?=[A-Z])|at|wt)(?=[A-Z][a-z]?\b)", r"\1 ", text)
    text = re.sub(r"^([A-Z][a-z]?)(at|wt)(?=\W|$)", r"\1 \2", text)
    return re.findall(r"[^\W\d_]+|\d+|[%°]", text)


def _is_trailing_unit(name: str, suffix: str) -> bool:
    """Return whether `suffix` is a unit. It is not in 'YS at 800 C', nor in 'E_f' or 'T_c'."""
    unit = parse_unit(suffix)
    if get_dimension(unit) == "time":  # Not in 'HV_min' or 'M_s'.
        is_time_symbol = re.search(r"(\b|_)t$", name)
        return bool(is_time_symbol or re.search(r"time|life|duration", normalize_words(name)))
    if get_dimension(unit) != "temperature":
        return bool(unit)
    if name[-1].isdigit() and not re.search(r"[^\W\d]\d$", name):
        return False
    if len(suffix) > 1 or re.search(f"temp|{TREATMENT_PATTERN}", normalize_words(name)):
        return True
    return suffix.isupper() and (len(name) > 2 or name[0] == "T")


def _is_possible_unit(text: str) -> bool:
    """Return whether `text` may be a unit: 'μm' and 'MPa m^0.5', but not 'if known' or '0-5'."""
    description = r"[:<]|[a-z]{5}|^[\d -]+$|^\d+ ?°?[CK]$|^(?:RT|exp|calc?|avg|mean)\.?$"
    return bool(parse_unit(text)) or not re.search(description, text)
