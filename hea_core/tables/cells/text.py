"""Normalization of Unicode, LaTeX and HTML text, and detection of missing-value markers."""

import re
import unicodedata

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ᵃᵇᶜᵈᵉ", "0123456789-+abcde")
_HOMOGLYPHS = str.maketrans("−–—‐‑‒∼˜◦º˚’", "------~~°°°'")
_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"\^?\{?\\(?:circ|degree|textdegree)\}?": "°",
        r"\\pm|\+/?-": "±",
        r"\\times": "×",
        r"\\(?:sim|approx)": "~",
        r"\\mu ?": "μ",
        r"\\sigma": "σ",
        r"<sup>(.{1,12}?)</sup>": r"^\1",
        r"\\(?:mathrm|text|rm)|</?sub>|\\(?=[%,])|[${}\u200b\ufeff]": "",
    }.items()
]
_MISSING = re.compile(
    r"[-_/?.*: ]*|```\w*|n\.?[/ ]?[adr]\.?|nan|none|null|nil|missing|unknown|tbd|#.+[!?]|#n/a"
    r"|no(?:t)? (?:data|measured|mentioned|reported|available|tested|detected)",
    re.IGNORECASE,
)
# Unlike a dash or n.d., these placeholders do not state that the value is zero or absent.
_UNREADABLE = re.compile(r"[#?]|unknown|missing|tbd|not (?:measured|tested)", re.IGNORECASE)
_UNAVAILABLE = re.compile(
    r"n\.?[/ ]?[ar]\.?|nan|null|not? (?:data|mentioned|reported|available)", re.IGNORECASE
)
_NORMALIZED = re.compile(r"[A-Za-z0-9 .,()\[\]%±°>*~-]*")


def normalize_text(text: str) -> str:
    if _NORMALIZED.fullmatch(text):
        return " ".join(text.split())
    # Convert superscripts first: NFKC would turn 594¹, a value with a footnote, into 5941.
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ᵃᵇᶜᵈᵉ]+", lambda m: f"^{m[0].translate(_SUPERSCRIPTS)}", text)
    text = unicodedata.normalize("NFKC", text.translate(_HOMOGLYPHS))
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def is_blank(text: str) -> bool:
    """Return whether `text` is empty or marks a missing value: a dash, n/a, #REF!."""
    return len(text) < 20 and bool(_MISSING.fullmatch(text.translate(_HOMOGLYPHS)))


def is_unreadable(text: str) -> bool:
    """Return whether `text` is a spreadsheet error or marks an unknown value: #REF!, ?."""
    return bool(_UNREADABLE.match(text))


def is_unavailable(text: str) -> bool:
    """Return whether `text` is n/a or similar, which can mean either absent or unknown."""
    return bool(_UNAVAILABLE.fullmatch(text))


def normalize_words(text: str) -> str:
    """Return lowercase words: 'Yield_Strength' and 'yieldStrength' give 'yield strength'."""
    spaced = re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z])", " ", normalize_text(text))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def quote_text(text: str) -> str:
    """Return `text` quoted for a message, and truncated to 50 characters."""
    text = " ".join(text.split())
    return f"'{text}'" if len(text) <= 50 else f"'{text[:47]}…'"
