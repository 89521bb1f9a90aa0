"""Pagination of long lists."""

import math

import streamlit as st


def render_pagination(item_count: int, page_size: int, name: str) -> slice:
    """Render the page selector if there are several pages, and return the current page's slice."""
    page_count = math.ceil(item_count / page_size)
    page = st.pagination(page_count, key=f"page-{name}-{page_count}") if page_count > 1 else 1
    return slice((page - 1) * page_size, page * page_size)
