"""Grouped cross-validation folds, and the automatic choice of the grouping."""

import heapq
from dataclasses import dataclass
from typing import get_args

import numpy as np
lazy from scipy.cluster.vq import kmeans, vq
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.spatial import KDTree

from hea_core.arrays import FloatArray, IntArray
from hea_core.cache import cached
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.replicates import get_nominal_fractions
from hea_core.datasets.specimens import label_specimens
from hea_core.errors import ModelError
from hea_core.models.recipe import Split

Fold = tuple[IntArray, IntArray]

SPLIT_NAMES = frozendict(
    rows="random rows",
    alloys="whole alloys",
    systems="whole systems",
    regions="composition regions",
    publications="whole publications",
)
SPLIT_QUESTIONS = frozendict(
    rows="How well is one more measurement like the others predicted?",
    alloys="How well is an alloy that was never made predicted?",
    systems="How well is a combination of elements that was never made predicted?",
    regions="How well is a range of compositions that was never made predicted?",
    publications="How well are another laboratory's results predicted?",
)

MIN_GROUP_COUNT = 3
MAX_REGION_COUNT = 10
# Covers the rounding of a written composition: 33.3, 33.3, 33.4 is the equiatomic alloy.
SAME_ALLOY_TOLERANCE = 0.0025
# A sweep has many alloys, nearly all of which are within about 3 at% of another.
MIN_SWEEP_ALLOYS = 50
MIN_NEAR_DUPLICATE_FRACTION = 0.75
NEAR_DUPLICATE_DISTANCE = 0.03
# Above this row count, five folds are as accurate as ten, and faster.
MAX_TEN_FOLD_ROWS = 2_000
MAX_QUERY_ALLOYS = 400
MAX_CLUSTERING_ALLOYS = 2_000


@dataclass(frozen=True)
class SplitChoice:
    split: Split
    reason: str


def choose_split(dataset: Dataset) -> SplitChoice:
    """Return the finest split that keeps near-duplicates of a test row out of training."""
    alloy_count = _count_groups(dataset, "alloys")
    if alloy_count < MIN_GROUP_COUNT:
        return SplitChoice(
            "rows",
            "There are too few different alloys to hold any out, so the score says nothing "
            "about new alloys.",
        )
    if is_composition_sweep(dataset):
        return SplitChoice(
            "regions",
            "Most alloys have a near-duplicate among the others, so random rows would "
            "underestimate the error.",
        )
    if alloy_count < len(dataset):
        return SplitChoice(
            "alloys",
            f"{len(dataset):,} rows come from {alloy_count:,} alloys, so random rows would test on "
            "alloys already seen in training.",
        )
    return SplitChoice("alloys", "Each alloy has one result, so each held-out row is a new one.")


def list_usable_splits(dataset: Dataset) -> tuple[Split, ...]:
    return tuple(split for split in get_args(Split) if _is_usable(dataset, split))


def resolve_usable_split(dataset: Dataset, split: Split | None) -> Split:
    """Return `split` if `dataset` has enough groups for it, otherwise the automatic split."""
    return split if split and _is_usable(dataset, split) else choose_split(dataset).split


def make_folds(
    dataset: Dataset, split: Split | None = None, seed: int = 0, fold_count: int | None = None
) -> list[Fold]:
    """Return (training rows, test rows) pairs. Each group is in the test rows of one fold."""
    split = split or choose_split(dataset).split
    group_count = _count_groups(dataset, split, seed)
    if group_count < 2:
        raise ModelError(
            f"Holding out {SPLIT_NAMES[split]} takes at least 2 of them, not {group_count}."
        )
    fold_count = min(fold_count or get_default_fold_count(dataset), group_count)
    fold_of_row = _assign_folds(get_group_labels(dataset, split, seed), fold_count, seed)
    test_masks = (fold_of_row == index for index in range(fold_count))
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in test_masks]


def get_default_fold_count(dataset: Dataset) -> int:
    """Return 5, or for a sweep one fold per region under any split, so that scores compare."""
    is_small_sweep = len(dataset) <= MAX_TEN_FOLD_ROWS and is_composition_sweep(dataset)
    return MAX_REGION_COUNT if is_small_sweep else 5


def get_group_labels(dataset: Dataset, split: Split, seed: int = 0) -> IntArray:
    """Return each row's group, numbered from 0. The rows of a group are held out together."""
    return _compute_group_labels(dataset, split, seed if split == "regions" else 0)


@cached(64)
def _compute_group_labels(dataset: Dataset, split: Split, seed: int) -> IntArray:
    match split:
        case "rows":
            return label_specimens(dataset)
        case "alloys":
            labels = compute_alloy_labels(dataset.alloys)
            if dataset.nominal_fractions is not None:  # Re-melts differ in their analyses.
                nominal_alloys = Alloys(dataset.alloys.elements, get_nominal_fractions(dataset))
                labels = _join_groups(labels, compute_alloy_labels(nominal_alloys))
            return _join_groups(labels, get_group_labels(dataset, "rows"))
        case "systems":
            labels = _factorise_rows(dataset.alloys.fractions > 0)
            return _join_groups(labels, get_group_labels(dataset, "alloys"))
        case "regions":
            region_of_alloy = _cluster_compositions(_get_unique_compositions(dataset), seed)
            return region_of_alloy[get_group_labels(dataset, "alloys")]
        case "publications":
            # Rows without a source form one group, since they may come from one publication.
            labels = np.unique(dataset.sources.astype(str), return_inverse=True)[1]
            return _join_groups(labels, get_group_labels(dataset, "rows"))
    raise ModelError(f"There is no split called {split!r}. Choose from {', '.join(SPLIT_NAMES)}.")


