"""Limits on any property: calculated or predicted, and each at its own temperature."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from hea_core.datasets.conditions import find_distant_temperature, validate_temperature
from hea_core.design.search import Limit, Search
from hea_core.errors import HeaError, SearchError
from hea_core.properties.calculated import COST, DENSITY, MELTING_POINT
from hea_core.properties.catalog import PropertyCatalog, PropertyReference
from hea_core.quantities import TEMPERATURE, ZERO_CELSIUS_K
from hea_core.study import Study
from hea_core.ui.binding import bind_clearable_widget
from hea_core.ui.candidates.fields import bind_range_end, change_search
from hea_core.ui.text import escape_markdown

# The limits that most searches need are always in view, each by its usual end.
COMMON_LIMITS = frozendict(
    {
        DENSITY: ("high", "Max density"),
        MELTING_POINT: ("low", "Min melting"),
        COST: ("high", "Max cost"),
    }
)

type LimitEntry = tuple[str, Limit]  # An item of `Search.limits`.


def render_limits(study: Study, search: Search, catalog: PropertyCatalog) -> None:
    """Draw the limits of `study`, including those still empty. `search` is its resolved search."""
    names = [name for name in COMMON_LIMITS if name in catalog.calculated]
    for name, column in zip(names, [*st.columns(2), st.container()], strict=False):
        end, label = COMMON_LIMITS[name]
        column.number_input(
            catalog.calculated[name].quantity.append_unit(label),
            placeholder="Any",
            **bind_range_end(search, "limits", name, end),
        )
    with st.container():
        keys = [key for key, limit in study.search.limits.items() if _needs_row(key, limit)]
        for key in keys:
            _render_limit(study, search, catalog, key)
    references = {
        reference.name: reference
        for reference in catalog.list_references()
        if reference.header or not catalog.calculated[reference.name].is_boolean
        if reference.name not in COMMON_LIMITS
    }

    def add_limit(name: str | None) -> None:
        if name is not None:
            change_search(partial(_add_limit, references[name], search, catalog))

    st.selectbox(
        "Add a limit",
        list(references),
        format_func=lambda name: references[name].label,
        placeholder="On any property",
        **bind_clearable_widget("limits:add", None, add_limit, parameter="index"),
    )


def _needs_row(key: str, limit: Limit) -> bool:
    """Return whether the limit has an end that no common input shows."""
    if key not in COMMON_LIMITS:
        return True
    return (limit.low if COMMON_LIMITS[key][0] == "high" else limit.high) is not None


def _add_limit(
    reference: PropertyReference, resolved: Search, catalog: PropertyCatalog, search: Search
) -> Search:
    temperature = resolved.conditions.get(TEMPERATURE.key)
    if reference.key in search.limits and reference.header and temperature is not None:
        # A second limit on one prediction is for another temperature.
        distant = find_distant_temperature(catalog.dataset, float(temperature))
        reference = replace(reference, temperature=distant)
    limit = search.limits.get(reference.key, Limit())
    return replace(search, limits={**search.limits, reference.key: limit})


def _render_limit(study: Study, search: Search, catalog: PropertyCatalog, key: str) -> None:
    name, limit = _strip_temperature(key), study.search.limits[key]
    # The key changes with the temperature, so a row is identified by its name and occurrence.
    occurrence = _list_keys(study.search, name).index(key)
    row_id = f"limits:{name}:{occurrence}"

    def update_entry(update: Callable[[str, Limit], LimitEntry | None]) -> None:
        change_search(partial(_update_entry, name, occurrence, update))

    def set_end(end: str, value: float | None) -> None:
        update_entry(lambda key, limit: (key, replace(limit, **{end: value})))

    try:
        reference = catalog.parse_reference(key)
        label = _get_label(study, catalog, reference)
    except HeaError:
        reference, label = PropertyReference(key, key), key
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(f"**{escape_markdown(label)}**", width="stretch")
            st.button(
                "",
                icon=":material/close:",
                help=f"Remove the limit on {escape_markdown(label)}",
                type="tertiary",
                key=f"{row_id}:remove",
                on_click=update_entry,
                args=(lambda key, limit: None,),
            )
        temperature = search.conditions.get(TEMPERATURE.key) if reference.header else None
        columns = st.columns(2 if temperature is None else 3, gap="xsmall")
        for column, end, end_label in zip(columns, ("low", "high"), ("Min", "Max"), strict=False):
            value = getattr(limit, end)
            options = bind_clearable_widget(
                f"{row_id}:{end}", None if value is None else float(value), partial(set_end, end)
            )
            column.number_input(end_label, placeholder="Any", format="%g", **options)
        if temperature is not None:

            def set_temperature(value: float | None) -> None:
                if value is not None:
                    validate_temperature(value, TEMPERATURE.unit)
                new_key = replace(reference, temperature=value).key
                update_entry(lambda key, limit: (new_key, limit))

            columns[2].number_input(
                "At (°C)",
                -ZERO_CELSIUS_K,
                format="%g",
                placeholder=f"{temperature:g}",
                **bind_clearable_widget(f"{row_id}:at", reference.temperature, set_temperature),
            )


def _get_label(study: Study, catalog: PropertyCatalog, reference: PropertyReference) -> str:
    if reference.header is None:
        return catalog.calculated[reference.name].quantity.label
    dataset = study.with_target(reference.header).dataset
    return catalog.get_predicted_quantity(replace(reference, temperature=None), dataset).label


def _strip_temperature(key: str) -> str:
    return re.sub(r"@[-+\d.e]+$", "", key)


def _list_keys(search: Search, name: str) -> list[str]:
    return [key for key in search.limits if _strip_temperature(key) == name]


def _update_entry(
    name: str, occurrence: int, update: Callable[[str, Limit], LimitEntry | None], search: Search
) -> Search:
    """Apply `update` to one limit of `search`, in place in their order. None removes it."""
    keys = _list_keys(search, name)[occurrence : occurrence + 1]
    updated = (update(*entry) if entry[0] in keys else entry for entry in search.limits.items())
    entries = [entry for entry in updated if entry is not None]
    if len(dict(entries)) < len(entries):
        raise SearchError("This property already has a limit at that temperature.")
    return replace(search, limits=dict(entries))
