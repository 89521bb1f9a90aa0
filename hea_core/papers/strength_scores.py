"""The strength paper's scores: its XGBoost under four splits, and its nine algorithms."""

import statistics
from collections.abc import Mapping

from hea_core.models.catalog import ALGORITHMS
from hea_core.models.published_recipes import STRENGTH_PAPER_PARAMETERS
from hea_core.models.validation import ValidationResult
from hea_core.papers.findings import Finding, FindingRow, FindingValue, PaperSection
from hea_core.papers.pipelines import (
    build_default_study,
    build_grouped_study,
    build_validated_model,
    cross_validate_default,
    cross_validate_study,
    replace_recipe,
    strength_study,
)
from hea_core.papers.published_results import STRENGTH_PAPER
from hea_core.papers.scores import (
    R2_AND_RMSE,
    RANK,
    build_rmse_finding,
    build_score_finding,
    explain_differences,
)
from hea_core.progress import Progress
from hea_core.study import Study

PUBLISHED = STRENGTH_PAPER["algorithms"]
SEED_COUNT = 10
NEAR_BEST_RMSE_FACTOR = 1.1


def reproduce_main_scores(study: Study, progress: Progress) -> PaperSection:
    grouped_study = build_grouped_study(study)
    duplicate_count = len(study.dataset) - len(grouped_study.dataset)
    variants = {
        "XGBoost, random rows": study,
        f"XGBoost, {duplicate_count} copies merged": replace_recipe(grouped_study, split="rows"),
        "XGBoost, whole alloys held out": replace_recipe(grouped_study, split="alloys"),
        "XGBoost, whole systems held out": replace_recipe(grouped_study, split="systems"),
    }
    quantity, rows = study.dataset.quantity, []
    unit = quantity.unit
    for index, (name, variant) in enumerate(variants.items()):
        progress(index / len(variants), name)
        published = PUBLISHED["scores"]["xgboost"] if variant is study else {}
        reproduced, default = _validate_seeds(variant), cross_validate_default(variant)
        findings = _compare_scores(unit, published, reproduced, default)
        reason = explain_differences(findings, _describe_dataset_difference(study))
        rows.append(FindingRow(name, findings, reason))
    rmse = [validation.rmse for validation in _validate_seeds(study)]
    return PaperSection(
        "Headline",
        "Abstract",
        f"5 folds of {len(study.dataset)} public tests. XGBoost's scores are means over "
        f"{SEED_COUNT} seeds; in the first row, RMSE runs from "
        f"{quantity.format_range(min(rmse), max(rmse))}. One alloy is tested at many temperatures, "
        "so random rows flatter: the honest test holds out whole alloys.",
        tuple(rows),
    )


def reproduce_algorithm_scores(study: Study, progress: Progress) -> PaperSection:
    unit, keys = study.dataset.quantity.unit, list(STRENGTH_PAPER_PARAMETERS)
    scores, grouped_scores = {}, {}
    for index, key in enumerate(keys):
        progress(index / len(keys), ALGORITHMS[key].name)
        variant = strength_study(key)
        scores[key] = [cross_validate_study(variant)]
        grouped_scores[key] = cross_validate_study(build_grouped_study(variant))
    # Use all seeds where a verdict depends on the score: published or near-best algorithms.
    near_best_rmse = NEAR_BEST_RMSE_FACTOR * min(results[0].rmse for results in scores.values())
    for key in keys:
        if key in PUBLISHED["scores"] or scores[key][0].rmse <= near_best_rmse:
            progress(1, f"{ALGORITHMS[key].name}, further seeds")
            scores[key] = _validate_seeds(strength_study(key))
    grouped_study = build_grouped_study(study)
    default, grouped_default = cross_validate_default(study), cross_validate_default(grouped_study)
    rmse = {key: _average_score(scores[key], "rmse") for key in keys}
    order = sorted(keys, key=rmse.__getitem__)
    published_ranks = {PUBLISHED["best"]: 1, PUBLISHED["worst"]: len(keys)}
    rows = []
    for rank, key in enumerate(order, 1):
        published = PUBLISHED["scores"].get(key, {})
        findings = _compare_scores(unit, published, scores[key], default)
        published_rank = FindingValue(published_ranks.get(key))
        rank_finding = Finding(RANK, published_rank, FindingValue(rank), decimals=0)
        reasons = [explain_differences(findings, _describe_dataset_difference(study))]
        if rank_finding.is_reproduced is False:
            other_key = order[published_ranks[key] - 1]
            reasons.append(
                f"{ALGORITHMS[other_key].name} takes its place, by "
                f"{abs(rmse[other_key] - rmse[key]):.1f} {unit} of RMSE."
            )
        grouped_rmse = build_rmse_finding(unit, grouped_scores[key], grouped_default)
        findings = (rank_finding, *findings, grouped_rmse)
        rows.append(FindingRow(ALGORITHMS[key].name, findings, " ".join(filter(None, reasons))))
    return PaperSection(
        "Nine algorithms",
        PUBLISHED["source"],
        f"The paper's tuned settings, in 5 folds of {len(study.dataset)} random rows. Its text "
        "scores only the best and the worst. Those two and the leaders are means over "
        f"{SEED_COUNT} seeds here. The last columns merge copied rows and hold out whole alloys.",
        tuple(rows),
        validated_models=(
            build_validated_model("XGBoost, random rows", study),
            build_validated_model("XGBoost, whole alloys", grouped_study),
            build_validated_model(
                "Default model, whole alloys", build_default_study(grouped_study)
            ),
        ),
    )


def _validate_seeds(study: Study) -> list[ValidationResult]:
    """Cross-validate with each seed, since its folds and subsampling can change a verdict."""
    return [cross_validate_study(replace_recipe(study, seed=seed)) for seed in range(SEED_COUNT)]


def _average_score(validations: list[ValidationResult], metric: str) -> float:
    return statistics.fmean(getattr(validation, metric) for validation in validations)


def _compare_scores(
    unit: str,
    published: Mapping[str, float],
    reproduced: list[ValidationResult],
    default: ValidationResult,
) -> tuple[Finding, ...]:
    return tuple(
        build_score_finding(
            key, unit, published.get(key), _average_score(reproduced, key), getattr(default, key)
        )
        for key in R2_AND_RMSE
    )


def _describe_dataset_difference(study: Study) -> str:
    return f"these are {len(study.dataset)} public rows, not the paper's {STRENGTH_PAPER['rows']}."
