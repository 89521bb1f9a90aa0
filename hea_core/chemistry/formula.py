"""The formula parser. Ambiguous text raises an error that states the cause."""

import re
from collections.abc import Iterable

import numpy as np

from hea_core.chemistry.alloys import Alloys, Basis
from hea_core.chemistry.basis import compute_weight_fractions, convert_weights_to_alloys
from hea_core.chemistry.elements import METALS
from hea_core.chemistry.formula_normalization import (
    BALANCE,
    INVALID_FORMULA_REASON,
    NUMBER,
    SYMBOL,
    FormulaSyntaxError,
    convert_to_ascii,
    extract_basis,
    normalize_symbols,
    sum_amounts,
)
from hea_core.chemistry.formula_percentages import (
    SEPARATOR,
    add_balance,
    parse_amount_list,
    parse_percentages,
)
from hea_core.chemistry.formula_stoichiometry import (
    MAX_RATIO_WITH_IMPLICIT_AMOUNT,
    Amounts,
    is_near_total,
    parse_stoichiometry,
    validate_amounts,
)
from hea_core.errors import AmbiguousBasisError, FormulaError

MAX_FORMULA_LENGTH = 500  # Characters.

_NONMETALS = frozenset(re.findall(SYMBOL, "HHeBCNOFNePSClArSeBrKrIXeRn"))
_SIMPLE_FORMULA = re.compile(r"(?:[A-Z][a-z]?+(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+)?+ ?+)++")
_SIMPLE_TERM = re.compile(r"([A-Z][a-z]?)([0-9.]*)")
_SEPARATED_FORMULA = re.compile(rf"(?:{SYMBOL}{NUMBER}?{SEPARATOR})+{SYMBOL}{NUMBER}?")
_ALLOY_WITH_ADDITIONS = re.compile(r"([A-Z(\[][^-+,;%*]*?) ?[-+] ?(\d.*)")
_HYPHEN_IN_BRACKETS = re.compile(r"\([A-Za-z-]+\)(?=\d)")


def parse_formula(
    text: str,
    basis: Basis | None = None,
    *,
    declared_basis: Basis | None = None,
    as_ratios: bool = False,
) -> dict[str, float]:
    """Return the nonzero atomic fractions of `text`, in the order written.

    Args:
        text: A formula, dash name or list. An 'at%' or 'wt%' in it overrides both bases.
        basis: The basis of dash names and lists. Stoichiometric formulas stay atomic.
        declared_basis: A basis that a header or the user declares for any notation.
        as_ratios: Whether the amounts are atom counts with any total, as in Mo6Nb54 or Ta-W3.
    """
    if len(text) > MAX_FORMULA_LENGTH:
        raise FormulaError(
            f"'{text[:30]}…' has {len(text):,} characters; a formula may have {MAX_FORMULA_LENGTH}."
        )
    if not text.strip():
        raise FormulaError("The formula is empty.")
    try:
        simple_amounts = _parse_simple_formula(text, as_ratios) if declared_basis != "wt" else None
        amounts = simple_amounts or _parse_amounts(text, basis, declared_basis, as_ratios)
    except FormulaSyntaxError as error:
        raise FormulaError(f"'{text.strip()}' {error}.") from None
    total = sum(amounts.values())
    return {element: amount / total for element, amount in amounts.items() if amount}


def parse_formulas(
    texts: Iterable[str], basis: Basis | None = None, *, as_ratios: bool = False
) -> Alloys:
    """Return one alloy for each of `texts`, in order. The first invalid text raises an error."""
    positions: dict[str, int] = {}
    rows = np.array([positions.setdefault(text, len(positions)) for text in texts], dtype=np.intp)
    compositions = [parse_formula(text, basis, as_ratios=as_ratios) for text in positions]
    return Alloys.from_amounts(compositions).take(rows)


def _parse_simple_formula(text: str, as_ratios: bool) -> Amounts | None:
    """Parse distinct metals with optional decimal amounts (the fast path), or return None."""
    if not _SIMPLE_FORMULA.fullmatch(text):
        return None
    terms = _SIMPLE_TERM.findall(text)
    amounts = {symbol: float(number or 1) for symbol, number in terms}
    if len(amounts) < len(terms) or not METALS.issuperset(amounts) or not any(amounts.values()):
        return None
    if not as_ratios:
        validate_amounts([float(number) if number else None for _, number in terms], list(amounts))
    return amounts