def _join_groups(labels: IntArray, links: IntArray) -> IntArray:
    """Return `labels`, with the groups joined whose rows share a value of `links`."""
    linked_labels = labels[np.unique(links, return_index=True)[1]][links]
    if (linked_labels == labels).all():
        return labels
    shape = (labels.max() + 1,) * 2
    graph = coo_array((np.ones(len(labels)), (labels, linked_labels)), shape=shape)
    components: IntArray = connected_components(graph, directed=False)[1].astype(np.intp)
    return components[labels]


def compute_alloy_labels(alloys: Alloys) -> IntArray:
    """Label `alloys`. Compositions of the same elements that differ by rounding share a label."""
    # Adding 1 to each non-zero fraction separates a trace of an element from its absence.
    points = np.round(alloys.fractions, 3) + (alloys.fractions > 0)
    point_of_row = _factorise_rows(points)
    points = points[np.unique(point_of_row, return_index=True)[1]]
    tree = KDTree(points)
    distances = tree.query(points, k=[2], p=np.inf, distance_upper_bound=SAME_ALLOY_TOLERANCE)[0]
    representatives = np.arange(len(points))
    # Only a representative absorbs neighbours, or a fine series would merge transitively.
    for point in np.flatnonzero(np.isfinite(distances)):
        if representatives[point] == point:
            neighbours = np.array(
                tree.query_ball_point(points[point], SAME_ALLOY_TOLERANCE, p=np.inf)
            )
            representatives[neighbours[representatives[neighbours] == neighbours]] = point
    return np.unique(representatives, return_inverse=True)[1][point_of_row]


@cached(64)
def is_composition_sweep(dataset: Dataset) -> bool:
    """Return whether the alloys sample their range densely, as a sputtered film library does."""
    points = _get_unique_compositions(dataset)
    if len(points) < MIN_SWEEP_ALLOYS:
        return False
    squared_norms = (points**2).sum(axis=1)
    squared_radius = NEAR_DUPLICATE_DISTANCE**2
    has_near_duplicate = [
        np.count_nonzero(squared_norms - 2 * (points @ query) + query @ query < squared_radius) > 1
        for query in points[:: 1 + len(points) // MAX_QUERY_ALLOYS]
    ]
    return bool(np.mean(has_near_duplicate) >= MIN_NEAR_DUPLICATE_FRACTION)


def _is_usable(dataset: Dataset, split: Split) -> bool:
    # Regions are made from alloys, so they can be counted without clustering.
    return _count_groups(dataset, "alloys" if split == "regions" else split) >= MIN_GROUP_COUNT


def _count_groups(dataset: Dataset, split: Split, seed: int = 0) -> int:
    return int(get_group_labels(dataset, split, seed).max(initial=-1)) + 1


def _get_unique_compositions(dataset: Dataset) -> FloatArray:
    first_rows = np.unique(get_group_labels(dataset, "alloys"), return_index=True)[1]
    return dataset.alloys.fractions[first_rows]


def _factorise_rows(table: np.ndarray) -> IntArray:
    """Return a label for each distinct row of `table`, in order of first appearance."""
    labels: dict[bytes, int] = {}
    rows = np.ascontiguousarray(table)
    return np.array([labels.setdefault(row.tobytes(), len(labels)) for row in rows], np.intp)


def _cluster_compositions(points: FloatArray, seed: int) -> IntArray:
    """Return k-means labels: ten clusters, or fewer to average at least three alloys in each."""
    cluster_count = min(MAX_REGION_COUNT, max(MIN_GROUP_COUNT, len(points) // 3), len(points))
    rng = np.random.default_rng(seed)
    sample = points[rng.permutation(len(points))[:MAX_CLUSTERING_ALLOYS]]
    centroids = kmeans(sample, cluster_count, iter=10, rng=rng)[0]
    return np.unique(vq(points, centroids)[0], return_inverse=True)[1]


def _assign_folds(labels: IntArray, fold_count: int, seed: int) -> IntArray:
    """Return each row's fold. Groups are assigned, in random order, to the smallest fold."""
    sizes = np.bincount(labels)
    order = np.random.default_rng(seed).permutation(len(sizes))
    # Assign large groups first, or the folds would be unbalanced.
    priorities = sizes[order] * (sizes[order] > len(labels) / (2 * fold_count))
    order = order[np.argsort(-priorities, kind="stable")]
    fold_heap = [(0, fold) for fold in range(fold_count)]
    fold_of_group = np.empty(len(sizes), np.intp)
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        fold_size, fold = fold_heap[0]
        heapq.heapreplace(fold_heap, (fold_size + size, fold))
        fold_of_group[group] = fold
    return fold_of_group[labels]
