"""The credit, scope and limitations of an example, and the controls that download the film data."""

from collections.abc import Callable

import streamlit as st

from hea_core.datasets import examples
from hea_core.errors import HeaError
from hea_core.tables.input_file import InputFile
from hea_core.ui.text import escape_markdown


def render_example_notes(example: examples.Example) -> None:
    notes = {
        "Credit": example.credit,
        "It can tell you": example.scope,
        "It cannot tell you": example.limitations,
    }
    for column, (title, text) in zip(st.columns(len(notes)), notes.items(), strict=True):
        column.caption(f"**{title}:** {escape_markdown(text)}")


def render_films_download(key_prefix: str, message: str = "") -> InputFile | None:
    """Render the Markdown `message`, a button and an uploader. Return the film file once loaded."""
    is_available = examples.is_available("films")
    with st.container(key="film-offer", horizontal=True, vertical_alignment="center", gap="xsmall"):
        if message:
            st.markdown(message, width="stretch")
        label = "Open the film data" if is_available else "Download the film data"
        icon = None if is_available else ":material/download:"
        is_clicked = st.button(label, type="primary", icon=icon)
        upload = not is_available and st.file_uploader(
            "Or drop the film file here", label_visibility="collapsed", width=250, key="film-file"
        )
    # The error is stored in the session state, because a running job reruns the page repeatedly.
    error_key, source = f"{key_prefix}:film-error", None
    if is_clicked:
        source = _fetch_films(examples.download_films, error_key)
    elif upload:
        source = _fetch_films(lambda: examples.import_films(upload.getvalue()), error_key)
    if error_key in st.session_state:
        st.error(escape_markdown(st.session_state[error_key]))
    return source


def _fetch_films(fetch: Callable[[], InputFile], error_key: str) -> InputFile | None:
    st.session_state.pop(error_key, None)
    try:
        with st.spinner("Fetching the film data"):
            return fetch()
    except HeaError as error:
        st.session_state[error_key] = str(error)
        return None
