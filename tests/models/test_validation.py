from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hea_core.datasets.cleaning import DEFAULT_CLEANING, FILM_PAPER_CLEANING, clean_dataset
from hea_core.errors import ModelError
from hea_core.models.parameters import TUNED_BY
from hea_core.models.published_recipes import build_strength_paper_recipes
from hea_core.models.recipe import Recipe
from hea_core.models.splits import get_group_labels, make_folds
from hea_core.models.validation import cross_validate, score_recipe
from tests.models.synthetic import make_linear_dataset

DATASET = make_linear_dataset(40, temperature_count=3)
TUNED_RECIPE = Recipe("kernel_ridge", {TUNED_BY: "bayesian"})


def test_cross_validate_matches_scikit_learn():
    dataset = make_linear_dataset(50)
    validation = cross_validate(dataset, Recipe("ridge", {"alpha": 2.0}, ("x_Mo", "x_Nb")))
    pipeline = make_pipeline(StandardScaler(), Ridge(2.0))
    inputs, target = dataset.alloys.fractions[:, :2], dataset.target
    expected = cross_val_predict(pipeline, inputs, target, cv=make_folds(dataset))
    assert validation.predicted == pytest.approx(expected)
    metrics = (r2_score, root_mean_squared_error, mean_absolute_error)
    assert (validation.r2, validation.rmse, validation.mae) == pytest.approx(
        [m(target, expected) for m in metrics]
    )
    fold_rmses = [root_mean_squared_error(target[t], expected[t]) for _, t in make_folds(dataset)]
    assert validation.compute_metric_deviations()["rmse"] == pytest.approx(
        np.std(fold_rmses, ddof=1)
    )


def test_score_recipe_reuses_folds_when_groups_are_single_rows():
    dataset, messages = make_linear_dataset(40, temperature_count=1), []
    scorecard = score_recipe(
        dataset, Recipe("ridge"), progress=lambda _, text, *__: messages.append(text)
    )
    row_validation = cross_validate(dataset, Recipe("ridge", split="rows"))
    assert (scorecard.primary.split, scorecard.random_rows.split) == ("alloys", "rows")
    assert scorecard.random_rows.predicted == pytest.approx(row_validation.predicted)
    assert messages[-1] == "5 of 5 folds fitted"


def test_random_split_overestimates_r2_of_strength_paper_model(strength):
    scorecard = score_recipe(
        strength.dataset, build_strength_paper_recipes(strength.dataset)["xgboost"]
    )
    assert scorecard.primary.split == "alloys"
    assert scorecard.primary.r2 == pytest.approx(0.73, abs=0.03)
    assert scorecard.random_rows.r2 == pytest.approx(0.86, abs=0.02)
    assert scorecard.primary.training_r2 > 0.93


@pytest.mark.parametrize("recipe", [TUNED_RECIPE, Recipe()], ids=["tuned", "default"])
def test_cross_validate_does_not_leak_test_targets(recipe):
    test_rows = make_folds(DATASET)[0][1]
    corrupted_target = DATASET.target.copy()
    corrupted_target[test_rows] = np.random.default_rng(0).uniform(1, 9000, len(test_rows))
    baseline = cross_validate(DATASET, recipe)
    corrupted_result = cross_validate(replace(DATASET, target=corrupted_target), recipe)
    assert corrupted_result.predicted[test_rows].tolist() == baseline.predicted[test_rows].tolist()
    assert corrupted_result.recipes[0] == baseline.recipes[0]
    assert corrupted_result.predicted != pytest.approx(baseline.predicted)


def test_tuned_recipe_is_scored_by_nested_cross_validation():
    scorecard = score_recipe(DATASET, TUNED_RECIPE)
    assert {"alpha", "gamma", TUNED_BY} == set(scorecard.recipe.parameters)
    assert len({str(recipe.parameters) for recipe in scorecard.primary.recipes}) > 1
    assert score_recipe(DATASET, scorecard.recipe).primary is scorecard.primary
    assert cross_validate(DATASET, scorecard.recipe).rmse == scorecard.primary.rmse


def test_holdout_rows_do_not_affect_tuning_or_scores():
    scorecard = score_recipe(DATASET, TUNED_RECIPE, holdout=0.2)
    holdout_rows, alloys = scorecard.holdout.rows, get_group_labels(DATASET, "alloys")
    assert len(holdout_rows) == 24
    assert set(alloys[holdout_rows]).isdisjoint(alloys[scorecard.primary.rows])
    corrupted_target = DATASET.target.copy()
    corrupted_target[holdout_rows] *= 3
    corrupted_result = score_recipe(
        replace(DATASET, target=corrupted_target), TUNED_RECIPE, holdout=0.2
    )
    assert corrupted_result.recipe == scorecard.recipe
    assert (corrupted_result.primary.rmse, corrupted_result.random_rows.rmse) == (
        scorecard.primary.rmse,
        scorecard.random_rows.rmse,
    )
    assert corrupted_result.holdout.predicted.tolist() == scorecard.holdout.predicted.tolist()


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe(),
        Recipe("xgboost"),
        Recipe("knn", {TUNED_BY: "grid"}),
        Recipe("tree", {TUNED_BY: "grid"}),
        TUNED_RECIPE,
    ],
    ids=lambda recipe: recipe.algorithm,
)
@pytest.mark.parametrize(
    "steps", [DEFAULT_CLEANING, FILM_PAPER_CLEANING], ids=["default", "dbscan"]
)
def test_score_recipe_has_no_skill_on_shuffled_target(recipe, steps):
    dataset = make_linear_dataset(200)
    shuffled_dataset = replace(dataset, target=np.random.default_rng(0).permutation(dataset.target))
    cleaning_result = clean_dataset(shuffled_dataset, steps)
    assert cleaning_result.has_removed_outliers == (steps == FILM_PAPER_CLEANING)
    scorecard = score_recipe(cleaning_result.dataset, recipe)
    assert max(scorecard.primary.r2, scorecard.random_rows.r2) < 0.06


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        (make_linear_dataset(4), {}, "at least 5 rows"),
        (replace(DATASET, target=np.full(120, 5.0)), {}, "same measured value"),
        (DATASET, {"recipe": Recipe(split="publications")}, "allows random rows, whole alloys"),
        (DATASET, {"holdout": 0.9}, "fraction from 0 to 0.5"),
        (make_linear_dataset(3, temperature_count=3), {"holdout": 0.2}, "too few whole alloys"),
    ],
)
def test_score_recipe_rejects_invalid_input(dataset, options, message):
    with pytest.raises(ModelError, match=message):
        score_recipe(dataset, **{"recipe": Recipe("ridge")} | options)
