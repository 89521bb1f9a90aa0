"""Classification of text as an alloy formula or as other text, such as BCC, HV or CMSX-4."""

import functools
import re

from hea_core.chemistry.elements import METALS
from hea_core.chemistry.formula import parse_formula
from hea_core.errors import HeaError

# Symbols that commonly occur in abbreviations: BCC, HIP, SPS.
_ABBREVIATION_SYMBOLS = {"H", "B", "C", "N", "O", "F", "P", "S", "K", "I", "U", "Y"}
# Elements that are never alloyed. In headers their symbols have other meanings: No., Ts, Ra, Pa.
NON_ALLOYING_ELEMENTS = frozenset(
    re.findall(
        "[A-Z][a-z]?",
        "HeNeArKrXeRnFClBrIPoAtFrRaAcPaAmCmBkCfEsFmMdNoLrRfDbSgBhHsMtDsRgCnNhFlMcLvTsOg",
    )
)


def is_formula_like(text: str) -> bool:
    """Return whether `text` is a formula, a pure element or a mistyped formula such as MoNbX."""
    start = re.match(r"[(\[]?([A-Z][a-z]?)(?:$|[- ]?\d|-?[A-Z][a-z]?(?![a-z]))", text)
    return bool((start and start[1] in METALS) or parse_alloy_elements(text))


def get_base_element(text: str) -> str:
    """Return the base of a dash name, such as Ti for Ti-6Al-4V, or "" for other text."""
    match = re.match(r"([A-Z][a-z]?) ?[-–] ?\d", text)
    return match[1] if match else ""


@functools.lru_cache(maxsize=4096)
def parse_alloy_elements(text: str) -> frozenset[str]:
    """Return the elements of `text` if it is a formula of at least two, or else an empty set."""
    if len(text) > 300 or not re.search("[A-Za-z]{2}|[WV]", text):
        return frozenset()
    try:
        elements = frozenset(parse_formula(text, "at", as_ratios=True))
    except HeaError:
        return frozenset()
    metals = elements - _ABBREVIATION_SYMBOLS
    is_abbreviation = text.isupper() and len(metals) < 2
    if len(elements) < 2 or not metals or is_abbreviation or elements & NON_ALLOYING_ELEMENTS:
        return frozenset()
    return elements
