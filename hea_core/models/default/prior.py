"""The prior on the kernel and noise hyperparameters, for the standardised target.

Each hyperparameter is its nominal value times exp(a sum of latent variables). Each variable has a
zero-mean normal prior, which dominates on a small table and has little effect on a large one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.models.default.inputs import InputKind
from hea_core.models.default.kernel import Kernel


@dataclass(frozen=True)
class KernelBlockPrior:
    amplitude: float
    inverse_length_scales: frozendict[str, float]  # By `InputKind`, shared among its inputs.
    max_amplitude: float = np.inf  # The value at which the amplitude saturates.
    kind_log_std: float = 1.0  # Of the log inverse length scale that a kind's inputs share.
    input_log_std: float = 0.0  # Of one input's log inverse length scale in this block.


KERNEL_BLOCKS = (
    # Smooth variation with composition and conditions.
    KernelBlockPrior(
        0.5, frozendict(descriptor=0.7, fraction=1, physics=0.15, condition=1, category=0.2)
    ),
    # The deviation of each processing route from that.
    KernelBlockPrior(0.15, frozendict(descriptor=0.7, fraction=0.7, condition=0.5, category=0.7)),
    # Effects common to all alloys, such as thermal softening.
    KernelBlockPrior(0.3, frozendict(condition=0.7)),
    # Sharp changes along a few descriptors, as at a phase boundary. Without `max_amplitude`, this
    # block would fit the noise.
    KernelBlockPrior(
        0.015,
        frozendict(descriptor=4, condition=0.5),
        max_amplitude=0.06,
        kind_log_std=0,
        input_log_std=1.5,
    ),
)
SLOPE_VARIANCES = frozendict(
    descriptor=0.1, fraction=0.1, physics=0.1, condition=0.05, category=0.02
)
ROW_NOISE_VARIANCE = 0.04
SOURCE_NOISE_VARIANCE = 0.015
# The prior standard deviation of one input's log relevance, which applies to all blocks.
RELEVANCE_LOG_STD = 0.5
VARIANCE_LOG_STD = 1.5
# Keeps the covariance invertible for a noise-free target, such as a computed one.
MIN_NOISE_VARIANCE = 1e-4


@dataclass(frozen=True)
class NoiseVariances:
    """Variances of a measurement's error, apart from the standard error of its readings' mean."""

    row: float  # Between specimens.
    source: float  # Shared by all the rows of one publication.

    @property
    def total(self) -> float:
        return self.row + self.source + MIN_NOISE_VARIANCE

    def add_to_covariance(
        self, covariance: FloatArray, pairs: IntArray | None, mean_variances: FloatArray | float = 0
    ) -> None:
        """Add the noise to `covariance` in place.

        Args:
            covariance: The kernel's covariance of the rows.
            pairs: The result of `find_source_pairs`.
            mean_variances: Each row's squared standard error.
        """
        entries = covariance.reshape(-1, copy=False)
        entries[:: len(covariance) + 1] += self.total + mean_variances
        if pairs is not None:
            entries[pairs] += self.source


def compute_source_labels(sources: np.ndarray) -> IntArray:
    """Return a label from 0 for each row that shares its source with another, otherwise -1."""
    names, labels, sizes = np.unique(sources.astype(str), return_inverse=True, return_counts=True)
    is_shared = (names != "") & (sizes > 1) & (len(names) > 1)
    return np.where(is_shared, is_shared.cumsum() - 1, -1)[labels]


def find_source_pairs(sources: np.ndarray) -> IntArray | None:
    """Return the flat indices, in a square matrix, of pairs of different rows from one source.

    Return None if there are fewer than two distinct `sources`.
    """
    if len(set(sources)) < 2:
        return None
    labels = compute_source_labels(sources)
    is_same_source = (labels[:, None] == labels) & (labels >= 0)
    np.fill_diagonal(is_same_source, False)
    return np.flatnonzero(is_same_source)


class HyperparameterPrior:
    """Maps latent variables to a vector: inverse length scales, amplitudes, slopes, noises."""

    def __init__(self, kinds: Sequence[InputKind], has_sources: bool) -> None:
        blocks = [b for b in KERNEL_BLOCKS if not b.inverse_length_scales.keys().isdisjoint(kinds)]
        # Two categories differ in only two one-hot inputs, so those are not divided by their count.
        weights = np.array([1 if kind == "category" else 1 / kinds.count(kind) for kind in kinds])
        scales = [[block.inverse_length_scales.get(kind, 0) for kind in kinds] for block in blocks]
        sections = [
            (np.array(scales) * weights**0.5).ravel(),
            np.array([block.amplitude for block in blocks]),
            np.array([SLOPE_VARIANCES[kind] for kind in kinds]) * weights,
            np.array([ROW_NOISE_VARIANCE, SOURCE_NOISE_VARIANCE * has_sources]),
        ]
        self._nominal_values = np.concatenate(sections)
        self._section_ends = np.cumsum([len(section) for section in sections])[:-1]
        self._upper_bounds = np.full(len(self._nominal_values), np.inf)
        amplitude_indices = slice(*self._section_ends[:2])
        self._upper_bounds[amplitude_indices] = [block.max_amplitude for block in blocks]
        variables = [
            (indices, std)
            for indices, std in self._list_variables(blocks, kinds)
            if std and self._nominal_values[indices].any()
        ]
        self.standard_deviations = np.array([std for _, std in variables])
        self._incidence_matrix = np.zeros((len(self._nominal_values), len(variables)))
        for variable, (indices, _) in enumerate(variables):
            self._incidence_matrix[indices, variable] = 1

    def to_hyperparameters(self, variables: FloatArray) -> tuple[Kernel, NoiseVariances]:
        values = self._compute_values(variables)
        flat_scales, amplitudes, slopes, noises = np.split(values, self._section_ends)
        kernel = Kernel(flat_scales.reshape(len(amplitudes), -1), amplitudes, slopes)
        return kernel, NoiseVariances(*noises)

    def backpropagate_gradient(self, variables: FloatArray, gradient: FloatArray) -> FloatArray:
        """Convert `gradient` in the log hyperparameters to the gradient in `variables`."""
        saturation = self._compute_values(variables) / self._upper_bounds
        return (gradient * (1 - saturation)) @ self._incidence_matrix

    def _compute_values(self, variables: FloatArray) -> FloatArray:
        unbounded_values = self._nominal_values * np.exp(self._incidence_matrix @ variables)
        return unbounded_values / (1 + unbounded_values / self._upper_bounds)

    def _list_variables(
        self, blocks: Sequence[KernelBlockPrior], kinds: Sequence[InputKind]
    ) -> list[tuple[np.ndarray, float]]:
        """Return each variable's hyperparameter indices and prior standard deviation."""
        indices: IntArray = np.arange(len(self._nominal_values))
        flat_scales, amplitudes, slopes, noises = np.split(indices, self._section_ends)
        inverse_length_scales: IntArray = np.array(np.split(flat_scales, len(blocks)))
        kind_masks = [np.array(kinds) == kind for kind in dict.fromkeys(kinds)]
        variables = [(column, RELEVANCE_LOG_STD) for column in inverse_length_scales.T]
        variables += [(slopes[mask], VARIANCE_LOG_STD) for mask in kind_masks]
        variables += [(index, VARIANCE_LOG_STD) for index in (*amplitudes, *noises)]
        for block, row in zip(blocks, inverse_length_scales, strict=True):
            variables += [(row[mask], block.kind_log_std) for mask in kind_masks]
            variables += [(index, block.input_log_std) for index in row]
        return variables
