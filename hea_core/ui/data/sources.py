"""Controls that open a data source: an uploaded file, pasted cells or an example."""

import streamlit as st

from hea_core import paths
from hea_core.datasets import examples
from hea_core.errors import DownloadError
from hea_core.study import Study
from hea_core.tables.input_file import InputFile
from hea_core.ui import state
from hea_core.ui.data import editing, table_update
from hea_core.ui.inputs import render_uploader
from hea_core.ui.text import escape_markdown

_TEMPLATES = {
    "formulas.csv": "With a formula column",
    "element_columns.csv": "With element columns",
}


def render_sources(study: Study) -> None:
    upload_column, example_column = st.columns([3, 2], gap="large")
    with upload_column:
        label = "Your measurements: CSV, TSV, xlsx, xls or ods. They stay on this machine."
        render_uploader(label, "data-upload", _open_upload)
        with st.container(horizontal=True):
            _render_paste_form()
            _render_templates()
    with example_column, st.container(gap="xsmall"):
        st.markdown(":small[Or an example]")
        for example in examples.EXAMPLES.values():
            _render_example_button(example, is_open=study.source.example == example.name)
    table_update.render_offer(study)


def _render_paste_form() -> None:
    with st.popover("Paste cells", icon=":material/content_paste:"), st.form("paste", border=False):
        st.text_area("Cells copied from a spreadsheet, with their header", key="pasted", width=480)
        st.form_submit_button("Read these cells", type="primary", on_click=_open_pasted_cells)


def _render_templates() -> None:
    with st.popover("Template", icon=":material/download:"):
        for name, label in _TEMPLATES.items():
            content = (paths.DATA_DIRECTORY / "templates" / name).read_bytes()
            st.download_button(
                label, content, f"template_{name}", on_click="ignore", width="stretch"
            )


def _render_example_button(example: examples.Example, *, is_open: bool) -> None:
    is_available = examples.is_available(example.name)
    st.button(
        example.title if is_available or is_open else f"{example.title} (downloads 57 kB)",
        key=f"example-{example.name}",
        icon=":material/check:" if is_open else None if is_available else ":material/download:",
        help=escape_markdown(example.summary),
        on_click=_open_example,
        args=(example.name,),
        width="stretch",
    )


def _open_example(name: str) -> None:
    try:
        if name == "films":
            with st.spinner("Fetching the film data"):
                source = examples.download_films()
        else:
            source = examples.load_example(name)
    except DownloadError as error:
        state.get_session().change_error = str(error)
        return
    editing.submit_study(Study(source, examples.EXAMPLES[name].choices), is_new=True)


def _open_upload(source: InputFile) -> None:
    if examples.is_films_file(source.content):
        study = Study(examples.import_films(source.content), examples.EXAMPLES["films"].choices)
        editing.submit_study(study, is_new=True)
    else:
        table_update.open_table(source)


def _open_pasted_cells() -> None:
    content = st.session_state["pasted"].encode("utf-8-sig", "replace")
    table_update.open_table(InputFile("pasted cells.tsv", content))
