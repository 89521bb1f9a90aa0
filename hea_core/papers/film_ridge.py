"""The film paper's final ridge model: its scores, its residuals and the effect of DBSCAN."""

from dataclasses import replace

import numpy as np

from hea_core.arrays import RowSelector
from hea_core.datasets.cleaning_steps import RemoveDbscanOutliers
from hea_core.models.diagnostics import compute_moments
from hea_core.models.validation import ValidationResult
from hea_core.papers import film_sensitivity
from hea_core.papers.findings import Finding, FindingRow, FindingValue, PaperSection
from hea_core.papers.pipelines import (
    build_default_study,
    build_grouped_study,
    build_twenty_descriptor_study,
    build_validated_model,
    cross_validate_default,
    cross_validate_study,
)
from hea_core.papers.published_results import FILM_PAPER
from hea_core.papers.scores import (
    METRICS,
    R2_AND_RMSE,
    build_score_finding,
    build_score_findings,
    explain_differences,
    format_relative_change,
)
from hea_core.progress import Progress
from hea_core.quantities import Quantity
from hea_core.study import Study

# The variance of each sample moment times the row count, for standard normal residuals.
MOMENT_VARIANCES = frozendict(mean=1, skewness=6, kurtosis=24)
HARDEST_FILM_COUNT = 10


def reproduce_final_ridge(study: Study, progress: Progress) -> PaperSection:
    published, quantity = FILM_PAPER["final"], study.dataset.quantity
    unit, grouped_study = quantity.unit, build_grouped_study(study)
    ridge, default = cross_validate_study(study), cross_validate_default(study)
    test_folds = [test for _, test in ridge.get_folds()]

    def score_folds(validation: ValidationResult, metric: str) -> list[float]:
        return [getattr(_select_rows(validation, rows), metric) for rows in test_folds]

    def build_median_finding(metric: str) -> Finding:
        scores = (float(np.median(score_folds(model, metric))) for model in (ridge, default))
        return build_score_finding(metric, unit, published["held_out"][metric], *scores)

    errors = score_folds(ridge, "rmse")
    rmse_range = f"from {quantity.format_range(min(errors), max(errors))}"
    median_cause = (
        f"the paper scores a single tenth, and ours run {rmse_range}."
        if min(errors) <= published["held_out"]["rmse"] <= max(errors)
        else f"a lucky tenth alone cannot explain it, as ours run {rmse_range}."
    )
    pooled_cause = film_sensitivity.describe_rmse_range(study, progress)
    pooled_scores = build_score_findings(unit, published["cross_validation"], ridge, default)
    medians = tuple(map(build_median_finding, METRICS))
    grouped_results = cross_validate_study(grouped_study), cross_validate_default(grouped_study)
    rows = (
        FindingRow("10 folds", pooled_scores, explain_differences(pooled_scores, pooled_cause)),
        FindingRow(
            "A held-out tenth (our median)", medians, explain_differences(medians, median_cause)
        ),
        FindingRow(
            f"Regions held out, all {len(grouped_study.dataset)} films",
            build_score_findings(unit, {}, *grouped_results),
        ),
    )
    return PaperSection(
        "Final ridge",
        published["source"],
        "Ridge on δG, Λ and Ω, by the paper's printed formulas, with Goldschmidt radii and the "
        "file's at%.",
        rows,
        validated_models=(
            build_validated_model("Ridge, random rows", study),
            build_validated_model("Ridge, regions", grouped_study),
            build_validated_model("Default model, regions", build_default_study(grouped_study)),
        ),
    )


