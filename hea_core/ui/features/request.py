"""The controls of the Features page and the `SelectionRequest` that they produce."""

from dataclasses import dataclass, replace
from functools import cached_property

import streamlit as st

from hea_core.datasets.dataset import Dataset
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.features import STRENGTH_TERMS, list_candidate_features
from hea_core.models.recipe import Recipe
from hea_core.models.scale import get_error_quantity
from hea_core.quantities import Quantity
from hea_core.selection.options import GENERATION_LIMITS, METHOD_NAMES, POPULATION_LIMITS, Options
from hea_core.selection.results import format_symbols
from hea_core.selection.select import DEFAULT_OPTIONS, resolve_methods
from hea_core.study import Study
from hea_core.ui.binding import bind_setting
from hea_core.ui.feature_names import FEATURE_SET_LABELS
from hea_core.ui.text import escape_markdown

DEFAULT_PRUNING_THRESHOLD = 0.95


@dataclass(frozen=True)
class SelectionRequest:
    dataset: Dataset
    recipe: Recipe
    options: Options

    @property
    def algorithm_name(self) -> str:
        return ALGORITHMS[self.recipe.algorithm].name

    @property
    def is_fast(self) -> bool:
        """Whether subsets are scored without refitting."""
        return "exhaustive" in resolve_methods(self.recipe, len(self.dataset))

    @cached_property
    def features(self) -> dict[str, Quantity]:
        return dict(STRENGTH_TERMS) | list_candidate_features(self.dataset)

    def format_symbols(self, keys: tuple[str, ...]) -> str:
        """Return the symbols of the features `keys` as Markdown."""
        return escape_markdown(format_symbols(keys, self.features))

    def format_error(self, error: float) -> str:
        """Return `error` with its unit as Markdown."""
        return escape_markdown(get_error_quantity(self.dataset).format_value(error))


def render_selection_controls(study: Study) -> SelectionRequest:
    algorithm_column, pool_column, toggle_column, slider_column, methods_column = st.columns(
        [3, 4, 2, 3, 2], vertical_alignment="bottom"
    )
    algorithms = [key for key in ALGORITHMS if key != "mean"]
    algorithm = algorithm_column.selectbox(
        "Select for",
        algorithms,
        format_func=lambda key: ALGORITHMS[key].name,
        help="Ridge takes a moment, and can be scored on every subset. Any other algorithm is "
        "refitted thousands of times.",
        **bind_setting("features:algorithm", "ridge", choices=algorithms),
    )
    pool = pool_column.selectbox(
        "Candidates",
        list(FEATURE_SET_LABELS),
        format_func=FEATURE_SET_LABELS.__getitem__,
        help="Test conditions are not candidates: every set keeps them.",
        **bind_setting("features:pool", DEFAULT_OPTIONS.pool, choices=list(FEATURE_SET_LABELS)),
    )
    is_pruning_enabled = toggle_column.toggle(
        "Prune",
        help="Before selecting, drop one of each strongly correlated pair: the one that follows "
        "the target less closely.",
        **bind_setting("features:prune", False),
    )
    threshold = slider_column.slider(
        "Pairs with |r| above",
        0.5,
        0.99,
        step=0.01,
        disabled=not is_pruning_enabled,
        **bind_setting("features:threshold", DEFAULT_PRUNING_THRESHOLD),
    )
    recipe = study.build_selection_recipe(algorithm)
    with methods_column.popover("Methods", width="stretch"):
        options = _render_method_options(resolve_methods(recipe, len(study.dataset)))
    prune_above = round(threshold, 2) if is_pruning_enabled else None
    options = replace(options, pool=pool, prune_above=prune_above)
    return SelectionRequest(study.dataset, recipe, options)


def _render_method_options(available_methods: tuple[str, ...]) -> Options:
    selected_methods = tuple(
        method
        for method in available_methods
        if st.checkbox(METHOD_NAMES[method], **bind_setting(f"features:method:{method}", True))
    )
    if not selected_methods:
        st.caption("With none ticked, all of them run.")
    population = st.number_input(
        "Genetic population",
        *POPULATION_LIMITS,
        **bind_setting("features:population", DEFAULT_OPTIONS.population),
    )
    generations = st.number_input(
        "Generations",
        *GENERATION_LIMITS,
        **bind_setting("features:generations", DEFAULT_OPTIONS.generations),
    )
    methods = None if selected_methods in ((), available_methods) else selected_methods
    return Options(methods=methods, population=population, generations=generations)
