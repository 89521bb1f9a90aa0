"""Bindings between widgets and the study's search, which is the only store of their values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hea_core.design.search import Limit, Search
from hea_core.ui.binding import bind_clearable_widget, bind_widget
from hea_core.ui.state import change_study


def change_search(update: Callable[[Search], Search]) -> None:
    change_study(lambda study: replace(study, search=update(study.search)))


def update_search(**fields: Any) -> None:
    change_search(lambda search: replace(search, **fields))


def set_search_entry(name: str, key: str, value: object) -> None:
    """Set `key` in the search's mapping `name`. A `value` of None removes it."""
    change_search(lambda search: _replace_entry(search, name, key, value))


def _replace_entry(search: Search, name: str, key: str, value: object) -> Search:
    entries = {**getattr(search, name), key: value}
    fields: dict[str, Any] = {
        name: {entry_key: entry for entry_key, entry in entries.items() if entry is not None}
    }
    return replace(search, **fields)


def bind_search_field(search: Search, name: str, choices: Sequence[object] = ()) -> dict[str, Any]:
    """Return the options that bind a widget to the field `name`."""
    value = getattr(search, name)
    if isinstance(value, tuple):
        return bind_widget(
            name,
            list(value),
            lambda new_value: update_search(**{name: tuple(new_value)}),
            parameter="default",
        )
    return bind_widget(
        name, value, lambda new_value: update_search(**{name: new_value}), choices=choices
    )


def bind_optional_field(search: Search, name: str) -> dict[str, Any]:
    """Return the options that bind a number input to a field whose default is None."""
    value = getattr(search, name)
    displayed_value = None if isinstance(value, Mapping) else value
    return bind_clearable_widget(
        name, displayed_value, lambda new_value: update_search(**{name: new_value})
    )


def bind_range_end(search: Search, name: str, key: str, end: str) -> dict[str, Any]:
    """Return the options that bind a number input to one `end` of a limit or a bound."""

    def set_value(value: float | None) -> None:
        def replace_end(latest_search: Search) -> Search:
            limit = getattr(latest_search, name).get(key, Limit())
            return _replace_entry(latest_search, name, key, replace(limit, **{end: value}))

        change_search(replace_end)

    value = getattr(getattr(search, name).get(key, Limit()), end)
    options = bind_clearable_widget(
        f"{name}:{key}:{end}", None if value is None else float(value), set_value
    )
    return {**options, "format": "%g"}
