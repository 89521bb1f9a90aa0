"""The applicability domain: a sample's distance from the measurements, and its support level.

Per-element ranges are insufficient: an alloy can be within every element's range and still far from
every measured alloy. All distances are in at%, as `chemistry.distance` defines them.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hea_core.arrays import BoolArray, FloatArray, IntArray
from hea_core.chemistry.distance import (
    AT_PERCENT_SCALE,
    DISTANCE_TOLERANCE,
    compute_distances,
    encode_systems,
)
from hea_core.chemistry.elements import get_element_property
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.models.features import UNSEEN_CATEGORY, FeatureEncoder
from hea_core.models.neighbours import NeighbourIndex
from hea_core.models.prediction import Support
from hea_core.models.splits import Fold
from hea_core.quantities import ROOM_TEMPERATURE_C, TEMPERATURE, ZERO_CELSIUS_K, format_number

# The `inside` radius is the median distance from a held-out row to training, clipped to this range.
INSIDE_RADIUS_RANGE = (2.0, 8.0)
# The `near` radius is the same median, clipped to these multiples of the `inside` radius.
NEAR_RADIUS_FACTORS = (1.5, 2.0)
# The distance, in `inside` radii, across the measured range of a numeric condition, and between two
# categories.
CONDITION_RANGE_DISTANCE = 3.0
CATEGORY_DISTANCE = 0.5
# Tests reported at 20 or at 25 °C are the same test.
TEMPERATURE_TOLERANCE_C = 10.0
MIN_TEMPERATURE_RANGE_C = 400.0
# Rounding a measured alloy to a 1 at% grid keeps it within its system's measured range.
FRACTION_TOLERANCE = 0.01
# The limit, as a multiple of an element's highest measured fraction, of its supported range.
MAX_AMOUNT_FACTOR = 1.5
# Neighbour counts tried in turn to bracket a numeric condition. The first usually suffices.
BRACKETING_ROW_COUNTS = (6, 64)
BRACKETING_BLOCK_ROWS = 1024

type DomainViolation = tuple[BoolArray, str]


class ApplicabilityDomain:
    """The region of composition and condition space that a dataset's measurements cover."""

    def __init__(self, dataset: Dataset, encoder: FeatureEncoder, folds: list[Fold]) -> None:
        samples = dataset.samples
        self._encoder, self._quantities = encoder, dict(dataset.condition_quantities)
        self._elements = dataset.alloys.get_present_elements()
        values = {key: encoder.encode_condition(samples, key) for key in encoder.medians}
        self._condition_values = values
        self._condition_levels = {key: np.unique(column) for key, column in values.items()}
        self._condition_ranges = {
            key: (float(v.min()), float(v.max())) for key, v in values.items()
        }

        self._fractions = fractions = self._align_fractions(samples)
        compositions = AT_PERCENT_SCALE * fractions
        median_distance = float(np.median(compute_held_out_distances(compositions, folds)))
        self.inside_radius = float(np.clip(median_distance, *INSIDE_RADIUS_RANGE))
        factor = np.clip(median_distance / self.inside_radius, *NEAR_RADIUS_FACTORS)
        self.near_radius = self.inside_radius * float(factor)

        self.points = self._compute_coordinates(samples)
        self._index = NeighbourIndex(np.unique(self.points, axis=0))
        self._same_category_index = NeighbourIndex(self._compute_category_coordinates(samples))
        presence = (fractions > 0).astype(float)
        self._unmeasured_pairs = np.argwhere(np.triu(presence.T @ presence == 0, 1)[:-1, :-1])
        self._max_fractions = fractions.max(axis=0)
        self._systems, system_of_row = np.unique(encode_systems(fractions), return_inverse=True)
        self._system_low = np.ones((len(self._systems), fractions.shape[1]))
        self._system_high = np.zeros_like(self._system_low)
        np.minimum.at(self._system_low, system_of_row, fractions)
        np.maximum.at(self._system_high, system_of_row, fractions)

    def compute_distances(self, samples: Samples, max_distance: float = np.inf) -> FloatArray:
        """Return the distance to the nearest measurement, in composition plus conditions."""
        return self._index.find_distances(self._compute_coordinates(samples), max_distance)

    def compute_unmeasured_fractions(self, samples: Samples) -> FloatArray:
        """Return the fraction of each alloy that is made of elements never measured."""
        is_unmeasured = [element not in self._elements for element in samples.alloys.elements]
        return samples.alloys.fractions[:, is_unmeasured].sum(axis=1)

    def is_outside(self, samples: Samples) -> BoolArray:
        is_outside = np.zeros(len(samples), dtype=bool)
        for mask, _ in self._list_violations(samples):
            is_outside |= mask
        rows, radius = np.flatnonzero(~is_outside), self.near_radius + DISTANCE_TOLERANCE
        is_far = self.compute_distances(samples.take(rows), radius) > radius
        is_outside[rows] = is_far
        # A value between two measured levels can be far from both, but is still interpolated.
        if self._condition_values:
            rows = rows[is_far & self._is_between_levels(samples)[rows]]
            is_outside[rows] = ~self._is_bracketed(samples.take(rows), self.near_radius)
        return is_outside

    def classify(self, samples: Samples) -> NDArray[np.int8]:
        levels = np.full(len(samples), Support.OUTSIDE, dtype=np.int8)
        rows = np.flatnonzero(~self.is_outside(samples))
        levels[rows] = Support.NEAR
        rows = rows[self._is_within_system_range(samples.take(rows))]
        rows = rows[self._is_bracketed(samples.take(rows), self.inside_radius)]
        if self._condition_values:
            radius = self.near_radius + DISTANCE_TOLERANCE
            rows = rows[self.compute_distances(samples.take(rows), radius) <= radius]
        levels[rows] = Support.INSIDE
        return levels

    def find_nearest_rows(self, samples: Samples, count: int) -> IntArray:
        order = [
            np.argsort(np.abs(self.points - point).sum(axis=1), kind="stable")[:count].copy()
            for point in self._compute_coordinates(samples)
        ]
        return np.array(order, dtype=np.intp).reshape(len(samples), min(count, len(self.points)))

    def explain_support(self, sample: Samples) -> str:
        """Return why the one alloy of `sample` has its level of support, in a sentence."""
        if messages := [text for mask, text in self._list_violations(sample) if mask[0]]:
            return " ".join(messages)
        level, fractions = self.classify(sample)[0], self._align_fractions(sample)
        distance = compute_distances(fractions, self._fractions).min()
        if level == Support.INSIDE:
            return "It lies among measured alloys and conditions."
        radius = self.near_radius if level == Support.OUTSIDE else self.inside_radius
        is_close = distance <= radius + DISTANCE_TOLERANCE
        if is_close and (level == Support.OUTSIDE or self._is_within_system_range(sample)[0]):
            return "Similar alloys were measured, but under other conditions."
        if level == Support.OUTSIDE:
            amount = format_number(distance)
            return f"The nearest measured alloy is {amount} at% away: this is an extrapolation."
        if encode_systems(fractions)[0] not in self._systems:
            return "Similar alloys were measured, but none of exactly these elements."
        return "It lies slightly beyond the measured alloys."

    def _align_fractions(self, samples: Samples) -> FloatArray:
        """Return a column for each measured element, and a last one for all the others."""
        columns = dict(zip(samples.alloys.elements, samples.alloys.fractions.T, strict=True))
        zeros = np.zeros(len(samples))
        measured_columns = [columns.get(element, zeros) for element in self._elements]
        return np.column_stack([*measured_columns, self.compute_unmeasured_fractions(samples)])

    def _encode_categories(self, samples: Samples) -> Iterator[BoolArray]:
        for key, names in self._encoder.categories.items():
            yield self._encoder.encode_condition(samples, key)[:, None] == np.arange(len(names))

    def _compute_coordinates(self, samples: Samples) -> FloatArray:
        parts = [AT_PERCENT_SCALE * self._align_fractions(samples)]
        for key, (low, high) in self._condition_ranges.items():
            span = max(high - low, MIN_TEMPERATURE_RANGE_C * (key == TEMPERATURE.key))
            scale = CONDITION_RANGE_DISTANCE * self.inside_radius / span if span else 0
            parts.append(scale * (self._encoder.encode_condition(samples, key)[:, None] - low))
        one_hot_scale = CATEGORY_DISTANCE * self.inside_radius / 2
        return np.hstack([*parts, *(one_hot_scale * f for f in self._encode_categories(samples))])

    def _compute_category_coordinates(self, samples: Samples) -> FloatArray:
        """Return coordinates in which another category lies beyond the `near` radius."""
        one_hot_blocks = (self.near_radius * mask for mask in self._encode_categories(samples))
        return np.hstack([AT_PERCENT_SCALE * self._align_fractions(samples), *one_hot_blocks])

    def _is_within_system_range(self, samples: Samples) -> BoolArray:
        """Return whether each amount is in the range measured for exactly these elements."""
        fractions = self._align_fractions(samples)
        systems = encode_systems(fractions)
        indices = np.searchsorted(self._systems, systems).clip(max=len(self._systems) - 1)
        excess = np.maximum(
            self._system_low[indices] - fractions, fractions - self._system_high[indices]
        )
        is_within = excess.max(axis=1) <= FRACTION_TOLERANCE + 1e-9
        return np.asarray((self._systems[indices] == systems) & is_within)

    def _is_between_levels(self, samples: Samples) -> BoolArray:
        """Return whether a numeric condition has a value that no row has."""
        is_level = [
            np.isin(self._encoder.encode_condition(samples, k), v)
            for k, v in self._condition_levels.items()
        ]
        return np.asarray(~np.all(is_level, axis=0))

    def _is_bracketed(self, samples: Samples, radius: float) -> BoolArray:
        """Return whether alloys within `radius`, of the same categories, were measured on both
        sides of every numeric condition."""
        coordinates = self._compute_category_coordinates(samples)
        radius += DISTANCE_TOLERANCE
        has_neighbour = self._same_category_index.find_distances(coordinates, radius) <= radius
        if not self._condition_values:
            return has_neighbour
        # An exact match is bracketed, even if its alloy has more rows than the neighbour count.
        is_bracketed = self.compute_distances(samples, DISTANCE_TOLERANCE) < DISTANCE_TOLERANCE
        values = {
            key: self._encoder.encode_condition(samples, key) for key in self._condition_values
        }
        for count in BRACKETING_ROW_COUNTS:
            pending_rows = np.flatnonzero(has_neighbour & ~is_bracketed)
            block_count = 1 + len(pending_rows) // BRACKETING_BLOCK_ROWS
            for block in np.array_split(pending_rows, block_count):
                rows, is_close = self._same_category_index.find_neighbours(
                    coordinates[block], count, radius
                )
                is_bracketed[block] = True
                for key, measured in self._condition_values.items():
                    differences = measured[rows] - values[key][block, None]
                    tolerance = self._get_tolerance(key)
                    is_bracketed[block] &= (is_close & (differences <= tolerance)).any(axis=1)
                    is_bracketed[block] &= (is_close & (differences >= -tolerance)).any(axis=1)
        return is_bracketed

    def _get_tolerance(self, key: str) -> float:
        low, high = self._condition_ranges[key]
        return TEMPERATURE_TOLERANCE_C if key == TEMPERATURE.key else 1e-9 * (high - low)

    def _list_violations(self, samples: Samples) -> list[DomainViolation]:
        """List the distance-independent reasons to be outside, each with a mask of `samples`."""
        return [*self._list_element_violations(samples), *self._list_condition_violations(samples)]

    def _list_element_violations(self, samples: Samples) -> Iterator[DomainViolation]:
        columns = dict(zip(samples.alloys.elements, samples.alloys.fractions.T, strict=True))
        for element, column in columns.items():
            if element not in self._elements:
                yield column > 0, f"No measured alloy contains {element}."
                continue
            max_fraction = self._max_fractions[self._elements.index(element)]
            yield (
                column > MAX_AMOUNT_FACTOR * max_fraction,
                f"No measured alloy has more than {100 * max_fraction:.3g} at% {element}.",
            )
        is_present = {element: column > 0 for element, column in columns.items()}
        for first_index, second_index in self._unmeasured_pairs.tolist():
            first, second = self._elements[first_index], self._elements[second_index]
            if first in is_present and second in is_present:
                message = f"No measured alloy contains both {first} and {second}."
                yield is_present[first] & is_present[second], message

    def _list_condition_violations(self, samples: Samples) -> Iterator[DomainViolation]:
        for key in self._encoder.categories:
            is_unseen = self._encoder.encode_condition(samples, key) == UNSEEN_CATEGORY
            yield is_unseen, f"{self._quantities[key].name}: this category was never measured."
        for key, (low, high) in self._condition_ranges.items():
            values, quantity = self._encoder.encode_condition(samples, key), self._quantities[key]
            tolerance = self._get_tolerance(key)
            range_text = " to ".join(dict.fromkeys(map(quantity.format_value, (low, high))))
            is_beyond = (values < low - tolerance) | (values > high + tolerance)
            yield is_beyond, f"{quantity.name} is beyond the measured {range_text}."
        if TEMPERATURE.key in self._condition_ranges:
            kelvin = self._encoder.encode_condition(samples, TEMPERATURE.key) + ZERO_CELSIUS_K
            melting_points = get_element_property("melting_point", samples.alloys.elements)
            # An element without a melting point is excluded from the mean.
            is_known = ~np.isnan(melting_points)
            fractions = samples.alloys.fractions[:, is_known]
            is_molten = kelvin * fractions.sum(axis=1) > fractions @ melting_points[is_known]
            yield is_molten, "The temperature is above this alloy's estimated melting point."
        elif TEMPERATURE.key in samples.conditions:
            offsets = np.abs(samples.conditions[TEMPERATURE.key] - ROOM_TEMPERATURE_C)
            message = "The data has no test temperatures, so the model ignores this one."
            yield offsets > TEMPERATURE_TOLERANCE_C, message


def compute_held_out_distances(points: FloatArray, folds: list[Fold]) -> FloatArray:
    """Return the distance from each held-out row to its fold's training rows, in fold order."""
    return np.concatenate(
        [NeighbourIndex(points[train]).find_distances(points[test]) for train, test in folds]
    )
