"""Sensitivity of the three-feature ridge model to choices that the film paper does not specify."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from hea_core.arrays import FloatArray
from hea_core.cache import cached
from hea_core.chemistry.alloys import Basis
from hea_core.chemistry.basis import convert_weights_to_alloys
from hea_core.chemistry.descriptors import (
    DESCRIPTORS,
    PRINTED_FORMULA_LABELS,
    RADIUS_TABLES,
    describe,
)
from hea_core.chemistry.mixture import RadiusTable
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.explain.coefficients import coefficients
from hea_core.models.fold_execution import collect_results
from hea_core.models.model import fit_model
from hea_core.models.published_recipes import FILM_PAPER_FEATURES
from hea_core.models.recipe import Recipe
from hea_core.models.validation import score_recipe
from hea_core.papers.findings import Finding, FindingRow, FindingValue, PaperSection
from hea_core.papers.pipelines import cross_validate_default
from hea_core.papers.published_results import FILM_PAPER
from hea_core.papers.scores import build_score_finding
from hea_core.progress import Progress, ignore_progress
from hea_core.quantities import Quantity
from hea_core.study import Study

BASES: tuple[Basis, ...] = ("at", "wt")
PUBLISHED_RMSE = FILM_PAPER["final"]["cross_validation"]["rmse"]
PUBLISHED_SIGNS = FILM_PAPER["signs"]["features"]


@dataclass(frozen=True)
class RidgeVariant:
    radii: RadiusTable
    basis: Basis
    is_lambda_squared: bool  # The standard Λ = ΔS/δr², instead of the printed ΔS/δr.

    @property
    def label(self) -> str:
        return f"{self.basis}%, Λ = ΔS/δr{'²' if self.is_lambda_squared else ''}"


@dataclass(frozen=True)
class VariantResult:
    rmse: float
    signs: frozendict[str, int]

    @property
    def matches_published_rmse(self) -> bool:
        return bool(build_score_finding("rmse", "", PUBLISHED_RMSE, self.rmse, None).is_reproduced)


@cached(2, on_disk=True)
def evaluate_variants(
    dataset: Dataset, recipe: Recipe, progress: Progress = ignore_progress
) -> dict[RidgeVariant, VariantResult]:
    variants = [RidgeVariant(*choice) for choice in product(RADIUS_TABLES, BASES, (False, True))]

    def report_progress(completed_count: int) -> None:
        progress(completed_count / len(variants), f"{completed_count} of {len(variants)} variants")

    evaluate = partial(_evaluate_variant, dataset, recipe)
    return dict(zip(variants, collect_results(evaluate, variants, report_progress), strict=True))


def _evaluate_variant(dataset: Dataset, recipe: Recipe, variant: RidgeVariant) -> VariantResult:
    # A condition overrides the descriptor with the same key.
    samples = Samples(dataset.alloys, _compute_descriptors(dataset, variant))
    quantities = {key: DESCRIPTORS[key] for key in FILM_PAPER_FEATURES}
    variant_dataset = replace(dataset, samples=samples, condition_quantities=quantities)
    scores = score_recipe(variant_dataset, recipe, workers=1)
    slopes = coefficients(fit_model(variant_dataset, scores.recipe))
    assert slopes is not None
    is_positive = dict(zip(slopes["feature"], slopes["per_sd"] > 0, strict=True))
    signs = frozendict({key: 1 if is_positive[key] else -1 for key in FILM_PAPER_FEATURES})
    return VariantResult(scores.primary.rmse, signs)


def describe_rmse_range(study: Study, progress: Progress = ignore_progress) -> str:
    """Return the RMSE range of the variants, as the reason for a difference from the paper."""
    results = evaluate_variants(study.dataset, study.recipe, progress)
    errors = [result.rmse for result in results.values()]
    rmse_range = study.dataset.quantity.format_range(min(errors), max(errors))
    return f"the paper names no element tables ({len(errors)} variants: {rmse_range})."


def analyze_sensitivity(study: Study, progress: Progress) -> PaperSection:
    results = evaluate_variants(study.dataset, study.recipe, progress)
    unit = study.dataset.quantity.unit
    rows = []
    for radii, table in RADIUS_TABLES.items():
        findings = tuple(
            Finding(
                Quantity(variant.label, f"RMSE, {variant.label}", unit),
                reproduced=FindingValue(result.rmse, _format_signs(result.signs)),
            )
            for variant, result in results.items()
            if variant.radii == radii
        )
        rows.append(FindingRow(table.name, findings))
    rmse_match_count = sum(result.matches_published_rmse for result in results.values())
    sign_match_count = sum(result.signs == PUBLISHED_SIGNS for result in results.values())
    default_rmse = study.dataset.quantity.format_value(cross_validate_default(study).rmse)
    symbols = ", ".join(DESCRIPTORS[key].symbol for key in FILM_PAPER_FEATURES)
    return PaperSection(
        "Radii, Λ and at% or wt%",
        FILM_PAPER["final"]["source"],
        f"The RMSE of the three-feature ridge, and the signs of {symbols}. The paper has "
        f"{PUBLISHED_RMSE} {unit} and {_format_signs(PUBLISHED_SIGNS)}. Variants with its score: "
        f"{rmse_match_count} of {len(results)}; with its signs: {sign_match_count}. "
        f"The default model has {default_rmse}. Our other tables use the "
        "first cell: the paper says wt%, but the file is in at%.",
        tuple(rows),
    )


def _compute_descriptors(dataset: Dataset, variant: RidgeVariant) -> dict[str, FloatArray]:
    alloys = dataset.alloys
    if variant.basis == "wt":
        alloys = convert_weights_to_alloys(alloys.elements, alloys.fractions)
    keys = PRINTED_FORMULA_LABELS.keys() - ({"Lambda"} if variant.is_lambda_squared else set())
    radii = variant.radii
    return describe(alloys, FILM_PAPER_FEATURES, bounded=True, radii=radii, printed_keys=keys)


def _format_signs(signs: frozendict[str, int]) -> str:
    return f"({' '.join('+' if signs[key] > 0 else '−' for key in FILM_PAPER_FEATURES)})"
