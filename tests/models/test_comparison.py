from dataclasses import replace

import numpy as np
import pytest

from hea_core.errors import ModelError
from hea_core.models.catalog import ALGORITHMS, Algorithm
from hea_core.models.comparison import MODEL_NAMES, Plan, compare, is_tied_with_best
from hea_core.models.leaderboard import HOLDOUT_SPLIT_NAME, OUTLIERS_REMOVED_NOTE, leaderboard
from hea_core.models.recipe import Recipe
from hea_core.models.validation import cross_validate
from hea_core.progress import CancelledError
from tests.models.synthetic import make_linear_dataset

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

DATASET = make_linear_dataset(25, temperature_count=2)


def test_compare_scores_every_model_on_fifteen_rows():
    comparison = compare(make_linear_dataset(15), Plan())
    assert {entry.key for entry in comparison.entries if entry.card} == set(MODEL_NAMES)
    scores = {entry.key: entry.card.primary for entry in comparison.entries}
    errors = [validation.rmse for validation in scores.values()]
    assert errors == sorted(errors)
    assert scores["mean"].r2 < 0 < 0.8 < scores["ridge"].r2
    tied_keys = {entry.key for entry in comparison.entries if entry.is_tied}
    assert comparison.entries[0].key in tied_keys
    assert "mean" not in tied_keys


def test_compare_depends_on_seed_but_not_worker_count():
    plan = Plan(("default", "svr", "tree", "neural_network"), "bayesian")
    serial, parallel = (
        leaderboard(compare(DATASET, plan, Recipe(split="rows"), workers=workers))
        for workers in (1, 2)
    )
    assert serial.drop(columns="seconds").equals(parallel.drop(columns="seconds"))
    other_seed_table = leaderboard(
        compare(DATASET, Plan(("default",)), Recipe(split="rows", seed=1))
    )
    assert other_seed_table["rmse"][0] not in serial["rmse"].tolist()


def test_compare_reports_partial_results_and_can_be_cancelled():
    progress_calls = []

    def progress(fraction, message, partial=None):
        keys = [entry.key for entry in partial.entries] if partial else []
        progress_calls.append((fraction, keys))
        if len(keys) == 2:
            raise CancelledError

    with pytest.raises(CancelledError):
        compare(DATASET, Plan(("mean", "ridge", "forest", "xgboost"), "grid"), progress=progress)
    fractions, partial_rankings = zip(*progress_calls, strict=True)
    assert list(fractions) == sorted(fractions)
    assert ["mean"] in partial_rankings
    assert partial_rankings[-1] == ["ridge", "mean"]


def test_leaderboard_reports_failed_algorithm(monkeypatch):
    def raise_library_error(parameters, row_count, seed):
        raise RuntimeError("libomp is missing")

    monkeypatch.setitem(ALGORITHMS, "lasso", Algorithm.from_estimator("Lasso", raise_library_error))
    table = leaderboard(compare(DATASET, Plan(("ridge", "lasso", "knn")), workers=1))
    rows = table[table["split"] == "alloys"].set_index("model")
    assert rows.index.tolist() == ["ridge", "knn", "lasso"]
    assert "libomp is missing" in rows.loc["lasso", "note"]
    assert rows["rmse"].isna().tolist() == [False, False, True]


def test_leaderboard_lists_splits_parameters_and_outlier_note():
    comparison = compare(DATASET, Plan(("ridge",), "grid", ("x_Mo", "x_Nb"), holdout=0.2))
    table, scorecard = (
        leaderboard(comparison, has_removed_outliers=True),
        comparison.entries[0].card,
    )
    assert table["split"].tolist() == ["alloys", "rows", HOLDOUT_SPLIT_NAME]
    assert table["rows"].tolist() == [40, 40, 10]
    assert table["rmse"].tolist() == [
        scorecard.primary.rmse,
        scorecard.random_rows.rmse,
        scorecard.holdout.rmse,
    ]
    assert set(table["parameters"]) == {f"alpha={scorecard.recipe.parameters['alpha']}"}
    assert set(table["note"]) == {OUTLIERS_REMOVED_NOTE}
    assert scorecard.recipe.features == ("x_Mo", "x_Nb")


def test_is_tied_with_best_bootstraps_groups():
    template = cross_validate(make_linear_dataset(400), Recipe("mean"))
    rng = np.random.default_rng(0)
    base_residuals = rng.normal(0, 10, 400)

    def with_residuals(errors):
        return replace(template, residuals=errors)

    best, rows = with_residuals(base_residuals), np.arange(400)
    assert is_tied_with_best(best, best, rows)
    assert is_tied_with_best(with_residuals(rng.permutation(base_residuals) * 1.01), best, rows)
    assert not is_tied_with_best(with_residuals(1.05 * base_residuals), best, rows)
    assert not is_tied_with_best(with_residuals(np.r_[1e4, base_residuals[1:]]), best, rows)
    # Forty independent rows are significant; the same rows as one group are not.
    one_inaccurate_group = with_residuals(
        np.where(rows < 40, 1.5 * base_residuals, 0.999 * base_residuals)
    )
    assert not is_tied_with_best(one_inaccurate_group, best, rows)
    assert is_tied_with_best(one_inaccurate_group, best, rows // 40)


def test_invalid_plan_raises_model_error():
    with pytest.raises(ModelError, match="no model called 'boost'"):
        Plan(("ridge", "boost"))
    with pytest.raises(ModelError, match="no feature x_Fe"):
        compare(DATASET, Plan(features=("x_Fe",)))
