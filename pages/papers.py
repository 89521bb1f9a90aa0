"""The Papers page: published results, compared with the reproduced and default-model results."""

import streamlit as st

from hea_core.datasets.examples import is_available
from hea_core.papers.findings_html import FINDINGS_CSS
from hea_core.papers.reproduce import HEADLINE_KEY, PAPERS, Sections, reproduce_papers
from hea_core.papers.scores import ERROR_TOLERANCE, R2_TOLERANCE
from hea_core.ui.heading import render_heading
from hea_core.ui.jobs import run_job
from hea_core.ui.papers.details import render_details
from hea_core.ui.papers.summary import render_summary

st.html(f"<style>{FINDINGS_CSS}</style>")
render_heading(
    "Papers",
    "**Paper**: as published. **Ours**: its pipeline, run here. **Default**: our default model "
    f"on the same rows and folds. “Agrees”: within {R2_TOLERANCE} in R² and "
    f"{ERROR_TOLERANCE:.0%} in error.",
)


def render_papers(papers: dict[str, Sections], is_finished: bool = False) -> None:
    for column, key in zip(st.columns(len(PAPERS)), PAPERS, strict=True):
        with column:
            render_summary(key, papers.get(key, {}).get(HEADLINE_KEY))
    render_details(papers, is_finished=is_finished)


# The page uses one job, because polling each job costs the server a periodic rerun.
available_papers = [key for key, paper in PAPERS.items() if is_available(paper.example)]
results = run_job(
    "papers",
    available_papers,
    lambda progress: reproduce_papers(available_papers, progress=progress),
    label="Running the pipelines",
    render_partial=render_papers,
)
if results is not None:
    render_papers(results, is_finished=True)
