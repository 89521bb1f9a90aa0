"""`hea-designer predict`: predictions for formulas, or for every row of a table."""

from typing import Annotated

import typer

from hea_core.cli import common
from hea_core.cli.reading_options import (
    ReadingOptions,
    add_reading_options,
    is_saved_study,
    open_alloy_table,
    open_study,
)
from hea_core.errors import AmbiguousBasisError, HeaError
lazy from hea_core.chemistry.formula import parse_formula
lazy from hea_core.cli.search_options import parse_limits
lazy from hea_core.datasets.choices import ReadingChoices
lazy from hea_core.datasets.examples import EXAMPLES
lazy from hea_core.study import Study


@add_reading_options
def predict_alloys(
    data: Annotated[
        str, typer.Argument(metavar="FILE.hea", help="A saved study, or an example's name.")
    ],
    formulas: Annotated[
        list[str] | None, typer.Argument(metavar="[FORMULA]...", help="Alloys, such as MoNbTaW.")
    ] = None,
    file: Annotated[
        str | None,
        typer.Option(
            metavar="DATA", help="A table of alloys. Its conditions take precedence over options."
        ),
    ] = None,
    temperature: common.TemperatureOption = None,
    condition: common.ConditionOption = None,
    limit: common.LimitOption = None,
    *,
    reading_options: ReadingOptions,
) -> None:
    """Predict alloys, with 90% intervals and support."""
    common.require_formulas_or_file(formulas, file)
    study = open_training_study(data, reading_options, formulas or [])
    conditions = common.parse_conditions(study, temperature, condition)
    if warning := study.model.describe_warnings():
        common.print_message(warning)
    limits = parse_limits(limit, study.build_catalog()) if limit else None
    if file:
        if reading_options.get("target") == study.dataset.quantity.key:
            del reading_options["target"]  # A table of new alloys need not have that column.
        source, choices = open_alloy_table(file, reading_options)
        table, notes = study.run_prediction(source, choices, conditions, limits)
    else:
        choices = ReadingChoices(
            basis=reading_options.get("basis"), amounts=reading_options.get("amounts")
        )
        table, notes = study.run_prediction(formulas or [], choices, conditions, limits)
    for note in notes:
        common.print_message(note)
    common.print_table(table)


def open_training_study(data: str, reading_options: ReadingOptions, formulas: list[str]) -> Study:
    """Open `data` without those `reading_options` that apply to the alloys to be predicted."""
    training_options = dict(reading_options) if formulas else {}
    if kind := reading_options.get("composition_kind"):  # The model and its inputs must agree.
        training_options["composition_kind"] = kind
    has_stored_choices = is_saved_study(data) or data in EXAMPLES
    if has_stored_choices or _requires_basis(formulas):
        training_options.pop("basis", None)
    if has_stored_choices and training_options.get("amounts") == "ratio":
        del training_options["amounts"]
    try:
        study = open_study(data, training_options)
    except HeaError as error:
        if training_options == reading_options or not error.options:
            raise
        raise HeaError(
            f"In {data}: {common.format_message(error)} With `predict`, those options apply to "
            "the alloys to be predicted, so give them to `train` first, and predict from the "
            "study that it saves."
        ) from None
    target = reading_options.get("target")
    if not formulas and target != study.dataset.quantity.key and target in study.reading.targets:
        return study.with_target(reading_options["target"])
    return study


def _requires_basis(formulas: list[str]) -> bool:
    try:
        for formula in formulas:
            parse_formula(formula, as_ratios=True)
    except AmbiguousBasisError:
        return True
    return False
