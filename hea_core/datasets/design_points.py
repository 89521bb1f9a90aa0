"""Alloys that the user has selected: pinned, shortlisted or in a batch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.added_measurements import Measurement, validate_alloy
from hea_core.immutable import freeze_dict_fields

# In at% of atoms that differ: an analysed composition this close is taken for the nominal alloy.
MAX_ANALYSIS_DISTANCE = 3.0


@dataclass(frozen=True)
class DesignPoint:
    """An alloy, in atomic fractions, and the conditions under which it was chosen."""

    composition: Mapping[str, float]
    conditions: Mapping[str, float | str] = frozendict()

    def __post_init__(self) -> None:
        freeze_dict_fields(self)
        validate_alloy(self.composition, self.conditions)

    @property
    def formula(self) -> str:
        return Alloys.from_amounts([self.composition]).formulas()[0]

    def get_identity_key(self) -> tuple[object, ...]:
        """Return a key that is equal for the same alloy and conditions, however written."""
        total = sum(self.composition.values())
        fractions = sorted(
            (element, round(amount / total, 6))
            for element, amount in self.composition.items()
            if amount
        )
        return (*fractions, *sorted(self.conditions.items()))


def merge_points(
    existing: Iterable[DesignPoint], points: Iterable[DesignPoint]
) -> tuple[DesignPoint, ...]:
    """Return `existing`, followed by those of `points` that it does not contain."""
    return tuple({point.get_identity_key(): point for point in (*existing, *points)}.values())


def find_nominal_points(
    points: Iterable[DesignPoint], *compositions: Mapping[str, float]
) -> list[DesignPoint]:
    """Return the points nearest to any of `compositions`, if within `MAX_ANALYSIS_DISTANCE`.

    There are several where one alloy is listed under several conditions.
    """
    points = list(points)
    alloys = Alloys.from_amounts([*(point.composition for point in points), *compositions])
    planned, made = np.vsplit(alloys.fractions, [len(points)])
    distances = (50 * abs(planned[:, None] - made).sum(axis=2)).min(axis=1).round(3)
    nearest = distances.min(initial=MAX_ANALYSIS_DISTANCE)
    return [point for point, distance in zip(points, distances, strict=True) if distance <= nearest]


def find_planned_points(
    points: Iterable[DesignPoint], measurement: Measurement
) -> list[DesignPoint]:
    """Return the points that the specimen of `measurement` was made for."""
    # After a weigh-out that allows for losses, it is the analysis that matches the point.
    return find_nominal_points(
        points, measurement.get_composition("nominal"), measurement.composition
    )


def remove_measured_points(
    batch: Sequence[DesignPoint], measurements: Iterable[Measurement]
) -> tuple[DesignPoint, ...]:
    """Return `batch` without the alloys that were measured under their planned conditions."""
    measured = [
        point
        for measurement in measurements
        for point in find_planned_points(batch, measurement)
        if all(
            measurement.conditions.get(key, value) == value
            for key, value in point.conditions.items()
        )
    ]
    return tuple(point for point in batch if point not in measured)
