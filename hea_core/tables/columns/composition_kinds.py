"""Selection between the nominal and the measured composition, in a table that has both."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from hea_core.errors import TableError
from hea_core.tables.cells.formulas import parse_alloy_elements
from hea_core.tables.cells.text import normalize_words
from hea_core.tables.choices import Role, TableChoices
from hea_core.tables.columns.composition_source import (
    CompositionSource,
    are_sources_consistent,
    select_composition_source,
)
from hea_core.tables.columns.element_columns import is_complete_set
from hea_core.tables.files.table import Column, Table

_MEASURED_HEADER = re.compile(
    r"\b(ed[sx]|edxs|edax|wd[sx]|epma|icp\w*|oes|xrf|actual|analy[sz]ed|analysis|meas(ured)?"
    r"|gemessen)\b|实测"
)
_NOMINAL_HEADER = re.compile(
    r"\b(nom(inal)?|target(ed)?|aim(ed)?|design(ed)?|intended|planned|weighed|soll)\b|名义"
)
# The analysis of one microstructural constituent is not the composition of the alloy.
_CONSTITUENT_HEADER = re.compile(r"phase|dendrit|precipitat|matrix|oxide|\b(bcc|fcc|b2|laves)\b")


@dataclass(frozen=True, eq=False)
class CompositionPair:
    nominal: CompositionSource
    measured: CompositionSource

    @property
    def columns(self) -> list[Column]:
        return [*self.nominal.columns, *self.measured.columns]


def select_composition(
    table: Table, choices: TableChoices, target: Column | None
) -> tuple[CompositionSource, CompositionPair | None]:
    """Return the source that `choices.composition_kind` selects, and both if the table has both."""
    pair = _find_pair(table, choices, target)
    if pair is None:
        return select_composition_source(table, choices, target), None
    kind = choices.composition_kind
    if kind is None:
        default_source = select_composition_source(table, choices, target)
        kind = "measured" if is_measured(default_source.columns[-1]) else "nominal"
    source = pair.measured if kind == "measured" else pair.nominal
    columns = [*pair.columns, *pair.nominal.alternative_columns, *pair.measured.alternative_columns]
    alternatives = [column for column in columns if column not in source.columns]
    return replace(source, alternative_columns=alternatives), pair


def is_measured(column: Column) -> bool:
    """Return whether the header of `column` names a chemical analysis of the whole alloy."""
    words = _get_header_words(column)
    is_excluded = _NOMINAL_HEADER.search(words) or _CONSTITUENT_HEADER.search(words)
    return bool(_MEASURED_HEADER.search(words)) and not is_excluded


def _find_pair(
    table: Table, choices: TableChoices, target: Column | None
) -> CompositionPair | None:
    measured_columns = list(filter(is_measured, table.columns))
    if not measured_columns:
        return None
    other_columns = [column for column in table.columns if column not in measured_columns]
    try:
        measured = select_composition_source(table, _ignore_columns(choices, other_columns), target)
        nominal = select_composition_source(
            table, _ignore_columns(choices, measured_columns), target
        )
    except TableError:
        return None
    # A name such as MoNbTaW beside a gradient of analyses is no nominal composition.
    is_nominal = _NOMINAL_HEADER.search(_get_header_words(nominal.columns[-1]))
    if not _is_complete(measured) or not (nominal.elements or _is_complete(nominal)):
        return None
    if not is_nominal and not are_sources_consistent(nominal, measured, len(table)):
        return None
    return CompositionPair(nominal, measured)


def _is_complete(source: CompositionSource) -> bool:
    if source.elements:
        return len(source.elements) > 1 and is_complete_set(source.elements)
    return source.columns[0].compute_match_fraction(parse_alloy_elements) >= 0.5


def _ignore_columns(choices: TableChoices, columns: Iterable[Column]) -> TableChoices:
    roles: dict[str, Role] = {column.header: "ignored" for column in columns}
    return replace(choices, roles={**choices.roles, **roles})


def _get_header_words(column: Column) -> str:
    return normalize_words(" ".join((*column.header_parts, column.group_header)))
