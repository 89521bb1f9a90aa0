"""Adding and removing the exclusions and confirmations of a study."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from hea_core.cache import cached
from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.choices import ReadingChoices, RowExclusion, ValueConfirmation
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.reading import Reading, read_measurements
from hea_core.datasets.row_reviews import label_exclusion_groups
from hea_core.errors import HeaError, TableError
from hea_core.tables.input_file import InputFile

# Line numbers in the file, or specimen names. The nth added measurement has the line number -n.
type RowReferences = int | str | Iterable[int | str]


def add_exclusions(reading: Reading, rows: RowReferences, reason: str) -> ReadingChoices:
    """Return the choices of `reading` with `rows` excluded, by one entry for each specimen."""
    lines = _resolve_lines(reading, rows)
    groups = get_groups_by_line(reading)
    first_lines = {groups[line]: line for line in sorted(lines, reverse=True)}
    added = [RowExclusion(line, " ".join(reason.split())) for line in sorted(first_lines.values())]
    choices = remove_exclusions(reading, lines)
    return replace(choices, exclusions=(*choices.exclusions, *added))


def remove_exclusions(reading: Reading, rows: RowReferences) -> ReadingChoices:
    """Return the choices of `reading` without the exclusions that apply to `rows`."""
    groups = get_groups_by_line(reading)
    restored = {groups[line] for line in _resolve_lines(reading, rows)}
    kept = tuple(e for e in reading.choices.exclusions if groups.get(e.line) not in restored)
    return replace(reading.choices, exclusions=kept)


def set_confirmations(
    reading: Reading, added: Sequence[Measurement], rows: RowReferences, is_confirmed: bool
) -> tuple[ReadingChoices, tuple[Measurement, ...]]:
    """Return the choices of `reading` and `added`, with the confirmation of `rows` set."""
    lines, target = _resolve_lines(reading, rows, added), reading.target.quantity.key
    specimen_lines = {other for line in lines for other in reading.get_specimen_lines(line)}
    confirmations = [
        item
        for item in reading.choices.confirmations
        if item.target != target or item.line not in specimen_lines
    ]
    if is_confirmed:
        confirmations += [ValueConfirmation(line, target) for line in sorted(lines) if line >= 0]
    return replace(reading.choices, confirmations=tuple(confirmations)), tuple(
        replace(item, is_confirmed=is_confirmed) if -n in lines and item.target == target else item
        for n, item in enumerate(added, 1)
    )


@cached(4)
def read_unreviewed_datasets(
    source: InputFile, choices: ReadingChoices, target: str
) -> tuple[Dataset, ...]:
    """Return the datasets of `source` without exclusions, with and without the corrections.

    The result is empty if `choices` has neither. A version that cannot be read is omitted.
    """
    versions = [choices.corrections] if choices.exclusions else []
    if choices.corrections:
        versions.append(())
    datasets = []
    for corrections in versions:
        unreviewed_choices = replace(choices, target=target, corrections=corrections, exclusions=())
        with contextlib.suppress(HeaError):
            datasets.append(read_measurements(source, unreviewed_choices).dataset)
    return tuple(datasets)


def describe_lines(reading: Reading, lines: Sequence[int]) -> dict[int, str]:
    """Return text such as 'Line 5 (RH-03, Mo50W50)' for each of `lines` that the table has."""
    rows = np.flatnonzero(np.isin(reading.table.line_numbers, lines))
    formulas, names = reading.compositions.alloys.take(rows).formulas(), reading.specimens.names
    descriptions = {}
    for row, formula in zip(rows.tolist(), formulas, strict=True):
        line = reading.table.line_numbers.item(row)
        details = ", ".join(filter(None, ["" if names is None else names[row], formula]))
        descriptions[line] = f"Line {line} ({details})" if details else f"Line {line}"
    return descriptions


def list_exclusions(reading: Reading) -> list[tuple[RowExclusion, str]]:
    """Return each exclusion that applies to a row of the table, with a description of the row."""
    exclusions = reading.choices.exclusions
    descriptions = describe_lines(reading, [item.line for item in exclusions])
    return [(item, descriptions[item.line]) for item in exclusions if item.line in descriptions]


def describe_confirmations(reading: Reading, added: Sequence[Measurement]) -> dict[int, str]:
    """Return a description of each row whose value of the target is confirmed, by line number."""
    quantity = reading.target.quantity
    lines = [item.line for item in reading.choices.confirmations if item.target == quantity.key]
    return describe_lines(reading, lines) | {
        -n: f"The added result of {quantity.format_value(item.value)}"
        for n, item in enumerate(added, 1)
        if item.is_confirmed and item.target == quantity.key
    }


def get_groups_by_line(reading: Reading) -> dict[int, int]:
    """Return a label for each line, equal for lines that are excluded together."""
    samples = Samples(reading.compositions.alloys, reading.conditions.values)
    groups = label_exclusion_groups(reading.all_specimens, samples)
    return dict(zip(reading.table.line_numbers.tolist(), groups.tolist(), strict=True))


def _resolve_lines(
    reading: Reading, rows: RowReferences, added: Sequence[Measurement] = ()
) -> set[int]:
    file_lines, names = reading.table.line_numbers, reading.specimens.names
    known_lines = {*file_lines.tolist(), *range(-len(added), 0)}
    lines: set[int] = set()
    for row in [rows] if isinstance(rows, str) or not isinstance(rows, Iterable) else rows:
        if isinstance(row, str) and row:
            matches = [] if names is None else file_lines[names == row].tolist()
            matches += [-n for n, item in enumerate(added, 1) if item.specimen == row]
        else:
            matches = [int(row)] if row in known_lines else []
        if not matches:
            raise TableError(
                f"Unknown row {row!r}; expected a specimen name in the file, or a line number "
                f"from {file_lines[0]} to {file_lines[-1]}."
            )
        lines.update(matches)
    return lines
