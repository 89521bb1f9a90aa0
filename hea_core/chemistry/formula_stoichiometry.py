"""Parsing of formulas with subscript amounts: Al0.5CoCrFeNi, (MoNbTaW)95Ti5."""

import re
from collections.abc import Iterator, Sequence

from hea_core.chemistry.formula_normalization import (
    INVALID_FORMULA_REASON,
    LABEL_REASON,
    NUMBER,
    SYMBOL,
    FormulaSyntaxError,
)

Amounts = dict[str, float]

MAX_BRACKET_DEPTH = 8
SUM_TOLERANCE = 0.03  # The maximum error from rounding six amounts to integer percentages.
# Amounts that reach these thresholds are more probably percentages than molar ratios.
MAX_RATIO = 10
MAX_RATIO_SUM = 30
MAX_RATIO_WITH_IMPLICIT_AMOUNT = 5
MAX_FRACTION_SUM = 1.2  # Below this total, amounts under 1 are treated as fractions.
MAX_ADDED_FRACTION = 0.35  # Up to this value, x in Alx(CoCrFeNi) may be an atomic fraction.
MAX_DENOMINATOR = 12  # Accepts Mo1/3 and rejects NiCr80/20.

# Mo2W and Ni3Al are ratios, but these elements are usually added in percent: W3Re, WRe3.
_MINOR_ADDITIONS = frozenset(re.findall(SYMBOL, "ReRuOsIrScYLaCeTh"))
# Small amounts of getters are percentages too (Mo0.5Ti), as is 3 in the commercial pairs.
_GETTERS = frozenset({"Ti", "Zr", "Hf"})
_COMMERCIAL_DILUTE_PAIRS = frozenset({("Ta", "W"), ("Mo", "Nb")})

_CLOSING_BRACKETS = frozendict({"(": ")", "[": "]", "{": "}"})
_AMOUNT = rf"\d+/\d+|{NUMBER}"
_TOKEN = re.compile(rf" ?(?:({SYMBOL}|[)\]}}]) ?({_AMOUNT})?|(.))")
_NOTE_IN_BRACKETS = re.compile(
    rf"(?: [(\[][^()\[\]]*|[(\[]{SYMBOL})[)\]](?! ?[\d.])|\[\d[\d, -]*\]"
)


def parse_stoichiometry(text: str, *, as_ratios: bool = False) -> Amounts:
    """Return the unnormalized amounts in `text`. With `as_ratios`, any total is accepted."""
    if note := _NOTE_IN_BRACKETS.search(text):
        raise FormulaSyntaxError(f"has '{note[0].strip()}', which may be a note and not an amount")
    if re.fullmatch(r"(?:[^ ]| (?!\d))+ \d+", text):
        raise FormulaSyntaxError("ends in a number that could be an amount or a sample's label")
    return _parse_group(_TOKEN.finditer(text), opening_bracket="", depth=0, as_ratios=as_ratios)[0]


def is_near_total(total: float, expected_total: float) -> bool:
    return abs(total - expected_total) <= SUM_TOLERANCE * expected_total + 1e-9


def validate_amounts(raw_amounts: Sequence[float | None], symbols: Sequence[str] = ()) -> None:
    """Raise unless `raw_amounts` are complete percentages or fractions, or unambiguous ratios.

    None is an implicit amount of 1. Pass `symbols` only if no amount belongs to a bracket.
    """
    numbers = [amount for amount in raw_amounts if amount is not None]
    implicit_count = len(raw_amounts) - len(numbers)
    total = sum(numbers) + implicit_count
    max_amount = max(numbers, default=0)
    is_label = max_amount != 100 if len(raw_amounts) == 1 else implicit_count and max_amount >= 100
    if numbers and is_label:
        raise FormulaSyntaxError(LABEL_REASON)
    if not numbers or is_near_total(total, 100) or is_near_total(total, 1):
        return
    if total < MAX_FRACTION_SUM and max_amount < 1 and not implicit_count:
        raise FormulaSyntaxError(f"has amounts that look like fractions but sum to {total:g}")
    has_implicit_base = implicit_count == 1 and total < 60 and min(numbers) > 0
    if has_implicit_base and _is_possible_dash_name(raw_amounts, numbers, symbols):
        raise FormulaSyntaxError(
            "could be molar ratios, or a name like Ti-6Al-4V without its dashes. "
            f"{_suggest_notations(raw_amounts, numbers, symbols)}"
        )
    if max_amount >= MAX_RATIO or total >= MAX_RATIO_SUM:
        raise FormulaSyntaxError(f"has amounts that look like percentages but sum to {total:g}")
    if implicit_count and max_amount >= MAX_RATIO_WITH_IMPLICIT_AMOUNT:
        raise FormulaSyntaxError(
            f"has the amount {max_amount:g}, which could be a percentage or a molar ratio. "
            "Give every element its amount"
        )


def _is_possible_dash_name(
    raw_amounts: Sequence[float | None], numbers: list[float], symbols: Sequence[str]
) -> bool:
    """Return whether the amounts may be a base and percentages: Nb1Zr, or European NbZr1."""
    if len(symbols) == 2:
        return _is_binary_dash_name(symbols[0], symbols[1], numbers[0], raw_amounts[0] is None)
    if raw_amounts[-1] is not None:
        # In European notation, MoTi0.5Zr0.1 is TZM and TiAl3V2.5 is a titanium alloy.
        is_doped = len(symbols) == 3 and _GETTERS.issuperset(symbols[1:]) and min(numbers) <= 0.2
        is_titanium = list(symbols[:2]) == ["Ti", "Al"] and numbers[0] >= 3
        return raw_amounts[0] is None and (is_titanium or (is_doped and symbols[0] not in _GETTERS))
    # Mo0.5Ti0.1Zr (TZM) and Nb2Mo1Zr may be dash names; Hf0.5Nb0.5Ta0.5Ti1.5Zr is a ratio.
    is_dilute = min(numbers) <= 0.2 or 1 in numbers or not _MINOR_ADDITIONS.isdisjoint(symbols[1:])
    return (
        (is_dilute and len(symbols) == 3) or numbers == [1] or (max(numbers) > 2 and numbers != [3])
    )


