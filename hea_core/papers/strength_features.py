"""The strength paper's feature analysis: one correlation and the SHAP ranking."""

import numpy as np

from hea_core.chemistry.descriptors import describe
from hea_core.explain.explanation import Explanation
from hea_core.explain.values import explain
from hea_core.papers.findings import Finding, FindingRow, FindingValue, PaperSection
from hea_core.papers.pipelines import build_default_study
from hea_core.papers.published_results import STRENGTH_PAPER
from hea_core.papers.scores import RANK, format_relative_change
from hea_core.progress import Progress
from hea_core.quantities import Quantity
from hea_core.selection.correlation import compute_pearson_matrix
from hea_core.study import Study

PUBLISHED = STRENGTH_PAPER["shap"]
CORRELATION_TOLERANCE = 0.02
IMPORTANCE_TOLERANCE = 0.15  # A fraction of the published value.
# Above this |r|, tree models use two inputs interchangeably.
COLLINEARITY_THRESHOLD = 0.7


def reproduce_correlation(study: Study, progress: Progress) -> PaperSection:
    published = STRENGTH_PAPER["correlation"]
    columns = describe(study.dataset.alloys, ("Tm", "density"))
    r = float(compute_pearson_matrix(np.column_stack(list(columns.values())))[0, 1])
    finding = Finding(
        Quantity("r", "Pearson r"),
        FindingValue(published["r"]),
        FindingValue(r),
        tolerance=CORRELATION_TOLERANCE,
        decimals=2,
    )
    limit = published["pruned_above"]
    outcome = "drop one of the two" if abs(r) > limit else "keep both"
    reason = f"The paper's limit of {limit} would {outcome} here."
    if not finding.is_reproduced:
        reason = f"It depends on the alloys, and these are not the paper's. {reason}"
    return PaperSection(
        "Melting point and density",
        published["source"],
        f"Over all {len(study.dataset)} rows. The paper drops the melting point for this "
        "correlation, and so does our run of it.",
        (FindingRow("Mean melting point against density", (finding,), reason),),
    )


def reproduce_shap_ranking(study: Study, progress: Progress) -> PaperSection:
    reproduced = explain(study.model)
    default = explain(build_default_study(study).model, progress)
    threshold = PUBLISHED["others_below"]
    columns = [i for i in reproduced.ranking if reproduced.importance[i] > threshold]
    keys = dict.fromkeys([*PUBLISHED["importance"], *(reproduced.features[i].key for i in columns)])
    return PaperSection(
        "SHAP ranking",
        PUBLISHED["source"],
        f"Inputs over the paper's threshold of {threshold} MPa, there or here. The default model "
        f"shares the same effects among {len(default.features)} inputs rather than "
        f"{len(study.model.features)}.",
        tuple(_build_importance_row(key, reproduced, default) for key in keys),
        explanation=reproduced,
    )


def _build_importance_row(key: str, reproduced: Explanation, default: Explanation) -> FindingRow:
    published = PUBLISHED["importance"].get(key)
    rank, importance = _get_rank_and_importance(reproduced, key)
    default_rank, default_importance = _get_rank_and_importance(default, key)
    quantity = Quantity("shap", "Mean |SHAP|", reproduced.target.unit)
    if published is None:
        # The paper reports only that these features are below its threshold.
        published_value = FindingValue(text=f"under {PUBLISHED['others_below']}")
        published_rank, importance = FindingValue(), FindingValue(importance.number, "above")
    else:
        published_value = FindingValue(published)
        published_rank = FindingValue(list(PUBLISHED["importance"]).index(key) + 1)
    values = published_value, importance, default_importance
    shap_finding = Finding(quantity, *values, IMPORTANCE_TOLERANCE * (published or 0), decimals=0)
    rank_finding = Finding(RANK, published_rank, rank, default_rank, decimals=0)
    is_reproduced = shap_finding.is_reproduced and rank_finding.is_reproduced
    reason = "" if is_reproduced else _explain_difference(reproduced, key)
    if published and not shap_finding.is_reproduced:
        reason = f"Ours is {format_relative_change(importance.number or 0, published)}. {reason}"
    feature = reproduced.features[reproduced.get_column_index(key)]
    return FindingRow(f"{feature.name}, {feature.symbol}", (rank_finding, shap_finding), reason)


def _get_rank_and_importance(
    explanation: Explanation, key: str
) -> tuple[FindingValue, FindingValue]:
    """Return the one-based rank and the mean |SHAP| of feature `key`."""
    if key not in (feature.key for feature in explanation.features):
        return FindingValue(text="not an input"), FindingValue(text="not an input")
    column = explanation.get_column_index(key)
    rank = explanation.ranking.tolist().index(column) + 1
    return FindingValue(rank), FindingValue(float(explanation.importance[column]))


def _explain_difference(explanation: Explanation, key: str) -> str:
    column = explanation.get_column_index(key)
    r = np.nan_to_num(compute_pearson_matrix(explanation.inputs)[column])
    r[column] = 0
    collinear_column = int(np.abs(r).argmax())
    if abs(r[collinear_column]) < COLLINEARITY_THRESHOLD:
        return "SHAP describes the training rows, and these are not the paper's."
    feature = explanation.features[collinear_column]
    return (
        f"The rows are not the paper's, and here it moves with {feature.symbol or feature.name} "
        f"(|r| = {abs(r[collinear_column]):.2f}), so the trees can credit either."
    )
