"""Grouping of the columns that describe one measured property: readings, mean, SD and count."""

import re
from dataclasses import dataclass, replace

import numpy as np

from hea_core.quantities import Quantity
from hea_core.tables.cells.headers import split_unit
from hea_core.tables.cells.known_properties import HARDNESS, find_property_by_quantity
from hea_core.tables.cells.statistics import (
    READING_WORD,
    extract_spread,
    is_reading_word,
    parse_statistic,
    remove_statistics,
)
from hea_core.tables.cells.text import normalize_words
from hea_core.tables.cells.units import parse_unit
from hea_core.tables.cells.values import parse_value
from hea_core.tables.choices import TableChoices
from hea_core.tables.columns.header_rules import is_annotation
from hea_core.tables.columns.series import Series, find_series, sample_filled_rows, sample_numbers
from hea_core.tables.files.table import Column, Table

MEAN_TOLERANCE = 0.005  # Relative; covers the rounding of a mean to three digits.
MIN_MATCHING_FRACTION = 0.8

_READINGS = rf"(?:{READING_WORD}|sample|specimen)s"
_EXPLICIT_COUNT = rf"\b(n|no|nr|num|number|count)( of)? ?{_READINGS}\b|^{_READINGS}( n)?$"
_EXPLICIT_COUNT += rf"|\b({READING_WORD}) count\b"
_BARE_COUNT = r"(^| )(n|count|anzahl)( |$)"
_VICKERS_WORDS = re.compile(r"((vickers|hv\d*|vhn|indent(ation)?)( \d+)* ?)+")


@dataclass(frozen=True, eq=False)
class MeasuredColumns:
    """The columns of one property. The header of `primary` is the key of the property."""

    primary: Column  # The mean, or the first of `readings` if the table has no mean.
    name: str
    unit: str
    readings: tuple[Column, ...] = ()
    spread: Column | None = None
    is_standard_error: bool = False  # Of `spread`.
    count: Column | None = None
    other_statistics: tuple[Column, ...] = ()  # Such as the minimum and maximum of `readings`.

    @property
    def value_columns(self) -> list[Column]:
        return list(dict.fromkeys([*self.readings, self.primary]))

    @property
    def columns(self) -> list[Column]:
        statistics = filter(None, [self.spread, self.count])
        return [*self.value_columns, *statistics, *self.other_statistics]

    @property
    def reserved_columns(self) -> list[Column]:
        """The columns that cannot be conditions. A temperature such as 800 ± 5 still can."""
        return self.columns if self.readings else self.columns[1:]


def find_measured_columns(
    table: Table, columns: list[Column], choices: TableChoices
) -> tuple[MeasuredColumns, ...]:
    """Return the properties that have a series of readings, a spread or a count.

    Args:
        columns: The columns of `table` that do not give the composition.
    """
    numeric_columns = [c for c in columns if c.is_numeric or not c.sample_texts]
    free_columns = [c for c in numeric_columns if c.header not in choices.roles and c.sample_texts]
    groups: dict[Column, MeasuredColumns] = {}
    for series in find_series(numeric_columns):
        readings = [c for c in series.columns if c.header not in choices.roles]
        if len(readings) > 1:
            free_columns = [c for c in free_columns if c not in readings]
            group = _build_series_group(table, Series(series.stem, readings), free_columns)
            free_columns = [c for c in free_columns if c not in group.columns]
            groups[group.primary] = group

    explicit_spreads = [c for c in columns if choices.roles.get(c.header) == "standard_deviation"]
    spreads = [c for c in free_columns if _is_spread(c) and c.header != choices.target]
    counts = [c for c in free_columns if _is_count(c) and c.header != choices.target]
    value_columns = [c for c in free_columns if c not in (*spreads, *counts)]
    for column in value_columns:
        if has_inline_spread(column):
            groups[column] = _build_column_group(column)

    def find_group(statistic: Column, name: str) -> MeasuredColumns | None:
        owners = {c: c for c in value_columns}
        owners |= {c: primary for primary, group in groups.items() for c in group.columns}
        owner = _find_owner(table, statistic, name, owners, (*explicit_spreads, *spreads, *counts))
        return None if owner is None else groups.get(owner) or _build_column_group(owner)

    for column in (*explicit_spreads, *spreads):
        is_explicit = column in explicit_spreads
        match = find_group(column, remove_statistics(column.header))
        if match is None and is_explicit:
            match = find_group(column, "")
        if match and match.spread:
            other_statistics = (*match.other_statistics, column)
            groups[match.primary] = replace(match, other_statistics=other_statistics)
        elif match:
            is_error = not is_explicit and parse_statistic(column.header) == "standard_error"
            groups[match.primary] = replace(match, spread=column, is_standard_error=is_error)
    for column in counts:
        is_explicit = column.matches_header(_EXPLICIT_COUNT)
        name = "" if is_explicit else re.sub(_BARE_COUNT, " ", column.normalized_header).strip()
        match = find_group(column, name)
        # A bare 'n' may count anything, so it needs a mean with a spread beside it.
        if match and not match.count and (is_explicit or match.primary in groups):
            groups[match.primary] = replace(match, count=column)
    return tuple(groups.values())


def has_inline_spread(column: Column) -> bool:
    """Return whether any sampled cell of `column` is written like 457 ± 18."""
    return column.compute_match_fraction(extract_spread) > 0


