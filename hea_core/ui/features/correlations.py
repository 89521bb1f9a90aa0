"""The Correlations tab: the Pearson correlation matrix and the pruned features."""

import pandas as pd
import streamlit as st

from hea_core.figures.selection import plot_correlation_matrix
from hea_core.selection.correlation_summary import summarize_correlations
from hea_core.selection.results import format_symbols
from hea_core.ui.exports import render_chart
from hea_core.ui.features.request import SelectionRequest


def render_correlations(request: SelectionRequest) -> None:
    with st.spinner("Correlating the features"):
        summary = summarize_correlations(request.dataset, request.recipe, request.options)
    chart_column, notes_column = st.columns([3, 1], gap="medium")
    with chart_column:
        render_chart(plot_correlation_matrix(summary), "Pearson correlations", summary.build_table)
    threshold = request.options.prune_above
    if threshold is None:
        notes_column.caption(
            "Switch on Prune, above, to drop one of each strongly correlated pair."
        )
    else:
        notes_column.markdown(
            f"Pruning above {threshold:g} drops **{len(summary.pruned_features)}** candidates, "
            f"in brackets on the map, and leaves **{len(summary.candidates)}**: "
            f"{request.format_symbols(summary.candidates)}."
        )
    if summary.pruned_features:
        table = pd.DataFrame(
            {
                "Dropped": format_symbols([entry.feature], request.features),
                "In favour of": format_symbols([entry.retained_feature], request.features),
                "r": entry.r,
            }
            for entry in summary.pruned_features
        )
        config = {"r": st.column_config.NumberColumn(format="%.3f")}
        notes_column.dataframe(table, hide_index=True, column_config=config)
    if summary.constant_features:
        symbols = request.format_symbols(summary.constant_features)
        notes_column.caption(f"The same in every row, so left out: {symbols}.")
