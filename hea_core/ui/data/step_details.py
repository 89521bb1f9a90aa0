"""The expanded view of one cleaning step: its description, settings and affected rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from hea_core.cache import cached
from hea_core.datasets import cleaning_steps, outliers
from hea_core.datasets.cleaning import CleaningLogEntry
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.outliers import Scaling
from hea_core.datasets.report_tables import build_dataset_table
from hea_core.datasets.summaries import build_imputation_table
from hea_core.figures import data as figures
from hea_core.models.scale import get_error_quantity
from hea_core.quantities import Quantity
from hea_core.study import Study
from hea_core.ui import state
from hea_core.ui.binding import bind_widget
from hea_core.ui.data import editing
from hea_core.ui.data.toggle_effects import ToggleEffect
from hea_core.ui.data.toggles import CleaningToggle, update_step
from hea_core.ui.exports import render_chart
from hea_core.ui.text import escape_markdown

MAX_CATEGORIES = 200
MAX_LISTED_ROWS = 2000
NONE_OPTION = "(none)"

_STEP_DESCRIPTIONS = {
    "check_values": "A value that no alloy can have is usually in another unit. Correct it under "
    "Rows to get it back.",
    "check_totals": "Percentages more than 3 from 100 mean a missing or mistyped amount. Switched "
    "off, such rows are rescaled to 100.",
    "keep_categories": "For example, keep compression tests and leave out the few tension tests.",
    "room_temperature": "Authors leave out room temperature, but never 800 °C. Switched off, a "
    "blank temperature is filled with the median.",
    "drop_columns": "A model learns only noise from a condition that is rarely given or rarely "
    "the same. Blanks that mean a step was not applied do not count.",
    "drop_incomplete": "Each training fold uses its own median, and the target is never filled "
    "in. A blank treatment is a state of its own and is not filled. Switched off, these rows "
    "are dropped.",
    "engineering_stress": "True = engineering × (1 + strain), with the strain at yield, negative "
    "in compression. Without a column for it, that strain is 0.2% plus the stress over the "
    "rule-of-mixtures modulus.",
    "merge_copies": "Reviews repeat other papers' numbers. A copy with the same alloy, value and "
    "test would be both trained and tested on, which flatters the score.",
    "sigma_outliers": "Rows whose target is far from the mean. The best alloys are often among "
    "them, so they are kept unless you switch this on.",
    "dbscan_outliers": "Rows with few neighbours in composition and target. The best alloys are "
    "often among them, so they are kept unless you switch this on.",
    "scaling": "Fitted inside each training fold. It matters to linear, kernel, neighbour and "
    "neural models; the default model always standardises.",
}


def render_step_details(
    study: Study, toggle: CleaningToggle, effect: ToggleEffect | str | None
) -> None:
    st.caption(_STEP_DESCRIPTIONS[toggle.name.partition("-")[0]])
    if entry := toggle.entry:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _render_settings(toggle, entry)
        if entry.error_message:
            st.info(escape_markdown(entry.error_message))
        for name, reason in entry.result.dropped_conditions.items():
            st.markdown(escape_markdown(f"{name}: {reason}"))
        if isinstance(entry.step, cleaning_steps.DropIncompleteRows) and entry.result.affected_rows:
            st.dataframe(build_imputation_table(entry.input_dataset), hide_index=True)
            st.caption("Kolmogorov-Smirnov: a p under 0.05 means that filling changes the shape.")
        if toggle.is_outlier_step and not entry.error_message:
            _render_outliers(entry)
            if isinstance(effect, ToggleEffect):
                _render_outlier_scores(effect, toggle.is_on, get_error_quantity(study.dataset))
    if toggle.build_row_table:
        rows = toggle.build_row_table()
        height = min(250, 38 + 35 * len(rows))
        st.dataframe(rows.head(MAX_LISTED_ROWS), hide_index=True, height=height)
        if len(rows) > MAX_LISTED_ROWS:
            st.caption(f"The first {MAX_LISTED_ROWS:,} rows. The log has them all.")


def _render_settings(toggle: CleaningToggle, entry: CleaningLogEntry) -> None:
    step = entry.step

    def update_field(field: str, resets: str | None, value: Any) -> None:
        value = tuple(value) if isinstance(value, list) else "" if value == NONE_OPTION else value
        changes = {field: value} | ({resets: ()} if resets else {})
        study = update_step(state.get_current_study(), toggle.position or 0, **changes)
        editing.change_cleaning(study)

    def render_field(
        widget: Callable[..., Any], label: str, field: str, *arguments: Any, **options: Any
    ) -> None:
        """Render `widget` for `field`. The option `resets` names a field that a change empties."""
        name, value = f"data:{toggle.name}:{field}", getattr(step, field)
        setter = partial(update_field, field, options.pop("resets", None))
        if widget is st.multiselect:
            value = [item for item in value if item in arguments[0]]
            options |= bind_widget(name, value, setter, choices=arguments[0], parameter="default")
        elif widget is st.selectbox:
            value = value if value in arguments[0] else NONE_OPTION
            options |= bind_widget(name, value, setter, choices=arguments[0])
        else:
            options |= bind_widget(name, value, setter)
        widget(label, *arguments, width=230, **options)

    categories, numeric_keys = _classify_columns(entry.input_dataset)
    if isinstance(step, cleaning_steps.KeepCategories):
        render_field(st.selectbox, "Column", "column", [NONE_OPTION, *categories], resets="keep")
        values = categories.get(step.column, [])
        render_field(st.multiselect, "Keep", "keep", values, format_func=lambda v: v or "(blank)")
    elif isinstance(step, cleaning_steps.DropColumns):
        label = "Largest share of empty cells"
        render_field(st.number_input, label, "most_missing", 0.0, 1.0, step=0.05)
        render_field(st.number_input, "Most categories", "most_categories", 1)
    elif isinstance(step, cleaning_steps.EngineeringStress):
        label = "Column that marks true stress"
        render_field(st.selectbox, label, "column", [NONE_OPTION, *categories], resets="true_marks")
        if step.column:
            values = categories.get(step.column, [])
            render_field(st.multiselect, "Its marks for true", "true_marks", values)
        render_field(st.selectbox, "Test", "test", ["compression", "tension"])
        label = "Column of strain at yield"
        render_field(st.selectbox, label, "strain_column", [NONE_OPTION, *numeric_keys])
    elif isinstance(step, cleaning_steps.RemoveSigmaOutliers):
        render_field(st.number_input, "Standard deviations", "sigmas", 0.5, 10.0, step=0.5)
    elif isinstance(step, cleaning_steps.RemoveDbscanOutliers):
        label = "Radius ε (empty takes the elbow)"
        render_field(st.number_input, label, "radius", 0.001, step=0.05, format="%.3f")
        render_field(st.number_input, "Rows within it", "min_points", 2, 100)
        names = {"standard": "Standardised", "minmax": "Min-max"}
        render_field(st.selectbox, "Scaling", "scaling", list(names), format_func=names.get)


@cached(4)
def _classify_columns(dataset: Dataset) -> tuple[dict[str, list[str]], list[str]]:
    """Return the categories of each categorical column, and the keys of the numeric columns."""
    columns = {**dataset.samples.conditions, **dataset.other_columns}
    values = {key: set(array.tolist()) for key, array in columns.items() if array.dtype == object}
    categories = {key: sorted(v) for key, v in values.items() if len(v) <= MAX_CATEGORIES}
    return categories, [key for key in columns if key not in values]


@cached(4)
def _compute_k_distances(dataset: Dataset, scaling: Scaling, min_points: int) -> np.ndarray:
    points = outliers.compute_dbscan_points(dataset, scaling)
    return outliers.compute_k_distances(points, min_points)


def _render_outliers(entry: CleaningLogEntry) -> None:
    step, dataset = entry.step, entry.input_dataset
    is_outlier = np.isin(dataset.lines, list(entry.result.affected_rows))
    if top_outlier_count := int(is_outlier[np.argsort(-dataset.target)[:10]].sum()):
        st.warning(f"{top_outlier_count} of the 10 highest values are among these outliers.")

    def build_outlier_table() -> pd.DataFrame:
        return build_dataset_table(dataset).assign(Outlier=is_outlier)

    left_column, right_column = st.columns(2)
    with left_column:
        render_chart(figures.plot_outliers(dataset, is_outlier), "outliers", build_outlier_table)
    if isinstance(step, cleaning_steps.RemoveDbscanOutliers):
        distances = _compute_k_distances(dataset, step.scaling, step.min_points)
        elbow = outliers.find_elbow(distances)
        figure = figures.plot_k_distances(
            distances, radius=step.radius or elbow, elbow=elbow, min_points=step.min_points
        )
        with right_column:
            render_chart(figure, "k-distance", pd.DataFrame({"k-distance": np.sort(distances)}))


def _render_outlier_scores(effect: ToggleEffect, is_on: bool, quantity: Quantity) -> None:
    off_score, on_score = effect.get_off_and_on_scores(is_on)
    scores = {
        "Outliers kept": off_score,
        "Outliers removed: fewer, easier rows": on_score,
        "Outliers kept for training, scored on those easier rows": effect.shared_rows_score,
    }
    rows = [
        (name, score.row_count, quantity.format_value(score.rmse), f"{score.r2:.2f}")
        for name, score in scores.items()
    ]
    table = pd.DataFrame(rows, columns=["With and without", "Rows", "RMSE", "R²"])
    st.dataframe(table, hide_index=True)
    st.caption("Removal makes a better model only if the second line beats the third.")
