"""The registry of papers, and the cached computation of their sections."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from hea_core.cache import cached
from hea_core.datasets.examples import load_example
from hea_core.papers import (
    film_ridge,
    film_scores,
    film_sensitivity,
    film_trends,
    strength_alloys,
    strength_features,
    strength_scores,
)
from hea_core.papers.findings import PaperSection
from hea_core.papers.pipelines import build_film_study, strength_study
from hea_core.papers.published_results import FILM_PAPER, STRENGTH_PAPER
from hea_core.progress import Progress, ignore_progress, scale_progress
from hea_core.study import Study
from hea_core.tables.input_file import InputFile

HEADLINE_KEY = "headline"

Sections = dict[str, PaperSection]


@dataclass(frozen=True)
class Paper:
    name: str
    subject: str
    title: str
    example: str
    build_study: Callable[[], Study]
    # In display order, with the slowest last so that partial results appear early.
    section_builders: frozendict[str, Callable[[Study, Progress], PaperSection]]


PAPERS = frozendict(
    film=Paper(
        FILM_PAPER["name"],
        FILM_PAPER["subject"],
        FILM_PAPER["title"],
        "films",
        build_film_study,
        frozendict(
            headline=film_scores.reproduce_main_scores,
            ridge=film_ridge.reproduce_final_ridge,
            residuals=film_ridge.reproduce_residual_moments,
            tables=film_sensitivity.analyze_sensitivity,
            dbscan=film_ridge.reproduce_dbscan,
            elements=film_trends.reproduce_element_trends,
            shap=film_trends.reproduce_shap_signs,
            selection=film_scores.reproduce_feature_selection,
            algorithms=film_scores.reproduce_algorithm_scores,
        ),
    ),
    strength=Paper(
        STRENGTH_PAPER["name"],
        STRENGTH_PAPER["subject"],
        STRENGTH_PAPER["title"],
        "strength",
        strength_study,
        frozendict(
            headline=strength_scores.reproduce_main_scores,
            correlation=strength_features.reproduce_correlation,
            algorithms=strength_scores.reproduce_algorithm_scores,
            cast=strength_alloys.reproduce_cast_alloy,
            listed=strength_alloys.reproduce_listed_alloys,
            shap=strength_features.reproduce_shap_ranking,
        ),
    ),
)


def reproduce(paper: str, only: Collection[str] | None = None) -> Sections:
    """Return the sections of `paper` by key. Raises DownloadError if its data is not stored.

    Args:
        paper: 'film' or 'strength'.
        only: The keys of the sections to compute, such as 'headline', or None for all.
    """
    return reproduce_papers([paper], only)[paper]


def reproduce_papers(
    papers: Sequence[str],
    section_keys: Collection[str] | None = None,
    progress: Progress = ignore_progress,
) -> dict[str, Sections]:
    """Compute sections round-robin over `papers`, passing the finished ones to `progress`."""
    sources = {paper: load_example(PAPERS[paper].example) for paper in papers}
    tasks = sorted(
        (position, paper, key)
        for paper in papers
        for position, key in enumerate(PAPERS[paper].section_builders)
        if section_keys is None or key in section_keys
    )
    results: dict[str, Sections] = {paper: {} for paper in papers}
    for index, (_, paper, key) in enumerate(tasks):
        label = f"part {index + 1} of {len(tasks)}, {PAPERS[paper].name.lower()}"
        section_progress = scale_progress(
            progress, index / len(tasks), (index + 1) / len(tasks), label, results
        )
        section_progress(0, "")
        section = _compute_section(paper, key, sources[paper], section_progress)
        # Copy instead of mutating, because the page may be reading the previous mapping.
        results = results | {paper: results[paper] | {key: section}}
    return results


@cached(32, on_disk=True)
def _compute_section(paper: str, key: str, source: InputFile, progress: Progress) -> PaperSection:
    """Compute section `key` of `paper`. `source` is used only as part of the cache key."""
    return PAPERS[paper].section_builders[key](PAPERS[paper].build_study(), progress)
