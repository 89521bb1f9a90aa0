"""The result type, timer and Markdown output that all benchmarks use."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class BenchmarkResult:
    """A baseline and a product measurement from the same run and input."""

    task: str
    baseline: str  # The baseline's name, value and unit.
    measurement: str
    ratio: float
    required_ratio: float | None = None
    goal_ratio: float | None = None
    is_lower_better: bool = False

    def get_status(self) -> str:
        for name, threshold in (("Goal", self.goal_ratio), ("Must", self.required_ratio)):
            if threshold and (
                self.ratio <= threshold if self.is_lower_better else self.ratio >= threshold
            ):
                return name
        return "missed" if self.required_ratio else ""


def measure_min_seconds(function: Callable[[], object], repeat_count: int = 3) -> float:
    """Return the shortest wall time of `repeat_count` calls of `function`, in seconds."""
    times = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def print_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    names = list(header)
    print(f"| {' | '.join(names)} |\n{'|---' * len(names)}|")
    for row in rows:
        print(f"| {' | '.join(str(cell) for cell in row)} |", flush=True)


def print_results(run_benchmark: Callable[[], Iterable[BenchmarkResult]]) -> None:
    print_table(
        ("Work", "Baseline", "HEA Designer", "Ratio", "Must", "Goal", "Reached"),
        (
            (
                result.task,
                result.baseline,
                result.measurement,
                f"{result.ratio:.3g}",
                result.required_ratio or "",
                result.goal_ratio or "",
                result.get_status(),
            )
            for result in run_benchmark()
        ),
    )
