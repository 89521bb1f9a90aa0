"""The next wafer of a film library: the last wafer's gradients, moved to a better centre.

In co-deposition, the geometry fixes how each source's flux varies over the wafer. A change of power
multiplies that flux by one factor everywhere, so a centre determines every film of the new wafer.
"""

from dataclasses import dataclass

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.distance import AT_PERCENT_SCALE, compute_distances
from hea_core.datasets.conditions import match_conditions
from hea_core.datasets.wafers import Wafer
from hea_core.design.experiments import MIN_NOVELTY_DISTANCE, check_feasibility, predict_best_value
from hea_core.design.resolution import DesignProblem
from hea_core.design.screening import CHUNK_ROWS
from hea_core.models.neighbours import NeighbourIndex
from hea_core.models.prediction import Support
from hea_core.progress import Progress
from hea_core.specifications.goals import compute_expected_improvement

# The fractions of a new wafer that must repeat the last one, and that must be unmeasured.
MIN_OVERLAP_FRACTION = 0.25
MIN_NOVEL_FRACTION = 0.25
MIN_SUPPORTED_FRACTION = 0.5  # Sought only after the user's constraints are met.
MAX_PATTERN_FILMS = 400
# Each round draws centres about the best so far. A radius is relative to the wafer's own spread.
SEARCH_RADII = (0.5, 0.25, 0.12, 0.06)
CENTRES_PER_ROUND = 250
PARENT_COUNT = 8
MIN_CENTRE_STEPS = 3
FILM_DIVISIONS = 1000  # Films are predicted to 0.1 at%, the resolution of an analysis.


@dataclass(frozen=True, eq=False)
class GradientPattern:
    """The films of a measured wafer, on the elements of a search."""

    wafer_name: str
    elements: tuple[str, ...]
    fractions: FloatArray  # A row sums to less than one if the search omits an element.
    positions: FloatArray
    overlap_distance: float  # Films closer than this, in at%, count as one composition.

    @classmethod
    def from_wafer(cls, wafer: Wafer, problem: DesignProblem) -> GradientPattern:
        dataset, elements = problem.model.dataset, problem.search.elements
        fractions = wafer.compute_fractions(dataset)
        fractions = fractions[:, [dataset.alloys.elements.index(element) for element in elements]]
        rows = np.flatnonzero(fractions.any(axis=1))
        if len(rows) > MAX_PATTERN_FILMS:
            sample = np.random.default_rng(0).choice(rows, MAX_PATTERN_FILMS, replace=False)
            extremes = [fractions[rows].argmin(axis=0), fractions[rows].argmax(axis=0)]
            rows = np.union1d(sample, rows[np.concatenate(extremes)])
        distances = compute_distances(fractions[rows], fractions[rows])
        spacing = np.median(np.where(distances > 0, distances, 100).min(axis=1))
        overlap_distance = max(MIN_NOVELTY_DISTANCE, round(float(spacing), 1))
        return cls(wafer.name, elements, fractions[rows], wafer.positions[rows], overlap_distance)

    @property
    def centre(self) -> FloatArray:
        return np.asarray(self.fractions.mean(axis=0))

    def compute_rate_factors(self, centres: FloatArray) -> FloatArray:
        """Return the factors on each element's deposition rate that give `centres`."""
        return np.asarray(centres / np.where(self.centre > 0, self.centre, np.inf))

    def predict_fractions(self, centres: FloatArray) -> FloatArray:
        """Return the (centres x films x elements) compositions of wafers with `centres`."""
        amounts = self.compute_rate_factors(centres)[:, None, :] * self.fractions
        fractions = round_fractions(amounts.reshape(-1, len(self.elements)), FILM_DIVISIONS)
        return fractions.reshape(amounts.shape)


@dataclass(frozen=True, eq=False)
class Region:
    """A wafer that could be deposited. Each mask has one entry for each film."""

    pattern: GradientPattern
    centre: FloatArray
    films: Alloys
    is_overlapping: BoolArray  # With a film of the last wafer.
    is_novel: BoolArray  # Unlike every measured alloy.
    is_feasible: BoolArray  # Under the user's constraints.
    is_supported: BoolArray  # At the level that the search asks for.
    has_feasible_centre: bool
    improvements: FloatArray  # Expected. NaN unless the film is novel, feasible and supported.

    @property
    def is_admissible(self) -> bool:
        return bool(np.isfinite(self.improvements).any())

    def compute_sort_key(self) -> tuple[float, ...]:
        """Return a key that puts overlap first, then constraints, support and improvement."""
        return (
            self.is_admissible,
            min(self.is_overlapping.mean() / MIN_OVERLAP_FRACTION, 1)
            + min(self.is_novel.mean() / MIN_NOVEL_FRACTION, 1),
            self.has_feasible_centre,
            # In tenths, so that a few more feasible films do not outweigh any improvement.
            np.floor(10 * self.is_feasible.mean()),
            min(self.is_supported.mean() / MIN_SUPPORTED_FRACTION, 1),
            np.nansum(self.improvements),
        )


