import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.explain import coalitions
from hea_core.explain.coalitions import (
    compute_shapley_values,
    enumerate_coalitions,
    sample_antithetic_permutations,
)
from hea_core.progress import CancelledError


def predict_nonlinear(rows):
    return np.sin(rows.sum(axis=1)) + rows.prod(axis=1) + np.abs(rows[:, 0])


def compute_reference_values(predict, row, background):
    values = np.zeros(len(row))
    permutations = list(itertools.permutations(range(len(row))))
    for permutation in permutations:
        masked_rows = background.copy()
        for feature in permutation:
            previous_mean = predict(masked_rows).mean()
            masked_rows[:, feature] = row[feature]
            values[feature] += predict(masked_rows).mean() - previous_mean
    return values / len(permutations)


@st.composite
def generate_games(draw, max_feature_count):
    """Generate rows and a background with few distinct values, so that masked rows repeat."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    feature_count = draw(st.integers(1, max_feature_count))
    level_count = draw(st.sampled_from([2, 3, 1000]))
    return [
        rng.integers(level_count, size=(draw(st.integers(1, 4)), feature_count)) / level_count - 0.5
        for _ in range(2)
    ]


@given(generate_games(max_feature_count=4))
def test_enumerated_coalitions_match_shapley_definition(game):
    rows, background = game
    values = compute_shapley_values(
        predict_nonlinear, rows, enumerate_coalitions(background), workers=1
    )
    expected = [compute_reference_values(predict_nonlinear, row, background) for row in rows]
    np.testing.assert_allclose(values, expected, atol=1e-12)


@given(generate_games(max_feature_count=12), st.integers(1, 3))
def test_antithetic_permutations_are_additive(game, pair_count):
    rows, background = game
    values = compute_shapley_values(
        predict_nonlinear, rows, sample_antithetic_permutations(background, pair_count), workers=1
    )
    expected_sums = predict_nonlinear(rows) - predict_nonlinear(background).mean()
    np.testing.assert_allclose(values.sum(axis=1), expected_sums, atol=1e-12)


@given(generate_games(max_feature_count=7))
def test_one_antithetic_pair_is_exact_for_pairwise_interactions(game):
    rows, background = game

    def predict_pairwise(matrix):
        return np.exp(matrix).sum(axis=1) ** 2

    np.testing.assert_allclose(
        compute_shapley_values(
            predict_pairwise, rows, sample_antithetic_permutations(background), workers=1
        ),
        compute_shapley_values(predict_pairwise, rows, enumerate_coalitions(background), workers=1),
        atol=1e-10,
    )


@pytest.fixture
def game():
    rng = np.random.default_rng(1)
    return rng.normal(size=(20, 6)), rng.normal(size=(8, 6))


def test_antithetic_permutations_converge_to_exact_values(game):
    rows, background = game
    exact_values = compute_shapley_values(predict_nonlinear, rows, enumerate_coalitions(background))
    designs = [sample_antithetic_permutations(background, pair_count) for pair_count in (2, 200)]
    small_sample_error, large_sample_error = (
        np.std(compute_shapley_values(predict_nonlinear, rows, design) - exact_values)
        for design in designs
    )
    # For an unbiased estimator, 100 times as many permutations give a tenth of the error.
    assert large_sample_error < small_sample_error / 6


def test_shapley_values_are_independent_of_batching_and_threads(game, monkeypatch):
    rows, background = game
    design = sample_antithetic_permutations(background)
    expected = compute_shapley_values(predict_nonlinear, rows, design, workers=1)
    np.testing.assert_allclose(
        compute_shapley_values(predict_nonlinear, rows[7:8], design), expected[7:8]
    )
    monkeypatch.setattr(coalitions, "MAX_MASKED_ROWS_PER_BLOCK", 300)
    monkeypatch.setattr(coalitions, "BATCH_ROWS", 50)
    fractions = []
    batched_values = compute_shapley_values(
        predict_nonlinear, rows, design, lambda fraction, *_: fractions.append(fraction), workers=2
    )
    np.testing.assert_allclose(batched_values, expected)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_shapley_values_deduplicate_masked_rows(game):
    rows, background = game
    rows[:, 1:] = rows[0, 1:]  # One alloy at twenty temperatures.
    predicted_rows = []

    def predict(matrix):
        predicted_rows.extend(map(tuple, matrix))
        return predict_nonlinear(matrix)

    design = sample_antithetic_permutations(background)
    compute_shapley_values(predict, rows, design, workers=1)
    assert len(predicted_rows) == len(set(predicted_rows)) < 0.55 * len(rows) * len(design)


def test_progress_callback_cancels_computation(game):
    def cancel(*_):
        raise CancelledError

    with pytest.raises(CancelledError):
        compute_shapley_values(
            predict_nonlinear, game[0], sample_antithetic_permutations(game[1]), cancel
        )
