"""The number of experiments that suggested batches need to find a top alloy, against random choice.

Each replay starts with ten alloys outside the top 2%, trains the default model on their rows, and
adds the five suggested alloys, until one is in the top 2%. Both methods count complete batches.
The random baseline is an exact expectation, so it has no sampling error.

python -m benchmarks.replay
"""

import math
from functools import partial

import numpy as np

from benchmarks.harness import BenchmarkResult, print_results
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.examples import is_available
from hea_core.design.experiments import select_batch_rows
from hea_core.design.search import Search
from hea_core.models.model import train_model
from hea_core.models.recipe import Recipe
from hea_core.parallel import run_tasks
from hea_core.study import Study

INITIAL_ALLOY_COUNT = 10
BATCH_SIZE = 5
SEED_COUNT = 20
TOP_FRACTION = 0.02


def find_top_alloys(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's alloy index, and the indices of the top 2% of alloys by maximum value."""
    _, alloy_indices = np.unique(dataset.alloys.fractions.round(4), axis=0, return_inverse=True)
    max_values = np.full(alloy_indices.max() + 1, -np.inf)
    np.maximum.at(max_values, alloy_indices, dataset.target)
    return alloy_indices, np.flatnonzero(max_values >= np.quantile(max_values, 1 - TOP_FRACTION))


def count_experiments(dataset: Dataset, seed: int) -> int:
    """Return the number of alloys added until one is a top alloy. Each adds all of its rows."""
    alloy_indices, top_indices = find_top_alloys(dataset)
    other_indices = np.setdiff1d(alloy_indices, top_indices)
    measured_indices = np.random.default_rng(seed).choice(
        other_indices, INITIAL_ALLOY_COUNT, replace=False
    )
    while not np.isin(top_indices, measured_indices).any():
        is_measured = np.isin(alloy_indices, measured_indices)
        model = train_model(dataset.take(is_measured), Recipe())
        # The spacing rule prevents a batch from selecting two rows of one alloy.
        selected_rows = select_batch_rows(
            model, dataset.samples.take(~is_measured), Search(batch_size=BATCH_SIZE)
        )
        measured_indices = np.append(measured_indices, alloy_indices[~is_measured][selected_rows])
    return len(measured_indices) - INITIAL_ALLOY_COUNT


def compute_expected_random_count(unmeasured_count: int, top_count: int) -> float:
    """Return the expected experiment count: a batch runs if no earlier one had a top alloy."""
    failure_probabilities = (
        math.comb(unmeasured_count - top_count, n) / math.comb(unmeasured_count, n)
        for n in range(0, unmeasured_count, BATCH_SIZE)
    )
    return BATCH_SIZE * sum(failure_probabilities)


def replay_example(name: str, seeds: range = range(SEED_COUNT)) -> BenchmarkResult:
    dataset = Study.open(name).dataset
    alloy_indices, top_indices = find_top_alloys(dataset)
    alloy_count = int(alloy_indices.max()) + 1
    experiment_counts = list(run_tasks(partial(count_experiments, dataset), seeds))
    mean, random_mean = (
        float(np.mean(experiment_counts)),
        compute_expected_random_count(alloy_count - INITIAL_ALLOY_COUNT, len(top_indices)),
    )
    return BenchmarkResult(
        f"Experiments to find one of the top {len(top_indices)} of {alloy_count} alloys "
        f"in `{name}`",
        f"random choice, mean {random_mean:.1f}",
        f"mean {mean:.1f}, median {np.median(experiment_counts):g}, worst {max(experiment_counts)}",
        mean / random_mean,
        required_ratio=0.5,
        is_lower_better=True,
    )


def run_benchmark() -> list[BenchmarkResult]:
    return [replay_example(name) for name in ("films", "hardness") if is_available(name)]


if __name__ == "__main__":
    print_results(run_benchmark)
