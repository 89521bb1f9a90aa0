"""The Routes tab: the processing route that each processing text is mapped to."""

from collections import Counter

import pandas as pd
import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.study import Study
from hea_core.tables.cells.categories import ROUTES, compute_spelling_key
from hea_core.ui.data import editing
from hea_core.ui.text import escape_markdown

MAX_LISTED_ROUTES = 8


def render_routes(study: Study) -> None:
    reading = study.reading
    column, routes = reading.roles.processing, reading.conditions.routes
    counts = Counter([] if column is None else column.texts[reading.is_usable & column.is_filled])
    if not counts:
        st.info("No column is read as the processing route.")
        return
    texts = [text for text, _ in counts.most_common()]
    totals: Counter[str] = Counter()
    for text in texts:
        totals[routes[text]] += counts[text]
    with st.container(horizontal=True, vertical_alignment="center"):
        top_routes = totals.most_common(MAX_LISTED_ROUTES)
        text = ", ".join(f"**{escape_markdown(route)}** {count:,}" for route, count in top_routes)
        st.markdown(f"Rows by route: {text}" + ", …" * (len(totals) > MAX_LISTED_ROUTES))
        if study.choices.routes:
            st.button("Undo all regrouping", on_click=editing.update_choices, kwargs={"routes": {}})
    # A standard route is offered unless the table has its own spelling of it.
    options = {compute_spelling_key(route): route for route in ROUTES}
    options |= {compute_spelling_key(route): route for route in totals}
    key = f"routes-{compute_content_hash(study.source, study.choices)}"
    st.data_editor(
        pd.DataFrame(
            {
                "Route": [routes[text] for text in texts],
                "Rows": [counts[text] for text in texts],
                "Text in the file": texts,
            }
        ),
        key=key,
        column_config={
            "Route": st.column_config.SelectboxColumn(
                options=sorted({*options.values(), *totals}), required=True, width=200
            ),
            "Rows": st.column_config.NumberColumn(width=70),
            "Text in the file": st.column_config.TextColumn(width=800),
        },
        disabled=["Rows", "Text in the file"],
        hide_index=True,
        on_change=_regroup_texts,
        args=(key, texts),
    )
    st.caption("Double-click a route to change it. The model treats one route as one category.")


def _regroup_texts(key: str, texts: list[str]) -> None:
    edits = st.session_state[key]["edited_rows"]
    routes = {texts[int(row)]: edit["Route"] for row, edit in edits.items() if edit.get("Route")}
    editing.merge_answer({"routes": routes})
