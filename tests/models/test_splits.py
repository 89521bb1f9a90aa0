from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.chemistry.alloys import Alloys
from hea_core.errors import ModelError
from hea_core.models import splits
from tests.models.synthetic import make_dataset_from_fractions, make_linear_dataset


def test_strength_example_is_split_by_alloy_into_five_folds(strength):
    choice = splits.choose_split(strength.dataset)
    assert choice.split == "alloys"
    assert "395 rows come from 125 alloys" in choice.reason
    assert [len(test) for _, test in splits.make_folds(strength.dataset)] == pytest.approx(
        [79] * 5, abs=6
    )
    assert splits.get_group_labels(strength.dataset, "systems").max() + 1 == 63


def test_hardness_example_is_split_by_alloy(hardness):
    assert splits.choose_split(hardness.dataset).split == "alloys"
    assert splits.get_default_fold_count(hardness.dataset) == 5


def test_films_example_is_split_into_ten_regions(films):
    assert splits.choose_split(films.dataset).split == "regions"
    regions = splits.get_group_labels(films.dataset, "regions")
    regions_by_fold = [set(regions[test]) for _, test in splits.make_folds(films.dataset)]
    assert [len(fold_regions) for fold_regions in regions_by_fold] == [1] * 10
    assert len(splits.make_folds(films.dataset, "rows")) == 10


def test_regions_match_composition_clusters():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(10), 12)
    fractions = 0.5 * np.eye(10)[cluster] + 0.05 + rng.uniform(0, 0.01, (120, 10))
    dataset = make_dataset_from_fractions(fractions / fractions.sum(axis=1, keepdims=True))
    assert splits.choose_split(dataset).split == "regions"
    regions = splits.get_group_labels(dataset, "regions")
    assert len(set(zip(cluster, regions, strict=True))) == len(set(regions)) == 10


@given(
    alloy_count=st.integers(3, 40),
    temperature_count=st.integers(1, 4),
    split=st.sampled_from(["rows", "alloys", "regions", "publications"]),
    seed=st.integers(0, 5),
)
def test_make_folds_partitions_rows_by_group(alloy_count, temperature_count, split, seed):
    dataset = make_linear_dataset(alloy_count, temperature_count)
    papers = np.array([f"paper {row % 7}" for row in range(len(dataset))], dtype=object)
    dataset = replace(dataset, sources=papers)
    folds = splits.make_folds(dataset, split, seed)
    labels = splits.get_group_labels(dataset, split, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(dataset)))
    for train, test in folds:
        assert len(train) + len(test) == len(dataset)
        assert len(test) > 0
        assert set(labels[train]).isdisjoint(labels[test])


def test_make_folds_is_determined_by_seed():
    dataset = make_linear_dataset(40)

    def get_first_test_rows(seed):
        return splits.make_folds(dataset, seed=seed)[0][1].tolist()

    assert get_first_test_rows(1) == get_first_test_rows(1) != get_first_test_rows(2)


def test_alloy_labels_ignore_rounding_but_not_trace_elements():
    rows = [[1 / 3, 1 / 3, 1 / 3, 0], [0.333, 0.333, 0.334, 0], [0.333, 0.333, 0.333, 0.001]]
    rows.append([0.34, 0.33, 0.33, 0])
    labels = splits.compute_alloy_labels(Alloys(("Mo", "Nb", "Ta", "C"), np.array(rows)))
    assert labels.tolist() == [0, 0, 1, 2]


def test_alloy_labels_do_not_merge_transitively():
    mo = np.linspace(0.1, 0.9, 801)
    labels = splits.compute_alloy_labels(Alloys(("Mo", "W"), np.column_stack([mo, 1 - mo])))
    assert np.bincount(labels).max() <= 3


def test_single_alloy_allows_only_row_split():
    dataset = make_linear_dataset(1, temperature_count=6)
    assert splits.list_usable_splits(dataset) == ("rows",)
    assert splits.resolve_usable_split(dataset, "systems") == "rows"
    assert len(splits.make_folds(dataset)) == 5
    with pytest.raises(ModelError, match="whole alloys takes at least 2"):
        splits.make_folds(dataset, "alloys")


def test_make_folds_balances_large_dataset():
    folds = splits.make_folds(make_linear_dataset(100_000))
    assert [len(test) for _, test in folds] == pytest.approx([20_000] * 5, rel=0.25)
