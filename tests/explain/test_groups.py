import itertools

import numpy as np
import pytest

from hea_core.errors import HeaError
from hea_core.explain.groups import build_group_table, correlated_groups, grouped
from hea_core.explain.values import explain
from hea_core.models.model import fit_model
from hea_core.models.recipe import Recipe
from tests.explain.synthetic_data import make_linear_dataset


@pytest.fixture(scope="module")
def ridge_model():
    return fit_model(make_linear_dataset(), Recipe("ridge"))


@pytest.mark.parametrize("threshold", [0.7, 0.9, 0.99])
def test_group_pairs_meet_correlation_threshold(ridge_model, threshold):
    columns = dict(
        zip(ridge_model.features, ridge_model.encode(ridge_model.dataset.samples).T, strict=True)
    )
    groups = correlated_groups(ridge_model, threshold)
    assert groups
    for group in groups:
        pairs = itertools.combinations(group.members, 2)
        min_correlation = min(abs(np.corrcoef(columns[a], columns[b])[0, 1]) for a, b in pairs)
        assert group.min_abs_correlation == pytest.approx(min_correlation)
        assert min_correlation >= threshold
        assert not {"temperature", "processing"} & {member.key for member in group.members}


def test_correlated_groups_join_elastic_descriptors(ridge_model):
    # Young's modulus and F are both nearly proportional to the shear modulus.
    groups = [
        {member.key for member in group.members} for group in correlated_groups(ridge_model, 0.9)
    ]
    assert any({"G", "E", "F"} <= group for group in groups)


def test_correlated_groups_exclude_independent_features(linear_model):
    assert correlated_groups(linear_model) == ()
    for key in ("processing", "VEC"):
        model = fit_model(make_linear_dataset(), Recipe("ridge", features=(key,)))
        assert correlated_groups(model) == ()


def test_grouped_sums_member_values(ridge_model):
    explanation, groups = explain(ridge_model), correlated_groups(ridge_model)
    grouped_explanation = grouped(explanation, groups)
    assert len(grouped_explanation.features) == len(explanation.features) - sum(
        len(g.members) - 1 for g in groups
    )
    np.testing.assert_allclose(
        grouped_explanation.base + grouped_explanation.values.sum(axis=1), explanation.prediction
    )
    members = [explanation.get_column_index(member.key) for member in groups[0].members]
    np.testing.assert_allclose(
        grouped_explanation.values[:, 0], explanation.values[:, members].sum(axis=1)
    )
    table = (
        build_group_table(explanation, groups)
        .set_index("features")
        .loc[", ".join(groups[0].symbols)]
    )
    assert table["mean_abs_shap_together"] == pytest.approx(grouped_explanation.importance[0])
    assert table["mean_abs_shap_apart"] == pytest.approx(explanation.importance[members].sum())


def test_correlated_groups_reject_invalid_threshold(ridge_model):
    with pytest.raises(HeaError, match=r"1\.5"):
        correlated_groups(ridge_model, 1.5)


def test_group_symbols_mark_anticorrelated_members():
    model = fit_model(
        make_linear_dataset(), Recipe("ridge", features=("VEC", "G", "x_Ta", "x_Nb", "density"))
    )
    columns = dict(zip(model.features, model.encode(model.dataset.samples).T, strict=True))
    anticorrelation_flags = []
    for group in correlated_groups(model, 0.5):
        for member, symbol in zip(group.members, group.symbols, strict=True):
            is_anticorrelated = np.corrcoef(columns[group.members[0]], columns[member])[0, 1] < 0
            assert symbol.startswith("−") == is_anticorrelated
            anticorrelation_flags.append(is_anticorrelated)
    assert any(anticorrelation_flags)
