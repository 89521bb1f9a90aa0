"""A table of feature subsets, each with its errors and an Adopt button."""

from typing import NamedTuple

import streamlit as st

from hea_core.quantities import format_number
from hea_core.selection.results import ScoredSubset, SelectionResult
from hea_core.ui.features.adoption import render_adopt_button
from hea_core.ui.features.request import SelectionRequest

COLUMN_WIDTHS = (2.4, 1, 4.8, 2.9, 2.1, 1.5)
SELECTION_RMSE_HELP = "From the same folds that chose the set, so it is too low."
NESTED_RMSE_HELP = (
    "Nested cross-validation: the selection is repeated inside each fold, and scored on rows "
    "that were not used to select it. Expect this error on new data."
)


class SubsetRow(NamedTuple):
    name: str
    key: str
    subset: ScoredSubset
    nested_rmse: float | None = None


def render_method_table(
    request: SelectionRequest,
    selection: SelectionResult,
    nested_rmse: dict[str, float] | None = None,
) -> None:
    rmse_by_method = nested_rmse or {}
    rows = [
        SubsetRow(result.name, result.method, result.best_subset, rmse_by_method.get(result.method))
        for result in selection.results
    ]
    render_subset_table(request, rows, "Method")


def render_subset_table(
    request: SelectionRequest, rows: list[SubsetRow], heading: str = "Set"
) -> None:
    with st.container(gap="xsmall"):
        name_column, size_column, features_column, rmse_column, nested_column, _ = st.columns(
            COLUMN_WIDTHS
        )
        name_column.markdown(f"**{heading}**")
        size_column.markdown("**Size**")
        features_column.markdown("**Features**")
        rmse_column.markdown(
            "**Flattering RMSE**", help=f"{SELECTION_RMSE_HELP} ± one standard error."
        )
        if has_nested_rmse := any(row.nested_rmse is not None for row in rows):
            nested_column.markdown("**Fair RMSE**", help=NESTED_RMSE_HELP)
        for row in rows:
            _render_subset_row(request, row, placeholder="–" if has_nested_rmse else "")


def _render_subset_row(request: SelectionRequest, row: SubsetRow, placeholder: str) -> None:
    subset = row.subset
    cells = (
        row.name,
        str(len(subset)),
        request.format_symbols(subset.features),
        f"{format_number(subset.rmse)} ± {request.format_error(subset.standard_error)}",
        placeholder if row.nested_rmse is None else request.format_error(row.nested_rmse),
    )
    with st.container(key=f"set-{row.key}"):
        *columns, button_column = st.columns(COLUMN_WIDTHS, vertical_alignment="center")
        for column, cell in zip(columns, cells, strict=True):
            column.markdown(cell)
        with button_column:
            render_adopt_button("Adopt", row.key, request, subset)
