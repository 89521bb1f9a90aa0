"""The dashboard's entry point: `streamlit run app.py`."""

import streamlit as st

from hea_core.ui import server
lazy from hea_core.ui.shell import render_page

PAGE_ICONS = {
    "explore": "tune",
    "candidates": "format_list_numbered",
    "data": "table",
    "models": "leaderboard",
    "features": "checklist",
    "explain": "insights",
    "papers": "article",
}


def main() -> None:
    st.set_page_config(page_title="HEA Designer", page_icon="🔬", layout="wide")
    pages = [
        st.Page(f"pages/{name}.py", title=name.title(), icon=f":material/{icon}:")
        for name, icon in PAGE_ICONS.items()
    ]
    page = st.navigation(pages, position="top")
    server.wait_for_imports()
    render_page(page.run)


app = st.App(
    main,
    routes=server.build_routes(),
    middleware=server.build_middleware(),
    lifespan=server.manage_lifespan,
)
