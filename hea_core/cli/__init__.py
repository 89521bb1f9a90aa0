"""The `hea-designer` command."""

import sys
from collections.abc import Callable, Mapping

import typer

from hea_core.cli import (
    app,
    compare,
    describe,
    inspect,
    predict,
    rank,
    report,
    reproduce,
    select,
    train,
    validate,
)
from hea_core.cli.common import format_message, print_message
from hea_core.errors import HeaError
from hea_core.garbage_collection import set_gc_threshold

COMMANDS: Mapping[str, Callable[..., None]] = frozendict(
    app=app.start_dashboard,
    inspect=inspect.inspect_table,
    describe=describe.describe_alloys,
    compare=compare.compare_models,
    select=select.select_features,
    train=train.train_model,
    predict=predict.predict_alloys,
    validate=validate.validate_predictions,
    rank=rank.rank_alloys,
    report=report.write_report,
    reproduce=reproduce.reproduce_papers,
)
USAGE_ERROR_EXIT_CODE = 2


def build_application() -> typer.Typer:
    application = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

    @application.callback(invoke_without_command=True)
    def start_default_command(context: typer.Context) -> None:
        """Design refractory high-entropy alloys. With no command, start the dashboard."""
        if context.invoked_subcommand is None:
            app.start_dashboard()

    for name, command in COMMANDS.items():
        application.command(name)(command)
    return application


def main(arguments: list[str] | None = None) -> None:
    """Run the command that `arguments` name, and exit with code 2 on a `HeaError`."""
    set_gc_threshold()
    try:
        build_application()(arguments, prog_name="hea-designer")
    except HeaError as error:
        print_message(f"Error: {format_message(error)}")
        sys.exit(USAGE_ERROR_EXIT_CODE)
