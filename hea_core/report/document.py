"""Computation of the report's contents, and rendering of its template."""

import datetime
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import jinja2
import pandas as pd
import plotly.graph_objects as go
import plotly.offline

from hea_core.datasets import report_tables
from hea_core.datasets.cleaning import preview_cleaning
from hea_core.datasets.conditions import format_conditions
from hea_core.datasets.default_conditions import find_constant_conditions
from hea_core.datasets.element_losses import estimate_losses
from hea_core.datasets.examples import EXAMPLES
from hea_core.datasets.loss_allowance import build_loss_columns
from hea_core.datasets.review_edits import describe_confirmations, list_exclusions
from hea_core.design.candidates import Candidates
from hea_core.explain.groups import correlated_groups, grouped
from hea_core.explain.values import explain
from hea_core.figures import explain as explain_figures
from hea_core.figures import model_diagnostics as model_figures
from hea_core.models.noise import estimate_noise_floor
from hea_core.models.prediction import Prediction
from hea_core.models.recipe import format_model_name, resolve_parameters
from hea_core.models.scale import get_error_quantity
from hea_core.models.splits import SPLIT_NAMES
from hea_core.progress import Progress, ignore_progress, scale_progress
from hea_core.properties.protocol import PropertyValues
from hea_core.quantities import Quantity, format_number
from hea_core.report.methods import build_methods_paragraph
from hea_core.report.reading_choices import list_reading_choices
from hea_core.study_state import StudyState
from hea_core.versions import get_library_versions

MAX_LOG_ROWS = 150
MAX_RANKED_ROWS = 10
FIGURE_WIDTH = 680  # Within the margins of A4 and of Letter.

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
)


def build_report_html(study: StudyState, progress: Progress = ignore_progress) -> str:
    """Return the report of `study` as an HTML document that needs no network."""
    progress(0, "Training the model")
    dataset, model = study.dataset, study.model
    scorecard = study.run_validation(scale_progress(progress, 0.05, 0.5))
    explanation = explain(model, scale_progress(progress, 0.5, 0.8))
    search = replace(study.search, top=min(study.search.top, MAX_RANKED_ROWS))
    ranking = study.run_ranking(search, scale_progress(progress, 0.8, 0.95))
    progress(0.95, "Drawing the figures")
    groups = correlated_groups(model)
    grouped_explanation = grouped(explanation, groups)
    log = report_tables.build_log_table(
        study.reading, preview_cleaning(study.uncleaned_dataset, study.cleaning)
    )
    paragraph, references = build_methods_paragraph(
        study, scorecard, explanation, ranking.statistics
    )
    shortlist = study.shortlist and study.evaluate_points(study.shortlist)
    losses = estimate_losses(dataset)
    return _TEMPLATES.get_template("report.html").render(
        study=study,
        target=dataset.quantity,
        constant_conditions=format_conditions(
            dataset, find_constant_conditions(dataset.samples.conditions)
        ),
        error_quantity=get_error_quantity(dataset),
        lack_of_skill=model.describe_warnings(),
        reading_choices=list_reading_choices(study.choices),
        exclusions=list_exclusions(study.reading),
        confirmations=describe_confirmations(study.reading, study.added).values(),
        losses=None if losses is None else pd.DataFrame(build_loss_columns(losses)),
        allowance=shortlist.describe_allowance() if shortlist else "",
        example=EXAMPLES.get(study.source.example or ""),
        date=datetime.date.today(),
        log=log.head(MAX_LOG_ROWS).astype(object).fillna(""),
        log_row_count=len(log),
        log_counts=log["Step"].value_counts(sort=False),
        model_name=format_model_name(study.recipe),
        parameters=resolve_parameters(study.recipe, len(dataset)),
        scores={
            SPLIT_NAMES[validation.split]: validation
            for validation in (scorecard.primary, scorecard.random_rows)
        },
        noise=estimate_noise_floor(dataset),
        explanation=explanation,
        groups=groups,
        figures={
            "parity": _embed_figure(model_figures.plot_parity(dataset, scorecard.primary)),
            "importance": _embed_figure(explain_figures.plot_importance(grouped_explanation)),
            "beeswarm": _embed_figure(explain_figures.beeswarm(grouped_explanation)),
        },
        shortlist=_build_alloy_table(shortlist, includes_masses=True) if shortlist else None,
        ranking=ranking,
        ranking_table=_build_alloy_table(ranking.candidates, includes_masses=False),
        paragraph=paragraph,
        references=references,
        versions=get_library_versions(),
        plotly=plotly.offline.get_plotlyjs(),
    )


def _embed_figure(figure: go.Figure) -> str:
    figure.update_layout(template="plotly_white", width=FIGURE_WIDTH)
    config = {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}}
    return str(figure.to_html(include_plotlyjs=False, full_html=False, config=config))


def _build_alloy_table(candidates: Candidates, *, includes_masses: bool) -> pd.DataFrame:
    target, prediction = candidates.dataset.quantity, candidates.prediction
    columns: dict[str, Any] = {
        "Alloy (at%)": candidates.samples.alloys.formulas(),
        "Prediction": [target.format_value(value) for value in prediction.value],
        "90% interval": _format_intervals(target, prediction),
        "Support": prediction.get_support_names(),
    }
    for label, values in candidates.get_condition_columns().items():
        columns[label] = [item if isinstance(item, str) else format_number(item) for item in values]
    for property_values in candidates.properties:
        columns |= _format_property(property_values)
    if any(item.prediction is not None for item in candidates.properties):
        probabilities = candidates.feasibility_probability
        if probabilities is not None:
            columns["Probability of meeting the limits"] = [
                "unknown" if math.isnan(value) else f"{value:.0%}" for value in probabilities
            ]
    if includes_masses:
        grams = candidates.search.ingot_grams
        if (charges := candidates.compute_charges()) is not None:
            columns["Weigh as (at%)"] = [_wrap_formula(text) for text in charges.formulas()]
        mass_rows = pd.DataFrame(candidates.compute_masses(grams)).to_dict("records")
        columns[f"Weigh out, for {grams:g} g"] = [_format_masses(row) for row in mass_rows]
    return pd.DataFrame(columns)


def _wrap_formula(formula: str) -> str:
    return "\n".join(re.findall(r"[A-Z][^A-Z]*", formula))


def _format_property(property_values: PropertyValues) -> dict[str, list[str]]:
    """Return one column, so that the table fits a page. A prediction takes three lines."""
    quantity, prediction = property_values.quantity, property_values.prediction
    cells = [format_number(value) for value in property_values.values]
    if prediction is None:
        return {quantity.label: cells}
    intervals = _format_intervals(replace(quantity, unit=""), prediction)
    lines = zip(cells, intervals, prediction.get_support_names(), strict=True)
    return {f"{quantity.label}, 90% interval, support": list(map("\n".join, lines))}


def _format_intervals(quantity: Quantity, prediction: Prediction) -> list[str]:
    return list(map(quantity.format_range, prediction.lower, prediction.upper, strict=True))


def _format_masses(grams: Mapping[str, float]) -> str:
    return "\n".join(f"{header.split()[0]} {mass:.4f} g" for header, mass in grams.items() if mass)
