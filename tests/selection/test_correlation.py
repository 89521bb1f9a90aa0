import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.selection.correlation import compute_pearson_matrix, prune_correlated_features
from hea_core.selection.correlation_summary import summarize_correlations
from hea_core.selection.options import Options
from hea_core.selection.select import RIDGE_RECIPE, select_features


def test_pearson_matrix_is_nan_for_numerically_constant_column():
    columns = np.array([[1, 2, 0.1 + 0.2], [2, 1, 0.3], [3, 0, 0.3], [5, 1, 0.3]])
    r = compute_pearson_matrix(columns)
    assert r[:2, :2] == pytest.approx(np.corrcoef(columns[:, :2].T))
    assert np.isnan(r[2]).all()


@given(seed=st.integers(0, 10_000), threshold=st.floats(0.3, 0.99))
def test_pruning_retains_feature_more_correlated_with_target(seed, threshold):
    rng = np.random.default_rng(seed)
    r = compute_pearson_matrix(rng.normal(size=(30, 3)) @ rng.normal(size=(3, 9)))
    keys = "abcdefgh"
    pruned = prune_correlated_features(keys, r, threshold)
    retained_indices = [
        index for index, key in enumerate(keys) if key not in {p.feature for p in pruned}
    ]
    assert (np.abs(np.triu(r[np.ix_(retained_indices, retained_indices)], 1)) <= threshold).all()
    for entry in pruned:
        pruned_index, retained_index = keys.index(entry.feature), keys.index(entry.retained_feature)
        assert retained_index in retained_indices
        assert entry.r == r[pruned_index, retained_index] and abs(entry.r) > threshold
        assert abs(r[retained_index, -1]) >= abs(r[pruned_index, -1]) - 1e-9


def test_correlation_summary_includes_conditions_and_matches_selection(strength):
    dataset, options = strength.dataset, Options(prune_above=0.9)
    summary = summarize_correlations(dataset, RIDGE_RECIPE, options)
    table = summary.build_table().set_index("feature")
    expected = np.corrcoef(dataset.samples.conditions["temperature"], dataset.target)[0, 1]
    assert table.loc["temperature", dataset.quantity.key] == pytest.approx(expected)
    assert 0 < len(summary.pruned_features) == 20 - len(summary.candidates)
    selection = select_features(dataset, RIDGE_RECIPE, options)
    assert selection.full_subset.features == (*summary.candidates, *selection.condition_keys)
