"""The inputs for composition constraints, phase rules and prices."""

from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from hea_core.chemistry.cost import COST, PRICE_DATE, read_price_notes
from hea_core.chemistry.elements import get_element_property
from hea_core.chemistry.phase_rules import PHASE_RULES
from hea_core.design.candidates import Candidates
from hea_core.design.search import Limit, Search
from hea_core.ui.binding import bind_clearable_widget, bind_widget
from hea_core.ui.candidates.fields import (
    bind_optional_field,
    bind_range_end,
    bind_search_field,
    change_search,
    set_search_entry,
    update_search,
)
from hea_core.ui.state import get_current_study
from hea_core.ui.text import escape_markdown
from hea_core.ui.undo import record_removal

MAX_SIMPLE_ELEMENTS = 5


def render_constraints(search: Search, stored_search: Search) -> None:
    """Draw the sections of constraints. In `search`, unlike `stored_search`, defaults are set."""
    active_count = sum(bound != Limit() for bound in search.bounds.values()) + len(search.required)
    active_count += (search.min_elements > 1) + (stored_search.max_elements is not None)
    active_count += stored_search.least_amount is not None
    with _render_section("Composition", active_count):
        _render_composition_inputs(search, stored_search)
    with _render_section("Phase rules", len(search.rules)):
        _render_rule_inputs(search)
    with _render_section("Prices", len(set(search.prices) & set(search.elements))):
        _render_price_inputs(search)


def render_simplify_button(candidates: Candidates) -> None:
    """Offer fewer elements where an alloy has seven or more, which is laborious to make."""
    if (
        np.count_nonzero(candidates.samples.alloys.fractions, axis=1).max()
        > MAX_SIMPLE_ELEMENTS + 1
    ):
        st.button(
            "Simpler alloys",
            icon=":material/compress:",
            help=f"At most {MAX_SIMPLE_ELEMENTS} elements in each alloy.",
            on_click=partial(update_search, min_elements=1, max_elements=MAX_SIMPLE_ELEMENTS),
        )


def clear_constraints() -> None:
    count_fields = ("least_amount", "min_elements", "max_elements")
    names = ("bounds", "required", "limits", "rules", *count_fields)
    previous_values = {name: getattr(get_current_study().search, name) for name in names}
    change_search(lambda search: search.reset_fields(*names))
    record_removal(
        "Cleared the constraints.",
        lambda study: replace(study, search=replace(study.search, **previous_values)),
    )


def _render_section(name: str, active_count: int) -> st.delta_generator.DeltaGenerator:
    # The count goes in the icon: a new label would close the section while it is being used.
    icon = f":material/counter_{min(active_count, 9)}:" if active_count else None
    return st.expander(name, icon=icon, key=f"candidates:section:{name}")


def _render_composition_inputs(search: Search, stored_search: Search) -> None:
    st.multiselect(
        "Must contain",
        search.elements,
        placeholder="Any",
        help="At least the least amount of each. Set a minimum below to ask for more.",
        **bind_search_field(search, "required"),
    )
    min_column, max_column = st.columns(2)
    min_column.number_input("Min elements", 1, 118, **bind_search_field(search, "min_elements"))
    max_column.number_input(
        "Max elements",
        1,
        118,
        placeholder=str(search.max_elements),
        help="If empty, as many as any measured alloy has.",
        **bind_optional_field(stored_search, "max_elements"),
    )
    st.number_input(
        "Least amount, if present (at%)",
        0.0,
        100.0,
        step=1.0,
        format="%g",
        placeholder="As measured",
        help="If empty, each element needs at least its smallest measured amount. 0 allows traces.",
        **bind_optional_field(stored_search, "least_amount"),
    )
    for element in search.elements:
        for column, end, end_label in zip(
            st.columns(2), ("low", "high"), ("min", "max"), strict=True
        ):
            column.number_input(
                f"{element} {end_label} (at%)",
                0.0,
                100.0,
                placeholder="0" if end == "low" else "100",
                **bind_range_end(search, "bounds", element, end),
            )


def _render_rule_inputs(search: Search) -> None:
    def set_rule(key: str, is_required: bool) -> None:
        other_rules = [rule for rule in get_current_study().search.rules if rule != key]
        update_search(rules=(*other_rules, key) if is_required else tuple(other_rules))

    st.caption("Rules of thumb: they have many exceptions, and do not replace a phase diagram.")
    for key, rule in PHASE_RULES.items():
        st.checkbox(
            escape_markdown(f"{rule.name}: {rule.rule}"),
            help=escape_markdown(rule.source),
            **bind_widget(f"rule:{key}", key in search.rules, partial(set_rule, key)),
        )


def _render_price_inputs(search: Search) -> None:
    st.caption(
        f"Bulk prices of {escape_markdown(PRICE_DATE)}; small lots cost far more. Type your own."
    )
    table_prices = get_element_property("price", search.elements)
    columns, notes = st.columns(2), read_price_notes()
    for index, (element, price) in enumerate(zip(search.elements, table_prices, strict=True)):
        setter = partial(set_search_entry, "prices", element)
        columns[index % 2].number_input(
            f"{element} ({COST.unit})",
            0.0,
            format="%g",
            help=escape_markdown(notes.get(element, "")) or None,
            placeholder="None listed" if np.isnan(price) else f"{price:g}",
            **bind_clearable_widget(f"price:{element}", search.prices.get(element), setter),
        )
