"""`hea-designer report`: the HTML report of a study."""

from pathlib import Path
from typing import Annotated

import typer

from hea_core.cli.common import DataArgument, print_message, show_progress
from hea_core.cli.reading_options import ReadingOptions, add_reading_options, open_study


@add_reading_options
def write_report(
    data: DataArgument,
    out: Annotated[
        Path, typer.Option(metavar="FILE.html", help="The file to write the report to.")
    ],
    *,
    reading_options: ReadingOptions,
) -> None:
    """Write a study's report: one HTML file that opens offline."""
    study = open_study(data, reading_options)
    with show_progress() as progress:
        study.write_report(out, progress)
    print_message(f"Wrote {out}.")