def _is_binary_dash_name(base: str, solute: str, amount: float, is_european: bool) -> bool:
    if solute in _MINOR_ADDITIONS or amount == 1:
        return True
    if amount < 2:
        return solute in _GETTERS and not is_european
    if amount == 3:
        return (base, solute) in _COMMERCIAL_DILUTE_PAIRS
    return amount != 2 and not (is_european and amount == 4)


def _suggest_notations(
    raw_amounts: Sequence[float | None], numbers: list[float], symbols: Sequence[str]
) -> str:
    if not symbols:
        return "Add the dashes, or give the last element its amount"
    name = "".join(f"-{x:g}{symbol}" for x, symbol in zip(numbers, symbols[1:], strict=True))
    terms = (f"{e}{1 if x is None else x:g}" for e, x in zip(symbols, raw_amounts, strict=True))
    return f"Write {symbols[0]}{name} for the name, or {''.join(terms)} for the ratios"


def _parse_group(
    tokens: Iterator[re.Match[str]], opening_bracket: str, depth: int, as_ratios: bool
) -> tuple[Amounts, float | None]:
    """Return the contents of the group that `opening_bracket` starts, and the amount after it."""
    if depth > MAX_BRACKET_DEPTH:
        raise FormulaSyntaxError(f"has brackets nested more than {MAX_BRACKET_DEPTH} deep")
    terms: list[tuple[Amounts, float | None]] = []
    for token in tokens:
        name, amount, character = token.groups()
        if character in _CLOSING_BRACKETS:
            terms.append(_parse_group(tokens, character, depth + 1, as_ratios))
        elif character:
            raise FormulaSyntaxError(INVALID_FORMULA_REASON)
        elif name.isalpha():
            terms.append(({name: 1.0}, _parse_amount(amount)))
        elif name == _CLOSING_BRACKETS.get(opening_bracket):
            return _combine_terms(terms, as_ratios), _parse_amount(amount)
        else:
            raise FormulaSyntaxError(f"has the closing bracket {name} with no opening one to match")
    if opening_bracket:
        raise FormulaSyntaxError(f"never closes the open bracket {opening_bracket}")
    return _combine_terms(terms, as_ratios), None


def _combine_terms(terms: list[tuple[Amounts, float | None]], as_ratios: bool) -> Amounts:
    """Sum `terms`. A bracket's amount is distributed if the total is 100 or 1, else multiplied."""
    raw_amounts = [amount for _, amount in terms]
    amounts = [1.0 if amount is None else amount for amount in raw_amounts]
    group_totals = [sum(group.values()) for group, _ in terms]
    if not terms or not any(amounts):
        raise FormulaSyntaxError("has no element with an amount above zero")
    multiplied_total = sum(x * total for x, total in zip(amounts, group_totals, strict=True))
    are_fractions = max(amounts) < 1 and is_near_total(sum(amounts), 1)
    # (CoCrFeNi)24Al4 and Nb0.4(MoTaW)0.2 have a valid total only after multiplication.
    is_multiplied = (
        max(group_totals) != 1
        and None not in raw_amounts
        and len(terms) > 1
        and (is_near_total(multiplied_total, 100) or abs(multiplied_total - 1) < 1e-3)
    )
    if are_fractions or is_near_total(sum(amounts), 100):
        amounts = [x / total for x, total in zip(amounts, group_totals, strict=True)]
    elif not is_multiplied:
        if len(terms) > 1 and max(group_totals) >= MAX_RATIO_SUM:
            raise FormulaSyntaxError("mixes percentages inside a bracket with ratios outside it")
        has_one_implicit = raw_amounts.count(None) == 1
        if not as_ratios and has_one_implicit and group_totals[raw_amounts.index(None)] > 1:
            _validate_addition(sum(amounts) - 1)
    is_scaled = len(terms) == 1 and group_totals[0] != 1 and is_near_total(multiplied_total, 100)
    if not (as_ratios or is_multiplied or is_scaled):
        symbols = [symbol for group, _ in terms for symbol in group]
        validate_amounts(raw_amounts, symbols if len(symbols) == len(terms) else ())
    combined: Amounts = {}
    for (group, _), amount in zip(terms, amounts, strict=True):
        for element, group_amount in group.items():
            combined[element] = combined.get(element, 0.0) + amount * group_amount
    return combined


def _validate_addition(amount: float) -> None:
    """Reject ambiguous additions: Al0.2(CoCrFeNi) is published for both 4.8 and 20 at% Al."""
    if 0 < amount <= MAX_ADDED_FRACTION:
        raise FormulaSyntaxError(
            f"could add {100 * amount:g} at% to the bracket, or the molar ratio {amount:g}. "
            f"Put {1 - amount:g} after the bracket for the first, or drop the brackets"
        )


def _parse_amount(text: str | None) -> float | None:
    if text is None:
        return None
    numerator, _, denominator = text.partition("/")
    if denominator and not int(numerator) < int(denominator) <= MAX_DENOMINATOR:
        raise FormulaSyntaxError(f"has {text}, which is not a simple fraction such as 1/3")
    return float(numerator) / float(denominator or 1)
