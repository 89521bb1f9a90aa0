"""What to search: the elements, the goal and the conditions."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from hea_core.datasets.dataset import Dataset
from hea_core.datasets.loss_allowance import describe_unavailable_allowance
from hea_core.design.resolution import get_goal
from hea_core.design.search import MAX_EXHAUSTIVE_LIMIT, Search
from hea_core.errors import SearchError
from hea_core.specifications.goals import Direction, Goal
from hea_core.tables.presence_flags import ABSENT, get_presence_key
from hea_core.ui.binding import bind_widget
from hea_core.ui.candidates.fields import (
    bind_optional_field,
    bind_search_field,
    set_search_entry,
    update_search,
)
from hea_core.ui.inputs import render_condition_input
from hea_core.ui.state import get_current_study
from hea_core.ui.text import escape_markdown

DIRECTION_LABELS = {"maximise": "Maximise", "minimise": "Minimise", "value": "Hit a value"}
SUPPORT_OPTION_LABELS = {
    "inside": "Inside only",
    "near": "Inside or near",
    "outside": "Outside too",
}
STEPS = (0.1, 0.25, 0.5, 1.0, 2.0, 2.5, 5.0, 10.0)


def render_element_input(dataset: Dataset, search: Search) -> None:
    def set_elements(elements: list[str]) -> None:
        if len(elements) < 2:
            raise SearchError("A search needs at least two elements: add another first.")
        update_search(elements=tuple(elements))

    options = bind_widget("elements", list(search.elements), set_elements, parameter="default")
    st.multiselect("Elements", dataset.alloys.get_present_elements(), wrap=True, **options)
    render_all_elements_button(dataset, search, "controls", type="tertiary")


def render_all_elements_button(
    dataset: Dataset, search: Search, location: str, **style: Any
) -> None:
    measured_elements = dataset.alloys.get_present_elements()
    if len(search.elements) < len(measured_elements):
        st.button(
            f"Search all {len(measured_elements)} elements",
            key=f"candidates:all-elements:{location}",
            icon=":material/open_in_full:",
            on_click=partial(update_search, elements=measured_elements),
            **style,
        )


def render_goal_input(dataset: Dataset, search: Search) -> None:
    goal, target = get_goal(search, dataset), dataset.quantity

    def set_direction(direction: Direction) -> None:
        # Not the median: that is a measured value, on which no experiment could improve.
        default_value = float(f"{dataset.target.mean():.3g}")
        set_search_entry("goals", target.key, Goal(direction, goal.value or default_value))

    def set_value(value: float) -> None:
        set_search_entry("goals", target.key, replace(goal, value=value))

    st.segmented_control(
        escape_markdown(target.name),
        list(DIRECTION_LABELS),
        format_func=DIRECTION_LABELS.__getitem__,
        required=True,
        width="stretch",
        wrap=True,
        **bind_widget("direction", goal.direction, set_direction, parameter="default"),
    )
    if goal.direction == "value":
        options = bind_widget("value", float(goal.value), set_value)
        label = escape_markdown(target.append_unit("Value to hit"))
        st.number_input(label, step=1.0, format="%g", **options)


def render_condition_inputs(dataset: Dataset, search: Search) -> None:
    with st.container(horizontal=True):
        for key, value in search.conditions.items():
            setter = partial(set_search_entry, "conditions", key)
            is_absent = search.conditions.get(get_presence_key(key)) == ABSENT
            render_condition_input(
                dataset, key, value, f"condition:{key}", setter, disabled=is_absent
            )


def render_grid_inputs(search: Search) -> None:
    labels = {None: "Once in a wide search", True: "Once", False: "Any number of times"}
    st.selectbox(
        "List each set of elements",
        list(labels.values()),
        **bind_widget(
            "distinct_systems",
            labels[search.distinct_systems],
            lambda text: update_search(
                distinct_systems=next(option for option, label in labels.items() if label == text)
            ),
            choices=list(labels.values()),
        ),
    )
    steps = sorted({*STEPS, search.step})
    st.selectbox(
        "Step (at%)", steps, format_func="{:g}".format, **bind_search_field(search, "step", steps)
    )
    st.number_input(
        "Visit every alloy of a grid up to",
        1,
        MAX_EXHAUSTIVE_LIMIT,
        step=1_000_000,
        help="A larger grid is sampled and refined, which is quick but not exhaustive.",
        **bind_search_field(search, "exhaustive_limit"),
    )


def render_spacing_input(search: Search, name: str) -> None:
    st.number_input(
        "Spacing (at%)",
        0.0,
        100.0,
        step=1.0,
        format="%g",
        width=110,
        placeholder="Auto",
        help="Any two listed alloys differ in at least this share of their atoms. If empty, it "
        "suits the search. 0 turns it off.",
        **bind_optional_field(search, name),
    )


def render_ingot_input(search: Search) -> None:
    st.number_input(
        "Ingot (g)",
        0.01,
        1e7,
        step=5.0,
        format="%g",
        width=125,
        **bind_search_field(search, "ingot_grams"),
    )
    if describe_unavailable_allowance(get_current_study().dataset) is None:
        st.toggle(
            "Allow for losses",
            help="Weighs out more of the elements that your analyses show to be lost in melting, "
            "so that the melted alloy has the listed composition.",
            **bind_search_field(search, "allow_for_losses"),
        )


def render_caution_input(search: Search) -> None:
    st.selectbox(
        "Judge by",
        [False, True],
        format_func=lambda cautious: "Cautious bound" if cautious else "Prediction",
        width=150,
        help="The cautious bound is the worse end of the 90% interval.",
        **bind_search_field(search, "cautious", [False, True]),
    )


def render_support_input(search: Search, name: str = "support") -> None:
    st.selectbox(
        "Support",
        list(SUPPORT_OPTION_LABELS),
        format_func=SUPPORT_OPTION_LABELS.__getitem__,
        width=145,
        help="How far from the measurements to search. Outside, predictions are extrapolations.",
        **bind_search_field(search, name, list(SUPPORT_OPTION_LABELS)),
    )
