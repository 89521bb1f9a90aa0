"""`hea-designer train`: fit a model to a table, and save the study."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from hea_core.cli.common import DataArgument, ForceOption, print_message, print_roles
from hea_core.cli.reading_options import (
    ReadingOptions,
    add_reading_options,
    is_saved_study,
    open_study,
)
from hea_core.datasets.specimens import describe_size
from hea_core.errors import HeaError
lazy from hea_core.cli.overwrite import check_study_output
lazy from hea_core.persistence.study_file import save_study


@add_reading_options
def train_model(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="FILE.hea", help="The file to save the study to.")],
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="An algorithm that `compare` lists.")
    ] = None,
    force: ForceOption = False,
    *,
    reading_options: ReadingOptions,
) -> None:
    """Train a model, and save the study for `predict`, `rank` and the dashboard."""
    # This also prevents a mistyped --out from overwriting the measurements.
    if not is_saved_study(str(out)):
        raise HeaError(f"--out must end in .hea, unlike {out}.")
    study = open_study(data, reading_options)
    if model is not None and model != study.recipe.algorithm:
        study = replace(study, recipe=replace(study.recipe, algorithm=model, parameters={}))
    if not force:
        check_study_output(out, study)
    save_study(study, out)
    if warning := study.model.describe_warnings():
        print_message(warning)
    print_roles(study.dataset)
    for entry in study.cleaning_result.log:
        for name, reason in entry.result.dropped_conditions.items():
            print_message(f"{name} is not used: {reason}.")
        if row_count := len(entry.result.affected_rows):
            print_message(
                f"{entry.step.title}: {row_count:,} of {len(entry.input_dataset):,} rows."
            )
    print_message(f"Trained on {describe_size(study.dataset)}; saved {out}.")
