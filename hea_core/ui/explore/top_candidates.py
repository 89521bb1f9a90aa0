"""The first alloys of the ranking for the elements and conditions on the sliders."""

from dataclasses import replace

import streamlit as st

from hea_core.datasets.design_points import DesignPoint
from hea_core.design.ranking import NON_RANKING_FIELDS, TIED_HEADER, Ranking
from hea_core.design.search import Search
from hea_core.study import Study
from hea_core.ui import state
from hea_core.ui.binding import set_setting
from hea_core.ui.candidates.fields import update_search
from hea_core.ui.exports import render_table_downloads
from hea_core.ui.jobs import run_job
from hea_core.ui.text import SUPPORT_TEXT_COLOURS, escape_markdown

CANDIDATE_COUNT = 5


def render_top_candidates(study: Study, point: DesignPoint) -> None:
    search = replace(study.search, elements=tuple(point.composition), conditions=point.conditions)
    st.markdown("**Top candidates** (at%)")
    ranking = run_job(
        "explore ranking",
        (study.hash_model_inputs(), search.reset_fields(*NON_RANKING_FIELDS)),
        lambda progress: study.run_ranking(search, progress),
        label="Ranking",
    )
    if ranking is None:
        return
    _render_buttons(study, ranking)
    if st.button(
        "Constraints and full list",
        key="navigate-candidates",
        icon=":material/arrow_forward:",
        type="tertiary",
    ):
        update_search(elements=search.elements, conditions=search.conditions)
        set_setting("candidates:tab", "Ranking")
        st.switch_page("pages/candidates.py")
    if len(ranking.candidates) < CANDIDATE_COUNT and ranking.statistics.unsupported_count:
        st.button("Include the rest, labelled", on_click=_include_unsupported, args=(search,))


def _render_buttons(study: Study, ranking: Ranking) -> None:
    candidates, target = ranking.candidates, study.dataset.quantity
    if not len(candidates):
        st.caption(escape_markdown(ranking.statistics.describe_infeasibility()))
        return
    prediction = candidates.prediction
    is_tied = len(candidates) > 1 and candidates.extra_columns[TIED_HEADER][:CANDIDATE_COUNT].all()
    st.caption(
        escape_markdown(
            f"{candidates.goal}." + " The data cannot tell these apart." * bool(is_tied)
        )
    )
    for row, formula in enumerate(candidates.samples.alloys.formulas()[:CANDIDATE_COUNT]):
        support = prediction.get_support_names()[row]
        st.button(
            f"{formula}  \n**{escape_markdown(target.format_value(prediction.value[row]))}** "
            f":small[:{SUPPORT_TEXT_COLOURS[support]}[{support}]]",
            key=f"best-{row}",
            on_click=state.select_alloy,
            args=(candidates.get_point(row),),
            width="stretch",
            wrap=True,
        )
    render_table_downloads(
        lambda: candidates.build_table(study.search.ingot_grams), "ranked alloys", label=""
    )


def _include_unsupported(search: Search) -> None:
    update_search(elements=search.elements, conditions=search.conditions, support="outside")
