"""The best ridge subset of each size, by enumeration or, for many candidates, by beam search."""

from dataclasses import dataclass

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.selection.greedy import (
    find_best_subsets,
    run_backward_elimination,
    run_forward_selection,
)
from hea_core.selection.pool import ColumnIndices
from hea_core.selection.ridge_scorer import RidgeScorer
from hea_core.selection.subset_enumeration import add_squared_errors

MAX_EXHAUSTIVE_CANDIDATES = 22
BEAM_WIDTH = 20
# Limit on clippable rows times subsets; about two seconds of computation.
MAX_CLIPPING_OPERATIONS = 2**30
# Subsets per size that are rescored individually, to list alternatives and to apply clipping.
RESCORED_COUNT = 12
UNCLIPPED_RESCORED_COUNT = 60
# Progress weight of the whole enumeration, in units of individually scored subsets.
EXHAUSTIVE_PROGRESS_WEIGHT = 10_000


@dataclass(frozen=True, eq=False)
class ExhaustiveResult:
    path: list[ColumnIndices]
    errors_by_size: list[FloatArray] | None  # RMSE of all subsets; None after a beam search.
    warning: str = ""  # Why the path may not be the true optimum.


def estimate_exhaustive_evaluations(candidate_count: int) -> int:
    if candidate_count <= MAX_EXHAUSTIVE_CANDIDATES:
        return EXHAUSTIVE_PROGRESS_WEIGHT
    return BEAM_WIDTH * candidate_count * (candidate_count + 1)


def run_exhaustive_search(scorer: RidgeScorer) -> ExhaustiveResult:
    if scorer.candidate_count > MAX_EXHAUSTIVE_CANDIDATES:
        return _run_beam_search(scorer)
    folds, warning = list(scorer.ridge_folds.folds), ""
    clippable_row_count = sum(len(fold.clippable_rows) for fold in folds)
    if clippable_row_count * 2**scorer.candidate_count > MAX_CLIPPING_OPERATIONS:
        folds = [fold.disable_clipping() for fold in folds]
        warning = (
            "On so many rows, every subset was ranked without raising negative predictions to "
            f"zero. The best {UNCLIPPED_RESCORED_COUNT} of each size were then scored in full, so "
            "the optimum can be missed."
        )
    totals = np.zeros(2**scorer.candidate_count)
    for fold in folds:
        add_squared_errors(fold, totals)
        scorer.on_progress(EXHAUSTIVE_PROGRESS_WEIGHT / len(folds))
    errors = np.sqrt(np.maximum(totals, 0, out=totals) / scorer.fold_sizes.sum(), out=totals)

    sizes = np.bitwise_count(np.arange(len(errors), dtype=np.uint32))
    path, errors_by_size = [], []
    for size in range(1, scorer.candidate_count + 1):
        masks = np.flatnonzero(sizes == size)
        errors_by_size.append(errors[masks])
        rescored_count = min(UNCLIPPED_RESCORED_COUNT if warning else RESCORED_COUNT, len(masks))
        best_masks = masks[np.argpartition(errors_by_size[-1], rescored_count - 1)[:rescored_count]]
        path += find_best_subsets(scorer, sorted(map(_decode_bitmask, best_masks.tolist())), 1)
    if warning:
        greedy_paths = [run_forward_selection(scorer), run_backward_elimination(scorer)]
        path = _merge_paths(scorer, [path, *greedy_paths])
    return ExhaustiveResult(path, errors_by_size, warning)


def _merge_paths(scorer: RidgeScorer, paths: list[list[ColumnIndices]]) -> list[ColumnIndices]:
    return [find_best_subsets(scorer, list(subsets), 1)[0] for subsets in zip(*paths, strict=True)]


def _decode_bitmask(mask: int) -> ColumnIndices:
    return tuple(bit for bit in range(mask.bit_length()) if mask >> bit & 1)


def _run_beam_search(scorer: RidgeScorer) -> ExhaustiveResult:
    # A wide beam can discard a subset that a width of 1 retains, so both widths are run.
    paths = [
        search(scorer, width)
        for search in (run_forward_selection, run_backward_elimination)
        for width in (1, BEAM_WIDTH)
    ]
    warning = (
        f"{scorer.candidate_count} candidates make too many subsets to score them all (the limit "
        f"is {MAX_EXHAUSTIVE_CANDIDATES}). A beam search followed the best {BEAM_WIDTH} of each "
        "size, forward and backward; it can miss the optimum."
    )
    return ExhaustiveResult(_merge_paths(scorer, paths), None, warning)
