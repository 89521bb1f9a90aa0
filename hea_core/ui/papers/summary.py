"""A paper's summary panel: its main scores, and a button that loads its pipeline as the study."""

import streamlit as st

from hea_core.datasets import examples
from hea_core.errors import HeaError
from hea_core.papers.findings import PaperSection
from hea_core.papers.findings_html import format_findings_html
from hea_core.papers.reproduce import PAPERS, Paper
from hea_core.ui import state
from hea_core.ui.example_notes import render_films_download
from hea_core.ui.text import escape_markdown


def render_summary(key: str, section: PaperSection | None) -> None:
    paper = PAPERS[key]
    with st.container(border=True, key=f"headline-{key}", gap="xsmall", height="stretch"):
        header = st.container(horizontal=True, vertical_alignment="center")
        header.markdown(f"**{paper.name}:** {paper.subject}", help=paper.title, width="stretch")
        if not examples.is_available(paper.example):
            _render_film_download()
            return
        if section is None:
            st.caption("Not finished yet: its scores appear here first.")
            return
        with header:
            _render_load_button(key, paper)
        st.html(format_findings_html(section, include_reasons=False))
        reasons = [f"≠ {row.reason}" for row in section.rows if row.reason]
        st.caption("  \n".join(map(escape_markdown, [*reasons, section.method])))


def _render_load_button(key: str, paper: Paper) -> None:
    pipeline, current_study = paper.build_study(), state.get_current_study()
    is_current = all(
        getattr(current_study, field_name) == getattr(pipeline, field_name)
        for field_name in ("source", "choices", "added", "cleaning", "recipe")
    )
    if st.button(
        "This is the current study" if is_current else "Load as the current study",
        key=f"load-{key}",
        icon=":material/check:" if is_current else ":material/input:",
        disabled=is_current,
        help="Every page then works with this paper's rows, features and model. The study menu "
        "goes back to the study that you leave.",
    ):
        state.start_study(pipeline)
        st.rerun()


def _render_film_download() -> None:
    st.markdown(
        "**The film data is not on this machine.** Its licence is unknown, so it does not come "
        "with the program. The strength paper runs without it."
    )
    if render_films_download("papers"):
        try:
            examples.load_example("films")  # Raises if the download could not be stored.
        except HeaError as error:
            st.error(escape_markdown(error))
        else:
            st.rerun()
    st.caption(escape_markdown(examples.EXAMPLES["films"].credit))
