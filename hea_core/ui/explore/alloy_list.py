"""Predictions for a pasted or uploaded list of alloys."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import streamlit as st
lazy import pandas as pd

from hea_core.cache import cached
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.design_points import DesignPoint
from hea_core.design.prediction_table import predict_file
from hea_core.errors import AmbiguousBasisError, HeaError
from hea_core.models.prediction import COVERAGE
from hea_core.study import Study
from hea_core.tables.input_file import InputFile
from hea_core.ui.binding import bind_widget, get_setting, set_setting
from hea_core.ui.exports import render_table_downloads
from hea_core.ui.inputs import render_basis_input, render_uploader
from hea_core.ui.text import escape_markdown

_TEXT, _FILE = "explore_list_text", "explore_list_file"


def render_alloy_list(study: Study, point: DesignPoint) -> None:
    inputs, results = st.columns([1, 3])
    with inputs:
        source = _render_source_input()
    with results:
        if source is None:
            st.info(
                "Paste formulas or upload a table. Where it gives no conditions, "
                "those on the sliders are used."
            )
            return
        try:
            result = _predict_with_basis_input(study, source, point.conditions)
        except HeaError as error:
            st.error(escape_markdown(error))
            return
        if result:
            _render_predictions(study, *result)


def _render_source_input() -> InputFile | None:
    """Render the inputs, and return the text or the file that was entered last."""

    def store_text(text: str) -> None:
        set_setting(_TEXT, text)
        set_setting(_FILE, None)

    text = st.text_area(
        "Alloys, one on each line",
        placeholder="MoNbTaW\nMo20Nb30Ta25W25",
        height=150,
        **bind_widget(_TEXT, get_setting(_TEXT, ""), store_text),
    )
    render_uploader("Or a table of alloys", _FILE, partial(set_setting, _FILE))
    file: InputFile | None = get_setting(_FILE)
    if file:
        st.caption(f"Showing {escape_markdown(file.name)}")
    return file or (InputFile("pasted.txt", text.encode()) if text.strip() else None)


def _predict_with_basis_input(
    study: Study, source: InputFile, conditions: Mapping[str, float | str]
) -> tuple[pd.DataFrame, list[str]] | None:
    try:
        return _predict_table(study, source, ReadingChoices(), conditions)
    except AmbiguousBasisError:
        basis = render_basis_input(source)
    return _predict_table(study, source, ReadingChoices(basis=basis), conditions) if basis else None


@cached(8)
def _predict_table(
    study: Study, source: InputFile, choices: ReadingChoices, conditions: Mapping[str, float | str]
) -> tuple[pd.DataFrame, list[str]]:
    columns, notes = predict_file(study.model, source, choices, conditions)
    return pd.DataFrame(columns), notes


def _render_predictions(study: Study, table: pd.DataFrame, notes: list[str]) -> None:
    names = {bound: f"{bound} {COVERAGE:.0%}" for bound in ("lower", "upper")}
    names |= {name: name for name in ("prediction", "measured", "residual")}
    target = study.dataset.quantity
    labels = {key: replace(target, name=name).label for key, name in names.items()}
    labelled_table = table.rename(columns=labels)
    number_column = st.column_config.NumberColumn(format="%.4g")
    st.dataframe(
        labelled_table.drop(columns="target"),
        hide_index=True,
        column_config=dict.fromkeys(labels.values(), number_column),
        placeholder="",
    )
    if "residual" in table:
        st.caption("The residual is the prediction minus the measurement.")
    for note in notes:
        st.caption(escape_markdown(note))
    render_table_downloads(labelled_table, "predictions")
