"""The choice of the sliders' elements, and the offer of data that covers Mo-Nb-Ta-W."""

import streamlit as st

from hea_core.datasets import examples
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.systems import FEATURED_ELEMENTS, find_measured_alloys
from hea_core.design.slider_state import find_central_alloy, list_preset_systems, project_point
from hea_core.errors import FormulaError
from hea_core.study import Study
from hea_core.ui import example_notes, state
from hea_core.ui.binding import bind_widget

MAX_SLIDERS = 10


def render_element_selector(dataset: Dataset, point: DesignPoint) -> None:
    elements = list(point.composition)

    def store_elements(selection: list[str]) -> None:
        if len(selection) < 2:
            raise FormulaError("An alloy needs two elements. Add another before removing this one.")
        state.select_alloy(project_point(state.get_current_alloy(), selection))

    def open_preset(system: tuple[str, ...]) -> None:
        state.select_alloy(
            DesignPoint(find_central_alloy(dataset, system), state.get_current_alloy().conditions)
        )

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.multiselect(
            "Elements on the sliders",
            sorted(dataset.alloys.get_present_elements()),
            max_selections=max(MAX_SLIDERS, len(elements)),
            label_visibility="collapsed",
            select_all=False,
            width=max(330, 110 + 62 * len(elements)),
            **bind_widget("explore:elements", elements, store_elements, parameter="default"),
        )
        presets = list_preset_systems(dataset)
        if len(presets) > 1:
            st.caption("Best measured:", width="content")
            for system, alloy_count in presets.items():
                st.button(
                    f"{'-'.join(system)} :gray[· {alloy_count} alloys]",
                    on_click=open_preset,
                    args=(system,),
                    size="small",
                )


def render_film_offer(study: Study, point: DesignPoint) -> None:
    """Offer the film data if a bulk example is open on Mo-Nb-Ta-W."""
    if study.source.example in (None, "films") or set(point.composition) != set(FEATURED_ELEMENTS):
        return
    alloy_count = len(find_measured_alloys(study.dataset, FEATURED_ELEMENTS).alloys)
    noun = "alloy" if alloy_count == 1 else "alloys"
    message = (
        f"**This bulk data has only {alloy_count} {noun} within Mo-Nb-Ta-W.** "
        "The film data covers this system; or pick a preset below."
    )
    if source := example_notes.render_films_download("explore", message):
        state.start_study(Study(source, examples.EXAMPLES["films"].choices))
        st.rerun()
