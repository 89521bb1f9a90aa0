"""The cleaning steps. Each returns a new dataset and a record of the rows that it affected."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.descriptors import describe, find_available_descriptors
from hea_core.datasets import outliers
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.replicates import find_originals
from hea_core.errors import TableError
from hea_core.quantities import ROOM_TEMPERATURE_C, TEMPERATURE
from hea_core.tables.presence_flags import get_presence_key
from hea_core.tables.row_labels import is_missing, label_rows

YIELD_OFFSET = 0.002
MAX_YIELD_STRAIN = 0.1
_GPA_PER_UNIT = frozendict(GPa=1.0, MPa=1e-3, Pa=1e-9)


@dataclass(frozen=True, eq=False)
class StepResult:
    dataset: Dataset
    affected_rows: Mapping[int, str] = frozendict()  # Line number -> description of the change.
    dropped_conditions: Mapping[str, str] = frozendict()  # Condition name -> reason.


@dataclass(frozen=True)
class KeepCategories:
    kind: Literal["keep_categories"] = "keep_categories"
    enabled: bool = False
    column: str = ""
    keep: tuple[str, ...] = ()
    title: ClassVar[str] = "Keep only some categories"

    def apply(self, dataset: Dataset) -> StepResult:
        if not (self.column and self.keep):
            return StepResult(dataset)
        values = _get_column(dataset, self.column)
        is_excluded = ~np.isin(values, self.keep)
        reasons = [f"{self.column} is {value or 'blank'}" for value in values[is_excluded]]
        return _remove_rows(dataset, is_excluded, reasons)


@dataclass(frozen=True)
class AssumeRoomTemperature:
    """Impute room temperature, not the median: it is the only test temperature that is omitted."""

    kind: Literal["room_temperature"] = "room_temperature"
    enabled: bool = True
    title: ClassVar[str] = "Take a blank test temperature as room temperature"

    def apply(self, dataset: Dataset) -> StepResult:
        conditions = dict(dataset.samples.conditions)
        if (temperatures := conditions.get(TEMPERATURE.key)) is None:
            return StepResult(dataset)
        is_blank = np.isnan(temperatures)
        conditions[TEMPERATURE.key] = np.where(is_blank, ROOM_TEMPERATURE_C, temperatures)
        return StepResult(
            replace(dataset, samples=Samples(dataset.alloys, conditions)),
            dict.fromkeys(dataset.lines[is_blank].tolist(), f"taken as {ROOM_TEMPERATURE_C:g} °C"),
        )


@dataclass(frozen=True)
class DropColumns:
    kind: Literal["drop_columns"] = "drop_columns"
    enabled: bool = True
    most_missing: float = 0.7
    most_categories: int = 30
    title: ClassVar[str] = "Drop conditions that are mostly empty or have too many categories"

    def __post_init__(self) -> None:
        fraction, count = self.most_missing, self.most_categories
        _require(0 <= fraction <= 1, f"most_missing must be from 0 to 1, not {fraction}.")
        _require(count >= 1, f"most_categories must be at least 1, not {count}.")

    def apply(self, dataset: Dataset) -> StepResult:
        conditions, quantities = dataset.samples.conditions, dataset.condition_quantities
        reasons = {key: text for key in conditions if (text := self._get_drop_reason(dataset, key))}
        keys = [key for key in conditions if key not in reasons]
        reduced_dataset = replace(
            dataset,
            samples=Samples(dataset.alloys, {key: conditions[key] for key in keys}),
            condition_quantities={key: q for key, q in quantities.items() if key not in reasons},
            other_columns={**dataset.other_columns, **{key: conditions[key] for key in reasons}},
            possible_conditions=(*dataset.possible_conditions, *reasons),
        )
        reasons_by_name = {quantities[key].name: text for key, text in reasons.items()}
        return StepResult(reduced_dataset, dropped_conditions=reasons_by_name)

    def _get_drop_reason(self, dataset: Dataset, key: str) -> str:
        column = dataset.samples.conditions[key]
        is_blank = is_missing(column)
        if column.dtype == object:
            category_count = len(set(column[~is_blank].tolist()))
            if category_count > self.most_categories:
                return f"{category_count} categories"
        if is_blank.mean() <= self.most_missing:
            return ""
        # A blank that means "not annealed" is informative, however frequent it is.
        is_informative = get_presence_key(key) in dataset.samples.conditions
        if column.dtype == object:
            alloy_labels = label_rows(list(dataset.alloys.fractions.T))
            is_informative = bool(label_rows([alloy_labels, is_blank]).max() > alloy_labels.max())
        return "" if is_informative else f"{is_blank.mean():.0%} empty"


@dataclass(frozen=True)
class DropIncompleteRows:
    """If this step is disabled, each training fold imputes missing conditions with its median."""

    kind: Literal["drop_incomplete"] = "drop_incomplete"
    enabled: bool = False
    title: ClassVar[str] = "Drop rows with a missing condition"

    def apply(self, dataset: Dataset) -> StepResult:
        reasons = np.full(len(dataset), "", dtype=object)
        for key, column in dataset.samples.conditions.items():
            if column.dtype != object and get_presence_key(key) not in dataset.samples.conditions:
                reasons[np.isnan(column)] = f"no {dataset.condition_quantities[key].name}"
        return _remove_rows(dataset, reasons != "", reasons[reasons != ""].tolist())


@dataclass(frozen=True)
class EngineeringStress:
    """Divide true stress by (1 + yield strain), where the strain is negative in compression."""

    kind: Literal["engineering_stress"] = "engineering_stress"
    enabled: bool = False
    column: str = ""  # Marks the rows that hold true stress. If it is empty, every row does.
    true_marks: tuple[str, ...] = ()
    test: Literal["compression", "tension"] = "compression"
    strain_column: str = ""  # If empty, the strain is 0.2% + stress / rule-of-mixtures modulus.
    title: ClassVar[str] = "Convert true stress to engineering stress"

    def apply(self, dataset: Dataset) -> StepResult:
        unit = dataset.quantity.unit
        _require(
            unit in _GPA_PER_UNIT and "hard" not in dataset.quantity.name.lower(),
            f"{dataset.quantity.label} is not a stress in MPa, GPa or Pa.",
        )
        is_true_stress = np.ones(len(dataset), dtype=bool)
        if self.column:
            is_true_stress = np.isin(_get_column(dataset, self.column), self.true_marks)
        sign = -1 if self.test == "compression" else 1
        stretch = 1 + sign * self._compute_yield_strain(dataset)
        engineering_stress = dataset.target / stretch
        changes = np.column_stack([dataset.lines, dataset.target, engineering_stress])
        changes = changes[is_true_stress]
        target = np.where(is_true_stress, engineering_stress, dataset.target)
        stds = dataset.reading_stds
        if stds is not None:
            stds = np.where(is_true_stress, stds / stretch, stds)
        return StepResult(
            replace(dataset, target=target, reading_stds=stds),
            {int(line): f"{old:.5g} became {new:.5g} {unit}" for line, old, new in changes},
        )

    def _compute_yield_strain(self, dataset: Dataset) -> FloatArray:
        strain = np.full(len(dataset), np.nan)
        if self.strain_column:
            column = _get_column(dataset, self.strain_column)
            _require(column.dtype != object, f"{self.strain_column!r} does not hold numbers.")
            strain = np.abs(column) / (100 if "%" in self.strain_column else 1)
            _require(
                not re.search("elong|fract|ductil|plastic", self.strain_column, re.IGNORECASE)
                and not (strain > MAX_YIELD_STRAIN).any(),
                f"{self.strain_column!r} is not the strain at yield, which is under "
                f"{MAX_YIELD_STRAIN:.0%}. The elongation at fracture cannot replace it.",
            )
        if np.isnan(strain).any():
            _require(
                "E" in find_available_descriptors(dataset.alloys.elements),
                "No modulus is tabulated for these elements: give the strain at yield.",
            )
            stress = np.abs(dataset.target) * _GPA_PER_UNIT[dataset.quantity.unit]
            elastic_strain = stress / describe(dataset.alloys, ("E",), bounded=True)["E"]
            estimate = np.minimum(YIELD_OFFSET + elastic_strain, MAX_YIELD_STRAIN)
            strain = np.where(np.isnan(strain), estimate, strain)
        return strain


@dataclass(frozen=True)
class MergeDuplicates:
    kind: Literal["merge_copies"] = "merge_copies"
    enabled: bool = True
    title: ClassVar[str] = "Merge copied rows"

    def apply(self, dataset: Dataset) -> StepResult:
        original_indices = find_originals(dataset)
        is_duplicate = original_indices != np.arange(len(dataset))
        lines = dataset.lines[original_indices[is_duplicate]].tolist()
        return _remove_rows(dataset, is_duplicate, [f"a copy of line {line}" for line in lines])


@dataclass(frozen=True)
class RemoveSigmaOutliers:
    kind: Literal["sigma_outliers"] = "sigma_outliers"
    enabled: bool = False
    sigmas: float = 3.0

    @property
    def title(self) -> str:
        return f"Remove outliers by the {self.sigmas:g}σ rule"

    def __post_init__(self) -> None:
        _require(0 < self.sigmas < math.inf, f"sigmas must be positive, not {self.sigmas}.")

    def apply(self, dataset: Dataset) -> StepResult:
        target = dataset.target
        is_outlier = outliers.find_sigma_outliers(target, self.sigmas)
        z_scores = (target[is_outlier] - target.mean()) / target.std()
        return _remove_rows(dataset, is_outlier, [f"{z:+.1f}σ from the mean" for z in z_scores])


@dataclass(frozen=True)
class RemoveDbscanOutliers:
    kind: Literal["dbscan_outliers"] = "dbscan_outliers"
    enabled: bool = False
    radius: float | None = None  # None selects the elbow of the k-distance curve.
    min_points: int = 7
    scaling: outliers.Scaling = "standard"
    title: ClassVar[str] = "Remove outliers found by DBSCAN"

    def __post_init__(self) -> None:
        radius, count = self.radius, self.min_points
        _require(radius is None or 0 < radius < math.inf, f"radius must be positive, not {radius}.")
        _require(2 <= count <= 100, f"min_points must be from 2 to 100, not {count}.")

    def apply(self, dataset: Dataset) -> StepResult:
        points = outliers.compute_dbscan_points(dataset, self.scaling)
        radius = self.radius or outliers.find_elbow(
            outliers.compute_k_distances(points, self.min_points)
        )
        is_noise = outliers.find_dbscan_noise(points, radius, self.min_points)
        reason = f"fewer than {self.min_points} rows within ε = {radius:.3g}"
        return _remove_rows(dataset, is_noise, [reason] * int(is_noise.sum()))


def _get_column(dataset: Dataset, key: str) -> np.ndarray:
    columns = {**dataset.other_columns, **dataset.samples.conditions}
    _require(key in columns, f"The data has no column {key!r}, besides composition and target.")
    return columns[key]


def _remove_rows(dataset: Dataset, rows: BoolArray, reasons: list[str]) -> StepResult:
    affected_rows = dict(zip(dataset.lines[rows].tolist(), reasons, strict=True))
    return StepResult(dataset.take(~rows) if rows.any() else dataset, affected_rows)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise TableError(message)
