"""The sections of one paper, in tabs that update as the job progresses."""

import streamlit as st

from hea_core.figures.explain import beeswarm
from hea_core.papers import figures
from hea_core.papers.findings import PaperSection, findings_table
from hea_core.papers.findings_html import format_findings_html
from hea_core.papers.reproduce import PAPERS, Sections
from hea_core.ui.binding import bind_setting, render_persistent_tabs
from hea_core.ui.exports import render_chart, render_table_downloads
from hea_core.ui.text import escape_markdown

TABS = frozendict(
    film={
        "Final ridge": ("ridge",),
        "Radii, Λ, wt%": ("tables",),
        "Algorithms": ("algorithms",),
        "Selection": ("selection",),
        "Residuals": ("residuals",),
        "DBSCAN": ("dbscan",),
        "Elements and SHAP": ("elements", "shap"),
    },
    strength={
        "Algorithms": ("algorithms",),
        "Single alloys": ("cast", "listed"),
        "Correlation and SHAP": ("correlation", "shap"),
    },
)


def _render_paper_selector(paper_keys: list[str]) -> str:
    key = st.segmented_control(
        "Paper to show in detail",
        paper_keys,
        required=True,
        format_func=lambda key: f"{PAPERS[key].name} in detail",
        label_visibility="collapsed",
        **bind_setting("papers:paper", paper_keys[0], choices=paper_keys, parameter="default"),
    )
    return str(key)


def render_details(papers: dict[str, Sections], *, is_finished: bool) -> None:
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        key = _render_paper_selector(list(papers))
        if is_finished:
            render_table_downloads(
                lambda: findings_table(key, papers[key].values()), f"{key} paper"
            )
    # Charts wait for the job to finish, because each progress update would redraw them.
    _render_tabs(key, papers[key], include_charts=is_finished)


def _render_tabs(paper: str, sections: Sections, *, include_charts: bool) -> None:
    tabs = render_persistent_tabs(f"papers:{paper}:tab", list(TABS[paper]))
    for tab, keys in zip(tabs, TABS[paper].values(), strict=True):
        if not tab.open:
            continue
        with tab:
            for key in keys:
                if key in sections:
                    _render_section(paper, key, sections[key], include_charts=include_charts)
            if not sections.keys() >= set(keys):
                st.caption("Not finished yet: it appears here when it is.")


def _render_section(paper: str, key: str, section: PaperSection, *, include_charts: bool) -> None:
    with st.container(key=f"section-{paper}-{key}", gap="xsmall"):
        title, source = escape_markdown(section.title), escape_markdown(section.source)
        st.markdown(f"**{title}** :gray[· {source} of the paper]")
        st.html(format_findings_html(section))
        st.caption(escape_markdown(section.method))
    if not include_charts:
        return
    name = f"{paper} paper {section.title}"
    if section.explanation is not None:
        render_chart(beeswarm(section.explanation), name, section.explanation.build_table)
    if models := section.validated_models:
        plot = figures.plot_residual_histogram if key == "residuals" else figures.plot_parity_panels
        render_chart(plot(models), name, lambda: figures.build_predictions_table(models))
