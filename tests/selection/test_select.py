from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import RFE, SequentialFeatureSelector
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Samples
from hea_core.errors import HeaError
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.parameters import TUNED_BY
from hea_core.models.recipe import Recipe
from hea_core.models.splits import make_folds
from hea_core.models.validation import cross_validate
from hea_core.progress import CancelledError
from hea_core.selection import exhaustive, refit_scorer
from hea_core.selection.options import METHOD_NAMES, Options
from hea_core.selection.pool import FeaturePool
from hea_core.selection.select import RIDGE_RECIPE, select_features, selection_recipe
from tests.selection.synthetic_data import make_descriptor_dataset

TRUE_WEIGHTS = {"delta_r": 1.0, "dS_mix": -0.8, "delta_chi": 0.6}
SMALL_POOL = ("VEC", "delta_r", "dS_mix", "dH_mix", "Tm", "delta_chi")
QUATERNARY = ("Mo", "Nb", "Ta", "W")

select_features_uncached = select_features.__wrapped__.__wrapped__


@pytest.fixture
def executed_tasks(monkeypatch):
    """Run fits in this process, to avoid starting workers, and record the tasks."""
    recorded_tasks = []

    def run_fits(function, tasks):
        for task in tasks:
            recorded_tasks.append(task)
            yield function(task)

    monkeypatch.setattr(refit_scorer, "run_fits", run_fits)
    return recorded_tasks


def compute_validation_rmse(dataset, selection, subset):
    return cross_validate(dataset, selection.recipe_for(subset)).rmse


@pytest.mark.parametrize(
    ("example", "recipe"),
    [
        ("strength", RIDGE_RECIPE),
        ("strength", Recipe("ridge", {"alpha": 0.01}, None, "printed", "minmax", "systems", 3)),
        ("hardness", RIDGE_RECIPE),
        ("films", Recipe("ridge", {"alpha": 1e-4})),
    ],
)
def test_ridge_scores_match_cross_validation(request, example, recipe):
    dataset = request.getfixturevalue(example).dataset
    selection = select_features(dataset, recipe)
    for subset in {*selection.get_subsets_by_method().values(), selection.full_subset}:
        assert subset.rmse == pytest.approx(
            compute_validation_rmse(dataset, selection, subset), rel=1e-8
        )


def test_ridge_scorer_imputes_conditions_from_training_rows(strength):
    conditions = {key: column.copy() for key, column in strength.dataset.samples.conditions.items()}
    conditions["temperature"][::3] = np.nan
    conditions["processing"][::4] = ""
    conditions["processing"][7] = "seen once"
    dataset = replace(strength.dataset, samples=Samples(strength.dataset.alloys, conditions))
    selection = select_features(dataset, RIDGE_RECIPE, Options(SMALL_POOL))
    for subset in (*selection["exhaustive"].curve, selection.baseline):
        assert subset.rmse == pytest.approx(
            compute_validation_rmse(dataset, selection, subset), rel=1e-10
        )


def test_subsets_include_conditions_and_exhaustive_rmse_is_lower_bound(strength):
    selection = select_features(strength.dataset)
    optimal_rmse_by_size = {len(subset): subset.rmse for subset in selection["exhaustive"].curve}
    assert selection.equivalent_subsets.scored_count == 2**20 - 1
    assert selection["exhaustive"].warning == ""
    assert [result.method for result in selection.results] == list(METHOD_NAMES)
    for result in selection.results:
        for subset in result.curve:
            assert {"temperature", "processing"} < set(subset.features)
            assert subset.rmse >= optimal_rmse_by_size[len(subset)] * (1 - 1e-9)


