"""The heading row of a page."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hea_core.datasets.specimens import describe_size
from hea_core.models.model import Model
from hea_core.models.recipe import format_model_name
from hea_core.study import Study
from hea_core.ui.text import escape_markdown


def render_heading(title: str, caption: str) -> DeltaGenerator:
    """Render `title` and the Markdown `caption`. Return the row, so that controls can be added."""
    row = st.container(horizontal=True, vertical_alignment="center")
    row.title(title, anchor=False, width="content")
    row.caption(caption)
    return row


def format_study_caption(study: Study) -> str:
    """Return Markdown that names the target, the row count and the model of `study`."""
    dataset = study.dataset
    return (
        f"{escape_markdown(dataset.quantity.label)} · {describe_size(dataset, 'measurements')} · "
        f"In use: **{escape_markdown(format_model_name(study.recipe))}**"
    )


def render_skill_warning(model: Model) -> None:
    if warning := model.describe_warnings():
        st.warning(escape_markdown(warning))
