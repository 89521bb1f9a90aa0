"""`Explanation`: SHAP values together with the inputs and predictions that they explain."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hea_core.arrays import FloatArray, IntArray, RowSelector
from hea_core.datasets.conditions import format_condition
from hea_core.datasets.dataset import Samples
from hea_core.quantities import Quantity

# Predictions of a non-negative target are clipped at zero. When the unclipped estimator is
# explained, this extra feature holds the clipping offset, so that the values remain additive.
PHYSICAL_BOUND = Quantity("physical_bound", "Physical bound")


@dataclass(frozen=True, eq=False)
class Explanation:
    """SHAP values in the target's unit: `base + values.sum(axis=1)` equals `prediction`."""

    target: Quantity
    features: tuple[Quantity, ...]
    categories: frozendict[str, tuple[str, ...]]  # Category names, indexed by code in `inputs`.
    samples: Samples
    conditions: frozendict[str, Quantity]
    inputs: FloatArray  # Encoded, unscaled features: (samples x features).
    values: FloatArray
    base: float
    prediction: FloatArray
    method: str
    error: float = 0.0  # Estimated RMS error of `values`; zero when exact.
    # For measured samples, the dataset row indices and the line numbers in the input file.
    rows: IntArray | None = None
    lines: IntArray | None = None
    # Members of each grouped feature, by key. A group's input is that of its first member.
    group_members: frozendict[str, tuple[Quantity, ...]] = field(default_factory=frozendict)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def importance(self) -> FloatArray:
        """The mean absolute SHAP value of each feature."""
        return np.abs(self.values).mean(axis=0)

    @property
    def ranking(self) -> IntArray:
        """Column indices by descending importance."""
        return np.argsort(-self.importance, kind="stable")

    def take(self, rows: RowSelector) -> Explanation:
        return replace(
            self,
            samples=self.samples.take(rows),
            inputs=self.inputs[rows],
            values=self.values[rows],
            prediction=self.prediction[rows],
            rows=None if self.rows is None else self.rows[rows],
            lines=None if self.lines is None else self.lines[rows],
        )

    def get_column_index(self, key: str) -> int:
        return [feature.key for feature in self.features].index(key)

    def decode_inputs(self, column: int) -> np.ndarray:
        """Return the inputs of `column`, with category codes replaced by their names."""
        names = self.categories.get(self.features[column].key)
        if names is None:
            return self.inputs[:, column]
        # A category that is absent from the training data has code -1.
        labels = np.array([*(name or "not stated" for name in names), "unseen"], dtype=object)
        return labels[self.inputs[:, column].astype(int)]

    def format_inputs(self, column: int) -> list[str]:
        """Return the inputs of `column` as text, such as 'T = 800 °C'."""
        feature = self.get_input_quantity(column)
        name = feature.symbol or feature.name
        return [
            f"{name} = {value if isinstance(value, str) else feature.format_value(value)}"
            for value in self.decode_inputs(column).tolist()
        ]

    def get_input_quantity(self, column: int) -> Quantity:
        """Return the quantity in `column` of `inputs`: for a group, its first member."""
        feature = self.features[column]
        return self.group_members.get(feature.key, (feature,))[0]

    def format_sample_names(self) -> list[str]:
        return format_sample_names(self.samples, self.conditions)

    def build_table(self) -> pd.DataFrame:
        """Return one row per sample, with its prediction, inputs and SHAP values."""
        unit = f" ({self.target.unit})" if self.target.unit else ""
        columns: list[tuple[str, object]] = [] if self.lines is None else [("row", self.lines)]
        columns += [
            ("formula", self.samples.alloys.formulas()),
            (f"prediction{unit}", self.prediction),
            (f"base{unit}", np.full(len(self), self.base)),
        ]
        columns += [(self.get_input_quantity(i).label, self.decode_inputs(i)) for i in self.ranking]
        columns += [
            (f"SHAP of {self.features[i].name}{unit}", self.values[:, i]) for i in self.ranking
        ]
        # A dict would lose columns, because a user's header can equal one of these names.
        return pd.concat([pd.Series(cells, name=name) for name, cells in columns], axis=1)

    def importance_table(self) -> pd.DataFrame:
        """Return one row per feature, sorted by descending mean absolute SHAP value."""
        order = self.ranking
        return pd.DataFrame(
            {
                "feature": [self.features[i].key for i in order],
                "name": [self.features[i].name for i in order],
                "mean_abs_shap": self.importance[order],
                "unit": self.target.unit,
            }
        )


def format_sample_names(samples: Samples, conditions: Mapping[str, Quantity]) -> list[str]:
    """Return names such as 'Mo25Nb25Ta25W25, 800 °C, cast', omitting missing conditions."""
    columns = [samples.alloys.formulas()]
    for key, quantity in conditions.items():
        if key in samples.conditions:
            cells = samples.conditions[key].tolist()
            columns.append([format_condition(quantity, cell) for cell in cells])
    return [", ".join(filter(None, parts)) for parts in zip(*columns, strict=True)]
