"""Parsers for the options of `rank` and `predict` that have their own syntax."""

import re
from collections.abc import Iterable, Mapping

from hea_core.chemistry.elements import SYMBOLS
from hea_core.chemistry.phase_rules import PHASE_RULES
from hea_core.datasets.dataset import Dataset
from hea_core.design.resolution import list_ignored_choices
from hea_core.design.search import Limit, Search
from hea_core.errors import SearchError
from hea_core.properties.catalog import PropertyCatalog


def parse_symbols(text: str) -> tuple[str, ...]:
    return tuple(_parse_symbol(part) for part in re.split(r"[,\s-]+", text.strip(", ")))


def parse_elements(text: str | None, dataset: Dataset) -> tuple[str, ...] | None:
    if text is None:
        return None
    measured_elements = dataset.alloys.get_present_elements()
    elements = measured_elements if text.casefold() == "all" else parse_symbols(text)
    if unmeasured_elements := [element for element in elements if element not in measured_elements]:
        raise SearchError(
            f"No measured alloy contains {', '.join(unmeasured_elements)}. "
            f"The data has {', '.join(measured_elements)}."
        )
    if len(elements) < 2:
        raise SearchError(f"--elements needs at least two elements, not {text!r}.")
    return elements


def parse_bounds(texts: list[str]) -> dict[str, Limit]:
    return {
        _parse_symbol(name): limit
        for name, limit in (_parse_range("--bound", text) for text in texts)
    }


def parse_limits(
    texts: list[str], catalog: PropertyCatalog, saved_limits: Mapping[str, Limit] = frozendict()
) -> dict[str, Limit]:
    """Return `saved_limits` with those of `texts`, which replace any on the same property."""
    ranges = (_parse_range("--limit", text) for text in texts)
    limits = {catalog.parse_reference(name).key: limit for name, limit in ranges}
    return {
        name: limit
        for name, limit in saved_limits.items()
        if not any(reference.key in limits for reference in catalog.parse_known_references([name]))
    } | limits


def parse_rules(texts: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_parse_choice(text, PHASE_RULES, "phase rule") for text in texts))


def parse_prices(texts: list[str]) -> dict[str, float]:
    assignments = (text.partition("=") for text in texts)
    return {
        _parse_symbol(name): _parse_number(usd, "--price takes ELEMENT=USD")
        for name, _, usd in assignments
    }


def validate_choices_are_used(
    search: Search, saved_search: Search, catalog: PropertyCatalog
) -> None:
    """Raise if a choice of `search` would be ignored, unless it comes from `saved_search`."""
    saved_notes = list_ignored_choices(saved_search, catalog)
    if notes := [note for note in list_ignored_choices(search, catalog) if note not in saved_notes]:
        raise SearchError(" ".join(notes))


def _parse_range(option: str, text: str) -> tuple[str, Limit]:
    usage = f"{option} takes NAME=LOW:HIGH, with either end left open"
    name, _, ends = text.rpartition("=")
    if not name or ends.count(":") != 1:
        raise SearchError(f"{usage}, not {text!r}.")
    return name, Limit(
        *(_parse_number(end, usage) if end.strip() else None for end in ends.split(":"))
    )


def _parse_number(text: str, usage: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise SearchError(f"{usage}, not {text!r}.") from None


def _parse_symbol(text: str) -> str:
    if text.strip().capitalize() not in SYMBOLS:
        raise SearchError(f"{text!r} is not an element.")
    return text.strip().capitalize()


def _parse_choice(text: str, names: Iterable[str], kind: str) -> str:
    names = list(names)
    for name in sorted(names, key=lambda name: name != text):
        if name.casefold() == text.strip().casefold():
            return name
    raise SearchError(f"There is no {kind} {text!r}. Choose from: {', '.join(names)}.")
