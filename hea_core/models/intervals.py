"""Conformal calibration, the factors that widen an interval, and the predictive distribution."""

import math
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.models.features import find_varying_columns
from hea_core.models.prediction import COVERAGE
from hea_core.models.scale import TargetScale

# Errors are modelled as logistic, because measured errors have heavier tails than a normal
# distribution. This is the half-width of the central `COVERAGE`, in logistic scales.
LOGISTIC_QUANTILE = math.log((1 + COVERAGE) / (1 - COVERAGE))
MIN_HALF_WIDTH = 1e-100
# Candidates for the distance at which the width has grown by √2, as multiples of the median
# held-out distance. The largest is finite, so that intervals always widen with distance.
DISTANCE_SCALE_FACTORS = (1.0, 1.5, 2.0, 3.0, 4.0)
# Calibration cannot estimate the effect of unmeasured elements, and an interstitial changes no
# descriptor. As a fixed rule, they double the width at this atomic fraction.
DOUBLING_FRACTION = 0.05
QUADRATURE_NODE_COUNT = 16


def compute_conformal_quantile(scores: FloatArray) -> float:
    """Return the conformal quantile of `scores` (|error| / dispersion) at level `COVERAGE`."""
    sorted_scores = np.sort(scores)
    score_count = len(sorted_scores)
    rank = math.ceil((score_count + 1) * COVERAGE)
    if rank <= score_count:
        return float(sorted_scores[rank - 1])
    # The largest of n scores covers only n / (n + 1), so extrapolate along the logistic tail.
    return float(sorted_scores[-1]) * LOGISTIC_QUANTILE / math.log(2 * score_count + 1)


def compute_distance_factor(distance: FloatArray, distance_scale: float) -> FloatArray:
    """Return the dispersion factor at `distance`, for a regressor without a posterior variance."""
    return np.hypot(1, distance / distance_scale)


def compute_magnitude_factor(predicted: FloatArray, measured: FloatArray) -> FloatArray:
    """Return a dispersion factor that grows with the prediction, for a non-negative target.

    The factor is at least 1, because a linear model's largest extrapolation errors are often low.
    """
    if measured.min() < 0 or not measured.any():
        return np.ones(len(predicted))
    return np.sqrt(np.maximum(predicted / measured.mean(), 1))


def compute_extrapolation_factor(
    matrix: FloatArray, ranges: FloatArray, is_bounded: bool
) -> FloatArray:
    """Return a dispersion factor that grows with the largest relative excess over `ranges`.

    A small change in composition can be a large one in a descriptor, and a linear model follows it.
    If `is_bounded`, as for a tree, the prediction does not follow it and the factor is capped.
    """
    low, high = ranges
    span = np.where(find_varying_columns(ranges), high - low, np.inf)
    excess = (np.maximum(matrix - high, low - matrix) / span).max(axis=1, initial=0)
    return np.hypot(1, np.minimum(excess, 1) if is_bounded else excess)


def compute_unmeasured_element_factor(fraction: FloatArray) -> FloatArray:
    return 1 + np.minimum(fraction / DOUBLING_FRACTION, 1)


def fit_distance_scale(errors: FloatArray, distance: FloatArray, min_distance: float) -> float:
    """Return the distance scale that maximises the likelihood of the absolute `errors`."""

    def compute_loss(distance_scale: float) -> float:
        factors = compute_distance_factor(distance, distance_scale)
        return float(np.mean(errors / factors) * np.exp(np.log(factors).mean()))

    median_distance = max(float(np.median(distance)), min_distance)
    candidates = [median_distance * multiple for multiple in DISTANCE_SCALE_FACTORS]
    return min(candidates, key=compute_loss)


@dataclass(frozen=True, eq=False)
class PredictiveDistribution:
    """The distribution of a new measurement of each sample."""

    scale: TargetScale
    location: FloatArray  # On the latent scale.
    half_width: FloatArray  # Of the interval, on the latent scale.

    def compute_bounds(self) -> tuple[FloatArray, FloatArray]:
        return (
            self.scale.from_latent(self.location - self.half_width),
            self.scale.from_latent(self.location + self.half_width),
        )

    def compute_probability_above(self, threshold: float | FloatArray) -> FloatArray:
        probabilities = _compute_sigmoid(self._compute_logit_above(threshold))
        probabilities = np.where(threshold >= self.scale.high, 0.0, probabilities)
        return np.where(threshold < self.scale.low, 1.0, probabilities)

    def compute_expected_improvement(self, best: float, maximise: bool) -> FloatArray:
        """Return P(improving on `best`) times the mean improvement over those quantiles."""
        sign = 1 if maximise else -1
        probability = np.clip(_compute_sigmoid(sign * self._compute_logit_above(best)), 1e-300, 1)
        nodes, weights = np.polynomial.legendre.leggauss(QUADRATURE_NODE_COUNT)
        improvement = np.zeros(len(probability))
        # Cubing the nodes concentrates them in the far tail, where the improvement is largest.
        for node, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
            tail_probability = probability * node**3
            latent = self.location + sign * self._logistic_scale * np.log(1 / tail_probability - 1)
            improvement += 3 * node**2 * weight * sign * (self.scale.from_latent(latent) - best)
        return np.maximum(probability * improvement, 0)

    @property
    def _logistic_scale(self) -> FloatArray:
        return np.maximum(self.half_width, MIN_HALF_WIDTH) / LOGISTIC_QUANTILE

    def _compute_logit_above(self, value: float | FloatArray) -> FloatArray:
        return (self.location - self.scale.to_latent(np.array(value))) / self._logistic_scale


def _compute_sigmoid(x: FloatArray) -> FloatArray:
    return np.exp(-np.logaddexp(0, -x))