class RegionEvaluator:
    """Predicts the wafers with given centres, and compares them with the measurements."""

    def __init__(self, problem: DesignProblem, pattern: GradientPattern) -> None:
        self.problem, self.pattern = problem, pattern
        dataset, elements = problem.model.training_set, pattern.elements
        columns = [dataset.alloys.elements.index(element) for element in elements]
        fractions = dataset.alloys.fractions[:, columns]
        is_in_system = np.isclose(fractions.sum(axis=1), 1)
        is_comparable = is_in_system & match_conditions(dataset, problem.search.conditions)
        self._measured_index = _build_index(fractions[is_comparable])
        self._pattern_index = _build_index(pattern.fractions)
        baseline = Alloys(elements, fractions[is_in_system])
        baseline = baseline.take(check_feasibility(problem, baseline))
        samples = problem.build_samples(baseline if len(baseline) else dataset.alloys)
        self.best_value = predict_best_value(problem.model, samples, problem.goal)

    def evaluate_centres(self, centres: FloatArray) -> list[Region]:
        problem, pattern = self.problem, self.pattern
        wafer_fractions = pattern.predict_fractions(centres)
        shape = wafer_fractions.shape[:2]
        films = Alloys(pattern.elements, wafer_fractions.reshape(-1, len(pattern.elements)))
        is_overlapping = self._find_matches(self._pattern_index, films)
        is_novel = ~self._find_matches(self._measured_index, films)
        is_feasible = check_feasibility(problem, films)
        improvements = np.full(len(films), np.nan)
        has_feasible_centre = check_feasibility(problem, Alloys(pattern.elements, centres))
        is_supported = np.ones(len(films), dtype=bool)
        weakest, samples = (
            Support[problem.search.batch_support.upper()],
            problem.build_samples(films),
        )
        if weakest != Support.OUTSIDE:
            for prediction in problem.specification.list_predictions():
                is_supported &= prediction.has_support(samples, weakest)
        eligible_rows = np.flatnonzero(is_novel & is_feasible & is_supported)
        for start in range(0, len(eligible_rows), CHUNK_ROWS):
            rows = eligible_rows[start : start + CHUNK_ROWS]
            improvements[rows] = compute_expected_improvement(
                problem.model, samples.take(rows), problem.goal, self.best_value
            )
        return [
            Region(
                pattern,
                centre,
                Alloys(pattern.elements, wafer_fractions[index].copy()),
                is_overlapping.reshape(shape)[index],
                is_novel.reshape(shape)[index],
                is_feasible.reshape(shape)[index],
                is_supported.reshape(shape)[index],
                bool(has_feasible_centre[index]),
                improvements.reshape(shape)[index],
            )
            for index, centre in enumerate(centres)
        ]

    def _find_matches(self, index: NeighbourIndex, films: Alloys) -> BoolArray:
        radius = self.pattern.overlap_distance
        return index.find_distances(AT_PERCENT_SCALE * films.fractions, radius) < radius


def find_best_region(
    problem: DesignProblem, pattern: GradientPattern, progress: Progress
) -> Region | None:
    """Return the best wafer that overlaps `pattern`, or None if no such wafer is admissible."""
    evaluator, search = RegionEvaluator(problem, pattern), problem.search
    generator = np.random.default_rng(search.seed)
    is_deposited = pattern.centre > 0
    spread = (pattern.fractions.std(axis=0) / np.where(is_deposited, pattern.centre, 1)).mean()
    # A minor element needs a finer grid than the search's, which would round it to zero.
    has_minor_element = pattern.centre[is_deposited].min() * search.divisions < MIN_CENTRE_STEPS
    divisions = FILM_DIVISIONS if has_minor_element else search.divisions
    # The first centres lie on the last wafer, from which an overlapping one cannot be far.
    parents = (9 * pattern.fractions + pattern.centre) / 10
    regions: list[Region] = []
    seen_centres: set[bytes] = set()
    for round_index, radius in enumerate((0.0, *SEARCH_RADII)):
        progress(round_index / (len(SEARCH_RADII) + 1), f"{len(seen_centres):,} wafers compared")
        amounts = parents[generator.integers(len(parents), size=CENTRES_PER_ROUND)]
        amounts = amounts * np.exp(generator.normal(0, 2 * radius * spread, amounts.shape))
        centres = np.unique(round_fractions(amounts, divisions), axis=0)
        centres = centres[(centres[:, is_deposited] > 0).all(axis=1)]
        centres = centres[np.array([row.tobytes() not in seen_centres for row in centres], bool)]
        if len(centres):
            seen_centres.update(centre.tobytes() for centre in centres)
            regions += evaluator.evaluate_centres(centres)
            regions = sorted(regions, key=Region.compute_sort_key, reverse=True)[:PARENT_COUNT]
            parents = np.array([region.centre for region in regions])
    if regions and regions[0].is_admissible and regions[0].is_overlapping.any():
        return regions[0]
    return None


def round_fractions(amounts: FloatArray, divisions: int) -> FloatArray:
    """Return each row of `amounts` as multiples of 1/`divisions` that sum to one."""
    steps = divisions * amounts / amounts.sum(axis=1, keepdims=True)
    whole_steps = np.floor(steps)
    remainder_ranks = np.argsort(np.argsort(whole_steps - steps, axis=1), axis=1)
    missing_counts = divisions - whole_steps.sum(axis=1, keepdims=True)
    return np.asarray((whole_steps + (remainder_ranks < missing_counts)) / divisions)


def _build_index(fractions: FloatArray) -> NeighbourIndex:
    return NeighbourIndex(AT_PERCENT_SCALE * fractions)
