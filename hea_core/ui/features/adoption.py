"""Apply a selected feature subset to the study's recipe, and undo that change."""

from dataclasses import replace

import streamlit as st

from hea_core.models.catalog import ALGORITHMS
from hea_core.models.recipe import Recipe
from hea_core.selection.results import ScoredSubset
from hea_core.study import Study
from hea_core.study_state import FeatureAdoption
from hea_core.ui.features import jobs
from hea_core.ui.features.request import SelectionRequest
from hea_core.ui.state import change_study, get_current_study


def _get_active_adoption(study: Study) -> FeatureAdoption | None:
    """Return the target's last adoption, or None if the recipe has changed since."""
    adoption = study.adoptions.get(study.dataset.quantity.key)
    if adoption is None:
        return None
    # The split is ignored because it affects validation, not the fitted model.
    return adoption if replace(adoption.after, split=study.recipe.split) == study.recipe else None


def get_recipe_before_adoption(study: Study) -> Recipe:
    """Return the study's recipe without the active feature adoption."""
    adoption = _get_active_adoption(study)
    if adoption is None:
        return study.recipe
    return replace(adoption.before, split=study.recipe.split)


def render_adopt_button(
    label: str,
    key: str,
    request: SelectionRequest,
    subset: ScoredSubset,
    *,
    is_primary: bool = False,
    keep_model: bool = False,
) -> None:
    """Render a button that adopts `subset`, and the request's algorithm unless `keep_model`."""
    study = get_current_study()
    base_recipe = get_recipe_before_adoption(study) if keep_model else request.recipe
    recipe = replace(base_recipe, features=subset.features)
    is_active = recipe == study.recipe
    st.button(
        "In use" if is_active else label,
        key=f"adopt:{key}",
        type="primary" if is_primary else "secondary",
        disabled=is_active,
        on_click=_adopt_recipe,
        args=(recipe, request),
    )


def _adopt_recipe(recipe: Recipe, request: SelectionRequest) -> None:
    def adopt_features(study: Study) -> Study:
        if study.dataset.content_hash != request.dataset.content_hash:  # Changed in another tab.
            return study
        previous_recipe = get_recipe_before_adoption(study)
        adoption = FeatureAdoption(previous_recipe, recipe, request.algorithm_name)
        adoptions = {**study.adoptions, study.dataset.quantity.key: adoption}
        return replace(study, recipe=recipe, adoptions=adoptions)

    change_study(adopt_features)


def _undo_adoption(displayed_recipe: Recipe) -> None:
    def restore_recipe(study: Study) -> Study:
        if study.recipe != displayed_recipe:  # Changed in another tab.
            return study
        recipe = replace(study.recipe, features=None)
        if _get_active_adoption(study):
            recipe = get_recipe_before_adoption(study)
        target = study.dataset.quantity.key
        adoptions = {key: value for key, value in study.adoptions.items() if key != target}
        return replace(study, recipe=recipe, adoptions=adoptions)

    change_study(restore_recipe)


def render_active_features(study: Study, request: SelectionRequest) -> None:
    keys = study.recipe.features
    if keys is None:
        return
    name = ALGORITHMS[study.recipe.algorithm].name
    available_keys = tuple(key for key in keys if key in request.features)
    text = f"The study uses **{name}** on **{request.format_symbols(available_keys)}**."
    label = "Use all features"
    if adoption := _get_active_adoption(study):
        previous_name = ALGORITHMS[adoption.before.algorithm].name
        label = f"Go back to {'the earlier features' if previous_name == name else previous_name}"
    with st.container(border=True, key="in-use"):
        row = st.container(horizontal=True, vertical_alignment="center")
        if len(available_keys) < len(keys):
            text += " Some of its features are no longer in the data: choose again."
        elif adoption:
            text += f" {_describe_adoption(study, request, adoption)}"
    row.markdown(text, width="stretch")
    row.button(
        label,
        on_click=_undo_adoption,
        args=(study.recipe,),
        icon=":material/undo:",
        key="features:back",
    )


def _describe_adoption(study: Study, request: SelectionRequest, adoption: FeatureAdoption) -> str:
    text = f"The set was chosen for {adoption.selected_for}"
    if adoption.selected_for != ALGORITHMS[study.recipe.algorithm].name:
        text += ", and may not suit this model"
        if (rmse := jobs.run_scoring_job(request, study.recipe, "adopted")) is not None:
            text += f", which scores **{request.format_error(rmse)}** on it"
    return f"{text}. Scores on other pages now flatter, since the same rows chose the set."
