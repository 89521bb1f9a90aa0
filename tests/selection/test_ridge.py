from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from hea_core.selection import subset_enumeration
from hea_core.selection.ridge import RidgeFold, RidgeFolds

CANDIDATE_COUNT = 6


def make_collinear_rows(seed, row_count, fixed_column_count):
    """Return rows with duplicate, dependent and constant columns, and a target often near zero."""
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(row_count, CANDIDATE_COUNT + fixed_column_count))
    inputs[:, 2] = inputs[:, 0]
    inputs[:, 3] = 7.0
    inputs[:, 5] = inputs[:, 1] - 2 * inputs[:, 4]
    target = np.maximum(1 + inputs[:, 0] + inputs[:, -1] + 0.3 * rng.normal(size=row_count), 0)
    return np.column_stack([inputs, target])


def compute_reference_error(train, test, subset, alpha, is_clipped):
    columns = [*subset, *range(CANDIDATE_COUNT, train.shape[1] - 1)]
    predictions = np.full(len(test), train[:, -1].mean())
    if columns:
        model = Ridge(alpha, solver="svd").fit(train[:, columns], train[:, -1])
        predictions = model.predict(test[:, columns])
    return np.square(
        (np.maximum(predictions, 0) if is_clipped else predictions) - test[:, -1]
    ).sum()


@given(
    seed=st.integers(0, 10_000),
    row_count=st.integers(9, 60),
    fixed_column_count=st.integers(0, 2),
    alpha=st.sampled_from([1e-6, 1e-3, 1.0, 100.0]),
    is_clipped=st.booleans(),
    subset=st.sets(st.integers(0, CANDIDATE_COUNT - 1)).map(sorted),
)
def test_enumeration_and_batch_errors_match_scikit_learn(
    seed, row_count, fixed_column_count, alpha, is_clipped, subset
):
    table = make_collinear_rows(seed, row_count, fixed_column_count)
    train, test = table[5:], table[:5]
    fold = RidgeFold.from_rows(train, test, fixed_column_count, alpha, is_clipped)
    expected = pytest.approx(
        compute_reference_error(train, test, subset, alpha, is_clipped), rel=1e-6, abs=1e-7
    )

    totals = np.zeros(2**CANDIDATE_COUNT)
    subset_enumeration.add_squared_errors(fold, totals)

    assert totals[sum(1 << column for column in subset)] == expected
    assert (
        RidgeFolds([fold]).compute_squared_errors(np.array([subset], dtype=int))[0, 0] == expected
    )


@pytest.mark.parametrize(
    "max_batch_values", [1, 200, 2**15], ids=["recursive", "mixed", "vectorised"]
)
def test_subset_enumeration_matches_brute_force(monkeypatch, max_batch_values):
    monkeypatch.setattr(subset_enumeration, "MAX_BATCH_VALUES", max_batch_values)
    table = make_collinear_rows(1, 80, fixed_column_count=2)
    train, test = table[30:], table[:30]
    fold = RidgeFold.from_rows(train, test, 2, 0.5, is_clipped=True)
    assert 0 < len(fold.clippable_rows) < len(test)

    totals = np.zeros(2**CANDIDATE_COUNT)
    subset_enumeration.add_squared_errors(fold, totals)

    for size in range(CANDIDATE_COUNT + 1):
        for subset in combinations(range(CANDIDATE_COUNT), size):
            expected = compute_reference_error(train, test, subset, 0.5, is_clipped=True)
            assert totals[sum(1 << c for c in subset)] == pytest.approx(expected, rel=1e-11)


def test_disable_clipping_matches_unclipped_ridge():
    table = make_collinear_rows(1, 80, fixed_column_count=0)
    fold = RidgeFold.from_rows(table[30:], table[:30], 0, 0.5, is_clipped=True)
    folds = RidgeFolds([fold, fold.disable_clipping()])
    clipped_error, unclipped_error = folds.compute_squared_errors(np.array([[0, 5]]))[0]
    assert unclipped_error == pytest.approx(
        compute_reference_error(table[30:], table[:30], [0, 5], 0.5, is_clipped=False)
    )
    assert clipped_error < 0.9 * unclipped_error
