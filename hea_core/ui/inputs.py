"""Input widgets shared by several pages: file upload, composition basis and test condition."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.chemistry.alloys import Basis
from hea_core.datasets.conditions import list_categories
from hea_core.datasets.dataset import Dataset
from hea_core.quantities import TEMPERATURE, ZERO_CELSIUS_K
from hea_core.tables.input_file import InputFile
from hea_core.tables.limits import MAX_BYTES
from hea_core.ui.binding import ValueSetter, bind_widget
from hea_core.ui.text import escape_markdown


def render_uploader(
    label: str, name: str, on_upload: Callable[[InputFile], None], max_bytes: int = MAX_BYTES
) -> None:
    """Render an uploader that calls `on_upload` and resets, so that it accepts a file twice."""
    upload_count = st.session_state.get(f"{name}:uploads", 0)
    key = f"{name}-{upload_count}"

    def handle_upload() -> None:
        st.session_state[f"{name}:uploads"] = upload_count + 1
        if upload := st.session_state[key]:
            on_upload(InputFile(upload.name, upload.getvalue()))

    st.file_uploader(label, key=key, on_change=handle_upload, max_upload_size=max_bytes // 10**6)


def render_basis_input(key_content: object) -> Basis | None:
    """Render an at%/wt% selector. It has no default, and resets when `key_content` changes."""
    bases: list[Basis] = ["at", "wt"]
    return st.segmented_control(
        "Are these amounts atomic or weight percent?",
        bases,
        format_func="{}%".format,
        key=f"basis:{compute_content_hash(key_content)}",
    )


def render_condition_input(
    dataset: Dataset, key: str, value: float | str, name: str, setter: ValueSetter, **style: Any
) -> None:
    """Render an input for the condition `key`. `name` and `setter` are passed to `bind_widget`."""
    label = escape_markdown(dataset.condition_quantities[key].label)
    if isinstance(value, str):
        choices = list_categories(dataset, key)
        st.selectbox(label, choices, **style, **bind_widget(name, value, setter, choices=choices))
    else:
        minimum, step = (-ZERO_CELSIUS_K, 100.0) if key == TEMPERATURE.key else (None, 1.0)
        options = bind_widget(name, float(value), setter)
        st.number_input(label, minimum, step=step, format="%g", **style, **options)
