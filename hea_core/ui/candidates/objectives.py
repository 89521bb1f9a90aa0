"""The inputs for one axis of a Pareto front."""

from dataclasses import replace

import streamlit as st

from hea_core.datasets.conditions import find_distant_temperature, validate_temperature
from hea_core.design.pareto import build_default_objective, list_usable_objectives
from hea_core.design.search import MAX_OBJECTIVES, Objective, Search
from hea_core.properties.catalog import PropertyCatalog
from hea_core.quantities import TEMPERATURE, ZERO_CELSIUS_K
from hea_core.ui.binding import bind_clearable_widget, bind_widget
from hea_core.ui.candidates.fields import change_search

OBJECTIVE_LABELS = ("First objective", "Second objective", "Third objective")


def render_objective_inputs(index: int, search: Search, catalog: PropertyCatalog) -> None:
    """Draw the inputs of objective `index` of the resolved `search`."""
    objectives = list_usable_objectives(search, catalog)
    objective = objectives[index] if index < len(objectives) else None
    reference = catalog.parse_reference(objective.property_name) if objective else None
    references = {item.name: item for item in catalog.list_references()}
    references |= {reference.name: replace(reference, temperature=None)} if reference else {}
    temperature = search.conditions.get(TEMPERATURE.key)

    def set_objective(new_objective: Objective | None) -> None:
        def replace_objective(latest_search: Search) -> Search:
            # Another objective may have changed since this widget was drawn.
            latest = list_usable_objectives(latest_search, catalog)
            updated = (*latest[:index], new_objective, *latest[index + 1 :])
            return replace(latest_search, objectives=tuple(filter(None, updated)))

        change_search(replace_objective)

    def set_property(name: str | None) -> None:
        if name is None:
            return set_objective(None)
        selected = references[name]
        is_repeated = any(other.property_name == name for other in objectives)
        if is_repeated and selected.header and temperature is not None:
            # The same prediction twice can only mean at two temperatures.
            distant = find_distant_temperature(catalog.dataset, float(temperature))
            selected = replace(selected, temperature=distant)
        return set_objective(build_default_objective(selected, search, catalog))

    widget_name, name = f"objective:{index}", reference.name if reference else None
    if index == MAX_OBJECTIVES - 1:
        options = bind_clearable_widget(widget_name, name, set_property, parameter="index")
    else:
        options = bind_widget(widget_name, name, set_property, choices=list(references))
    st.selectbox(
        OBJECTIVE_LABELS[index],
        list(references),
        format_func=lambda name: references[name].label,
        placeholder="None",
        **options,
    )
    if objective is None or reference is None:
        return

    def set_direction(maximise: bool) -> None:
        set_objective(replace(objective, maximise=maximise))

    def set_temperature(value: float | None) -> None:
        if value is not None:
            validate_temperature(value, TEMPERATURE.unit)
        set_objective(replace(objective, property_name=replace(reference, temperature=value).key))

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.segmented_control(
            f"{OBJECTIVE_LABELS[index]}: direction",
            [True, False],
            format_func=lambda maximise: "High" if maximise else "Low",
            required=True,
            label_visibility="collapsed",
            **bind_widget(
                f"{widget_name}:direction", objective.maximise, set_direction, parameter="default"
            ),
        )
        if reference.header and temperature is not None:
            st.markdown("at", width="content")
            st.number_input(
                f"{OBJECTIVE_LABELS[index]}: temperature (°C)",
                -ZERO_CELSIUS_K,
                format="%g",
                placeholder=f"{temperature:g}",
                label_visibility="collapsed",
                width=95,
                **bind_clearable_widget(
                    f"{widget_name}:at", reference.temperature, set_temperature
                ),
            )
            st.markdown("°C", width="content")
