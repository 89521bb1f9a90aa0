"""The controls that build the `Plan` of a model comparison."""

import streamlit as st

from hea_core.cache import compute_content_hash
from hea_core.models.catalog import EFFORT_NAMES
from hea_core.models.comparison import MODEL_NAMES, Plan, resolve_feature_set
from hea_core.models.features import STRENGTH_TERMS, get_feature_set, list_candidate_features
from hea_core.study import Study
from hea_core.ui.binding import bind_setting
from hea_core.ui.feature_names import FEATURE_SET_LABELS

CUSTOM_FEATURE_SET = "custom"
FEATURE_OPTION_LABELS = FEATURE_SET_LABELS | {CUSTOM_FEATURE_SET: "My choice"}
HOLDOUT_LABELS = frozendict({0.0: "None", 0.1: "A tenth", 0.2: "A fifth"})
EFFORT_HELP = (
    "**Quick**: rules of thumb, in seconds. **Grid search**, as in the film paper: about a minute. "
    "**Grid + Bayesian**, as in the strength paper: a few minutes. Every search is repeated "
    "inside each fold, so no score comes from rows that its tuning saw."
)


def render_plan_controls(study: Study) -> tuple[Plan | None, bool]:
    """Return the plan, or None if the controls are incomplete, and whether Compare was clicked."""
    row = st.container(horizontal=True, vertical_alignment="bottom")
    effort = row.segmented_control(
        "Effort",
        list(EFFORT_NAMES),
        format_func=EFFORT_NAMES.__getitem__,
        required=True,
        size="large",
        help=EFFORT_HELP,
        **bind_setting("models:effort", "quick", parameter="default"),
    )
    feature_set_name = row.selectbox(
        "Features",
        list(FEATURE_OPTION_LABELS),
        format_func=FEATURE_OPTION_LABELS.__getitem__,
        width=280,
        help="Every named set includes the test conditions.",
        **bind_setting(
            "models:features",
            CUSTOM_FEATURE_SET if study.recipe.features else "all",
            choices=list(FEATURE_OPTION_LABELS),
        ),
    )
    holdout = row.selectbox(
        "Final hold-out",
        list(HOLDOUT_LABELS),
        format_func=HOLDOUT_LABELS.__getitem__,
        width=150,
        help="Set aside before anything is tuned or ranked, for one last test of the winner.",
        **bind_setting("models:holdout", 0.0, choices=list(HOLDOUT_LABELS)),
    )
    with row.popover("Models"):
        models = st.pills(
            "Models to compare",
            list(MODEL_NAMES),
            format_func=MODEL_NAMES.__getitem__,
            selection_mode="multi",
            **bind_setting("models:models", list(MODEL_NAMES), parameter="default"),
        )
    features = (
        _render_feature_input(study)
        if feature_set_name == CUSTOM_FEATURE_SET
        else resolve_feature_set(feature_set_name, study.dataset)
    )
    is_valid = bool(models) and features != ()
    is_submitted = row.button(
        "Compare", type="primary", icon=":material/play_arrow:", disabled=not is_valid
    )
    if not is_valid:
        st.info("Choose at least one model and one feature.")
        return None, False
    model_keys = tuple(key for key in MODEL_NAMES if key in models)
    return Plan(model_keys, effort, features, holdout), is_submitted


def _render_feature_input(study: Study) -> tuple[str, ...]:
    available_features = list_candidate_features(study.dataset)
    if STRENGTH_TERMS.keys() & (study.recipe.features or ()):
        available_features |= STRENGTH_TERMS
    default_keys = study.recipe.features or get_feature_set("fractions", study.dataset)
    selected_keys = st.multiselect(
        "My features",
        list(available_features),
        format_func=lambda key: available_features[key].symbol or available_features[key].name,
        help="Starts from the study's own features. The Features page helps to choose.",
        # The key resets the selection when the options or the study's features change.
        **bind_setting(
            f"models:custom:{compute_content_hash(list(available_features), default_keys)}",
            [key for key in default_keys if key in available_features],
            parameter="default",
        ),
    )
    return tuple(selected_keys)
