"""The slider baseline: `st.slider` and a `Scatterternary` in a fragment, on the same model."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Samples
from hea_core.design.grid import build_simplex_grid
from hea_core.study import Study

ELEMENTS = ("Mo", "Nb", "Ta", "W")


@st.cache_resource
def load_model_and_grid():
    return Study.open("strength").model, build_simplex_grid(3, 99)


@st.fragment
def render_explorer():
    model, grid = load_model_and_grid()
    w = st.slider("W", 0, 100, 25) / 100
    fractions = np.vstack([np.full(3, 1 / 3), grid])
    alloys = Alloys(ELEMENTS, np.column_stack([fractions * (1 - w), np.full(len(fractions), w)]))
    values = model.predict_mean(Samples(alloys))
    st.metric("Yield strength (MPa)", f"{values[0]:.0f}")
    a, b, c = grid.T
    points = go.Scatterternary(a=a, b=b, c=c, mode="markers", marker={"color": values[1:]})
    st.plotly_chart(go.Figure(points), key="map")


render_explorer()
