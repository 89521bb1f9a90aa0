"""The loss of each element in melting, from nominal and measured compositions.

The model is log(measured / nominal) = log(retention of the element) + a constant for each melt.
The constant is the renormalisation to 100 at%, which enriches every element that is not lost.
So only ratios of retentions can be estimated, and the best retained elements define zero loss.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy import special

from hea_core.arrays import BoolArray, FloatArray
from hea_core.cache import cached
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Dataset

MIN_ANALYSIS_COUNT = 3  # For each element.
SIGNIFICANCE_LEVEL = 0.05  # For all elements together.
OUTLIER_PROBABILITY = 0.001  # Of rejecting a sound melt.
ROBUST_ITERATION_COUNT = 30
MIN_RESIDUAL_VARIANCE = 1e-8  # Keeps the weights finite for exact data.


@dataclass(frozen=True)
class ElementLoss:
    """The amounts are fractions of the element's own weighed mass."""

    element: str
    loss: float  # NaN with fewer than `MIN_ANALYSIS_COUNT` analyses.
    scatter: float  # The standard deviation between melts, including that of the analysis.
    standard_error: float
    analysis_count: int
    is_significant: bool  # Whether `loss` is distinguishable from the scatter.


@dataclass(frozen=True)
class MeltingLosses:
    elements: tuple[ElementLoss, ...]
    analysis_count: int
    outlier_lines: tuple[int, ...]  # Melts that deviate from the others, and are not used.

    def get_significant_losses(self) -> dict[str, float]:
        return {item.element: item.loss for item in self.elements if item.is_significant}

    def compute_charges(self, alloys: Alloys) -> Alloys:
        """Return the compositions to weigh, which the significant losses turn into `alloys`."""
        losses = self.get_significant_losses()
        amounts = alloys.fractions / [1 - losses.get(element, 0.0) for element in alloys.elements]
        return Alloys(alloys.elements, amounts / amounts.sum(axis=1, keepdims=True))


@cached(8)
def estimate_losses(dataset: Dataset) -> MeltingLosses | None:
    """Return the losses, or None if too few rows have a nominal and a measured composition."""
    if dataset.nominal_fractions is None or dataset.measured_fractions is None:
        return None
    pairs = np.nan_to_num(np.hstack([dataset.nominal_fractions, dataset.measured_fractions]))
    # A specimen with several tests has one analysis.
    rows = np.sort(np.unique(pairs.round(6), axis=0, return_index=True)[1])
    nominal, measured = np.hsplit(pairs[rows], 2)
    # An amount of zero was not analysed, or not weighed. Relative errors grow as amounts shrink.
    weights = np.where(measured > 0, nominal, 0.0)
    weights *= _find_connected_elements(weights > 0)
    is_alloy = np.count_nonzero(weights, axis=1) > 1
    if is_alloy.sum() < MIN_ANALYSIS_COUNT:
        return None
    ratios = np.divide(measured, nominal, out=np.ones_like(nominal), where=weights > 0)
    log_ratios, weights, rows = np.log(ratios[is_alloy]), weights[is_alloy], rows[is_alloy]
    is_outlier = _find_outliers(log_ratios, weights)
    losses = _summarize_losses(
        dataset.alloys.elements, log_ratios[~is_outlier], weights[~is_outlier]
    )
    outlier_lines = tuple(dataset.lines[rows[is_outlier]].tolist())
    return MeltingLosses(losses, int(np.sum(~is_outlier)), outlier_lines)


def _find_connected_elements(is_present: BoolArray) -> BoolArray:
    """Return the elements that shared melts link to the commonest one. No others compare to it."""
    is_linked = is_present.T.astype(float) @ is_present > 0
    is_connected = is_linked[np.argmax(is_present.sum(axis=0))]
    for _ in is_linked:
        is_connected = is_linked[is_connected].any(axis=0)
    return np.asarray(is_connected)