def _is_spread(column: Column) -> bool:
    is_named = parse_statistic(column.header) in ("std", "standard_error")
    return is_named and not has_inline_spread(column)


def _is_count(column: Column) -> bool:
    def is_positive_integer(text: str) -> bool:
        number = parse_value(text).number
        return number >= 1 and number % 1 == 0

    return (
        column.matches_header(f"{_EXPLICIT_COUNT}|{_BARE_COUNT}")
        and not re.search(r"[(\[]N[)\]]|[ ,/]N$|=", column.header)  # Newtons, or 'HV (n=5)'.
        and column.compute_match_fraction(is_positive_integer) >= MIN_MATCHING_FRACTION
    )


def _find_owner(
    table: Table,
    statistic: Column,
    name: str,
    owners: dict[Column, Column],
    statistics: tuple[Column, ...],
) -> Column | None:
    """Return the primary column of the property that the column `statistic` describes.

    Args:
        name: The header of `statistic` without the words for the statistic.
        owners: The primary column for each column that belongs to a measured property.
        statistics: The columns that may stand between `statistic` and its property.
    """
    index = table.columns.index(statistic)
    by_distance = [*reversed(table.columns[:index]), *table.columns[index + 1 :]]
    words = _get_property_words(name)
    if words:
        for column in by_distance:
            if column in owners and words == _get_property_words(remove_statistics(column.header)):
                return owners[column]
    for side in (reversed(table.columns[:index]), table.columns[index + 1 :]):
        neighbour = next((c for c in side if c not in statistics and not is_annotation(c)), None)
        if neighbour in owners and neighbour is not None:
            header = (
                f"{neighbour.header} {neighbour.group_header} {split_unit(neighbour.header)[0]}"
            )
            if words <= set(normalize_words(header).split()):
                return owners[neighbour]
    return None


def _get_property_words(name: str) -> set[str]:
    """Return the words of the header `name` that identify a property; none for a bare unit."""
    is_unit = re.fullmatch(r"[(\[].*[)\]]", name) or (parse_unit(name) not in ("", "HV"))
    if not name or is_unit or is_reading_word(name.removesuffix("s")):
        return set()
    return set(normalize_words(split_unit(name)[0]).split())


def _build_column_group(column: Column) -> MeasuredColumns:
    has_statistic = parse_statistic(column.header) in ("mean", "std", "standard_error")
    if not has_statistic and "=" not in column.header:
        return MeasuredColumns(column, *split_unit(column.header))
    headers = [remove_statistics(column.header), column.group_header]
    return MeasuredColumns(column, *_choose_name_and_unit(headers, column.header))


def _build_series_group(table: Table, series: Series, columns: list[Column]) -> MeasuredColumns:
    """Return `series` with its mean and its other statistics, which are among `columns`."""
    rows = sample_filled_rows(series.columns)
    numbers = sample_numbers(series.columns, rows)
    has_number = ~np.isnan(numbers).all(axis=1)
    rows, means = rows[has_number], np.nanmean(numbers[has_number], axis=1)

    def is_mean(column: Column) -> bool:
        values = sample_numbers([column], rows)[:, 0]
        errors = np.abs(values - means)[~np.isnan(values)]
        is_close = errors <= MEAN_TOLERANCE * np.abs(means[~np.isnan(values)])
        return len(errors) > 0 and bool(is_close.mean() >= MIN_MATCHING_FRACTION)

    following_columns = table.columns[table.columns.index(series.columns[-1]) + 1 :]
    statistics = []
    for column in following_columns:
        words = _get_property_words(remove_statistics(column.header))
        context = normalize_words(
            f"{series.stem} {column.group_header} {split_unit(series.stem)[0]}"
        )
        is_statistic = parse_statistic(column.header) and words <= {*context.split(), "hardness"}
        if not (is_statistic or is_mean(column) or _is_count(column)):
            break
        statistics += [column] * (column in columns)
    named_means = (c for c in statistics if parse_statistic(c.header) == "mean")
    candidates = (c for c in columns if parse_statistic(c.header) != "other")
    mean = next(filter(is_mean, candidates), None) or next(named_means, None)
    headers = [remove_statistics(mean.header)] if mean else []
    headers += [series.stem, series.columns[0].group_header]
    return MeasuredColumns(
        mean or series.columns[0],
        *_choose_name_and_unit(headers, series.stem or series.columns[0].header),
        readings=tuple(series.columns),
        other_statistics=tuple(c for c in statistics if parse_statistic(c.header) == "other"),
    )


def _choose_name_and_unit(headers: list[str], default_name: str) -> tuple[str, str]:
    """Return the most informative name in `headers`, and the first unit that one states."""
    pairs = [split_unit(header) for header in headers if header]
    unit = next((unit for _, unit in pairs if unit), "")
    names = [n for n, _ in pairs if not is_reading_word(n) and not re.match(r"[(\[]", n)]
    known_names = [name for name in names if find_property_by_quantity(Quantity("", name))]
    name = next(iter(known_names or names), split_unit(default_name)[0])
    is_hardness = find_property_by_quantity(Quantity("", name, unit)) is HARDNESS
    if _VICKERS_WORDS.fullmatch(normalize_words(name)) or (is_hardness and not names):
        name = "Hardness"
    return name, unit
