"""The transformation of an encoded matrix into the kernel's inputs."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.chemistry.strength import thermal_yield
from hea_core.datasets.dataset import Samples
from hea_core.models.features import STRENGTH_TERMS, FeatureEncoder, find_varying_columns
from hea_core.quantities import ROOM_TEMPERATURE_C, TEMPERATURE, ZERO_CELSIUS_K

InputKind = Literal["descriptor", "fraction", "physics", "condition", "category"]

# In standard deviations. Beyond its threshold an input grows logarithmically, which limits both the
# leverage of an extreme alloy and the extrapolation of a trend.
COMPRESSION_THRESHOLDS = frozendict(descriptor=1.5, physics=1.5, condition=4.0)
# A condition whose max / min exceeds this, such as strain rate or grain size, is log-transformed.
MIN_LOGARITHMIC_RATIO = 30
MIN_FRACTION_STD = 0.01
SENSITIVITY_ROW_COUNT = 16
SENSITIVITY_STEP = 0.2  # Relative: 25 at% of an element becomes 29 after renormalising.


@dataclass(frozen=True)
class KernelInput:
    """One input of the kernel, before it is standardised."""

    kind: InputKind
    transform: Literal["identity", "root", "log", "one_hot", "homologous", "strength"]
    columns: tuple[int, ...]  # The columns of the encoded matrix that this input depends on.
    category_code: int = 0  # The category of a one-hot input.

    def compute_values(self, matrix: FloatArray) -> FloatArray:
        first_column, *other_columns = (matrix[..., column] for column in self.columns)
        match self.transform:
            case "identity":
                return first_column
            case "root":
                return np.sqrt(np.maximum(first_column, 0))
            case "log":
                return np.log(np.maximum(first_column, np.finfo(float).tiny))
            case "one_hot":
                return (first_column == self.category_code).astype(float)
            case "homologous":
                return (first_column + ZERO_CELSIUS_K) / other_columns[0]
            case "strength":
                barrier, *celsius = other_columns
                temperature_columns = celsius[0] if celsius else ROOM_TEMPERATURE_C
                return np.sqrt(thermal_yield(first_column, barrier, temperature_columns))


@dataclass(frozen=True, eq=False)
class KernelInputTransformer:
    inputs: tuple[KernelInput, ...]
    offset: FloatArray
    scale: FloatArray  # Infinite for a constant input, which then transforms to zero.
    ranges: FloatArray  # (inputs x 2) the lowest and highest standardised value in training.

    @classmethod
    def fit(cls, encoder: FeatureEncoder, matrix: FloatArray, samples: Samples) -> Self:
        inputs = _list_inputs(encoder, matrix)
        values = np.column_stack([kernel_input.compute_values(matrix) for kernel_input in inputs])
        kinds = np.array([kernel_input.kind for kernel_input in inputs])
        scale = np.where(find_varying_columns(values), values.std(axis=0), np.inf)
        scale[kinds == "category"] = 1.0
        # A descriptor can be nearly constant in the training rows, as δr is while Nb replaces Ti.
        # A lower bound on its scale keeps a change of 1 at% from giving a large z-score.
        is_derived = np.isin(kinds, ("descriptor", "physics"))
        sensitivities = _compute_sensitivities(inputs, encoder, samples)
        scale[is_derived] = np.maximum(scale, sensitivities)[is_derived]
        # One scale for all fractions, or a rare element would outweigh the common ones.
        if (is_fraction := kinds == "fraction").any():
            pooled_std = np.sqrt(values[:, is_fraction].var(axis=0).mean())
            scale[is_fraction] = max(pooled_std, MIN_FRACTION_STD)
        offset = values.mean(axis=0)
        ranges = (np.array([values.min(axis=0), values.max(axis=0)]) - offset) / scale
        return cls(inputs, offset, scale, ranges.T)

    @property
    def kinds(self) -> list[InputKind]:
        return [kernel_input.kind for kernel_input in self.inputs]

    def transform_column(self, index: int, matrix: FloatArray) -> FloatArray:
        """Return input `index`, standardised and compressed, for `matrix` of any leading shape."""
        kernel_input = self.inputs[index]
        z_scores = (kernel_input.compute_values(matrix) - self.offset[index]) / self.scale[index]
        if kernel_input.kind == "fraction":
            # A rare element always has a high z-score, so compress only beyond the training range.
            clipped_scores = z_scores.clip(*self.ranges[index])
            return clipped_scores + np.arcsinh(z_scores - clipped_scores)
        threshold = COMPRESSION_THRESHOLDS.get(kernel_input.kind)
        return threshold * np.arcsinh(z_scores / threshold) if threshold else z_scores

    def transform(self, matrix: FloatArray) -> FloatArray:
        columns = [self.transform_column(index, matrix) for index in range(len(self.inputs))]
        return np.array(columns).T


def _compute_sensitivities(
    inputs: tuple[KernelInput, ...], encoder: FeatureEncoder, samples: Samples
) -> FloatArray:
    """Return each input's RMS change when one element is increased by `SENSITIVITY_STEP`."""
    subset = samples.take(slice(None, None, 1 + len(samples) // SENSITIVITY_ROW_COUNT))
    rows, columns = np.nonzero(subset.alloys.fractions)
    base_samples = subset.take(rows)
    fractions = base_samples.alloys.fractions.copy()
    fractions[np.arange(len(rows)), columns] *= 1 + SENSITIVITY_STEP
    fractions /= fractions.sum(axis=1, keepdims=True)
    alloys = replace(base_samples.alloys, fractions=fractions)
    base_matrix = encoder.encode(base_samples)
    perturbed_matrix = encoder.encode(replace(base_samples, alloys=alloys))
    differences = (
        kernel_input.compute_values(perturbed_matrix) - kernel_input.compute_values(base_matrix)
        for kernel_input in inputs
    )
    return np.sqrt([np.mean(np.square(difference)) for difference in differences])


def _list_inputs(encoder: FeatureEncoder, matrix: FloatArray) -> tuple[KernelInput, ...]:
    column_of_key = {key: column for column, key in enumerate(encoder.keys)}
    inputs: list[KernelInput] = []
    for key, column in column_of_key.items():
        if key in encoder.categories:
            codes = range(len(encoder.categories[key]))
            inputs += [KernelInput("category", "one_hot", (column,), code) for code in codes]
        elif key in encoder.medians:
            low, high = matrix[:, column].min(), matrix[:, column].max()
            # The Celsius zero is arbitrary, so a ratio of temperatures is not meaningful.
            is_log_scaled = (
                0 < MIN_LOGARITHMIC_RATIO * low < high and TEMPERATURE.key not in key.lower()
            )
            inputs.append(
                KernelInput("condition", "log" if is_log_scaled else "identity", (column,))
            )
        elif key in encoder.elements:
            inputs.append(KernelInput("fraction", "root", (column,)))
        else:
            inputs.append(KernelInput("descriptor", "identity", (column,)))
    temperature_columns = (
        [column_of_key[TEMPERATURE.key]] if TEMPERATURE.key in column_of_key else []
    )
    if temperature_columns and "Tm" in column_of_key:
        inputs.append(
            KernelInput("condition", "homologous", (*temperature_columns, column_of_key["Tm"]))
        )
    if STRENGTH_TERMS.keys() <= column_of_key.keys():
        terms = [column_of_key[key] for key in STRENGTH_TERMS]
        inputs.append(KernelInput("physics", "strength", (*terms, *temperature_columns)))
    return tuple(inputs)