def test_exhaustive_search_matches_brute_force_on_collinear_columns():
    dataset = make_descriptor_dataset(
        {"VEC": 1, "dS_mix": 0.2}, row_count=40, noise=0.5, elements=QUATERNARY
    )
    pool = ("VEC", "x_Mo", "x_W", "Tm", "dS_mix")  # VEC is 5 + x_Mo + x_W.
    selection = select_features(dataset, RIDGE_RECIPE, Options(pool, ("exhaustive",)))
    errors = {
        keys: cross_validate(dataset, Recipe("ridge", features=keys)).rmse
        for size in range(1, 6)
        for keys in combinations(pool, size)
    }
    for subset in selection["exhaustive"].curve:
        same_size_subsets = [keys for keys in errors if len(keys) == len(subset)]
        assert subset.features == min(same_size_subsets, key=errors.get)
    equivalent_subsets = [
        keys for keys in errors if errors[keys] <= selection.best_subset.equivalence_threshold
    ]
    smallest_subsets = [
        keys for keys in equivalent_subsets if len(keys) == len(equivalent_subsets[0])
    ]
    assert 1 < len(equivalent_subsets) < len(errors)
    assert selection.equivalent_subsets.count == len(equivalent_subsets)
    assert selection.equivalent_subsets.scored_count == 31
    assert selection.equivalent_subsets.same_size_count == len(smallest_subsets)
    assert selection.suggested.features == min(smallest_subsets, key=errors.get)
    assert len(selection.suggested) < len(selection.best_subset)


def test_greedy_methods_match_scikit_learn():
    dataset = make_descriptor_dataset(TRUE_WEIGHTS, noise=1.5)
    selection = select_features(dataset, Recipe("ridge", {"alpha": 2.0}), Options(SMALL_POOL))
    inputs = FeaturePool.from_dataset(dataset, RIDGE_RECIPE, Options(SMALL_POOL)).matrix
    model = make_pipeline(StandardScaler(), Ridge(2.0))
    shared_arguments = {"scoring": "neg_mean_squared_error", "cv": make_folds(dataset)}
    selectors = {
        "forward": SequentialFeatureSelector(model, n_features_to_select=4, **shared_arguments),
        "backward": SequentialFeatureSelector(
            model, n_features_to_select=4, direction="backward", **shared_arguments
        ),
        "rfe": RFE(model, n_features_to_select=4, importance_getter=lambda m: m[-1].coef_),
    }
    for method, selector in selectors.items():
        expected = selector.fit(inputs, dataset.target).get_feature_names_out(SMALL_POOL)
        assert selection[method].curve[3].features == tuple(expected)
    weights = np.abs(model.fit(inputs, dataset.target)[-1].coef_)
    assert set(selection["embedded"].curve[3].features) == {
        SMALL_POOL[i] for i in weights.argsort()[2:]
    }


def test_select_features_recovers_true_features():
    selection = select_features(
        make_descriptor_dataset(TRUE_WEIGHTS, row_count=300), Recipe("ridge", {"alpha": 0.1})
    )
    assert set(selection.suggested.features) == set(TRUE_WEIGHTS)
    assert selection.is_better_than_baseline
    for result in selection.results:
        assert set(TRUE_WEIGHTS) <= set(result.best_subset.features)
        assert result.best_subset.rmse == pytest.approx(0.2, rel=0.1)


def test_standard_error_matches_formula_for_equal_folds():
    dataset = make_descriptor_dataset(TRUE_WEIGHTS)
    selection = select_features(dataset, RIDGE_RECIPE, Options(SMALL_POOL))
    errors = (
        cross_validate(dataset, selection.recipe_for(selection.best_subset)).predicted
        - dataset.target
    )
    fold_mse = np.array([np.mean(errors[test] ** 2) for _, test in make_folds(dataset)])
    expected = fold_mse.std(ddof=1) / np.sqrt(5) / (2 * selection.best_subset.rmse)
    assert selection.best_subset.standard_error == pytest.approx(expected)


