"""Next experiments for a film library: a region to deposit, and its most promising films."""

from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.conditions import match_conditions
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.wafers import Wafer, find_wafers, get_position_labels, has_gradient
from hea_core.design.candidates import Candidates
from hea_core.design.deposition import GradientPattern, Region, find_best_region
from hea_core.design.diversity import RANKING_SPACING, DiversityRule
from hea_core.design.experiments import next_batch
from hea_core.design.grid import build_nested_grids
from hea_core.design.ranking import Ranking
from hea_core.design.resolution import DesignProblem, ModelMapping, resolve_problem, resolve_search
from hea_core.design.search import Search
from hea_core.design.statistics import SearchStatistics
from hea_core.models.model import Model
from hea_core.models.prediction import Prediction, Support
from hea_core.progress import Progress, ignore_progress
from hea_core.specifications import goals

NO_REGION_WARNING = (
    "No wafer that overlaps the last one meets these constraints, so single compositions are "
    "listed instead."
)
RATE_HEADER = "Deposition rate (last wafer = 1)"


@dataclass(frozen=True, eq=False)
class WaferProposal(Ranking):
    """A region to deposit. `candidates` are its films of greatest expected improvement."""

    region: Region
    prediction: Prediction  # For each film of `region`.

    @property
    def centre_formula(self) -> str:
        return Alloys(self.region.films.elements, self.region.centre[None]).formulas()[0]

    def build_region_table(self) -> pd.DataFrame:
        """Return one row for each element that is deposited."""
        region, pattern = self.region, self.region.pattern
        ranges = {name: values.round(1) for name, values in _compute_ranges(region).items()}
        table = pd.DataFrame(
            {
                "Element": pattern.elements,
                **{f"{name.capitalize()} (at%)": values for name, values in ranges.items()},
                "Last wafer, from (at%)": (100 * pattern.fractions.min(axis=0)).round(1),
                "Last wafer, to (at%)": (100 * pattern.fractions.max(axis=0)).round(1),
                RATE_HEADER: pattern.compute_rate_factors(region.centre).round(2),
            }
        )
        return table[region.centre > 0]

    def describe_region(self) -> str:
        """Return a sentence with the centre and the range of each element."""
        rows = self.build_region_table().iloc[:, :4].itertuples(index=False)
        ranges = ", ".join(f"{element} {low:g} to {high:g}" for element, _, low, high in rows)
        return f"Deposit a wafer centred on {self.centre_formula}, with {ranges} at%."

    def describe_coverage(self) -> list[str]:
        """Return sentences on the wafer's overlap, extrapolation and constraints."""
        region = self.region
        outside_fraction = np.mean(self.prediction.support == Support.OUTSIDE)
        sentences = [
            f"{region.is_overlapping.mean():.0%} of it repeats the last wafer to within "
            f"{region.pattern.overlap_distance:g} at%, so that the two can be compared.",
            f"{outside_fraction:.0%} of it is outside the data's support, where predictions are "
            "extrapolations.",
        ]
        if not region.is_feasible.all():
            percentage = int(100 * region.is_feasible.mean())
            sentences += [
                f"Only {percentage}% of it meets your constraints: no overlapping wafer with "
                "these gradients was found that lies wholly within them."
            ]
        if absent := np.array(region.films.elements)[region.centre == 0].tolist():
            sentences += [f"It has no {', '.join(absent)}, which the last wafer lacks."]
        return sentences


def find_last_wafer(dataset: Dataset, elements: tuple[str, ...]) -> Wafer | None:
    """Return the last wafer with a gradient among those that have the most of `elements`."""
    wafers = [wafer for wafer in reversed(find_wafers(dataset)) if has_gradient(wafer, dataset)]
    return max(wafers, key=lambda wafer: _count_elements(wafer, dataset, elements), default=None)


def propose_experiments(
    model: Model,
    search: Search | None = None,
    progress: Progress = ignore_progress,
    *,
    models: ModelMapping = frozendict(),
) -> Ranking:
    """Return a `WaferProposal` for a film library, and otherwise the result of `next_batch`."""
    dataset = model.dataset
    if not find_wafers(dataset):
        return next_batch(model, search, progress, models=models)
    problem = resolve_problem(
        model, _drop_default_least_amount(search or Search(), dataset), models
    )
    wafer = find_last_wafer(dataset, problem.search.elements)
    if wafer and _count_elements(wafer, dataset, problem.search.elements) > 1:
        pattern = GradientPattern.from_wafer(wafer, problem)
        if region := find_best_region(problem, pattern, progress):
            return _build_proposal(problem, region)
    batch = next_batch(model, search, progress, models=models)
    warning = batch.candidates.warning
    if len(batch.candidates):
        warning = f"{NO_REGION_WARNING} {warning or ''}".strip()
    return replace(batch, candidates=replace(batch.candidates, warning=warning, has_masses=False))


def _count_elements(wafer: Wafer, dataset: Dataset, elements: tuple[str, ...]) -> int:
    return len(set(elements) & set(dataset.alloys.take(wafer.rows).get_present_elements()))


def _drop_default_least_amount(search: Search, dataset: Dataset) -> Search:
    """Remove the least measured amounts as limits, since a shifted wafer must pass some of them."""
    default = resolve_search(replace(search, least_amount=None), dataset).least_amount
    return replace(search, least_amount=0.0) if search.least_amount in (None, default) else search


def _compute_ranges(region: Region) -> dict[str, FloatArray]:
    amounts = 100 * region.films.fractions
    return {"centre": 100 * region.centre, "from": amounts.min(axis=0), "to": amounts.max(axis=0)}


def _build_proposal(problem: DesignProblem, region: Region) -> WaferProposal:
    search, dataset = problem.search, problem.model.training_set
    eligible_count = int(np.isfinite(region.improvements).sum())
    order = np.argsort(-region.improvements, kind="stable")[:eligible_count]
    # Films of one wafer cost nothing more to make, so they need less spacing than ingots.
    rule = DiversityRule(RANKING_SPACING if search.batch_spacing is None else search.batch_spacing)
    rows = order[rule.select_rows(region.films.fractions[order], search.batch_size)]
    columns = {
        dataset.quantity.append_unit("Expected improvement"): region.improvements[rows],
        **dict(zip(get_position_labels(dataset), region.pattern.positions[rows].T, strict=True)),
    }
    for index, element in enumerate(search.elements):
        for name, values in _compute_ranges(region).items():
            columns[f"Region {element} {name} (at%)"] = np.full(len(rows), values[index].round(1))
    labels = [*filter(None, build_nested_grids(search))]
    labels += [constraint.label for constraint in problem.build_constraints(search.batch_support)]
    candidates = replace(
        Candidates.evaluate_samples(problem, problem.build_samples(region.films.take(rows))),
        extra_columns=columns,
        goal=f"{goals.describe_goal(problem.goal, dataset.quantity)}, by expected improvement",
        constraints="; ".join([*labels, *rule.list_labels()]),
        ignored_choices=problem.ignored_choices,
        has_masses=False,
    )
    film_count = len(region.films)
    return WaferProposal(
        candidates,
        SearchStatistics(film_count, film_count, eligible_count, (), tuple(rule.list_labels())),
        goals.find_incumbent(dataset, match_conditions(dataset, search.conditions), problem.goal),
        region,
        problem.model.predict(problem.build_samples(region.films)),
    )
