"""The wafers of a film library: which rows lie on each, and whether it has a gradient."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.cache import cached
from hea_core.chemistry.distance import AT_PERCENT_SCALE
from hea_core.datasets.conditions import format_conditions
from hea_core.datasets.dataset import Dataset
from hea_core.quantities import Quantity
from hea_core.tables.cells.text import normalize_words
from hea_core.tables.columns.positions import MIN_POSITION_COUNT
from hea_core.tables.row_labels import label_rows

# Two analyses of one spot differ by less than this, in at%.
MAX_REPEAT_DISTANCE = 2.0
# The fraction of the variance in composition that a quadratic surface in position must explain.
MIN_GRADIENT_R2 = 0.8
MIN_GRADIENT_RANGE = 2.0  # Of at least one element, in at%.

_WAFER_HEADER = re.compile(
    r"(wafer|library|substrate|deposition|run|batch|sample|specimen|film)( (id|no|number|name))?"
)


@dataclass(frozen=True, eq=False)
class Wafer:
    name: str
    rows: IntArray  # Indices into the dataset.
    positions: FloatArray  # The distinct positions.
    position_indices: IntArray  # For each of `rows`, its index in `positions`.

    @classmethod
    def from_rows(cls, name: str, rows: IntArray, all_positions: FloatArray) -> Wafer:
        positions, indices = np.unique(all_positions[rows], axis=0, return_inverse=True)
        return cls(name, rows, positions, indices.ravel())

    def compute_means(self, values: FloatArray) -> FloatArray:
        """Return the mean at each position of `values`, which has one entry per dataset row."""
        totals = np.bincount(self.position_indices, values[self.rows])
        return np.asarray(totals / np.bincount(self.position_indices))

    def compute_fractions(self, dataset: Dataset) -> FloatArray:
        """Return the (positions x elements) mean atomic fractions."""
        return np.column_stack([self.compute_means(x) for x in dataset.alloys.fractions.T])


@cached(8)
def find_wafers(dataset: Dataset) -> tuple[Wafer, ...]:
    """Return the wafers in the order of the table, or none if no composition varies with position.

    Indents at recorded positions on uniform ingots therefore are not a film library.
    """
    if (positions := dataset.positions) is None:
        return ()
    rows = np.flatnonzero(np.isfinite(positions).all(axis=1))
    if len(rows) < MIN_POSITION_COUNT:
        return ()
    position_labels = label_rows(list(positions[rows].T))
    names = _read_wafer_names(dataset, rows, position_labels)
    if names is None:
        numbers = _infer_wafer_indices(position_labels, dataset.alloys.fractions[rows]) + 1
        names = [f"Wafer {number}" for number in numbers.tolist()]
    rows_by_name = defaultdict(list)
    for name, row in zip(names, rows.tolist(), strict=True):
        rows_by_name[name].append(row)
    wafers = tuple(
        Wafer.from_rows(name, np.array(indices), positions)
        for name, indices in rows_by_name.items()
    )
    return wafers if any(has_gradient(wafer, dataset) for wafer in wafers) else ()


def has_gradient(wafer: Wafer, dataset: Dataset) -> bool:
    """Return whether the composition varies smoothly over `wafer`, as in co-deposition."""
    if len(wafer.positions) < MIN_POSITION_COUNT:
        return False
    fractions = wafer.compute_fractions(dataset)
    if 100 * np.ptp(fractions, axis=0).max() < MIN_GRADIENT_RANGE:
        return False
    x, y = ((wafer.positions - wafer.positions.mean(axis=0)) / np.ptp(wafer.positions)).T
    design = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    coefficients, _, rank, _ = np.linalg.lstsq(design, fractions)
    residual_variance = np.sum((fractions - design @ coefficients) ** 2) / (len(x) - rank)
    return bool(residual_variance <= (1 - MIN_GRADIENT_R2) * fractions.var(axis=0, ddof=1).sum())


@cached(8)
def list_wafer_layers(dataset: Dataset) -> tuple[Wafer, ...]:
    """Return the wafers, each split by test conditions if its positions were measured again."""
    layers, conditions = [], dataset.samples.conditions
    for wafer in find_wafers(dataset):
        if not conditions or len(wafer.positions) == len(wafer.rows):
            layers.append(wafer)
            continue
        labels = label_rows([column[wafer.rows] for column in conditions.values()])
        order = np.argsort(labels, kind="stable")
        all_positions = np.asarray(dataset.positions)
        for rows in np.split(wafer.rows[order], np.flatnonzero(np.diff(labels[order])) + 1):
            values = {key: column.item(rows[0]) for key, column in conditions.items()}
            name = f"{wafer.name} ({format_conditions(dataset, values)})"
            layers.append(Wafer.from_rows(name, rows, all_positions))
    return tuple(layers)


def get_position_labels(dataset: Dataset) -> tuple[str, str]:
    x_label, y_label = (Quantity(a, f"Position {a}", dataset.position_unit).label for a in "xy")
    return x_label, y_label


def build_position_columns(dataset: Dataset) -> dict[str, np.ndarray]:
    """Return the positions by header, and each row's wafer if there are several."""
    if dataset.positions is None:
        return {}
    columns = dict(zip(get_position_labels(dataset), dataset.positions.T, strict=True))
    if len(wafers := find_wafers(dataset)) > 1:
        columns["Wafer"] = np.full(len(dataset), "", dtype=object)
        for wafer in wafers:
            columns["Wafer"][wafer.rows] = wafer.name
    return columns


def _read_wafer_names(
    dataset: Dataset, rows: IntArray, position_labels: IntArray
) -> list[str] | None:
    """Return the wafer of each of `rows` from a column that names it, or None if none does."""
    columns = [
        column
        for header, column in dataset.other_columns.items()
        if _WAFER_HEADER.fullmatch(normalize_words(header))
    ]
    columns += [] if dataset.specimen_names is None else [dataset.specimen_names]
    for column in columns:
        labels = label_rows([column[rows]])
        name_count, spot_count = labels.max() + 1, label_rows([labels, position_labels]).max() + 1
        # A column with a name for each spot, or with one name for all, does not tell wafers apart.
        if name_count > 1 and spot_count >= 3 * name_count:
            return [_format_wafer_name(value) for value in column[rows].tolist()]
    return None


def _format_wafer_name(value: float | str) -> str:
    if isinstance(value, str):
        return value or "Unnamed"
    return "Unnamed" if np.isnan(value) else f"Wafer {value:.15g}"


def _infer_wafer_indices(position_labels: IntArray, fractions: FloatArray) -> IntArray:
    """Return each row's wafer index. A position with another composition is on another wafer."""
    if position_labels.max() + 1 == len(position_labels):
        return np.zeros(len(position_labels), dtype=np.intp)
    # `block_indices` suits wafers listed one after another, and `visit_indices` interleaved ones.
    block_indices, visit_indices = np.zeros((2, len(position_labels)), dtype=np.intp)
    previous_rows: dict[int, int] = {}
    block_index = block_start = 0
    for row, label in enumerate(position_labels.tolist()):
        if (previous := previous_rows.get(label)) is not None:
            distance = AT_PERCENT_SCALE * np.abs(fractions[row] - fractions[previous]).sum()
            is_other_film = distance > MAX_REPEAT_DISTANCE
            visit_indices[row] = visit_indices[previous] + is_other_film
            if is_other_film and previous >= block_start:
                block_index, block_start = block_index + 1, row
        block_indices[row], previous_rows[label] = block_index, row
    return block_indices if block_index <= visit_indices.max() else visit_indices
