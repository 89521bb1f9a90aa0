"""Display labels for feature sets, and the table of feature symbols."""

from collections.abc import Iterable

import streamlit as st

from hea_core.quantities import Quantity

# The keys are those of `models.features.FEATURE_SETS`.
FEATURE_SET_LABELS = {
    "all": "All descriptors and fractions",
    "film paper": "The film paper's descriptors",
    "strength paper": "The strength paper's inputs",
    "fractions": "Element fractions",
}


def render_symbol_table(features: Iterable[Quantity]) -> None:
    rows = [{"Symbol": q.symbol, "Feature": q.label, "Definition": q.formula} for q in features]
    st.popover("Symbols").dataframe(rows, width=760)