def test_genetic_search_improves_and_is_deterministic():
    dataset, options = make_descriptor_dataset(TRUE_WEIGHTS), Options(methods=("genetic",))
    selection = select_features_uncached(dataset, RIDGE_RECIPE, options)
    history = selection.build_generation_table()
    assert history["generation"].tolist() == list(range(21))
    assert history["best_rmse"].is_monotonic_decreasing
    assert history["best_rmse"].iloc[-1] < history["best_rmse"].iloc[0]
    assert history["best_rmse"].iloc[-1] == pytest.approx(selection.best_subset.rmse)
    assert history["best_fitness"].to_numpy() == pytest.approx(1 / history["best_rmse"])
    assert selection.equivalent_subsets.scored_count <= 30 * 21 + 1
    assert select_features_uncached(dataset, RIDGE_RECIPE, options) == selection


def test_exhaustive_search_falls_back_to_beam_search_with_warning():
    selection = select_features(make_descriptor_dataset(TRUE_WEIGHTS), RIDGE_RECIPE, Options("all"))
    beam_result = selection["exhaustive"]
    assert beam_result.name == "Beam search"
    assert f"{len(selection.full_subset)} candidates" in beam_result.warning
    assert not selection.equivalent_subsets.is_exhaustive
    assert set(beam_result.curve[2].features) == set(TRUE_WEIGHTS)
    for method in ("forward", "backward"):
        for beam_subset, greedy_subset in zip(
            beam_result.curve, selection[method].curve, strict=True
        ):
            assert beam_subset.rmse <= greedy_subset.rmse * (1 + 1e-9)


def test_unclipped_ranking_warns_and_reports_clipped_scores(strength, monkeypatch):
    options = Options(SMALL_POOL, ("exhaustive",))
    clipped_result = select_features_uncached(strength.dataset, RIDGE_RECIPE, options)["exhaustive"]
    monkeypatch.setattr(exhaustive, "MAX_CLIPPING_OPERATIONS", 0)
    unclipped_result = select_features_uncached(strength.dataset, RIDGE_RECIPE, options)[
        "exhaustive"
    ]
    assert "negative predictions" in unclipped_result.warning
    assert [s.rmse for s in unclipped_result.curve] == pytest.approx(
        [s.rmse for s in clipped_result.curve]
    )


@pytest.mark.parametrize("algorithm", sorted(set(ALGORITHMS) - {"mean"}))
def test_select_features_recovers_true_feature_with_any_algorithm(executed_tasks, algorithm):
    dataset = make_descriptor_dataset({"dS_mix": 1}, row_count=60)
    options = Options(("VEC", "dS_mix"), ("rfe", "embedded"), folds=2)
    selection = select_features(dataset, Recipe(algorithm), options)
    assert [result.curve[0].features for result in selection.results] == [("dS_mix",)] * 2
    assert selection.is_better_than_baseline


def test_refit_scores_match_cross_validation(strength):
    options = Options(SMALL_POOL[:3], population=4, generations=2)
    selection = select_features(strength.dataset, Recipe("tree"), options)
    assert [result.method for result in selection.results] == list(METHOD_NAMES)[:5]
    for subset in {*selection.get_subsets_by_method().values(), selection.baseline}:
        assert subset.rmse == pytest.approx(
            compute_validation_rmse(strength.dataset, selection, subset)
        )


