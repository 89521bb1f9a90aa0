"""The available features, and the encoding and scaling of samples as a feature matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.chemistry import descriptors
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.strength import isotropic_terms
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.errors import ModelError
from hea_core.models.parameters import DescriptorForm, Scaling
from hea_core.quantities import Quantity
from hea_core.tables.presence_flags import (
    ABSENT,
    PRESENCE_SUFFIX,
    PRESENT,
    compute_presence_flags,
    get_presence_key,
)

UNSEEN_CATEGORY = -1
# A range below this fraction of a column's magnitude is rounding error, and is not scaled.
RELATIVE_ROUNDING_TOLERANCE = 1e-9

_STRENGTH_SOURCE = "Maresca and Curtin, Acta Mater. 182 (2020) 235"
# In the order in which `isotropic_terms` returns them.
STRENGTH_TERMS = frozendict(
    tau0=Quantity("tau0", "Solute flow stress at 0 K", "MPa", "τ₀", source=_STRENGTH_SOURCE),
    barrier=Quantity("barrier", "Solute energy barrier", "eV", "ΔEb", source=_STRENGTH_SOURCE),
)


def get_fraction_key(element: str) -> str:
    return f"x_{element}"


def list_candidate_features(dataset: Dataset) -> dict[str, Quantity]:
    """Return the descriptors, element fractions and conditions of `dataset`, in that order."""
    quantities = {key: descriptors.DESCRIPTORS[key] for key in _list_descriptor_keys(dataset)}
    for element in dataset.alloys.elements:
        key = get_fraction_key(element)
        quantities[key] = Quantity(key, f"{element} atomic fraction", symbol=f"x({element})")
    return quantities | dict(dataset.condition_quantities)


def get_feature_quantities(dataset: Dataset, keys: Sequence[str]) -> tuple[Quantity, ...]:
    quantities = STRENGTH_TERMS | list_candidate_features(dataset)
    if unknown_keys := [key for key in keys if key not in quantities]:
        raise ModelError(
            f"This dataset has no feature {', '.join(unknown_keys)}. Choose the features again."
        )
    if not keys:
        raise ModelError("A model needs at least one feature.")
    return tuple(quantities[key] for key in keys)


def _list_descriptor_keys(dataset: Dataset, keys: Sequence[str] | None = None) -> tuple[str, ...]:
    available_keys = descriptors.find_available_descriptors(dataset.alloys.elements)
    return tuple(key for key in (available_keys if keys is None else keys) if key in available_keys)


def _list_fraction_keys(dataset: Dataset) -> tuple[str, ...]:
    return tuple(map(get_fraction_key, dataset.alloys.elements))


FEATURE_SETS: dict[str, Callable[[Dataset], tuple[str, ...]]] = {
    "film paper": lambda dataset: _list_descriptor_keys(
        dataset, descriptors.FILM_PAPER_DESCRIPTORS
    ),
    "strength paper": lambda dataset: (
        _list_descriptor_keys(dataset, descriptors.STRENGTH_PAPER_DESCRIPTORS)
        + _list_fraction_keys(dataset)
    ),
    "fractions": _list_fraction_keys,
    "all": lambda dataset: _list_descriptor_keys(dataset) + _list_fraction_keys(dataset),
}


def get_feature_set(name: str, dataset: Dataset) -> tuple[str, ...]:
    """Return the keys of the set `name` that `dataset` supports, followed by its conditions."""
    if name not in FEATURE_SETS:
        raise ModelError(f"No feature set is called {name!r}: choose {', '.join(FEATURE_SETS)}.")
    return (*FEATURE_SETS[name](dataset), *dataset.condition_quantities)


@dataclass(frozen=True, eq=False)
class FeatureEncoder:
    """Encodes samples as a finite, unscaled matrix with one column per feature.

    A category is encoded as its index in `categories[key]`, and a missing number as the median.
    """

    keys: tuple[str, ...]
    form: DescriptorForm
    elements: frozendict[str, str]  # The element symbol of each fraction key.
    categories: frozendict[str, tuple[str, ...]]
    medians: frozendict[str, float]  # Of each numeric condition.
    default_conditions: frozendict[str, float | str]
    mean_alloy: Alloys  # Supplies a descriptor that is undefined for a queried alloy.

    @classmethod
    def fit(cls, dataset: Dataset, keys: Sequence[str], form: DescriptorForm = "standard") -> Self:
        get_feature_quantities(dataset, keys)
        categories, medians = {}, {}
        for key, column in dataset.samples.conditions.items():
            if column.dtype == object:
                categories[key] = tuple(sorted(set(column.tolist())))
            else:
                known_values = column[~np.isnan(column)]
                medians[key] = float(np.median(known_values)) if len(known_values) else 0.0
                # Impute a measured level. Otherwise a model attributes the effect of the blank rows
                # to an unmeasured level between two others.
                if len(known_values) and get_presence_key(key) in dataset.samples.conditions:
                    medians[key] = float(np.quantile(known_values, 0.5, method="lower"))
        alloys = dataset.alloys
        elements = frozendict({get_fraction_key(element): element for element in alloys.elements})
        mean_alloy = Alloys(alloys.elements, alloys.fractions.mean(0, keepdims=True))
        defaults = frozendict(dataset.get_default_conditions())
        return cls(
            tuple(keys),
            form,
            elements,
            frozendict(categories),
            frozendict(medians),
            defaults,
            mean_alloy,
        )

    def encode(self, samples: Samples) -> FloatArray:
        columns = self._compute_composition_features(samples.alloys)
        matrix = np.empty((len(self.keys), len(samples)))
        for row, key in zip(matrix, self.keys, strict=True):
            row[:] = columns[key] if key in columns else self.encode_condition(samples, key)
        is_missing = np.isnan(matrix)
        if is_missing.any():
            mean_features = self._compute_composition_features(self.mean_alloy)
            fill_values = np.array([mean_features.get(key, np.zeros(1)) for key in self.keys])
            matrix = np.where(is_missing, fill_values, matrix)
        return matrix.T

    def encode_condition(self, samples: Samples, key: str) -> FloatArray:
        """Return the encoded condition `key`, which need not be one of the features."""
        column = samples.conditions.get(key)
        if key in self.categories:
            codes = {name: code for code, name in enumerate(self.categories[key])}
            default_code = codes[str(self.default_conditions.get(key, ""))]
            if column is None:
                numeric_column = samples.conditions.get(key.removesuffix(PRESENCE_SUFFIX))
                if numeric_column is None:
                    return np.full(len(samples), float(default_code))
                column = compute_presence_flags(numeric_column)
            codes.setdefault("", default_code)
            return np.array([codes.get(name, UNSEEN_CATEGORY) for name in column.tolist()], float)
        if column is None:
            return np.full(len(samples), float(self.default_conditions.get(key, self.medians[key])))
        if column.dtype == object or np.isinf(column).any():
            raise ModelError(f"The condition {key!r} must be a finite number in every row.")
        # If the processing step was not applied, only the presence flag encodes that.
        is_absent = samples.conditions.get(get_presence_key(key), PRESENT) == ABSENT
        return np.where(np.isnan(column) | is_absent, self.medians[key], column)

    def _compute_composition_features(self, alloys: Alloys) -> dict[str, FloatArray]:
        conditions = {*self.categories, *self.medians}
        keys = [key for key in self.keys if key not in conditions]
        fractions = dict(zip(alloys.elements, alloys.fractions.T, strict=True))
        zeros = np.zeros(len(alloys))
        columns = {k: fractions.get(self.elements[k], zeros) for k in keys if k in self.elements}
        if descriptor_keys := [key for key in keys if key in descriptors.DESCRIPTORS]:
            columns |= descriptors.describe(alloys, descriptor_keys, self.form, bounded=True)
        if not STRENGTH_TERMS.keys().isdisjoint(keys):
            columns |= zip(STRENGTH_TERMS, isotropic_terms(alloys), strict=True)
        return columns


@dataclass(frozen=True, eq=False)
class FeatureScaler:
    """Converts an encoded matrix to estimator inputs: scaled numbers and one-hot categories."""

    feature_indices: IntArray  # The feature from which each input derives.
    category_codes: FloatArray  # The category of each one-hot input; NaN if numeric.
    offset: FloatArray
    scale: FloatArray
    dtype: type[np.floating] = np.float64  # Values are rounded to this type before scaling.

    @classmethod
    def fit(
        cls, encoder: FeatureEncoder, matrix: FloatArray, scaling: Scaling = "standard"
    ) -> Self:
        inputs = [
            (feature_index, code)
            for feature_index, key in enumerate(encoder.keys)
            for code in (
                range(len(encoder.categories[key])) if key in encoder.categories else [np.nan]
            )
        ]
        feature_indices = np.array([feature_index for feature_index, _ in inputs], dtype=np.intp)
        codes = np.array([code for _, code in inputs], dtype=float)
        if scaling == "minmax":
            offset, scale = matrix.min(axis=0), np.ptp(matrix, axis=0)
        else:
            offset, scale = matrix.mean(axis=0), matrix.std(axis=0)
        scale = np.where(find_varying_columns(matrix), scale, 1.0)
        is_numeric = np.isnan(codes)
        offset = np.where(is_numeric, offset[feature_indices], 0)
        return cls(feature_indices, codes, offset, np.where(is_numeric, scale[feature_indices], 1))

    def transform(self, matrix: FloatArray) -> FloatArray:
        columns = matrix[:, self.feature_indices].astype(self.dtype, copy=False)
        inputs = (columns - self.offset) / self.scale
        is_one_hot = ~np.isnan(self.category_codes)
        inputs[:, is_one_hot] = inputs[:, is_one_hot] == self.category_codes[is_one_hot]
        return inputs


def find_varying_columns(matrix: FloatArray) -> np.ndarray:
    """Return a mask of the columns of `matrix` whose range exceeds rounding error."""
    magnitudes = np.maximum(np.abs(matrix).max(axis=0), 1e-3)
    return np.ptp(matrix, axis=0) > RELATIVE_ROUNDING_TOLERANCE * magnitudes
