"""Markdown escaping, and the formatting of prediction intervals and support levels."""

import re
from collections.abc import Iterable

from hea_core.quantities import format_number

# Escape only active Markdown syntax, because a screen reader receives a label's backslashes.
_MARKUP = re.compile(
    r"""[\\`*\[\]{}~$&|\#]
    | [:<](?!\ )  # A directive or a tag.
    | (?<![^\W_])_ | _(?![^\W_])  # Emphasis, unless within a word.
    | ^[-+=>(]  # A list, a heading's rule, a quotation, or the URL of a preceding link.
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?!\S)")
# Streamlit converts these patterns to links, emoji and icons even if they are escaped.
_SHORTCODE = re.compile(r"(?<=:)(?=[\w/+-])|(?<=www)(?=\.)|(?<=\w)(?=@\w)")
_WORD_JOINER = "\u2060"

# The Markdown colours closest to `figures.style.SUPPORT_COLOURS`.
SUPPORT_TEXT_COLOURS = frozendict(inside="green", near="blue", outside="orange")
# The symbols distinguish the support levels without colour.
SUPPORT_LABELS = frozendict(inside="● inside", near="◐ near", outside="▲ outside")


def format_intervals(lower: Iterable[float], upper: Iterable[float]) -> list[str]:
    bounds = zip(lower, upper, strict=True)
    return [f"{format_number(low)} to {format_number(high)}" for low, high in bounds]


def escape_markdown(text: object) -> str:
    """Return Markdown that displays `text` literally, on one line."""
    line = _SHORTCODE.sub(_WORD_JOINER, " ".join(str(text).split()))
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))
