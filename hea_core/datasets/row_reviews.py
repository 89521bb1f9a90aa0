"""The user's exclusions and confirmations, applied to the rows of a table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hea_core.arrays import BoolArray, IntArray
from hea_core.datasets.choices import ReadingChoices, RowExclusion
from hea_core.datasets.dataset import Samples
from hea_core.datasets.specimen_detection import SpecimenAssignment
from hea_core.tables.row_labels import FRACTION_DECIMALS, label_rows

EXCLUSION_PREFIX = "excluded by you"


def apply_exclusions(
    specimens: SpecimenAssignment,
    lines: IntArray,
    samples: Samples,
    exclusions: Iterable[RowExclusion],
) -> SpecimenAssignment:
    """Return `specimens` with every reading of each excluded specimen set aside.

    Args:
        lines: The line number of each row of the table.
        samples: The composition and conditions of each row of the table.
    """
    reasons = {exclusion.line: exclusion.reason for exclusion in exclusions}
    if not reasons:
        return specimens
    groups = label_exclusion_groups(specimens, samples)
    messages = np.full(groups.max(initial=-1) + 1, "", dtype=object)
    for row in np.flatnonzero(np.isin(lines, list(reasons))).tolist():
        messages[groups[row]] = ": ".join(filter(None, [EXCLUSION_PREFIX, reasons[lines[row]]]))
    is_excluded = messages[groups] != ""
    is_kept = (specimens.labels >= 0) & ~is_excluded
    labels = np.full(len(lines), -1)
    labels[is_kept] = np.unique(specimens.labels[is_kept], return_inverse=True)[1]
    problems = np.where(is_excluded, messages[groups], specimens.problems)
    return replace(specimens, labels=labels, problems=problems)


def label_exclusion_groups(specimens: SpecimenAssignment, samples: Samples) -> IntArray:
    """Return a label for each row of the table, equal for rows that are excluded together."""
    is_usable, count = specimens.labels >= 0, len(samples)
    groups = np.where(is_usable, specimens.labels, count + np.arange(count))
    if specimens.names is None or is_usable.all():
        return groups
    # A row may lack a value of this target, and still belong to a specimen that has one.
    fractions = samples.alloys.fractions.round(FRACTION_DECIMALS)
    tests = label_rows([specimens.names, *fractions.T, *samples.conditions.values()])
    group_by_test = np.full(count, -1)
    group_by_test[tests[is_usable]] = groups[is_usable]
    is_attached = ~is_usable & (specimens.names != "") & (group_by_test[tests] >= 0)
    return np.where(is_attached, group_by_test[tests], groups)


def find_confirmed_rows(choices: ReadingChoices, target: str, lines: IntArray) -> BoolArray | None:
    """Return a mask of the `lines` whose value of `target` is confirmed, or None if none is."""
    confirmed_lines = [item.line for item in choices.confirmations if item.target == target]
    is_confirmed = np.isin(lines, confirmed_lines)
    return is_confirmed if is_confirmed.any() else None
