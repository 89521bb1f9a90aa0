"""Greedy selection methods. Each returns a path: one subset of each size, smallest first."""

import numpy as np

from hea_core.selection.pool import ColumnIndices
from hea_core.selection.scorer import SubsetScorer, find_minimum_index


def run_forward_selection(scorer: SubsetScorer, beam_width: int = 1) -> list[ColumnIndices]:
    """Repeatedly add the feature that minimises the RMSE, keeping `beam_width` subsets."""
    path: list[ColumnIndices] = []
    beam: list[ColumnIndices] = [()]
    for _ in range(scorer.candidate_count):
        extended_subsets = [
            tuple(sorted((*subset, column)))
            for subset in beam
            for column in range(scorer.candidate_count)
            if column not in subset
        ]
        beam = find_best_subsets(scorer, extended_subsets, beam_width)
        path.append(beam[0])
    return path


def run_backward_elimination(scorer: SubsetScorer, beam_width: int = 1) -> list[ColumnIndices]:
    """Repeatedly remove the feature whose removal minimises the RMSE, keeping `beam_width`."""
    beam = find_best_subsets(scorer, [tuple(range(scorer.candidate_count))], 1)
    path = list(beam)
    for size in range(scorer.candidate_count, 1, -1):
        reduced_subsets = [
            _remove_at(subset, index) for subset in beam for index in reversed(range(size))
        ]
        beam = find_best_subsets(scorer, reduced_subsets, beam_width)
        path.append(beam[0])
    return path[::-1]


def run_recursive_elimination(scorer: SubsetScorer) -> list[ColumnIndices]:
    """Repeatedly remove the least important feature, recomputing importances after each step."""
    path = [tuple(range(scorer.candidate_count))]
    while len(path[-1]) > 1:
        path.append(_remove_at(path[-1], _rank_by_importance(scorer, path[-1])[-1]))
    scorer.compute_rmse(path)
    return path[::-1]


def run_embedded_selection(scorer: SubsetScorer) -> list[ColumnIndices]:
    """Add features in order of their importance in a single fit on all candidates."""
    order = _rank_by_importance(scorer, tuple(range(scorer.candidate_count)))
    path = [tuple(sorted(order[:size])) for size in range(1, scorer.candidate_count + 1)]
    scorer.compute_rmse(path)
    return path


def find_best_subsets(
    scorer: SubsetScorer, subsets: list[ColumnIndices], count: int
) -> list[ColumnIndices]:
    """Return the `count` distinct subsets with the lowest RMSE, best first."""
    errors = scorer.compute_rmse(subsets)
    order = [find_minimum_index(errors), *np.argsort(errors, kind="stable").tolist()]
    return list(dict.fromkeys(subsets[index] for index in order))[:count]


def _rank_by_importance(scorer: SubsetScorer, subset: ColumnIndices) -> list[int]:
    """Return indices into `subset` by descending importance; ties keep their input order."""
    importances = scorer.compute_importances(subset)
    relative_importances = (importances / (importances.max() or 1)).round(9)
    return list(np.argsort(-relative_importances, kind="stable").tolist())


def _remove_at(subset: ColumnIndices, index: int) -> ColumnIndices:
    return subset[:index] + subset[index + 1 :]
