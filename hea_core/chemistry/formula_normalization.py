"""Normalization of formula text to ASCII with correctly capitalized element symbols."""

import re
import unicodedata

from hea_core.chemistry.alloys import Basis
from hea_core.chemistry.elements import ELEMENT_NAMES, INTERSTITIALS, METALS, SYMBOLS
from hea_core.errors import FormulaError

SYMBOL = "[A-Z][a-z]?"
NUMBER = r"(?:\d+(?:\.\d+)?|\.\d+)"
BALANCE = "*"  # The token that replaces 'bal.' and its variants.
INVALID_FORMULA_REASON = (
    "is not a formula. Write elements and amounts, as in MoNbTaW or Nb-10Hf-1Ti (wt%)"
)
LABEL_REASON = "is not a formula: it looks like a trade name or a sample's label"


class FormulaSyntaxError(FormulaError):
    """An error whose message is a predicate; the caller prefixes it with the formula text."""


_HOMOGLYPHS = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff", "")
    | {"⁄": "/", "∕": "/"}
)
_SUBSCRIPT = re.compile(r"_\{([^{}]*)\}|<sub>([^<]*)</sub>|\$_([\d.]+)\$")
_LATEX_TEXT = re.compile(r"\\(?:mathrm|textrm|text|rm|ce)\{([^{}]*)\}")
_PERCENT = r"\.?[ -]?(?:%|pct\b\.?|per ?cent\b)"
_ATOMIC_MARKER = (
    rf"(?:atomic|atom|at|molar|mole|mol){_PERCENT}|(?:atomic|molar) (?:ratio|fraction)s?|a/o"
    r"|equi(?:atomic|molar)|(?<=\()(?:at\.?|atomic)(?=\))"
)
_WEIGHT_MARKER = rf"(?:weight|wt|mass){_PERCENT}|by (?:weight|mass)|w/o|(?<=\()wt\.?(?=\))"
_BASIS_MARKER = re.compile(
    rf"(?P<open>[(\[] ?)?(?<![a-z])(?:in )?(?:(?P<at>{_ATOMIC_MARKER})|(?P<wt>{_WEIGHT_MARKER}))"
    r"(?(open) ?[)\]])",
    re.IGNORECASE,
)
_BALANCE = re.compile(
    r"(\()?(?:(?<![A-Za-z])|(?<=[A-Z][a-z])(?=b))(?:[Bb]al(?:ance)?|BAL(?:ANCE)?)(?![a-z])\.?(?(1)\))"
)
_LETTERS = re.compile("[A-Za-z]+")
_WORD = re.compile("[A-Z][a-z]*|[a-z]+")
_TRAILING_NOTE = re.compile(r"[ (\[-]+(?:[A-Z]{3}|[A-Z]?[a-z]{2})[A-Za-z -]*[)\]]?$")
# 'tin' and 'TIN' are excluded because they could mean TiN.
_SYMBOL_BY_NAME = {
    variant: symbol
    for symbol, name in [*ELEMENT_NAMES.items(), ("Al", "Aluminium")]
    for variant in ([name] if symbol == "Sn" else [name, name.lower(), name.upper()])
} | dict.fromkeys(("pure", "Pure", "PURE"), "")

_ALLOYING_ELEMENTS = METALS | INTERSTITIALS | {"P", "S"}
_SINGLE_LETTERS = frozenset("BCNOUVWY")  # Formulas of only these symbols are validly uppercase.
# Case is inferred only for these symbols; with more, 'layer' would parse as La-Y-Er.
_COMMON_METALS = frozenset(
    re.findall(SYMBOL, "LiMgAlSiScTiVCrMnFeCoNiCuZnYZrNbMoRuRhPdAgSnHfTaWReOsIrPtAu")
)
# Einsteinium and heavier elements have never been produced in bulk.
_VALID_SYMBOLS = frozenset(SYMBOLS[: SYMBOLS.index("Es")])


def convert_to_ascii(text: str) -> str:
    """Normalize subscripts, LaTeX, typographic dashes, whitespace and decimal commas."""
    for previous, character in zip(f" {text}", text, strict=False):
        kind = unicodedata.decomposition(character).partition(" ")[0]
        # NFKC would convert a footnote mark to an amount, and 1½ to 11/2.
        if kind in ("<super>", "<circle>") or (kind == "<fraction>" and previous.isdigit()):
            raise FormulaSyntaxError(f"has '{character}', which cannot be read as an amount")
    text = unicodedata.normalize("NFKC", text).translate(_HOMOGLYPHS)
    text = _SUBSCRIPT.sub(lambda match: match[match.lastindex or 0], text)
    text = _LATEX_TEXT.sub(r"\1", text).replace("\\%", "%").replace("$", "")
    text = re.sub(r"(?<=\d),(?=\d)|(?<=(?<!\d)0)·(?=\d)", ".", text)
    text = " ".join(text.replace("_", " ").split())
    if invalid := re.search(r"[^ -~]|[*<>~]", text):
        raise FormulaSyntaxError(f"is not a formula: it has the character '{invalid[0]}'")
    return text


def extract_basis(text: str) -> tuple[str, Basis | None]:
    """Return `text` without 'at%' or 'wt%', and that basis. '5 wt%' becomes '5 %'."""
    bases: set[Basis] = set()

    def replace_marker(marker: re.Match[str]) -> str:
        bases.add("at" if marker["at"] else "wt")
        return "%" if not marker["open"] and text[: marker.start()].rstrip()[-1:].isdigit() else " "

    stripped = _BASIS_MARKER.sub(replace_marker, text).strip(" ,;:")
    if len(bases) > 1:
        raise FormulaSyntaxError("mixes at% and wt%")
    if re.search(f"vol{_PERCENT}", text, re.IGNORECASE):
        raise FormulaSyntaxError("gives an amount by volume, which does not fix the composition")
    return stripped, bases.pop() if bases else None


