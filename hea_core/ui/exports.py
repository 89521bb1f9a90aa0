"""Charts and tables with their download buttons."""

import re
from collections.abc import Callable
from typing import Any

import streamlit as st
lazy import altair
lazy import pandas as pd
lazy import plotly.graph_objects as go

from hea_core import export
from hea_core.ui.static_files import read_static_files

type TableOrFactory = pd.DataFrame | Callable[[], pd.DataFrame]

_PLOTLY_CONFIG = {"displaylogo": False, "modeBarButtonsToRemove": ["toImage"]}

_render_image_buttons = st.components.v2.component(
    "chart_export",
    html='<button class="save" value="svg" title="Save this chart as SVG">SVG</button>\n'
    '<button class="save" value="png" title="Save this chart as PNG">PNG</button>',
    css=read_static_files("chart_export.css"),
    js=read_static_files("save_image.js", "chart_touch.js", "chart_export.js"),
)


def render_chart(
    figure: go.Figure | altair.TopLevelMixin,
    name: str,
    data: TableOrFactory | None = None,
    **options: Any,
) -> Any:
    """Render `figure` with downloads. `name` is unique on the page; `options` go to Streamlit."""
    slug = _slugify(name)
    with st.container(key=f"chart-{slug}", gap=None):
        options.setdefault("key", f"figure-{slug}")
        if hasattr(figure, "to_plotly_json"):
            chart_state: Any = st.plotly_chart(figure, config=_PLOTLY_CONFIG, **options)
        else:
            chart_state = st.altair_chart(figure, **options)  # type: ignore[arg-type]
        with st.container(
            horizontal=True, horizontal_alignment="right", vertical_alignment="center", gap="xsmall"
        ):
            _render_image_buttons(key=f"images-{slug}", data={"name": slug}, width="content")
            if data is not None:
                _render_download(":small[CSV]", data, slug, "csv", f"data-{slug}", type="tertiary")
    return chart_state


def render_table_downloads(
    table: TableOrFactory, name: str, *, label: str = "Download", primary: bool = False
) -> None:
    """Render the buttons '<label> CSV' and '<label> xlsx'. A file is generated only on a click."""
    slug = _slugify(name)
    with st.container(horizontal=True, width="content"):
        for suffix, format_name in (("csv", "CSV"), ("xlsx", "xlsx")):
            button_type = "primary" if primary and suffix == "csv" else "secondary"
            key = f"download-{slug}-{suffix}"
            style = {"type": button_type, "icon": ":material/download:"}
            _render_download(f"{label} {format_name}", table, slug, suffix, key, **style)


def _render_download(
    label: str, table: TableOrFactory, slug: str, suffix: str, key: str, **style: Any
) -> None:
    serialize = export.serialize_csv if suffix == "csv" else export.serialize_xlsx
    st.download_button(
        label,
        lambda: serialize(table() if callable(table) else table),
        file_name=f"{slug}.{suffix}",
        key=key,
        on_click="ignore",
        **style,
    )


def _slugify(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
