"""Input widgets that select the alloy to explain."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import streamlit as st

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.formula import parse_formula
from hea_core.datasets.conditions import adapt_conditions
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.design_points import DesignPoint
from hea_core.errors import AmbiguousBasisError, FormulaError
from hea_core.explain.explanation import format_sample_names
from hea_core.study import Study
from hea_core.ui.binding import bind_setting, get_setting, set_setting
from hea_core.ui.explain.view import ONE_ALLOY_TAB, SLIDER_SOURCE, SOURCE_KEY, TAB_KEY
from hea_core.ui.inputs import render_basis_input, render_condition_input
from hea_core.ui.state import get_current_alloy
from hea_core.ui.text import escape_markdown

MEASURED_SOURCE, SHORTLIST_SOURCE, FORMULA_SOURCE = "Measured", "Shortlisted", "Typed"
# A longer selectbox freezes the browser, so larger datasets use a row number input.
MAX_SELECTBOX_ROWS = 2000


@dataclass(frozen=True)
class ExplainedAlloy:
    """An alloy to explain. Unlike a `DesignPoint`, it may have missing conditions (NaN or '')."""

    composition: frozendict[str, float]
    conditions: frozendict[str, float | str]
    measured_value: float | None = None

    @property
    def samples(self) -> Samples:
        alloys = Alloys.from_amounts([self.composition])
        return Samples.broadcast_conditions(alloys, self.conditions)


def render_alloy_input(study: Study) -> ExplainedAlloy | None:
    """Return the selected alloy, or render instructions and return None if there is none."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source = st.segmented_control(
            "Alloy",
            [SLIDER_SOURCE, MEASURED_SOURCE, SHORTLIST_SOURCE, FORMULA_SOURCE],
            required=True,
            size="large",
            **bind_setting(SOURCE_KEY, SLIDER_SOURCE, parameter="default"),
        )
        if source == MEASURED_SOURCE:
            return _render_measurement_input(study.dataset)
        if source == SHORTLIST_SOURCE:
            return _render_shortlist_input(study)
        if source == FORMULA_SOURCE:
            return _render_formula_input(study.dataset)
        st.page_link("pages/explore.py", label="Move the sliders", icon=":material/tune:")
        return _build_explained_alloy(study.dataset, get_current_alloy())


def select_measured_alloy(dataset: Dataset, row: int) -> None:
    """Open the single-alloy tab on `row` of `dataset`. Call from a widget callback."""
    set_setting(TAB_KEY, ONE_ALLOY_TAB)
    set_setting(SOURCE_KEY, MEASURED_SOURCE)
    widget_value = row if _fits_selectbox(dataset) else int(dataset.lines[row])
    set_setting(_get_row_widget_key(dataset), widget_value)


def _get_row_widget_key(dataset: Dataset) -> str:
    return f"explain-row-{dataset.content_hash}"


def _fits_selectbox(dataset: Dataset) -> bool:
    return len(dataset) <= MAX_SELECTBOX_ROWS


def _render_measurement_input(dataset: Dataset) -> ExplainedAlloy | None:
    render_input = _render_row_selectbox if _fits_selectbox(dataset) else _render_row_number_input
    row = render_input(dataset)
    if row is None:
        return None
    sample = dataset.samples.take(slice(row, row + 1))
    amounts = zip(sample.alloys.elements, sample.alloys.fractions[0].tolist(), strict=True)
    return ExplainedAlloy(
        frozendict({element: amount for element, amount in amounts if amount > 0}),
        frozendict({key: cells.tolist()[0] for key, cells in sample.conditions.items()}),
        float(dataset.target[row]),
    )


def _render_row_selectbox(dataset: Dataset) -> int:
    names = format_sample_names(dataset.samples, dataset.condition_quantities)
    values = [dataset.quantity.format_value(value) for value in dataset.target.tolist()]
    rows: list[int] = np.argsort(-dataset.target, kind="stable").tolist()
    return st.selectbox(
        "Measurement, highest first (type to search)",
        rows,
        format_func=lambda row: f"{names[row]}: {values[row]} (row {dataset.lines[row]})",
        **bind_setting(_get_row_widget_key(dataset), rows[0], choices=rows),
    )


def _render_row_number_input(dataset: Dataset) -> int | None:
    default_line = int(dataset.lines[dataset.target.argmax()])
    binding = bind_setting(_get_row_widget_key(dataset), default_line)
    line = st.number_input("Row of your file", step=1, width=200, **binding)
    rows = np.flatnonzero(dataset.lines == line)
    if len(rows) == 0:
        st.info(f"Row {line} is not among the measurements in use. The Data page says why.")
        return None
    return int(rows[0])


def _render_shortlist_input(study: Study) -> ExplainedAlloy | None:
    if not study.shortlist:
        st.page_link(
            "pages/candidates.py",
            label="The shortlist is empty. Add alloys to it on the Candidates page.",
            icon=":material/format_list_numbered:",
        )
        return None
    dataset = study.dataset
    alloys = [_build_explained_alloy(dataset, point) for point in study.shortlist]
    alloys_by_name = {
        format_sample_names(alloy.samples, dataset.condition_quantities)[0]: alloy
        for alloy in alloys
    }
    names = list(alloys_by_name)
    binding = bind_setting("explain:shortlist", names[0], choices=names)
    return alloys_by_name[st.selectbox("Shortlisted alloy", names, **binding)]


def _build_explained_alloy(dataset: Dataset, alloy: DesignPoint) -> ExplainedAlloy:
    composition = {element: amount for element, amount in alloy.composition.items() if amount > 0}
    conditions = adapt_conditions(dataset, alloy.conditions)
    return ExplainedAlloy(frozendict(composition), frozendict(conditions))


def _render_formula_input(dataset: Dataset) -> ExplainedAlloy | None:
    slider_alloy = get_current_alloy()
    text = st.text_input(
        "Formula",
        placeholder="Mo30Nb20Ta20W30, or MoNbTaW",
        max_chars=200,
        **bind_setting("explain:formula", ""),
    )
    conditions = {}
    for key, value in slider_alloy.conditions.items():
        widget_key = f"explain:condition:{key}:{dataset.content_hash}"
        conditions[key] = get_setting(widget_key, value)
        render_condition_input(
            dataset, key, conditions[key], widget_key, partial(set_setting, widget_key), width=200
        )
    if not text.strip():
        st.info("Type a formula and press Enter.")
        return None
    try:
        try:
            composition = parse_formula(text)
        except AmbiguousBasisError:
            if not (basis := render_basis_input(text)):
                return None
            composition = parse_formula(text, basis)
    except FormulaError as error:
        st.error(escape_markdown(error))
        return None
    return ExplainedAlloy(frozendict(composition), frozendict(conditions))
