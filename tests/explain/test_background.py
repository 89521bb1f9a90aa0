import numpy as np

from hea_core.explain.background import select_background_rows


def test_background_rows_match_mean_better_than_larger_random_sample():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.exponential(size=(500, 5)), np.ones(500)])
    prediction = inputs[:, 0] * inputs[:, 1]
    table = np.column_stack([inputs, prediction])

    def compute_mean_error(rows):
        return np.linalg.norm(table[rows].mean(axis=0) - table.mean(axis=0))

    background_rows = select_background_rows(inputs, prediction, 32)
    assert len(set(background_rows)) == 32
    assert compute_mean_error(background_rows) < np.median(
        [compute_mean_error(rng.permutation(500)[:96]) for _ in range(50)]
    )


def test_background_indices_are_unique_for_identical_rows():
    assert len(set(select_background_rows(np.ones((50, 3)), np.ones(50), 32))) == 32
