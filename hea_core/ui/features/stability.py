"""The stability tab: selection frequencies under resampling, and equivalent subsets."""

import streamlit as st

from hea_core.figures.selection import plot_stability
from hea_core.models.splits import SPLIT_NAMES
from hea_core.selection.results import SUGGESTED, SelectionResult
from hea_core.selection.trust import DEFAULT_RESAMPLE_COUNT
from hea_core.ui.exports import render_chart
from hea_core.ui.features import jobs
from hea_core.ui.features.request import SelectionRequest
from hea_core.ui.features.table import SubsetRow, render_subset_table

REFIT_RESAMPLE_COUNT = 10
MIN_STABLE_JACCARD_INDEX = 0.75


def render_stability_tab(request: SelectionRequest, selection: SelectionResult) -> None:
    _render_stability(request, selection)
    _render_equivalent_subsets(request, selection)


def _render_stability(request: SelectionRequest, selection: SelectionResult) -> None:
    st.subheader("How often each feature is chosen")
    resample_count = DEFAULT_RESAMPLE_COUNT if request.is_fast else REFIT_RESAMPLE_COUNT
    stability = jobs.run_stability_job(request, resample_count)
    if stability is None:
        return
    jaccard_index = stability.compute_jaccard_index(SUGGESTED)
    is_stable = jaccard_index >= MIN_STABLE_JACCARD_INDEX
    conclusion = "the choice is steady" if is_stable else "the choice depends on the sample"
    if not selection.is_better_than_baseline:
        conclusion = "since no set clearly beats using none, even agreement may be chance"
    st.markdown(
        f"The selection was repeated on {resample_count} random halves of the data, drawn as "
        f"{SPLIT_NAMES[selection.split]}. Two such suggestions share **{jaccard_index:.0%}** of "
        f"their features on average: {conclusion}."
    )
    figure = plot_stability(stability, selection.get_method_names(), request.features)
    render_chart(figure, "Selection stability", stability.table)


def _render_equivalent_subsets(request: SelectionRequest, selection: SelectionResult) -> None:
    equivalents = selection.equivalent_subsets
    st.subheader("How many other sets are as good")
    total = equivalents.scored_count
    scope = f"all {total:,} subsets" if equivalents.is_exhaustive else f"the {total:,} tried"
    qualifier = "" if equivalents.is_exhaustive else "at least "
    text = (
        f"Of {scope}, {qualifier}**{equivalents.count - 1:,}** besides the suggestion are within "
        "one standard error of the best "
        f"(RMSE up to {request.format_error(selection.best_subset.equivalence_threshold)}), and "
        f"**{equivalents.same_size_count - 1:,}** of those are as small."
    )
    if equivalents.count > 1:
        text += " The data cannot tell them apart, so a chosen feature is no proof of a mechanism."
    st.markdown(text)
    if equivalents.examples:
        st.caption(f"Adopting one makes {request.algorithm_name} the study's model.")
        rows = [
            SubsetRow(f"Alternative {number}", f"alternative-{number}", subset)
            for number, subset in enumerate(equivalents.examples, 1)
        ]
        render_subset_table(request, rows)
