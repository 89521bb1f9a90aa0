"""The predictions that were recorded beforehand, beside the measurements that followed."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from hea_core.design.batch_results import UNPLANNED_LABEL
from hea_core.quantities import Quantity, format_number
from hea_core.study import Study
from hea_core.study_batches import build_batch_results
from hea_core.ui.candidates.alloy_table import ROW_HEIGHT_PX
from hea_core.ui.exports import render_table_downloads
from hea_core.ui.text import SUPPORT_LABELS, format_intervals

MAX_VISIBLE_ROWS = 10
_OUTCOME_LABELS = frozendict({True: "Yes", False: "No", None: ""})


def render_batch_results(study: Study) -> None:
    """Draw the results that test a recorded prediction, if there are any."""
    if not study.batch_history or not (results := build_batch_results(study)).matches:
        return
    table, target = results.build_table(), study.dataset.quantity
    with st.container(key="batch-results"):
        st.subheader("Predicted and measured", anchor=False)
        caption = (
            "Each prediction was recorded before the model saw the result. The error is predicted "
            "minus measured, and about 9 in 10 intervals should hold."
        )
        if (table["batch"] == UNPLANNED_LABEL).any():
            caption += f" “{UNPLANNED_LABEL}” results are of alloys that were in no batch."
        st.caption(caption)
        _render_table(_build_result_columns(table, target))
        st.markdown("**Batch by batch**")
        _render_table(_build_summary_columns(results.build_summary(), target))
        render_table_downloads(table, "predicted-and-measured", label="Comparison as")


def _build_result_columns(table: pd.DataFrame, target: Quantity) -> dict[str, Any]:
    measured = table["measured"].map(format_number)
    return {
        "Batch": table["batch"],
        "Specimen": table.get("specimen"),
        "Alloy (at%)": table["formula"],
        target.append_unit("Predicted"): table["prediction"].map(format_number),
        "90% interval": format_intervals(table["lower"].to_numpy(), table["upper"].to_numpy()),
        target.append_unit("Measured"): table["bound"] + measured if "bound" in table else measured,
        target.append_unit("Error"): table["residual"].map(_format_error),
        "Interval held": [_OUTCOME_LABELS[outcome] for outcome in table["within_interval"]],
        "Support": table["support"].map(SUPPORT_LABELS.get),
        "Conditions": table.get("conditions"),
    }


def _build_summary_columns(summary: pd.DataFrame, target: Quantity) -> dict[str, Any]:
    counts = zip(summary["within_interval_count"], summary["tested_count"], strict=True)
    return {
        "Batch": summary["batch"],
        "Results": summary["result_count"].map(str),
        target.append_unit("Best before"): summary["best_before"].map(format_number),
        target.append_unit("Best of the batch"): summary["best"].map(format_number),
        target.append_unit("Held-out RMSE"): summary["rmse"].map(format_number),
        "Intervals held": [f"{held_count} of {count}" for held_count, count in counts],
        "Conditions": summary.get("conditions"),
    }


def _format_error(residual: float) -> str:
    return "+" * (residual > 0) + format_number(residual)


def _render_table(columns: Mapping[str, Any]) -> None:
    table = pd.DataFrame({header: cells for header, cells in columns.items() if cells is not None})
    height = ROW_HEIGHT_PX * min(len(table), MAX_VISIBLE_ROWS) + 38
    st.dataframe(table, hide_index=True, row_height=ROW_HEIGHT_PX, height=height, placeholder="")
