"""Interval coverage for new specimens, and the cost of one gross error, on simulated tables.

Each table has one row for each indent, and is opened as a user's table is.
"""

import itertools
import warnings

import numpy as np
import pandas as pd

from benchmarks.harness import BenchmarkResult, print_results
from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.models.prediction import COVERAGE
from hea_core.parallel import run_tasks
from hea_core.study import Study

ELEMENTS = ("Mo", "Nb", "Ta", "W")
SPECIMEN_STD_HV, INDENT_STD_HV = 12.0, 18.0
TEST_SPECIMEN_COUNT = 300
# A small table's coverage varies most between seeds, so it gets the most seeds.
SEED_COUNTS = frozendict({20: 40, 60: 20, 200: 20})
# The least and the greatest number of indents in one specimen.
INDENT_RANGES = ((1, 1), (3, 3), (10, 10), (1, 10))
ERROR_FACTORS = (6.0, 10.0, 0.1, 2.0)
ERROR_ROW_COUNT, ERROR_SEED_COUNT = 40, 20


def simulate_indents(
    specimen_count: int, indent_range: tuple[int, int], rng: np.random.Generator
) -> pd.DataFrame:
    """Return the hardness indents of specimens that each have a different random composition."""
    percentages = 1 + rng.multinomial(96, rng.dirichlet([3] * len(ELEMENTS), specimen_count))
    fractions: FloatArray = percentages / 100
    mo, nb, ta, w = fractions.T
    hardness = 330 + 150 * mo + 280 * w + 600 * mo * ta + 300 * nb * w
    hardness += rng.normal(0, SPECIMEN_STD_HV, specimen_count)
    indent_counts = rng.integers(*indent_range, specimen_count, endpoint=True)
    specimens = np.repeat(np.arange(specimen_count), indent_counts)
    return pd.DataFrame(
        {
            "Sample": [f"S-{specimen:03}" for specimen in specimens],
            "formula": np.array(Alloys(ELEMENTS, fractions).formulas())[specimens],
            "Hardness (HV)": rng.normal(hardness[specimens], INDENT_STD_HV).round(1),
        }
    )


def predict_new_specimens(indents: pd.DataFrame, new_indents: pd.DataFrame) -> pd.DataFrame:
    """Train on `indents`. Return the prediction and measured mean of each new specimen."""
    means = new_indents.groupby(["Sample", "formula"])["Hardness (HV)"].mean()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        table = Study.open(indents).predict(list(means.index.get_level_values("formula")))
    return table.assign(measured=means.to_numpy())


def measure_coverage(task: tuple[int, tuple[int, int], int]) -> float:
    specimen_count, indent_range, seed = task
    rng = np.random.default_rng([specimen_count, *indent_range, seed])
    table = predict_new_specimens(
        simulate_indents(specimen_count, indent_range, rng),
        simulate_indents(TEST_SPECIMEN_COUNT, indent_range, rng),
    )
    return float(table["measured"].between(table["lower"], table["upper"]).mean())


def measure_rmses(seed: int) -> list[float]:
    """Return the test RMSE of a clean table, then with one value times each of `ERROR_FACTORS`."""
    rng = np.random.default_rng(seed)
    indents = simulate_indents(ERROR_ROW_COUNT, (1, 1), rng)
    new_indents = simulate_indents(TEST_SPECIMEN_COUNT, (10, 10), rng)
    rmses = []
    for factor in (1.0, *ERROR_FACTORS):
        altered_indents = indents.copy()
        altered_indents.loc[0, "Hardness (HV)"] *= factor
        table = predict_new_specimens(altered_indents, new_indents)
        rmses.append(float(np.sqrt(np.mean((table["prediction"] - table["measured"]) ** 2))))
    return rmses


def run_benchmark() -> list[BenchmarkResult]:
    results = []
    for (specimen_count, seed_count), indent_range in itertools.product(
        SEED_COUNTS.items(), INDENT_RANGES
    ):
        tasks = [(specimen_count, indent_range, seed) for seed in range(seed_count)]
        coverage = float(np.mean(list(run_tasks(measure_coverage, tasks))))
        indent_text = " to ".join(map(str, dict.fromkeys(indent_range)))
        results.append(
            BenchmarkResult(
                f"Coverage, as its distance from 90%: {specimen_count} specimens, "
                f"indents: {indent_text}",
                f"nominal, {COVERAGE:.0%}",
                f"{coverage:.1%}",
                abs(coverage - COVERAGE),
                required_ratio=0.05,
                goal_ratio=0.02,
                is_lower_better=True,
            )
        )
    clean_rmse, *rmses = np.mean(list(run_tasks(measure_rmses, range(ERROR_SEED_COUNT))), axis=0)
    return results + [
        BenchmarkResult(
            f"Test RMSE with one of {ERROR_ROW_COUNT} values multiplied by {factor:g}",
            f"no error, {clean_rmse:.1f} HV",
            f"{rmse:.1f} HV",
            rmse / clean_rmse,
            required_ratio=1.3,
            goal_ratio=1.05,
            is_lower_better=True,
        )
        for factor, rmse in zip(ERROR_FACTORS, rmses, strict=True)
    ]


if __name__ == "__main__":
    print_results(run_benchmark)
