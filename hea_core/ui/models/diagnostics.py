"""Diagnostic tabs for the study's model, computed from its held-out predictions."""

import functools
from typing import Any

import streamlit as st

from hea_core.figures import model_diagnostics as figures
from hea_core.models import diagnostics
from hea_core.models.prediction import COVERAGE
from hea_core.models.refit_diagnostics import (
    IntervalCoverage,
    compute_interval_coverage,
    compute_learning_curve,
)
from hea_core.models.scale import get_displayed_quantity, get_error_quantity
from hea_core.models.splits import SPLIT_NAMES
from hea_core.models.validation import ValidationResult
from hea_core.quantities import TEMPERATURE, format_number
from hea_core.study import Study
from hea_core.ui.exports import render_chart, render_table_downloads
from hea_core.ui.jobs import run_job
from hea_core.ui.models.columns import build_quantity_column
from hea_core.ui.text import escape_markdown

LARGEST_ERROR_COUNT = 15


def render_fit(study: Study, validation: ValidationResult) -> None:
    dataset, quantity = study.dataset, get_error_quantity(study.dataset)
    build_table = functools.partial(diagnostics.build_held_out_table, dataset, validation)
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("**Each row, predicted while it was held out**")
        render_chart(figures.plot_parity(dataset, validation), "Parity plot", build_table)
    with right:
        residuals = validation.drop_suspect_rows().residuals
        moments = diagnostics.compute_moments(residuals)
        st.markdown(
            f"**Residuals**{_format_suspect_note(validation)}: mean "
            f"{escape_markdown(quantity.format_value(moments.mean))}, skewness "
            f"{format_number(moments.skewness)}, excess kurtosis "
            f"{format_number(moments.excess_kurtosis)}",
            help="All three are 0 for the normal curve. A large kurtosis means rare, large errors.",
        )
        figure = figures.plot_residual_histogram(residuals, quantity)
        render_chart(figure, "Residuals", build_table)


def _format_suspect_note(validation: ValidationResult) -> str:
    return " without suspect rows" if validation.is_suspect.any() else ""


def render_errors(study: Study, validation: ValidationResult) -> None:
    trusted = validation.drop_suspect_rows()
    dataset, quantity = study.dataset, get_error_quantity(study.dataset)
    axes = {
        "Error by measured value": (
            get_displayed_quantity(dataset),
            trusted.scale.to_error_scale(trusted.measured),
        )
    }
    if TEMPERATURE.key in dataset.samples.conditions:
        temperatures = dataset.samples.conditions[TEMPERATURE.key][trusted.rows]
        axes["Error by temperature"] = (TEMPERATURE, temperatures)
    columns = st.columns(len(axes), gap="large")
    for column, (title, (axis_quantity, values)) in zip(columns, axes.items(), strict=True):
        with column:
            st.markdown(
                f"**{title}**{_format_suspect_note(validation)}",
                help="Bias is predicted minus measured, on average.",
            )
            bins = diagnostics.compute_binned_errors(values, trusted.residuals)
            render_chart(figures.plot_binned_errors(bins, axis_quantity, quantity), title, bins)
    _render_largest_errors(study, validation)


def _render_largest_errors(study: Study, validation: ValidationResult) -> None:
    table = diagnostics.build_held_out_table(study.dataset, validation)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "**The worst-predicted rows.** Check them against their source: a slip of the pen or "
            "a second phase often shows up here.",
            width="stretch",
        )
        render_table_downloads(table, "held-out predictions", label="All rows:")
    number_column = st.column_config.NumberColumn
    display_table = table.head(LARGEST_ERROR_COUNT)
    st.dataframe(
        display_table.loc[:, ~display_table.columns.duplicated()],
        hide_index=True,
        height="content",
        placeholder="",
        column_config={
            "row": number_column("Row in the file", format="%d"),
            "formula": "Alloy (at%)",
            "publication": "Publication",
            "suspect": "Suspect",
            **{
                key: _build_target_column(key.title(), study, validation)
                for key in ("measured", "predicted")
            },
            "error": build_quantity_column(
                "Error", get_error_quantity(study.dataset), validation.rmse
            ),
        },
    )


def _build_target_column(name: str, study: Study, validation: ValidationResult) -> Any:
    """Return the configuration of a column in the target's own unit."""
    quantity = study.dataset.quantity
    if validation.scale.is_logarithmic:
        return st.column_config.NumberColumn(quantity.append_unit(name), format="%.2e")
    return build_quantity_column(name, quantity, validation.rmse)


def render_learning_curve(study: Study, validation: ValidationResult) -> None:
    dataset, recipe = study.dataset, study.validation_recipe
    curve = run_job(
        "models:curve",
        (dataset, recipe),
        lambda progress: compute_learning_curve(dataset, recipe, progress),
        label="Training on fewer rows",
    )
    if curve is None:
        return
    st.markdown(
        "**Would more data help?** It would, as long as the held-out error is still falling at "
        "the right. Bars are the standard deviation over the folds."
        + " Suspect rows are not scored here."
        * bool(validation.is_suspect.any())
    )
    figure = figures.plot_learning_curve(
        curve, get_error_quantity(dataset), SPLIT_NAMES[validation.split]
    )
    render_chart(figure, "Learning curve", curve)


def render_coverage(study: Study, validation: ValidationResult) -> None:
    dataset, recipe = study.dataset, study.validation_recipe
    coverage: IntervalCoverage | None = run_job(
        "models:coverage",
        (dataset, recipe),
        lambda progress: compute_interval_coverage(dataset, recipe, progress),
        label="Testing the intervals",
    )
    if coverage is None:
        return
    table = coverage.summarise_by_support()
    left, right = st.columns([2, 3], gap="large")
    left.markdown(
        f"The {COVERAGE:.0%} intervals held **{coverage.is_covered.mean():.0%}** of "
        f"{len(coverage.rows):,} measurements, with {SPLIT_NAMES[validation.split]} held out from "
        "both training and calibration."
    )
    number_column = st.column_config.NumberColumn
    left.dataframe(
        table.assign(coverage=100 * table["coverage"]),
        hide_index=True,
        column_config={
            "support": "Support",
            "rows": "Rows",
            "coverage": number_column("Covered", format="%.0f%%"),
            "median_width": _build_target_column("Median width", study, validation),
        },
    )
    left.caption("Support says how close a held-out row was to the rows that were trained on.")
    with right:
        render_chart(figures.plot_interval_coverage(dataset, coverage), "Interval coverage", table)
