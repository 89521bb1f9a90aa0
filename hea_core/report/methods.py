"""A methods paragraph that describes the study, with its references."""

from hea_core.chemistry.descriptors import DESCRIPTORS
from hea_core.datasets.examples import EXAMPLES
from hea_core.datasets.review_edits import list_exclusions
from hea_core.datasets.specimens import describe_size
from hea_core.design.statistics import SearchStatistics
from hea_core.explain.explanation import Explanation
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.fold_execution import is_tuned
from hea_core.models.recipe import format_model_name
from hea_core.models.scale import get_error_quantity
from hea_core.models.splits import SPLIT_NAMES
from hea_core.models.validation import Scorecard
from hea_core.study_state import StudyState
from hea_core.versions import get_library_versions

FILM_PAPER = (
    "Hardness Prediction of MoNbTaW Alloy Films Based on Machine Learning and Interpretability "
    "Analysis, doi 10.3390/ma19030543."
)
STRENGTH_PAPER = (
    "Research on Performance Prediction Method of Refractory High-Entropy Alloy Based on "
    "Ensemble Learning, doi 10.3390/met15040371."
)
SHAP_PAPER = (
    "Lundberg and Lee, A Unified Approach to Interpreting Model Predictions, NeurIPS (2017)."
)


class ReferenceList(list[str]):
    """References, numbered in order of first citation."""

    def add_citation(self, *works: str) -> str:
        """Add any of `works` that are new, and return their citation, such as "[1, 3]"."""
        self.extend(work for work in works if work not in self)
        return f"[{', '.join(str(self.index(work) + 1) for work in works)}]"


def build_methods_paragraph(
    study: StudyState, scorecard: Scorecard, explanation: Explanation, statistics: SearchStatistics
) -> tuple[str, ReferenceList]:
    """Return the paragraph and the references that it cites."""
    references = ReferenceList()
    sentences = [
        *_describe_data(study, references),
        *_describe_model(study, references),
        *_describe_validation(study, scorecard),
        "The 90% prediction intervals were calibrated on held-out groups of measurements, and "
        "each prediction was classed as inside, near or outside the data by its distance to them.",
        f"Predictions were attributed to the inputs by {'estimated ' if explanation.error else ''}"
        f"SHAP values {references.add_citation(SHAP_PAPER)} for {len(explanation):,} measurements.",
        f"Candidates were ranked on a grid of {study.search.step:g} at% steps, "
        + (
            "visited in full."
            if statistics.is_exhaustive
            else "sampled and refined, not visited in full."
        ),
        f"The work was done in HEA Designer {get_library_versions()['hea-designer']}, "
        f"with random seed {study.recipe.seed}.",
    ]
    return " ".join(sentences), references


def _describe_data(study: StudyState, references: ReferenceList) -> list[str]:
    dataset, example = study.dataset, EXAMPLES.get(study.source.example or "")
    origin = (
        f"published data {references.add_citation(example.credit)}"
        if example
        else study.source.name
    )
    sentences = [
        f"The model learned from {len(dataset):,} values of {dataset.quantity.label} in {origin}."
    ]
    if (size := describe_size(dataset)).endswith("readings"):
        sentences.append(f"Repeated readings of a specimen were averaged ({size}).")
    if dataset.measured_fractions is not None:
        sentences.append(f"The {dataset.composition_kind} compositions were used where known.")
    if exclusion_count := len(list_exclusions(study.reading)):
        sentences.append(f"Measurements excluded by hand: {exclusion_count:,}.")
    if added_row_count := study.added_row_count:
        sentences.append(f"Of these, {added_row_count:,} were measured later and added.")
    steps = [
        f"{entry.step.title[0].lower()}{entry.step.title[1:]} "
        f"({len(entry.result.affected_rows):,} rows)"
        for entry in study.cleaning_result.log
        if entry.result.affected_rows
    ]
    if steps:
        sentences.append(f"The cleaning steps were: {'; '.join(steps)}.")
    if not study.cleaning_result.has_removed_outliers:
        sentences.append("No statistical outliers were removed.")
    return sentences


def _describe_model(study: StudyState, references: ReferenceList) -> list[str]:
    features, recipe = study.model.features, study.recipe
    inputs = f"Its {len(features)} inputs were {', '.join(q.symbol or q.name for q in features)}."
    if any(quantity.key in DESCRIPTORS for quantity in features):
        form = "as printed in" if recipe.form == "printed" else "in the standard forms of those in"
        citation = references.add_citation(FILM_PAPER, STRENGTH_PAPER)
        inputs += f" Descriptors were calculated {form} {citation}."
    algorithm = ALGORITHMS[recipe.algorithm]
    citations = map(references.add_citation, algorithm.references)
    description = algorithm.description.format(*citations, name=format_model_name(recipe))
    approximation = algorithm.describe_approximation(len(study.dataset))
    logarithm = ["The target was modelled by its logarithm."] * study.model.scale.is_logarithmic
    return [inputs, f"The method was {description}. {approximation}".strip(), *logarithm]


def _describe_validation(study: StudyState, scorecard: Scorecard) -> list[str]:
    primary, format_error = scorecard.primary, get_error_quantity(study.dataset).format_value
    fitted_steps = (
        "imputation, scaling and tuning" if is_tuned(study.recipe) else "imputation and scaling"
    )
    sentences = [
        f"In {len(primary.recipes)}-fold cross-validation with {SPLIT_NAMES[primary.split]} held "
        f"out, and {fitted_steps} repeated inside each training fold, it reached "
        f"R² = {primary.r2:.2f} and RMSE = {format_error(primary.rmse)}."
    ]
    if primary.split != "rows":
        random_rows = scorecard.random_rows
        sentences.append(
            f"With random rows held out, R² = {random_rows.r2:.2f} "
            f"and RMSE = {format_error(random_rows.rmse)}."
        )
    if suspect_count := int(primary.is_suspect.sum()):
        trusted = primary.drop_suspect_rows()
        sentences.append(
            f"These scores include the rows that were suspect ({suspect_count:,}) and had no "
            f"weight in training. Without them, R² = {trusted.r2:.2f} and "
            f"RMSE = {format_error(trusted.rmse)}."
        )
    if study.cleaning_result.has_removed_outliers:
        sentences.append("These scores are on the fewer, easier rows left after outlier removal.")
    if study.recipe.features:
        sentences.append(
            "The inputs were fixed beforehand; if they were selected on these same measurements, "
            "the scores are optimistic."
        )
    return sentences
