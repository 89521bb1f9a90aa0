"""`hea-designer validate`: predictions beside new measurements, without training on them."""

from typing import Annotated

import typer

from hea_core.cli import common
from hea_core.cli.predict import open_training_study
from hea_core.cli.reading_options import ReadingOptions, add_reading_options, open_alloy_table
lazy from hea_core.design.prediction_checks import summarize_validation
lazy from hea_core.design.prediction_validation import validate_file


@add_reading_options
def validate_predictions(
    data: Annotated[
        str, typer.Argument(metavar="STUDY", help="A saved study, a table or an example's name.")
    ],
    file: Annotated[str, typer.Option(metavar="DATA", help="A table of new measurements.")],
    temperature: common.TemperatureOption = None,
    condition: common.ConditionOption = None,
    *,
    reading_options: ReadingOptions,
) -> None:
    """Compare predictions with new measurements. A residual is predicted minus measured."""
    study = open_training_study(data, reading_options, [])
    conditions = common.parse_conditions(study, temperature, condition)
    source, choices = open_alloy_table(file, reading_options)
    table, notes = validate_file(
        study.model, study.uncleaned_dataset, source, choices, conditions, study.unreviewed_datasets
    )
    summary = summarize_validation(table, study.dataset.quantity)
    for message in filter(None, [study.model.describe_warnings(), *notes, *summary]):
        common.print_message(message)
    common.print_table(table)
