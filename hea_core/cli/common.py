"""Options and output that the commands share. Imports are lazy, so that `--help` is fast."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Annotated

import typer
lazy import rich.console
lazy import rich.markup
lazy import rich.progress

from hea_core.errors import HeaError, Note
from hea_core.models.recipe import Split
from hea_core.progress import Progress, ignore_progress
lazy from hea_core.datasets.conditions import resolve_conditions
lazy from hea_core.datasets.dataset import Dataset
lazy from hea_core.export import ColumnTable, format_csv
lazy from hea_core.quantities import TEMPERATURE
lazy from hea_core.study import Study

DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table, a saved .hea study, or an example: films, strength or hardness.",
    ),
]
TemperatureOption = Annotated[
    float | None, typer.Option(metavar="C", help="The test temperature in °C.")
]
ConditionOption = Annotated[
    list[str] | None,
    typer.Option(
        "--condition",
        metavar="NAME=VALUE",
        help="A condition, such as processing=cast. Repeatable.",
    ),
]
LimitOption = Annotated[
    list[str] | None,
    typer.Option(
        "--limit",
        metavar="NAME[@C]=LOW:HIGH",
        help="The allowed range of a property or of a measured column, such as density=:13 or "
        "prediction@1000=500:. Either end may be omitted. Repeatable.",
    ),
]
ForceOption = Annotated[
    bool, typer.Option("--force", help="Let --out replace measurements or other work.")
]
SplitOption = Annotated[
    Split | None,
    typer.Option(help="The groups of rows to hold out. By default, those that suit the data."),
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]


def parse_conditions(
    study: Study, temperature: float | None, conditions: list[str] | None
) -> dict[str, float | str]:
    """Return `--temperature` and `--condition`, validated against the dataset of `study`."""
    temperature_condition: dict[str, float | str] = (
        {} if temperature is None else {TEMPERATURE.key: temperature}
    )
    return resolve_conditions(
        study.dataset, temperature_condition | parse_assignments("--condition", conditions)
    )


def parse_assignments(option: str, texts: list[str] | None) -> dict[str, str]:
    """Parse the values `texts` of a repeatable NAME=VALUE `option`."""
    for text in texts or []:
        if "=" not in text:
            raise HeaError(f"{option} takes NAME=VALUE, not {text!r}.")
    return dict(text.split("=", 1) for text in texts or [])


def print_roles(dataset: Dataset) -> None:
    conditions = ", ".join(quantity.label for quantity in dataset.condition_quantities.values())
    print_message(f"Target: {dataset.quantity.label}. Conditions: {conditions or 'none'}.")


def print_table(table: ColumnTable) -> None:
    typer.echo(format_csv(table).encode(), nl=False)


def require_formulas_or_file(formulas: list[str] | None, file: str | None) -> None:
    if bool(formulas) == bool(file):
        raise HeaError("Give either formulas, such as MoNbTaW, or --file DATA.")


def format_message(message: str | HeaError) -> str:
    """Return `message`, followed by any command-line options that it carries."""
    if isinstance(message, HeaError | Note) and message.options:
        return f"{message} ({', or '.join(message.options)})"
    return str(message)


def print_message(message: str | HeaError) -> None:
    typer.echo(format_message(message), err=True)


@contextlib.contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield a callback that draws a progress bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True) as bar:
        task = bar.add_task("", total=1)

        def report_progress(fraction: float, message: str, partial: object = None) -> None:
            bar.update(task, completed=fraction, description=rich.markup.escape(message))

        yield report_progress
