"""The film paper's comparisons of ten algorithms and five feature selection methods."""

from hea_core.chemistry.descriptors import DESCRIPTORS, FILM_PAPER_DESCRIPTORS
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.published_recipes import build_film_paper_recipes
from hea_core.papers import film_sensitivity
from hea_core.papers.findings import Finding, FindingRow, FindingValue, PaperSection
from hea_core.papers.pipelines import (
    build_grouped_study,
    build_twenty_descriptor_study,
    cross_validate_default,
    cross_validate_study,
    replace_recipe,
)
from hea_core.papers.published_results import FILM_PAPER
from hea_core.papers.scores import (
    R2_AND_RMSE,
    build_rmse_finding,
    build_score_finding,
    build_score_findings,
    explain_differences,
)
from hea_core.progress import Progress, scale_progress
from hea_core.quantities import Quantity
from hea_core.selection.options import Options
from hea_core.selection.results import MethodResult, format_symbols
from hea_core.selection.select import select_features
from hea_core.selection.trust import nested_errors
from hea_core.study import Study

NO_GRID_REASON = "the paper gives no grid or folds."


def reproduce_main_scores(study: Study, progress: Progress) -> PaperSection:
    unit, grouped_study = study.dataset.quantity.unit, build_grouped_study(study)
    full_study = build_twenty_descriptor_study(study)
    models = {
        "Ridge on all 20": (full_study, FILM_PAPER["algorithms"]["scores"]["ridge"]),
        "Ridge on δG, Λ, Ω": (study, FILM_PAPER["final"]["cross_validation"]),
    }
    default = cross_validate_default(study, scale_progress(progress, 0, 0.45))
    grouped_default = cross_validate_default(grouped_study, scale_progress(progress, 0.45, 0.9))
    range_reason = film_sensitivity.describe_rmse_range(study, scale_progress(progress, 0.9, 1))
    random_rows, grouped_rows = [], []
    for name, (variant, published) in models.items():
        result = cross_validate_study(variant)
        findings = build_score_findings(unit, published, result, default, R2_AND_RMSE)
        reason = explain_differences(findings, range_reason if variant is study else NO_GRID_REASON)
        random_rows.append(FindingRow(f"{name}, random rows", findings, reason))
        result = cross_validate_study(build_grouped_study(variant))
        findings = build_score_findings(unit, {}, result, grouped_default, R2_AND_RMSE)
        grouped_rows.append(FindingRow(f"{name}, regions held out", findings))
    return PaperSection(
        "Headline",
        "Table 2 and the abstract",
        f"10 folds of the {len(study.dataset)} films that DBSCAN leaves. The honest test holds out "
        f"regions of all {len(grouped_study.dataset)}.",
        (*random_rows, *grouped_rows),
    )


def reproduce_algorithm_scores(study: Study, progress: Progress) -> PaperSection:
    published, unit = FILM_PAPER["algorithms"], study.dataset.quantity.unit
    recipes, scores, grouped_scores = build_film_paper_recipes(study.dataset), {}, {}
    for index, (key, recipe) in enumerate(recipes.items()):
        variant = replace_recipe(
            study, algorithm=key, parameters=recipe.parameters, features=recipe.features
        )
        step_progress = scale_progress(
            progress, index / len(recipes), (index + 1) / len(recipes), ALGORITHMS[key].name
        )
        scores[key] = cross_validate_study(variant, scale_progress(step_progress, 0, 0.5))
        grouped_scores[key] = cross_validate_study(
            build_grouped_study(variant), scale_progress(step_progress, 0.5, 1, "on regions")
        )
    default = cross_validate_default(study)
    grouped_default = cross_validate_default(build_grouped_study(study))
    rows = []
    for key in sorted(scores, key=lambda key: scores[key].rmse):
        findings = build_score_findings(unit, published["scores"][key], scores[key], default)
        grouped_rmse = build_rmse_finding(unit, grouped_scores[key], grouped_default)
        reason = explain_differences(findings, NO_GRID_REASON)
        rows.append(FindingRow(ALGORITHMS[key].name, (*findings, grouped_rmse), reason))
    return PaperSection(
        "Ten algorithms",
        published["source"],
        f"Twenty descriptors, 10 folds of {len(study.dataset)} random rows, and a grid search "
        f"inside each fold. Best in the paper: {ALGORITHMS[published['best']].name}. Best here: "
        f"{rows[0].name}; with outliers kept and regions held out, "
        f"{ALGORITHMS[min(grouped_scores, key=lambda key: grouped_scores[key].rmse)].name}.",
        tuple(rows),
    )


def reproduce_feature_selection(study: Study, progress: Progress) -> PaperSection:
    dataset, published = study.dataset, FILM_PAPER["selection"]["methods"]
    ridge_study = build_twenty_descriptor_study(study)
    # Every feature set is scored with the penalty that was tuned on all twenty descriptors.
    alpha = ridge_study.recipe.parameters["alpha"]
    ridge_study = replace_recipe(ridge_study, parameters={"alpha": alpha})
    options = Options(pool=FILM_PAPER_DESCRIPTORS, methods=tuple(published))
    selection = select_features(dataset, ridge_study.recipe, options)
    nested_rmse = nested_errors(dataset, ridge_study.recipe, options, progress)
    return PaperSection(
        "Five selection methods",
        FILM_PAPER["selection"]["source"],
        "Twenty descriptors of four elements hold three degrees of freedom, so many sets do "
        "equally well. Like the paper's, the RMSE comes from the folds that chose the set; the "
        "nested RMSE repeats the selection inside each fold.",
        tuple(_build_method_row(ridge_study, selection[m], nested_rmse[m]) for m in published),
    )


def _format_features(features: tuple[str, ...]) -> FindingValue:
    """Return the symbols of `features` in registry order, so that equal sets have equal text."""
    keys = [key for key in DESCRIPTORS if key in features]
    return FindingValue(text=format_symbols(keys, DESCRIPTORS))


def _build_method_row(study: Study, result: MethodResult, nested_rmse: float) -> FindingRow:
    published, quantity = FILM_PAPER["selection"]["methods"][result.method], study.dataset.quantity
    published_features, best = tuple(published["features"]), result.best_subset
    default = cross_validate_default(study).rmse
    feature_sets = _format_features(published_features), _format_features(best.features)
    nested_value = FindingValue(nested_rmse)
    findings = (
        Finding(Quantity("features", "Features"), *feature_sets),
        build_score_finding("rmse", quantity.unit, published["rmse"], best.rmse, default),
        Finding(Quantity("nested", "Nested RMSE", quantity.unit), reproduced=nested_value),
    )
    reasons = [explain_differences(findings[1:], "the paper names no element tables.")]
    if not findings[0].is_reproduced:
        rmse = cross_validate_study(replace_recipe(study, features=published_features)).rmse
        is_worse = rmse > best.equivalence_threshold
        outcome = "over a standard error worse" if is_worse else "as good within a standard error"
        reasons.append(f"The paper's set scores {quantity.format_value(rmse)} here, {outcome}.")
    return FindingRow(result.name, findings, " ".join(filter(None, reasons)))
