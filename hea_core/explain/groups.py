"""Groups of correlated features, whose individual SHAP values are not identifiable."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd
lazy from scipy.cluster.hierarchy import fcluster, linkage

from hea_core.arrays import FloatArray
from hea_core.cache import cached
from hea_core.datasets.dataset import Dataset
from hea_core.errors import HeaError
from hea_core.explain.explanation import Explanation
from hea_core.models.features import FeatureEncoder, find_varying_columns, get_feature_quantities
from hea_core.models.model import FittedModel
from hea_core.quantities import Quantity
from hea_core.selection.correlation import compute_pearson_matrix

DEFAULT_CORRELATION_THRESHOLD = 0.8
MAX_NAMED_MEMBERS = 3


@dataclass(frozen=True)
class FeatureGroup:
    members: tuple[Quantity, ...]  # The first is the most correlated with the others.
    min_abs_correlation: float = 1.0  # Over all pairs of members.
    anticorrelated_members: tuple[Quantity, ...] = ()  # Negatively correlated with the first.

    @property
    def symbols(self) -> list[str]:
        """The members' symbols, with a minus sign on those anticorrelated with the first."""
        return [
            ("−" if member in self.anticorrelated_members else "") + (member.symbol or member.name)
            for member in self.members
        ]

    @property
    def quantity(self) -> Quantity:
        """The group as one feature, whose value is that of its first member."""
        first, symbols = self.members[0], self.symbols
        if len(symbols) == 1:
            return first
        omitted_count = len(symbols) - MAX_NAMED_MEMBERS
        suffix = f" + {omitted_count} more" if omitted_count > 0 else ""
        label = ", ".join(symbols[:MAX_NAMED_MEMBERS]) + suffix
        # The first member's name would mislead, because its own SHAP values may be small.
        return replace(first, name=f"Group of {label}", symbol=label)


def correlated_groups(
    model: FittedModel, threshold: float = DEFAULT_CORRELATION_THRESHOLD
) -> tuple[FeatureGroup, ...]:
    """Return groups of two or more features in which all pairs are strongly correlated.

    Uses complete linkage, so that a chain of correlations cannot join two unrelated features.

    Args:
        model: A fitted model, such as `Study.model`.
        threshold: The minimum Pearson |r| between any two members of a group.
    """
    if not 0 < threshold <= 1:
        raise HeaError(f"threshold must be above 0 and at most 1, not {threshold:g}.")
    features, correlations = _compute_feature_correlations(model.dataset, model.encoder)
    if len(features) < 2:
        return ()
    abs_correlations = np.abs(correlations)
    distances = 1 - abs_correlations[np.triu_indices(len(features), 1)]
    labels = fcluster(linkage(distances, "complete"), 1 - threshold + 1e-12, "distance")
    groups = []
    for label in dict.fromkeys(labels):
        indices = np.flatnonzero(labels == label)
        group_correlations = abs_correlations[np.ix_(indices, indices)]
        order = indices[np.argsort(-group_correlations.sum(axis=1).round(9), kind="stable")]
        members = tuple(features[i] for i in order)
        anticorrelated = tuple(compress(members, correlations[order[0], order] < 0))
        groups.append(FeatureGroup(members, float(group_correlations.min()), anticorrelated))
    return tuple(group for group in groups if len(group.members) > 1)


@cached(16)
def _compute_feature_correlations(
    dataset: Dataset, encoder: FeatureEncoder
) -> tuple[tuple[Quantity, ...], FloatArray]:
    """Return the non-constant numeric features and their Pearson correlation matrix."""
    matrix = encoder.encode(dataset.samples)
    is_numeric = [key not in encoder.categories for key in encoder.keys]
    is_usable = find_varying_columns(matrix) & is_numeric
    features = tuple(compress(get_feature_quantities(dataset, encoder.keys), is_usable))
    return features, compute_pearson_matrix(matrix[:, is_usable])


def grouped(explanation: Explanation, groups: tuple[FeatureGroup, ...]) -> Explanation:
    """Return `explanation` with the SHAP values of each group summed into one feature.

    Args:
        explanation: An ungrouped result of `explain` or `explain_samples`.
        groups: The result of `correlated_groups` for the same model.
    """
    grouped_keys = {member.key for group in groups for member in group.members}
    singletons = [
        FeatureGroup((feature,))
        for feature in explanation.features
        if feature.key not in grouped_keys
    ]
    all_groups = [*groups, *singletons]
    input_columns = [explanation.get_column_index(group.members[0].key) for group in all_groups]
    return replace(
        explanation,
        features=tuple(group.quantity for group in all_groups),
        inputs=explanation.inputs[:, input_columns],
        values=np.column_stack([_sum_member_values(explanation, group) for group in all_groups]),
        group_members=frozendict({group.members[0].key: group.members for group in groups}),
    )


def build_group_table(explanation: Explanation, groups: tuple[FeatureGroup, ...]) -> pd.DataFrame:
    """Return each group's importance, both as one feature and as the sum over its members.

    `mean_abs_shap_apart` far above `mean_abs_shap_together` means that the members' values cancel.
    """
    rows = [
        (
            ", ".join(group.symbols),
            group.min_abs_correlation,
            np.abs(_sum_member_values(explanation, group)).mean(),
            explanation.importance[_get_member_columns(explanation, group)].sum(),
        )
        for group in groups
    ]
    columns = ["features", "weakest_abs_r", "mean_abs_shap_together", "mean_abs_shap_apart"]
    table = pd.DataFrame(rows, columns=columns)
    return table.sort_values("mean_abs_shap_together", ascending=False, ignore_index=True)


def _get_member_columns(explanation: Explanation, group: FeatureGroup) -> list[int]:
    return [explanation.get_column_index(member.key) for member in group.members]


def _sum_member_values(explanation: Explanation, group: FeatureGroup) -> FloatArray:
    return explanation.values[:, _get_member_columns(explanation, group)].sum(axis=1)
