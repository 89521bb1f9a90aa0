"""Scoring a grid of any size in fixed memory: all of it in chunks, or by sampling and refining."""

import contextlib
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Samples
from hea_core.design import sampling
from hea_core.design.diversity import DiversityConstraint, DiversityRule
from hea_core.design.grid import CompositionGrid, build_nested_grids
from hea_core.design.search import Search
from hea_core.design.statistics import (
    SearchStatistics,
    ViolationCounts,
    check_constraints,
    format_count,
)
from hea_core.parallel import run_tasks
from hea_core.progress import Progress
from hea_core.specifications.constraints import Constraint

CHUNK_ROWS = 8192
SAMPLE_CHUNK_ROWS = 4096
REFINEMENT_ROUNDS = 14
LISTED_ALLOYS_PER_RESEEDING = 1000
MIN_FEASIBLE_ROWS = 100
NEAR_FEASIBLE_COUNT = 40
NEAR_FEASIBLE_SPACING = 5.0
MAX_POOL_ROWS = 50_000
MIN_LIST_LENGTH = 10
MAX_PARENTS = 50
# Refining widely spaced points too keeps one local maximum from taking all of the effort.
DISTANT_PARENT_COUNT = 25
DISTANT_PARENT_SPACING = 20.0

# Returns one column for each objective; higher is better.
type Scorer = Callable[[Samples], FloatArray]


@dataclass(frozen=True, eq=False)
class ScoredPoints:
    points: IntArray
    scores: FloatArray

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: IntArray) -> ScoredPoints:
        # Several times faster than indexing, for rows this short.
        return ScoredPoints(self.points.take(rows, axis=0), self.scores.take(rows, axis=0))

    @classmethod
    def concatenate(cls, parts: list[ScoredPoints]) -> ScoredPoints:
        """Join `parts`, of which at least one has rows. Empty ones may lack score columns."""
        parts = [part for part in parts if len(part)]
        return cls(
            np.vstack([part.points for part in parts]), np.vstack([part.scores for part in parts])
        )


class SelectionStrategy(Protocol):
    def select_survivors(self, grid: CompositionGrid, scored: ScoredPoints) -> ScoredPoints:
        """Return the points that can still reach the result. Of equal ones, the earlier wins."""

    def select_parents(self, grid: CompositionGrid, survivors: ScoredPoints) -> IntArray:
        """Return the points around which a sampled search draws its next points."""


@dataclass(frozen=True)
class TopScoreSelection:
    """Keeps the highest scores, best first."""

    max_rows: int | None
    diversity: DiversityRule

    def select_survivors(self, grid: CompositionGrid, scored: ScoredPoints) -> ScoredPoints:
        return scored.take(np.argsort(-scored.scores[:, 0], kind="stable")[: self.max_rows])

    def select_parents(self, grid: CompositionGrid, survivors: ScoredPoints) -> IntArray:
        fractions = grid.build_alloys(survivors.points).fractions
        best_rows = self.diversity.select_rows(fractions, MAX_PARENTS)
        distant_rows = DiversityRule(DISTANT_PARENT_SPACING).select_rows(
            fractions, DISTANT_PARENT_COUNT
        )
        return survivors.points[np.union1d(best_rows, distant_rows)]


@dataclass(frozen=True, eq=False)
class ScreeningJob:
    """All that a worker needs to evaluate a part of the grid."""

    search: Search
    grid: CompositionGrid
    constraints: tuple[Constraint, ...]
    scorer: Scorer
    strategy: SelectionStrategy

    def build_samples(self, points: IntArray) -> Samples:
        return Samples.broadcast_conditions(self.grid.build_alloys(points), self.search.conditions)

    def evaluate_points(self, points: IntArray) -> tuple[ScoredPoints, ViolationCounts]:
        samples = self.build_samples(points)
        is_feasible, counts = check_constraints(samples, self.constraints)
        if not is_feasible.any():
            return ScoredPoints(points[:0], np.empty((0, 1))), counts
        if not is_feasible.all():
            points = points.compress(is_feasible, axis=0)
            samples = self.build_samples(points)
        scored = ScoredPoints(points, self.scorer(samples))
        return self.strategy.select_survivors(self.grid, scored), counts

    def evaluate_chunk(self, start_index: int) -> tuple[ScoredPoints, ViolationCounts]:
        indices = np.arange(start_index, min(start_index + CHUNK_ROWS, self.grid.size))
        return self.evaluate_points(self.grid.get_points(indices))


def screen_grid(
    search: Search,
    constraints: tuple[Constraint, ...],
    scorer: Scorer,
    strategy: SelectionStrategy,
    measured_alloys: Alloys,
    progress: Progress,
) -> tuple[CompositionGrid, ScoredPoints, SearchStatistics]:
    """Run the resolved `search`. The result does not depend on the number or kind of workers."""
    grids = build_nested_grids(search)
    job = ScreeningJob(search, [*grids.values()][-1], constraints, scorer, strategy)
    if job.grid.size <= search.exhaustive_limit:
        survivors, counts = _screen_exhaustively(job, progress)
    else:
        survivors, counts = _screen_by_sampling(job, measured_alloys, progress)
    return job.grid, survivors, SearchStatistics.from_counts(grids, constraints, counts)


