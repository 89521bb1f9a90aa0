"""The options that control how a table is read, and the opening of a command's DATA."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hea_core.cli.common import parse_assignments, print_message
lazy from hea_core.datasets.choices import ReadingChoices
lazy from hea_core.persistence import study_file
lazy from hea_core.study import Study
lazy from hea_core.tables.choices import merge_choices
lazy from hea_core.tables.columns.roles import describe_excluded_columns
lazy from hea_core.tables.input_file import InputFile

# The fields of `ReadingChoices` that the command line sets.
ReadingOptions = dict[str, Any]


def _build_option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading the table")


def _collect_reading_options(
    *,
    target: Annotated[
        str | None, _build_option("The measured column, by its header.", "COLUMN")
    ] = None,
    basis: Annotated[
        Literal["at", "wt"] | None,
        _build_option("Whether amounts are at% or wt%, where the file does not say."),
    ] = None,
    composition: Annotated[
        Literal["nominal", "measured"] | None,
        _build_option("The composition to use, where the table has both (measured: EDS, ICP)."),
    ] = None,
    sheet: Annotated[str | None, _build_option("The sheet of a workbook.", "NAME")] = None,
    decimal: Annotated[
        Literal[".", ","] | None,
        _build_option("The decimal mark, where a number such as 1,250 is ambiguous."),
    ] = None,
    base: Annotated[
        str | None, _build_option("The balance element, where it has no column.", "ELEMENT")
    ] = None,
    amounts: Annotated[
        Literal["percent", "fraction", "ratio"] | None,
        _build_option("The scale of the amounts, where their sums do not show it."),
    ] = None,
    unit: Annotated[
        list[str] | None, _build_option("A column's unit, such as T=K. Repeatable.", "HEADER=UNIT")
    ] = None,
    role: Annotated[
        list[str] | None,
        _build_option(
            "A column's role: condition, ignored, source, composition, specimen or "
            "standard_deviation. Repeatable.",
            "HEADER=ROLE",
        ),
    ] = None,
    test_temperature: Annotated[
        str | None, _build_option("The column that holds the test temperature.", "HEADER")
    ] = None,
    blank: Annotated[
        list[str] | None,
        _build_option(
            "The meaning of a condition's blank cells: above or empty. Repeatable.",
            "HEADER=MEANING",
        ),
    ] = None,
    route: Annotated[
        list[str] | None, _build_option("The route of a processing text. Repeatable.", "TEXT=ROUTE")
    ] = None,
    encoding: Annotated[
        str | None, _build_option("The encoding of a text file, such as gb18030.", "NAME")
    ] = None,
) -> ReadingOptions:
    options = {
        "target": target,
        "basis": basis,
        "composition_kind": composition,
        "sheet": sheet,
        "decimal": decimal,
        "base_element": base,
        "amounts": amounts,
        "units": parse_assignments("--unit", unit) or None,
        "roles": _parse_header_assignments("--role", role),
        "test_temperature": test_temperature,
        "blanks": _parse_header_assignments("--blank", blank),
        "routes": _parse_header_assignments("--route", route),
        "encoding": encoding,
    }
    return {name: value for name, value in options.items() if value is not None}


def _parse_header_assignments(option: str, texts: list[str] | None) -> dict[str, str] | None:
    """Split each of `texts` at its last '=', since a header may contain one."""
    parse_assignments(option, texts)
    assignments = (text.rpartition("=") for text in texts or [])
    return {header.strip(): value.strip() for header, _, value in assignments} or None


def add_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the reading options to `command`, which receives them as `reading_options`."""
    reading_parameters = inspect.signature(_collect_reading_options).parameters
    command_parameters = [
        item
        for item in inspect.signature(command).parameters.values()
        if item.name != "reading_options"
    ]

    @functools.wraps(command)
    def run_command(**options: Any) -> None:
        reading_options = _collect_reading_options(
            **{name: options.pop(name) for name in reading_parameters}
        )
        command(**options, reading_options=reading_options)

    parameters = [*command_parameters, *reading_parameters.values()]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {item.name: item.annotation for item in parameters}
    return run_command


def is_saved_study(data: str) -> bool:
    return Path(data).suffix.lower() == ".hea"


def open_study(data: str, reading_options: ReadingOptions) -> Study:
    """Open `data`, and report on standard error how its table was read."""
    study = _load_study(data, reading_options)
    if is_saved_study(data) or study.source.example:
        messages = describe_excluded_columns(study.reading.roles.exclusion_reasons)
    else:
        messages = [*study.reading.messages, study.reading.summary]
    for message in messages:
        print_message(message)
    return study


def _load_study(data: str, reading_options: ReadingOptions) -> Study:
    if not is_saved_study(data):
        study = Study.open(data)
        return replace(study, choices=merge_choices(study.choices, reading_options))
    stored_study = study_file.read_study_file(data)
    study = stored_study.study
    if overrides := {name: value for name, value in reading_options.items() if name != "target"}:
        study = replace(study, choices=merge_choices(study.choices, overrides))
    elif drift := stored_study.describe_drift():
        study.dataset  # noqa: B018  (raises if the table cannot be read)
        print_message(drift)
    return study.with_target(reading_options["target"]) if "target" in reading_options else study


def open_alloy_table(
    data: str, reading_options: ReadingOptions
) -> tuple[InputFile, ReadingChoices]:
    """Return the table of `data` and its reading choices, without requiring a target."""
    study = _load_study(data, reading_options)
    return study.source, study.choices