def _fit_retentions(
    log_ratios: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return weighted least-squares log retentions, the residuals and the inverse normal matrix."""
    row_fractions = weights / weights.sum(axis=1, keepdims=True)

    def center_rows(values: FloatArray) -> FloatArray:
        return np.asarray(values - (row_fractions * values).sum(axis=1, keepdims=True))

    normal_matrix = np.diag(weights.sum(axis=0)) - weights.T @ row_fractions
    inverse = np.linalg.pinv(normal_matrix, rcond=1e-10, hermitian=True)
    log_retentions = inverse @ (weights * center_rows(log_ratios)).sum(axis=0)
    return log_retentions, center_rows(log_ratios - log_retentions), inverse


def _find_outliers(log_ratios: FloatArray, weights: FloatArray) -> BoolArray:
    """Return the melts that are far from a least-absolute-deviations fit, as with unmelted W."""
    row_weights = np.ones(len(weights))
    for _ in range(ROBUST_ITERATION_COUNT):
        residuals = _fit_retentions(log_ratios, weights * row_weights[:, None])[1]
        squares = (weights * residuals**2).sum(axis=1) + MIN_RESIDUAL_VARIANCE
        row_weights = squares**-0.5
    degrees = np.count_nonzero(weights, axis=1) - 1
    # The fit uses up degrees of freedom, and the variance is itself an estimate.
    free_degrees = degrees.sum() - (weights.any(axis=0).sum() - 1)
    if free_degrees < MIN_ANALYSIS_COUNT:
        return np.zeros(len(weights), dtype=bool)
    variance = np.median(squares / special.chdtri(degrees, 0.5)) * degrees.sum() / free_degrees
    limits = degrees * special.fdtri(degrees, free_degrees / 2, 1 - OUTLIER_PROBABILITY)
    return np.asarray(squares > variance * limits)


def _summarize_losses(
    elements: tuple[str, ...], log_ratios: FloatArray, weights: FloatArray
) -> tuple[ElementLoss, ...]:
    log_retentions, residuals, inverse = _fit_retentions(log_ratios, weights)
    counts = np.count_nonzero(weights, axis=0)
    is_estimated = counts >= MIN_ANALYSIS_COUNT
    degrees = max(int(counts.sum() - len(weights) - (np.count_nonzero(counts) - 1)), 1)
    variance = (weights * residuals**2).sum() / degrees + MIN_RESIDUAL_VARIANCE
    influences = (weights * residuals) @ inverse
    # The sandwich estimate allows for a volatile element, whose loss varies more between melts.
    sandwich = influences.T @ influences * (counts.sum() - len(weights)) / degrees

    def compare_to(reference: FloatArray) -> tuple[FloatArray, FloatArray]:
        contrasts = np.eye(len(elements)) - reference / reference.sum()
        variances = [np.diag(contrasts @ c @ contrasts.T) for c in (variance * inverse, sandwich)]
        return contrasts @ log_retentions, np.sqrt(np.maximum(np.max(variances, axis=0), 0))

    is_estimated &= is_estimated.sum() > 1
    is_significant = np.zeros(len(elements), dtype=bool)
    changes = errors = np.full(len(elements), np.nan)
    critical_value = special.stdtrit(degrees, 1 - SIGNIFICANCE_LEVEL / (2 * len(elements)))
    # Remove the most clearly depleted element from the reference, until the others agree.
    while (is_reference := is_estimated & ~is_significant).any():
        changes, errors = compare_to(weights.sum(axis=0) * is_reference)
        scores = np.divide(changes, errors, where=is_reference & (errors > 0), out=0 * changes)
        if scores.min() > -critical_value:
            break
        is_significant[np.argmin(scores)] = True
    is_significant &= changes < 0
    # An element's residual against the other elements of its melt.
    deviations = residuals / (1 - weights / weights.sum(axis=1, keepdims=True))
    scatters = np.sqrt((deviations**2 * (weights > 0)).sum(axis=0) / np.maximum(counts - 1, 1))
    retentions = np.where(is_estimated, np.exp(changes), np.nan)
    return tuple(
        ElementLoss(
            element,
            1 - retentions.item(index),
            (retentions * scatters).item(index),
            (retentions * errors).item(index),
            counts.item(index),
            is_significant.item(index),
        )
        for index, element in enumerate(elements)
    )
