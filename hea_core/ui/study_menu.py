"""The study menu on every page: save the study, write its report, or open another study."""

import streamlit as st

from hea_core.datasets import examples
from hea_core.errors import HeaError
from hea_core.persistence import study_file
from hea_core.progress import Progress
from hea_core.quantities import truncate_text
from hea_core.study import Study
from hea_core.tables.input_file import InputFile
from hea_core.ui import state
from hea_core.ui.input_barrier import consume_click
from hea_core.ui.inputs import render_uploader
from hea_core.ui.jobs import run_job
from hea_core.ui.study_history import render_study_history
from hea_core.ui.text import escape_markdown
lazy from hea_core.report.document import build_report_html

MAX_TITLE_LENGTH = 34
REPORT_BUTTON_KEY = "download-report"


def render_study_menu() -> None:
    study = state.get_current_study()
    title = truncate_text(study.title, MAX_TITLE_LENGTH)
    container = st.container(key="study-menu", width="content")
    menu = container.popover(f"Study: {escape_markdown(title)}", icon=":material/folder_open:")
    with menu.container(gap="xsmall"):
        _render_save_buttons(study)
        _render_open_controls()


def _render_save_buttons(study: Study) -> None:
    name = study.source.example or study.source.name.rpartition(".")[0] or "study"
    st.download_button(
        "Save the study",
        lambda: _serialize_study(study),
        f"{name}.hea",
        key="download-study",
        icon=":material/save:",
        on_click="ignore",
        help="One file with your data and every choice made about it.",
        width="stretch",
    )
    _render_report_button(study, name)


def _render_report_button(study: Study, name: str) -> None:
    def write_report(progress: Progress) -> str:
        return build_report_html(study, progress)

    placeholder = st.empty()
    is_requested = placeholder.button(
        "Write a report",
        icon=":material/description:",
        help="One HTML file that opens offline and prints well.",
        width="stretch",
    )
    # A deferred click on the download button regenerates the report if the study has changed.
    is_requested = consume_click(REPORT_BUTTON_KEY) or is_requested
    if html := run_job(
        "report", study, write_report, label="Writing the report", should_start=is_requested
    ):
        placeholder.download_button(
            "Download the report",
            lambda: html,
            f"{name}-report.html",
            key=REPORT_BUTTON_KEY,
            type="primary",
            icon=":material/download:",
            on_click="ignore",
            width="stretch",
        )


def _serialize_study(study: Study) -> bytes:
    try:
        return study_file.serialize_study(study)
    except HeaError:
        # A study whose model cannot be trained is saved without reference predictions.
        return study_file.serialize_study(study, with_predictions=False)


def _render_open_controls() -> None:
    render_uploader(
        "Open a saved study (.hea)", "study-file", _open_file, max_bytes=study_file.MAX_FILE_BYTES
    )
    render_study_history()
    st.caption("Or start from an example")
    for name, example in examples.EXAMPLES.items():
        if examples.is_available(name):
            st.button(example.title, on_click=_open_example, args=(name,), width="stretch")


def _open_example(name: str) -> None:
    state.start_study(Study.open(name))


def _open_file(upload: InputFile) -> None:
    session = state.get_session()
    with state.lock_with_spinner("Opening the study and checking its predictions"):
        try:
            stored_file = study_file.deserialize_study(upload.content)
            drift = stored_file.describe_drift()
        except HeaError as error:
            message = f"{upload.name} was not opened, and your study is unchanged. {error}"
            session.change_error = message
            return
        state.start_study(stored_file.study)
        if drift:
            session.activity.notices.append(drift)
