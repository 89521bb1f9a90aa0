"""Warnings that precede a list of alloys whose order or predictions cannot be relied on."""

from dataclasses import dataclass, replace

import numpy as np

from hea_core.arrays import BoolArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.systems import get_element_fractions
from hea_core.design.diversity import select_most_distant
from hea_core.design.resolution import DesignProblem
from hea_core.models.model import Model
from hea_core.models.prediction import Prediction
from hea_core.models.scale import get_error_quantity
from hea_core.progress import Progress, ignore_progress
from hea_core.specifications.goals import Goal, compute_utility
lazy from hea_core.models.validation import score_recipe

# A fraction of half the 90% interval. Under it, of two alloys measured once each, the one predicted
# lower measures higher more than about one time in four.
TIE_FRACTION = 0.55
SUGGESTED_ALLOY_COUNT = 3
WEAK_R2 = 0.2


@dataclass(frozen=True)
class AccuracySummary:
    text: str
    is_weak: bool


def summarize_accuracy(model: Model, progress: Progress = ignore_progress) -> AccuracySummary:
    """Return the held-out score of `model` as a sentence, with a warning if it is weak."""
    all_scores = score_recipe(model.dataset, model.recipe, progress=progress).primary
    scores, format_error = (
        all_scores.drop_suspect_rows(),
        get_error_quantity(model.dataset).format_value,
    )
    text = (
        f"Held-out R² {scores.r2:.2f}, RMSE {format_error(scores.rmse)} "
        f"({len(scores.rows):,} rows, split by {scores.split}"
    )
    if suspect_count := int(all_scores.is_suspect.sum()):
        text += (
            f"; with the {suspect_count:,} suspect row{'s' * (suspect_count > 1)}, "
            f"R² {all_scores.r2:.2f} and RMSE {format_error(all_scores.rmse)}"
        )
    text = f"{text})".replace(" -", " −")
    if not model.skill.is_better_than_mean:
        return AccuracySummary(f"{text}: no better than the mean, so do not choose by it.", True)
    if scores.r2 < WEAK_R2:
        return AccuracySummary(f"{text}: barely better than the mean.", True)
    return AccuracySummary(f"{text}.", False)


def compose_warning(problem: DesignProblem, list_warning: str | None = None) -> str | None:
    """Return the warning for a list: any lack of skill or else `list_warning`, and suspect rows."""
    models = [problem.model, *(p.model for p in problem.specification.list_predictions())]
    warnings = [describe_lack_of_skill(problem) or list_warning]
    warnings += dict.fromkeys(model.describe_suspect_rows() for model in models)
    return " ".join(filter(None, warnings)) or None


def describe_lack_of_skill(problem: DesignProblem) -> str | None:
    """Return a warning for each model of `problem` that is no better than the mean, if any is."""
    warnings = (item.describe_warning() for item in problem.specification.list_predictions())
    if text := " ".join(dict.fromkeys(filter(None, warnings))):
        return (
            f"{text} Measure alloys that differ more in composition, repeat a few to find their "
            "scatter, and record any condition that varied."
        )
    return None


def describe_coarse_step(problem: DesignProblem) -> str | None:
    """Return a warning if an element was only measured in amounts under the grid's step."""
    search, alloys = problem.search, problem.model.dataset.alloys
    max_amounts = 100 * get_element_fractions(alloys, search.elements).max(axis=0)
    trace_elements = np.array(search.elements)[max_amounts < search.step - 1e-9]
    if not len(trace_elements):
        return None
    return (
        f"Every measured amount of {', '.join(trace_elements)} is under the step of "
        f"{search.step:g} at%, so the search can miss the best alloys. Choose a finer step."
    )


def find_ties(model: Model, prediction: Prediction, goal: Goal) -> BoolArray:
    """Return which alloys the data cannot distinguish from the first."""
    rescale = model.scale.to_error_scale
    goal = replace(goal, value=float(rescale(np.array(goal.value))))
    utilities = compute_utility(goal, rescale(prediction.value))
    half_widths = (rescale(prediction.upper) - rescale(prediction.lower)) / 2
    pooled_half_widths = np.sqrt((half_widths**2 + half_widths[:1] ** 2) / 2)
    return np.asarray(np.abs(utilities - utilities[:1]) <= TIE_FRACTION * pooled_half_widths)


def describe_ties(model: Model, alloys: Alloys, prediction: Prediction, goal: Goal) -> str | None:
    """Return a warning if the data cannot distinguish any listed alloy from the first."""
    if len(alloys) < 2 or not find_ties(model, prediction, goal).all():
        return None
    quantity = model.dataset.quantity
    value_range = quantity.format_range(prediction.value.min(), prediction.value.max())
    interval = quantity.format_range(prediction.lower[0], prediction.upper[0])
    rows = select_most_distant(alloys.fractions, SUGGESTED_ALLOY_COUNT)
    *formulas, last_formula = alloys.take(rows).formulas()
    return (
        f"The data cannot tell these {len(alloys):,} alloys apart. Their predictions run from "
        f"{value_range}, while the first alone could measure {interval}. To separate them, measure "
        f"the most different ones: {', '.join(formulas)} and {last_formula}."
    )
