"""Twenty descriptors per alloy here, against nine in HEACalculator (pip install '.[bench]')."""

import numpy as np
from HEACalculator import HEACalculator

from benchmarks.harness import BenchmarkResult, measure_min_seconds, print_results
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptors import FILM_PAPER_DESCRIPTORS, describe
from hea_core.chemistry.formula import parse_formulas

ELEMENTS = ("Mo", "Nb", "Ta", "W", "Ti", "Zr", "Hf", "V", "Cr", "Al")
FORMULA_COUNT = 10_000
ARRAY_ROW_COUNT = 500_000
BASELINE_PROPERTIES = (
    "density",
    "atomic_size_difference_cn12",
    "pauling_electronegativity_difference",
    "omega",
    "gamma",
    "lambda_",
    "valence_electron_concentration",
    "mixing_enthalpy",
    "mixing_entropy",
)


def compute_baseline_descriptors(formulas: list[str]) -> list[list[float]]:
    alloys = (HEACalculator(formula).thermo for formula in formulas)
    return [[getattr(alloy, name) for name in BASELINE_PROPERTIES] for alloy in alloys]


def compare_throughput(element_count: int) -> list[BenchmarkResult]:
    fractions = np.random.default_rng(0).dirichlet(np.full(element_count, 4.0), ARRAY_ROW_COUNT)
    alloys = Alloys(ELEMENTS[:element_count], fractions)
    formulas = list(dict.fromkeys(alloys.take(slice(FORMULA_COUNT)).formulas()))

    # Check that both libraries parse the same compositions.
    entropies = describe(parse_formulas(formulas[:100]))["dS_mix"]
    np.testing.assert_allclose(
        [row[-1] for row in compute_baseline_descriptors(formulas[:100])], entropies, rtol=1e-3
    )

    baseline_rate = len(formulas) / measure_min_seconds(
        lambda: compute_baseline_descriptors(formulas)
    )
    formula_rate = len(formulas) / measure_min_seconds(
        lambda: describe(parse_formulas(formulas), FILM_PAPER_DESCRIPTORS)
    )
    array_rate = len(alloys) / measure_min_seconds(lambda: describe(alloys, FILM_PAPER_DESCRIPTORS))
    return [
        BenchmarkResult(
            f"20 descriptors of {element_count} elements, from {source}",
            f"HEACalculator, 9 descriptors: {baseline_rate:,.0f} /s",
            f"{rate:,.0f} /s",
            rate / baseline_rate,
            required_ratio,
            goal_ratio,
        )
        for source, rate, required_ratio, goal_ratio in [
            ("distinct formula strings", formula_rate, 2, 5),
            ("an array", array_rate, 30, 100),
        ]
    ]


def run_benchmark() -> list[BenchmarkResult]:
    return [*compare_throughput(4), *compare_throughput(10)]


if __name__ == "__main__":
    print_results(run_benchmark)
