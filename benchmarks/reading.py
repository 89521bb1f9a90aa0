"""Check that the time and memory of reading and cleaning grow linearly with the row count."""

import io
import itertools
import time
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.harness import BenchmarkResult, print_results
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.cleaning import DEFAULT_CLEANING, clean_dataset
from hea_core.datasets.reading import read_measurements
from hea_core.tables.input_file import InputFile

ELEMENTS = ["Ti", "Zr", "Hf", "V", "Nb", "Ta", "Cr", "Mo", "W", "Al"]
SMALL_ROW_COUNT, LARGE_ROW_COUNT = 10_000, 100_000
MAX_GROWTH_RATIO = 13

_run_counter = itertools.count()


def make_measurements(row_count: int, seed: int) -> pd.DataFrame:
    """Return a random table. Nearly every cell is distinct, which is the reader's worst case."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(100 * rng.dirichlet(np.ones(10), row_count), columns=ELEMENTS).round(3)
    table["Test temperature (°C)"] = rng.choice([25, 600, 800, 1000], row_count)
    table["Processing"] = rng.choice(["cast", "annealed", "powder"], row_count)
    table["Yield strength (MPa)"] = rng.uniform(200, 2000, row_count).round(2)
    return table


def serialize_element_columns(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False).encode()


def serialize_formulas_with_errors(table: pd.DataFrame) -> bytes:
    amounts = table[ELEMENTS].to_numpy().tolist()
    formulas = ["".join(map("{}{}".format, ELEMENTS, row, strict=True)) for row in amounts]
    table = table.drop(columns=ELEMENTS).assign(Alloy=formulas)
    table["Yield strength (MPa)"] = table["Yield strength (MPa)"].map("{} ± 12".format)
    return table.to_csv(index=False).encode()


def serialize_workbook(table: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    table.to_excel(file, index=False, engine="xlsxwriter")
    return file.getvalue()


def measure_time_and_memory(
    serialize: Callable[[pd.DataFrame], bytes], row_count: int
) -> tuple[float, float]:
    """Return the CPU seconds and the peak traced memory in MB."""
    content = serialize(make_measurements(row_count, seed=row_count))

    def read_and_clean() -> None:
        # A unique file name and `__wrapped__` bypass the caches.
        dataset = read_measurements(
            InputFile(f"run {next(_run_counter)}", content), ReadingChoices(basis="at")
        ).dataset
        assert len(clean_dataset.__wrapped__(dataset, DEFAULT_CLEANING).dataset) == row_count

    seconds = []
    for _ in range(2):
        start = time.process_time()
        read_and_clean()
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    read_and_clean()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak / 1e6


def run_benchmark() -> list[BenchmarkResult]:
    results = []
    for name, serialize in (
        ("CSV of 10 element columns", serialize_element_columns),
        ("CSV of formulas and ± errors", serialize_formulas_with_errors),
        ("xlsx of 10 element columns", serialize_workbook),
    ):
        costs = zip(
            measure_time_and_memory(serialize, SMALL_ROW_COUNT),
            measure_time_and_memory(serialize, LARGE_ROW_COUNT),
            strict=True,
        )
        for (small, large), resource, unit in zip(
            costs, ("time", "memory"), ("s", "MB"), strict=True
        ):
            results.append(
                BenchmarkResult(
                    f"Read and clean a {name}: {resource}",
                    f"{SMALL_ROW_COUNT:,} rows: {small:.3g} {unit}",
                    f"{LARGE_ROW_COUNT:,} rows: {large:.3g} {unit}",
                    large / small,
                    required_ratio=MAX_GROWTH_RATIO,
                    is_lower_better=True,
                )
            )
    return results


if __name__ == "__main__":
    print_results(run_benchmark)