def normalize_symbols(text: str) -> str:
    """Return `text` with valid element symbols only, and with `BALANCE` in place of 'bal.'."""
    text = _BALANCE.sub(BALANCE, text)
    text = _LETTERS.sub(lambda word: _SYMBOL_BY_NAME.get(word[0], word[0]), text).strip()
    letters = "".join(_LETTERS.findall(text))
    if not letters or letters == "NaN":
        raise FormulaSyntaxError(INVALID_FORMULA_REASON)
    is_uppercase = letters.isupper() and re.search("[A-Z]{2}", text)
    if letters.islower() or (is_uppercase and not _SINGLE_LETTERS.issuperset(letters)):
        text = _restore_case(text)
    # Alloys contain neither iodine nor fluorine, so these pairs are unambiguous.
    text = re.sub("(?:NI|SI|HF)(?![a-z])", lambda pair: pair[0].title(), text)
    _validate_symbols(text)
    _reject_typos(text)
    return text


def sum_amounts(text: str) -> float:
    return sum(float(number) for number in re.findall(NUMBER, text))


def _restore_case(text: str) -> str:
    if re.fullmatch(r"[A-Za-z]{1,2}[- ]?\d+", text):  # IN100 is not indium.
        raise FormulaSyntaxError(LABEL_REASON)
    runs = {run: _infer_case(run) for run in _LETTERS.findall(text)}
    if None in runs.values():
        raise FormulaSyntaxError(
            "is not a formula that can be read without its capitals: write it like CoCrFeNiC0.1. "
            "For a trade name, give the composition"
        )
    return _LETTERS.sub(lambda run: str(runs[run[0]]), text)


def _infer_case(run: str) -> str | None:
    """Return `run` as capitalized symbols, or None unless it has exactly one segmentation."""
    if run.title() in _ALLOYING_ELEMENTS:
        return run.title()
    # parses[i] segment the first i letters; two are sufficient to detect ambiguity.
    parses: list[list[tuple[str, ...]]] = [[()]]
    for end in range(1, len(run) + 1):
        parses.append(
            [
                (*parse, symbol)
                for start in range(max(end - 2, 0), end)
                if (symbol := run[start:end].title()) in METALS
                for parse in parses[start]
            ][:2]
        )
    is_unique = len(parses[-1]) == 1 and _COMMON_METALS.issuperset(parses[-1][0])
    return "".join(parses[-1][0]) if is_unique else None


def _validate_symbols(text: str) -> None:
    words = _WORD.findall(text)
    unknown_symbols = [word for word in words if word not in _VALID_SYMBOLS]
    if not unknown_symbols:
        return
    if all(
        word[-1] in "xyz" and word[:-1] in {"", *_ALLOYING_ELEMENTS} for word in unknown_symbols
    ):
        raise FormulaSyntaxError(
            f"leaves the amount {unknown_symbols[0][-1]} open: put a number in its place"
        )
    corrected_text = _LETTERS.sub(lambda run: _infer_case(run[0]) or "?", text)
    if "?" not in corrected_text:
        raise FormulaSyntaxError(
            f"has its capitals out of place. If it is {corrected_text}, write it so"
        )
    note = _TRAILING_NOTE.search(text)
    if note and note.start() and _VALID_SYMBOLS.issuperset(_WORD.findall(text[: note.start()])):
        raise FormulaSyntaxError(f"ends in '{note[0].strip(' -')}', which is not part of a formula")
    if any(len(word) > 1 and word in _ALLOYING_ELEMENTS for word in words) and all(
        len(word) <= 2 and word[0].isupper() for word in unknown_symbols
    ):
        raise FormulaSyntaxError(f"has the unknown element {unknown_symbols[0]}")
    raise FormulaSyntaxError(INVALID_FORMULA_REASON)


def _reject_typos(text: str) -> None:
    """Reject text that is valid but is as probably a typing or OCR error."""
    for pair in re.findall("(?=([A-Z]{2})(?![a-z]))", text):
        if pair.title() in METALS:
            raise FormulaSyntaxError(
                f"has {pair}, which could be {pair.title()}, or {pair[0]} and {pair[1]}. "
                f"Write {pair.title()} or {pair[0]}1{pair[1]}"
            )
    if match := re.search(r"([CH])o(\.\d+)", text):
        symbol, amount = match.groups()
        raise FormulaSyntaxError(
            f"has {match[0]}, which could be {symbol}0{amount} or {symbol}o0{amount}"
        )
    if match := re.search(r"O\.\d+", text):
        raise FormulaSyntaxError(
            f"has {match[0]}, with the letter O, which could be meant as a zero"
        )
    # Without these metals, C0 denotes zero carbon in a series of carbon contents.
    if "Co" not in text and re.search("C0[A-Z]", text) and re.search("Al|Cr|Mn|Fe|Ni|Cu", text):
        raise FormulaSyntaxError("has C0, with a zero, which could be meant as Co")
    if (match := re.search(r"(?<![\d.])0\d+", text)) and round(sum_amounts(text), 1) != 100:
        raise FormulaSyntaxError(
            f"has the amount {match[0]}, which may have lost its decimal point"
        )