def _parse_amounts(
    raw_text: str, basis: Basis | None, declared_basis: Basis | None, as_ratios: bool
) -> Amounts:
    text, text_basis = extract_basis(convert_to_ascii(raw_text))
    text = _HYPHEN_IN_BRACKETS.sub(lambda match: match[0].replace("-", ""), normalize_symbols(text))
    if text_basis and text.endswith("%") and re.search(r"[)\]]\d", text) and "-" not in text:
        text = text[:-1].rstrip()  # (MoNbTaW)95Ti5 at%
    _reject_labels(text)
    is_separated = bool(_SEPARATED_FORMULA.fullmatch(text))
    joined_text = re.sub(SEPARATOR, "", text) if is_separated else text
    if as_ratios and (text_basis or declared_basis) != "wt":
        is_weight_list = basis == "wt" and is_near_total(sum_amounts(text), 100)
        if is_separated and not is_weight_list:
            return parse_stoichiometry(joined_text, as_ratios=True)
        if _is_stoichiometric(text):
            return parse_stoichiometry(text, as_ratios=True)
    if _is_stoichiometric(text):
        # A declared wt% applies only to explicit amounts, so MoNbTaW stays equiatomic.
        has_numbers = any(character.isdigit() for character in text)
        is_weight = (text_basis or (declared_basis if has_numbers else None)) == "wt"
        return _parse_atomic_amounts(joined_text, is_weight)
    resolved_basis = text_basis or declared_basis or basis
    amounts = _parse_percentage_notation(text, resolved_basis, bool(text_basis) or "%" in text)
    if resolved_basis is None and sum(amount > 0 for amount in amounts.values()) > 1:
        raise AmbiguousBasisError(f"'{raw_text.strip()}' does not say whether this is at% or wt%.")
    return _convert_weights(amounts) if resolved_basis == "wt" else amounts


def _reject_labels(text: str) -> None:
    """Reject phases, routes and dopants that spell elements: BCC, CP Ti, CoCrFeNi-C, (HfTaZr)N."""
    has_metal = not _NONMETALS.issuperset(re.findall(SYMBOL, text))
    if not has_metal and not is_near_total(sum_amounts(text), 100):
        raise FormulaSyntaxError(INVALID_FORMULA_REASON)
    for word in re.findall(r"(?<![A-Za-z\d%*])(?<![\d%*] )[A-Za-z]++(?! ?[\d.:=*])", text):
        if _NONMETALS.issuperset(re.findall(SYMBOL, word)):
            raise FormulaSyntaxError(f"gives no amount for {word}")


def _is_stoichiometric(text: str) -> bool:
    """Return whether `text` has subscript amounts, ignoring dashes: Mo-Nb-Ta-W, Al0.5-Co-Cr."""
    if not _SEPARATED_FORMULA.fullmatch(text):
        return not re.search(rf"^[\d.]|[-+,;:=%{BALANCE}]", text)
    is_implicit = [part.isalpha() for part in re.split(SEPARATOR, text)]
    if max(map(float, re.findall(NUMBER, text)), default=0) >= MAX_RATIO_WITH_IMPLICIT_AMOUNT:
        return False
    return any(is_implicit[1:]) if any(is_implicit) else not is_near_total(sum_amounts(text), 1)


def _parse_atomic_amounts(text: str, is_weight: bool) -> Amounts:
    amounts = parse_stoichiometry(text)
    if not is_weight or len(amounts) == 1:
        return amounts
    if re.search(r"[(\[{]", text):
        raise FormulaSyntaxError("has brackets, which are unclear in wt%. Give each element's wt%")
    total = sum(amounts.values())
    if not is_near_total(total, 100) and not is_near_total(total, 1):
        raise FormulaSyntaxError(f"is declared to be in wt%, but its amounts sum to {total:g}")
    return _convert_weights(amounts)


def _parse_percentage_notation(text: str, basis: Basis | None, is_explicit: bool) -> Amounts:
    """Return percentages in `basis`. The base may be an alloy only if `is_explicit` is true."""
    match = _ALLOY_WITH_ADDITIONS.fullmatch(text)
    has_alloy_base = match and len(re.findall(SYMBOL, match[1])) > 1
    if not (match and has_alloy_base and (additions := parse_amount_list(match[2]))):
        return parse_percentages(text)
    if not is_explicit:
        raise FormulaSyntaxError(
            f"adds to {match[1]} what could be percentages or molar ratios. "
            "Write it like CoCrFeNi-5at%Al or like CoCrFeNiAl0.2"
        )
    base = Alloys.from_amounts([parse_stoichiometry(match[1])])
    fractions = compute_weight_fractions(base) if basis == "wt" else base.fractions
    return add_balance(dict(zip(base.elements, fractions[0].tolist(), strict=True)), additions)


def _convert_weights(weights: Amounts) -> Amounts:
    alloy = convert_weights_to_alloys(tuple(weights), np.array([list(weights.values())]))
    return dict(zip(weights, alloy.fractions[0].tolist(), strict=True))
