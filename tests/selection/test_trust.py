from dataclasses import replace

import numpy as np
import pytest

from hea_core.errors import HeaError
from hea_core.models.model import fit_model
from hea_core.models.recipe import Recipe
from hea_core.models.splits import get_group_labels, make_folds
from hea_core.selection import trust
from hea_core.selection.options import Options
from hea_core.selection.select import RIDGE_RECIPE, select_features
from hea_core.selection.trust import SelectionStability, nested_errors, stability
from tests.selection.synthetic_data import make_descriptor_dataset

POOL_KEYS = ("Tm", "VEC", "G", "delta_r", "delta_G", "delta_chi", "gamma", "dH_mix", "dS_mix", "w")
EXHAUSTIVE_OPTIONS = Options(POOL_KEYS, ("exhaustive",))


def test_nested_errors_match_reference_implementation():
    dataset = make_descriptor_dataset({"VEC": 0.3, "delta_r": 0.3}, row_count=30, noise=1)
    subsets = [("VEC",), ("delta_r",), ("VEC", "delta_r")]
    folds = make_folds(dataset)

    def compute_squared_error(features, train, test):
        model = fit_model(dataset.take(train), Recipe("ridge", features=features))
        return np.square(
            model.predict_mean(dataset.samples.take(test)) - dataset.target[test]
        ).sum()

    total, best_subsets = 0, []
    for train, test in folds:
        inner_folds = [(np.setdiff1d(train, rows), rows) for _, rows in folds if rows is not test]
        best_subsets.append(
            min(
                subsets,
                key=lambda keys: sum(compute_squared_error(keys, *fold) for fold in inner_folds),
            )
        )
        total += compute_squared_error(best_subsets[-1], train, test)

    assert len(set(best_subsets)) > 1
    result = nested_errors(dataset, RIDGE_RECIPE, Options(subsets[-1], ("exhaustive",)))
    assert result["exhaustive"] == pytest.approx(np.sqrt(total / 30))


def test_nested_errors_remove_selection_bias_on_noise():
    selection_ratios, nested_ratios = [], []
    for seed in range(8):
        dataset = make_descriptor_dataset({}, row_count=15, noise=1, seed=seed)
        selection = select_features(dataset, RIDGE_RECIPE, EXHAUSTIVE_OPTIONS)
        selection_ratios.append(selection.best_subset.rmse / selection.baseline.rmse)
        nested_ratios.append(
            nested_errors(dataset, RIDGE_RECIPE, EXHAUSTIVE_OPTIONS)["exhaustive"]
            / selection.baseline.rmse
        )
    assert np.mean(selection_ratios) < 0.95
    assert np.mean(nested_ratios) > 1


def test_stability_is_high_for_signal_and_low_for_noise():
    signal_result = stability(
        make_descriptor_dataset({"dH_mix": 1, "dS_mix": 1}), RIDGE_RECIPE, EXHAUSTIVE_OPTIONS
    )
    frequencies = signal_result.table().set_index("feature")["suggested"]
    assert signal_result.resample_count == 20
    assert frequencies[["dH_mix", "dS_mix"]].tolist() == [1, 1]
    assert frequencies.drop(["dH_mix", "dS_mix"]).max() < 0.3
    assert signal_result.compute_jaccard_index("suggested") > 0.8
    noise_results = [
        stability(make_descriptor_dataset({}, noise=1, seed=seed), RIDGE_RECIPE, EXHAUSTIVE_OPTIONS)
        for seed in range(4)
    ]
    assert np.mean([result.compute_jaccard_index("suggested") for result in noise_results]) < 0.4


def test_stability_computes_frequencies_and_jaccard_index():
    selected_features = frozendict(m=(frozenset("ab"), frozenset("a"), frozenset("ab")))
    result = SelectionStability(("a", "b", "c"), selected_features)
    assert result.table()["m"].tolist() == pytest.approx([1, 2 / 3, 0])
    assert result.compute_jaccard_index("m") == pytest.approx((0.5 + 1 + 0.5) / 3)


def test_resamples_preserve_groups_and_repeat_pruning(strength, monkeypatch):
    selector_calls, selector_class = [], trust.FeatureSelector

    def record_selector(pool, recipe, options, split, folds):
        selector_calls.append((pool, folds))
        return selector_class(pool, recipe, options, split, folds)

    monkeypatch.setattr(trust, "FeatureSelector", record_selector)
    stability(strength.dataset, RIDGE_RECIPE, Options(methods=("forward",), prune_above=0.8), 4)

    alloy_by_line = dict(
        zip(strength.dataset.lines, get_group_labels(strength.dataset, "alloys"), strict=True)
    )
    for pool, folds in selector_calls:
        alloys = np.array([alloy_by_line[line] for line in pool.dataset.lines])
        assert len(alloys) == sum(alloy in alloys for alloy in alloy_by_line.values())
        assert all(set(alloys[train]).isdisjoint(alloys[test]) for train, test in folds)
    assert len({pool.pruned_features for pool, _ in selector_calls}) == 4


def test_nested_errors_require_three_folds():
    dataset = replace(
        make_descriptor_dataset({"VEC": 1}, row_count=20),
        sources=np.array(["a", "b"] * 10, dtype=object),
    )
    with pytest.raises(HeaError, match="at least 3 folds; holding out whole publications gives 2"):
        nested_errors(dataset, Recipe("ridge", split="publications"), EXHAUSTIVE_OPTIONS)