def find_best_alloys(
    search: Search,
    constraints: tuple[Constraint, ...],
    scorer: Scorer,
    measured_alloys: Alloys,
    progress: Progress,
    diversity_rules: Sequence[DiversityRule] = (DiversityRule(0),),
) -> tuple[Alloys, SearchStatistics]:
    """List `search.top` alloys under the first of `diversity_rules` that gives enough of them."""
    for rule in diversity_rules:
        alloys, statistics = _list_diverse_alloys(
            search, constraints, scorer, measured_alloys, progress, rule
        )
        if len(alloys) >= min(search.top, MIN_LIST_LENGTH, statistics.feasible_count):
            break
    return alloys, replace(statistics, diversity_rules=tuple(rule.list_labels()))


def _list_diverse_alloys(
    search: Search,
    constraints: tuple[Constraint, ...],
    scorer: Scorer,
    measured_alloys: Alloys,
    progress: Progress,
    rule: DiversityRule,
) -> tuple[Alloys, SearchStatistics]:
    """List the best alloy, then the best that differs enough from it, and so on.

    The pool is a prefix of the fully sorted grid, so it gives the same list as the whole would.
    If it is exhausted, another pass refills it. A sample has a bounded size, and is kept whole.
    """
    # Two points of a grid are never closer than its step.
    rule = replace(rule, spacing=max(rule.spacing, search.step))
    is_exhaustive = [*build_nested_grids(search).values()][-1].size <= search.exhaustive_limit
    strategy = TopScoreSelection(MAX_POOL_ROWS if is_exhaustive else None, rule)
    arguments = (scorer, strategy, measured_alloys, progress)
    grid, pool, statistics = screen_grid(search, constraints, *arguments)
    listed = np.empty((0, len(search.elements)))
    while True:
        fractions = grid.build_alloys(pool.points).fractions
        rows = rule.select_rows(fractions, search.top - len(listed))
        listed = np.vstack([listed, fractions[rows]])
        if len(listed) == search.top or len(pool) != strategy.max_rows:
            return Alloys(search.elements, listed), statistics
        _, pool, _ = screen_grid(
            search, (DiversityConstraint(rule, listed), *constraints), *arguments
        )


def _screen_exhaustively(
    job: ScreeningJob, progress: Progress
) -> tuple[ScoredPoints, ViolationCounts]:
    size, (survivors, counts) = job.grid.size, _build_empty_result(job)
    with _run_in_threads(job.evaluate_chunk, range(0, size, CHUNK_ROWS)) as results:
        for scored, chunk_counts in results:
            if len(scored):
                merged = ScoredPoints.concatenate([survivors, scored])
                survivors = job.strategy.select_survivors(job.grid, merged)
            counts += chunk_counts
            message = f"{counts.evaluated_count:,} of {format_count(size)} alloys"
            progress(counts.evaluated_count / size, message)
    return survivors, counts


def _screen_by_sampling(
    job: ScreeningJob, measured_alloys: Alloys, progress: Progress
) -> tuple[ScoredPoints, ViolationCounts]:
    grid, (survivors, counts) = job.grid, _build_empty_result(job)
    seen_hashes, near_feasible = np.empty(0, dtype=np.intp), survivors.points
    generator = np.random.default_rng(job.search.seed)
    points = sampling.sample_initial_points(grid, measured_alloys, generator)
    for round_index in range(REFINEMENT_ROUNDS + 1):
        hashes, first_rows = np.unique(grid.hash_points(points), return_index=True)
        is_new = ~np.isin(hashes, seen_hashes, assume_unique=True)
        seen_hashes, points = np.append(seen_hashes, hashes[is_new]), points[first_rows[is_new]]
        parts, chunks = [survivors], np.array_split(points, 2 + len(points) // SAMPLE_CHUNK_ROWS)
        with _run_in_threads(job.evaluate_points, chunks) as results:
            for scored, chunk_counts in results:
                parts.append(scored)
                counts += chunk_counts
                message = f"{counts.evaluated_count:,} alloys sampled"
                progress(round_index / (REFINEMENT_ROUNDS + 1), message)
        parents = survivors.points[:0]
        if any(map(len, parts)):
            survivors = job.strategy.select_survivors(grid, ScoredPoints.concatenate(parts))
            parents = job.strategy.select_parents(grid, survivors)
        # Tight constraints can leave a small feasible region that no initial point falls in.
        if len(survivors) < MIN_FEASIBLE_ROWS:
            near_feasible = _select_near_feasible(job, np.vstack([near_feasible, points]))
            parents = np.vstack([parents, near_feasible])
        points = sampling.sample_neighbours(grid, parents, generator)
        if round_index < job.search.top // LISTED_ALLOYS_PER_RESEEDING:
            new_points = sampling.sample_initial_points(grid, measured_alloys, generator)
            points = np.vstack([points, new_points])
    return survivors, counts


def _select_near_feasible(job: ScreeningJob, points: IntArray) -> IntArray:
    samples, total_violations = job.build_samples(points), np.zeros(len(points))
    for constraint in job.constraints:
        total_violations += constraint.compute_relative_violations(samples)
    order = np.argsort(total_violations, kind="stable")
    rule = DiversityRule(NEAR_FEASIBLE_SPACING)
    return points[order[rule.select_rows(samples.alloys.fractions[order], NEAR_FEASIBLE_COUNT)]]


def _build_empty_result(job: ScreeningJob) -> tuple[ScoredPoints, ViolationCounts]:
    return job.evaluate_points(np.empty((0, len(job.grid.elements)), dtype=np.intp))


def _run_in_threads[T, R](
    function: Callable[[T], R], tasks: Iterable[T]
) -> contextlib.closing[Generator[R]]:
    # The work is in numpy, and takes less time than starting processes would.
    return contextlib.closing(run_tasks(function, tasks, prefer="threads"))
