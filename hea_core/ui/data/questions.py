"""Questions about an ambiguous input file, with a button for each answer."""

from typing import get_args

import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.chemistry.elements import METALS
from hea_core.datasets.reading import Reading
from hea_core.errors import AmbiguousBasisError
from hea_core.tables.choices import CompositionKind
from hea_core.tables.questions import (
    AmountsNeededError,
    AnswerNeededError,
    DecimalNeededError,
    ReadingQuestion,
    ScaleNeededError,
    TemperatureUnitNeededError,
)
from hea_core.ui import state
from hea_core.ui.binding import bind_widget
from hea_core.ui.data import editing
from hea_core.ui.text import escape_markdown

_QUESTION_ERRORS = (
    AnswerNeededError,
    AmbiguousBasisError,
    DecimalNeededError,
    AmountsNeededError,
    ScaleNeededError,
    TemperatureUnitNeededError,
)


def render_draft(draft: editing.StudyDraft) -> None:
    error, current_study = draft.error, state.get_current_study()
    st.subheader(escape_markdown(draft.study.title), anchor=False)
    question = error.question if isinstance(error, AnswerNeededError) else None
    render_message = st.info if isinstance(error, _QUESTION_ERRORS) else st.error
    render_message(escape_markdown(error))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if question:
            _render_answers(question)
        elif isinstance(error, AmbiguousBasisError):
            _render_basis_buttons()
        elif isinstance(error, DecimalNeededError):
            _render_answer_button("Decimal point: 1,250.5", decimal=".")
            _render_answer_button("Decimal comma: 1.250,5", decimal=",")
        elif isinstance(error, AmountsNeededError):
            _render_amount_answers()
        elif isinstance(error, ScaleNeededError):
            _render_answer_button("Fractions", amounts="fraction")
            _render_answer_button("Percentages", amounts="percent")
        elif isinstance(error, TemperatureUnitNeededError):
            for unit in ("°C", "K", "°F"):
                _render_answer_button(
                    unit, units=dict(draft.study.choices.units) | {error.header: unit}
                )
        if draft.study == current_study:
            return
        label = "Discard this file" if draft.is_new else "Undo this change"
        st.button(label, on_click=editing.discard_draft)
    st.caption(f"Your study, {escape_markdown(current_study.title)}, is unchanged.")


def render_basis_question(reading: Reading) -> None:
    """Ask for the basis of the rows that state none. The other rows are already in use."""
    if reading.needs_basis:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("The rows that state no basis are in", width="content")
            _render_basis_buttons()


def render_composition_switch(reading: Reading) -> None:
    """Offer the nominal and the measured composition, if the table has both."""
    if reading.roles.composition_pair is None:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("The model learns from the", width="content")
        st.segmented_control(
            "Composition",
            get_args(CompositionKind),
            format_func=lambda kind: f"{kind.capitalize()} composition",
            required=True,
            label_visibility="collapsed",
            **bind_widget(
                "data:composition-kind",
                reading.compositions.kind,
                lambda kind: editing.update_choices(composition_kind=kind),
                parameter="default",
            ),
        )
        st.caption("Results that you add later follow this choice.", width="content")


def render_pending_questions(reading: Reading) -> None:
    """Render each assumption that the user has not confirmed, with its answer buttons."""
    for question in reading.questions:
        with st.container(border=True, gap="xsmall"):
            st.markdown(escape_markdown(question.text))
            with st.container(horizontal=True):
                _render_answers(question)


def _render_answers(question: ReadingQuestion) -> None:
    for answer in question.answers:
        st.button(
            escape_markdown(answer.label),
            key=f"answer-{compute_content_hash(answer)}",
            type="primary" if question.is_blocking else "secondary",
            on_click=editing.merge_answer,
            args=(answer.changes,),
        )


def _render_basis_buttons() -> None:
    _render_answer_button("Atomic percent (at%)", basis="at")
    _render_answer_button("Weight percent (wt%)", basis="wt")


def _render_amount_answers() -> None:
    metals = sorted(METALS)
    binding = bind_widget(
        "data:base", None, lambda metal: editing.update_choices(base_element=metal), choices=metals
    )
    st.selectbox("The remainder is", metals, placeholder="Base element", width=180, **binding)
    _render_answer_button("They are ratios", amounts="ratio")


def _render_answer_button(label: str, **choice: object) -> None:
    st.button(label, type="primary", on_click=editing.update_choices, kwargs=choice)
