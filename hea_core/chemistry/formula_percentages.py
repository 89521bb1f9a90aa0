"""Parsing of dash names and percentage lists: Ti-6Al-4V; Mo 25%, Nb 75%; Nb-bal, Hf 10."""

import re

from hea_core.chemistry.formula_normalization import (
    BALANCE,
    INVALID_FORMULA_REASON,
    NUMBER,
    SYMBOL,
    FormulaSyntaxError,
)
from hea_core.chemistry.formula_stoichiometry import (
    MAX_RATIO_WITH_IMPLICIT_AMOUNT,
    Amounts,
    is_near_total,
)

SEPARATOR = " ?[-,;] ?"

_PLACEHOLDER_LIST = re.compile(f"(?:@(?:{SEPARATOR}| )?)*")
_AMOUNT_FIRST = rf"(?P<amount>{NUMBER})(?![\d.]) ?%? ?(?P<symbol>{SYMBOL})"
_AMOUNT_LAST = rf"(?P<symbol>{SYMBOL})(?: ?[:=])? ?(?P<amount>{NUMBER})(?![\d.])(?: ?%)?"
_BEFORE_BALANCE = re.compile(rf"({SYMBOL}) ?[-:=]? ?{re.escape(BALANCE)}")
_AFTER_BALANCE = re.compile(rf"{re.escape(BALANCE)} ?[-:=]? ?({SYMBOL})")
_LEADING_BASE = re.compile(rf"({SYMBOL})(?: ?[-+] ?| (?=.*%.*[A-Za-z]$))(.+)")


def parse_percentages(text: str) -> Amounts:
    """Return the percentages in `text`, including that of the base element."""
    base, additions = _split_balance(text) if BALANCE in text else _split_base(text)
    if base is not None:
        return add_balance({base: 1.0}, additions)
    total = sum(additions.values())
    are_fractions = "%" not in text and is_near_total(total, 1)
    if not (total == 100 if len(additions) == 1 else is_near_total(total, 100) or are_fractions):
        raise FormulaSyntaxError(f"names no base element, and its percentages sum to {total:g}")
    return additions


def add_balance(base: Amounts, additions: Amounts) -> Amounts:
    """Return `additions` plus `base`, whose fractions are scaled to complete 100%."""
    total = sum(additions.values())
    if total >= 100:
        raise FormulaSyntaxError(f"leaves nothing for its base: the other amounts sum to {total:g}")
    if len(base) == 1 and base.keys() <= additions.keys():
        raise FormulaSyntaxError(f"names {next(iter(base))} twice")
    return {
        element: (100 - total) * base.get(element, 0.0) + additions.get(element, 0.0)
        for element in base | additions
    }


def parse_amount_list(text: str) -> Amounts | None:
    """Parse elements whose amounts all precede or all follow them, or else return None."""
    for term in (_AMOUNT_FIRST, _AMOUNT_LAST):
        # Only separators may remain between the terms.
        if _PLACEHOLDER_LIST.fullmatch(re.sub(term, "@", text)) and "@" not in text:
            amounts: Amounts = {}
            for match in re.finditer(term, text):
                if match["symbol"] in amounts:
                    raise FormulaSyntaxError(f"names {match['symbol']} twice")
                amounts[match["symbol"]] = float(match["amount"])
            return amounts
    return None


def _split_balance(text: str) -> tuple[str, Amounts]:
    for pattern in (_BEFORE_BALANCE, _AFTER_BALANCE):
        if match := pattern.search(text):
            segments = [part.strip(" ,;-") for part in (text[: match.start()], text[match.end() :])]
            if (additions := parse_amount_list(",".join(filter(None, segments)))) is not None:
                return match[1], additions
    raise FormulaSyntaxError("must name one element as the balance, and give each other its amount")


def _split_base(text: str) -> tuple[str | None, Amounts]:
    if amounts := parse_amount_list(text):
        return None, amounts
    if (match := _LEADING_BASE.fullmatch(text)) and (additions := parse_amount_list(match[2])):
        is_ratio_sized = max(additions.values()) < MAX_RATIO_WITH_IMPLICIT_AMOUNT
        if is_ratio_sized and match[2][0].isalpha() and "%" not in text:
            raise FormulaSyntaxError(
                "could be molar ratios or percentages. Write it like CoCr0.5 or like Co-0.5Cr"
            )
        return match[1], additions
    for part in re.split(SEPARATOR, text)[1:]:
        if re.fullmatch(f"(?:{SYMBOL})+", part):
            raise FormulaSyntaxError(f"gives no amount for {part}")
    raise FormulaSyntaxError(INVALID_FORMULA_REASON)
