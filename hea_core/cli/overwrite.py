"""Checks that `--out` replaces only an earlier output, not measurements or an edited study."""

import dataclasses
import re
from collections.abc import Collection
from pathlib import Path

from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.table_sources import read_input_file
from hea_core.errors import HeaError
from hea_core.properties.catalog import PropertyCatalog
from hea_core.study import Study
lazy from hea_core.persistence.study_file import read_study_file
lazy from hea_core.tables.files.sheets import read_tables

_OVERWRITE_HINT = "Give another name, or --force to replace it."
# Columns that one exported list has and another may lack.
_OPTIONAL_HEADER = re.compile(
    r"[A-Z][a-z]? \((at%|wt%|g)\)|tied with first|warning|feasibility_probability"
    r"|loss allowance|formula to weigh"
    r"|ingot \(g\)|Region [A-Z][a-z]? (centre|from|to) \(at%\)|Position [xy]( \(.*\))?"
    r"|(prediction|lower 90%|upper 90%|Expected improvement)( \(.*\))?"
)
# `train` takes these from its own options, so a second run is expected to replace them.
_TRAINED_FIELDS = ("source", "choices", "recipe")


def check_list_output(path: Path, headers: Collection[str], catalog: PropertyCatalog) -> None:
    """Raise unless `path` is empty, or an exported list to which no column has been added.

    Args:
        path: The output file.
        headers: The headers of the list that is about to be written.
        catalog: The properties whose columns an earlier list may have.
    """
    if not _has_content(path):
        return
    try:
        existing_headers = [
            column.header
            for column in next(read_tables(read_input_file(path), ReadingChoices())).columns
        ]
    except HeaError:
        existing_headers = []
    if existing_headers[:1] != ["rank"]:
        raise HeaError(
            f"--out would overwrite {path}, which is not an exported list. {_OVERWRITE_HINT}"
        )
    objectives = tuple(
        header.removesuffix(": support")
        for header in existing_headers
        if header.endswith(": support")
    )
    expected_headers = {*headers, *(item.quantity.label for item in catalog.calculated.values())}
    for header in existing_headers:
        if not (
            header in expected_headers
            or _OPTIONAL_HEADER.fullmatch(header)
            or header.startswith(objectives)
        ):
            raise HeaError(
                f"--out would overwrite the column {header!r} of {path}. {_OVERWRITE_HINT}"
            )


def check_study_output(path: Path, study: Study) -> None:
    """Raise if `path` holds choices or measurements that `study` lacks."""
    if not _has_content(path):
        return
    try:
        existing_study = read_study_file(path).study
    except HeaError as error:
        raise HeaError(f"--out would overwrite {path}. {error} {_OVERWRITE_HINT}") from None
    default_study = Study(existing_study.source)
    lost_fields = [
        field.name.replace("_", " ")
        for field in dataclasses.fields(Study)
        if field.name not in _TRAINED_FIELDS
        and getattr(existing_study, field.name)
        not in (getattr(default_study, field.name), getattr(study, field.name))
    ]
    lost_fields += [
        name
        for name in ("corrections", "exclusions", "confirmations")
        if getattr(existing_study.choices, name) not in ((), getattr(study.choices, name))
    ]
    if existing_study.recipe.features not in (None, study.recipe.features):
        lost_fields.append("features")
    if existing_study.recipe.parameters not in ({}, study.recipe.parameters):
        lost_fields.append("model parameters")
    if lost_fields:
        raise HeaError(
            f"--out would overwrite work in {path} ({', '.join(lost_fields)}). {_OVERWRITE_HINT}"
        )


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
