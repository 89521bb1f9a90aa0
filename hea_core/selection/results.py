"""Results of feature selection. Subsets are tuples of feature keys, including conditions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hea_core.models.recipe import Recipe, Split
from hea_core.quantities import Quantity
from hea_core.selection.correlation import PrunedFeature
from hea_core.selection.genetic import GenerationSummary
from hea_core.selection.options import METHOD_NAMES
from hea_core.selection.scorer import find_minimum_index

SUGGESTED = "suggested"


@dataclass(frozen=True)
class ScoredSubset:
    features: tuple[str, ...]
    rmse: float  # Biased low if the subset was selected on the same folds.
    standard_error: float

    def __len__(self) -> int:
        return len(self.features)

    @property
    def equivalence_threshold(self) -> float:
        """The highest RMSE within one standard error of this subset's."""
        return self.rmse + self.standard_error


def format_symbols(keys: Iterable[str], features: Mapping[str, Quantity]) -> str:
    """Return the symbols of the features `keys`, such as 'δG, Λ, Ω'."""
    return ", ".join(features[key].symbol or features[key].name for key in keys)


def find_best_subset(subsets: list[ScoredSubset]) -> ScoredSubset:
    """Return the subset with the lowest RMSE; among ties, the smallest."""
    subsets = sorted(subsets, key=len)
    return subsets[find_minimum_index(np.array([subset.rmse for subset in subsets]))]


@dataclass(frozen=True)
class MethodResult:
    method: str
    curve: tuple[ScoredSubset, ...]  # One subset per evaluated size, smallest first.
    generations: tuple[GenerationSummary, ...] = ()
    warning: str = ""
    is_beam_search: bool = False

    @property
    def name(self) -> str:
        return "Beam search" if self.is_beam_search else METHOD_NAMES[self.method]

    @property
    def best_subset(self) -> ScoredSubset:
        return find_best_subset(list(self.curve))


@dataclass(frozen=True)
class EquivalentSubsets:
    """The subsets within one standard error of the best."""

    count: int
    scored_count: int  # All scored subsets, equivalent or not.
    same_size_count: int  # Equivalent subsets of the suggested size.
    is_exhaustive: bool  # If False, the counts are lower bounds.
    examples: tuple[ScoredSubset, ...]  # Other subsets of the suggested size, best first.


def suggest_subset(results: tuple[MethodResult, ...]) -> ScoredSubset:
    """Return the smallest subset on any curve within one standard error of the best."""
    threshold = find_best_subset([result.best_subset for result in results]).equivalence_threshold
    equivalent_subsets = [
        subset for result in results for subset in result.curve if subset.rmse <= threshold
    ]
    min_size = min(map(len, equivalent_subsets))
    return find_best_subset([subset for subset in equivalent_subsets if len(subset) == min_size])


@dataclass(frozen=True)
class SelectionResult:
    """The result of `select_features`. Indexing by method key returns a `MethodResult`."""

    recipe: Recipe  # The recipe that the subsets were scored with.
    split: Split
    fold_count: int
    condition_keys: tuple[str, ...]  # Included in every subset.
    constant_features: tuple[str, ...]
    pruned_features: tuple[PrunedFeature, ...]
    baseline: ScoredSubset  # No candidates: a fit on the conditions alone, or the mean.
    full_subset: ScoredSubset
    results: tuple[MethodResult, ...]
    equivalent_subsets: EquivalentSubsets

    def __getitem__(self, method: str) -> MethodResult:
        return {result.method: result for result in self.results}[method]

    @property
    def best_subset(self) -> ScoredSubset:
        return find_best_subset([result.best_subset for result in self.results])

    @property
    def suggested(self) -> ScoredSubset:
        """The smallest subset within one standard error of the best."""
        return suggest_subset(self.results)

    @property
    def is_better_than_baseline(self) -> bool:
        return self.baseline.rmse > self.best_subset.equivalence_threshold

    def get_subsets_by_method(self) -> dict[str, ScoredSubset]:
        """Return the suggested subset under `SUGGESTED`, then each method's best subset."""
        return {SUGGESTED: self.suggested} | {r.method: r.best_subset for r in self.results}

    def get_method_names(self) -> dict[str, str]:
        """Return the display name for each key of `get_subsets_by_method`."""
        return {SUGGESTED: "Suggested"} | {result.method: result.name for result in self.results}

    def find_best_subset_per_size(self) -> dict[int, ScoredSubset]:
        """Return the best subset of each size across all methods, smallest first."""
        subsets = [subset for result in self.results for subset in result.curve]
        sizes = sorted(set(map(len, subsets)))
        return {size: find_best_subset([s for s in subsets if len(s) == size]) for size in sizes}

    def recipe_for(self, subset: ScoredSubset) -> Recipe:
        """Return the recipe whose cross-validated RMSE is `subset.rmse`.

        Args:
            subset: A subset of this result, such as `suggested`.
        """
        return replace(self.recipe, features=subset.features)

    def table(self, nested_rmse: dict[str, float] | None = None) -> pd.DataFrame:
        """Return one row per method, with its best subset and that subset's RMSE.

        Args:
            nested_rmse: The result of `nested_errors`, added as the column `nested_rmse`.
        """
        table = _build_subset_table([(r.method, r.best_subset) for r in self.results])
        return table.assign(nested_rmse=table["method"].map(nested_rmse)) if nested_rmse else table

    def build_curve_table(self) -> pd.DataFrame:
        return _build_subset_table([(r.method, subset) for r in self.results for subset in r.curve])

    def build_generation_table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "generation": index,
                "best_rmse": generation.best_rmse,
                "median_rmse": generation.median_rmse,
                "best_fitness": 1 / generation.best_rmse if generation.best_rmse else np.inf,
                "n_features": generation.best_candidate_count + len(self.condition_keys),
            }
            for index, generation in enumerate(self["genetic"].generations)
        )


def _build_subset_table(rows: list[tuple[str, ScoredSubset]]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": method,
            "n_features": len(subset),
            "features": ";".join(subset.features),
            "rmse": subset.rmse,
            "standard_error": subset.standard_error,
        }
        for method, subset in rows
    )
