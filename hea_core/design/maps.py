"""Any property of the catalog over a slice of the composition space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.dataset import Samples
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.systems import find_measured_alloys
from hea_core.design.grid import build_simplex_grid
from hea_core.models.prediction import Prediction
from hea_core.properties.catalog import PropertyCatalog
from hea_core.quantities import Quantity

# A measured alloy is on a slice if no fixed element differs by more than this atomic fraction.
SLICE_HALF_WIDTH = 0.025
ZOOM_MARGIN = 0.02
ZOOM_STEP = 0.05
MIN_ZOOM_SPAN = 0.25
TETRAHEDRON_DIVISIONS = 16
SLICE_DIVISIONS = 50
SLICE_COUNT = 5


@dataclass(frozen=True, eq=False)
class CompositionSlice:
    """The alloys that differ from `anchor` only in the free elements, whose indices are `axes`.

    A share is an element's proportion of the free elements. `min_shares` is the lowest share of
    each that is displayed, which is above zero when zoomed.
    """

    elements: tuple[str, ...]
    anchor: FloatArray  # Atomic fractions.
    axes: list[int]
    min_shares: FloatArray

    @classmethod
    def from_composition(
        cls, composition: Mapping[str, float], free_elements: Sequence[str]
    ) -> CompositionSlice:
        elements = tuple(composition)
        axes = [elements.index(element) for element in free_elements]
        return cls(elements, np.array(list(composition.values())), axes, np.zeros(len(axes)))

    @property
    def free_fraction(self) -> float:
        """The total atomic fraction of the free elements."""
        return float(self.anchor[self.axes].sum())

    def build_alloys(self, coordinates: FloatArray) -> Alloys:
        """Return the alloys at barycentric `coordinates` of the displayed region."""
        shares = self.min_shares + (1 - self.min_shares.sum()) * coordinates
        fractions = np.tile(self.anchor, (len(coordinates), 1))
        fractions[:, self.axes] = self.free_fraction * shares
        return Alloys(self.elements, fractions)

    def compute_shares(self, fractions: FloatArray) -> FloatArray:
        """Project `fractions` onto the slice. An alloy without any free element gives NaN."""
        free_fractions = fractions[:, self.axes]
        with np.errstate(invalid="ignore"):
            return np.asarray(free_fractions / free_fractions.sum(axis=1, keepdims=True))

    def compute_distances(self, fractions: FloatArray) -> FloatArray:
        """Return each alloy's largest difference from `anchor` in a fixed element."""
        differences = np.delete(np.abs(fractions - self.anchor), self.axes, axis=1)
        return np.asarray(differences.max(axis=1, initial=0))

    def zoom_to_alloys(self, fractions: FloatArray) -> CompositionSlice:
        """Return the slice restricted to `fractions` and `anchor`, with a margin."""
        shares = self.compute_shares(np.vstack([fractions, self.anchor]))
        if np.isnan(shares).all():
            return self
        min_shares = np.nanmin(shares, axis=0)
        margin = max(ZOOM_MARGIN, (MIN_ZOOM_SPAN - 1 + min_shares.sum()) / len(self.axes))
        step_counts = np.floor(np.maximum(min_shares - margin, 0) / ZOOM_STEP)
        return replace(self, min_shares=step_counts * ZOOM_STEP)


@dataclass(frozen=True, eq=False)
class PropertyMap(Prediction):
    """One property of many alloys. An exactly known one has intervals of zero width."""

    alloys: Alloys
    quantity: Quantity

    def build_table(self) -> pd.DataFrame:
        headers = [f"{element} (at%)" for element in self.alloys.elements]
        table = pd.DataFrame(100 * self.alloys.fractions, columns=headers)
        columns = {self.quantity.label: self.value, "support": self.get_support_names()}
        return table.assign(**columns)


@dataclass(frozen=True, eq=False)
class MeasuredMarkers:
    """The measured alloys that are drawn on a map."""

    alloys: Alloys
    quantity: Quantity
    means: FloatArray  # NaN for an alloy that was measured only under other conditions.
    map_values: FloatArray | None  # `means` on the map's scale; None if it shows another quantity.


def evaluate_map(
    catalog: PropertyCatalog, name: str, alloys: Alloys, conditions: Mapping[str, float | str]
) -> PropertyMap:
    """Return the property `name` of `alloys` under `conditions`, on the scale of its map."""
    map_property = catalog.build_property(name).get_map_property()
    samples = Samples.broadcast_conditions(alloys, conditions)
    values, lower, upper = map_property.compute_intervals(samples)
    support = map_property.classify_support(samples)
    return PropertyMap(values, lower, upper, support, alloys, map_property.quantity)


def find_markers(catalog: PropertyCatalog, name: str, point: DesignPoint) -> MeasuredMarkers:
    """Return the measurements of the property `name`, or of the target if it is calculated."""
    reference = catalog.parse_reference(name)
    prediction = catalog.build_prediction(
        reference.header or catalog.dataset.quantity.key, reference.temperature
    )
    sample = Samples.broadcast_conditions(
        Alloys.from_amounts([point.composition]), point.conditions
    )
    columns, model = prediction.apply_conditions(sample).conditions, prediction.model
    measured = find_measured_alloys(model.training_set, tuple(point.composition))
    means = measured.compute_means({key: column.item(0) for key, column in columns.items()})
    is_mapped = reference.header is not None and reference.form == "value"
    map_values = model.scale.to_error_scale(means) if is_mapped else None
    return MeasuredMarkers(measured.alloys, model.dataset.quantity, means, map_values)


def build_slice_stack(quaternary: CompositionSlice, measured: Alloys) -> dict[float, Alloys]:
    """Return ternary grids by the fraction of the fourth free element, over its measured range."""
    fractions, free_fraction = measured.fractions[:, quaternary.axes[3]], quaternary.free_fraction
    low, high = (float(fractions.min()), float(fractions.max())) if len(fractions) else (0.0, 0.0)
    if high - low < 0.1 or high >= free_fraction:
        low, high = 0, 0.8 * free_fraction
    grid = build_simplex_grid(3, SLICE_DIVISIONS)
    stack = {}
    for level in np.linspace(low, high, SLICE_COUNT).round(2).tolist():
        share = min(level / free_fraction, 1)
        coordinates = np.column_stack([grid * (1 - share), np.full(len(grid), share)])
        stack[level] = quaternary.build_alloys(coordinates)
    return stack
