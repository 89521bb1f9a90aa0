"""Genetic search over subsets, encoded as one bit per candidate, with fitness 1/RMSE."""

from dataclasses import dataclass
from itertools import compress, groupby

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.selection.pool import ColumnIndices
from hea_core.selection.scorer import SubsetScorer, find_minimum_index

TOURNAMENT_SIZE = 3
ELITE_COUNT = 2


@dataclass(frozen=True)
class GenerationSummary:
    best_rmse: float
    median_rmse: float
    best_candidate_count: int  # Size of the best subset, excluding conditions.


def run_genetic_search(
    scorer: SubsetScorer, population_size: int, generation_count: int, seed: int
) -> tuple[list[ColumnIndices], list[GenerationSummary]]:
    """Return the best subset of each size, and summaries of generations 0 to `generation_count`."""
    rng = np.random.default_rng(seed)
    # With one density for all, most individuals would have about half of the candidates.
    density = np.linspace(0.05, 0.95, population_size)[:, None]
    genes = rng.random((population_size, scorer.candidate_count)) < density
    visited_subsets: set[ColumnIndices] = set()
    history = []
    for _ in range(generation_count + 1):
        empty_rows = np.flatnonzero(~genes.any(axis=1))
        genes[empty_rows, rng.integers(scorer.candidate_count, size=len(empty_rows))] = True
        subsets = [tuple(compress(range(scorer.candidate_count), row)) for row in genes.tolist()]
        errors = scorer.compute_rmse(subsets)
        visited_subsets.update(subsets)
        best_index = find_minimum_index(errors)
        history.append(
            GenerationSummary(
                float(errors[best_index]), float(np.median(errors)), len(subsets[best_index])
            )
        )
        genes = _create_next_generation(genes, _compute_fitness(errors), rng)
    return _find_best_subset_per_size(scorer, visited_subsets), history


def _compute_fitness(errors: FloatArray) -> FloatArray:
    """Return 1/RMSE relative to the best, rounded so that ties are identical on every machine."""
    errors = np.maximum(errors, np.finfo(float).tiny)
    return np.asarray(errors.min() / errors).round(9)


def _create_next_generation(
    genes: BoolArray, fitness: FloatArray, rng: np.random.Generator
) -> BoolArray:
    """Return the elite plus offspring from tournament selection, uniform crossover and mutation.

    Good subsets differ in fitness by a few percent, too little for fitness-proportional selection.
    """
    population_size, candidate_count = genes.shape
    ranked_genes = genes[np.argsort(-fitness, kind="stable")]
    shape = (population_size - ELITE_COUNT, candidate_count)
    parent_ranks = rng.integers(population_size, size=(2, shape[0], TOURNAMENT_SIZE)).min(axis=2)
    first_parents, second_parents = ranked_genes[parent_ranks]
    offspring = np.where(rng.random(shape) < 0.5, first_parents, second_parents)
    mutations = rng.random(shape) < 1 / (candidate_count + 1)
    return np.vstack([ranked_genes[:ELITE_COUNT], offspring ^ mutations])


def _find_best_subset_per_size(
    scorer: SubsetScorer, subsets: set[ColumnIndices]
) -> list[ColumnIndices]:
    groups = (sorted(group) for _, group in groupby(sorted(subsets, key=len), key=len))
    return [
        group[find_minimum_index(np.array([scorer.rmse_by_subset[s] for s in group]))]
        for group in groups
    ]
