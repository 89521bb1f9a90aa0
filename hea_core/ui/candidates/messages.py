"""The messages around a list: its goal, its statistics, and advice when it is short."""

from functools import partial

import streamlit as st

from hea_core.datasets.systems import MIN_SYSTEM_ALLOYS, find_measured_alloys
from hea_core.design.candidates import Candidates
from hea_core.design.search import Search
from hea_core.design.statistics import SearchStatistics, format_count
from hea_core.ui.candidates.constraints import clear_constraints
from hea_core.ui.candidates.controls import render_all_elements_button
from hea_core.ui.candidates.fields import update_search
from hea_core.ui.text import escape_markdown


def render_advice(
    candidates: Candidates, search: Search, statistics: SearchStatistics, support_field: str
) -> None:
    """Warn of an unreliable or short list. `support_field` names its field of `Search`."""
    dataset = candidates.dataset
    measured_count = len(find_measured_alloys(dataset, search.elements).alloys)
    has_other_elements = len(search.elements) < len(dataset.alloys.get_present_elements())
    has_few_measurements = measured_count < MIN_SYSTEM_ALLOYS and has_other_elements
    blocking_constraint = statistics.find_blocking_constraint()
    sentences = [text for text in (candidates.warning, statistics.describe_infeasibility()) if text]
    feasible_count, unsupported_count = statistics.feasible_count, statistics.unsupported_count
    has_few_supported = min(measured_count, feasible_count) < MIN_SYSTEM_ALLOYS
    if not sentences and has_few_supported and unsupported_count > feasible_count:
        total = format_count(feasible_count + unsupported_count)
        sentences += [f"Few alloys are supported: {format_count(feasible_count)} of {total}."]
    if has_few_measurements:
        count_text = f"{measured_count or 'no'} alloy{'s' * (measured_count != 1)}"
        sentences += [f"The data has {count_text} made only of {'-'.join(search.elements)}."]
        if not blocking_constraint and not candidates.warning:
            sentences += ["Other elements may do better."]
    if not sentences:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning(escape_markdown(" ".join(sentences)))
        if blocking_constraint or has_few_measurements:
            render_all_elements_button(
                dataset, search, "advice", type="primary" if has_few_measurements else "secondary"
            )
        if statistics.unsupported_count and (blocking_constraint or not candidates.warning):
            st.button(
                "Show the rest, labelled",
                on_click=partial(update_search, **{support_field: "outside"}),
            )
        if blocking_constraint and not blocking_constraint.is_support:
            st.button("Clear constraints", on_click=clear_constraints)


def render_goal(candidates: Candidates, statistics: SearchStatistics, detail: str = "") -> None:
    rules = "".join(f" {rule}." for rule in statistics.diversity_rules)
    summary = escape_markdown(f"{statistics.format_summary()}{rules} {detail}")
    st.caption(f"**{escape_markdown(candidates.goal)}.** {summary}")


def render_support_warning(unsupported_count: int, listed_count: int) -> None:
    if unsupported_count:
        st.warning(
            f"Outside the data's support: {unsupported_count:,} of these {listed_count:,}. They "
            "are extrapolations, and a search finds a model's errors first."
        )


def render_statistics(statistics: SearchStatistics) -> None:
    if not statistics.constraint_effects:
        return
    with st.expander("What each constraint removes", expanded=not statistics.feasible_count):
        st.table(
            statistics.build_table().map(escape_markdown), hide_index=True, border="horizontal"
        )
        caption = "Each constraint applies to the alloys that remain after the one above it."
        if not statistics.is_exhaustive:
            caption += " The counts for limits and support are those of the sample."
        st.caption(caption)
