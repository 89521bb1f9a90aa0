"""SHAP for every row of an example with the default model, against `shap.Explainer`.

Both explain the same function on one core. Error is the root mean square distance from a converged
reference, on a random sample of rows. The baseline explains rows independently, so it is timed on
that sample, after its JIT compilation, and the time is scaled to all rows.

The first comparison uses all rows as the background for both. The second uses the baseline's
default, 100 random background rows. The third gives the baseline the product's representative
background rows, to measure their contribution to the speedup.
"""

import time
from collections.abc import Iterator

import numpy as np
import shap

from benchmarks.harness import BenchmarkResult, measure_min_seconds, print_results
from hea_core.arrays import FloatArray
from hea_core.datasets.examples import EXAMPLES, is_available
from hea_core.explain import coalitions
from hea_core.explain.background import select_background_rows
from hea_core.explain.explainers import create_explainer
from hea_core.explain.values import compute_background_size, compute_explanation
from hea_core.models.model import Model
from hea_core.study import Study

SCORED_ROW_COUNT = 16
# Per background row. This is about 50 times the product's evaluations per explained row.
REFERENCE_PERMUTATION_PAIRS = 4
DEFAULT_MAX_EVALS = 500
MAX_PERMUTATIONS = 7


def compute_rms(errors: FloatArray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def run_baseline(
    model: Model, rows: FloatArray, masker: object, max_evals: int
) -> tuple[FloatArray, float]:
    """Return the SHAP values of `rows`, and the seconds extrapolated to the whole dataset."""
    explainer = shap.Explainer(model.predict_encoded, masker, seed=0)
    explainer(rows[:1], max_evals=2 * rows.shape[1] + 1, silent=True)
    start = time.perf_counter()
    values = explainer(rows, max_evals=max_evals, silent=True).values
    return values, (time.perf_counter() - start) * len(model.dataset) / len(rows)


def compare_explainers(name: str) -> Iterator[BenchmarkResult]:
    model = Study.open(name).model
    inputs, unit = model.encode(model.dataset.samples), model.dataset.quantity.unit
    scored_rows = np.random.default_rng(0).choice(len(inputs), SCORED_ROW_COUNT, replace=False)
    design = coalitions.sample_antithetic_permutations(
        inputs, REFERENCE_PERMUTATION_PAIRS, seed=2024
    )
    reference = coalitions.compute_shapley_values(
        model.predict_encoded, inputs[scored_rows], design
    )

    results = []
    seconds = measure_min_seconds(lambda: results.append(compute_explanation(model, workers=1)), 2)
    assert len(results[0]) == len(inputs), "Every row must have been explained"
    error = compute_rms(results[0].values[scored_rows] - reference)

    def measure_baseline(masker: object, max_evals: int) -> tuple[float, float]:
        values, baseline_seconds = run_baseline(model, inputs[scored_rows], masker, max_evals)
        return compute_rms(values - reference), baseline_seconds

    def build_result(
        setting: str, baseline_error: float, baseline_seconds: float, has_thresholds: bool = False
    ) -> BenchmarkResult:
        # The thresholds apply only if the baseline is no more accurate than the product.
        has_thresholds = has_thresholds and baseline_error >= error
        return BenchmarkResult(
            f"SHAP for all {len(inputs)} rows of {name}, {setting}",
            f"shap.Explainer, {baseline_seconds:.3g} s, error {baseline_error:.3g} {unit}",
            f"{seconds:.3g} s, error {error:.3g} {unit}",
            baseline_seconds / seconds,
            required_ratio=3.0 if has_thresholds else None,
            goal_ratio=10.0 if has_thresholds else None,
        )

    # Error is proportional to 1 / sqrt(permutations). Start at the predicted equal error, and
    # reduce `evals` until the baseline is no more accurate than the product, which favours it.
    full_masker, evals_per_permutation = (
        shap.maskers.Independent(inputs, len(inputs)),
        2 * inputs.shape[1] + 1,
    )
    permutation_count = (measure_baseline(full_masker, evals_per_permutation)[0] / error) ** 2
    evals = evals_per_permutation * int(np.clip(permutation_count, 1, MAX_PERMUTATIONS))
    while (matched_result := measure_baseline(full_masker, evals))[
        0
    ] < error and evals > evals_per_permutation:
        evals -= evals_per_permutation
    yield build_result(
        f"same background and accuracy (max_evals={evals})", *matched_result, has_thresholds=True
    )
    yield build_result("the baseline at its defaults", *measure_baseline(inputs, DEFAULT_MAX_EVALS))

    background_size = compute_background_size(create_explainer(model), len(inputs))
    background = inputs[
        select_background_rows(inputs, model.predict_encoded(inputs), background_size)
    ]
    yield build_result(
        f"the baseline given our {background_size} background rows",
        *measure_baseline(background, DEFAULT_MAX_EVALS),
    )


def run_benchmark() -> list[BenchmarkResult]:
    return [row for name in EXAMPLES if is_available(name) for row in compare_explainers(name)]


if __name__ == "__main__":
    print_results(run_benchmark)
