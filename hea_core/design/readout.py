"""The properties of one alloy, its nearest measurements, and its dependence on temperature."""

import contextlib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.distance import compute_distances
from hea_core.chemistry.strength import maresca_curtin
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.systems import find_measured_alloys
from hea_core.errors import PropertyError
from hea_core.models.model import Model
from hea_core.models.prediction import Support
from hea_core.properties.catalog import PropertyCatalog
from hea_core.properties.protocol import Property, Visibility
from hea_core.quantities import TEMPERATURE
from hea_core.tables.cells.known_properties import (
    YIELD_STRENGTH,
    find_property_by_name,
    find_property_by_quantity,
)
from hea_core.tables.cells.text import normalize_words
from hea_core.tables.cells.units import convert_units

MAX_DEFAULT_COLUMNS = 5
# The limit on rows times columns that are trained without the user's request.
MAX_DEFAULT_TRAINING_ROWS = 25_000
CURVE_POINT_COUNT = 80
CURVE_ALLOY_COUNT = 3

# Matches a column that its authors calculated, such as by the rule of mixtures.
_CALCULATED_HEADER = re.compile(r"\b(rom|calc\w*|predicted|theoretical)\b")


@dataclass(frozen=True)
class ReadoutEntry:
    """One property of one alloy. An exactly known one has an interval of zero width."""

    alloy_property: Property
    value: float
    lower: float
    upper: float
    support: Support
    header: str | None = None  # Of the measured column; None for a calculated property.
    support_reason: str = ""  # Only for a measured column that is outside its data.

    def format_value(self) -> str:
        if self.alloy_property.is_boolean:
            return "yes" if self.value else "no"
        return self.alloy_property.quantity.format_value(self.value)


@dataclass(frozen=True)
class Neighbour:
    point: DesignPoint
    formula: str
    value: float
    source: str
    distance: float  # The at% of atoms that differ.


def build_sample(point: DesignPoint) -> Samples:
    return Samples.broadcast_conditions(Alloys.from_amounts([point.composition]), point.conditions)


def compute_readout(
    catalog: PropertyCatalog, point: DesignPoint, headers: Iterable[str] | None = None
) -> dict[str, ReadoutEntry]:
    """Return the measured and the visible calculated properties of `point`, by property name.

    Args:
        headers: The measured columns to predict, by default all. Their models are trained if
            necessary, and a column that cannot be trained is omitted.
    """
    sample, entries = build_sample(point), []
    for header in catalog.models if headers is None else headers:
        with contextlib.suppress(PropertyError):
            prediction = catalog.build_prediction(header)
            model_sample = prediction.apply_conditions(sample)
            entry = _evaluate_entry(prediction, model_sample, header)
            if entry.support == Support.OUTSIDE:
                entry = replace(entry, support_reason=prediction.model.support_reason(model_sample))
            entries.append(entry)
    entries += [_evaluate_entry(item, sample) for item in catalog.list_visible(Visibility.READOUT)]
    return {entry.alloy_property.quantity.key: entry for entry in entries}


def _evaluate_entry(
    alloy_property: Property, sample: Samples, header: str | None = None
) -> ReadoutEntry:
    value, lower, upper = alloy_property.compute_intervals(sample)[:, 0].tolist()
    support = Support(alloy_property.classify_support(sample).item())
    return ReadoutEntry(alloy_property, value, lower, upper, support, header)


def select_default_columns(
    headers: Sequence[str], former_targets: Collection[str], row_count: int
) -> list[str]:
    """Return those of `headers` that the readout predicts without the user's request.

    Former targets come first, then recognised properties, then the rest if there are only a few.
    """

    def get_priority(header: str) -> int:
        if header in former_targets:
            return 0
        is_calculated = _CALCULATED_HEADER.search(normalize_words(header))
        return 1 if find_property_by_name(header) and not is_calculated else 2

    if len(headers) > MAX_DEFAULT_COLUMNS:
        headers = [header for header in headers if get_priority(header) < 2]
    column_count = min(MAX_DEFAULT_COLUMNS, MAX_DEFAULT_TRAINING_ROWS // row_count)
    return sorted(headers, key=get_priority)[:column_count]


def find_neighbours(model: Model, sample: Samples, count: int) -> list[Neighbour]:
    """Return the `count` measurements nearest to `sample` in composition and conditions."""
    rows = model.dataset.take(model.find_nearest_rows(sample, count)[0])
    # The elements keep the order of `sample`, so that the formulas are easy to compare.
    elements = tuple(dict.fromkeys([*sample.alloys.elements, *sorted(rows.alloys.elements)]))
    alloys = rows.alloys.reindex_elements(elements)
    fractions = sample.alloys.reindex_elements(elements).fractions
    distances = compute_distances(fractions, alloys.fractions)[0]
    return [
        Neighbour(_get_point(rows, row), formula, rows.target[row], rows.sources[row], distance)
        for row, (formula, distance) in enumerate(zip(alloys.formulas(), distances, strict=True))
    ]


def _get_point(dataset: Dataset, row: int) -> DesignPoint:
    conditions = {key: column.item(row) for key, column in dataset.samples.conditions.items()}
    return DesignPoint(
        dataset.alloys.get_composition(row),
        {key: value for key, value in conditions.items() if value == value and value != ""},
    )


def compute_temperature_curve(model: Model, point: DesignPoint) -> pd.DataFrame:
    """Return predictions over the measured temperatures, with Maresca-Curtin as `physics`."""
    measured = model.dataset.samples.conditions[TEMPERATURE.key]
    temperatures = np.linspace(np.nanmin(measured), np.nanmax(measured), CURVE_POINT_COUNT)
    alloys = Alloys.from_amounts([point.composition] * CURVE_POINT_COUNT)
    conditions = {
        **Samples.broadcast_conditions(alloys, point.conditions).conditions,
        TEMPERATURE.key: temperatures,
    }
    prediction = model.predict(Samples(alloys, conditions))
    curve = pd.DataFrame({"temperature": temperatures, **prediction.to_columns()})
    target = model.dataset.quantity
    if find_property_by_quantity(target) is YIELD_STRENGTH:
        strengths = convert_units(maresca_curtin(alloys, temperatures), "MPa", target.unit)
        if np.isfinite(strengths).all():
            curve["physics"] = strengths
    return curve


def find_nearest_series(dataset: Dataset, point: DesignPoint) -> pd.DataFrame:
    """Return every measurement of the `CURVE_ALLOY_COUNT` alloys nearest to `point`."""
    measured = find_measured_alloys(dataset, dataset.alloys.elements)
    alloy = Alloys.from_amounts([point.composition]).reindex_elements(dataset.alloys.elements)
    distances = compute_distances(alloy.fractions, measured.alloys.fractions)[0]
    is_nearest = np.isin(measured.alloy_indices, distances.argsort()[:CURVE_ALLOY_COUNT])
    rows = dataset.take(measured.rows[is_nearest])
    return pd.DataFrame(
        {
            "formula": rows.alloys.formulas(),
            "temperature": rows.samples.conditions[TEMPERATURE.key],
            "measured": rows.target,
            "source": rows.sources,
        }
    )
