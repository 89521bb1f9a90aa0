"""Categorical text: spellings of one category, and free processing text grouped into routes."""

import re
from collections.abc import Sequence

from hea_core.tables.cells.text import normalize_text, normalize_words

OTHER_ROUTE = "other"
# The first match decides, so the step that determines the microstructure comes first.
_ROUTE_PATTERNS = frozendict(
    film=r"sputter|\bfilms?\b|coating|\b(sd|pvd)\b",
    powder=r"powder|sinter|mechanical (alloy|mix)|milled|milling|\b(sps|pm|ma|bm|hebm|vhp)\b",
    additive=r"additive|laser|\b(lmd|slm|lpbf|ded|ebm|waam)\b",
    wrought=r"wrought|roll|forg|extru|swag|drawn|deform|\b(cr|hr|hf|cw|hpt|spd|ecap)\d*\b",
    annealed=r"an+e+a?n?e?a?l|homogeni|heat treat|solution|\bag(ed|e?ing)\b|temper(ed|ing)"
    r"|\b(a|an|h|hm|ht|hip|wq)\b|\d ?[ck] [\d ]+(h|min)",
    cast=r"cast|melt|solidifie|induction|\b(ac|am|aam|vam|vim|im|dc)\b",
)
ROUTES = (*reversed(_ROUTE_PATTERNS), OTHER_ROUTE)
# Synonyms that denote only a route, and therefore match each other.
_ROUTE_NAMES = frozendict(
    ac="cast",
    cast="cast",
    a="annealed",
    anneal="annealed",
    pm="powder",
    powder="powder",
    powdermetallurgy="powder",
    wrought="wrought",
)


def compute_spelling_key(text: str) -> str:
    """Return one key for 'CR + A' and 'cr+a', and one for 'As-cast' and 'CAST'."""
    normalized = re.sub(r"^as[\s_-]+(?=[a-z]{4})", "", normalize_text(text).casefold())
    normalized = re.sub(r"(?<=[a-z]{4})(?:ed|ing)\b", "", normalized.replace("ised", "ized"))
    return re.sub(r"[\s_]+|(?<=\D)-|\.$", "", normalized)


def classify_route(text: str) -> str:
    """Return the member of `ROUTES` that the processing `text` describes."""
    tokens = normalize_words(text[:500])
    matches = (route for route, pattern in _ROUTE_PATTERNS.items() if re.search(pattern, tokens))
    return next(matches, OTHER_ROUTE)


def match_category(text: str, categories: Sequence[str], *, by_route: bool = False) -> str:
    """Return the member of `categories` that `text` spells, or else `text`.

    With `by_route`, 'as-cast' also matches 'AC', and any text matches its route where
    `categories` are grouped routes.
    """
    if text in categories:
        return text
    key = compute_spelling_key(text)
    matches = [name for name in categories if compute_spelling_key(name) == key]
    if by_route and not matches:
        route = _ROUTE_NAMES.get(key)
        if route is None and set(categories) <= set(ROUTES) and OTHER_ROUTE in categories:
            route = classify_route(text)
        matches = [
            name
            for name in categories
            if route not in (None, OTHER_ROUTE)
            and _ROUTE_NAMES.get(compute_spelling_key(name), name) == route
        ]
    return matches[0] if matches else text
