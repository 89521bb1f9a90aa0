"""The validation split input and the cross-validation scores of the study's model."""

from dataclasses import replace

import streamlit as st

from hea_core.models.diagnostics import compute_top_decile_bias
from hea_core.models.features import FEATURE_SETS, get_feature_set
from hea_core.models.leaderboard import OUTLIERS_REMOVED_NOTE
from hea_core.models.noise import estimate_noise_floor
from hea_core.models.recipe import Split
from hea_core.models.scale import get_error_quantity
from hea_core.models.splits import SPLIT_NAMES, SPLIT_QUESTIONS, choose_split, list_usable_splits
from hea_core.models.suspects import describe_suspect_rows, list_suspect_rows
from hea_core.models.validation import Scorecard
from hea_core.study import Study
from hea_core.ui.binding import bind_widget
from hea_core.ui.jobs import run_job
from hea_core.ui.state import change_study
from hea_core.ui.text import escape_markdown

AUTOMATIC_SPLIT = "automatic"
MIN_RELIABLE_ROW_COUNT = 30


def render_split_input(study: Study) -> None:
    automatic_choice, split = choose_split(study.dataset), study.validation_recipe.split
    names = {AUTOMATIC_SPLIT: f"Automatic: {SPLIT_NAMES[automatic_choice.split]}"}
    names |= {key: SPLIT_NAMES[key].capitalize() for key in list_usable_splits(study.dataset)}
    row = st.container(horizontal=True, vertical_alignment="bottom")
    row.selectbox(
        "Held out from training",
        list(names),
        format_func=names.__getitem__,
        width=300,
        # The browser identifies options by label, and the automatic label depends on the data.
        **bind_widget(
            f"models:split:{automatic_choice.split}",
            split or AUTOMATIC_SPLIT,
            _set_split,
            choices=list(names),
        ),
    )
    reason = "" if split else automatic_choice.reason
    row.caption(f"{SPLIT_QUESTIONS[split or automatic_choice.split]} {reason}")
    if study.cleaning_result.has_removed_outliers:
        st.warning(
            f"{OUTLIERS_REMOVED_NOTE} Expect larger errors on new alloys.",
            icon=":material/filter_alt:",
        )


def _set_split(split: Split) -> None:
    explicit_split = split if split in SPLIT_NAMES else None
    change_study(lambda study: replace(study, recipe=replace(study.recipe, split=explicit_split)))


def run_scorecard_job(study: Study) -> Scorecard | None:
    return run_job(
        "models:scorecard",
        (study.dataset, study.validation_recipe),
        study.run_validation,
        label="Scoring the study's model",
    )


def render_scores(study: Study, scorecard: Scorecard) -> None:
    format_error, validation = get_error_quantity(study.dataset).format_value, scorecard.primary
    trusted = validation.drop_suspect_rows()
    split = SPLIT_NAMES[validation.split]
    metrics = [
        (
            f"R², {split}",
            _format_r2(validation.r2),
            "The share of the variance that is explained. Predicting the mean gives about 0.",
        ),
        (
            f"RMSE, {split}",
            format_error(validation.rmse),
            f"The mean absolute error is {format_error(validation.mae)}.",
        ),
    ]
    if validation.is_suspect.any():
        help_text = "The same held-out predictions, scored on the rows that are not suspect."
        metrics.append(("R², without suspect rows", _format_r2(trusted.r2), help_text))
        metrics.append(("RMSE, without suspect rows", format_error(trusted.rmse), help_text))
    if validation.split != "rows":
        random_validation = scorecard.random_rows
        help_text = "What papers usually report. It flatters where rows have near copies."
        metrics.append(("R², random rows", _format_r2(random_validation.r2), help_text))
        metrics.append(("RMSE, random rows", format_error(random_validation.rmse), help_text))
    if noise := estimate_noise_floor(study.dataset):
        help_text = (
            f"{noise.description} A model can only do better if these rows are unusually noisy."
        )
        metrics.append(("Noise floor", format_error(noise.standard_deviation), help_text))
    help_text = "Predicted minus measured, on average, over the highest tenth of the measurements."
    bias = format_error(compute_top_decile_bias(trusted))
    metrics.append(("Bias on the top tenth", bias, help_text))
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        for label, value, help_text in metrics:
            st.metric(
                label, escape_markdown(value), help=escape_markdown(help_text), width="content"
            )
    suspect_rows = list_suspect_rows(study.dataset)
    if warning := describe_suspect_rows(suspect_rows, study.dataset.quantity.name):
        st.warning(escape_markdown(warning))
    _render_selection_bias_warning(study)
    if len(study.dataset) < MIN_RELIABLE_ROW_COUNT:
        st.caption(
            f"With only {len(study.dataset)} measurements these scores are rough: "
            "one more row can move them a long way."
        )
    if trusted.r2 < 0.1:
        st.warning(
            f"On {split} this model does little or no better than predicting the mean. "
            "Do not choose alloys by it."
        )


def _render_selection_bias_warning(study: Study) -> None:
    """Warn of custom features: cross-validation refits the model but does not reselect them."""
    features = study.recipe.features
    predefined_sets = [set(get_feature_set(name, study.dataset)) for name in FEATURE_SETS]
    if features and set(features) not in predefined_sets:
        st.warning(
            "The model uses selected features. Where these same rows selected them, as on the "
            "Features page, **the scores here flatter**: go by that page's fair RMSE.",
            icon=":material/checklist:",
        )


def _format_r2(value: float) -> str:
    return f"{value:.2f}".replace("-", "−")