def reproduce_residual_moments(study: Study, progress: Progress) -> PaperSection:
    models = (
        build_validated_model("The paper's ridge", study),
        build_validated_model("Default model", build_default_study(study)),
    )
    ridge, default = (_compute_moments(model.validation) for model in models)
    full_ridge = _compute_moments(cross_validate_study(build_twenty_descriptor_study(study)))
    rows = []
    for name, variance in MOMENT_VARIANCES.items():
        scale = cross_validate_study(study).rmse if name == "mean" else 1
        finding = Finding(
            Quantity("moment", "Value"),
            FindingValue(FILM_PAPER["residuals"][name]),
            FindingValue(ridge[name]),
            FindingValue(default[name]),
            tolerance=2 * scale * (variance / len(study.dataset)) ** 0.5,
            decimals=4 if name == "mean" else 2,
        )
        reason = (
            f"It moves with the descriptors: the ridge on all twenty has {full_ridge[name]:.2f}."
        )
        label = f"Mean ({study.dataset.quantity.unit})" if name == "mean" else name.capitalize()
        rows.append(FindingRow(label, (finding,), "" if finding.is_reproduced else reason))
    return PaperSection(
        "Residual moments",
        FILM_PAPER["residuals"]["source"],
        "Measured minus predicted, out of fold. A normal distribution has skewness 0 and "
        "kurtosis 3. Moments agree within two standard errors.",
        tuple(rows),
        validated_models=models,
    )


def reproduce_dbscan(study: Study, progress: Progress) -> PaperSection:
    raw_study, quantity = replace(study, cleaning=()), study.dataset.quantity
    (step,) = study.cleaning
    assert isinstance(step, RemoveDbscanOutliers)
    minmax_study = replace(study, cleaning=(replace(step, scaling="minmax"),))
    is_inlier = np.isin(raw_study.dataset.lines, study.dataset.lines)
    hardest_rows = np.argsort(-raw_study.dataset.target, kind="stable")[:HARDEST_FILM_COUNT]
    before, default = cross_validate_study(raw_study), cross_validate_default(raw_study)
    inlier_validation, after = _select_rows(before, is_inlier), cross_validate_study(study)

    def build_row(
        name: str, ridge: ValidationResult, default: ValidationResult, claim: str, reason: str
    ) -> FindingRow:
        row_count, outcome = FindingValue(len(ridge.measured)), _classify_effect(ridge, before)
        count = Finding(Quantity("films", "Films"), reproduced=row_count, decimals=0)
        effect = Finding(Quantity("effect", "Scores become"), FindingValue(text=claim), outcome)
        scores = build_score_findings(quantity.unit, {}, ridge, default, R2_AND_RMSE)
        return FindingRow(name, (count, *scores, *([effect] if claim else [])), reason)

    removed_count = len(raw_study.dataset) - len(minmax_study.dataset)
    rows = (
        build_row("No DBSCAN", before, default, "", ""),
        build_row(
            "On min-max values",
            cross_validate_study(minmax_study),
            cross_validate_default(minmax_study),
            "better",
            f"After the scaling that the paper describes, it removes {removed_count} films.",
        ),
        build_row(
            "On standardised values",
            after,
            cross_validate_default(study),
            "better",
            f"It removes {(~is_inlier).sum()} films, among them {(~is_inlier[hardest_rows]).sum()} "
            f"of the {HARDEST_FILM_COUNT} hardest. Our other tables use these rows.",
        ),
        build_row(
            "Outliers trained on, but not scored",
            inlier_validation,
            _select_rows(default, is_inlier),
            "",
            "Merely not scoring those films makes the RMSE "
            f"{format_relative_change(inlier_validation.rmse, before.rmse)}; "
            f"removing them makes it {format_relative_change(after.rmse, before.rmse)}.",
        ),
    )
    return PaperSection(
        "DBSCAN",
        FILM_PAPER["dbscan"]["source"],
        f"The final ridge, with ε = {step.radius} and {step.min_points} points on composition and "
        "hardness. The paper says that its scores improve, and gives them only in a figure.",
        rows,
    )


def _classify_effect(after: ValidationResult, before: ValidationResult) -> FindingValue:
    signs = np.sign(np.round([before.rmse - after.rmse, after.r2 - before.r2], 9))
    labels = {(1, 1): "better", (-1, -1): "worse", (0, 0): "no different"}
    return FindingValue(text=labels.get((int(signs[0]), int(signs[1])), "mixed"))


def _select_rows(validation: ValidationResult, rows: RowSelector) -> ValidationResult:
    columns = ("rows", "measured", "predicted", "fold_indices", "residuals")
    return replace(validation, **{name: getattr(validation, name)[rows] for name in columns})


def _compute_moments(validation: ValidationResult) -> dict[str, float]:
    moments = compute_moments(-validation.residuals)
    kurtosis = moments.excess_kurtosis + 3
    return {"mean": moments.mean, "skewness": moments.skewness, "kurtosis": kurtosis}
