"""The Losses tab: what each element loses between the weigh-out and the analysis."""

import pandas as pd
import streamlit as st

from hea_core.datasets.element_losses import MIN_ANALYSIS_COUNT, estimate_losses
from hea_core.datasets.loss_allowance import (
    build_loss_columns,
    describe_unavailable_allowance,
    format_losses,
)
from hea_core.study import Study

MAX_LISTED_LINES = 10


def render_losses(study: Study) -> None:
    losses = estimate_losses(study.dataset)
    if losses is None:
        st.info(f"Losses need {MIN_ANALYSIS_COUNT} melts that have both compositions.")
        return
    if not (summary := format_losses(losses)):
        st.markdown("**No loss is distinguishable from the scatter of the analyses.**")
    elif reason := describe_unavailable_allowance(study.dataset):
        st.markdown(
            f"**Lost in melting: {summary}.** The weigh-out adds nothing, because {reason}."
        )
    else:
        st.markdown(
            f"**Lost in melting: {summary}.** To weigh out that much more, turn on "
            "*Allow for losses* beside the ingot mass on the Candidates page."
        )
    st.table(
        pd.DataFrame(build_loss_columns(losses)), hide_index=True, border="horizontal", width=900
    )
    caption = (
        f"From {losses.analysis_count:,} melts. Each loss is relative to the elements that are "
        "not lost, and includes any bias of the analysis."
    )
    if lines := losses.outlier_lines:
        names = [f"line {line}" if line >= 0 else "an added result" for line in lines]
        listed = ", ".join(names[:MAX_LISTED_LINES]) + ", …" * (len(names) > MAX_LISTED_LINES)
        caption += f" Not used, because their analyses are unlike the others: {listed}."
    st.caption(caption)
