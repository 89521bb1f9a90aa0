"""Finding and reading another table's measurements of a dataset's target."""

import re
from dataclasses import replace

from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.condition_matching import add_dataset_roles
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.reading import Reading, read_measurements
from hea_core.errors import TableError
from hea_core.quantities import Quantity
from hea_core.tables.cells.headers import split_unit
from hea_core.tables.cells.known_properties import find_property_by_quantity
from hea_core.tables.cells.text import normalize_words, quote_text
from hea_core.tables.input_file import InputFile
from hea_core.tables.table_selection import resolve_series_name, select_table

_MEASURED_PATTERN = r"measured|measurement|observed|experiment(al)?|actual"
_ESTIMATE_PATTERN = r"pred|calc|estimat|expect|model|target|lower|upper|residual|error"


def read_target_values(
    source: InputFile,
    choices: ReadingChoices,
    dataset: Dataset,
    *,
    accept_sole_column: bool = False,
) -> Reading:
    """Read the column of `source` that `choices.target` names, or else that of the same property.

    Args:
        accept_sole_column: Whether the only measured column is read, whatever its header.

    Raises:
        TableError: `source` has no such column, or several.
    """
    target = dataset.quantity
    if choices.target in (None, target.key):
        choices = replace(choices, target=None)
        selection = select_table(source, add_dataset_roles(choices, dataset), requires_target=False)
        names = [
            resolve_series_name(name, selection.table, selection.roles)
            for name in (target.key, target.label, target.name)
        ]
        candidates = [h for h in selection.targets if not re.search(_ESTIMATE_PATTERN, h.lower())]
        headers = (
            [name for name in names if name in selection.targets][:1]
            or [header for header in candidates if _is_same_property(header, target)]
            or candidates * accept_sole_column
        )
        if len(headers) != 1:
            listed_headers = ", ".join(map(quote_text, selection.targets)) or "none"
            raise TableError(
                f"{source.name} has no column {quote_text(target.key)}. Set the target to the "
                f"column of measurements. Its numeric columns: {listed_headers}.",
                options=("--target COLUMN",),
            )
        choices = replace(choices, target=headers[0])
    return read_measurements(source, choices, reference_dataset=dataset)


def _is_same_property(header: str, target: Quantity) -> bool:
    name, unit = split_unit(header)
    known_property = find_property_by_quantity(Quantity(header, name, unit))
    return (
        normalize_words(name) == normalize_words(target.name)
        or re.fullmatch(_MEASURED_PATTERN, normalize_words(name)) is not None
        or (known_property is not None and known_property is find_property_by_quantity(target))
    )