def test_cancelled_selection_reports_partial_result_and_reuses_fits(executed_tasks):
    dataset = make_descriptor_dataset(TRUE_WEIGHTS, row_count=40)
    options = Options(SMALL_POOL[:3], ("forward", "embedded"))
    partial_results, fractions = [], []

    def cancel_on_partial_result(fraction, message, partial=None):
        if partial:
            partial_results.append(partial)
            raise CancelledError

    with pytest.raises(CancelledError):
        select_features(dataset, Recipe("knn"), options, cancel_on_partial_result)
    first_run_subsets = {task[0].features for task in executed_tasks if isinstance(task, tuple)}
    executed_tasks.clear()
    select_features(dataset, Recipe("knn"), options, lambda f, *_: fractions.append(f))

    assert partial_results[0].table()["method"].tolist() == ["embedded"]
    second_run_subsets = {task[0].features for task in executed_tasks if isinstance(task, tuple)}
    assert (
        second_run_subsets and len(second_run_subsets & first_run_subsets) <= 1
    )  # The baseline's mean recipe has the same features as one subset.
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_select_features_excludes_constant_candidates():
    dataset = make_descriptor_dataset(
        {"dS_mix": 1}, row_count=30, elements=("Nb", "Ta")
    )  # Both have a VEC of 5.
    selection = select_features(dataset, RIDGE_RECIPE, Options(("VEC", "dS_mix", "Tm")))
    assert selection.constant_features == ("VEC",)
    assert selection.full_subset.features == ("dS_mix", "Tm")


def test_selection_recipe_inherits_parameters_only_for_same_algorithm():
    study_recipe = Recipe("forest", {"n_estimators": 7}, ("VEC",), split="systems", seed=4)
    assert selection_recipe(study_recipe) == Recipe("ridge", split="systems", seed=4)
    assert selection_recipe(study_recipe, "forest") == replace(study_recipe, features=None)


def test_select_features_fixes_tuned_parameters():
    dataset = make_descriptor_dataset(TRUE_WEIGHTS)
    tuned_recipe = Recipe("ridge", {"alpha": 50.0, TUNED_BY: "bayesian"})
    selection = select_features(dataset, tuned_recipe, Options(SMALL_POOL))
    assert selection.recipe.parameters == {"alpha": 50.0}
    assert selection.best_subset.rmse == pytest.approx(
        compute_validation_rmse(dataset, selection, selection.best_subset)
    )


def test_select_features_rejects_invalid_input():
    dataset = make_descriptor_dataset(TRUE_WEIGHTS, row_count=20)
    identical_samples = Samples(Alloys(QUATERNARY, np.full((20, 4), 0.25)))
    for data, recipe, options, expected_message in [
        (dataset.take(slice(9)), RIDGE_RECIPE, Options(), "at least 10 measurements; there are 9"),
        (replace(dataset, target=np.ones(20)), RIDGE_RECIPE, Options(), "Hardness is the same"),
        (
            replace(dataset, samples=identical_samples),
            RIDGE_RECIPE,
            Options(),
            "Every candidate is the same",
        ),
        (dataset, RIDGE_RECIPE, Options(("VEC", "colour")), "no feature colour"),
        (dataset, Recipe("knn"), Options(methods=("exhaustive",)), "Only plain ridge"),
        (dataset, Recipe("ridge", {"alpha": 0}), Options(methods=("exhaustive",)), "above zero"),
    ]:
        with pytest.raises(HeaError, match=expected_message):
            select_features(data, recipe, options)


@given(
    row_count=st.integers(10, 20),
    elements=st.sampled_from([("Nb", "Ta"), ("Mo", "W"), QUATERNARY]),
    pool=st.lists(st.sampled_from([*SMALL_POOL, "Omega", "Lambda"]), max_size=4).map(tuple),
    prune_above=st.sampled_from([None, 0.5]),
    noise=st.sampled_from([0, 1]),
)
@settings(max_examples=25)
def test_scores_match_cross_validation_on_small_datasets_and_pools(
    row_count, elements, pool, prune_above, noise
):
    dataset = make_descriptor_dataset({"dS_mix": 1}, row_count, noise, elements)
    options = Options((*pool, "dS_mix"), prune_above=prune_above, generations=2)
    selection = select_features_uncached(dataset, RIDGE_RECIPE, options)
    assert selection["exhaustive"].best_subset.rmse == pytest.approx(selection.best_subset.rmse)
    assert selection.suggested.rmse == pytest.approx(
        compute_validation_rmse(dataset, selection, selection.suggested)
    )
    assert 1 <= selection.equivalent_subsets.same_size_count <= selection.equivalent_subsets.count
